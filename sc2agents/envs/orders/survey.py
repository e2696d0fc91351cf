"""What orders need to know of an observation: where everybody is, and what is legal."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player, UnitLayer

from sc2agents.compat.jit import compiled, kernel
from sc2agents.envs.orders.rulebook import MOVING, OWN, Aim, Flags, Floats, Record, Rulebook, Shorts
from sc2agents.sim.enums import NONE
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.orders import GROUPS, NEVER_SEEN, POINTS, Group

_TYPE, _SIDE = FeatureUnit.unit_type.value, FeatureUnit.alliance.value
_SELECTED, _ON_SCREEN = FeatureUnit.is_selected.value, FeatureUnit.is_on_screen.value
_ORDERS, _FIRST_ORDER = FeatureUnit.order_length.value, FeatureUnit.order_id_0.value
_ARMY, _IDLE, _QUEUED, _CAMERA = map(int, Group)


class Seen(NamedTuple):
    """The arrays of a batch's observation that `survey` reads and writes."""

    units: Shorts
    selection: Shorts
    player: NDArray[np.int32]
    places: Floats
    legal_who: NDArray[np.int8]
    legal_where: NDArray[np.int8]
    worth: NDArray[np.int32]


@compiled
def survey(rules: Rulebook, seen: Seen, chosen: Flags, goals: Floats, is_selected: Flags) -> None:
    """Fills in `places`, `legal_who`, `legal_where` and `worth` for the `chosen` envs.

    `goals`, [env, (x, y)], are those of the last orders, or NaN. `is_selected`, [env, who], is
    filled in too.
    """
    for env in np.flatnonzero(chosen):
        units, player, places = seen.units[env], seen.player[env], seen.places[env]
        count = 0
        while count < len(units) and units[count, _SIDE]:
            count += 1
        units, legal_who, legal_where = units[:count], seen.legal_who[env], seen.legal_where[env]
        _find_selected(rules, units, seen.selection[env], player, is_selected[env])
        _place_units(rules, units, is_selected[env], places)
        _place_groups(rules, units, player, goals[env], places)
        seen.worth[env, 0] = _worth(rules, units, player)
        legal_who.fill(0)
        legal_where.fill(0)
        for verb in range(len(rules.verbs)):
            if _is_affordable(rules, verb, units, player) and _mark_targets(
                rules, verb, units, legal_where[verb]
            ):
                _mark_doers(rules, verb, units, player, places, goals[env], legal_who[verb])


@kernel
def _kind(rules: Rulebook, unit: Shorts) -> Record:
    return rules.kinds[rules.kind_of_type[unit[_TYPE]]]


@kernel
def _is_idle_worker(rules: Rulebook, unit: Shorts) -> Any:
    return unit[_SIDE] == OWN and _kind(rules, unit).worker and not unit[_ORDERS]


@kernel
def _is_finished(unit: Shorts) -> Any:
    return unit[FeatureUnit.build_progress.value] == 100


@kernel
def _find_selected(
    rules: Rulebook, units: Shorts, panel: Shorts, player: NDArray[np.int32], out: Flags
) -> None:
    """For each `who`, whether the selection is just that."""
    count, soldiers, idlers = 0, 0, 0
    while count < len(panel) and panel[count, UnitLayer.unit_type.value]:
        is_own = panel[count, UnitLayer.player_relative.value] == OWN
        soldiers += is_own and _kind(rules, panel[count]).army
        count += 1
    for row, unit in enumerate(units):
        out[GROUPS + row] = count == 1 and unit[_SELECTED]
        idlers += unit[_SELECTED] and _is_idle_worker(rules, unit)
    out[_ARMY] = count == soldiers == min(player[Player.army_count.value], len(panel))
    out[_IDLE] = count == idlers == player[Player.idle_worker_count.value]
    out[_QUEUED] = out[_CAMERA] = True


@kernel
def _place_units(rules: Rulebook, units: Shorts, is_selected: Flags, places: Floats) -> None:
    """A unit of ours that walks on while it is being selected is placed where that takes it."""
    places.fill(0)
    for row, unit in enumerate(units):
        x = ((unit[FeatureUnit.x.value] + 0.5) / rules.screen_width - 0.5) * CAMERA_WIDTH
        y = ((unit[FeatureUnit.y.value] + 0.5) / rules.screen_height - 0.5) * CAMERA_WIDTH
        if unit[_FIRST_ORDER] == MOVING and not is_selected[GROUPS + row]:
            whole = unit[FeatureUnit.facing.value]  # PySC2 cuts radians down to whole ones.
            facing = (whole + min(whole + 1, 2 * math.pi)) / 2
            x += _kind(rules, unit).stride * math.cos(facing)
            y -= _kind(rules, unit).stride * math.sin(facing)
        places[GROUPS + row, 0], places[GROUPS + row, 1] = x, y


