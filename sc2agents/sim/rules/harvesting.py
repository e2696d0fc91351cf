"""Workers' round trips between a resource and a base."""

import math

from sc2agents.sim.enums import NOBODY, Alert, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders
from sc2agents.sim.rules.alerts import alert
from sc2agents.sim.rules.geometry import length
from sc2agents.sim.rules.movement import approach
from sc2agents.sim.state import Game, Unit


@kernel
def is_source(game: Game, unit: Unit) -> bool:
    return game.types[unit.kind].harvest_time > 0 and unit.finished


@kernel
def is_field(game: Game, unit: Unit) -> bool:
    return game.types[unit.kind].harvest_time > 0 and not game.types[unit.kind].holds_gas


@kernel
def is_working(unit: Unit) -> bool:
    return unit.order.task == Task.GATHER or unit.order.task == Task.RETURN


@kernel
def workers_at(game: Game, source: Unit) -> int:
    count = 0
    for slot in game.movers:
        worker = game.units[slot]
        count += is_working(worker) and worker.source == source.slot
    return count


@kernel
def gather_order(game: Game, unit: Unit) -> None:
    order = unit.order
    if order.target == NOBODY:  # Its field has run out.
        order.target = nearest_field(game, order.x, order.y)
    if order.target == NOBODY or not game.units[order.target].contents:
        orders.finish(game, unit)
        return
    source = game.units[order.target]
    unit.source, order.x, order.y = source.slot, source.x, source.y
    if not _walk_up_to(game, unit, source):
        return
    if unit.cargo:
        _head_home(game, unit)
    elif source.occupant == NOBODY and source.finished:
        source.occupant, unit.harvest_left = unit.slot, game.types[source.kind].harvest_time
        unit.hidden = game.types[source.kind].holds_gas
    elif is_field(game, source) and not unit.on_site:
        unit.on_site = True  # It looks for a free field once, on arriving, and then waits.
        free = _free_field(game, unit, source)
        if free != NOBODY:
            order.target = unit.source = free
            orders.begin(game, unit)


@kernel
def _walk_up_to(game: Game, unit: Unit, goal: Unit) -> bool:
    """True once it is there. A worker that is walled off gives up, and so shows as idle."""
    if approach(game, unit, game.types[goal.kind], goal.x, goal.y, game.rules.harvest_reach):
        return True
    if unit.stranded:
        orders.finish(game, unit)
    return False


@kernel
def harvest(game: Game, unit: Unit) -> None:
    """One loop at the resource."""
    if unit.harvest_left > 1:
        unit.harvest_left -= 1
        return
    source = game.units[unit.source]
    orders.stop_harvesting(game, unit)
    unit.cargo = min(game.types[source.kind].load, source.contents)
    unit.carries_gas = game.types[source.kind].holds_gas
    unit.pause_left = game.types[source.kind].pause_time
    source.contents -= unit.cargo
    if unit.cargo and not source.contents:
        alert(game, unit, Alert.VespeneExhausted if unit.carries_gas else Alert.MineralsExhausted)
    if source.geyser != NOBODY:
        game.units[source.geyser].contents = source.contents
    elif not source.contents and is_field(game, source):
        source.health, game.casualties = 0.0, True
    if unit.order.task == Task.GATHER and unit.order.target == source.slot:
        _head_home(game, unit)


@kernel
def _head_home(game: Game, unit: Unit) -> None:
    if unit.queued:
        orders.finish(game, unit)
    else:
        unit.order.task, unit.order.target = Task.RETURN, NOBODY
        orders.begin(game, unit)


@kernel
def return_order(game: Game, unit: Unit) -> None:
    order = unit.order
    if order.target == NOBODY:
        order.target = nearest_base(game, unit)
    if order.target == NOBODY or not unit.cargo:
        orders.finish(game, unit)
        return
    if not _walk_up_to(game, unit, game.units[order.target]):
        return
    _deliver(game, unit)
    if unit.queued:
        orders.finish(game, unit)
    else:
        order.task, order.target, order.x, order.y = Task.GATHER, unit.source, unit.x, unit.y
        orders.begin(game, unit)


@kernel
def _deliver(game: Game, unit: Unit) -> None:
    if unit.carries_gas:
        game.gas += unit.cargo
        game.tally.collected_vespene += unit.cargo
    else:
        game.minerals += unit.cargo
        game.tally.collected_minerals += unit.cargo
    game.score += game.setup.resource_delivered * unit.cargo
    unit.cargo = 0


@kernel
def nearest_base(game: Game, unit: Unit) -> int:
    nearest, least = NOBODY, math.inf
    for slot in game.statics:
        base = game.units[slot]
        if game.types[base.kind].drop_off and base.finished and base.owner == unit.owner:
            distance = length(base.x - unit.x, base.y - unit.y)
            if distance < least:
                nearest, least = base.slot, distance
    return nearest


@kernel
def nearest_field(game: Game, x: float, y: float) -> int:
    nearest, least = NOBODY, game.rules.field_search
    for slot in game.statics:
        field = game.units[slot]
        if is_field(game, field) and length(field.x - x, field.y - y) < least:
            nearest, least = field.slot, length(field.x - x, field.y - y)
    return nearest


@kernel
def _free_field(game: Game, unit: Unit, busy: Unit) -> int:
    """The nearest idle field that would still have no more workers than the busy one keeps."""
    staying = workers_at(game, busy) - 1
    nearest, least = NOBODY, game.rules.field_search
    for slot in game.statics:
        field = game.units[slot]
        if is_field(game, field) and field.occupant == NOBODY:
            distance = length(field.x - unit.x, field.y - unit.y)
            if distance < least and workers_at(game, field) < staying:
                nearest, least = field.slot, distance
    return nearest
