"""Draws the feature layers that were asked for, and no others.

As in the recordings, on the screen a unit in a higher slot covers one in a lower, whatever their
sizes, while on the minimap the smaller unit is on top.
"""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.controls import camera
from sc2agents.sim.controls.command_card import shows_selection
from sc2agents.sim.enums import CLIFF, ENEMY, NOBODY, PLAYER, WALL, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.fog import is_seen
from sc2agents.sim.rules.geometry import clamp, length, round_half_up
from sc2agents.sim.rules.terrain import is_buildable
from sc2agents.sim.state import Game, Unit

Image = NDArray[np.int16]  # [row, column]
Images = NDArray[np.int16]  # [layer, row, column]
Layers = NDArray[np.int64]

CARRYING_MINERALS, CARRYING_GAS = 271, 273  # Buff ids.
_SELF, _NEUTRAL, _HOSTILE = 1, 3, 4
_FULL_COVER = 16
_HEIGHTS = (0, 0, 128, 255, 255)  # By `Ground`.
_OFF_MAP = -1


class Layer(IntEnum):
    """The layers with something to draw, by PySC2's names. Those up to `buffs` show units."""

    player_id = 0
    player_relative = 1
    unit_type = 2
    selected = 3
    unit_hit_points = 4
    unit_hit_points_ratio = 5
    unit_shields = 6
    unit_shields_ratio = 7
    unit_energy = 8
    unit_energy_ratio = 9
    active = 10
    build_progress = 11
    buffs = 12
    unit_density = 13
    unit_density_aa = 14
    visibility_map = 15
    height_map = 16
    pathable = 17
    buildable = 18
    camera = 19
    blank = 20  # Any other: always zero here.


def layer_codes(names: tuple[str, ...]) -> Layers:
    return np.array([Layer.__members__.get(name, Layer.blank) for name in names], np.int64)


@kernel
def alliance_of(unit: Unit) -> int:
    return _SELF if unit.owner == PLAYER else _HOSTILE if unit.owner == ENEMY else _NEUTRAL


@kernel
def shown_health(unit: Unit) -> int:
    return max(round_half_up(unit.health), 1)


@kernel
def is_active(unit: Unit) -> bool:
    busy = (
        unit.order.task != Task.IDLE
        or max(unit.target, unit.patient) != NOBODY
        or unit.queue_length > 0
    )
    return busy and unit.owner == PLAYER


@kernel
def buff_of(unit: Unit) -> int:
    return 0 if not unit.cargo else CARRYING_GAS if unit.carries_gas else CARRYING_MINERALS


@kernel
def _ratio(amount: float, most: float) -> int:
    return min(math.ceil(255 * amount / most), 255) if most else 0


@kernel
def _unit_value(game: Game, unit: Unit, layer: int) -> int:
    shape = game.types[unit.kind]
    if layer == Layer.player_relative:
        return alliance_of(unit)
    if layer == Layer.selected:
        return int(unit.selected)
    if layer == Layer.unit_type:
        return shape.type_id
    if layer == Layer.player_id:
        return unit.owner
    if layer == Layer.unit_hit_points:
        return shown_health(unit)
    if layer == Layer.unit_hit_points_ratio:
        return _ratio(unit.health, shape.health)
    if layer == Layer.unit_shields:
        return round_half_up(unit.shields)
    if layer == Layer.unit_shields_ratio:
        return _ratio(unit.shields, shape.shields)
    if layer == Layer.unit_energy:
        return round_half_up(unit.energy)
    if layer == Layer.unit_energy_ratio:
        return _ratio(unit.energy, shape.energy)
    if layer == Layer.active:
        return int(is_active(unit))
    if layer == Layer.build_progress:
        return 0 if unit.finished else 255 * unit.progress // shape.build_time
    return buff_of(unit)


@kernel
def draw_screen(game: Game, layers: Layers, screen: Images) -> None:
    """Draws onto zeros."""
    if not len(layers):
        return
    for plane, layer in enumerate(layers):
        if Layer.visibility_map <= layer <= Layer.buildable:
            _draw_ground(game, layer, screen[plane], False)
    for slot in range(game.slots_used):
        if game.units[slot].alive and is_seen(game, game.units[slot]):
            _draw_unit(game, game.units[slot], layers, screen)


@kernel
def _draw_unit(game: Game, unit: Unit, layers: Layers, screen: Images) -> None:
    left, top, diameter = camera.stamp_of(game, unit)
    _, height, width = screen.shape
    for plane, layer in enumerate(layers):
        if layer == Layer.unit_density_aa:
            _add_cover(game, unit, screen[plane])
        if layer > Layer.unit_density or (layer == Layer.selected and not shows_selection(game)):
            continue
        value = _unit_value(game, unit, layer)
        for row in range(max(top, 0), min(top + diameter, height)):
            for column in range(max(left, 0), min(left + diameter, width)):
                if not camera.stamp_covers(diameter, column - left, row - top):
                    continue
                if layer == Layer.unit_density:
                    screen[plane, row, column] = min(screen[plane, row, column] + 1, 255)
                else:
                    screen[plane, row, column] = value


