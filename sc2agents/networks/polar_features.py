"""The `polar` network's features of a unit: its own state, and how it stands to the others."""

import math
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.compat.jit import compiled, kernel

Units = NDArray[np.int16]  # Rows of PySC2's feature units, or one such row.
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

SIDES = 3
OWN, NEUTRAL, ENEMY = range(SIDES)
ABSENT = -1
SCALE = 1024  # Features are whole multiples of 1 / SCALE, which halves what a rollout holds.
_SIDE_OF_ALLIANCE = np.array([ABSENT, OWN, OWN, NEUTRAL, ENEMY])
assert (PlayerRelative.SELF, PlayerRelative.NEUTRAL, PlayerRelative.ENEMY) == (1, 3, 4)
_NEAR, _FAR = 2.5, 7.0  # World units within which neighbours are counted.
_NOWHERE = 20.0  # The distance to a side that has no unit.


class UnitFeature(IntEnum):
    """A unit's columns. After them come one-hot codes of its type, and of its order."""

    SELECTED = 0
    OFF_SCREEN = auto()
    WOUNDS = auto()
    HEALTH = auto()
    LOW_HEALTH = auto()
    WEAKEST = auto()  # Of its side.
    SHIELDS = auto()
    ENERGY = auto()
    COOLDOWN = auto()
    UNFINISHED = auto()
    IDLE = auto()
    QUEUE = auto()
    ORDER_PROGRESS = auto()
    HARVESTERS_LACKING = auto()
    X = auto()
    Y = auto()
    NEAR_EDGE = auto()
    FROM_CENTRE = auto()  # Of its side.
    ALONG = auto()  # The line from our centre to the others', measured from its side's centre.
    ACROSS = auto()
    NEAR_GOAL = auto()  # Of the last order.
    ON_THE_WAY = auto()  # From the selection to that goal.
    BY_SIDE = auto()  # The first of `_PER_SIDE` for each side.


_PER_SIDE = 5
_IS, _DISTANCE, _CLOSENESS, _FEW, _MANY = range(_PER_SIDE)
UNIT_FEATURES = UnitFeature.BY_SIDE + SIDES * _PER_SIDE


class TypeCounts(IntEnum):
    """What is summed over all units of a type, on our side and off it."""

    COUNT = 0
    UNFINISHED = 1
    IDLE = 2
    QUEUE = 3
    HEALTH = 4


class Codes(NamedTuple):
    """By a type's or an order's id: its column in the one-hot codes, or -1."""

    of_type: Integers
    of_order: Integers
    type_count: int


class EncodedUnits(NamedTuple):
    """The arrays that `encode_units` fills. They start as zeros."""

    features: NDArray[np.int16]  # [env, unit, feature], sorted by side, in units of 1 / SCALE.
    listed: NDArray[np.int32]  # [env, unit]: 1 + SIDES * its row in the unit list + its side.
    type_counts: Floats  # [env, type, TypeCounts]
    order_counts: Floats  # [env, order]: how many units have it.


@compiled
def encode_units(
    units: Units,
    places: Floats,
    fields: Floats,
    goals: Floats,
    wanted: NDArray[np.bool_],
    codes: Codes,
    out: EncodedUnits,
) -> None:
    """Fills `out` from the unit lists, [env, row, field].

    `places` are [env, row, (x, y)], `fields` [env, corner, (x, y)], and the last orders' `goals`
    [env, (x, y)]. Our units that are not `wanted` are only counted, unless an enemy is in view.
    """
    features = np.empty(out.features.shape[1:], np.float32)
    rows, sides = np.empty((2, units.shape[1]), np.int64)
    points = np.empty((2, units.shape[1]), np.float32)
    for env in range(len(units)):
        count = _list_units(units[env], wanted[env], rows, sides)
        _count_types(units[env], codes, out.type_counts[env], out.order_counts[env])
        features[:count] = 0
        for index, row in enumerate(rows[:count]):
            points[0, index], points[1, index] = places[env, row, 0], places[env, row, 1]
            _own_features(units[env, row], codes, features[index])
        x, y = points[0, :count], points[1, :count]
        _rank(units[env], rows[:count], sides, features)
        _locate(x, y, fields[env], features)
        _line_up(x, y, sides, features)
        _follow_goal(x, y, sides, goals[env], features)
        _count_neighbours(x, y, sides, features)
        for index, row in enumerate(rows[:count]):
            out.listed[env, index] = 1 + SIDES * row + sides[index]
            for column in range(out.features.shape[2]):
                out.features[env, index, column] = features[index, column] * SCALE


