"""Games that PySC2 launches: StarCraft II, or the simulator's protocol server in its place."""
