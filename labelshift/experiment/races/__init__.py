"""Running learners on shared streams, and scoring their regret."""
