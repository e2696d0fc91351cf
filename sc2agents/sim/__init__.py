"""The simulator: one Numba engine, reached in batches (`batch`) or over the wire (`server`)."""

# Raised by any change to the rules that can move a score. Stored with scores and checkpoints.
RULES_VERSION = 4
# What scores, logs and checkpoints say in place of a game version.
SIMULATOR = "simulator"
