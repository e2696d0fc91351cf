"""Finds the solid units near a point, and puts them in the order in which the game meets them.

They are tested a block at a time, which compiles to a few vector instructions. Up to the few
hundred units that a game holds, that is quicker than a grid, and leaves nothing to keep up.
"""

import numpy as np

from sc2agents.compat.numba_kernels import lowest_bit
from sc2agents.sim.enums import Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import DISCS_IN_BLOCK, Game, Unit

_BITS = 1 << np.arange(DISCS_IN_BLOCK, dtype=np.uint32)
_ROUNDING = 1e-4  # More than single precision loses on the largest ground.
_TIE_BREAK = 1e-6
_SQUARES = 4  # To a world unit. The game sorts neighbours by the square that they stand in.


@kernel
def is_solid(game: Game, unit: Unit) -> bool:
    """Workers on their rounds pass through others."""
    is_working = unit.order.task == Task.GATHER or unit.order.task == Task.RETURN
    return game.types[unit.kind].planes != 0 and not (is_working or unit.hidden)


@kernel
def gather(game: Game, spared: int) -> None:
    """Notes where the solid units stand, but for one. Call it before `near`."""
    count = 0
    for slot in game.movers:
        unit = game.units[slot]
        unit.disc = -1
        if slot != spared and is_solid(game, unit):
            unit.disc = count
            block, lane = game.discs[count // DISCS_IN_BLOCK], count % DISCS_IN_BLOCK
            block.slot[lane], block.radius[lane] = slot, unit.radius
            block.x[lane], block.y[lane] = unit.x, unit.y
            count += 1
    game.disc_count = count


@kernel
def note_step(game: Game, unit: Unit) -> None:
    """From now on, `near` finds this solid unit where its step would take it."""
    block, lane = game.discs[unit.disc // DISCS_IN_BLOCK], unit.disc % DISCS_IN_BLOCK
    block.x[lane], block.y[lane] = unit.x + unit.step_x, unit.y + unit.step_y


@kernel
def blocks(game: Game) -> int:
    return (game.disc_count + DISCS_IN_BLOCK - 1) // DISCS_IN_BLOCK


@kernel
def near(game: Game, index: int, x: float, y: float, radius: float, own: int) -> int:
    """A mask of the units in one block that touch the disc, or just miss it, but for disc `own`."""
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
def first(game: Game, index: int, mask: int) -> Unit:
    """The first unit of that block's mask. `mask & (mask - 1)` is the rest."""
    return game.units[game.discs[index].slot[lowest_bit(mask)]]


@kernel
def remoteness(unit: Unit, x: float, y: float) -> float:
    """The squared distance from (x, y) to the middle of the unit's square. Lots break ties."""
    apart_x = (np.floor(unit.x * _SQUARES) + 0.5) / _SQUARES - x
    apart_y = (np.floor(unit.y * _SQUARES) + 0.5) / _SQUARES - y
    return float(apart_x * apart_x + apart_y * apart_y + unit.lot * _TIE_BREAK)


@kernel
def insert(game: Game, count: int, unit: Unit, key: float) -> int:
    """Adds the unit to the first `count` of `game.neighbours`, by key. Returns the new count."""
    rows, row = game.neighbours, count
    while row and rows[row - 1].key > key:
        rows[row].key, rows[row].slot = rows[row - 1].key, rows[row - 1].slot
        row -= 1
    rows[row].key, rows[row].slot = key, unit.slot
    return count + 1
