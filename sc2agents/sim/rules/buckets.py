"""Lists the mobile units by square of the map, so that finding neighbours takes constant time."""

from sc2agents.sim.enums import NOBODY, NONE
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import BUCKET_SIDE, Game, Unit


@kernel
def _index(coordinate: float, count: int) -> int:
    return min(max(int(coordinate / BUCKET_SIDE), 0), count - 1)


@kernel
def around(game: Game, x: float, y: float, radius: float) -> tuple[range, range]:
    """The rows and columns of the buckets that hold whatever could touch this disc."""
    reach, rows, columns = radius + game.widest, game.sizes.bucket_rows, game.sizes.bucket_columns
    return (
        range(_index(y - reach, rows), _index(y + reach, rows) + 1),
        range(_index(x - reach, columns), _index(x + reach, columns) + 1),
    )


@kernel
def refile(game: Game, unit: Unit) -> None:
    """Moves the unit to the bucket where it now stands."""
    row, column = _index(unit.y, game.sizes.bucket_rows), _index(unit.x, game.sizes.bucket_columns)
    bucket = row * game.sizes.bucket_columns + column
    if bucket != unit.bucket:
        take_out(game, unit)
        unit.bucket, unit.next_in_bucket = bucket, game.buckets[row, column]
        game.buckets[row, column] = unit.slot


@kernel
def take_out(game: Game, unit: Unit) -> None:
    if unit.bucket == NONE:
        return
    row, column = divmod(unit.bucket, game.sizes.bucket_columns)
    slot = game.buckets[row, column] + 0
    if slot == unit.slot:
        game.buckets[row, column] = unit.next_in_bucket
    else:
        while game.units[slot].next_in_bucket != unit.slot:
            slot = game.units[slot].next_in_bucket
        game.units[slot].next_in_bucket = unit.next_in_bucket
    unit.bucket, unit.next_in_bucket = NONE, NOBODY
