"""What the player is told about one unit. Both doors format these same reports."""

import math
from typing import Annotated

from sc2agents.sim.abilities import ABILITY_OF_TASK, ABILITY_TO_MAKE
from sc2agents.sim.camera import is_on_screen
from sc2agents.sim.command_card import shows_selection
from sc2agents.sim.enums import NOBODY, PLAYER, Kind, Task
from sc2agents.sim.fog import is_seen
from sc2agents.sim.geometry import length
from sc2agents.sim.harvesting import is_working, workers_at
from sc2agents.sim.jit import kernel
from sc2agents.sim.records import Float32, dtype_of
from sc2agents.sim.rendering import alliance_of, buff_of, is_active
from sc2agents.sim.roster import product_of
from sc2agents.sim.state import MAX_ORDERS, Game, Order, QueuedOrder, Unit

_WORKERS_PER_FIELD, _WORKERS_PER_REFINERY = 2, 3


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
_SLOT_BITS = 16


@kernel
def tag_of(game: Game, slot: int) -> int:
    return 0 if slot == NOBODY else game.units[slot].serial << _SLOT_BITS | slot


def split_tag(tag: int) -> tuple[int, int]:
    """The unit's serial number and slot."""
    return divmod(tag, 1 << _SLOT_BITS)


@kernel
def is_reported(game: Game, unit: Unit) -> bool:
    return is_seen(game, unit) or unit.kind == Kind.VespeneGeyser


@kernel
def fill_report(game: Game, unit: Unit, report: UnitReport) -> None:
    shape, own = game.types[unit.kind], unit.owner == PLAYER
    report.tag, report.unit_type = tag_of(game, unit.slot), shape.type_id
    report.alliance, report.owner = alliance_of(unit), unit.owner
    report.x, report.y, report.radius = unit.x, unit.y, unit.radius
    report.facing = (
        math.atan2(-unit.facing_y, -unit.facing_x) + math.pi if shape.speed else 1.25 * math.pi
    )
    report.health, report.health_max = unit.health, shape.health
    report.build_progress = 1.0 if unit.finished else unit.progress / shape.build_loops
    report.is_selected = unit.selected and shows_selection(game)
    report.is_on_screen, report.is_active = is_on_screen(game, unit), is_active(unit)
    report.mineral_contents = unit.contents if unit.kind == Kind.MineralField else 0
    report.vespene_contents = unit.contents - report.mineral_contents
    report.buff, report.is_flying = buff_of(unit), shape.flying
    report.weapon_cooldown = max(unit.cooldown, 0.0) if own else 0.0
    report.engaged_target_tag = tag_of(game, unit.target) if own else 0
    report.assigned_harvesters = report.ideal_harvesters = report.order_count = 0
    if own and not shape.speed:
        _report_harvesters(game, unit, report)
        _report_training(game, unit, report)
    elif own:
        _report_orders(game, unit, report)


@kernel
def _report_harvesters(game: Game, building: Unit, report: UnitReport) -> None:
    if building.kind == Kind.Refinery and building.finished:
        report.assigned_harvesters = workers_at(game, building)
        report.ideal_harvesters = _WORKERS_PER_REFINERY if building.contents else 0
    elif building.kind == Kind.CommandCenter and building.finished:
        for slot in game.statics.slots[: game.statics.count]:
            report.ideal_harvesters += _WORKERS_PER_FIELD * _is_field_of(game, building, slot + 0)
        for slot in game.movers.slots[: game.movers.count]:
            worker = game.units[slot]
            if is_working(worker) and worker.source != NOBODY:
                report.assigned_harvesters += _is_field_of(game, building, worker.source)


@kernel
def _is_field_of(game: Game, base: Unit, slot: int) -> bool:
    field = game.units[slot]
    near = length(field.x - base.x, field.y - base.y) < game.rules.field_search
    return near and field.kind == Kind.MineralField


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
    kind = product_of(producer)
    for _ in range(producer.queue_length):
        _add_order(report, ABILITY_TO_MAKE[kind], 0)
    if producer.queue_length:
        report.orders[0].progress = producer.training / game.types[kind].build_loops


@kernel
def _report_orders(game: Game, unit: Unit, report: UnitReport) -> None:
    if unit.order.task != Task.IDLE:
        _report_order(game, unit.order, report)
    elif unit.target != NOBODY:  # A fight that it picked by itself shows as an attack order.
        _add_order(report, ABILITY_OF_TASK[Task.ATTACK.value], tag_of(game, unit.target))
    for position in range(unit.queued):
        if game.queues[unit.slot][position].task != Task.IDLE:
            _report_order(game, game.queues[unit.slot][position], report)


@kernel
def _report_order(game: Game, order: Order | QueuedOrder, report: UnitReport) -> None:
    if order.task == Task.BUILD:
        added = _add_order(report, ABILITY_TO_MAKE[order.building], 0)
    else:
        added = _add_order(report, ABILITY_OF_TASK[order.task], tag_of(game, order.target + 0))
    added.has_point = not (added.target_tag or order.task == Task.HOLD or order.task == Task.RETURN)
    added.x, added.y = order.x, order.y
