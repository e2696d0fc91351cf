"""Turns one command to the selection into orders for its units."""

import math

from sc2agents.sim import orders
from sc2agents.sim.abilities import NONE
from sc2agents.sim.combat import can_hit
from sc2agents.sim.command_card import card_of, product_of_command, unaffordable, unlocked_commands
from sc2agents.sim.construction import builder_of, cancel_building, is_constructing
from sc2agents.sim.enums import ENEMY, NOBODY, PLAYER, Command, Kind, Result, Task
from sc2agents.sim.flight import grounded_kind, lift
from sc2agents.sim.geometry import inside, length
from sc2agents.sim.harvesting import is_source
from sc2agents.sim.jit import kernel
from sc2agents.sim.production import cancel_item, set_rally
from sc2agents.sim.roster import nth_unit, unit_count
from sc2agents.sim.selection import is_commanded
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.terrain import check_site, footprint_at, snap_to_grid

_BUSY_PENALTY = 1000.0  # Any free SCV is preferred to one that is building.


@kernel
def issue(game: Game, command: int, x: float, y: float, target: int, queued: bool) -> Result:
    """`target` is the slot of the unit that was aimed at, or NOBODY for the point (x, y)."""
    if command >= Command.REPAIR or not unlocked_commands(game) >> command & 1:
        return Result.NotSupported
    if unaffordable(game) >> command & 1:
        return Result.NotEnoughMinerals
    if target != NOBODY:
        aimed = game.units[target]
        if aimed.kind == Kind.Beacon or aimed.kind == Kind.MineralShard:
            target = NOBODY  # They count as ground.
    x, y = inside(game.setup.playable, x, y, 0.0)
    if command == Command.LIFT:
        _lift_selection(game)
        return Result.Success
    if command == Command.LAND:
        return _order_landing(game, x, y, queued)
    product = product_of_command(command)
    if product != NONE and game.types[product].structure:
        return _order_building(game, command, product, x, y, queued)
    if product != NONE or command == Command.CANCEL_LAST:
        return _change_queue(game, command, product)
    return _order_each(game, command, x, y, target, queued)


@kernel
def _obeys(game: Game, unit: Unit, command: int) -> bool:
    return is_commanded(unit) and card_of(game, unit) >> command & 1 == 1


@kernel
def _order_building(
    game: Game, command: int, kind: int, x: float, y: float, queued: bool
) -> Result:
    shape = game.types[kind]
    if kind == Kind.Refinery and footprint_at(game, x, y) != NOBODY:
        geyser = game.units[footprint_at(game, x, y)]
        x, y = geyser.x, geyser.y
    x, y = snap_to_grid(x, shape.half_width), snap_to_grid(y, shape.half_height)
    result = check_site(game, kind, x, y)
    if result != Result.Success:
        return result
    builder, least = NOBODY, math.inf
    for slot in game.movers.slots[: game.movers.count]:
        unit = game.units[slot]
        cost = length(unit.x - x, unit.y - y) + _BUSY_PENALTY * (unit.order.task == Task.BUILD)
        if cost < least and _obeys(game, unit, command):
            builder, least = unit.slot, cost
    order = orders.draft(game, Task.BUILD, x, y, NOBODY)
    order.building = kind
    if not orders.give(game, game.units[builder], order, queued):
        return Result.QueueIsFull
    orders.pay(game, shape.minerals)
    return Result.Success


@kernel
def _lift_selection(game: Game) -> None:
    for unit in game.units[: game.slots_used]:  # Not by roster, since lifting changes those.
        if _obeys(game, unit, Command.LIFT.value):
            lift(game, unit)


@kernel
def _order_landing(game: Game, x: float, y: float, queued: bool) -> Result:
    """The first selected building that is in the air takes the site."""
    for slot in game.movers.slots[: game.movers.count]:
        unit = game.units[slot]
        if _obeys(game, unit, Command.LAND.value):
            shape = game.types[grounded_kind(unit)]
            x, y = snap_to_grid(x, shape.half_width), snap_to_grid(y, shape.half_height)
            result = check_site(game, grounded_kind(unit), x, y)
            if result != Result.Success:
                return result
            given = orders.give(game, unit, orders.draft(game, Task.LAND, x, y, NOBODY), queued)
            return Result.Success if given else Result.QueueIsFull
    return Result.Error


