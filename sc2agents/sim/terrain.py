"""The cell grids: what stands where, and where a building fits."""

import math

from sc2agents.sim.enums import NOBODY, Kind, Result
from sc2agents.sim.geometry import cell_of, contains, has_footprint, round_half_up
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import MAP_SIZE, Game, Unit, UnitType


@kernel
def covered_cells(shape: UnitType, x: float, y: float) -> tuple[int, int, int, int]:
    """Left, right, bottom and top, the second and the last one past the end."""
    return (
        max(round_half_up(x - shape.half_width), 0),
        min(round_half_up(x + shape.half_width), MAP_SIZE),
        max(round_half_up(y - shape.half_height), 0),
        min(round_half_up(y + shape.half_height), MAP_SIZE),
    )


@kernel
def rebuild_grids(game: Game) -> None:
    for y in range(MAP_SIZE):
        for x in range(MAP_SIZE):
            game.footprints[y, x] = NOBODY
            game.blocked[y, x] = not contains(game.setup.playable, x + 0.5, y + 0.5)
    game.obstacles = 0
    for slot in game.statics.slots[: game.statics.count]:
        unit = game.units[slot]
        if has_footprint(game.types[unit.kind]) and not unit.hidden:
            game.obstacles += 1
            _stamp_footprint(game, unit)


@kernel
def _stamp_footprint(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    diagonal = shape.half_width + shape.half_height - shape.corner_cut
    left, right, bottom, top = covered_cells(shape, unit.x, unit.y)
    for y in range(bottom, top):
        for x in range(left, right):
            game.footprints[y, x] = unit.slot
            if abs(x + 0.5 - unit.x) + abs(y + 0.5 - unit.y) < diagonal:
                game.blocked[y, x] = True


@kernel
def footprint_at(game: Game, x: float, y: float) -> int:
    return game.footprints[cell_of(y), cell_of(x)] + 0  # type: ignore[no-any-return]


@kernel
def snap_to_grid(coordinate: float, half_size: float) -> float:
    """Odd footprints centre on x.5, even ones on whole numbers."""
    return math.floor(coordinate - half_size + 0.5) + half_size


@kernel
def check_site(game: Game, kind: int, x: float, y: float) -> Result:
    """Whether a building may be centred on (x, y). Units there are pushed aside, so don't count."""
    if kind == Kind.Refinery:
        slot = footprint_at(game, x, y)
        if slot != NOBODY and game.units[slot].kind == Kind.VespeneGeyser:
            return Result.Success
        return Result.CantBuildLocationInvalid
    shape, playable = game.types[kind], game.setup.playable
    if not (
        contains(playable, x - shape.half_width, y - shape.half_height)
        and contains(playable, x + shape.half_width, y + shape.half_height)
    ):
        return Result.CantBuildLocationInvalid
    left, right, bottom, top = covered_cells(shape, x, y)
    for cell_y in range(bottom, top):
        for cell_x in range(left, right):
            if game.footprints[cell_y, cell_x] != NOBODY:
                return Result.CantBuildLocationInvalid
    if kind == Kind.CommandCenter and _crowds_resources(game, shape, x, y):
        return Result.CantBuildTooCloseToResources
    return Result.Success


@kernel
def _crowds_resources(game: Game, shape: UnitType, x: float, y: float) -> bool:
    clearance = game.rules.resource_clearance
    for slot in game.statics.slots[: game.statics.count]:
        other = game.units[slot]
        resource = game.types[other.kind]
        if resource.contents:
            cells_x = abs(other.x - x) - shape.half_width - resource.half_width
            cells_y = abs(other.y - y) - shape.half_height - resource.half_height
            only_corner = min(cells_x, cells_y) >= clearance - 1
            if max(cells_x, cells_y) < clearance and not only_corner:
                return True
    return False
