"""What the player is told: feature layers, panels and the unit list."""
