"""One file a loss. Each defines `LOSS`, and its file's name is its name in the settings."""
