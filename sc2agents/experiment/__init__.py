"""Whole experiments: options and presets, the run folder, callbacks, and each command's work."""
