"""Colours feature layers into a picture of the screen."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import PlayerRelative

from sc2agents.sim.batch import Games
from sc2agents.spec.coordinates import Size

SIZE = Size(256, 256)
_LAYERS = ("visibility_map", "player_relative", "selected", "unit_hit_points_ratio", "unit_type")
_GROUND = np.array([(8, 8, 12), (28, 30, 36), (52, 56, 64)])  # Unexplored, explored, visible.
_SIDES = np.array([(0, 0, 0), (70, 130, 255), (70, 130, 255), (90, 220, 220), (235, 70, 60)])
_SELECTED = (90, 235, 110)


def draw_games(games: Games) -> NDArray[np.uint8]:
    """[game, row, column, RGB]. Wounded units are darker, and outlines part the unit types."""
    view = replace(games.interface, screen_size=SIZE, screen_layers=_LAYERS, minimap_layers=())
    sight, side, selected, health, unit_type = games.look_through(view)["screen"].swapaxes(0, 1)
    colour = np.where(selected[..., None], _SELECTED, _SIDES[side])
    edge = (unit_type != np.roll(unit_type, 1, 1)) | (unit_type != np.roll(unit_type, 1, 2))
    brightness = (0.4 + 0.6 * health / 255) * np.where(edge, 0.6, 1.0)
    is_unit = side[..., None] != PlayerRelative.NONE
    return np.asarray(np.where(is_unit, colour * brightness[..., None], _GROUND[sight]), np.uint8)
