"""The `entity` network and the figures that it reads off the unit list."""
