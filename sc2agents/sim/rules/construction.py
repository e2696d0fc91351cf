"""Workers putting up buildings."""

from sc2agents.sim.enums import NOBODY, Alert, Result, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders, roster
from sc2agents.sim.rules.alerts import alert
from sc2agents.sim.rules.geometry import EPSILON
from sc2agents.sim.rules.movement import approach
from sc2agents.sim.rules.terrain import check_site
from sc2agents.sim.state import Game, Unit

_REACH = 0.1


@kernel
def is_constructing(unit: Unit) -> bool:
    return unit.order.task == Task.BUILD and unit.order.target != NOBODY


@kernel
def build_order(game: Game, unit: Unit) -> None:
    """Walks to the site, starts the building unless the order has one already, and works on it."""
    order = unit.order
    # A builder that has begun stays at work even if a neighbouring building shoves it aside.
    if not (
        unit.on_site or approach(game, unit, game.types[order.building], order.x, order.y, _REACH)
    ):
        if unit.stranded:
            _give_up(game, unit, Result.CantBuildLocationInvalid)
    elif order.target == NOBODY:
        _break_ground(game, unit)
    else:
        _work_on(game, unit, game.units[order.target])


@kernel
def _give_up(game: Game, unit: Unit, reason: Result) -> None:
    if unit.order.target == NOBODY:
        orders.pay(game, -game.types[unit.order.building].minerals)
    game.late_error = reason
    orders.finish(game, unit)


@kernel
def _break_ground(game: Game, unit: Unit) -> None:
    order = unit.order
    result = check_site(game, order.building, order.x, order.y)
    if result != Result.Success:
        _give_up(game, unit, result)
        return
    order.target = roster.add(game, order.building, unit.owner, order.x, order.y)
    if order.target == NOBODY:
        _give_up(game, unit, Result.Error)
        return
    building = game.units[order.target]
    building.health *= game.rules.starting_health
    building.occupant, unit.on_site = unit.slot, True


@kernel
def builder_of(game: Game, building: Unit) -> int:
    if building.occupant == NOBODY:
        return NOBODY
    builder = game.units[building.occupant]
    at_work = builder.alive and is_constructing(builder) and builder.order.target == building.slot
    return builder.slot if at_work else NOBODY


@kernel
def _work_on(game: Game, unit: Unit, building: Unit) -> None:
    builder = builder_of(game, building)
    if building.finished or (builder != NOBODY and builder != unit.slot):
        orders.finish(game, unit)
        return
    shape = game.types[building.kind]
    building.occupant, unit.on_site, unit.engaged = unit.slot, True, True
    building.progress += 1
    if building.health > 0:
        growth = shape.health * (1 - game.rules.starting_health) / shape.build_time
        building.health = min(building.health + growth + EPSILON, shape.health)
    if building.progress < shape.build_time:
        return
    building.occupant = NOBODY
    roster.complete(game, building)
    alert(game, building, Alert.BuildingComplete)
    if shape.harvest_time and not unit.queued:
        unit.order.task = Task.GATHER
        orders.begin(game, unit)
    else:
        orders.finish(game, unit)


@kernel
def cancel_building(game: Game, building: Unit) -> None:
    if building.health > 0:
        orders.pay(game, -int(game.types[building.kind].minerals * game.rules.cancel_refund))
        building.health, building.killer, game.casualties = 0.0, building.owner, True
