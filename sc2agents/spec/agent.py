"""What plays a batch of envs, be it a script or a network."""

from collections.abc import Mapping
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
    choices: list[str]  # Empty for a team, whose choices are SMAC's actions.
    weights: NDArray[np.float32]  # [choice], or a team's [agent, action]. Not finite if unknown.
    value: float
    heat: NDArray[np.float32] | None = None  # By flattened pixel, if the action has a point.
    # For each head that a policy used, the probability of its choice, given the choices before.
    parts: Mapping[str, float] = {}


@runtime_checkable
class Explaining(Protocol):
    """An agent that can say what it made of its last observation."""

    def explain(self) -> Thought:
        """Returns its thought about the last action of the first env."""
        ...
