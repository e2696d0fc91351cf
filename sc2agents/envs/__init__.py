"""Tasks, and their envs behind one batched interface: the simulator, PySC2 and Gymnasium."""
