"""The coordinates of the raw interface, which a client may have cropped to the playable area."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.single import Point
from sc2agents.spec.view import Ground

if TYPE_CHECKING:
    from s2clientprotocol.common_pb2 import Point as Point3D
    from s2clientprotocol.common_pb2 import Point2D

_HEIGHTS = {Ground.RAMP: 9.0, Ground.HIGH: 10.0, Ground.CLIFF: 10.0}
_LOW_GROUND = 8.0  # As recorded.
_HEIGHT_ZERO, _HEIGHT_STEPS = 127, 8  # How clients of game 4.10 read a height.
_FAR = 1e4  # Beyond any map, yet a cell that an integer can hold.


def reported_area(scenario: Scenario) -> tuple[int, int, int, int]:
    """Left, right, bottom and top of what the protocol calls the playable area."""
    left, right, bottom, top = scenario.terrain.bounds
    return math.floor(left), math.ceil(right), math.floor(bottom), math.ceil(top)


class RawFrame:
    """Converts points and grids between the engine's coordinates and the client's."""

    def __init__(self, scenario: Scenario, cropped: bool) -> None:
        whole = 0, scenario.size[0], 0, scenario.size[1]
        self.left, right, self.bottom, top = reported_area(scenario) if cropped else whole
        self.size = right - self.left, top - self.bottom
        self._cells = slice(self.bottom, top), slice(self.left, right)
        levels = np.array([_HEIGHTS.get(ground, _LOW_GROUND) for ground in Ground])
        self.heights = levels[scenario.terrain.ground]  # [y, x] of the whole map.
        self.height_bytes = _HEIGHT_ZERO + _HEIGHT_STEPS * self.heights

    def read(self, point: "Point2D") -> Point | None:
        """Returns a client's point in the engine's coordinates, or None if it is not finite."""
        if not math.isfinite(point.x + point.y):
            return None
        x, y = (min(max(value, -_FAR), _FAR) for value in (point.x, point.y))
        return x + self.left, y + self.bottom

    def write(self, point: "Point2D", x: float, y: float) -> None:
        """Sets the client's `point` to the engine's (x, y)."""
        point.x, point.y = x - self.left, y - self.bottom

    def write_on_ground(self, point: "Point3D", x: float, y: float, altitude: float = 0.0) -> None:
        """Like `write`, with the height of the ground plus `altitude` as z."""
        rows, columns = self.heights.shape
        height = self.heights.item(min(max(int(y), 0), rows - 1), min(max(int(x), 0), columns - 1))
        point.x, point.y, point.z = x - self.left, y - self.bottom, height + altitude

    def grid(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Crops a grid, [y, x], and pads it so that its bits fill whole bytes for python-sc2."""
        cells = cells[self._cells]
        return np.pad(cells, ((0, 0), (0, -cells.shape[1] % 8))) if cells.size % 8 else cells
