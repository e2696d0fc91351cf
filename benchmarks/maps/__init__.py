"""The pretrained agents of the seven mini-games: `python -m benchmarks.maps`."""
