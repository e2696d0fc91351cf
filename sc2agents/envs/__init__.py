"""Games behind one batched interface: the simulator, PySC2 processes and Gymnasium envs."""
