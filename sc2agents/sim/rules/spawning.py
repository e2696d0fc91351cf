"""Finding room for a new unit."""

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import CLIFF, NOBODY, NONE, WALL, Result
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance, neighbours, roster
from sc2agents.sim.rules.collisions import CLEARANCE
from sc2agents.sim.rules.geometry import (
    EPSILON,
    Vector,
    contains,
    direction,
    has_footprint,
    inside,
    length,
)
from sc2agents.sim.rules.routing import in_sight
from sc2agents.sim.rules.terrain import blocks_at, check_site, site_at
from sc2agents.sim.state import Game
from sc2agents.sim.unit_type import UnitType

_MAX_NUDGES = 200
_FIRST_RING = 9  # A point of the lattice, and the eight round it.


def _nearest_first(reach: int) -> NDArray[np.int8]:
    """[place, (column, row)] of a lattice. Equally near ones come in fours, south first."""
    quarter = [(right, down) for down in range(1, reach + 1) for right in range(reach + 1)]
    quarter.sort(key=lambda place: (place[0] ** 2 + place[1] ** 2, place[0]))
    turned = [[(a, -b), (b, a), (-a, b), (-b, -a)] for a, b in quarter]
    return np.concatenate([[(0, 0)], *turned]).astype(np.int8)


_LATTICE = _nearest_first(96)


@kernel
def create(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    """A finished unit, as near to (x, y) as it can stand. NOBODY if there is no room for it."""
    if game.unit_count == game.sizes.capacity:
        return NOBODY
    found, x, y = find_room(game, kind, x, y, NOBODY)
    if not found:
        return NOBODY
    slot = roster.add(game, kind, owner, x, y)
    roster.complete(game, game.units[slot])
    return slot


@kernel
def find_room(game: Game, kind: int, x: float, y: float, mover: int) -> tuple[bool, float, float]:
    """The nearest free place, as the game's triggers take it. `mover` is not in its own way."""
    shape = game.types[kind]
    if shape.item:
        x, y = _nudge_clear(game, x, y)
    x, y = inside(game.setup.playable, x, y, shape.inner_radius if shape.planes else 0.0)
    spacing = 1.0 if has_footprint(shape) else shape.radius
    walls = shape.blocked_by & (WALL | CLIFF)
    neighbours.gather(game, mover)
    if shape.planes:
        near_x, near_y = _squeezed_in(game, shape, x, y)
        if is_free(game, shape, near_x, near_y) and in_sight(
            game, walls, x, y, (near_x, near_y, 0.0, 0.0)
        ):
            return True, near_x, near_y
    # A crowd spills past a wall only once its own side is full.
    for barriers in (walls, 0):
        for place in range(len(_LATTICE)):
            near_x, near_y = x + spacing * _LATTICE[place, 0], y + spacing * _LATTICE[place, 1]
            if has_footprint(shape):
                near_x, near_y = site_at(game, kind, near_x, near_y)
                fits = check_site(game, kind, near_x, near_y) == Result.Success
            else:
                near_x, near_y = _off_the_edge(game, shape, near_x, near_y)
                fits = is_free(game, shape, near_x, near_y)
            if fits and in_sight(game, barriers, x, y, (near_x, near_y, 0.0, 0.0)):
                return True, near_x, near_y
    return False, x, y


@kernel
def _off_the_edge(game: Game, shape: UnitType, x: float, y: float) -> Vector:
    """A point in the playable area moves in until the unit fits there."""
    if shape.planes and contains(game.setup.playable, x, y):
        return inside(game.setup.playable, x, y, shape.inner_radius)
    return x, y


@kernel
def _squeezed_in(game: Game, shape: UnitType, x: float, y: float) -> Vector:
    """The game's first try: the nearest place that no unit covers, pushed clear of the others."""
    for place in range(_FIRST_RING):
        at_x, at_y = x + shape.radius * _LATTICE[place, 0], y + shape.radius * _LATTICE[place, 1]
        count = _list_neighbours(game, shape, at_x, at_y)
        if not _is_covered(game, count, at_x, at_y):
            return _push_clear(game, shape, count, at_x, at_y)
    return x, y


@kernel
def _list_neighbours(game: Game, shape: UnitType, x: float, y: float) -> int:
    """Puts those that a unit at (x, y) would touch in `game.neighbours`. Returns how many."""
    count = 0
    for block in neighbours.blocks(game):
        mask = neighbours.near(game, block, x, y, shape.radius, NONE)
        while mask:
            slot, mask = neighbours.take_first(game, block, mask)
            other = game.units[slot]
            if game.types[other.kind].planes & shape.planes:
                count = neighbours.insert(game, count, other, neighbours.remoteness(other, x, y))
    return count


@kernel
def _is_covered(game: Game, count: int, x: float, y: float) -> bool:
    for row in range(count):
        other = game.units[game.neighbours[row].slot]
        if length(x - other.x, y - other.y) < other.radius - EPSILON:
            return True
    return False


@kernel
def _push_clear(game: Game, shape: UnitType, count: int, x: float, y: float) -> Vector:
    """Each neighbour pushes once, so the point may end up against an earlier one."""
    for row in range(count):
        other = game.units[game.neighbours[row].slot]
        touching = shape.radius + other.radius - game.rules.settle
        if length(x - other.x, y - other.y) < touching:
            away_x, away_y = direction(x - other.x, y - other.y)
            x = other.x + away_x * (touching + CLEARANCE)
            y = other.y + away_y * (touching + CLEARANCE)
    return x, y


@kernel
def is_free(game: Game, shape: UnitType, x: float, y: float) -> bool:
    """Of walls, buildings and the neighbours that have been gathered."""
    if not contains(game.setup.playable, x, y) or blocks_at(game, x, y) & shape.blocked_by:
        return False
    if not shape.planes:
        return True
    if inside(game.setup.playable, x, y, shape.inner_radius) != (x, y):
        return False
    reach = shape.radius - game.rules.settle
    for block in neighbours.blocks(game):
        mask = neighbours.near(game, block, x, y, reach, NONE)
        while mask:
            slot, mask = neighbours.take_first(game, block, mask)
            other = game.units[slot]
            overlaps = (other.x - x) ** 2 + (other.y - y) ** 2 < (reach + other.radius) ** 2
            if overlaps and game.types[other.kind].planes & shape.planes:
                return False
    return True


@kernel
def _nudge_clear(game: Game, x: float, y: float) -> tuple[float, float]:
    """The real map asks for no spacing between shards, but the game pushes them apart."""
    spacing = game.rules.shard_spacing
    for _ in range(_MAX_NUDGES):
        nudged = False
        for slot in game.statics:
            other = game.units[slot]
            distance = length(x - other.x, y - other.y)
            if distance < spacing:
                if distance < EPSILON:
                    x, y = x + chance.uniform(game, -1.0, 1.0), y + chance.uniform(game, -1.0, 1.0)
                else:
                    stretch = chance.uniform(game, spacing, 1.1 * spacing) / distance
                    x, y = other.x + (x - other.x) * stretch, other.y + (y - other.y) * stretch
                nudged = True
        if not nudged:
            break
    return x, y
