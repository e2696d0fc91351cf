"""Algorithms for teams. All agents share one network, and each acts on its own observation."""
