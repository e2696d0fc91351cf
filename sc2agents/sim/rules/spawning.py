"""Finding room for a new unit."""

from sc2agents.sim.enums import CLIFF, NOBODY, WALL, Result
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import buckets, chance, roster
from sc2agents.sim.rules.geometry import EPSILON, contains, has_footprint, inside, length
from sc2agents.sim.rules.routing import in_sight
from sc2agents.sim.rules.terrain import blocks_at, check_site, site_at
from sc2agents.sim.state import Game
from sc2agents.sim.unit_type import UnitType

_MAX_RINGS = 48
_MAX_NUDGES = 200


@kernel
def create(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    """A finished unit, as near to (x, y) as it can stand. NOBODY if there is no room for it."""
    if game.unit_count == game.sizes.capacity:
        return NOBODY
    found, x, y = find_room(game, kind, x, y)
    if not found:
        return NOBODY
    slot = roster.add(game, kind, owner, x, y)
    roster.complete(game, game.units[slot])
    return slot


@kernel
def find_room(game: Game, kind: int, x: float, y: float) -> tuple[bool, float, float]:
    """The first free place on a square spiral, as the game's triggers take it."""
    shape, playable = game.types[kind], game.setup.playable
    if shape.item:
        x, y = _nudge_clear(game, x, y)
    x, y = inside(playable, x, y, shape.radius if shape.planes else 0.0)
    step = 1.0 if has_footprint(shape) else 2 * shape.radius
    # A crowd spills past a wall only once its own side is full.
    for barriers in (shape.blocked_by & (WALL | CLIFF), 0):
        for ring in range(_MAX_RINGS):
            for row in range(-ring, ring + 1):
                for column in range(-ring, ring + 1, 1 if abs(row) == ring else 2 * ring):
                    near_x, near_y = x + step * column, y + step * row
                    if has_footprint(shape):
                        near_x, near_y = site_at(game, kind, near_x, near_y)
                        fits = check_site(game, kind, near_x, near_y) == Result.Success
                    else:
                        fits = is_free(game, shape, near_x, near_y)
                    if fits and in_sight(game, barriers, x, y, (near_x, near_y, 0.0, 0.0)):
                        return True, near_x, near_y
    return False, x, y


@kernel
def is_free(game: Game, shape: UnitType, x: float, y: float) -> bool:
    if not contains(game.setup.playable, x, y) or blocks_at(game, x, y) & shape.blocked_by:
        return False
    if not shape.planes:
        return True
    if inside(game.setup.playable, x, y, shape.radius) != (x, y):
        return False
    rows, columns = buckets.around(game, x, y, shape.radius)
    for row in rows:
        for column in columns:
            slot = game.buckets[row, column] + 0
            while slot != NOBODY:
                other = game.units[slot]
                reach = shape.radius + other.radius - game.rules.settle
                touches = (other.x - x) ** 2 + (other.y - y) ** 2 < reach**2
                if touches and game.types[other.kind].planes & shape.planes:
                    return False
                slot = other.next_in_bucket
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
