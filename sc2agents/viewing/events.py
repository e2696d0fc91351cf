"""Finds the steps of an episode that are worth jumping to, from the units that come and go."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pysc2.lib.features import PlayerRelative

from sc2agents.spec.view import View
from sc2agents.viewing.looks import name_of

_SMALLEST_WAVE = 3
_STRIDE = 2  # Cells. A unit this near the fog may have walked into it, or out of it.


class Event(NamedTuple):
    step: int  # The first that shows it.
    kind: str  # loss, kill or arrival.
    text: str


def events_of(views: Sequence[View]) -> list[Event]:
    return sorted([*_deaths(views), *_firsts(views), *_waves(views)])


def _deaths(views: Sequence[View]) -> Iterator[Event]:
    last_seen = {
        tag: (step, row)
        for step, view in enumerate(views)
        for row, tag in enumerate(view.units["tag"].tolist())
    }
    dead: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for step, row in last_seen.values():
        unit = views[step].units[row]
        if step + 1 < len(views) and _died(unit, views[step], views[step + 1]):
            kind = "kill" if unit["alliance"] == PlayerRelative.ENEMY else "loss"
            dead[step + 1, kind][name_of(int(unit["unit_type"]), views[step].names)] += 1
    for (step, kind), names in dead.items():
        yield Event(step, kind, f"{'Killed' if kind == 'kill' else 'Lost'} {_listed(names)}")


def _died(unit: np.void, before: View, after: View) -> bool:
    """Of a unit that is not seen again. It may be in the fog, in a building, or replaced."""
    others = before.units
    if unit["alliance"] == PlayerRelative.ENEMY:
        return unit["tag"] in others["target"] or _in_plain_sight(unit, after)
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
