"""SMAC's battles beside the real game's: `python -m benchmarks.battles`."""
