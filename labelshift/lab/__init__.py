"""The experiments of van der Hoeven's paper: Gaptron's settings, and abstention."""
