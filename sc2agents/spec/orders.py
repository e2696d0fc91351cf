"""An order is one row of three integers: what, who, and where or whom.

`what` indexes the verbs. `who` is one of the groups or, after those, a row of the unit list.
`where` is one of the points around them or, after those, a row of the unit list.

Places are in world units right of and below the screen's centre.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.actions import FUNCTIONS, Argument
from sc2agents.spec.coordinates import Size

MOST_ORDER_STEPS = 64
HEADINGS = 32  # Anticlockwise from east.
REACHES = (2.5, 6.0, 12.0)  # World units. Point `p` has heading `p % HEADINGS`.
POINTS = HEADINGS * len(REACHES)
_ANGLES = 2 * np.pi * np.arange(HEADINGS) / HEADINGS
DIRECTIONS = np.stack([np.cos(_ANGLES), -np.sin(_ANGLES)], axis=1).astype(np.float32)
NEVER_SEEN = np.iinfo(np.int16).max


class Group(IntEnum):
    """The values of `who` that are not a single unit."""

    ARMY = 0
    IDLE_WORKERS = 1
    QUEUED = 2  # Whoever had the last order, once that is done. Its place is that order's goal.
    CAMERA = 3  # Also stands for nobody, in `wait`.


GROUPS = len(Group)


class Verb(NamedTuple):
    """A value of `what`, and the functions that carry it out on the screen and on the minimap."""

    name: str
    function: str  # PySC2's. Either may be empty.
    minimap_function: str = ""


VERBS = (
    Verb("wait", "no_op"),
    Verb("look", "", "move_camera"),
    Verb("move", "Move_screen", "Move_minimap"),
    Verb("attack", "Attack_screen", "Attack_minimap"),
    Verb("stop", "Stop_quick"),
    Verb("hold", "HoldPosition_quick"),
    Verb("heal", "Effect_Heal_screen"),
    Verb("gather", "Harvest_Gather_screen"),
    Verb("rally", "Rally_Workers_screen"),
    Verb("build_depot", "Build_SupplyDepot_screen"),
    Verb("build_barracks", "Build_Barracks_screen"),
    Verb("build_refinery", "Build_Refinery_screen"),
    Verb("build_command_center", "Build_CommandCenter_screen"),
    Verb("train_scv", "Train_SCV_quick"),
    Verb("train_marine", "Train_Marine_quick"),
)

ArrayShapes = dict[str, tuple[tuple[int, ...], type[np.number[Any]]]]


def verbs_of(functions: Sequence[int]) -> tuple[Verb, ...]:
    """Returns the verbs that these functions can carry out, each with only those of its own."""
    names = {FUNCTIONS[function].name for function in functions}
    kept = (Verb(name, *(each * (each in names) for each in both)) for name, *both in VERBS)
    return tuple(verb for verb in kept if any(verb[1:]))


class OrderLayout:
    """The columns of an order, and what the observation says about orders."""

    def __init__(self, functions: Sequence[int], rows: int, fogged_minimap: Size | None) -> None:
        self.verbs = verbs_of(functions)
        self.sizes = [len(self.verbs), GROUPS + rows, POINTS + rows]
        self.what, self.who, self.where = (
            Argument(name, column, (self.sizes[column],))
            for column, name in enumerate(("what", "who", "where"))
        )
        self.arrays: ArrayShapes = {
            "legal_who": ((len(self.verbs), GROUPS + rows), np.int8),
            "legal_where": ((len(self.verbs), POINTS + rows), np.int8),
            "places": ((GROUPS + rows, 2), np.float32),  # Of each `who`.
            "areas": (
                (2, 2, 2),
                np.float32,
            ),  # [(field, minimap), (top left, bottom right), (x, y)]
            "worth": ((1,), np.int32),  # The bank, and the price of all that is ours or paid for.
        }
        if fogged_minimap:  # Game loops since each pixel was in sight.
            self.arrays["unseen_for"] = (fogged_minimap.shape, np.int16)


def legal_whats(legal_who: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Returns the legal verbs, [..., verb], from `legal_who`, [..., verb, who]."""
    return np.asarray(legal_who.any(axis=-1))


def points_around(origins: NDArray[Any], field: NDArray[Any]) -> NDArray[np.float32]:
    """Returns the places of `where`'s points, [..., point, (x, y)].

    Each is on its heading from `origins`, [..., (x, y)], and no farther than the `field`'s edge.
    """
    edges = np.where(DIRECTIONS > 0, field[..., None, 1, :], field[..., None, 0, :])
    slopes = np.where(np.abs(DIRECTIONS) < 1e-6, np.nan, DIRECTIONS)
    room = np.nanmin((edges - origins[..., None, :]) / slopes, axis=-1).clip(0)
    lengths = np.minimum(np.array(REACHES, np.float32)[:, None], room[..., None, :])
    offsets = (lengths[..., None] * DIRECTIONS).reshape(*origins.shape[:-1], POINTS, 2)
    return np.asarray(origins[..., None, :] + offsets, np.float32)
