"""Multiple kernel learning and its validation."""
