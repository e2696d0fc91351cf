"""What a spectator sees of one game: finer than the agent's observation, and never shown to it."""

from collections.abc import Mapping
from enum import IntEnum, StrEnum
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


class Ending(StrEnum):
    """How an episode ended for the player."""

    WON = "won"
    LOST = "lost"
    TIED = "tied"
    OUT_OF_TIME = "out of time"


class View(NamedTuple):
    """One game at one step, in world units."""

    loop: int
    score: float
    camera: tuple[float, float]
    area: Area  # The playable one.
    sight: NDArray[np.uint8]  # [y, x] of the whole map: 0 unexplored, 1 explored, 2 visible.
    units: NDArray[np.void]  # Those that the player can see.
    # These three stay the same all game.
    ground: NDArray[np.uint8] | None = None  # [y, x] of `Ground`; None if all is low, or unknown.
    names: Mapping[int, str] = {}  # Of the scenario's own unit types, by id.
    has_enemy_orders: bool = False  # The protocol never tells them, and the batched simulator does.
    outcome: str = ""  # An `Ending`, once the episode is over.


class Agents(NamedTuple):
    """A team's agents at one step. An array has no columns where it was not recorded."""

    actions: NDArray[np.int16]  # [agent]: SMAC's, or `NO_ACTION`.
    heals: NDArray[np.bool_]  # [agent]: its actions aim at allies.
    available: NDArray[np.int8]  # [agent, action].
    observations: NDArray[np.float16]  # [agent, feature].
    ranges: NDArray[np.float32]  # [agent, (sight, shooting)].


PLAIN_ACTIONS = ("dead", "stop", "north", "south", "east", "west")  # Then one for each target.
NO_ACTION = -1  # Of every agent, once the episode is over.


class Moment(NamedTuple):
    """A view, and what the agent then did."""

    view: View
    action: NDArray[np.int32]  # A function.
    order: str = ""  # In words, if the function is part of one. For a team, a line an agent.
    agents: Agents | None = None  # In a team task.
