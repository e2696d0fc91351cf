"""A scenario's ground: its size, its walls and cliffs, and the parts that are played and seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.sim.enums import CLIFF, UNPLAYABLE, WALL, Sight
from sc2agents.sim.scenarios.reading import Section, numbers, shown
from sc2agents.sim.state import MAX_SIDE
from sc2agents.spec.view import Area, Ground

KEYS = ("size", "ground", "cliffs", "ramps", "walls", "playable", "bounds", "fog")
MIN_SIDE = 4
MAX_BOXES = 1024
_BOXES = {"cliffs": Ground.HIGH, "ramps": Ground.RAMP, "walls": Ground.WALL}
_SIGNS = {".": Ground.LOW, "#": Ground.WALL, "^": Ground.HIGH, "/": Ground.RAMP}


@dataclass(frozen=True, eq=False)
class Terrain:
    ground: NDArray[np.uint8]  # [y, x] of `Ground`.
    playable: Area
    bounds: Area  # What the protocol reports as playable.
    revealed: Area  # Where there is no fog, what can be seen.
    fog: bool

    @property
    def size(self) -> tuple[int, int]:
        return self.ground.shape[1], self.ground.shape[0]

    @property
    def has_walls(self) -> bool:
        return bool(np.isin(self.ground, (Ground.WALL, Ground.CLIFF)).any())

    @property
    def has_high_ground(self) -> bool:
        return bool((self.ground >= Ground.RAMP).any())

    def cells_in(self, area: Area) -> NDArray[np.bool_]:
        """[y, x]: those whose centres are."""
        left, right, bottom, top = area
        y, x = np.indices(self.ground.shape) + 0.5
        return np.asarray((left <= x) & (x <= right) & (bottom <= y) & (y <= top))

    def blocked(self) -> NDArray[np.uint8]:
        walls = WALL * (self.ground == Ground.WALL) + CLIFF * (self.ground == Ground.CLIFF)
        return np.asarray(walls + UNPLAYABLE * ~self.cells_in(self.playable), np.uint8)

    def grids(self) -> dict[str, NDArray[Any]]:
        """As a game starts with them."""
        sight = Sight.VISIBLE * self.cells_in(self.revealed)
        return {"ground": self.ground, "blocked": self.blocked(), "sight": sight}


def read_area(what: str, typed: Any, within: Area, whole: bool = False) -> Area:
    """A file gives a box by two corners."""
    low, high = (-MAX_SIDE, 2 * MAX_SIDE) if whole else (-1e4, 1e4)
    x0, y0, x1, y1 = numbers(what, typed, "[x0, y0, x1, y1]", low, high)
    left, right, bottom, top = within
    if x1 < x0 or y1 < y0 or (whole and (x1 == x0 or y1 == y0)):
        raise UsageError(
            f"{what} is {shown(typed)}, which covers nothing. Give the lower left corner, "
            "then the upper right: [x0, y0, x1, y1]."
        )
    if x0 < left or x1 > right or y0 < bottom or y1 > top:
        raise UsageError(f"{what} is {shown(typed)}, {outside_of(within)}")
    return x0, x1, y0, y1


def outside_of(area: Area) -> str:
    return "off the field. Keep x from {:g} to {:g}, and y from {:g} to {:g}.".format(*area)


def read_terrain(file: Section, view: Section) -> Terrain:
    ground = _read_ground(file)
    whole = (0, ground.shape[1], 0, ground.shape[0])
    for key, sort in _BOXES.items():
        for path, typed in file.items(key, MAX_BOXES, f"{key} = [[x0, y0, x1, y1]]"):
            left, right, bottom, top = map(int, read_area(path, typed, whole, whole=True))
            ground[bottom:top, left:right] = sort
    beside_low = sliding_window_view(np.pad(ground == Ground.LOW, 1), (3, 3)).any(axis=(2, 3))
    ground[(ground == Ground.HIGH) & beside_low] = Ground.CLIFF

    def area(section: Section, key: str, default: Area) -> Area:
        return read_area(section.name(key), section.get(key), whole) if key in section else default

    playable = area(file, "playable", whole)
    if min(playable[1] - playable[0], playable[3] - playable[2]) < MIN_SIDE:
        raise UsageError(f"playable must be at least {MIN_SIDE} wide and high. Enlarge it.")
    bounds, revealed = area(file, "bounds", playable), area(view, "revealed", playable)
    return Terrain(ground, playable, bounds, revealed, file.flag("fog"))


def _read_ground(file: Section) -> NDArray[np.uint8]:
    drawn = _read_drawing(file.get("ground")) if "ground" in file else None
    typed = file.get("size", example="[22, 16]") if drawn is None else [*drawn.shape[::-1]]
    what = "size" if drawn is None else "the size of ground"
    width, height = numbers(what, typed, "[width, height]", MIN_SIDE, MAX_SIDE)
    if drawn is None:
        return np.zeros((height, width), np.uint8)
    if file.get("size", typed) != typed:
        raise UsageError(
            f"size is {shown(file.get('size'))}, but ground draws {typed}. Remove size."
        )
    return drawn


def _read_drawing(typed: Any) -> NDArray[np.uint8]:
    rows = typed.split() if isinstance(typed, str) else []
    if not rows:
        raise UsageError(
            f'ground must be rows of the signs {" ".join(_SIGNS)} between """ and """.'
        )
    for line, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise UsageError(
                f"Row {line} of ground has {len(row)} cells, and row 1 has {len(rows[0])}. "
                "Make all as long, with . for open ground and no spaces."
            )
        for sign in set(row) - set(_SIGNS):
            raise UsageError(f"Row {line} of ground has {sign!r}. Use only: {' '.join(_SIGNS)}")
    return np.array([[_SIGNS[sign] for sign in row] for row in reversed(rows)], np.uint8)
