"""The initial alignment, and the choice of loss."""
