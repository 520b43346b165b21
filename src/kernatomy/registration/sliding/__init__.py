"""Find where tissue slides, from the two images alone."""
