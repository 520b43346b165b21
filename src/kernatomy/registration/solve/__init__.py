"""Solve the levels from coarse to fine, and make the result sparse."""
