"""Actions name a pixel as (x, y); images hold it at [row, column] = [y, x], flattened by rows."""

from typing import Any, NamedTuple

from sc2agents.errors import UsageError, check_range

MIN_RESOLUTION = 8
MAX_RESOLUTION = 256
CAMERA_WIDTH = 24.0  # World units across the screen: PySC2's default.

# Integers, NumPy arrays or tensors.
Index = Any


class Size(NamedTuple):
    width: int
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        """The [rows, columns] of an image of this size."""
        return self.height, self.width

    @property
    def pixels(self) -> int:
        return self.width * self.height

    def flatten(self, x: Index, y: Index) -> Index:
        return y * self.width + x

    def unflatten(self, pixel: Index) -> tuple[Index, Index]:
        return pixel % self.width, pixel // self.width

    def __str__(self) -> str:
        return str(self.width) if self.width == self.height else f"{self.width}x{self.height}"


def parse_resolution(typed: int | str) -> Size:
    """`32` for a square screen, or `48x32` for width x height."""
    try:
        sides = [int(side) for side in str(typed).lower().split("x", 1)]
    except ValueError:
        raise UsageError(
            f"resolution must be pixels per side, such as 32, or WIDTHxHEIGHT, not {typed!r}."
        ) from None
    for side in sides:
        check_range("resolution", side, MIN_RESOLUTION, MAX_RESOLUTION)
    return Size(sides[0], sides[-1])
