"""Generated data with a known truth: a breathing chest, and a cohort of shapes."""
