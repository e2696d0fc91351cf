"""What the player is told about one unit. The server formats these same reports."""

import math
from typing import Annotated

from sc2agents.sim.abilities import ABILITY_OF_COMMAND, ABILITY_OF_TASK
from sc2agents.sim.controls.camera import is_on_screen
from sc2agents.sim.controls.command_card import shows_selection
from sc2agents.sim.enums import NOBODY, PLAYER, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.observe.rendering import alliance_of, buff_of, is_active
from sc2agents.sim.records import Float32, dtype_of
from sc2agents.sim.rules import turns
from sc2agents.sim.rules.fog import is_seen
from sc2agents.sim.rules.geometry import bearing, length
from sc2agents.sim.rules.harvesting import is_field, is_source, is_working, workers_at
from sc2agents.sim.rules.roster import tag_of
from sc2agents.sim.state import MAX_ORDERS, Game, Order, QueuedOrder, Unit


class OrderReport:
    ability_id: int
    target_tag: int  # 0 if the order has no unit as its target.
    has_point: bool
    x: Float32
    y: Float32
    progress: Float32


class UnitReport:
    """Fields of the protocol's `Unit`, under its names and with its precision."""

    tag: int
    unit_type: int
    alliance: int
    owner: int
    facing: Float32
    radius: Float32
    health: Float32
    health_max: Float32
    shield: Float32
    shield_max: Float32
    energy: Float32
    energy_max: Float32
    build_progress: Float32
    weapon_cooldown: Float32
    is_selected: bool
    is_on_screen: bool
    is_active: bool
    is_flying: bool
    mineral_contents: int
    vespene_contents: int
    assigned_harvesters: int
    ideal_harvesters: int
    engaged_target_tag: int
    # The rest are not plain fields of that message.
    x: Float32
    y: Float32
    buff: int
    order_count: int
    orders: Annotated[list[OrderReport], MAX_ORDERS + 1]


UNIT_REPORT = dtype_of(UnitReport)


@kernel
def list_reported(game: Game) -> int:
    """Puts their slots in `game.listing`, in the order of their turns. Returns how many."""
    count = 0
    for position in turns.positions(game):
        unit = game.units[game.turns[position]]
        if is_seen(game, unit) or game.types[unit.kind].contents:  # A geyser that is built on.
            game.listing[count] = unit.slot
            count += 1
    return count


@kernel
def fill_report(game: Game, unit: Unit, report: UnitReport) -> None:
    shape, own = game.types[unit.kind], unit.owner == PLAYER
    report.tag, report.unit_type = tag_of(game, unit.slot), shape.type_id
    report.alliance, report.owner = alliance_of(unit), unit.owner
    report.x, report.y, report.radius = unit.x, unit.y, unit.radius
    report.facing = bearing(unit.facing_x, unit.facing_y) if shape.speed else 1.25 * math.pi
    report.health, report.health_max = unit.health, shape.health
    report.shield, report.shield_max = unit.shields, shape.shields
    report.energy, report.energy_max = unit.energy, shape.energy
    report.build_progress = 1.0 if unit.finished else unit.progress / shape.build_time
    report.is_selected = unit.selected and shows_selection(game)
    report.is_on_screen, report.is_active = is_on_screen(game, unit), is_active(unit)
    report.mineral_contents = 0 if shape.holds_gas else unit.contents
    report.vespene_contents = unit.contents - report.mineral_contents
    report.buff, report.is_flying = buff_of(unit), shape.flying
    report.weapon_cooldown = max(unit.cooldown, 0.0) if own else 0.0
    report.engaged_target_tag = tag_of(game, max(unit.target, unit.patient)) if own else 0
    report.assigned_harvesters = report.ideal_harvesters = report.order_count = 0
    if own and not shape.speed:
        _report_harvesters(game, unit, report)
        _report_training(game, unit, report)
    if own:
        _report_orders(game, unit, report)


@kernel
def _report_harvesters(game: Game, building: Unit, report: UnitReport) -> None:
    if is_source(game, building):
        report.assigned_harvesters = workers_at(game, building)
        report.ideal_harvesters = (
            game.types[building.kind].ideal_workers if building.contents else 0
        )
    elif game.types[building.kind].drop_off and building.finished:
        for slot in game.statics:
            if _is_field_of(game, building, slot):
                report.ideal_harvesters += game.types[game.units[slot].kind].ideal_workers
        for slot in game.movers:
            worker = game.units[slot]
            if is_working(worker) and worker.source != NOBODY:
                report.assigned_harvesters += _is_field_of(game, building, worker.source)


@kernel
def _is_field_of(game: Game, base: Unit, slot: int) -> bool:
    field = game.units[slot]
    return (
        is_field(game, field)
        and length(field.x - base.x, field.y - base.y) < game.rules.field_search
    )


@kernel
def _ability_to_make(game: Game, kind: int) -> int:
    return int(ABILITY_OF_COMMAND[game.types[kind].made_with])


@kernel
def _add_order(report: UnitReport, ability: int, target_tag: int) -> OrderReport:
    order = report.orders[report.order_count]
    report.order_count += 1
    order.ability_id = ability
    order.target_tag = target_tag
    order.has_point = False
    order.progress = 0.0
    return order


@kernel
def _report_training(game: Game, producer: Unit, report: UnitReport) -> None:
    kind = game.types[producer.kind].trains
    for _ in range(producer.queue_length):
        _add_order(report, _ability_to_make(game, kind), 0)
    if producer.queue_length:
        report.orders[0].progress = producer.training / game.types[kind].build_time


@kernel
def _report_orders(game: Game, unit: Unit, report: UnitReport) -> None:
    if unit.order.task != Task.IDLE:
        _report_order(game, unit.order, report)
    elif unit.target != NOBODY:  # A fight that it picked by itself shows as an attack order.
        _add_order(report, ABILITY_OF_TASK[Task.ATTACK.value], tag_of(game, unit.target))
    elif unit.patient != NOBODY:
        _add_order(report, ABILITY_OF_TASK[Task.HEAL.value], tag_of(game, unit.patient))
    for position in range(unit.queued):
        if game.queues[unit.slot][position].task != Task.IDLE:
            _report_order(game, game.queues[unit.slot][position], report)


@kernel
def _report_order(game: Game, order: Order | QueuedOrder, report: UnitReport) -> None:
    if order.task == Task.BUILD:
        added = _add_order(report, _ability_to_make(game, order.building + 0), 0)
    else:
        added = _add_order(report, ABILITY_OF_TASK[order.task], tag_of(game, order.target + 0))
    added.has_point = not (added.target_tag or order.task == Task.HOLD or order.task == Task.RETURN)
    added.x, added.y = order.x, order.y
