"""What there is to show of an episode: its actions, clicks, legend and notable events.

The browser page and the painter of videos both draw from this.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pysc2.lib.features import PlayerRelative

from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface
from sc2agents.spec.view import Area, Moment, View
from sc2agents.viewing.looks import TERRAIN, Looks, name_of
from sc2agents.viewing.orders import LINES, lines_of

_LOOPS_PER_SECOND = 16

# Each mark's words in a video's legend, and in the page's.
MARKS = {
    "selected": ("selected", "Selected"),
    "health": ("health", "Health, once hurt"),
    "shields": ("shields", "Shields"),
    "energy": ("energy", "Energy"),
    "built": ("progress", "Being built"),
    "order": ("order", "Where it is headed"),
    "shot": ("attack", "Attacking"),
    "enemy_shot": ("enemy attack", "Enemy attacking"),
    "heal": ("heal", "Healing"),
    "guess": ("guessed", "Dashed: a guess, since the enemy's orders were not recorded"),
    "click": ("click", "The agent's click"),
    "box": ("drag", "The box that it dragged"),
    "camera": ("camera", "Its screen"),
    "fog": ("fog", "Out of its sight"),
    "wall": ("wall", "Wall"),
    "ramp": ("ramp", "Ramp"),
    "high": ("high", "High ground"),
    "cliff": ("cliff", "Cliff"),
}
_CLICK_ROOM = 0.8  # World units, for the crosshair.

_BATTLE_ROOM = 1.25  # World units around those that are followed.
_STEADYING_STEPS = 4  # Each way.

_SMALLEST_WAVE = 3
_STRIDE = 2  # Cells. A unit this near the fog may have walked into it, or out of it.


def image_area(view: View, interface: Interface, argument: str) -> Area:
    """Returns the part of the world that the "screen" or the "minimap" covers."""
    if argument == "minimap":
        top, side = view.sight.shape[0], max(view.sight.shape)
        return 0, side, top - side, top
    (x, y), size = view.camera, interface.screen_size
    half_width, half_height = CAMERA_WIDTH / 2, CAMERA_WIDTH / 2 * size.height / size.width
    return x - half_width, x + half_width, y - half_height, y + half_height


def clicks_of(moment: Moment, interface: Interface) -> list[tuple[float, float]]:
    """Returns the action's clicks in world units: none, one, or a box's two corners."""
    clicks = []
    for argument, (column, row) in interface.actions.points_of(moment.action).items():
        left, right, bottom, top = image_area(moment.view, interface, argument)
        size = interface.minimap_size if argument == "minimap" else interface.screen_size
        across, down = (column + 0.5) / size.width, (row + 0.5) / size.height
        clicks.append((left + across * (right - left), top - down * (top - bottom)))
    return clicks


def describe_action(moment: Moment, interface: Interface) -> str:
    """Returns the action on one line: the order, if any, and then the PySC2 function.

    A team's actions would not fit on a line, so it gets the numbers that are left on each side.
    """
    if (numbered := moment.view.units["number"] > 0).any():
        sides = Counter(moment.view.units["alliance"][numbered].tolist())
        return f"{sides[PlayerRelative.SELF]} against {sides[PlayerRelative.ENEMY]}"
    return " | ".join(filter(None, (moment.order, describe_call(moment, interface))))


def describe_call(moment: Moment, interface: Interface) -> str:
    """Returns the PySC2 function with its arguments, such as "Move_screen queued (3, 40)"."""
    layout, action = interface.actions, moment.action
    function, words = FUNCTIONS[layout.functions[action[0]]], []
    for argument in function.args:
        values = action[layout.arguments[argument.name].columns].tolist()
        if len(values) == 2:
            words.append(f"({values[0]}, {values[1]})")
        elif values[0]:  # 0 is always the plain way: now, or select.
            words.append(argument.values(values[0]).name if argument.values else str(values[0]))
    return " ".join([function.name, *words])


def clock(loop: int) -> str:
    """Returns a game loop as minutes and seconds, such as "1:05"."""
    return "{}:{:02}".format(*divmod(loop // _LOOPS_PER_SECOND, 60))


def union(*areas: Area) -> Area:
    """Returns the smallest area that holds all of `areas`."""
    lefts, rights, bottoms, tops = zip(*areas, strict=True)
    return min(lefts), max(rights), min(bottoms), max(tops)


def battle_areas(views: Sequence[View]) -> NDArray[np.float64]:
    """Returns an area around both sides' units for each view, [view, 4], which changes smoothly."""
    outwards, boxes = np.array([-1, 1, -1, 1]), list[Area]()
    for view in views:
        units = view.units[view.units["alliance"] != PlayerRelative.NEUTRAL]
        x, y, radius = units["x"], units["y"], units["radius"] + _BATTLE_ROOM
        if len(units):
            boxes.append((min(x - radius), max(x + radius), min(y - radius), max(y + radius)))
        else:
            boxes.append(boxes[-1] if boxes else view.area)

    def neighbours(rows: NDArray[np.float64]) -> NDArray[np.float64]:
        padded = np.pad(rows, [(_STEADYING_STEPS, _STEADYING_STEPS), (0, 0)], "edge")
        return sliding_window_view(padded, 2 * _STEADYING_STEPS + 1, axis=0)

    # Each box that goes into a view's mean holds that view's own box, so no unit is cut off.
    widest = neighbours(outwards * np.array(boxes, np.float64)).max(axis=2)
    return np.asarray(outwards * neighbours(widest).mean(axis=2))


