"""Landmark formats."""
