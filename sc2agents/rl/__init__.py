"""The maths of reinforcement learning: arrays in, arrays out, with no envs, flags or files."""
