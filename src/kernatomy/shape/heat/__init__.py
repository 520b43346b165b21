"""Heat diffusion in a mask."""
