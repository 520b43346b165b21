"""Time and peak memory of every command and public function, on generated inputs: `python -m benchmarks --help`."""
