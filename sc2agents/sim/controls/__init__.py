"""How the player acts: the camera, the selection, the command card and PySC2's functions."""
