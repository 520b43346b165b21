"""The report of a shape study."""