@kernel
def _side(unit: Units) -> int:
    return int(_SIDE_OF_ALLIANCE[unit[FeatureUnit.alliance.value]])


@kernel
def _list_units(units: Units, wanted: NDArray[np.bool_], rows: Integers, sides: Integers) -> int:
    """Lists the units' `rows` and `sides`, sorted by side. Returns how many there are."""
    used, has_enemy, count = 0, False, 0
    while used < len(units) and _side(units[used]) != ABSENT:
        has_enemy |= _side(units[used]) == ENEMY
        used += 1
    for side in range(SIDES):
        for row in range(used):
            if _side(units[row]) == side and (wanted[row] or has_enemy or side != OWN):
                rows[count], sides[count] = row, side
                count += 1
    return count


@kernel
def _life(unit: Units) -> int:
    return int(unit[FeatureUnit.health.value] + unit[FeatureUnit.shield.value])


@kernel
def _is_unfinished(unit: Units) -> bool:
    progress = unit[FeatureUnit.build_progress.value]
    return bool(unit[FeatureUnit.is_on_screen.value] and progress < 100)


@kernel
def _count_types(units: Units, codes: Codes, type_counts: Floats, order_counts: Floats) -> None:
    for unit in units:
        if _side(unit) == ABSENT:
            return
        code = codes.of_type[unit[FeatureUnit.unit_type.value]]
        orders = unit[FeatureUnit.order_length.value]
        if code >= 0:
            counts = type_counts[code + codes.type_count * (_side(unit) != OWN)]
            counts[TypeCounts.COUNT.value] += 1
            counts[TypeCounts.UNFINISHED.value] += _is_unfinished(unit)
            counts[TypeCounts.IDLE.value] += _side(unit) == OWN and not (
                orders or _is_unfinished(unit)
            )
            counts[TypeCounts.QUEUE.value] += max(orders - 1, 0)
            counts[TypeCounts.HEALTH.value] += unit[FeatureUnit.health_ratio.value] / 255
        order = codes.of_order[unit[FeatureUnit.order_id_0.value]]
        if order >= 0:
            order_counts[order] += 1


@kernel
def _own_features(unit: Units, codes: Codes, out: Floats) -> None:
    orders = unit[FeatureUnit.order_length.value]
    if not unit[FeatureUnit.is_on_screen.value]:
        out[UnitFeature.OFF_SCREEN.value] = 1
        return
    out[UnitFeature.SELECTED.value] = unit[FeatureUnit.is_selected.value]
    out[UnitFeature.WOUNDS.value] = 2 - unit[FeatureUnit.health_ratio.value] / 127.5
    out[UnitFeature.HEALTH.value] = min(_life(unit) / 100, 2)
    out[UnitFeature.LOW_HEALTH.value] = max(2 - _life(unit) / 20, 0)
    out[UnitFeature.SHIELDS.value] = unit[FeatureUnit.shield_ratio.value] / 255
    out[UnitFeature.ENERGY.value] = unit[FeatureUnit.energy_ratio.value] / 255
    out[UnitFeature.COOLDOWN.value] = min(unit[FeatureUnit.weapon_cooldown.value] / 12, 3)
    out[UnitFeature.UNFINISHED.value] = _is_unfinished(unit)
    out[UnitFeature.IDLE.value] = _side(unit) == OWN and not orders
    out[UnitFeature.QUEUE.value] = min(max(orders - 1, 0) / 2, 3)
    progress = (
        unit[FeatureUnit.order_progress_0.value] + unit[FeatureUnit.build_progress.value] % 100
    )
    out[UnitFeature.ORDER_PROGRESS.value] = progress / 100
    lacking = unit[FeatureUnit.ideal_harvesters.value] - unit[FeatureUnit.assigned_harvesters.value]
    out[UnitFeature.HARVESTERS_LACKING.value] = min(max(lacking / 4, -3), 3)
    code = codes.of_type[unit[FeatureUnit.unit_type.value]]
    if code >= 0:
        out[UNIT_FEATURES + code] = 1
    order = codes.of_order[unit[FeatureUnit.order_id_0.value]]
    if order >= 0:
        out[UNIT_FEATURES + codes.type_count + order] = 1


@compiled
def _rank(units: Units, rows: Integers, sides: Integers, features: Floats) -> None:
    least = np.full(SIDES, np.inf)
    for index, row in enumerate(rows):
        least[sides[index]] = min(least[sides[index]], _life(units[row]))
    for index, row in enumerate(rows):
        is_hurt = features[index, UnitFeature.WOUNDS.value] > 0
        features[index, UnitFeature.WEAKEST.value] = (
            is_hurt and _life(units[row]) == least[sides[index]]
        )


