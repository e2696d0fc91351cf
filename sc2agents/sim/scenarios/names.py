"""What a scenario's keys can point to: places and units, by name or written out."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from sc2agents.errors import UsageError
from sc2agents.sim.enums import ENEMY, NEUTRAL, PLAYER, Form, Role
from sc2agents.sim.scenarios.reading import Section, name_of, numbers, shown, word
from sc2agents.sim.scenarios.terrain import Terrain, outside_of, read_area
from sc2agents.sim.state import MAX_SIDE, MAX_UNITS

Row = dict[str, Any]  # Of one of the tables in `sim.script`.

OWNERS = {"agent": PLAYER, "enemy": ENEMY, "neutral": NEUTRAL}
ROLES = {"it": Role.IT, "target": Role.TARGET}
MAX_REGIONS = 64
MAX_POINTS = 16
_EVERY = -1  # A mask with all bits.
_FAR = (-float(MAX_SIDE), 2.0 * MAX_SIDE)
_PLACE = "[x, y], a box [x0, y0, x1, y1], or the name of a region or point"


def side(owner: int) -> Row:
    return {"role": Role.ANY, "owners": owner, "kinds": _EVERY, "labels": _EVERY}


def matches(who: Row, spawn: Row) -> bool:
    """Whether the units that an action makes are among `who`."""
    bits = who["kinds"] >> spawn["kind"] & who["labels"] >> spawn["label"] & 1
    return bool(bits and who["owners"] & spawn["owner"])


class Names:
    """Each name means one thing, in any letter case. Collects the rows of places and points."""

    def __init__(self, file: Section, terrain: Terrain, type_names: Iterable[str]) -> None:
        self._terrain, self._blocked = terrain, terrain.blocked()
        self._taken = {*OWNERS, *ROLES}
        self.kinds = {self._claim("units", name): kind for kind, name in enumerate(type_names)}
        self.labels: dict[str, int] = {}
        self.places: list[Row] = []
        self.points: dict[str, Row] = {}
        self._named: dict[str, Row] = {}
        for name, typed in file.named("regions", MAX_REGIONS).items():
            region = self._region(f"regions.{name}", typed)
            self._named[self._claim("regions", name)] = region
        for name, typed in file.named("points", MAX_POINTS).items():
            self.points[name] = {"options": self.span(f"points.{name}", typed)}
            drawn = {"form": Form.POINT_DRAWN, "point": len(self.points) - 1}
            self._named[self._claim("points", name)] = drawn

    def _claim(self, what: str, name: str) -> str:
        if name.casefold() in self._taken:
            raise UsageError(f"{what}: The name {name} means something else already. Pick another.")
        self._taken.add(name.casefold())
        return name

    def add_label(self, what: str, typed: Any) -> str:
        name = self._claim(what, name_of(what, typed))
        self.labels[name] = len(self.labels) + 1
        return name

    def is_place(self, typed: Any) -> bool:
        """Or else it is meant to choose units."""
        names = map(str.casefold, self._named)
        return not isinstance(typed, str) or typed.strip().casefold() in names

    def span(self, what: str, typed: Any, blocked_by: int = 0, has_it: bool = False) -> Row:
        """Adds a place, or a list of them, to the table. None may be wholly blocked."""
        is_list = isinstance(typed, list) and typed and isinstance(typed[0], list | str)
        if is_list and len(typed) > MAX_UNITS:
            raise UsageError(
                f"{what} lists {len(typed):,} places. It can have at most {MAX_UNITS}."
            )
        first = len(self.places)
        for each in typed if is_list else [typed]:
            self.places.append(self._place(what, each, has_it))
            if blocked_by and not self._has_room(self.places[-1], blocked_by):
                raise UsageError(
                    f"{what} is {shown(each)}, in a wall or on a cliff. Choose open ground."
                )
        return {"first": first, "count": len(self.places) - first}

    def offsets(self, section: Section) -> Row:
        first = len(self.places)
        for path, typed in section.items("offsets", MAX_UNITS, "offsets = [[0, 0], [1, 0]]"):
            x, y = numbers(path, typed, "[x, y]", *_FAR)
            self.places.append({"box": (x, x, y, y)})
        return {"first": first, "count": len(self.places) - first}

    def _place(self, what: str, typed: Any, has_it: bool) -> Row:
        if isinstance(typed, str):
            named = self._named | ({"it": {"form": Form.AT_IT}} if has_it else {})
            if named:
                return named[word(what, typed, named)]
        if not (isinstance(typed, list) and len(typed) in (2, 4)):
            raise UsageError(f"{what} must be {_PLACE}, not {shown(typed)}.")
        if len(typed) == 2:
            typed = [*self._on_field(what, typed, "[x, y]"), *typed]
        return self._new(Form.BOX, box=read_area(what, typed, self._terrain.playable))

    def _new(self, form: Form, **figures: Any) -> Row:
        return {"form": form, "region": len(self.places) + len(self._named), **figures}

    def _on_field(self, what: str, typed: Any, form: str) -> list[float]:
        x, y, *radii = figures = numbers(what, typed, form, -1e4, 1e4)
        left, right, bottom, top = self._terrain.playable
        if not (left <= x <= right and bottom <= y <= top):
            raise UsageError(f"{what} is {shown(typed)}, {outside_of(self._terrain.playable)}")
        if [0, *radii] != sorted([0, *radii]):
            raise UsageError(
                f"{what} is {shown(typed)}. Give {form}, with no radius below the last."
            )
        return figures

    def _region(self, path: str, typed: Any) -> Row:
        if isinstance(typed, list):
            return self._place(path, typed, False)
        region = Section(path, typed, ("box", "disc", "ring", "outside"))
        if sum(key in region for key in ("box", "disc", "ring")) != 1:
            raise UsageError(f"{path} needs one of the keys box, disc and ring. Give just one.")
        if "box" in region:
            row = self._new(
                Form.BOX, box=read_area(f"{path}.box", region.get("box"), self._terrain.playable)
            )
        else:
            key = "disc" if "disc" in region else "ring"
            form = "[x, y, radius]" if key == "disc" else "[x, y, inner, outer]"
            x, y, *radii = self._on_field(region.name(key), region.get(key), form)
            row = self._new(Form.RING, x=x, y=y, inner=[0, *radii][-2], outer=radii[-1])
        if "outside" in region:
            hole = self._on_field(region.name("outside"), region.get("outside"), "[x, y, radius]")
            row |= dict(zip(("hole_x", "hole_y", "hole_radius"), hole, strict=True))
        return row

    def _has_room(self, place: Row, blocked_by: int) -> bool:
        if place["form"] != Form.BOX:
            return True
        left, right, bottom, top = (math.floor(edge) for edge in place["box"])
        height, width = self._blocked.shape
        cells = self._blocked[min(bottom, height - 1) : top + 1, min(left, width - 1) : right + 1]
        return not np.all(cells & blocked_by)

    def who(self, what: str, typed: Any, roles: Iterable[str] = ()) -> Row:
        """Words of different sorts narrow the choice, and words of one sort widen it."""
        if not (isinstance(typed, str) and typed.split()):
            raise UsageError(
                f'{what} must name units, such as "enemy", "agent Marine" or a group, '
                f"not {shown(typed)}."
            )
        if typed.strip().casefold() in roles:
            return {"role": ROLES[typed.strip().casefold()]}
        if typed.strip().casefold() in ROLES:
            raise UsageError(f"{what} is {typed!r}, but no unit is that here. Name the units.")
        words = {word(what, each, [*OWNERS, *self.labels, *self.kinds]) for each in typed.split()}
        return {
            "role": Role.ANY,
            "owners": sum(OWNERS[name] for name in words & {*OWNERS}) or sum(OWNERS.values()),
            "kinds": sum(1 << self.kinds[name] for name in words & {*self.kinds}) or _EVERY,
            "labels": sum(1 << self.labels[name] for name in words & {*self.labels}) or _EVERY,
        }
