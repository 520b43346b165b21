"""Terms of the objective besides the images. Each is a `Term`: see `problem.py`."""
