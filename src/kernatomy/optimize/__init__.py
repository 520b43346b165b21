"""Solvers and penalties over bare arrays."""
