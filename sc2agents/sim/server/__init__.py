"""The protocol server: the simulator as a StarCraft II executable that any client can launch."""
