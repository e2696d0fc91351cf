"""What a spectator sees of one game: finer than the agent's observation, and never shown to it."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# World units, with y up. `target` is the tag of the unit that it fights, heals or works on, or 0.
# `goal_x` and `goal_y` are where its order sends it, or 0. `health`, `shields` and `energy` are
# shares of the most that it can have, and `has_shields` and `has_energy` say if that is any.
UNIT = np.dtype(
    [(name, np.uint32) for name in ("tag", "unit_type", "alliance", "target")]
    + [(name, np.bool_) for name in ("selected", "firing")]
    + [
        (name, np.float32)
        for name in ("x", "y", "radius", "facing", "health", "built", "goal_x", "goal_y")
    ]
    + [(name, np.float32) for name in ("shields", "energy")]
    + [(name, np.bool_) for name in ("has_shields", "has_energy", "flying")]
    + [("number", np.uint16)]  # In a team task, 1 more than its index among agents or enemies.
)
Area = tuple[float, float, float, float]  # Left, right, bottom and top.


class Ground(IntEnum):
    """What a cell of the map is."""

    LOW = 0
    WALL = 1
    RAMP = 2
    HIGH = 3
    CLIFF = 4  # The rim of high ground, which only fliers and climbers cross.


class View(NamedTuple):
    """One game at one step, in world units."""

    loop: int
    score: float
    camera: tuple[float, float]
    area: Area  # The playable one.
    sight: NDArray[np.uint8]  # [y, x] of the whole map: 0 unexplored, 1 explored, 2 visible.
    units: NDArray[np.void]  # Those that the player can see.
    # These two stay the same all game.
    ground: NDArray[np.uint8] | None = None  # [y, x] of `Ground`; None if all is low, or unknown.
    names: Mapping[int, str] = {}  # Of the scenario's own unit types, by id.


class Moment(NamedTuple):
    """A view, and what the agent then did."""

    view: View
    action: NDArray[np.int32]  # A function.
    order: str = ""  # In words, if the function is part of one. For a team, a line an agent.
