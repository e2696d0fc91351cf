"""Carries out one command to the selection."""

import math

from sc2agents.sim.controls.command_card import card_of, unaffordable, unlocked_commands
from sc2agents.sim.controls.selection import is_commanded
from sc2agents.sim.enums import NOBODY, NONE, Command, Result, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders
from sc2agents.sim.rules.flight import lift
from sc2agents.sim.rules.geometry import inside, length
from sc2agents.sim.rules.group_orders import order_addressed
from sc2agents.sim.rules.production import cancel_item
from sc2agents.sim.rules.terrain import check_site, site_at
from sc2agents.sim.state import Game

_BUSY_PENALTY = 1000.0  # Any free worker is preferred to one that is building.


@kernel
def issue(game: Game, command: int, x: float, y: float, target: int, queued: bool) -> Result:
    """`target` is the slot of the unit that was aimed at, or NOBODY for the point (x, y)."""
    if command >= Command.REPAIR or not unlocked_commands(game) >> command & 1:
        return Result.NotSupported
    if unaffordable(game) >> command & 1:
        return Result.NotEnoughMinerals
    if target != NOBODY and game.types[game.units[target].kind].untargetable:
        target = NOBODY
    game.last_target = target
    for slot in game.living:
        unit = game.units[slot]
        unit.addressed = is_commanded(unit) and card_of(game, unit) >> command & 1 == 1
    if command == Command.LIFT:
        _lift_selection(game)
        return Result.Success
    if command == Command.LAND:
        return _order_landing(game, x, y, queued)
    product = game.setup.products[command]
    if product != NONE and game.types[product].structure:
        return _order_building(game, product, x, y, queued)
    if product != NONE or command == Command.CANCEL_LAST:
        return _change_queue(game, product)
    x, y = inside(game.setup.playable, x, y, 0.0)
    return order_addressed(game, command, x, y, target, queued)


@kernel
def _order_building(game: Game, kind: int, x: float, y: float, queued: bool) -> Result:
    x, y = site_at(game, kind, x, y)
    result = check_site(game, kind, x, y)
    if result != Result.Success:
        return result
    builder, least = NOBODY, math.inf
    for slot in game.movers:
        unit = game.units[slot]
        cost = length(unit.x - x, unit.y - y) + _BUSY_PENALTY * (unit.order.task == Task.BUILD)
        if cost < least and unit.addressed:
            builder, least = unit.slot, cost
    order = orders.draft(game, Task.BUILD, x, y, NOBODY)
    order.building = kind
    if not orders.give(game, game.units[builder], order, queued):
        return Result.QueueIsFull
    orders.pay(game, game.types[kind].minerals)
    return Result.Success


@kernel
def _lift_selection(game: Game) -> None:
    for slot in range(game.slots_used):  # Not by roster, since lifting changes that.
        if game.units[slot].addressed:
            lift(game, game.units[slot])


@kernel
def _order_landing(game: Game, x: float, y: float, queued: bool) -> Result:
    """The first selected building that is in the air takes the site."""
    for slot in game.movers:
        unit = game.units[slot]
        if unit.addressed:
            grounded = game.types[unit.kind].morphs_to
            x, y = site_at(game, grounded, x, y)
            result = check_site(game, grounded, x, y)
            if result != Result.Success:
                return result
            given = orders.give(game, unit, orders.draft(game, Task.LAND, x, y, NOBODY), queued)
            return Result.Success if given else Result.QueueIsFull
    return Result.Error


@kernel
def _change_queue(game: Game, product: int) -> Result:
    """Adds to the shortest selected queue, or cancels from the longest."""
    sign = -1 if product == NONE else 1
    chosen = NOBODY
    for slot in game.statics:
        unit = game.units[slot]
        if unit.addressed and (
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