@kernel
def _place_groups(
    rules: Rulebook, units: Shorts, player: NDArray[np.int32], goal: Floats, places: Floats
) -> None:
    some_are_away = _soldiers_away(rules, units, player)
    for group in (_ARMY, _IDLE):
        x, y, members = 0.0, 0.0, 0
        for unit in units:
            is_dot = unit[_SIDE] == OWN and not unit[_ON_SCREEN]
            if _belongs(rules, unit, group) or (group == _ARMY and is_dot and some_are_away):
                x += unit[FeatureUnit.x.value] + 0.5
                y += unit[FeatureUnit.y.value] + 0.5
                members += 1
        if members:
            places[group, 0] = (x / members / rules.screen_width - 0.5) * CAMERA_WIDTH
            places[group, 1] = (y / members / rules.screen_height - 0.5) * CAMERA_WIDTH
    if not math.isnan(goal[0]):
        places[_QUEUED, 0], places[_QUEUED, 1] = goal[0], goal[1]


@kernel
def _belongs(rules: Rulebook, unit: Shorts, group: int) -> Any:
    if group == _IDLE:
        return _is_idle_worker(rules, unit)
    if group == _ARMY:
        return unit[_SIDE] == OWN and _kind(rules, unit).army
    return unit[_SIDE] == OWN and unit[_SELECTED] != 0 and 0 < unit[_ORDERS] < rules.most_orders


@kernel
def _soldiers_away(rules: Rulebook, units: Shorts, player: NDArray[np.int32]) -> Any:
    here = 0
    for unit in units:
        here += _belongs(rules, unit, _ARMY)
    return player[Player.army_count.value] > here


@kernel
def _worth(rules: Rulebook, units: Shorts, player: NDArray[np.int32]) -> Any:
    """An unfinished building counts by its builder's order, as it did while that walked there."""
    worth = player[Player.minerals.value] + player[Player.vespene.value]
    for unit in units:
        if unit[_SIDE] == OWN and _is_finished(unit):
            kind = _kind(rules, unit)
            worth += kind.minerals
            for verb in rules.verbs:
                if verb.product != NONE and verb.order_id == unit[_FIRST_ORDER]:
                    count = unit[_ORDERS] if kind.structure else 1
                    worth += count * rules.kinds[verb.product].minerals
    return worth


@kernel
def _is_affordable(rules: Rulebook, verb: int, units: Shorts, player: NDArray[np.int32]) -> Any:
    """Whether what it makes has its minerals, its supply and the building that it needs."""
    if rules.verbs[verb].product == NONE:
        return True
    product = rules.kinds[rules.verbs[verb].product]
    spare = player[Player.food_cap.value] - player[Player.food_used.value]
    if product.minerals > player[Player.minerals.value] or product.supply > max(spare, 0):
        return False
    unlocked = product.requires == NONE
    for unit in units:
        is_it = rules.kind_of_type[unit[_TYPE]] == product.requires
        unlocked |= is_it and unit[_SIDE] == OWN and _is_finished(unit)
    return unlocked


@kernel
def _mark_targets(rules: Rulebook, index: int, units: Shorts, legal: NDArray[np.int8]) -> Any:
    verb = rules.verbs[index]
    if verb.aim == Aim.NOTHING.value:
        legal[0] = 1
        return True
    found = verb.aim != Aim.UNIT.value
    legal[:POINTS].fill(found)
    for row, unit in enumerate(units):
        if (
            verb.target_sides >> unit[_SIDE] & 1
            and rules.can_aim_at[index, rules.kind_of_type[unit[_TYPE]]]
            and (unit[_ON_SCREEN] or verb.minimap_function != NONE)
            and (verb.product == NONE or not _is_built_on(units, row))
        ):
            legal[POINTS + row], found = 1, True
    return found


@kernel
def _is_built_on(units: Shorts, row: int) -> bool:
    x, y = FeatureUnit.x.value, FeatureUnit.y.value
    for other, unit in enumerate(units):
        is_there = unit[x] == units[row, x] and unit[y] == units[row, y]
        if is_there and other != row and unit[FeatureUnit.vespene_contents.value]:
            return True
    return False


