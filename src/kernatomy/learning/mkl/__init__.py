"""Multiple kernel learning on Gram matrices."""
