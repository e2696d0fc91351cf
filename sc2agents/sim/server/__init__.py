"""The protocol door: the simulator as a StarCraft II executable that PySC2 can launch."""
