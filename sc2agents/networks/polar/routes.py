"""Shares the neutral units out among ours, along short routes, and says where each lies on them.

Choosing the order of twenty places is a search, which two layers cannot learn. How to walk the
routes, and when to leave them, is left to the network.

A tour lists the stops: each walker, followed by the items on its route. Local search shortens it.
"""

import math
from enum import IntEnum, auto
from typing import Any

import numpy as np
from pysc2.lib.features import FeatureUnit

from sc2agents.networks.polar.figures import NEUTRAL, OWN, SCALE, SIDES
from sc2agents.spec.compiled import compiled, kernel

MOST_WALKERS, MOST_ITEMS = 4, 28  # The search takes their cube. Those beyond get no figures.
# In world units.
_REACH = 1.75  # An item is taken from this far.
_COMMITTED = 3.4  # The unit that has just had its order walks on, while another gets one.
_TOTAL_WEIGHT = 0.3  # Of all routes' lengths, beside the longest one's.


class RouteFigure(IntEnum):
    """A unit has these twice: for the route of a selected walker, and for any other."""

    ON_IT = 0
    FIRST = auto()
    SECOND = auto()
    SOON = auto()
    LATER = auto()
    LEFT = auto()  # How far the route goes on from it.


ROUTE_FIGURES = 2 * len(RouteFigure)
_PER_ROUTE = len(RouteFigure)
_STOP = np.dtype(
    [(name, np.float32) for name in ("x", "y", "head_start")]
    + [(name, np.int32) for name in ("index", "selected")]
)


@compiled
def describe_routes(units: Any, places: Any, goals: Any, listed: Any, out: Any) -> None:
    """`listed` and `out` are [game, unit], as in `figures.Described`."""
    most = MOST_WALKERS + MOST_ITEMS
    stops, gaps = np.empty(most, _STOP), np.empty((most, most), np.float32)
    tours = np.empty((2, most), np.int64)
    for game in range(len(units)):
        seen = units[game], places[game], listed[game]
        walkers = _gather(seen, OWN, stops[:MOST_WALKERS])
        items = _gather(seen, NEUTRAL, stops[walkers : walkers + MOST_ITEMS])
        if walkers and items:
            count = _walk_on(stops[: walkers + items], walkers, goals[game])
            _measure(stops[:count], gaps)
            tour, trial = tours[0, :count], tours[1, :count]
            _start(tour, walkers, stops, gaps)
            while _improve(tour, trial, walkers, stops, gaps):
                pass
            _write(tour, walkers, stops, gaps, out[game])


@kernel
def _gather(seen: Any, side: int, stops: Any) -> int:
    """The leftmost units of a side, sorted by place, so that the unit list's order has no say."""
    units, places, listed = seen
    count = 0
    for index, code in enumerate(listed):
        if code and (code - 1) % SIDES == side:
            row, at = (code - 1) // SIDES, count
            x, y = places[row, 0], places[row, 1]
            while at and (x, y) < (stops[at - 1].x, stops[at - 1].y):
                if at < len(stops):
                    stops[at] = stops[at - 1]
                at -= 1
            if at < len(stops):
                stop = stops[at]
                stop.x, stop.y, stop.head_start, stop.index = x, y, 0, index
                stop.selected = units[row, FeatureUnit.is_selected.value]
                count = min(count + 1, len(stops))
    return count


@kernel
def _walk_on(stops: Any, walkers: int, goal: Any) -> int:
    """Moves the selected towards their goal, drops the items that they pass, and counts stops."""
    count = len(stops)
    for walker in stops[:walkers]:
        way_x, way_y = goal[0] - walker.x, goal[1] - walker.y
        length = math.hypot(way_x, way_y)
        if walker.selected and length > 0:  # With no goal it is NaN.
            way_x, way_y, walk = way_x / length, way_y / length, min(length, _COMMITTED)
            kept = walkers
            for index in range(walkers, count):
                x, y = stops[index].x - walker.x, stops[index].y - walker.y
                along = min(max(x * way_x + y * way_y, 0), walk)
                if math.hypot(x - along * way_x, y - along * way_y) > _REACH:
                    stops[kept] = stops[index]
                    kept += 1
            walker.x, walker.y = walker.x + walk * way_x, walker.y + walk * way_y
            walker.head_start, count = walk / 2, kept
    return count


