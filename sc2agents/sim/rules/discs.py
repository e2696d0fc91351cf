"""Finds the solid units that touch a disc, a block of them at a time.

The test of a block compiles to a few vector instructions. Up to the few hundred units that a game
holds, that is quicker than a grid of neighbours, and leaves nothing to keep up between loops.
"""

import numpy as np

from sc2agents.compat.numba_kernels import lowest_bit
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.harvesting import is_working
from sc2agents.sim.state import DISCS_IN_BLOCK, Game, Unit

_BITS = 1 << np.arange(DISCS_IN_BLOCK, dtype=np.uint32)
_ROUNDING = 1e-3  # More than single precision loses on the largest ground.


@kernel
def is_solid(game: Game, unit: Unit) -> bool:
    return game.types[unit.kind].planes != 0 and not (is_working(unit) or unit.hidden)


@kernel
def gather(game: Game, spared: int) -> None:
    """Notes where they stand. Call it before `touching`."""
    count = 0
    for slot in game.movers:
        unit = game.units[slot]
        if slot != spared and is_solid(game, unit):
            unit.disc = count
            block, lane = game.discs[count // DISCS_IN_BLOCK], count % DISCS_IN_BLOCK
            block.slot[lane], block.radius[lane] = slot, unit.radius
            follow(game, unit)
            count += 1
    game.disc_count = count


@kernel
def follow(game: Game, unit: Unit) -> None:
    """For a solid unit that has moved since."""
    block, lane = game.discs[unit.disc // DISCS_IN_BLOCK], unit.disc % DISCS_IN_BLOCK
    block.x[lane], block.y[lane] = unit.x, unit.y


@kernel
def blocks(game: Game) -> int:
    return (game.disc_count + DISCS_IN_BLOCK - 1) // DISCS_IN_BLOCK


@kernel
def touching(game: Game, index: int, x: float, y: float, radius: float, own: int) -> int:
    """Those of one block, but for the disc `own`, as a mask. It may hold one that just misses."""
    block, mask = game.discs[index], np.uint32(0)
    at_x, at_y, reach = np.float32(x), np.float32(y), np.float32(radius + _ROUNDING)
    for lane in range(DISCS_IN_BLOCK):
        apart_x, apart_y = block.x[lane] - at_x, block.y[lane] - at_y
        both = block.radius[lane] + reach
        mask = np.uint32(mask | _BITS[lane] * (apart_x * apart_x + apart_y * apart_y < both * both))
    in_use = min(game.disc_count - index * DISCS_IN_BLOCK, DISCS_IN_BLOCK)
    itself = (own // DISCS_IN_BLOCK == index) << own % DISCS_IN_BLOCK
    return ((1 << in_use) - 1 - itself) & np.int64(mask)  # type: ignore[return-value]


@kernel
def take_first(game: Game, index: int, mask: int) -> tuple[int, int]:
    """The slot of the mask's first unit, and the mask without it."""
    return game.discs[index].slot[lowest_bit(mask)], mask & (mask - 1)
