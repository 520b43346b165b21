"""Grids, images and transforms, in LPS millimetres."""
