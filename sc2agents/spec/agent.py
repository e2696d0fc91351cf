"""What plays a batch of games, be it a script or a network."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.batches import Nested


class Agent(Protocol):
    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        """One action per game. `first` marks the games whose episode has just begun."""
        ...


class Thought(NamedTuple):
    """What a network made of one step of one game."""

    measure: str  # Of `weights`: "probability" or "Q-value".
    choices: list[str]
    weights: NDArray[np.float32]  # For each choice; not finite for one that has none.
    value: float
    heat: NDArray[np.float32] | None  # By flattened pixel, if the action has a point.


@runtime_checkable
class Explaining(Protocol):
    def explain(self) -> Thought:
        """About the last action of the first game."""
        ...
