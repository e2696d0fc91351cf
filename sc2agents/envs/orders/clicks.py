"""Turns orders into PySC2's functions: a select if one is needed, and then the command."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import SelectWorker
from pysc2.lib.features import FeatureUnit

from sc2agents.compat.jit import compiled, kernel
from sc2agents.envs.orders.rulebook import ENEMY, OWN, Aim, Flags, Floats, Record, Rulebook, Shorts
from sc2agents.sim.enums import NONE
from sc2agents.spec.actions import Actions
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.orders import DIRECTIONS, GROUPS, HEADINGS, POINTS, REACHES, Group

# An order under way. The game shuffles its rows, so a target is known by its looks and its place.
PLAN = np.dtype(
    [(name, np.int32) for name in ("verb", "who", "target_type", "target_side", "target_health")]
    + [("selects", np.bool_), ("has_target", np.bool_), ("goal", np.float32, 2)],
    align=True,
)
_TYPE, _SIDE, _HEALTH = (int(FeatureUnit[name]) for name in ("unit_type", "alliance", "health"))
_ALL_WORKERS = int(SelectWorker.select_all)
_SQUARE = np.indices((9, 9)).reshape(2, -1).T - 4
_SPIRAL = _SQUARE[np.argsort((_SQUARE**2).sum(axis=1), kind="stable")]
_DOUBT = 0.9  # Pixels. A unit's place is rounded once in the list, and once more where it is drawn.
_GROUND_SPACINGS = (0.375, 1.125)  # World units between the places that are tried.


class Columns(NamedTuple):
    """The columns of a function's row. An argument that is not in use has the spare last one."""

    queued: int
    select_worker: int
    screen: int
    minimap: int


@compiled
def make_plans(
    rules: Rulebook,
    orders: NDArray[np.int32],
    seen: tuple[Any, ...],
    is_selected: Flags,
    plans: Any,
) -> None:
    """Turns `orders`, [env, 3], into `plans`, [env].

    An order that is not legal becomes `wait`. Parts that its verb does not take are ignored.
    """
    units, places, areas, legal_who, legal_where = seen
    for env, plan in enumerate(plans):
        verb, who, where = orders[env]
        who = who if rules.verbs[verb].commands_units else Group.CAMERA.value
        where = 0 if rules.verbs[verb].aim == Aim.NOTHING.value else where
        if not (legal_who[env, verb, who] and legal_where[env, verb, where]):
            verb, who, where = 0, Group.CAMERA.value, 0
        plan.verb, plan.who, plan.selects = verb, who, not is_selected[env, who]
        plan.has_target = where >= POINTS
        if plan.has_target:
            target = units[env, where - POINTS]
            plan.target_type, plan.target_side = target[_TYPE], target[_SIDE]
            plan.target_health = target[_HEALTH]
            plan.goal[0], plan.goal[1] = _place_of(rules, target)
        else:
            plan.goal[0], plan.goal[1] = _point(places[env, who], where, areas[env, 0])


