"""Whole runs: settings and presets, training, evaluating, the run folder and our callbacks."""