@kernel
def _locate(x: Floats, y: Floats, field: Floats, features: Floats) -> None:
    (left, top), (right, bottom) = field
    for index in range(len(x)):
        features[index, UnitFeature.X.value] = (x[index] - left) / (right - left) - 0.5
        features[index, UnitFeature.Y.value] = (y[index] - top) / (bottom - top) - 0.5
        gap = min(x[index] - left, right - x[index], y[index] - top, bottom - y[index])
        features[index, UnitFeature.NEAR_EDGE.value] = min(max(1 - gap / 4, 0), 1)


@compiled
def _line_up(x: Floats, y: Floats, sides: Integers, features: Floats) -> None:
    centres = np.zeros((SIDES, 3))
    for index in range(len(x)):
        centre = centres[sides[index]]
        centre[0], centre[1], centre[2] = centre[0] + x[index], centre[1] + y[index], centre[2] + 1
    others = ENEMY if centres[ENEMY, 2] else NEUTRAL
    for centre in centres:
        centre[0], centre[1] = centre[0] / max(centre[2], 1), centre[1] / max(centre[2], 1)
    to_x, to_y = centres[others, 0] - centres[OWN, 0], centres[others, 1] - centres[OWN, 1]
    length = 3 * math.hypot(to_x, to_y) + 1e-3
    for index in range(len(x)):
        by_x, by_y = x[index] - centres[sides[index], 0], y[index] - centres[sides[index], 1]
        own = features[index]
        own[UnitFeature.FROM_CENTRE.value] = min(math.sqrt(by_x**2 + by_y**2) / 5, 3)
        own[UnitFeature.ALONG.value] = min(max((by_x * to_x + by_y * to_y) / length, -2), 2)
        own[UnitFeature.ACROSS.value] = min(abs(by_x * to_y - by_y * to_x) / length, 2)


@kernel
def _follow_goal(x: Floats, y: Floats, sides: Integers, goal: Floats, features: Floats) -> None:
    start_x, start_y, selected = 0.0, 0.0, 0
    for index in range(len(x)):
        if features[index, UnitFeature.SELECTED.value]:
            start_x, start_y, selected = start_x + x[index], start_y + y[index], selected + 1
    if not selected or math.isnan(goal[0]):
        return
    start_x, start_y = start_x / selected, start_y / selected
    way_x, way_y = goal[0] - start_x, goal[1] - start_y
    length = math.hypot(way_x, way_y) + 1e-3
    for index in range(len(x)):
        by_x, by_y = x[index] - start_x, y[index] - start_y
        share = min(max((by_x * way_x + by_y * way_y) / length, 0), length, _FAR) / length
        aside = math.sqrt((by_x - share * way_x) ** 2 + (by_y - share * way_y) ** 2)
        features[index, UnitFeature.ON_THE_WAY.value] = max(2 - 2 * aside / _NEAR, 0)
        apart = math.sqrt((x[index] - goal[0]) ** 2 + (y[index] - goal[1]) ** 2)
        features[index, UnitFeature.NEAR_GOAL.value] = max(1 - apart / _FAR, 0)


@compiled
def _count_neighbours(x: Floats, y: Floats, sides: Integers, features: Floats) -> None:
    """Written to run on several units at once, since the time goes with their number squared."""
    nearest, few, many = np.empty((3, len(x)), np.float32)
    near, far = np.float32(_NEAR**-2), np.float32(_FAR**-2)
    zero, one, nowhere = np.float32(0), np.float32(1), np.float32(_NOWHERE**2)
    for side in range(SIDES):
        nearest[:], few[:], many[:] = nowhere, 0, 0
        for other in range(len(x)):
            if sides[other] == side:
                its_x, its_y = x[other], y[other]
                for index in range(len(x)):
                    by_x, by_y = x[index] - its_x, y[index] - its_y
                    squared = nowhere if index == other else by_x * by_x + by_y * by_y
                    nearest[index] = min(nearest[index], squared)
                    few[index] += max(one - squared * near, zero)
                    many[index] += max(one - squared * far, zero)
        for index in range(len(x)):
            out = features[index, UnitFeature.BY_SIDE.value + side * _PER_SIDE :]
            distance = math.sqrt(nearest[index])
            out[_IS] = sides[index] == side
            out[_DISTANCE] = distance / 6 if distance < _NOWHERE else 0
            out[_CLOSENESS] = max(1.5 - distance / 4, 0)
            out[_FEW], out[_MANY] = math.sqrt(few[index]) / 1.5, math.sqrt(many[index]) / 2
