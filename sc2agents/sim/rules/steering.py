"""The step that a walking unit proposes in one loop: towards its goal, and round what is ahead.

Sideways distances are measured from the unit's line of travel, and are positive to its left.
"""

import math

from sc2agents.compat.numba_instructions import pick
from sc2agents.sim.enums import CLIFF, NOBODY, WALL, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import neighbours
from sc2agents.sim.rules.geometry import EPSILON, Vector, cross, direction, dot, length, step_along
from sc2agents.sim.rules.terrain import blocks_at
from sc2agents.sim.state import Game, Unit

ARRIVED = 0.01  # So near to its goal, a unit is there.
_AT_REST = 1 / 64  # A shorter step gives a unit no heading.
_MOMENTUM = 15 / 16  # The weight of its last heading, where the way to its goal has 1.
_LOOK_AHEAD_LOOPS = 16
_BERTH = 0.25  # It aims this far past the side of an obstacle.
# The weights of its last heading and of the swerve, where the way that it wants has 1.
_SWERVE_MOMENTUM, _SWERVE = 5.0, 4.0
_SHUT = 4.0  # A side that it will not pass on counts as this many times as wide.
_SAME_GOAL = 1 / 50  # Of the squared distances that two units have left to walk.
_HALF_SQUARE = 0.177  # The diagonal by which `neighbours.remoteness` can be off.

Ranked = tuple[float, int]  # A remoteness and a slot.
_NO_OBSTACLE = math.inf, NOBODY


@kernel
def steer(game: Game, unit: Unit, x: float, y: float, remaining: float) -> float:
    """Proposes a step towards (x, y), of at most `remaining`. Returns its length."""
    shape = game.types[unit.kind]
    wanted = direction(x - unit.x, y - unit.y)
    last = unit.step_x, unit.step_y
    last_speed = length(last[0], last[1])
    speed = _speed(game, unit, last_speed, remaining)
    has_heading = last_speed > _AT_REST and not unit.starting
    heading = (last[0] / last_speed, last[1] / last_speed) if has_heading else wanted
    unit.goal_x, unit.goal_y, unit.walking, unit.starting = x, y, True, False
    if remaining <= speed + ARRIVED:
        unit.step_x, unit.step_y = wanted[0] * remaining, wanted[1] * remaining
        turn_towards(game, unit, wanted)
        return remaining
    way = direction(wanted[0] + _MOMENTUM * heading[0], wanted[1] + _MOMENTUM * heading[1])
    if unit.disc >= 0 and not shape.flying:
        way = _avoid(game, unit, way, heading)
    if shape.lateral_acceleration:
        way = _limit_turn(way, speed, last, heading, shape.lateral_acceleration)
    unit.step_x, unit.step_y = step_along(way, speed)
    turn_towards(game, unit, way)
    return speed


@kernel
def halt(game: Game, unit: Unit) -> None:
    """For a unit that does not walk in this loop. A flyer glides to a stop."""
    shape, kept = game.types[unit.kind], 0.0
    if shape.flying and shape.acceleration:
        speed = length(unit.step_x, unit.step_y)
        kept = max(speed - shape.acceleration, 0.0) / max(speed, EPSILON)
    unit.step_x, unit.step_y = unit.step_x * kept, unit.step_y * kept


@kernel
def turn_towards(game: Game, unit: Unit, way: Vector) -> bool:
    """Turns as far as one loop allows towards a direction. True once it all but faces it."""
    cos, sin = game.rules.turn_cos, game.rules.turn_sin
    facing = unit.facing_x, unit.facing_y
    if way == (0.0, 0.0):
        return True
    if dot(facing, way) >= cos:
        unit.facing_x, unit.facing_y = way
        return True
    sin = math.copysign(sin, cross(facing, way))
    unit.facing_x = facing[0] * cos - facing[1] * sin
    unit.facing_y = facing[0] * sin + facing[1] * cos
    return dot((unit.facing_x, unit.facing_y), way) >= game.rules.aim_cos


