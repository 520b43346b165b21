"""One file a term of the objective. Each defines `term(problem)`, which gives None where it does not apply."""