@kernel
def _mark_doers(
    rules: Rulebook,
    index: int,
    units: Shorts,
    player: NDArray[np.int32],
    places: Floats,
    goal: Floats,
    legal: NDArray[np.int8],
) -> None:
    verb = rules.verbs[index]
    if not verb.commands_units:
        legal[_CAMERA] = 1
        return
    for row, unit in enumerate(units):
        kind = rules.kind_of_type[unit[_TYPE]]
        if unit[_SIDE] == OWN and rules.can_do[index, kind] and _is_finished(unit):
            legal[GROUPS + row] = rules.select_point != NONE and _is_free(rules, verb, unit)
            legal[_ARMY] |= _belongs(rules, unit, _ARMY)
            legal[_IDLE] |= _belongs(rules, unit, _IDLE)
            legal[_QUEUED] |= _belongs(rules, unit, _QUEUED) and not rules.kinds[kind].structure
    if verb.minimap_function != NONE:
        legal[_ARMY] |= _soldiers_away(rules, units, player)
    elif verb.aim != Aim.NOTHING.value:
        for group in (_ARMY, _QUEUED):
            legal[group] &= _is_on_screen(rules, places[group])
    legal[_ARMY] &= rules.select_army != NONE
    legal[_IDLE] &= rules.select_idle_worker != NONE
    legal[_QUEUED] &= not math.isnan(goal[0])


@kernel
def _is_on_screen(rules: Rulebook, place: Floats) -> Any:
    return 2 * max(abs(place[0]) / rules.screen_width, abs(place[1]) / rules.screen_height) <= (
        rules.pixel
    )


@kernel
def _is_free(rules: Rulebook, verb: Record, unit: Shorts) -> Any:
    """A producer's queue has a limit, and a worker stays with the building that it has begun."""
    if _kind(rules, unit).structure:
        return verb.product == NONE or unit[_ORDERS] < rules.queue_limit
    for other in rules.verbs:
        if other.product != NONE and other.order_id == unit[_FIRST_ORDER]:
            return False
    return True


# What the minimap adds: where the camera is, and the units that the screen does not show.


_X, _Y = FeatureUnit.x.value, FeatureUnit.y.value
_VISIBLE = 2


