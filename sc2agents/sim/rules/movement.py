"""Where a unit's order has it walk, and when it has arrived. `steering` picks each step."""

import math

from sc2agents.sim.enums import Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders
from sc2agents.sim.rules.geometry import gap_to, length
from sc2agents.sim.rules.routing import Goal, keep_route
from sc2agents.sim.rules.steering import ARRIVED, steer
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.unit_type import UnitType

_FOLLOW_GAP = 0.25


@kernel
def walk_order(game: Game, unit: Unit) -> None:
    """Carries out an order to go to a point: a move, an attack-move or a patrol."""
    order = unit.order
    distance = length(order.x - unit.x, order.y - unit.y)
    in_crowd = unit.crowded and distance <= order.crowd
    held_off = unit.held_off or (unit.walled and distance <= max(order.crowd, 2.5 * unit.radius))
    if unit.detouring or not (in_crowd or held_off):  # Behind a wall, it only looks near.
        distance -= _travel(game, unit, distance, (order.x, order.y, 0.0, 0.0))
        if distance > ARRIVED and not unit.stranded:
            return
    if order.task == Task.PATROL and not unit.queued:
        end_x, end_y = order.x, order.y
        order.x, order.y = unit.home_x, unit.home_y
        orders.begin(game, unit)
        unit.home_x, unit.home_y = end_x, end_y
    else:
        orders.finish(game, unit)


@kernel
def walk_towards(game: Game, unit: Unit, x: float, y: float) -> bool:
    """True once it is there."""
    distance = length(x - unit.x, y - unit.y)
    return distance - _travel(game, unit, distance, (x, y, 0.0, 0.0)) <= ARRIVED


@kernel
def follow_order(game: Game, unit: Unit) -> None:
    leader = game.units[unit.order.target]
    shape = game.types[leader.kind]
    arrived = approach(game, unit, shape, leader.x, leader.y, _FOLLOW_GAP) or unit.stranded
    if arrived and (unit.queued or not shape.speed):
        orders.finish(game, unit)


@kernel
def chase(game: Game, unit: Unit, other: Unit) -> None:
    """Walks at full speed towards a unit that it is to attack or heal."""
    shape = game.types[other.kind]
    _travel(game, unit, math.inf, (other.x, other.y, shape.half_width, shape.half_height))


@kernel
def approach(game: Game, unit: Unit, shape: UnitType, x: float, y: float, reach: float) -> bool:
    """Walks towards a `shape` centred on (x, y). True if its edge was within `reach` already."""
    remaining = gap_to(unit, shape, x, y) - reach
    if remaining <= ARRIVED:
        return True
    if shape.speed:
        remaining += reach  # It may move away, so don't slow down for it.
    _travel(game, unit, remaining, (x, y, shape.half_width, shape.half_height))
    return False


@kernel
def _travel(game: Game, unit: Unit, remaining: float, goal: Goal) -> float:
    """One loop's way towards the goal, at most `remaining`. Returns how much of that it covered."""
    if game.obstacles and game.types[unit.kind].blocked_by:
        keep_route(game, unit, goal)
        if unit.detouring:
            steer(game, unit, unit.waypoint_x, unit.waypoint_y, math.inf)
            return 0.0
    return steer(game, unit, goal[0], goal[1], remaining)
