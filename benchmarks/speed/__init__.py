"""Speed and memory: `python -m benchmarks.speed`, on a quiet machine."""
