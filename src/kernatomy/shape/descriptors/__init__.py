"""From the heat maps of masks to a few numbers each."""
