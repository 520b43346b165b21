"""Heat diffusion in a mask, and descriptors made from it."""
