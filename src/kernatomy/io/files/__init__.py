"""Writes that are whole or absent, compression, and versioned archives."""
