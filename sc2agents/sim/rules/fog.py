"""What the player can see, cell by cell."""

import math

from sc2agents.sim.enums import ENEMY, PLAYER, Sight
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
    for position in range(game.own_count):
        unit = game.units[game.fighters[position]]
        row, column = cell_at(game, unit.x, unit.y)
        key = (key * 4099 + row * MAX_SIDE + column + 1) & 0xFFFF_FFFF_FFFF
    if key == game.vision_key:
        return
    game.vision_key, cells = key, game.sight.flat
    for cell in range(game.sizes.cells):
        cells[cell] = min(cells[cell], Sight.EXPLORED.value)
    for position in range(game.own_count):
        _reveal_around(game, game.units[game.fighters[position]])


@kernel
def _reveal_around(game: Game, unit: Unit) -> None:
    shape, area = game.types[unit.kind], game.setup.playable
    reach = shape.sight + game.rules.vision_margin
    looks_down = _looks_down(game, unit)
    y, x = cell_at(game, unit.x, unit.y)
    bottom, top = _within(y, int(reach), area.bottom, area.top)
    for row in range(bottom, top):
        left, right = _within(x, int(math.sqrt(reach**2 - (row - y) ** 2)), area.left, area.right)
        if looks_down or not game.setup.has_high_ground:
            game.sight[row, left:right].fill(Sight.VISIBLE.value)
            continue
        for column in range(left, right):
            if game.ground[row, column] < Ground.HIGH.value:
                game.sight[row, column] = Sight.VISIBLE.value


@kernel
def _within(middle: int, reach: int, low: float, high: float) -> tuple[int, int]:
    """The range of cells round `middle` whose centres lie from `low` to `high`."""
    return max(middle - reach, math.ceil(low - 0.5)), min(middle + reach + 1, int(high + 0.5))


@kernel
def is_seen(game: Game, unit: Unit) -> bool:
    if unit.hidden:
        return False
    if unit.owner != ENEMY:
        return True
    return bool(game.sight[cell_at(game, unit.x, unit.y)] == Sight.VISIBLE.value)


@kernel
def can_see(game: Game, owner: int, unit: Unit) -> bool:
    """Whether that side has the unit in sight. Only the player's sight is kept cell by cell."""
    if not game.setup.fog or unit.owner == owner:
        return True
    if owner == PLAYER:
        return is_seen(game, unit)
    stands_high = is_high(game, unit.x, unit.y) and not game.types[unit.kind].flying
    for position in range(game.own_count, game.fighter_count):
        watcher = game.units[game.fighters[position]]
        reach = game.types[watcher.kind].sight + game.rules.vision_margin
        is_near = (unit.x - watcher.x) ** 2 + (unit.y - watcher.y) ** 2 <= reach**2
        if is_near and (not stands_high or _looks_down(game, watcher)):
            return True
    return False


@kernel
def _looks_down(game: Game, unit: Unit) -> bool:
    """High ground is seen only from high ground, or from the air."""
    shape = game.types[unit.kind]
    return shape.flying or shape.climbs or is_high(game, unit.x, unit.y)
