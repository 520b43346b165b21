"""Compiled loops, FFTs, threads and the device."""
