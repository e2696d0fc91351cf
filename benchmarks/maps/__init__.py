"""The tuned presets on all seven maps: `python -m benchmarks.maps`."""
