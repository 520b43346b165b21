"""Tables of pairs, subjects and results."""
