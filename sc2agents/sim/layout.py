"""Where in a game's bytes its tables lie, and how a scenario is written into them."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.compat.numba_instructions import LANES
from sc2agents.sim.enums import NOBODY
from sc2agents.sim.records import Table, dtype_of, fill, marked
from sc2agents.sim.state import MAX_ORDERS, Game

if TYPE_CHECKING:
    from sc2agents.sim.scenarios import Scenario

TABLES: dict[str, Table] = marked(Game, Table)
_OFFSETS = np.dtype([(name, np.int64) for name in TABLES])
_FIELDS = dtype_of(Game)
HEADER = np.dtype(
    [*((name, _FIELDS[name]) for name in _FIELDS.names or ()), ("offsets", _OFFSETS)], align=True
)
_MAX_SHOTS = 512
_ALIGNMENT = 8


def position_of(*path: str) -> int:
    """Of a field of the header, in bytes."""
    position = 0
    record: Any = HEADER
    for name in path:
        record, offset = record.fields[name][:2]
        position += offset
    return position


class Layout:
    def __init__(self, scenario: "Scenario", capacity: int | None = None) -> None:
        self._scenario, capacity = scenario, capacity or scenario.capacity
        width, height = scenario.size
        self._sizes = {
            "capacity": capacity,
            "width": width,
            "height": height,
            "cells": width * height,
            "discs": capacity + LANES,
            "disc_rows": 3,  # x, y and radius.
            "queue": MAX_ORDERS - 1,
            # Not by `capacity`, on which a game's course must not depend.
            "shots": min(4 * scenario.capacity + 16, _MAX_SHOTS),
            "news": 2 * capacity,
            "kinds": len(scenario.types),
        } | {name: len(table) for name, table in scenario.script.items()}
        fields = {name: (HEADER[name], position_of(name)) for name in HEADER.names or ()}
        end = HEADER.itemsize
        for name, table in TABLES.items():
            rows = np.dtype((dtype_of(table.row), tuple(self._sizes[n] for n in table.shape)))
            fields[name] = rows, end
            end += math.ceil(rows.itemsize / _ALIGNMENT) * _ALIGNMENT
            if table.changes:
                self.changing_bytes = end  # A snapshot is these first bytes.
        self._offsets = {name: fields[name][1] for name in TABLES}
        formats, offsets = zip(*fields.values(), strict=True)
        self.dtype: np.dtype[Any] = np.dtype(
            {"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": end}
        )

    def configure(self, games: NDArray[np.void]) -> None:
        """Writes onto zeros, and leaves alone the pages that no unit may ever use."""
        scenario = self._scenario
        fill(games, {"sizes": self._sizes, "offsets": self._offsets, "setup": scenario.setup})
        fill(games, scenario.script | scenario.terrain.grids())
        fill(games, {"types": scenario.types, "rules": scenario.rules})
        games["footprints"] = NOBODY


def game_bytes(scenario: "Scenario") -> int:
    """The memory that one game of the batched simulator can take."""
    return Layout(scenario).dtype.itemsize
