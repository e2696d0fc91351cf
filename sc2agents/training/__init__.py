"""Configuration, the pool of games, the training loop, and what a run leaves on disk."""
