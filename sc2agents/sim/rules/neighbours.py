"""Finds the solid units near a point, and puts them in the order in which the game meets them.

They are all tested, with vector instructions. Up to the few hundred units that a game holds, that
is quicker than a grid, and leaves nothing to keep up.
"""

import numpy as np

from sc2agents.compat.numba_instructions import LANES, overlapping, take_lowest_bit
from sc2agents.sim.enums import Task
from sc2agents.sim.jit import inlined, kernel
from sc2agents.sim.state import Game, Unit

_X, _Y, _RADIUS = range(3)  # The rows of `Game.discs`.
_BLOCK = 64  # The discs in one mask.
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
    discs, count = game.discs, 0
    for slot in game.movers:
        unit = game.units[slot]
        unit.disc = -1
        if slot != spared and is_solid(game, unit):
            unit.disc = count
            game.disc_slots[count], discs[_RADIUS, count] = slot, unit.radius
            discs[_X, count], discs[_Y, count] = unit.x, unit.y
            count += 1
    game.disc_count = count
    for spare in range(LANES):  # The last vector reads these too.
        discs[_X, count + spare] = np.inf


@kernel
def note_step(game: Game, unit: Unit) -> None:
    """From now on, `near` finds this solid unit where its step would take it."""
    disc = np.uint64(unit.disc)  # So that Numba need not allow for a negative index.
    game.discs[_X, disc], game.discs[_Y, disc] = unit.x + unit.step_x, unit.y + unit.step_y


@kernel
def blocks(game: Game) -> range:
    """The first disc of each."""
    return range(0, game.disc_count, _BLOCK)


@inlined
def near(game: Game, block: int, x: float, y: float, radius: float, own: int) -> int:
    """A mask of the units in one block that touch the disc, or just miss it, but for disc `own`."""
    mask, lane, disc = 0, 0, (x, y, radius + _ROUNDING)
    while lane < min(game.disc_count - block, _BLOCK):
        mask |= overlapping(game.discs, block + lane, disc) << lane
        lane += LANES
    own_lane = own & (_BLOCK - 1)
    return mask & ~((block + own_lane == own) << own_lane)


@kernel
def take_first(game: Game, block: int, mask: int) -> tuple[int, int]:
    """The slot of the first unit in that block's mask, and the mask of the rest."""
    lane, rest = take_lowest_bit(mask)
    return game.disc_slots[block + lane], rest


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
