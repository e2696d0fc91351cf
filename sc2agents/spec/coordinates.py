"""Actions name a pixel as (x, y); images hold it at [row, column] = [y, x], flattened by rows."""

from typing import Any, NamedTuple

from sc2agents.errors import UsageError, check_range

MIN_RESOLUTION = 8
MAX_RESOLUTION = 256
CAMERA_WIDTH = 24.0  # World units across the screen: PySC2's default.

# Integers, NumPy arrays or tensors.
Index = Any


class Size(NamedTuple):
    """An image's size in pixels."""

    width: int
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        """The [rows, columns] of an image of this size."""
        return self.height, self.width

    @property
    def pixels(self) -> int:
        """The number of pixels."""
        return self.width * self.height

    def flatten(self, x: Index, y: Index) -> Index:
        """Returns the index of pixel (x, y) in an image that is flattened by rows."""
        return y * self.width + x

    def unflatten(self, pixel: Index) -> tuple[Index, Index]:
        """Returns (x, y) of such an index."""
        return pixel % self.width, pixel // self.width

    def __str__(self) -> str:
        return str(self.width) if self.width == self.height else f"{self.width}x{self.height}"


def parse_resolution(typed: int | str) -> Size:
    """Returns the size of `32`, a square screen, or of `48x32`, which is width x height."""
    try:
        sides = [int(side) for side in str(typed).lower().split("x", 1)]
    except ValueError:
        raise UsageError(
            f"resolution must be pixels per side, such as 32, or WIDTHxHEIGHT, not {typed!r}."
        ) from None
    for side in sides:
        check_range("resolution", side, MIN_RESOLUTION, MAX_RESOLUTION)
    return Size(sides[0], sides[-1])
