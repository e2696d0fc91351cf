"""Describes the units that matter most, each by its own figures and by where the others stand.

A batch needs a fixed number of rows, and each row costs the network time. So the kinds of unit
share the rows evenly, and a census counts every unit, with a row or without.

Some figures are what our scripts decide by: `in_line` and `claimed` on CollectMineralShards, and
`understaffed`, `nearly_idle` and the staff of each base on the economy maps.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import RAW_FUNCTIONS
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.spec.compiled import compiled


def _floats(names: str) -> list[tuple[str, Any]]:
    return [(name, np.float32) for name in names.split()]


KINDS = 7
_RELATION = np.dtype(_floats("x y distance nearness"))  # The direction is from it to the unit.
ROW = np.dtype(
    [
        ("kind", np.float32, (KINDS,)),
        *_floats("present x y"),  # x and y run from -1 to 1 across the image.
        *((name, _RELATION) for name in ("selection", "partner", "rival", "kin")),
        *_floats(
            "own enemy selected health_ratio health frail cooldown idle orders progress unfinished "
            "building understaffed facing_x facing_y crowd wide_crowd in_line claimed precedence"
        ),
    ]
)
TALLY = np.dtype(
    _floats(
        "count selected unselected idle selected_busy nearly_idle unfinished understaffed health "
        "left_staff right_staff"
    )
)
BUILD_ORDERS = tuple(
    int(RAW_FUNCTIONS[f"Build_{name}_pt"].id)
    for name in ("SupplyDepot", "Barracks", "Refinery", "CommandCenter")
)
_PLACE = np.dtype(
    _floats("x y gap")  # World units from the image's centre, and to the nearest foe.
    + [(name, np.int32) for name in ("group", "rank")]
    + [(name, np.bool_) for name in ("own", "enemy", "selected")],
    align=True,
)
_FAR = 24.0
DISTANCE = 6.0  # World units to a `distance` of 1.
_LANE = 1.6  # Half the width of a path that counts as passing a unit.
_NEARLY_DONE = 85  # Percent.
_SORTED_BY = (
    (FeatureUnit.unit_type, 12), (FeatureUnit.alliance, 3), (FeatureUnit.x, 9), (FeatureUnit.y, 9),
    (FeatureUnit.health_ratio, 8), (FeatureUnit.is_selected, 1), (FeatureUnit.weapon_cooldown, 6),
    (FeatureUnit.facing, 3), (FeatureUnit.order_length, 2), (FeatureUnit.order_id_0, 10),
)  # fmt: skip
_KEY_COLUMNS, _KEY_BITS = (np.array(part) for part in zip(*_SORTED_BY, strict=True))


def describe(
    units: NDArray[np.int16], kinds: NDArray[np.int8], span: tuple[float, ...], rows: int
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """`ROW`s as [game, row], and `TALLY`s as [game, kind].

    `units` are feature units in any order. `kinds` maps a type's id to its index, and 0 to the last
    index. `span` is the image's width and height in pixels, and a pixel's side in world units.
    """
    keys = np.empty(units.shape[:2], np.int64)
    _fill_keys(units, keys)
    described = np.zeros((len(units), rows), ROW)
    census = np.zeros((len(units), kinds[0] + 1), TALLY)
    places = np.empty(units.shape[1], _PLACE)
    _describe_games(units, keys.argsort(axis=1), kinds, span, places, described, census)
    return described, census


@compiled
def _fill_keys(units: Any, keys: Any) -> None:
    """Sorting by these hides the order in which the game listed the units. Spare rows go last."""
    for game in range(len(units)):
        for row in range(units.shape[1]):
            key = 0
            for part in range(len(_KEY_BITS)):
                bits = _KEY_BITS[part]
                key = key << bits | units[game, row, _KEY_COLUMNS[part]] & ((1 << bits) - 1)
            keys[game, row] = key if units[game, row, FeatureUnit.unit_type.value] else 2**63 - 1


@compiled
def _describe_games(
    units: Any, orders: Any, kinds: Any, span: Any, scratch: Any, described: Any, census: Any
) -> None:
    for game in range(len(units)):
        count, table, order = 0, units[game], orders[game]
        while count < len(order) and table[order[count], FeatureUnit.unit_type.value]:
            unit = table[order[count]]
            _place(unit, span, scratch[count])
            _count(unit, scratch[count], census[game, kinds[unit[FeatureUnit.unit_type.value]]])
            count += 1
        places = scratch[:count]
        _rank(places)
        filled = 0
        for rank in range(min(count, described.shape[1])):
            for index in range(count):
                if places[index].rank == rank and filled < described.shape[1]:
                    unit, row = table[order[index]], described[game, filled]
                    row.kind[kinds[unit[FeatureUnit.unit_type.value]]] = 1
                    _fill_figures(unit, places[index], span, row)
                    _fill_relations(places, index, row)
                    filled += 1


@compiled
def _place(unit: Any, span: Any, place: Any) -> None:
    width, height, pixel = span
    place.x = (unit[FeatureUnit.x.value] + 0.5 - width / 2) * pixel
    place.y = (unit[FeatureUnit.y.value] + 0.5 - height / 2) * pixel
    alliance = unit[FeatureUnit.alliance.value]
    place.own = alliance == PlayerRelative.SELF.value
    place.enemy = alliance == PlayerRelative.ENEMY.value
    place.selected = place.own and unit[FeatureUnit.is_selected.value] > 0
    place.group = 8 * unit[FeatureUnit.unit_type.value] + alliance


@compiled
def _lacks_workers(unit: Any) -> bool:
    return bool(
        unit[FeatureUnit.assigned_harvesters.value] < unit[FeatureUnit.ideal_harvesters.value]
    )


@compiled
def _count(unit: Any, place: Any, tally: Any) -> None:
    orders = unit[FeatureUnit.order_length.value]
    finished = unit[FeatureUnit.build_progress.value] == 100
    ending = orders == 1 and unit[FeatureUnit.order_progress_0.value] >= _NEARLY_DONE
    tally.count += 1
    tally.selected += place.selected
    tally.unselected += finished and not place.selected
    tally.idle += finished and orders == 0
    tally.selected_busy += place.selected and orders > 0
    tally.nearly_idle += finished and (orders == 0 or ending)
    tally.unfinished += not finished
    tally.understaffed += _lacks_workers(unit)
    tally.health += unit[FeatureUnit.health_ratio.value] / 255
    tally.left_staff += unit[FeatureUnit.assigned_harvesters.value] * (place.x < 0)
    tally.right_staff += unit[FeatureUnit.assigned_harvesters.value] * (place.x >= 0)


@compiled
def _apart(this: Any, x: float, y: float) -> float:
    return math.sqrt((this.x - x) ** 2 + (this.y - y) ** 2)


@compiled
def _rank(places: Any) -> None:
    """Within each group: the nearest to a foe first, or in peace, from the outside inwards."""
    at_war = _measure_gaps(places)
    start = 0
    while start < len(places):
        end = start
        while end < len(places) and places[end].group == places[start].group:
            end += 1
        for index in range(start, end):
            place = places[index]
            place.rank = 0 if at_war else min(2 * (index - start), 2 * (end - index) - 1)
            for other in range(start, end if at_war else start):
                gap = places[other].gap
                place.rank += gap < place.gap or (gap == place.gap and other < index)
        start = end


@compiled
def _measure_gaps(places: Any) -> bool:
    """False if there is no enemy."""
    at_war = False
    for place in places:
        place.gap = _FAR
    for enemy in places:
        at_war |= enemy.enemy
        for index in range(len(places) if enemy.enemy else 0):
            if places[index].own:
                gap = _apart(places[index], enemy.x, enemy.y)
                places[index].gap, enemy.gap = min(places[index].gap, gap), min(enemy.gap, gap)
    return at_war


@compiled
def _fill_figures(unit: Any, place: Any, span: Any, row: Any) -> None:
    width, height, pixel = span
    health, orders = unit[FeatureUnit.health.value], unit[FeatureUnit.order_length.value]
    row.present, row.precedence = 1, 1 / (1 + place.rank)
    row.x, row.y = 2 * place.x / (width * pixel), 2 * place.y / (height * pixel)
    row.own, row.enemy, row.selected = place.own, place.enemy, place.selected
    row.health_ratio = unit[FeatureUnit.health_ratio.value] / 255
    row.health, row.frail = min(health / 50, 3), min(max(2.5 - health / 12, 0), 1)
    row.cooldown = unit[FeatureUnit.weapon_cooldown.value] / 12
    row.idle, row.orders = orders == 0, min(orders / 2, 2)
    row.progress = unit[FeatureUnit.order_progress_0.value] / 100
    row.unfinished = unit[FeatureUnit.build_progress.value] < 100
    row.building = unit[FeatureUnit.order_id_0.value] in BUILD_ORDERS
    row.understaffed = _lacks_workers(unit)
    if place.own and orders:  # PySC2 rounds the angle down to whole radians, with y pointing up.
        angle = unit[FeatureUnit.facing.value] + 0.5
        row.facing_x, row.facing_y = math.cos(angle), -math.sin(angle)


@compiled
def _fill_relations(places: Any, index: int, row: Any) -> None:
    """A partner is an own unit outside the selection. Rivals are own units and all others."""
    this = places[index]
    selected_x = selected_y = selected = kin_x = kin_y = kin = 0.0
    for other in range(len(places)):
        that = places[other]
        if that.selected:
            selected_x = selected_x + that.x
            selected_y = selected_y + that.y
            selected = selected + 1
        if that.group == this.group:
            kin_x, kin_y, kin = kin_x + that.x, kin_y + that.y, kin + 1
    _relate(this, kin_x / kin, kin_y / kin, row.kin)
    _fill_neighbours(places, index, row)
    if selected:
        _relate(this, selected_x / selected, selected_y / selected, row.selection)
        _fill_lane(places, index, selected_x / selected, selected_y / selected, row)


@compiled
def _fill_neighbours(places: Any, index: int, row: Any) -> None:
    this, partner, rival = places[index], -1, -1
    to_partner = to_rival = math.inf
    crowd = wide_crowd = 0.0
    for other in range(len(places)):
        that = places[other]
        squared = (that.x - this.x) ** 2 + (that.y - this.y) ** 2
        if other != index and that.own and not that.selected and squared < to_partner:
            partner, to_partner = other, squared
        if that.own != this.own and squared < to_rival:
            rival, to_rival = other, squared
        if other != index and that.group == this.group:
            crowd += max(1 - squared / 3**2, 0)
            wide_crowd += max(1 - squared / 7**2, 0)
    row.crowd, row.wide_crowd = math.sqrt(crowd), math.sqrt(wide_crowd) / 2
    if partner >= 0:
        _relate(this, places[partner].x, places[partner].y, row.partner)
    if rival >= 0:
        _relate(this, places[rival].x, places[rival].y, row.rival)


@compiled
def _relate(this: Any, x: float, y: float, relation: Any) -> None:
    distance = _apart(this, x, y)
    relation.x, relation.y = (this.x - x) / max(distance, 0.1), (this.y - y) / max(distance, 0.1)
    relation.distance, relation.nearness = distance / DISTANCE, 2 / (1 + (distance / 3) ** 2)


@compiled
def _fill_lane(places: Any, index: int, from_x: float, from_y: float, row: Any) -> None:
    """How many of the unit's group the selection would pass, heading for it.

    Those that it would soon reach, and before the unit's partner could, are claimed.
    """
    this, heading, partner = places[index], row.selection, row.partner
    partner_x = this.x - partner.x * partner.distance * DISTANCE
    partner_y = this.y - partner.y * partner.distance * DISTANCE
    in_line = claimed = 0.0
    for that in places:
        x, y = that.x - from_x, that.y - from_y
        along, across = x * heading.x + y * heading.y, abs(x * heading.y - y * heading.x)
        if that.group == this.group and along > 0 and across < _LANE:
            passed = min(2 * (_LANE - across), 1)
            lead = _apart(that, partner_x, partner_y) - along if partner.nearness else _FAR
            in_line += passed / (1 + (along / 9) ** 4)
            claimed += passed / (1 + (along / 5.5) ** 8) * min(max(0.5 + lead / 3, 0), 1)
    row.in_line, row.claimed = math.sqrt(in_line), claimed
