"""Turns the steps that units propose into the steps that they take.

Steps that would end too near each other are parted, in a few passes. Then each is taken, and the
unit is put back out of walls and footprints, and into the playable area.
"""

import math

from sc2agents.sim.enums import CLIFF, FOOTPRINT, NOBODY, WALL
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import neighbours, turns
from sc2agents.sim.rules.geometry import (
    EPSILON,
    GRID,
    Cell,
    cell_at,
    clamp,
    direction,
    dot,
    inside,
    length,
    nearest_on_footprint,
    on_grid,
    step_along,
)
from sc2agents.sim.rules.steering import covers_goal, is_planted
from sc2agents.sim.rules.terrain import blocks_at
from sc2agents.sim.state import Game, Unit

CLEARANCE = 4 * GRID  # Units are parted to this much more than touching, so that they come to rest.
_HALF_CELL = 0.5  # No unit keeps farther from a wall, so all pass a gap of one cell.
_DRIFT = 1 / 64  # How far apart two idle flyers are moved at a time.
_PASSES = 4


@kernel
def take_steps(game: Game) -> None:
    """For after every unit has proposed its step, and `neighbours.gather`."""
    for slot in game.movers:
        unit = game.units[slot]
        unit.stirred |= unit.pushed | (unit.step_x != 0) | (unit.step_y != 0)
        unit.pushed = unit.walled = unit.crowded = unit.held_off = False
        if unit.stirred and unit.disc >= 0:
            neighbours.note_step(game, unit)
    for index in range(_PASSES):
        if not _part_all(game, index):
            break
    for slot in game.movers:
        if game.units[slot].stirred:
            _take_step(game, game.units[slot])


@kernel
def _part_all(game: Game, index: int) -> bool:
    """One pass: over all that stir, then over the pushed, then over those that held their place.

    Returns whether a later pass may find work.
    """
    touched = False
    for position in turns.positions(game):
        unit = game.units[game.turns[position]]
        stands = not (unit.walking | (unit.step_x != 0) | (unit.step_y != 0))
        is_due = index == 0 or (unit.pushed if index == 1 else stands)
        if unit.stirred & (unit.disc >= 0) & is_due:
            touched |= _part_from_others(game, unit)
    return touched


@kernel
def _part_from_others(game: Game, unit: Unit) -> bool:
    """From each at most once, the nearest first. Returns whether it touched any."""
    x, y, passed = unit.x + unit.step_x / 2, unit.y + unit.step_y / 2, -1.0
    while True:
        nearest, remoteness = _next_touched(game, unit, x, y, passed)
        if nearest == NOBODY:
            return passed >= 0
        _part(game, unit, game.units[nearest])
        passed = remoteness


@kernel
def _next_touched(game: Game, unit: Unit, x: float, y: float, passed: float) -> tuple[int, float]:
    """Of those that its step ends against, the next in remoteness from (x, y) after `passed`."""
    end_x, end_y = unit.x + unit.step_x, unit.y + unit.step_y
    reach, planes = unit.radius - game.rules.settle, game.types[unit.kind].planes
    nearest, least = NOBODY, math.inf
    for block in neighbours.blocks(game):
        mask = neighbours.near(game, block, end_x, end_y, reach, unit.disc)
        while mask:
            slot, mask = neighbours.take_first(game, block, mask)
            other = game.units[slot]
            key = neighbours.remoteness(other, x, y)
            if passed < key < least and game.types[other.kind].planes & planes:
                nearest, least = slot, key
    return nearest, least


@kernel
def _part(game: Game, unit: Unit, other: Unit) -> None:
    """Changes both steps so that they end apart, unless they already do."""
    before = other.x - unit.x, other.y - unit.y
    after = before[0] + other.step_x - unit.step_x, before[1] + other.step_y - unit.step_y
    touching = unit.radius + other.radius - game.rules.settle
    if dot(after, after) >= touching**2:
        return
    distance = length(after[0], after[1])
    away = direction(after[0], after[1]) if distance else (unit.facing_x, unit.facing_y)
    # Two that would pass through each other stay on their own sides.
    push = math.copysign(touching + CLEARANCE, dot(before, after)) - distance
    if game.types[unit.kind].flying or game.types[other.kind].flying:
        if unit.walking or other.walking or unit.owner != other.owner:
            return
        push = min(abs(push), _DRIFT)
    share = _share_of_push(game, unit, other)
    _push(game, unit, other, -away[0] * push * share, -away[1] * push * share)
    _push(game, other, unit, away[0] * push * (1 - share), away[1] * push * (1 - share))


@kernel
def _share_of_push(game: Game, unit: Unit, other: Unit) -> float:
    """How much of the way `unit` gives, from 0 to 1."""
    most = game.rules.yielding
    own, theirs = unit.step_x**2 + unit.step_y**2, other.step_x**2 + other.step_y**2
    if unit.owner != other.owner:
        if own and theirs:
            return _either(own - theirs, most)
        return _either(own - theirs or 1.0 * unit.pushed - 1.0 * other.pushed, 1.0)
    if is_planted(unit) != is_planted(other):
        return _either(is_planted(other) - 0.5, 1.0)
    if unit.walking != other.walking:
        return _either(other.walking - 0.5, most)
    faster = game.types[unit.kind].speed - game.types[other.kind].speed
    return _either(faster if faster and unit.walking else theirs - own, most)


