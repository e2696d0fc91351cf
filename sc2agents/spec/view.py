"""What a spectator sees of one game: finer than the agent's observation, and never shown to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# World units, with y up. `target` is the tag of the unit that it fights or works on, or 0.
# `goal_x` and `goal_y` are where its order sends it, or 0.
UNIT = np.dtype(
    [(name, np.uint32) for name in ("tag", "unit_type", "alliance", "target")]
    + [(name, np.bool_) for name in ("selected", "firing")]
    + [
        (name, np.float32)
        for name in ("x", "y", "radius", "facing", "health", "built", "goal_x", "goal_y")
    ]
)
Area = tuple[float, float, float, float]  # Left, right, bottom and top.


class View(NamedTuple):
    loop: int
    score: float
    camera: tuple[float, float]
    area: Area  # The playable one.
    sight: NDArray[np.uint8]  # [y, x] of the whole map: 0 unexplored, 1 explored, 2 visible.
    units: NDArray[np.void]  # Those that the player can see.


class Moment(NamedTuple):
    view: View
    action: NDArray[np.int32]
