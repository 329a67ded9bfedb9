"""Ready experiments, with what to notice in each."""
