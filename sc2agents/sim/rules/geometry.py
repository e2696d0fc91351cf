"""Distances between discs and footprints."""

import math

from sc2agents.sim.jit import kernel
from sc2agents.sim.script import Area
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.unit_type import UnitType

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
def cell_at(game: Game, x: float, y: float) -> tuple[int, int]:
    """The row and column of the nearest cell."""
    return min(max(int(y), 0), game.sizes.height - 1), min(max(int(x), 0), game.sizes.width - 1)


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
def distance_to_edge(shape: UnitType, x: float, y: float) -> float:
    """From a point, given relative to the shape's centre."""
    if not has_footprint(shape):
        return length(x, y) - shape.radius
    near_x, near_y = nearest_on_footprint(shape, x, y)
    return length(x - near_x, y - near_y)


@kernel
def gap_to(unit: Unit, shape: UnitType, x: float, y: float) -> float:
    """From the unit's edge to the edge of a `shape` centred on (x, y)."""
    return distance_to_edge(shape, unit.x - x, unit.y - y) - unit.radius


@kernel
def gap(game: Game, unit: Unit, other: Unit) -> float:
    return gap_to(unit, game.types[other.kind], other.x, other.y)
