"""Transform formats: our own, and those of other tools."""
