"""The order in which units take their turns, which is also the order in which they are listed.

A new unit goes to the front. After each loop, every unit in turn moves to the front with a chance
of a half. So a short time after a spawn the order is far from uniform, and teams that were trained
on the real game count on that, since SMAC numbers its enemies by it.

`game.turns` holds the front last, so that a unit which is made during a loop moves no other.
"""

from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance
from sc2agents.sim.state import Game

_COINS_IN_DRAW = 64


@kernel
def positions(game: Game) -> range:
    """In `game.turns`, from the first unit's to the last's."""
    return range(game.unit_count - 1, -1, -1)


@kernel
def join(game: Game, slot: int) -> None:
    """For a unit that `unit_count` already counts."""
    game.turns[game.unit_count - 1] = slot


@kernel
def leave(game: Game, slot: int) -> None:
    """For a unit that `unit_count` still counts."""
    kept = 0
    for position in range(game.unit_count):
        game.turns[kept] = game.turns[position]
        kept += game.turns[position] != slot


@kernel
def reshuffle(game: Game) -> None:
    order, promoted = game.turns, game.listing
    ahead, behind, coins = 0, 0, 0
    for position in range(game.unit_count):
        if position % _COINS_IN_DRAW == 0:
            coins = chance.bits(game)
        slot, heads = order[position], coins & 1
        promoted[ahead] = order[behind] = slot  # Without a branch, which no CPU could predict.
        ahead, behind, coins = ahead + heads, behind + 1 - heads, coins >> 1
    for position in range(ahead):
        order[behind + position] = promoted[ahead - 1 - position]
