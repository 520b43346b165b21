"""All phases of a breathing cycle."""
