"""What plays a batch of envs, be it a script or a network."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.batches import Nested


class Agent(Protocol):
    """Anything that chooses actions for a batch of envs."""

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        """Returns an action for each env. `first`, [env], marks each episode's first step."""
        ...


class Thought(NamedTuple):
    """What a network made of one step of one env, for the viewer."""

    measure: str  # Of `weights`: "probability" or "Q-value".
    choices: list[str]
    weights: NDArray[np.float32]  # For each choice; not finite for one that has none.
    value: float
    heat: NDArray[np.float32] | None  # By flattened pixel, if the action has a point.


@runtime_checkable
class Explaining(Protocol):
    """An agent that can say what it made of its last observation."""

    def explain(self) -> Thought:
        """Returns its thought about the last action of the first env."""
        ...
