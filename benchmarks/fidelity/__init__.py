"""Holds the simulator against the real game: `python -m benchmarks.fidelity`."""
