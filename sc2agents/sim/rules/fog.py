"""What the player can see, cell by cell."""

import math

from sc2agents.sim.enums import ENEMY, PLAYER, UNPLAYABLE, Sight
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.geometry import cell_at
from sc2agents.sim.rules.terrain import is_high
from sc2agents.sim.state import MAX_SIDE, Game, Unit
from sc2agents.spec.view import Ground


@kernel
def forget_sight(game: Game) -> None:
    game.vision_key = -1
    game.sight.fill(Sight.UNEXPLORED.value)


@kernel
def update_sight(game: Game) -> None:
    key = 0
    for slot in game.living:
        unit = game.units[slot]
        if unit.owner == PLAYER:
            row, column = cell_at(game, unit.x, unit.y)
            key = (key * 4099 + row * MAX_SIDE + column + 1) & 0xFFFF_FFFF_FFFF
    if key == game.vision_key:
        return
    game.vision_key, sight = key, game.sight
    for row in range(game.sizes.height):
        for column in range(game.sizes.width):
            sight[row, column] = sight[row, column] != Sight.UNEXPLORED.value
    for slot in game.living:
        if game.units[slot].owner == PLAYER:
            _reveal_around(game, game.units[slot])


@kernel
def _reveal_around(game: Game, unit: Unit) -> None:
    """High ground is seen only from high ground, or from the air."""
    shape, sight, ground, blocked = game.types[unit.kind], game.sight, game.ground, game.blocked
    reach = shape.sight + game.rules.vision_margin
    looks_down = shape.flying or shape.climbs or is_high(game, unit.x, unit.y)
    highest = Ground.CLIFF.value if looks_down else Ground.RAMP.value
    y, x = cell_at(game, unit.x, unit.y)
    for row in range(max(y - int(reach), 0), min(y + int(reach) + 1, game.sizes.height)):
        half = int(math.sqrt(reach * reach - (row - y) ** 2))
        for column in range(max(x - half, 0), min(x + half + 1, game.sizes.width)):
            if ground[row, column] <= highest and not blocked[row, column] & UNPLAYABLE:
                sight[row, column] = Sight.VISIBLE.value


@kernel
def is_seen(game: Game, unit: Unit) -> bool:
    if unit.hidden:
        return False
    if unit.owner != ENEMY:
        return True
    return bool(game.sight[cell_at(game, unit.x, unit.y)] == Sight.VISIBLE.value)