@kernel
def _speed(game: Game, unit: Unit, last_speed: float, remaining: float) -> float:
    shape = game.types[unit.kind]
    if not shape.acceleration:
        return shape.speed
    braking = math.sqrt(2 * shape.acceleration * remaining)
    return min(last_speed + shape.acceleration, shape.speed, braking)


@kernel
def _limit_turn(way: Vector, speed: float, last: Vector, heading: Vector, most: float) -> Vector:
    """The way, with the sideways change from the last step cut to `most`."""
    change = cross(heading, (way[0] * speed - last[0], way[1] * speed - last[1]))
    excess = change - min(max(change, -most), most)
    return direction(way[0] * speed + excess * heading[1], way[1] * speed - excess * heading[0])


@kernel
def _avoid(game: Game, unit: Unit, way: Vector, heading: Vector) -> Vector:
    """The way, bent towards the nearer end of what blocks it. On a tie that is the right."""
    obstacles = _nearest_obstacles(game, unit, way)
    if obstacles[0] == NOBODY:
        return way
    right, left = _blocked_span(game, unit, way, obstacles)
    if right == left:
        return way
    side = left + _BERTH if left + right < 0 else right - _BERTH
    swerve = side * game.types[unit.kind].speed
    if unit.pushed or unit.walled:
        swerve = math.copysign(1.0, side)
    return direction(
        way[0] + _SWERVE_MOMENTUM * heading[0] - _SWERVE * swerve * way[1],
        way[1] + _SWERVE_MOMENTUM * heading[1] + _SWERVE * swerve * way[0],
    )


@kernel
def _nearest_obstacles(game: Game, unit: Unit, way: Vector) -> tuple[int, int, int]:
    """The slots of the three nearest units that it minds, nearest first. Any may be NOBODY."""
    x, y = unit.x + 2 * unit.radius * way[0], unit.y + 2 * unit.radius * way[1]
    reach = 2 * unit.radius + game.types[unit.kind].speed + _HALF_SQUARE
    first = second = third = _NO_OBSTACLE
    for row in range(_list_ahead(game, unit, way, x, y, reach + _HALF_SQUARE)):
        other = game.units[game.neighbours[row].slot]
        if _minds(game, unit, other):
            key = neighbours.remoteness(other, x, y)
            key = pick(key <= (reach + other.radius) ** 2, key, math.inf)
            first, farther = _in_order(first, (key, other.slot))
            second, farther = _in_order(second, farther)
            third, _ = _in_order(third, farther)
    return first[1], second[1], third[1]


@kernel
def _in_order(one: Ranked, other: Ranked) -> tuple[Ranked, Ranked]:
    swaps = other[0] < one[0]
    nearer = min(one[0], other[0]), pick(swaps, other[1], one[1])
    return nearer, (max(one[0], other[0]), pick(swaps, one[1], other[1]))


@kernel
def _list_ahead(game: Game, unit: Unit, way: Vector, x: float, y: float, reach: float) -> int:
    """Puts those near (x, y) that are in its way in `game.neighbours`. Returns how many."""
    count = 0
    for block in neighbours.blocks(game):
        mask = neighbours.near(game, block, x, y, reach, unit.disc)
        while mask:
            slot, mask = neighbours.take_first(game, block, mask)
            game.neighbours[count].slot = slot
            count += _is_in_the_way(unit, way, game.units[slot])
    return count


@kernel
def _is_in_the_way(unit: Unit, way: Vector, other: Unit) -> bool:
    """Not its target, nor what is behind it, nor an ally that will make room.

    In a crowd no CPU could predict a branch here, so there is none.
    """
    offset = other.x - unit.x, other.y - unit.y
    onwards = other.goal_x - other.x, other.goal_y - other.y
    comes_closer = other.walking & (not other.starting) & (dot(onwards, offset) < 0)
    stays = (other.owner != unit.owner) | is_planted(other) | comes_closer
    return stays & (dot(way, offset) >= 0) & (other.slot != unit.target)


