"""Structures, dose sums and dose-volume histograms, apart from any file format."""
