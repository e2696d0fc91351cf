"""Plays any agent for whole episodes, and gives its scores and recordings."""
