"""What the player can see, cell by cell."""

import math

from sc2agents.sim.enums import ENEMY, PLAYER, Sight
from sc2agents.sim.geometry import cell_of, contains
from sc2agents.sim.jit import kernel
from sc2agents.sim.roster import nth_unit, unit_count
from sc2agents.sim.state import MAP_SIZE, Game, Unit


@kernel
def reset_sight(game: Game) -> None:
    game.vision_key = -1
    for y in range(MAP_SIZE):
        for x in range(MAP_SIZE):
            revealed = contains(game.setup.revealed, x + 0.5, y + 0.5)
            game.sight[y, x] = Sight.VISIBLE if revealed else Sight.UNEXPLORED


@kernel
def update_sight(game: Game) -> None:
    key = 0
    for index in range(unit_count(game)):
        unit = nth_unit(game, index)
        if unit.owner == PLAYER:
            key = (key * 4099 + cell_of(unit.y) * MAP_SIZE + cell_of(unit.x)) & 0xFFFF_FFFF_FFFF
    if key == game.vision_key:
        return
    game.vision_key = key
    for y in range(MAP_SIZE):
        for x in range(MAP_SIZE):
            game.sight[y, x] = game.sight[y, x] != Sight.UNEXPLORED.value
    for index in range(unit_count(game)):
        if nth_unit(game, index).owner == PLAYER:
            _reveal_around(game, nth_unit(game, index))


@kernel
def _reveal_around(game: Game, unit: Unit) -> None:
    area = game.setup.playable
    reach = game.types[unit.kind].sight + game.rules.vision_margin
    x, y = cell_of(unit.x), cell_of(unit.y)
    for row in range(max(y - int(reach), int(area.bottom)), min(y + int(reach) + 1, int(area.top))):
        half = int(math.sqrt(reach * reach - (row - y) ** 2))
        for column in range(max(x - half, int(area.left)), min(x + half + 1, int(area.right))):
            game.sight[row, column] = Sight.VISIBLE


@kernel
def is_seen(game: Game, unit: Unit) -> bool:
    if unit.hidden:
        return False
    return unit.owner != ENEMY or game.sight[cell_of(unit.y), cell_of(unit.x)] == Sight.VISIBLE