class Scene:
    """What pictures of an episode need: room for each click and screen, and a legend of it all.

    `extent` is the part of the world to draw, and `looks` has each unit type's appearance. Both
    only grow, so a picture holds still once the whole episode has been added.
    """

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._marks: set[str] = set()
        self.looks = Looks()
        self.extent: Area = (np.inf, -np.inf, np.inf, -np.inf)

    @property
    def marks(self) -> list[str]:
        """The keys of `MARKS` that have appeared, in the legend's order."""
        return [mark for mark in MARKS if mark in self._marks]

    def add(self, moments: Iterable[Moment]) -> None:
        """Widens the extent and the legend to cover these moments."""
        for moment in moments:
            self.looks.own_names = moment.view.names
            clicks, room = clicks_of(moment, self._interface), _CLICK_ROOM
            around = ((x - room, x + room, y - room, y + room) for x, y in clicks)
            self._marks.update(marks := self._marks_in(moment, len(clicks)))
            self.extent = union(self.extent, moment.view.area, *around)
            if "camera" in marks:
                self.extent = union(self.extent, image_area(moment.view, self._interface, "screen"))
            kinds = set(moment.view.units[["unit_type", "alliance", "radius"]].tolist())
            # Sorted, since the order of the units means nothing and colours should not follow it.
            for kind in sorted(kinds, key=lambda kind: (kind[2], kind)):
                self.looks.of(*kind)

    def _marks_in(self, moment: Moment, clicks: int) -> list[str]:
        view = moment.view
        units = view.units[view.units["alliance"] != PlayerRelative.NEUTRAL]
        lines, finished = lines_of(view), units["built"] >= 1
        enemy_lines = lines[view.units["alliance"] == PlayerRelative.ENEMY]
        lost_shields = units["has_shields"] & (units["shields"] < 1)
        screen = image_area(view, self._interface, "screen")
        left, right, bottom, top = map(round, view.area)
        shown = {
            "selected": units["selected"].any(),
            "health": (finished & ((units["health"] < 1) | lost_shields)).any(),
            "shields": units["has_shields"].any(),
            "energy": units["has_energy"].any(),
            "built": not finished.all(),
            **{line: (lines == kind).any() for kind, line in enumerate(LINES) if line},
            "guess": enemy_lines.any() and not view.has_enemy_orders,
            "click": clicks == 1,
            "box": clicks == 2,
            "camera": union(screen, view.area) != screen and self._interface.functions != (0,),
            "fog": (view.sight[bottom:top, left:right] < 2).any(),
        }
        if view.ground is not None:
            ground = view.ground[bottom:top, left:right]
            shown |= {mark: (ground == kind).any() for kind, mark in TERRAIN.items()}
        return [mark for mark, is_shown in shown.items() if is_shown]


class Event(NamedTuple):
    """Something that the viewer's timeline marks."""

    step: int  # The first that shows it.
    kind: str  # loss, kill or arrival.
    text: str


class Death(NamedTuple):
    """A unit that died, as it was last seen."""

    step: int  # The first without it.
    unit: np.void


