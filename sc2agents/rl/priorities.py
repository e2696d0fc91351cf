"""Draws rows in proportion to their priorities (arXiv 1511.05952). A row of priority 0 is never."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.integer[Any]]

_EXPONENT = 0.6
_LEAST_ERROR = 1e-4


class Priorities:
    """A table with a sum per line. NumPy searches two levels faster than it walks a tree."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self._width = max(math.isqrt(len(values)) // 4, 1)
        self.values = np.pad(values, (0, -len(values) % self._width))
        self._table = self.values.reshape(-1, self._width)
        self._sums = self._table.sum(axis=1)
        self.highest = 1.0  # So far. New rows get it, so that each is soon replayed.

    def set(self, rows: Rows, values: Any) -> None:
        self.values[rows] = values
        lines = rows // self._width
        self._sums[lines] = self._table[lines].sum(axis=-1)

    def set_errors(self, rows: Rows, errors: NDArray[np.float32]) -> None:
        values = (np.abs(np.nan_to_num(errors, posinf=0, neginf=0)) + _LEAST_ERROR) ** _EXPONENT
        self.highest = max(self.highest, float(values.max()))
        self.set(rows, values)

    def draw(self, count: int, random: np.random.Generator) -> Rows:
        # Shares in (0, 1] and strict comparisons skip every entry of 0.
        across, along = 1 - random.random((2, count))
        ends = self._sums.cumsum()
        lines = ends.searchsorted(across * ends[-1])
        within = self._table[lines].cumsum(axis=1)
        columns = (within < along[:, None] * within[:, -1:]).sum(axis=1)
        return np.asarray(lines * self._width + columns)

    def importance(self, rows: Rows, correction: float) -> NDArray[np.float32]:
        """Weights of at most 1 that undo the bias of drawing, fully if `correction` is 1."""
        values = self.values[rows]
        return np.array((values.min() / values) ** correction, np.float32)
