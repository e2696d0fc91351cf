"""Plays any agent for a number of episodes and reports its scores."""