@kernel
def _either(sign: float, most: float) -> float:
    """`most` if the sign is positive, the rest if it is negative, and half if it is 0."""
    return 0.5 + (most - 0.5) * (1 * (sign > 0) - (sign < 0))


@kernel
def _push(game: Game, unit: Unit, other: Unit, x: float, y: float) -> None:
    """Adds (x, y) to the unit's step, which stays within its speed, and tells it what it met."""
    unit.stirred = True
    unit.crowded |= unit.owner == other.owner
    unit.held_off |= unit.walking & (not other.walking) & covers_goal(game, unit, other)
    if not (x or y):
        return
    x, y, speed = unit.step_x + on_grid(x), unit.step_y + on_grid(y), game.types[unit.kind].speed
    if x * x + y * y > speed * speed:
        x, y = step_along(direction(x, y), speed)
    unit.step_x, unit.step_y, unit.pushed = x, y, True
    neighbours.note_step(game, unit)


@kernel
def _take_step(game: Game, unit: Unit) -> None:
    shape, x, y = game.types[unit.kind], unit.x, unit.y
    unit.stirred = False
    _shift(game, unit, x + unit.step_x, y + unit.step_y)
    if not shape.planes:
        return
    has_footprints = game.obstacles > game.setup.has_walls
    if has_footprints and shape.blocked_by & FOOTPRINT:
        _leave_footprints(game, unit)
    if game.setup.has_walls:
        _leave_walls(game, unit)
    inside_x, inside_y = inside(game.setup.playable, unit.x, unit.y, shape.inner_radius)
    if inside_x != unit.x or inside_y != unit.y:
        unit.walled = True
        _shift(game, unit, inside_x, inside_y)
    if unit.walled:
        unit.step_x, unit.step_y, unit.stirred = unit.x - x, unit.y - y, True


@kernel
def _shift(game: Game, unit: Unit, x: float, y: float) -> None:
    """Moves the unit towards (x, y), one axis after the other, but not into or through a wall."""
    if not game.setup.has_walls:
        unit.x, unit.y = x, y
        return
    barriers = game.types[unit.kind].blocked_by & (WALL | CLIFF)
    if not blocks_at(game, x, unit.y) & barriers:
        unit.x = x
    if not blocks_at(game, unit.x, y) & barriers:
        unit.y = y


@kernel
def _cells_under(game: Game, unit: Unit, radius: float) -> tuple[Cell, Cell, Cell, Cell]:
    """Those at the corners of the square round it. Some may be the same."""
    bottom, left = cell_at(game, unit.x - radius, unit.y - radius)
    top, right = cell_at(game, unit.x + radius, unit.y + radius)
    return (bottom, left), (bottom, right), (top, left), (top, right)


@kernel
def _leave_walls(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    radius = min(shape.inner_radius, _HALF_CELL) - game.rules.settle
    for row, column in _cells_under(game, unit, radius):
        if game.blocked[row, column] & shape.blocked_by & (WALL | CLIFF):
            edge_x = clamp(unit.x, float(column), column + 1.0)
            _back_off(game, unit, edge_x, clamp(unit.y, float(row), row + 1.0), radius)


@kernel
def _leave_footprints(game: Game, unit: Unit) -> None:
    checked, radius = NOBODY, min(game.types[unit.kind].inner_radius, _HALF_CELL)
    for cell in _cells_under(game, unit, radius):
        slot = game.footprints[cell] + 0
        if slot == NOBODY or slot == checked:
            continue
        obstacle, checked = game.units[slot], slot
        x, y = unit.x - obstacle.x, unit.y - obstacle.y
        edge_x, edge_y = nearest_on_footprint(game.types[obstacle.kind], x, y)
        apart = (x - edge_x) ** 2 + (y - edge_y) ** 2
        if apart < EPSILON**2:
            _step_into_the_open(game, unit)
            return
        if apart < radius**2:
            _back_off(game, unit, obstacle.x + edge_x, obstacle.y + edge_y, radius)


@kernel
def _back_off(game: Game, unit: Unit, edge_x: float, edge_y: float, radius: float) -> None:
    """Puts `radius` between the unit's centre and the nearest point of an obstacle."""
    x, y = unit.x - edge_x, unit.y - edge_y
    distance = length(x, y)
    if EPSILON <= distance < radius - 2 * CLEARANCE:
        _shift(game, unit, edge_x + x / distance * radius, edge_y + y / distance * radius)
        unit.walled = True


@kernel
def _step_into_the_open(game: Game, unit: Unit) -> None:
    """Moves a unit that a building has been put on to the nearest open cell."""
    area = game.setup.playable
    best_x, best_y, best = unit.x, unit.y, math.inf
    for y in range(int(area.bottom), math.ceil(area.top)):
        for x in range(int(area.left), math.ceil(area.right)):
            distance = length(x + 0.5 - unit.x, y + 0.5 - unit.y)
            if distance < best and not game.blocked[y, x]:
                best_x, best_y, best = x + 0.5, y + 0.5, distance
    unit.x, unit.y, unit.replan_in = best_x, best_y, 0
    unit.stirred = best < math.inf
