"""The cell grids: what stands where, and where a building fits."""

import math

from sc2agents.sim.enums import CLIFF, FOOTPRINT, NOBODY, NONE, WALL, Result
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.geometry import cell_at, contains, round_half_up
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.unit_type import UnitType
from sc2agents.spec.view import Ground


@kernel
def blocks_at(game: Game, x: float, y: float) -> int:
    return game.blocked[cell_at(game, x, y)] + 0  # type: ignore[no-any-return]


@kernel
def footprint_at(game: Game, x: float, y: float) -> int:
    return game.footprints[cell_at(game, x, y)] + 0  # type: ignore[no-any-return]


@kernel
def is_high(game: Game, x: float, y: float) -> bool:
    return bool(game.ground[cell_at(game, x, y)] >= Ground.HIGH.value)


@kernel
def _covered_cells(shape: UnitType, x: float, y: float) -> tuple[int, int, int, int]:
    """Left, right, bottom and top, the second and the last one past the end."""
    return (
        round_half_up(x - shape.half_width),
        round_half_up(x + shape.half_width),
        round_half_up(y - shape.half_height),
        round_half_up(y + shape.half_height),
    )


@kernel
def stamp_footprint(game: Game, unit: Unit, slot: int) -> None:
    """Gives the unit's cells to `slot`: itself, what it stood on, or NOBODY."""
    shape = game.types[unit.kind]
    diagonal = shape.half_width + shape.half_height - shape.corner_cut
    left, right, bottom, top = _covered_cells(shape, unit.x, unit.y)
    for y in range(bottom, top):
        for x in range(left, right):
            game.footprints[y, x] = slot
            solid = slot != NOBODY and abs(x + 0.5 - unit.x) + abs(y + 0.5 - unit.y) < diagonal
            game.blocked[y, x] = game.blocked[y, x] & ~FOOTPRINT | FOOTPRINT * solid


@kernel
def site_at(game: Game, kind: int, x: float, y: float) -> tuple[float, float]:
    """Where a building asked for at (x, y) stands: odd sides centre on x.5, even ones on x.0."""
    shape, under = game.types[kind], footprint_at(game, x, y)
    if shape.built_on != NONE and under != NOBODY:
        return game.units[under].x, game.units[under].y
    return (
        math.floor(x - shape.half_width + 0.5) + shape.half_width,
        math.floor(y - shape.half_height + 0.5) + shape.half_height,
    )


@kernel
def check_site(game: Game, kind: int, x: float, y: float) -> Result:
    """Whether a building may be centred on (x, y). Units there are pushed aside, so don't count.

    As in the real game, it may reach over the edge of the playable area, where the ground goes on.
    """
    shape = game.types[kind]
    if not contains(game.setup.playable, x, y):
        return Result.CantBuildLocationInvalid
    if shape.built_on != NONE:
        slot = footprint_at(game, x, y)
        if slot != NOBODY and game.units[slot].kind == shape.built_on:
            return Result.Success
        return Result.CantBuildLocationInvalid
    left, right, bottom, top = _covered_cells(shape, x, y)
    if left < 0 or bottom < 0 or right > game.sizes.width or top > game.sizes.height:
        return Result.CantBuildLocationInvalid
    for row in range(bottom, top):
        for column in range(left, right):
            if game.footprints[row, column] != NOBODY or not is_buildable(game, row, column):
                return Result.CantBuildLocationInvalid
    if shape.drop_off and _crowds_resources(game, shape, x, y):
        return Result.CantBuildTooCloseToResources
    return Result.Success


@kernel
def is_buildable(game: Game, row: int, column: int) -> bool:
    is_open = game.blocked[row, column] & (WALL | CLIFF) == 0
    return bool(is_open and game.ground[row, column] != Ground.RAMP.value)


@kernel
def _crowds_resources(game: Game, shape: UnitType, x: float, y: float) -> bool:
    clearance = game.rules.resource_clearance
    for slot in game.statics:
        other = game.units[slot]
        resource = game.types[other.kind]
        if resource.contents:
            cells_x = abs(other.x - x) - shape.half_width - resource.half_width
            cells_y = abs(other.y - y) - shape.half_height - resource.half_height
            only_corner = min(cells_x, cells_y) >= clearance - 1
            if max(cells_x, cells_y) < clearance and not only_corner:
                return True
    return False