@kernel
def _point(origin: Floats, where: int, field: Floats) -> tuple[float, float]:
    """One of `points_around`."""
    direction, length = DIRECTIONS[where % HEADINGS], REACHES[where // HEADINGS]
    for axis in range(2):
        if abs(direction[axis]) > 1e-6:
            edge = field[int(direction[axis] > 0), axis]
            length = min(length, max((edge - origin[axis]) / direction[axis], 0.0))
    return origin[0] + length * direction[0], origin[1] + length * direction[1]


@kernel
def _place_of(rules: Rulebook, unit: Shorts) -> tuple[float, float]:
    return (
        ((unit[FeatureUnit.x.value] + 0.5) / rules.screen_width - 0.5) * CAMERA_WIDTH,
        ((unit[FeatureUnit.y.value] + 0.5) / rules.screen_height - 0.5) * CAMERA_WIDTH,
    )


@compiled
def write_functions(
    rules: Rulebook,
    plans: Any,
    step: int,
    seen: tuple[Any, Any],
    minimap_size: tuple[int, int],
    columns: Columns,
    out: Actions,
) -> None:
    """Writes the function for this `step` of each plan to `out`, [env, column].

    A row with nothing left to do is left as it is.
    """
    units, areas = seen
    for env, plan in enumerate(plans):
        if step < plan.selects:
            _select(rules, plan.who, _listed(units[env]), columns, out[env])
        elif step == plan.selects:
            minimap = areas[env, 1], minimap_size
            _command(rules, plan, _listed(units[env]), minimap, columns, out[env])


@compiled
def _listed(units: Shorts) -> Shorts:
    count = 0
    while count < len(units) and units[count, _TYPE]:
        count += 1
    return units[:count]


@kernel
def _select(rules: Rulebook, who: int, units: Shorts, columns: Columns, out: Actions) -> None:
    if who == Group.ARMY.value:
        out[0] = rules.select_army
    elif who == Group.IDLE_WORKERS.value:
        out[0], out[columns.select_worker] = rules.select_idle_worker, _ALL_WORKERS
    else:
        out[0] = rules.select_point
        out[columns.screen], out[columns.screen + 1] = _pixel_on(rules, units, who - GROUPS)


@kernel
def _command(
    rules: Rulebook,
    plan: Record,
    units: Shorts,
    minimap: tuple[Any, Any],
    columns: Columns,
    out: Actions,
) -> None:
    verb = rules.verbs[plan.verb]
    out[0], out[columns.queued] = verb.function, plan.who == Group.QUEUED.value
    if verb.aim == Aim.NOTHING.value:
        return
    x, y = plan.goal[0], plan.goal[1]
    target = _found_again(rules, plan, units) if plan.has_target else NONE
    if target != NONE:
        x, y = _place_of(rules, units[target])
    is_dot = plan.has_target and not plan.target_type
    is_far = is_dot or (target == NONE and not _shows(rules, x, y))
    if verb.minimap_function != NONE and (is_far or verb.function == NONE):
        area, size = minimap
        out[0] = verb.minimap_function
        for axis in range(2):
            share = (plan.goal[axis] - area[0, axis]) / (area[1, axis] - area[0, axis])
            out[columns.minimap + axis] = min(max(share * size[axis], 0), size[axis] - 1)
        return
    if target != NONE and _can_be_singled_out(rules, units, target):
        pixel = _pixel_on(rules, units, target)
    elif verb.aim == Aim.SITE.value:
        pixel = _pixel_at(rules, x, y)
    else:
        pixel = _bare_pixel_near(rules, units, *_pulled_on_screen(rules, x, y))
    out[columns.screen], out[columns.screen + 1] = pixel


@kernel
def _kind(rules: Rulebook, unit: Shorts) -> Record:
    return rules.kinds[rules.kind_of_type[unit[_TYPE]]]


@kernel
def _found_again(rules: Rulebook, plan: Record, units: Shorts) -> int:
    """The row that is most like the target. Ties go by place, never by row."""
    found, least = NONE, (math.inf, 0.0, 0.0)
    for row, unit in enumerate(units):
        if unit[_TYPE] == plan.target_type and unit[_SIDE] == plan.target_side:
            x, y = _place_of(rules, unit)
            cost = math.hypot(x - plan.goal[0], y - plan.goal[1])
            cost += unit[_HEALTH] > plan.target_health + 1  # Wounds do not close in a step.
            if (cost, x, y) < least:
                found, least = row, (cost, x, y)
    return found


@kernel
def _shows(rules: Rulebook, x: float, y: float) -> bool:
    return 2 * max(abs(x) / rules.screen_width, abs(y) / rules.screen_height) <= rules.pixel


@kernel
def _pulled_on_screen(rules: Rulebook, x: float, y: float) -> tuple[float, float]:
    across, down = rules.screen_width * rules.pixel / 2, rules.screen_height * rules.pixel / 2
    return min(max(x, -across), across), min(max(y, -down), down)


@kernel
def _pixel_at(rules: Rulebook, x: float, y: float) -> tuple[int, int]:
    width, height = rules.screen_width, rules.screen_height
    return (
        min(max(math.floor(x / rules.pixel + width / 2), 0), width - 1),
        min(max(math.floor(y / rules.pixel + height / 2), 0), height - 1),
    )


@kernel
def _is_covered(
    rules: Rulebook, units: Shorts, pixel: tuple[int, int], below_radius: float
) -> bool:
    """Whether a click there might hit a unit that is smaller than this."""
    x = (pixel[0] + 0.5 - rules.screen_width / 2) * rules.pixel
    y = (pixel[1] + 0.5 - rules.screen_height / 2) * rules.pixel
    for unit in units:
        kind = _kind(rules, unit)
        if kind.clickable and kind.radius < below_radius:
            its_x, its_y = _place_of(rules, unit)
            if (its_x - x) ** 2 + (its_y - y) ** 2 < (kind.radius + _DOUBT * rules.pixel) ** 2:
                return True
    return False


@kernel
def _can_be_singled_out(rules: Rulebook, units: Shorts, row: int) -> Any:
    """An enemy that shares its pixel with one of ours cannot: the click might attack ours."""
    kind, (x, y) = _kind(rules, units[row]), _place_of(rules, units[row])
    if units[row, _SIDE] == ENEMY:
        for unit in units:
            if unit[_SIDE] == OWN and _kind(rules, unit).radius == kind.radius:
                its_x, its_y = _place_of(rules, unit)
                if math.hypot(its_x - x, its_y - y) < kind.radius + _DOUBT * rules.pixel:
                    return False
    return kind.clickable


@kernel
def _pixel_on(rules: Rulebook, units: Shorts, row: int) -> tuple[int, int]:
    """A click hits the smallest unit under it, so this looks for a part with none on top."""
    x, y = _place_of(rules, units[row])
    radius = _kind(rules, units[row]).radius
    spacing = max(radius - _DOUBT * rules.pixel, 0) / 4
    for right, down in _SPIRAL:
        if right**2 + down**2 <= 4**2:
            pixel = _pixel_at(rules, x + spacing * right, y + spacing * down)
            if not _is_covered(rules, units, pixel, radius):
                return pixel
    return _pixel_at(rules, x, y)


@kernel
def _bare_pixel_near(rules: Rulebook, units: Shorts, x: float, y: float) -> tuple[int, int]:
    """A click on a unit would follow it, or attack it even if it is ours."""
    for spacing in _GROUND_SPACINGS:
        for right, down in _SPIRAL:
            pixel = _pixel_at(rules, x + spacing * right, y + spacing * down)
            if not _is_covered(rules, units, pixel, math.inf):
                return pixel
    return _pixel_at(rules, x, y)
