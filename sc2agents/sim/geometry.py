"""Distances between discs and footprints."""

import math

from sc2agents.sim.jit import kernel
from sc2agents.sim.state import MAP_SIZE, Area, Game, Unit, UnitType

EPSILON = 1e-6


@kernel
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def round_half_up(value: float) -> int:
    return math.floor(value + 0.5)


@kernel
def cell_of(coordinate: float) -> int:
    return min(max(math.floor(coordinate), 0), MAP_SIZE - 1)


@kernel
def contains(area: Area, x: float, y: float) -> bool:
    return area.left <= x <= area.right and area.bottom <= y <= area.top


@kernel
def inside(area: Area, x: float, y: float, margin: float) -> tuple[float, float]:
    """The nearest point that lies at least `margin` within `area`."""
    return (
        clamp(x, area.left + margin, area.right - margin),
        clamp(y, area.bottom + margin, area.top - margin),
    )


@kernel
def has_footprint(shape: UnitType) -> bool:
    return shape.half_width > 0


@kernel
def nearest_on_footprint(shape: UnitType, x: float, y: float) -> tuple[float, float]:
    """The footprint's nearest point to (x, y), both relative to its centre."""
    near_x, near_y = min(abs(x), shape.half_width), min(abs(y), shape.half_height)
    diagonal = shape.half_width + shape.half_height - shape.corner_cut
    if near_x + near_y > diagonal:
        on_cut = (abs(x) - abs(y) + diagonal) / 2
        near_x = clamp(on_cut, shape.half_width - shape.corner_cut, shape.half_width)
        near_y = diagonal - near_x
    return math.copysign(near_x, x), math.copysign(near_y, y)


@kernel
def gap_to(unit: Unit, shape: UnitType, x: float, y: float) -> float:
    """From the unit's edge to the edge of a `shape` centred on (x, y)."""
    offset_x, offset_y = unit.x - x, unit.y - y
    if not has_footprint(shape):
        return length(offset_x, offset_y) - unit.radius - shape.radius
    near_x, near_y = nearest_on_footprint(shape, offset_x, offset_y)
    return length(offset_x - near_x, offset_y - near_y) - unit.radius


@kernel
def gap(game: Game, unit: Unit, other: Unit) -> float:
    return gap_to(unit, game.types[other.kind], other.x, other.y)