@kernel
def _change_queue(game: Game, command: int, product: int) -> Result:
    """Adds to the shortest selected queue, or cancels from the longest."""
    sign = -1 if product == NONE else 1
    chosen = NOBODY
    for slot in game.statics.slots[: game.statics.count]:
        unit = game.units[slot]
        if _obeys(game, unit, command) and (
            chosen == NOBODY or sign * unit.queue_length < sign * game.units[chosen].queue_length
        ):
            chosen = unit.slot
    producer = game.units[chosen]
    if product == NONE:
        cancel_item(game, producer, producer.queue_length - 1)
    elif producer.queue_length == game.rules.queue_limit:
        return Result.QueueIsFull
    else:
        producer.queue_length += 1
        orders.pay(game, game.types[product].minerals)
    return Result.Success


@kernel
def _order_each(game: Game, command: int, x: float, y: float, target: int, queued: bool) -> Result:
    walkers, in_formation, centre_x, centre_y = _formation(game, x, y)
    result = Result.Error
    for index in range(unit_count(game)):
        unit = nth_unit(game, index)
        if not _obeys(game, unit, command):
            continue
        if not game.types[unit.kind].speed:
            _command_building(game, unit, command, x, y, target)
            outcome = Result.Success
        elif in_formation and target == NOBODY:
            own_x, own_y = x + unit.x - centre_x, y + unit.y - centre_y
            outcome = _order_unit(game, unit, command, own_x, own_y, target, queued, 0.0)
        else:
            crowd = unit.radius * (1 + 1.1 * math.sqrt(walkers)) if walkers > 1 else 0.0
            outcome = _order_unit(game, unit, command, x, y, target, queued, crowd)
        if result != Result.Success:
            result = outcome
    return result


@kernel
def _formation(game: Game, x: float, y: float) -> tuple[int, bool, float, float]:
    """The "magic box": a compact group that is sent outside its bounds keeps its shape.

    Returns the number of units, whether they do, and their mean position.
    """
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    count, sum_x, sum_y = 0, 0.0, 0.0
    for slot in game.movers.slots[: game.movers.count]:
        unit = game.units[slot]
        if is_commanded(unit):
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
    elif command != Command.HALT:
        set_rally(game, building, x, y, target)
    elif builder_of(game, building) != NOBODY:
        orders.finish(game, game.units[builder_of(game, building)])


@kernel
def _order_unit(
    game: Game,
    unit: Unit,
    command: int,
    x: float,
    y: float,
    target: int,
    queued: bool,
    crowd: float,
) -> Result:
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
    if target != NOBODY and task == Task.IDLE:
        return Result.Error
    if task == Task.GATHER or task == Task.BUILD:
        x, y = game.units[target].x, game.units[target].y
    else:
        x, y = inside(game.setup.playable, x, y, unit.radius)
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
    return Task.IDLE if command == Command.STOP or command == Command.HALT else Task.MOVE


@kernel
def _task_on_unit(game: Game, unit: Unit, command: int, target: Unit) -> Task:
    """IDLE if the command makes no sense on that target."""
    if command == Command.PATROL or command == Command.SPRAY:
        return _task_at_point(command)
    if target.slot == unit.slot:
        return Task.IDLE
    smart = command == Command.SMART
    if command == Command.ATTACK or (
        smart and target.owner == ENEMY and game.types[unit.kind].damage > 0
    ):
        return Task.ATTACK if can_hit(game, unit, target) else Task.IDLE
    if unit.kind == Kind.SCV and (smart or command == Command.GATHER):
        if is_source(target) or (command == Command.GATHER and target.kind == Kind.Refinery):
            return Task.GATHER
        if smart and target.owner == PLAYER and not target.finished:
            return Task.BUILD
        if smart and target.kind == Kind.CommandCenter and unit.cargo:
            return Task.RETURN
    return Task.FOLLOW
