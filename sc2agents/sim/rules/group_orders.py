"""Turns one command to a group of units, of either side, into an order for each."""

import math

from sc2agents.sim.enums import CLIFF, NEUTRAL, NOBODY, WALL, Command, Result, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders
from sc2agents.sim.rules.construction import builder_of, cancel_building, is_constructing
from sc2agents.sim.rules.geometry import inside
from sc2agents.sim.rules.harvesting import is_source
from sc2agents.sim.rules.healing import can_heal
from sc2agents.sim.rules.production import is_producer, set_rally
from sc2agents.sim.rules.routing import in_sight
from sc2agents.sim.rules.targeting import can_hit
from sc2agents.sim.state import Game, Unit


@kernel
def order_addressed(
    game: Game, command: int, x: float, y: float, target: int, queued: bool
) -> Result:
    """Succeeds if any of the units that are marked as addressed takes the order."""
    walkers, in_formation, centre_x, centre_y = _formation(game, x, y)
    result = Result.Error
    for slot in game.living:
        unit = game.units[slot]
        if not unit.addressed:
            continue
        own_x, own_y = x + unit.x - centre_x, y + unit.y - centre_y
        if not (
            game.types[unit.kind].speed or (unit.finished and _fights_in_place(game, unit, command))
        ):
            _command_building(game, unit, command, x, y, target)
            outcome = Result.Success
        elif in_formation and target == NOBODY and _same_side(game, unit, x, y, own_x, own_y):
            outcome = order_unit(game, unit, command, own_x, own_y, target, queued, 0.0)
        else:
            crowd = unit.radius * (1 + 1.1 * math.sqrt(walkers)) if walkers > 1 else 0.0
            outcome = order_unit(game, unit, command, x, y, target, queued, crowd)
        if result != Result.Success:
            result = outcome
    return result


@kernel
def _same_side(game: Game, unit: Unit, x: float, y: float, own_x: float, own_y: float) -> bool:
    """Whether no wall parts the unit's place in the formation from the point that was given."""
    barriers = game.types[unit.kind].blocked_by & (WALL | CLIFF)
    return not game.setup.has_walls or in_sight(game, barriers, x, y, (own_x, own_y, 0.0, 0.0))


@kernel
def _fights_in_place(game: Game, unit: Unit, command: int) -> bool:
    is_armed = game.types[unit.kind].damage > 0 or game.types[unit.kind].heal_rate > 0
    return is_armed and (
        command == Command.ATTACK or command == Command.HEAL or command == Command.STOP
    )


@kernel
def _formation(game: Game, x: float, y: float) -> tuple[int, bool, float, float]:
    """The "magic box": a compact group that is sent outside its bounds keeps its shape.

    Returns the number of units, whether they do, and their mean position.
    """
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    count, sum_x, sum_y = 0, 0.0, 0.0
    for slot in game.movers:
        unit = game.units[slot]
        if unit.addressed:
            left, right = min(left, unit.x - unit.radius), max(right, unit.x + unit.radius)
            bottom, top = min(bottom, unit.y - unit.radius), max(top, unit.y + unit.radius)
            count, sum_x, sum_y = count + 1, sum_x + unit.x, sum_y + unit.y
    compact = max(right - left, top - bottom) <= game.rules.magic_box
    within = left <= x <= right and bottom <= y <= top
    return count, count > 1 and compact and not within, sum_x / max(count, 1), sum_y / max(count, 1)


@kernel
def _command_building(
    game: Game, building: Unit, command: int, x: float, y: float, target: int
) -> None:
    if command == Command.CANCEL:
        cancel_building(game, building)
    elif command == Command.HALT:
        if builder_of(game, building) != NOBODY:
            orders.finish(game, game.units[builder_of(game, building)])
    elif is_producer(game, building):
        set_rally(game, building, x, y, target)


@kernel
def order_unit(
    game: Game,
    unit: Unit,
    command: int,
    x: float,
    y: float,
    target: int,
    queued: bool,
    crowd: float,
) -> Result:
    """`target` is a slot, or NOBODY for the point. `crowd` is as in an `Order`."""
    if command == Command.HALT and is_constructing(unit):
        orders.finish(game, unit)
        return Result.Success
    task = (
        _task_at_point(command)
        if target == NOBODY
        else _task_on_unit(game, unit, command, game.units[target])
    )
    if command == Command.GATHER and task != Task.GATHER:
        return Result.MustTargetResources
    if (target != NOBODY or command == Command.HEAL) and task == Task.IDLE:
        return Result.Error
    if task == Task.GATHER or task == Task.BUILD:
        x, y = game.units[target].x, game.units[target].y
    else:
        x, y = inside(game.setup.playable, x, y, game.types[unit.kind].inner_radius)
    walks_to_point = task == Task.MOVE or task == Task.PATROL
    order = orders.draft(game, task, x, y, NOBODY if walks_to_point else target)
    order.crowd = crowd
    if task == Task.BUILD:
        order.building = game.units[target].kind
    return Result.Success if orders.give(game, unit, order, queued) else Result.QueueIsFull


@kernel
def _task_at_point(command: int) -> Task:
    if command == Command.ATTACK:
        return Task.ATTACK_MOVE
    if command == Command.PATROL:
        return Task.PATROL
    if command == Command.HOLD:
        return Task.HOLD
    if command == Command.RETURN:
        return Task.RETURN
    goes_nowhere = command == Command.STOP or command == Command.HALT or command == Command.HEAL
    return Task.IDLE if goes_nowhere else Task.MOVE


@kernel
def _task_on_unit(game: Game, unit: Unit, command: int, target: Unit) -> Task:
    """IDLE if the command makes no sense on that target."""
    if command == Command.PATROL or command == Command.SPRAY:
        return _task_at_point(command)
    if target.slot == unit.slot:
        return Task.IDLE
    shape, aimed, smart = game.types[unit.kind], game.types[target.kind], command == Command.SMART
    is_hostile = target.owner != unit.owner and target.owner != NEUTRAL
    if shape.damage and (command == Command.ATTACK or (smart and is_hostile)):
        return Task.ATTACK if can_hit(game, shape, target) else Task.IDLE
    if shape.heal_rate and command != Command.MOVE and can_heal(game, unit, target):
        return Task.HEAL
    if shape.worker and (smart or command == Command.GATHER):
        if is_source(game, target) or (command == Command.GATHER and aimed.harvest_time):
            return Task.GATHER
        if smart and target.owner == unit.owner and not target.finished:
            return Task.BUILD
        if smart and aimed.drop_off and unit.cargo:
            return Task.RETURN
    return Task.IDLE if command == Command.HEAL or not shape.speed else Task.FOLLOW
