"""Compiled loops. Each is written once, and runs on threads or on a GPU."""