@kernel
def _add_cover(game: Game, unit: Unit, image: Image) -> None:
    """Adds the share of each pixel that the true, unsnapped disc covers."""
    x, y = camera.to_screen(game, unit.x, unit.y)
    radius = unit.radius * camera.pixels_per_unit(game)
    height, width = image.shape
    for row in range(max(math.floor(y - radius), 0), min(math.ceil(y + radius), height)):
        for column in range(max(math.floor(x - radius), 0), min(math.ceil(x + radius), width)):
            cover = round_half_up(_FULL_COVER * _covered_share(column - x, row - y, radius))
            image[row, column] = min(image[row, column] + cover, 255)


@kernel
def _covered_share(left: float, top: float, radius: float) -> float:
    """Of the pixel with that corner, by a disc on the origin. Summed over thin columns."""
    if length(abs(left + 0.5) + 0.5, abs(top + 0.5) + 0.5) <= radius:
        return 1.0
    share, strips = 0.0, 8
    for strip in range(strips):
        half = math.sqrt(max(radius**2 - (left + (strip + 0.5) / strips) ** 2, 0.0))
        share += (clamp(half, top, top + 1) - clamp(-half, top, top + 1)) / strips
    return share


@kernel
def _ground_value(game: Game, layer: int, y: int, x: int) -> int:
    if layer == Layer.visibility_map:
        return int(game.sight[y, x])
    if layer == Layer.height_map:
        return _HEIGHTS[game.ground[y, x]]
    if layer == Layer.buildable:
        return int(is_buildable(game, y, x))
    return int(game.footprints[y, x] == NOBODY and not game.blocked[y, x] & (WALL | CLIFF))


@kernel
def _world_at(game: Game, column: int, row: int, on_minimap: bool) -> tuple[float, float]:
    if on_minimap:
        return camera.from_minimap(game, column, row)
    return camera.from_screen(game, column, row)


@kernel
def _draw_ground(game: Game, layer: int, image: Image, on_minimap: bool) -> None:
    left, right, bottom, top = 0.0, float(game.sizes.width), 0.0, float(game.sizes.height)
    if on_minimap and layer != Layer.visibility_map:
        area = game.setup.minimap_ground
        left, right, bottom, top = area.left, area.right, area.bottom, area.top
    height, width = image.shape
    for column in range(width):  # The top row holds each column's cell until it is drawn, last.
        x, _ = _world_at(game, column, 0, on_minimap)
        image[0, column] = int(x) if left <= x < right else _OFF_MAP
    for row in range(height - 1, -1, -1):
        _, y = _world_at(game, 0, row, on_minimap)
        for column in range(width):
            cell = image[0, column] + 0
            on_map = cell != _OFF_MAP and bottom <= y < top
            image[row, column] = _ground_value(game, layer, int(y), cell) if on_map else 0


@kernel
def draw_minimap(game: Game, layers: Layers, minimap: Images) -> None:
    """Draws onto zeros."""
    for plane, layer in enumerate(layers):
        if layer == Layer.camera:
            _draw_camera(game, minimap[plane])
        elif Layer.visibility_map <= layer <= Layer.buildable:
            _draw_ground(game, layer, minimap[plane], True)
        elif layer <= Layer.selected and (
            layer != Layer.unit_type or game.display.minimap_unit_types
        ):
            _draw_minimap_units(game, layer, minimap[plane])


@kernel
def _fill(image: Image, left: int, top: int, width: int, height: int, value: int) -> None:
    for row in range(max(top, 0), min(top + height, image.shape[0])):
        for column in range(max(left, 0), min(left + width, image.shape[1])):
            image[row, column] = value


@kernel
def _draw_minimap_units(game: Game, layer: int, image: Image) -> None:
    for slot in game.living:
        unit = game.units[slot]
        if is_seen(game, unit):
            x, y = camera.to_minimap(game, unit.x, unit.y)
            share = 2 * game.types[unit.kind].minimap_radius / game.display.minimap_span
            left, width = camera.span_around(x, share * image.shape[1])
            top, height = camera.span_around(y, share * image.shape[0])
            _fill(image, left, top, width, height, _unit_value(game, unit, layer))


@kernel
def _draw_camera(game: Game, image: Image) -> None:
    display = game.display
    x, y = camera.to_minimap(game, game.camera_x, game.camera_y)
    share = display.camera_width / game.display.minimap_span
    width = int(share * display.minimap_width)
    height = int(share * display.minimap_height * display.screen_height / display.screen_width)
    _fill(image, int(x) - width // 2, int(y) - height // 2, width, height, 1)
