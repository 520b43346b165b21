"""The public functions. They take files or objects, return records, and never print."""