def events_of(views: Sequence[View]) -> list[Event]:
    """Returns an episode's deaths and arrivals in order, from the units that come and go."""
    return sorted([*_death_events(views), *_firsts(views), *_waves(views)])


def deaths_of(views: Sequence[View]) -> Iterator[Death]:
    """Yields the units that died, in the order in which they were first seen."""
    last_seen = {
        tag: (step, row)
        for step, view in enumerate(views)
        for row, tag in enumerate(view.units["tag"].tolist())
    }
    for step, row in last_seen.values():
        unit = views[step].units[row]
        if step + 1 < len(views) and _died(unit, views[step], views[step + 1]):
            yield Death(step + 1, unit)


def _death_events(views: Sequence[View]) -> Iterator[Event]:
    dead: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for step, unit in deaths_of(views):
        kind = "kill" if unit["alliance"] == PlayerRelative.ENEMY else "loss"
        name = name_of(int(unit["unit_type"]), views[step].names)
        dead[step, kind][f"{name} {unit['number'] - 1}" if unit["number"] else name] += 1
    for (step, kind), names in dead.items():
        yield Event(step, kind, f"{'Killed' if kind == 'kill' else 'Lost'} {_listed(names)}")


def _died(unit: np.void, before: View, after: View) -> bool:
    """Whether a unit that is not seen again died, rather than hid or was replaced."""
    others = before.units
    if unit["alliance"] == PlayerRelative.ENEMY:
        return unit["tag"] in others["target"] or _in_plain_sight(unit, after)
    if unit["number"]:  # An agent is always in view.
        return True
    friends = others["tag"][others["alliance"] == unit["alliance"]]
    went_inside = unit["target"] in friends and unit["tag"] not in others["target"]
    # The battle maps bring the survivors back as new units, along with reinforcements.
    alike = (after.units["unit_type"] == unit["unit_type"]) & (
        after.units["alliance"] == unit["alliance"]
    )
    replaced = len(np.setdiff1d(after.units["tag"][alike], friends)) >= _SMALLEST_WAVE
    return unit["alliance"] != PlayerRelative.NEUTRAL and not (went_inside or replaced)


def _in_plain_sight(unit: np.void, view: View) -> bool:
    left, right, bottom, top = map(round, view.area)
    x, y = int(unit["x"]), int(unit["y"])
    rows = slice(max(y - _STRIDE, bottom), min(y + _STRIDE + 1, top))
    columns = slice(max(x - _STRIDE, left), min(x + _STRIDE + 1, right))
    return bool((view.sight[rows, columns] == 2).all())


def _firsts(views: Sequence[View]) -> Iterator[Event]:
    """The first of each type on each side; a building when it is begun, and when it is finished."""
    met: set[tuple[int, int, bool]] = set()
    for step, view in enumerate(views):
        units = view.units[view.units["alliance"] != PlayerRelative.NEUTRAL]
        columns = units["unit_type"], units["alliance"], units["built"] >= 1
        for unit_type, alliance, is_whole in set(zip(*map(list, columns), strict=True)) - met:
            was_begun = (unit_type, alliance, False) in met
            met |= {(unit_type, alliance, is_whole), (unit_type, alliance, False)}
            name = "enemy " * int(alliance == PlayerRelative.ENEMY) + name_of(
                int(unit_type), view.names
            )
            stage = " begun" if not is_whole else " finished" if was_begun else ""
            if step:
                yield Event(step, "arrival", f"First {name}{stage}")


def _waves(views: Sequence[View]) -> Iterator[Event]:
    met = set(views[0].units["tag"].tolist())
    for step, view in enumerate(views[1:], 1):
        new = view.units[[tag not in met for tag in view.units["tag"].tolist()]]
        met.update(new["tag"].tolist())
        names = Counter(
            name_of(int(unit["unit_type"]), view.names)
            for unit in new[new["alliance"] != PlayerRelative.SELF]
            if _in_plain_sight(unit, views[step - 1])
        )
        if names.total() >= _SMALLEST_WAVE:
            yield Event(step, "arrival", f"New wave: {_listed(names)}")


def _listed(names: Counter[str]) -> str:
    return ", ".join(name + f" ({count})" * (count > 1) for name, count in sorted(names.items()))
