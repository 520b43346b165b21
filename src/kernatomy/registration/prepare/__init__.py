"""Make scans ready to register: find the body, leave out padding, and scale the values."""
