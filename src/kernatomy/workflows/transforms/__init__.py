"""Use a finished transform: apply, evaluate and export it."""
