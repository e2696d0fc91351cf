"""Turns run folders into the figures and tables of a paper."""
