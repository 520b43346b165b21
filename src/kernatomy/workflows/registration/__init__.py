"""Register a pair, a breathing cycle or a batch, and tune the settings."""
