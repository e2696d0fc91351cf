"""Draws the feature layers that were asked for, and no others.

As in the recordings, on the screen a unit in a higher slot covers one in a lower, whatever their
sizes, while on the minimap the smaller unit is on top.
"""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim import camera
from sc2agents.sim.command_card import shows_selection
from sc2agents.sim.enums import ENEMY, NOBODY, PLAYER, Task
from sc2agents.sim.fog import is_seen
from sc2agents.sim.geometry import cell_of, clamp, length, round_half_up
from sc2agents.sim.jit import kernel
from sc2agents.sim.roster import nth_unit, unit_count
from sc2agents.sim.state import MAP_SIZE, Game, Unit

Image = NDArray[np.int16]  # [row, column]
Images = NDArray[np.int16]  # [layer, row, column]
Layers = NDArray[np.int64]

CARRYING_MINERALS, CARRYING_GAS = 271, 273  # Buff ids.
_SELF, _NEUTRAL, _HOSTILE = 1, 3, 4
_FULL_COVER = 16
_MINIMAP_GROUND = (11, 54, 9, 44)  # Left, right, bottom and top of the pathable cells.


class Layer(IntEnum):
    """The layers with something to draw, by PySC2's names. Those up to `buffs` show units."""

    player_id = 0
    player_relative = 1
    unit_type = 2
    selected = 3
    unit_hit_points = 4
    unit_hit_points_ratio = 5
    active = 6
    build_progress = 7
    buffs = 8
    unit_density = 9
    unit_density_aa = 10
    visibility_map = 11
    pathable = 12
    buildable = 13
    camera = 14
    blank = 15  # Any other: always zero on these maps.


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
    busy = unit.order.task != Task.IDLE or unit.target != NOBODY or unit.queue_length > 0
    return busy and unit.owner == PLAYER


@kernel
def buff_of(unit: Unit) -> int:
    return 0 if not unit.cargo else CARRYING_GAS if unit.carries_gas else CARRYING_MINERALS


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
        return min(math.ceil(255 * unit.health / shape.health), 255)
    if layer == Layer.active:
        return int(is_active(unit))
    if layer == Layer.build_progress:
        return 0 if unit.finished else 255 * unit.progress // shape.build_loops
    return buff_of(unit)


@kernel
def draw_screen(game: Game, layers: Layers, screen: Images) -> None:
    """Draws onto zeros."""
    for plane, layer in enumerate(layers):
        if Layer.visibility_map <= layer <= Layer.buildable:
            _draw_screen_ground(game, layer, screen[plane])
    for unit in game.units[: game.slots_used]:
        if unit.alive and is_seen(game, unit):
            _draw_unit(game, unit, layers, screen)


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
def _ground_value(game: Game, layer: int, cell_x: int, cell_y: int) -> int:
    if layer == Layer.visibility_map:
        return int(game.sight[cell_y, cell_x])
    return int(layer == Layer.buildable or game.footprints[cell_y, cell_x] == NOBODY)


@kernel
def _draw_screen_ground(game: Game, layer: int, image: Image) -> None:
    height, width = image.shape
    for column in range(width):  # The top row holds each column's cell until it is drawn, last.
        image[0, column] = cell_of(camera.from_screen(game, column, 0)[0])
    for row in range(height - 1, -1, -1):
        cell_y = cell_of(camera.from_screen(game, 0, row)[1])
        for column in range(width):
            image[row, column] = _ground_value(game, layer, image[0, column] + 0, cell_y)


@kernel
def draw_minimap(game: Game, layers: Layers, minimap: Images) -> None:
    """Draws onto zeros."""
    for plane, layer in enumerate(layers):
        if layer == Layer.camera:
            _draw_camera(game, minimap[plane])
        elif Layer.visibility_map <= layer <= Layer.buildable:
            _draw_minimap_ground(game, layer, minimap[plane])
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
    for index in range(unit_count(game)):
        unit = nth_unit(game, index)
        if is_seen(game, unit):
            x, y = camera.to_minimap(game, unit.x, unit.y)
            share = 2 * game.types[unit.kind].minimap_radius / MAP_SIZE
            left, width = camera.span_around(x, share * image.shape[1])
            top, height = camera.span_around(y, share * image.shape[0])
            _fill(image, left, top, width, height, _unit_value(game, unit, layer))


@kernel
def _draw_camera(game: Game, image: Image) -> None:
    display = game.display
    x, y = camera.to_minimap(game, game.camera_x, game.camera_y)
    share = display.camera_width / MAP_SIZE
    width = int(share * display.minimap_width)
    height = int(share * display.minimap_height * display.screen_height / display.screen_width)
    _fill(image, int(x) - width // 2, int(y) - height // 2, width, height, 1)


@kernel
def _draw_minimap_ground(game: Game, layer: int, image: Image) -> None:
    left, right, bottom, top = _MINIMAP_GROUND
    height, width = image.shape
    for column in range(width):  # As on the screen.
        image[0, column] = cell_of(camera.from_minimap(game, column, 0)[0])
    for row in range(height - 1, -1, -1):
        cell_y = cell_of(camera.from_minimap(game, 0, row)[1])
        for column in range(width):
            cell_x = image[0, column] + 0
            on_ground = left <= cell_x < right and bottom <= cell_y < top
            drawn = on_ground or layer == Layer.visibility_map
            image[row, column] = _ground_value(game, layer, cell_x, cell_y) if drawn else 0
