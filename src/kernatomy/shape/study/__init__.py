"""Compare the groups of a cohort, and train a model."""
