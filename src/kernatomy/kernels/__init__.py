"""Positive definite kernels, their lattice operators and their expansions."""
