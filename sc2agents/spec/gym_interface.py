"""What a network sees and does in a Gymnasium env."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray


@dataclass(frozen=True)
class GymInterface:
    """An action is one row: an index for each of `choices`, or else `controls` numbers."""

    shape: tuple[int, ...]  # A vector of floats, or [row, column, channel] of bytes.
    choices: tuple[int, ...]
    controls: int

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "GymInterface":
        return cls(tuple(stored["shape"]), tuple(stored["choices"]), stored["controls"])

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    def empty_observation(self, *batch: int) -> NDArray[Any]:
        return np.empty(batch + self.shape, np.uint8 if self.is_image else np.float32)

    def observation_space(self) -> spaces.Space[Any]:
        if self.is_image:
            return spaces.Box(0, 255, self.shape, np.uint8)
        return spaces.Box(-np.inf, np.inf, self.shape)

    def action_space(self) -> spaces.Space[Any]:
        if self.choices:
            return spaces.MultiDiscrete(list(self.choices))
        return spaces.Box(-np.inf, np.inf, (self.controls,))