@kernel
def _measure(stops: Any, gaps: Any) -> None:
    for this in range(len(stops)):
        for that in range(this + 1):
            apart = math.sqrt(
                (stops[this].x - stops[that].x) ** 2 + (stops[this].y - stops[that].y) ** 2
            )
            gaps[this, that] = gaps[that, this] = max(apart - _REACH, apart / 3)


@kernel
def _cost(tour: Any, walkers: int, stops: Any, gaps: Any) -> float:
    longest = total = length = 0.0
    for at, stop in enumerate(tour):
        if stop < walkers:
            total, length = total + length, stops[stop].head_start
        else:
            length += gaps[tour[at - 1], stop]
            longest = max(longest, length)
    return longest + _TOTAL_WEIGHT * (total + length)


@kernel
def _start(tour: Any, walkers: int, stops: Any, gaps: Any) -> None:
    """Puts in the items one by one, each where it costs least."""
    for stop in range(len(tour)):
        tour[stop] = stop
    for stop in range(walkers, len(tour)):
        best, least = stop, math.inf
        for at in range(stop, 0, -1):
            _move(tour, min(at + 1, stop), at)
            cost = _cost(tour[: stop + 1], walkers, stops, gaps)
            if cost < least:
                best, least = at, cost
        _move(tour, 1, best)


@kernel
def _improve(tour: Any, trial: Any, walkers: int, stops: Any, gaps: Any) -> bool:
    """Tries moving each stop to each place, and reversing each stretch. True if any of it paid."""
    before = least = _cost(tour, walkers, stops, gaps)
    for this in range(1, len(tour)):
        for that in range(1, len(tour)):
            for reverses in range(1 + (that > this + 1)):
                _copy(tour, trial)
                if reverses:
                    _reverse(trial[this : that + 1])
                else:
                    _move(trial, this, that)
                cost = _cost(trial, walkers, stops, gaps)
                if cost < least - 1e-3:
                    least = cost
                    _copy(trial, tour)
    return least < before


@kernel
def _copy(source: Any, target: Any) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@kernel
def _move(tour: Any, source: int, target: int) -> None:
    stop, step = tour[source], 1 if target > source else -1
    for at in range(source, target, step):
        tour[at] = tour[at + step]
    tour[target] = stop


@kernel
def _reverse(stretch: Any) -> None:
    for at in range(len(stretch) // 2):
        stretch[at], stretch[-1 - at] = stretch[-1 - at], stretch[at]


@kernel
def _write(tour: Any, walkers: int, stops: Any, gaps: Any, out: Any) -> None:
    start = 0
    while start < len(tour):
        end, length = start + 1, 0.0
        while end < len(tour) and tour[end] >= walkers:
            end, length = end + 1, length + gaps[tour[end - 1], tour[end]]
        along, first_column = 0.0, _PER_ROUTE * (stops[tour[start]].selected > 0)
        for rank in range(end - start):
            stop = tour[start + rank]
            along += gaps[tour[start + rank - 1], stop] if rank else 0.0
            figures = out[stops[stop].index, first_column:]
            figures[RouteFigure.ON_IT.value] = SCALE
            figures[RouteFigure.FIRST.value] = SCALE * 2 * (rank == 1)
            figures[RouteFigure.SECOND.value] = SCALE * 2 * (rank == 2)
            figures[RouteFigure.SOON.value] = SCALE * max(2 - along / 2.5, 0)
            figures[RouteFigure.LATER.value] = SCALE * max(2 - along / 6, 0)
            figures[RouteFigure.LEFT.value] = SCALE * min((length - along) / 10, 8)
        start = end
