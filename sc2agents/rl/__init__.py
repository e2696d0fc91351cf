"""The maths and data structures of RL. They take and give arrays, and know nothing of envs."""
