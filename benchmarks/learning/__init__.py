"""Whole training runs through the command line: `python -m benchmarks.learning`."""
