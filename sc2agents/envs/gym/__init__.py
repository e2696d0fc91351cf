"""Our mini-games as Gymnasium envs, and any Gymnasium env as our learners read it."""
