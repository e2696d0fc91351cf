"""Distances between discs and footprints."""

import math

import numpy as np

from sc2agents.sim.jit import inlined, kernel
from sc2agents.sim.script import Area
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.unit_type import UnitType

Cell = tuple[int, int]  # Row and column.
Vector = tuple[float, float]

EPSILON = 1e-6
GRID = 1 / 4096  # The game counts space in whole multiples of this.
# Of the odd powers, highest first: Abramowitz and Stegun, 4.4.47.
_ARCTANGENT = (0.0208351, -0.0851330, 0.1801410, -0.3302995, 0.9998660)


@kernel
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1]


@kernel
def cross(first: Vector, second: Vector) -> float:
    """Positive if the second points to the left of the first."""
    return first[0] * second[1] - first[1] * second[0]


@kernel
def direction(x: float, y: float) -> Vector:
    """The vector at length 1, or (0, 0)."""
    scale = 1 / max(length(x, y), EPSILON)
    return x * scale, y * scale


@kernel
def on_grid(distance: float) -> float:
    return float(np.floor(distance / GRID + 0.5) * GRID)


@kernel
def step_along(way: Vector, speed: float) -> Vector:
    """A step in a direction, rounded down as the game does. Who yields to whom turns on that."""
    x, y = on_grid(way[0]) * speed, on_grid(way[1]) * speed
    return np.floor(x / GRID) * GRID, np.floor(y / GRID) * GRID


@kernel
def bearing(x: float, y: float) -> float:
    """Of a direction, from 0 to 2 pi and good to 0.00002, in a fraction of `atan2`'s time."""
    slope, angle = min(abs(x), abs(y)) / max(abs(x), abs(y)), 0.0
    for coefficient in _ARCTANGENT:
        angle = angle * slope * slope + coefficient
    angle = angle * slope if abs(x) >= abs(y) else math.pi / 2 - angle * slope
    angle = angle if x >= 0 else math.pi - angle
    return angle if y >= 0 else 2 * math.pi - angle


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def round_half_up(value: float) -> int:
    return math.floor(value + 0.5)


@kernel
def cell_at(game: Game, x: float, y: float) -> Cell:
    """Off the ground, the nearest one."""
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


@inlined
def is_within(game: Game, unit: Unit, other: Unit, reach: float) -> bool:
    """Whether the gap between their edges is at most `reach`."""
    if has_footprint(game.types[other.kind]):
        return gap(game, unit, other) <= reach
    apart = other.x - unit.x, other.y - unit.y
    return dot(apart, apart) <= (unit.radius + other.radius + reach) ** 2
