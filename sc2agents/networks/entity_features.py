"""The `entity` network's features: of each unit that matters most, and counts of all of them.

A batch needs a fixed number of rows, and each row costs the network time. So the kinds of unit
share the rows evenly, and the counts take in every unit, with a row or without.

Some features are what our scripts decide by: `in_line`, `claimed` and the sweeps on
CollectMineralShards, and `understaffed`, `nearly_idle` and the staff of each base on the economy
maps. A run that reads them is not free of the scripts' knowledge, even with no teacher.
"""

import math

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import RAW_FUNCTIONS
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.compat.jit import compiled

Units = NDArray[np.int16]  # Rows of PySC2's feature units, or one such row.
Records = NDArray[np.void]  # A structured array. Numba reads a row's fields as attributes.
Span = tuple[float, float, float]  # An image's width and height, and a pixel's side in world units.


def _floats(names: str) -> list[tuple[str, type]]:
    return [(name, np.float32) for name in names.split()]


KINDS = 7
_RELATION = np.dtype(_floats("x y distance nearness"))  # The direction is from it to the unit.
UNIT_FEATURES = np.dtype(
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
TYPE_COUNTS = np.dtype(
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

SWEEP = np.dtype([(name, np.float32) for name in ("swept", "outlying", "left_near")])
_SIDES = (-1, 0, 1)
# In world units.
_WALK = 4.5  # Between two orders to one Marine.
_PICKUP = 1.3
_ASIDE = 1.0  # How far a side lane passes from its shard.
_NEAR = 2.6
_SHARD = np.dtype([(name, np.float32) for name in ("x", "y", "claim", "outlying")])


def encode_units(
    units: Units, kinds: NDArray[np.int8], span: Span, rows: int
) -> tuple[Records, Records]:
    """Returns `UNIT_FEATURES` as [env, row], and `TYPE_COUNTS` as [env, kind].

    `units`, [env, unit, field], may be in any order. `kinds` maps a type's id to its index, and 0
    to the last index.
    """
    keys = np.empty(units.shape[:2], np.int64)
    _fill_keys(units, keys)
    encoded = np.zeros((len(units), rows), UNIT_FEATURES)
    counts = np.zeros((len(units), kinds[0] + 1), TYPE_COUNTS)
    places = np.empty(units.shape[1], _PLACE)
    _encode_batch(units, keys.argsort(axis=1), kinds, span, places, encoded, counts)
    return encoded, counts


@compiled
def _fill_keys(units: Units, keys: NDArray[np.int64]) -> None:
    """Sorting by these hides the order in which the env listed the units. Spare rows go last."""
    for env in range(len(units)):
        for row in range(units.shape[1]):
            key = 0
            for part in range(len(_KEY_BITS)):
                bits = _KEY_BITS[part]
                key = key << bits | units[env, row, _KEY_COLUMNS[part]] & ((1 << bits) - 1)
            keys[env, row] = key if units[env, row, FeatureUnit.unit_type.value] else 2**63 - 1


@compiled
def _encode_batch(
    units: Units,
    orders: NDArray[np.intp],
    kinds: NDArray[np.int8],
    span: Span,
    scratch: Records,
    encoded: Records,
    counts: Records,
) -> None:
    for env in range(len(units)):
        count, table, order = 0, units[env], orders[env]
        while count < len(order) and table[order[count], FeatureUnit.unit_type.value]:
            unit = table[order[count]]
            _place(unit, span, scratch[count])
            _count(unit, scratch[count], counts[env, kinds[unit[FeatureUnit.unit_type.value]]])
            count += 1
        places = scratch[:count]
        _rank(places)
        filled = 0
        for rank in range(min(count, encoded.shape[1])):
            for index in range(count):
                if places[index].rank == rank and filled < encoded.shape[1]:
                    unit, row = table[order[index]], encoded[env, filled]
                    row.kind[kinds[unit[FeatureUnit.unit_type.value]]] = 1
                    _fill_features(unit, places[index], span, row)
                    _fill_relations(places, index, row)
                    filled += 1


@compiled
def _place(unit: Units, span: Span, place: np.record) -> None:
    width, height, pixel = span
    place.x = (unit[FeatureUnit.x.value] + 0.5 - width / 2) * pixel
    place.y = (unit[FeatureUnit.y.value] + 0.5 - height / 2) * pixel
    alliance = unit[FeatureUnit.alliance.value]
    place.own = alliance == PlayerRelative.SELF.value
    place.enemy = alliance == PlayerRelative.ENEMY.value
    place.selected = place.own and unit[FeatureUnit.is_selected.value] > 0
    place.group = 8 * unit[FeatureUnit.unit_type.value] + alliance


@compiled
def _lacks_workers(unit: Units) -> bool:
    return bool(
        unit[FeatureUnit.assigned_harvesters.value] < unit[FeatureUnit.ideal_harvesters.value]
    )


@compiled
def _count(unit: Units, place: np.record, counts: np.record) -> None:
    orders = unit[FeatureUnit.order_length.value]
    finished = unit[FeatureUnit.build_progress.value] == 100
    ending = orders == 1 and unit[FeatureUnit.order_progress_0.value] >= _NEARLY_DONE
    counts.count += 1
    counts.selected += place.selected
    counts.unselected += finished and not place.selected
    counts.idle += finished and orders == 0
    counts.selected_busy += place.selected and orders > 0
    counts.nearly_idle += finished and (orders == 0 or ending)
    counts.unfinished += not finished
    counts.understaffed += _lacks_workers(unit)
    counts.health += unit[FeatureUnit.health_ratio.value] / 255
    counts.left_staff += unit[FeatureUnit.assigned_harvesters.value] * (place.x < 0)
    counts.right_staff += unit[FeatureUnit.assigned_harvesters.value] * (place.x >= 0)


@compiled
def _apart(this: np.record, x: float, y: float) -> float:
    return math.sqrt((this.x - x) ** 2 + (this.y - y) ** 2)


@compiled
def _rank(places: Records) -> None:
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
def _measure_gaps(places: Records) -> bool:
    """Notes each unit's distance to its nearest foe. Returns whether there is an enemy."""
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
def _fill_features(unit: Units, place: np.record, span: Span, row: np.record) -> None:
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
def _fill_relations(places: Records, index: int, row: np.record) -> None:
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
def _fill_neighbours(places: Records, index: int, row: np.record) -> None:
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
def _relate(this: np.record, x: float, y: float, relation: np.record) -> None:
    distance = _apart(this, x, y)
    relation.x, relation.y = (this.x - x) / max(distance, 0.1), (this.y - y) / max(distance, 0.1)
    relation.distance, relation.nearness = distance / DISTANCE, 2 / (1 + (distance / 3) ** 2)


@compiled
def _fill_lane(places: Records, index: int, from_x: float, from_y: float, row: np.record) -> None:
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


def encode_sweeps(rows: Records) -> NDArray[np.float32]:
    """Returns what the selection would pick up on a walk to each shard, and just either side.

    `rows` are `UNIT_FEATURES` as [env, row], and the result is [env, row, feature].
    """
    sweeps = np.zeros((*rows.shape, len(_SIDES)), SWEEP)
    _sweep_batch(rows, np.empty(rows.shape[1], _SHARD), sweeps)
    return sweeps.view(np.float32)


@compiled
def _sweep_batch(rows: Records, shards: Records, sweeps: Records) -> None:
    for env in range(len(rows)):
        count = 0
        for row in rows[env]:
            if _is_shard(row):
                _place_shard(row, shards[count])
                count += 1
        for index, row in enumerate(rows[env]):
            if _is_shard(row):
                turn = math.asin(min(_ASIDE / (DISTANCE * row.selection.distance), 0.6))
                for lane, side in enumerate(_SIDES):
                    angle = math.atan2(row.selection.y, row.selection.x) + side * turn
                    _sweep(
                        shards[:count], math.cos(angle), math.sin(angle), sweeps[env, index, lane]
                    )


@compiled
def _is_shard(row: np.record) -> bool:
    return bool(row.present and not row.own and row.selection.distance)


@compiled
def _place_shard(row: np.record, shard: np.record) -> None:
    """As seen from the selection. It has a claim to those that it is nearer to than its partner."""
    distance = DISTANCE * row.selection.distance
    lead = DISTANCE * row.partner.distance - distance if row.partner.nearness else math.inf
    shard.x, shard.y = distance * row.selection.x, distance * row.selection.y
    shard.claim, shard.outlying = min(max(0.5 + lead / 3, 0), 1), row.kin.distance


@compiled
def _sweep(shards: Records, heading_x: float, heading_y: float, sweep: np.record) -> None:
    swept = outlying = left_near = 0.0
    for shard in shards:
        along = min(max(shard.x * heading_x + shard.y * heading_y, 0), _WALK)
        missed_by = (shard.x - along * heading_x) ** 2 + (shard.y - along * heading_y) ** 2
        from_end = (shard.x - _WALK * heading_x) ** 2 + (shard.y - _WALK * heading_y) ** 2
        taken = min(max(0.5 + (_PICKUP**2 - missed_by), 0), 1)
        swept += taken * shard.claim
        outlying += taken * shard.claim * shard.outlying
        left_near += (1 - taken) * shard.claim * _NEAR**2 / (_NEAR**2 + from_end)
    sweep.swept, sweep.outlying, sweep.left_near = swept, outlying, left_near
