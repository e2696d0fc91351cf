"""Fills the contract's arrays with exactly what PySC2 would derive from the protocol."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player, UnitLayer

from sc2agents.sim.abilities import ORDER_ID_OF_ABILITY
from sc2agents.sim.controls import command_card
from sc2agents.sim.controls.camera import is_on_screen
from sc2agents.sim.enums import NOBODY, NONE, PLAYER
from sc2agents.sim.jit import kernel
from sc2agents.sim.observe import rendering
from sc2agents.sim.observe.reports import UnitReport, fill_report, list_reported
from sc2agents.sim.rules import roster
from sc2agents.sim.state import Game, Unit

Array = NDArray[Any]

_VISIBLE, _NOT_CLOAKED = 1, 3
_ORDER_COLUMNS = tuple(int(FeatureUnit[f"order_id_{position}"]) for position in range(4))


class Arrays(NamedTuple):
    """An `Observation` in a form that Numba accepts."""

    screen: Array
    minimap: Array
    player: Array
    game_loop: Array
    control_groups: Array
    selection: Array
    build_queue: Array
    units: Array
    last_function: Array
    available: Array


class Wanted(NamedTuple):
    screen_layers: rendering.Layers
    minimap_layers: rendering.Layers
    functions: NDArray[np.int64]


@kernel
def observe(game: Game, wanted: Wanted, out: Arrays, row: int, scratch: UnitReport) -> None:
    for images in (out.screen, out.minimap):
        images[row].fill(0)
    for tables in (out.control_groups, out.selection, out.build_queue, out.units):
        tables[row].fill(0)
    out.player[row].fill(0)
    rendering.draw_screen(game, wanted.screen_layers, out.screen[row])
    rendering.draw_minimap(game, wanted.minimap_layers, out.minimap[row])
    _fill_player(game, out.player[row])
    out.game_loop[row, 0], out.last_function[row, 0] = game.loop, game.last_function
    _fill_groups(game, out.control_groups[row])
    if command_card.shows_selection(game):
        _fill_panels(game, out.selection[row], out.build_queue[row])
    _fill_units(game, out.units[row], scratch)
    commands, others = command_card.offered_commands(game), command_card.interface_functions(game)
    for column, function in enumerate(wanted.functions):
        out.available[row, column] = command_card.is_offered(function, commands, others)


@kernel
def _as_sent(value: float) -> float:
    """The protocol carries single-precision floats."""
    return np.float64(np.float32(value))


@kernel
def _fill_player(game: Game, player: Array) -> None:
    player[Player.player_id.value] = PLAYER
    player[Player.minerals.value], player[Player.vespene.value] = game.minerals, game.gas
    player[Player.food_used.value] = math.ceil(game.army_supply + game.worker_supply)
    player[Player.food_cap.value] = roster.supply_cap(game)
    player[Player.food_army.value] = math.ceil(game.army_supply)
    player[Player.food_workers.value] = math.ceil(game.worker_supply - game.workers_in_training)
    for slot in game.movers:
        player[Player.idle_worker_count.value] += roster.is_idle_worker(game, game.units[slot])
        player[Player.army_count.value] += roster.is_army(game, game.units[slot])


@kernel
def _fill_groups(game: Game, groups: Array) -> None:
    """Each row is the leader's type and the number of units."""
    for slot in game.living:
        unit = game.units[slot]
        for group in range(len(groups) if unit.groups else 0):
            if unit.groups >> group & 1:
                if not groups[group, 1]:
                    groups[group, 0] = game.types[unit.kind].type_id
                groups[group, 1] += 1


@kernel
def _percent(done: int, total: int) -> int:
    return int(_as_sent(done / total) * 100)


@kernel
def _fill_panels(game: Game, selection: Array, build_queue: Array) -> None:
    rows = 0
    for slot in game.living:
        unit = game.units[slot]
        if unit.selected and rows < len(selection):
            _fill_panel_row(game, unit, selection[rows])
            rows += 1
    sole = command_card.sole_selected(game)
    if sole == NOBODY or not game.units[sole].queue_length:
        return
    producer = game.units[sole]
    product = game.types[game.types[producer.kind].trains]
    for position in range(producer.queue_length):
        build_queue[position, UnitLayer.unit_type.value] = product.type_id
        build_queue[position, UnitLayer.player_relative.value] = rendering.alliance_of(producer)
    build_queue[0, UnitLayer.build_progress.value] = _percent(producer.training, product.build_time)


