"""The contract between games and agents: only what PySC2 gives an agent, as batched arrays."""
