"""Find the motion between two images."""
