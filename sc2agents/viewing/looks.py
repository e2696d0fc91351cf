"""How things are drawn, in the page and in videos alike."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pysc2.lib import units
from pysc2.lib.features import PlayerRelative

from sc2agents.spec.view import Ground

COLOURS = {
    "page": "#0e1218",
    "ground": "#2a3546",
    "grid": "#334055",
    "text": "#e8edf4",
    "faint": "#93a1b5",
    "selected": "#6dff9c",
    "order": "#7d9cc0",
    "shot": "#ffe9a8",
    "enemy_shot": "#ff5f6d",
    "heal": "#4dffb8",
    "click": "#ffffff",
    "camera": "#c9d4e3",
    "heat": "#ffab4d",
    "gauge": "#000000",
    "health": "#3df06e",
    "wounded": "#ffee00",  # No unit has a colour near it.
    "built": "#d5dce6",
    "shields": "#7fe9ff",
    "energy": "#e07bff",
    "wall": "#05070a",
    "ramp": "#3a475a",
    "high": "#48566b",
    "cliff": "#7a7466",
}
# Each is a colour, and a mark in the legend.
TERRAIN = {Ground.WALL: "wall", Ground.RAMP: "ramp", Ground.HIGH: "high", Ground.CLIFF: "cliff"}
FOG_OPACITY = (0.85, 0.5, 0.0)  # Unexplored, explored, visible.
WOUNDED_BELOW = 0.5
DRAINED = 0.3  # The brightness of the part of a body that stands for lost health.
# Half the width and half the height, in radii.
SHAPES = {
    "disc": (1.0, 1.0),
    "ring": (1.0, 1.0),
    "block": (0.88, 0.88),
    "slab": (0.88, 0.44),
    "gem": (0.64, 0.8),
}


class Side(NamedTuple):
    """The name and the palettes of one alliance."""

    name: str
    bright: list[str]  # For what walks or flies.
    muted: list[str]  # For buildings, which the others must stand out from.


# In the legend's order. The agent's colours are cool, and the enemy's warm.
SIDES = {
    PlayerRelative.SELF.value: Side(
        "Agent",
        ["#58a6ff", "#dcebff", "#b39dff", "#35c9bd", "#4668f0"],
        ["#3569a8", "#66799a", "#6a59b5", "#2b8078", "#8fa9c9"],
    ),
    PlayerRelative.ALLY.value: Side("Ally", ["#5fbf77", "#b5e6c0"], ["#2f7a46", "#6b8f72"]),
    PlayerRelative.ENEMY.value: Side(
        "Enemy",
        ["#f2555a", "#ff9d3d", "#ffb3d1", "#d646b4", "#ffd9bd"],
        ["#a03840", "#a06a38", "#8f3f73", "#a88080", "#70402e"],
    ),
    PlayerRelative.NEUTRAL.value: Side("Neutral", ["#a9b1bd", "#c2b59c"], ["#6b7380", "#7d7463"]),
}


class Look(NamedTuple):
    """How one unit type of one side is drawn. `shape` is a key of `SHAPES`."""

    side: str
    name: str
    colour: str
    shape: str


# By a part of the type's name, since a melee map has a dozen kinds of each.
_NEUTRALS = {
    "Mineral Field": Look("Neutral", "Minerals", "#56d4e8", "slab"),
    "Geyser": Look("Neutral", "Geyser", "#2f6b4f", "disc"),
    "Beacon": Look("Neutral", "Beacon", "#56e8c0", "ring"),
    "Shard": Look("Neutral", "Shard", "#56d4e8", "gem"),
}
_UNKNOWN_TO_PYSC2 = {317: "Beacon", 1680: "Shard"}
_LARGEST_DISC = 1.05  # A radius. Nearly all that is larger is a building.


def name_of(unit_type: int, own_names: Mapping[int, str]) -> str:
    """Returns a unit type's name with spaces, such as "Supply Depot"."""
    if unit_type in own_names:
        return own_names[unit_type]
    known = units.get_unit_type(unit_type)
    if known is None:
        return _UNKNOWN_TO_PYSC2.get(unit_type, f"Type {unit_type}")
    return re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", known.name)


class Looks:
    """Gives each type that it meets the next of its side's colours, so any unit has a look."""

    def __init__(self) -> None:
        self.own_names: Mapping[int, str] = {}
        self._given: dict[tuple[int, int], Look] = {}

    def of(self, unit_type: int, alliance: int, radius: float) -> Look:
        """Returns the look of a type, which stays the same once it is given."""
        if (unit_type, alliance) not in self._given:
            name = name_of(unit_type, self.own_names)
            self._given[unit_type, alliance] = self._new(name, alliance, radius)
        return self._given[unit_type, alliance]

    def _new(self, name: str, alliance: int, radius: float) -> Look:
        side = SIDES.get(alliance, SIDES[PlayerRelative.NEUTRAL])
        for part, look in _NEUTRALS.items():
            if part in name and side.name == look.side:
                return look
        shape, colours = ("block", side.muted) if radius > _LARGEST_DISC else ("disc", side.bright)
        taken = sum(look.colour in colours for look in self._given.values())
        return Look(side.name, name, colours[taken % len(colours)], shape)

    def by_side(self) -> dict[str, list[Look]]:
        """Returns the looks given so far, grouped as a legend lists them."""
        given = dict.fromkeys(self._given.values())
        listed = {
            side.name: [look for look in given if look.side == side.name] for side in SIDES.values()
        }
        return {side: looks for side, looks in listed.items() if looks}
