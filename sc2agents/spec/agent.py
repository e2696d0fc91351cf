"""What plays a batch of games, be it a script or a network."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.batches import Nested


class Agent(Protocol):
    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        """One action per game. `first` marks the games whose episode has just begun."""
        ...
