"""Shares the neutral units out among ours, along short routes, and says where each lies on them.

Choosing the order of twenty places is a search, which two layers cannot learn. How to walk the
routes, and when to leave them, is left to the network.

A tour lists the stops: each walker, followed by the items on its route. Local search shortens it.
"""

import math
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit

from sc2agents.compat.jit import compiled, kernel
from sc2agents.networks.polar_features import NEUTRAL, OWN, SCALE, SIDES, Floats, Integers, Units

Stops = NDArray[np.void]  # Of `_STOP`.

MAX_WALKERS, MAX_ITEMS = 4, 28  # The search takes their cube. Those beyond get no features.
# In world units.
_REACH = 1.75  # An item is taken from this far.
_COMMITTED = 3.4  # The unit that has just had its order walks on, while another gets one.
_TOTAL_WEIGHT = 0.3  # Of all routes' lengths, beside the longest one's.


class RouteFeature(IntEnum):
    """A unit has these twice: for the route of a selected walker, and for any other."""

    ON_IT = 0
    FIRST = auto()
    SECOND = auto()
    SOON = auto()
    LATER = auto()
    LEFT = auto()  # How far the route goes on from it.


ROUTE_FEATURES = 2 * len(RouteFeature)
_PER_ROUTE = len(RouteFeature)
_STOP = np.dtype(
    [(name, np.float32) for name in ("x", "y", "head_start")]
    + [(name, np.int32) for name in ("index", "selected")]
)


@compiled
def encode_routes(
    units: Units, places: Floats, goals: Floats, listed: NDArray[np.int32], out: NDArray[np.int16]
) -> None:
    """Fills `out`, [env, unit, ROUTE_FEATURES], for the units `listed` by `encode_units`."""
    most = MAX_WALKERS + MAX_ITEMS
    stops, gaps = np.empty(most, _STOP), np.empty((most, most), np.float32)
    tours = np.empty((2, most), np.int64)
    for env in range(len(units)):
        seen = units[env], places[env], listed[env]
        walkers = _gather(seen, OWN, stops[:MAX_WALKERS])
        items = _gather(seen, NEUTRAL, stops[walkers : walkers + MAX_ITEMS])
        if walkers and items:
            count = _walk_on(stops[: walkers + items], walkers, goals[env])
            _measure(stops[:count], gaps)
            tour, trial = tours[0, :count], tours[1, :count]
            _start(tour, walkers, stops, gaps)
            while _improve(tour, trial, walkers, stops, gaps):
                pass
            _write(tour, walkers, stops, gaps, out[env])


@kernel
def _gather(seen: tuple[Units, Floats, NDArray[np.int32]], side: int, stops: Stops) -> int:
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
def _walk_on(stops: Stops, walkers: int, goal: Floats) -> int:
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
def _measure(stops: Stops, gaps: Floats) -> None:
    for this in range(len(stops)):
        for that in range(this + 1):
            apart = math.sqrt(
                (stops[this].x - stops[that].x) ** 2 + (stops[this].y - stops[that].y) ** 2
            )
            gaps[this, that] = gaps[that, this] = max(apart - _REACH, apart / 3)


@kernel
def _cost(tour: Integers, walkers: int, stops: Stops, gaps: Floats) -> float:
    longest = total = length = 0.0
    for at, stop in enumerate(tour):
        if stop < walkers:
            total, length = total + length, stops[stop].head_start
        else:
            length += gaps[tour[at - 1], stop]
            longest = max(longest, length)
    return longest + _TOTAL_WEIGHT * (total + length)


@kernel
def _start(tour: Integers, walkers: int, stops: Stops, gaps: Floats) -> None:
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
def _improve(tour: Integers, trial: Integers, walkers: int, stops: Stops, gaps: Floats) -> bool:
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
def _copy(source: Integers, target: Integers) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@kernel
def _move(tour: Integers, source: int, target: int) -> None:
    stop, step = tour[source], 1 if target > source else -1
    for at in range(source, target, step):
        tour[at] = tour[at + step]
    tour[target] = stop


@kernel
def _reverse(stretch: Integers) -> None:
    for at in range(len(stretch) // 2):
        stretch[at], stretch[-1 - at] = stretch[-1 - at], stretch[at]


@kernel
def _write(
    tour: Integers, walkers: int, stops: Stops, gaps: Floats, out: NDArray[np.int16]
) -> None:
    start = 0
    while start < len(tour):
        end, length = start + 1, 0.0
        while end < len(tour) and tour[end] >= walkers:
            end, length = end + 1, length + gaps[tour[end - 1], tour[end]]
        along, first_column = 0.0, _PER_ROUTE * (stops[tour[start]].selected > 0)
        for rank in range(end - start):
            stop = tour[start + rank]
            along += gaps[tour[start + rank - 1], stop] if rank else 0.0
            features = out[stops[stop].index, first_column:]
            features[RouteFeature.ON_IT.value] = SCALE
            features[RouteFeature.FIRST.value] = SCALE * 2 * (rank == 1)
            features[RouteFeature.SECOND.value] = SCALE * 2 * (rank == 2)
            features[RouteFeature.SOON.value] = SCALE * max(2 - along / 2.5, 0)
            features[RouteFeature.LATER.value] = SCALE * max(2 - along / 6, 0)
            features[RouteFeature.LEFT.value] = SCALE * min((length - along) / 10, 8)
        start = end