@compiled
def _middle(marked: Flags, side: int) -> float:
    """Of the camera's square along one axis. The minimap's edge may have cut off one end."""
    pixels = np.flatnonzero(marked)
    first = pixels[0] if pixels[0] > 0 else pixels[-1] + 1 - side
    return float(first + side // 2 + 0.5)


@compiled
def locate_cameras(
    layers: Shorts, chosen: Flags, span: float, shape: float, out: NDArray[np.float64]
) -> None:
    """Writes the cameras' centres to `out`, [env, (x, y)], from the minimap's top left corner.

    `layers` is the minimap's `camera`, [env, row, column]. `shape` is the screen's height over
    width.
    """
    _, height, width = layers.shape
    for env in np.flatnonzero(chosen):
        columns, rows = np.zeros(width, np.bool_), np.zeros(height, np.bool_)
        for row in range(height):
            for column in range(width):
                if layers[env, row, column]:
                    columns[column] = rows[row] = True
        if columns.any():
            share = CAMERA_WIDTH / span
            out[env, 0] = _middle(columns, int(share * width)) * span / width
            out[env, 1] = _middle(rows, int(share * height * shape)) * span / height


@compiled
def list_dots(
    layers: Shorts, chosen: Flags, areas: Floats, screen: tuple[int, int], units: Shorts
) -> None:
    """Fills spare rows of `units` with the pixels of `player_relative` that no row accounts for."""
    _, height, width = layers.shape
    half_height = CAMERA_WIDTH / 2 * screen[1] / screen[0]
    for env in np.flatnonzero(chosen):
        (left, top), (right, bottom) = areas[env, 1]
        listed = spare = np.count_nonzero(units[env, :, _SIDE])
        doubt = 1.5 * (right - left) / width  # The camera, too, is known only to a pixel.
        for row in range(height):
            y = top + (row + 0.5) * (bottom - top) / height
            for column in range(width):
                if not layers[env, row, column] or spare == units.shape[1]:
                    continue
                x = left + (column + 0.5) * (right - left) / width
                beyond = max(abs(x) - CAMERA_WIDTH / 2, abs(y) - half_height)
                dot = units[env, spare]
                dot[_SIDE] = layers[env, row, column]
                dot[_X] = np.floor((x / CAMERA_WIDTH + 0.5) * screen[0])
                dot[_Y] = np.floor((y / CAMERA_WIDTH + 0.5) * screen[1])
                reach = doubt * screen[0] / CAMERA_WIDTH
                if beyond > doubt or (beyond > -doubt and _is_new(dot, units[env, :listed], reach)):
                    spare += 1
                else:
                    dot[:] = 0


@compiled
def _is_new(dot: Shorts, listed: Shorts, reach: float) -> bool:
    for unit in listed:
        apart = max(abs(unit[_X] - dot[_X]), abs(unit[_Y] - dot[_Y]))
        if unit[_SIDE] == dot[_SIDE] and apart <= reach:
            return False
    return True


@compiled
def age_ground(
    layers: Shorts, chosen: Flags, loops: NDArray[np.int32], seen_at: Floats, unseen_for: Shorts
) -> None:
    """Writes the loops since each minimap pixel was in sight to `unseen_for`, [env, row, column].

    `seen_at` keeps one more than the loop at which a pixel was last in sight, or 0.
    """
    for env in np.flatnonzero(chosen):
        now = loops[env, 0] + 1
        for row in range(layers.shape[1]):
            for column in range(layers.shape[2]):
                if layers[env, row, column] == _VISIBLE:
                    seen_at[env, row, column] = now
                last = seen_at[env, row, column]
                unseen_for[env, row, column] = min(now - last, NEVER_SEEN) if last else NEVER_SEEN


# Where a building fits. Here places are the map's own, with y up.


@compiled
def nearest_sites(
    rules: Rulebook,
    products: NDArray[np.int32],
    units: Shorts,
    places: Floats,
    fields: Floats,
    cameras: NDArray[np.float64],
    goals: Floats,
) -> None:
    """Moves each goal to the nearest site on the screen, or to NaN. A product of NONE skips it."""
    for env in np.flatnonzero(products != NONE):
        product, (camera_x, camera_y) = rules.kinds[products[env]], cameras[env]
        free = _free_cells(rules, product, units[env], places[env, GROUPS:], camera_x, camera_y)
        (left, top), (right, bottom) = fields[env]
        across = (rules.screen_width - 1) * rules.pixel / 2
        down = (rules.screen_height - 1) * rules.pixel / 2
        columns = _starts(camera_x + max(left, -across), camera_x + min(right, across), product, 0)
        rows = _starts(camera_y - min(bottom, down), camera_y - max(top, -down), product, 1)
        wanted_x, wanted_y = goals[env]
        goals[env], least = np.nan, np.inf
        for row in rows:
            for column in columns:
                x = column + product.half_width - camera_x
                y = camera_y - row - product.half_height
                distance = (x - wanted_x) ** 2 + (y - wanted_y) ** 2
                if distance < least and _fits(free, column, row, product):
                    goals[env, 0], goals[env, 1], least = x, y, distance


@compiled
def _starts(low: float, high: float, product: Record, axis: int) -> range:
    """The first cells of the footprints whose centre is between `low` and `high`."""
    half = product.half_height if axis else product.half_width
    return range(max(math.ceil(low - half), 0), math.floor(high - half) + 1)


@kernel
def _fits(free: Flags, column: int, row: int, product: Record) -> Any:
    right, top = column + round(2 * product.half_width), row + round(2 * product.half_height)
    if top > free.shape[0] or right > free.shape[1]:
        return False
    for y in range(row, top):
        for x in range(column, right):
            if not free[y, x]:
                return False
    return True


@compiled
def _free_cells(
    rules: Rulebook,
    product: Record,
    units: Shorts,
    places: Floats,
    camera_x: float,
    camera_y: float,
) -> Flags:
    free = rules.buildable.copy()
    for row, unit in enumerate(units):
        kind = rules.kinds[rules.kind_of_type[unit[FeatureUnit.unit_type.value]]]
        if not kind.half_width:
            continue
        margin = int(rules.resource_clearance) if product.drop_off and kind.resource else 0
        left = round(camera_x + places[row, 0] - kind.half_width) - margin
        bottom = round(camera_y - places[row, 1] - kind.half_height) - margin
        right = left + round(2 * kind.half_width) + 2 * margin
        top = bottom + round(2 * kind.half_height) + 2 * margin
        for y in range(max(bottom, 0), min(top, free.shape[0])):
            for x in range(max(left, 0), min(right, free.shape[1])):
                is_corner = x in (left, right - 1) and y in (bottom, top - 1)
                free[y, x] &= margin > 0 and is_corner
    return free