@kernel
def _minds(game: Game, unit: Unit, other: Unit) -> bool:
    """Not what it can pass through, nor what is at its goal or beyond."""
    body = game.types[other.kind]
    if body.flying or not body.planes & game.types[unit.kind].planes:
        return False
    if unit.target != NOBODY or unit.detouring:
        return True
    offset = other.x - unit.x, other.y - unit.y
    to_goal = unit.goal_x - unit.x, unit.goal_y - unit.y
    return not covers_goal(game, unit, other) and dot(offset, offset) <= dot(to_goal, to_goal)


@kernel
def is_planted(unit: Unit) -> bool:
    """Whether it stands its ground, so that allies go round it and cannot push it."""
    return unit.engaged | (unit.order.task == Task.HOLD)


@kernel
def covers_goal(game: Game, unit: Unit, other: Unit) -> bool:
    apart = unit.goal_x - other.x, unit.goal_y - other.y
    return dot(apart, apart) < (unit.radius + other.radius - game.rules.settle) ** 2


@kernel
def _blocked_span(game: Game, unit: Unit, way: Vector, obstacles: tuple[int, int, int]) -> Vector:
    """The right and left ends of the obstacles that together lie across the unit's line."""
    spans = 0
    for slot in obstacles:
        if slot == NOBODY:
            break
        right, left = _span_of(game, unit, way, game.units[slot], spans == 0)
        if right < left:
            game.neighbours[spans].right, game.neighbours[spans].left = right, left
            spans += 1
    right = left = 0.0
    for _ in range(spans):  # One that touches another can come before it.
        for row in range(spans):
            span = game.neighbours[row]
            if span.right <= left and right <= span.left:
                right, left = min(right, span.right), max(left, span.left)
    return right, left


@kernel
def _span_of(game: Game, unit: Unit, way: Vector, other: Unit, is_first: bool) -> Vector:
    """The right and left ends of what `other` will block after its step. Equal if nothing."""
    touching = unit.radius + other.radius - game.rules.settle
    offset = other.x + other.step_x - unit.x, other.y + other.step_y - unit.y
    ahead, aside = dot(way, offset), cross(way, offset)
    in_view = 0 < ahead <= _LOOK_AHEAD_LOOPS * game.types[unit.kind].speed + touching
    if not in_view or _shares_goal(unit, other) or _is_past_goal(unit, offset, touching):
        return 0.0, 0.0
    right, left = aside - touching, aside + touching
    if is_first and right < 0 < left and (other.step_x or other.step_y):
        drifts_right = (
            cross((other.step_x, other.step_y), (other.x - unit.x, other.y - unit.y)) >= 0
        )
        if drifts_right == (aside >= 0):  # Both make for the same side, so it keeps right.
            left = _SHUT * (unit.radius + other.radius)
    if game.setup.has_walls and unit.target == NOBODY:
        shape = game.types[unit.kind]
        walls, shut = shape.blocked_by & (WALL | CLIFF), _SHUT * (touching + shape.inner_radius)
        side_x, side_y = -way[1] * touching, way[0] * touching
        if left > 0 and blocks_at(game, other.x + side_x, other.y + side_y) & walls:
            left = shut
        if right < 0 and blocks_at(game, other.x - side_x, other.y - side_y) & walls:
            right = -shut
    return right, left


@kernel
def _shares_goal(unit: Unit, other: Unit) -> bool:
    between = unit.goal_x - other.goal_x, unit.goal_y - other.goal_y
    own = unit.goal_x - unit.x, unit.goal_y - unit.y
    theirs = other.goal_x - other.x, other.goal_y - other.y
    is_under_way = other.walking and not other.starting
    return is_under_way and dot(between, between) <= _SAME_GOAL * (
        dot(own, own) + dot(theirs, theirs)
    )


@kernel
def _is_past_goal(unit: Unit, offset: Vector, touching: float) -> bool:
    to_goal = unit.goal_x - unit.x, unit.goal_y - unit.y
    beyond = offset[0] - to_goal[0], offset[1] - to_goal[1]
    is_farther = dot(offset, offset) > max(dot(to_goal, to_goal), touching**2)
    return is_farther and dot(beyond, beyond) > touching**2