@kernel
def _fill_panel_row(game: Game, unit: Unit, row: Array) -> None:
    shape = game.types[unit.kind]
    row[UnitLayer.unit_type.value] = shape.type_id
    row[UnitLayer.player_relative.value] = rendering.alliance_of(unit)
    row[UnitLayer.health.value] = rendering.shown_health(unit)
    row[UnitLayer.shields.value], row[UnitLayer.energy.value] = int(unit.shields), int(unit.energy)
    if not unit.finished:
        row[UnitLayer.build_progress.value] = _percent(unit.progress, shape.build_time)


@kernel
def _fill_units(game: Game, units: Array, report: UnitReport) -> None:
    """Rows are dealt out in the shuffled order, but filled kind by kind, which is quicker."""
    rows, count = game.listed_rows, 0
    for slot in game.living:
        rows[slot] = NONE
    for index in range(list_reported(game)):
        if count < len(units) and is_on_screen(game, game.units[game.listing[index]]):
            rows[game.listing[index]] = count
            count += 1
    for slot in game.living:
        if rows[slot] != NONE:
            fill_report(game, game.units[slot], report)
            _place_as_pysc2_does(game, report, units[rows[slot]])
            _fill_unit_row(report, units[rows[slot]])


@kernel
def _place_as_pysc2_does(game: Game, report: UnitReport, row: Array) -> None:
    """PySC2 stretches y by height / 24 even on a screen that is not square, unlike the layers."""
    display = game.display
    scale_x = display.screen_width / display.camera_width
    scale_y = display.screen_height / display.camera_width
    x = np.float64(report.x) - _as_sent(game.camera_x)
    y = (game.sizes.height - np.float64(report.y)) - (game.sizes.height - _as_sent(game.camera_y))
    row[FeatureUnit.x.value] = math.floor(x * scale_x + display.screen_width / 2)
    row[FeatureUnit.y.value] = math.floor(y * scale_y + display.screen_height / 2)
    row[FeatureUnit.radius.value] = int(report.radius * scale_x)


@kernel
def _ratio(amount: float, most: float) -> int:
    return int(np.float64(amount) / most * 255) if most else 0


@kernel
def _fill_unit_row(report: UnitReport, row: Array) -> None:
    row[FeatureUnit.unit_type.value] = report.unit_type
    row[FeatureUnit.alliance.value], row[FeatureUnit.owner.value] = report.alliance, report.owner
    row[FeatureUnit.health.value] = int(report.health)
    row[FeatureUnit.health_ratio.value] = _ratio(report.health, report.health_max)
    row[FeatureUnit.shield.value] = int(report.shield)
    row[FeatureUnit.shield_ratio.value] = _ratio(report.shield, report.shield_max)
    row[FeatureUnit.energy.value] = int(report.energy)
    row[FeatureUnit.energy_ratio.value] = _ratio(report.energy, report.energy_max)
    row[FeatureUnit.build_progress.value] = int(np.float64(report.build_progress) * 100)
    row[FeatureUnit.display_type.value], row[FeatureUnit.cloak.value] = _VISIBLE, _NOT_CLOAKED
    row[FeatureUnit.facing.value] = int(report.facing)
    row[FeatureUnit.is_selected.value] = report.is_selected
    row[FeatureUnit.is_on_screen.value], row[FeatureUnit.active.value] = 1, report.is_active
    row[FeatureUnit.mineral_contents.value] = report.mineral_contents
    row[FeatureUnit.vespene_contents.value] = report.vespene_contents
    row[FeatureUnit.assigned_harvesters.value] = report.assigned_harvesters
    row[FeatureUnit.ideal_harvesters.value] = report.ideal_harvesters
    row[FeatureUnit.weapon_cooldown.value] = int(report.weapon_cooldown)
    row[FeatureUnit.buff_id_0.value] = report.buff
    row[FeatureUnit.order_length.value] = report.order_count
    for position in range(min(report.order_count, len(_ORDER_COLUMNS))):
        row[_ORDER_COLUMNS[position]] = ORDER_ID_OF_ABILITY[report.orders[position].ability_id]
    if report.order_count:
        row[FeatureUnit.order_progress_0.value] = int(np.float64(report.orders[0].progress) * 100)
