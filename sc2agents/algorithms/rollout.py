"""What a pool of games hands to a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.batches import Nested


@dataclass(frozen=True)
class Rollout:
    """Arrays are [time, game]. The learner's games come first, the script's after them."""

    inputs: Nested  # What the network reads. One step longer than the rest.
    first: NDArray[np.bool_]  # The episode has just begun. Also one step longer.
    actions: NDArray[Any]
    labels: NDArray[Any] | None  # What the script would have done, if it was asked.
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    cut_inputs: dict[
        int, Nested
    ]  # By time: the inputs before restarts, if a game was truncated then.
    notes: dict[str, NDArray[Any]]  # Whatever the learner noted while acting.
    learners: int

    @property
    def on_policy(self) -> NDArray[np.bool_]:
        """The steps that the learner chose itself."""
        steps, games = self.rewards.shape
        return np.tile(np.arange(games) < self.learners, (steps, 1))
