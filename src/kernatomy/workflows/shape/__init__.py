"""Describe, classify and predict shapes."""
