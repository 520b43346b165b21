"""Propagate structures, and warp and sum doses."""
