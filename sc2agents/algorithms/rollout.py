"""What a pool of games hands to a learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.returns import Floats
from sc2agents.spec.batches import Nested, map_arrays, take


def merge_time(arrays: Nested) -> Nested:
    """From [time, game, ...] to [sample, ...]."""
    return map_arrays(lambda array: array.reshape(-1, *array.shape[2:]), arrays)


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
    cut_inputs: dict[int, Nested]  # By time of a truncation: the inputs before the restart.
    notes: dict[str, NDArray[Any]]  # Whatever the learner noted while acting.
    learners: int
    labelled: NDArray[np.bool_] | None = None  # The steps whose labels count, if not all.

    @property
    def on_policy(self) -> NDArray[np.bool_]:
        """The steps that the learner chose itself."""
        steps, games = self.rewards.shape
        return np.tile(np.arange(games) < self.learners, (steps, 1))

    def bootstrapped(
        self, next_values: Floats, values_after: Callable[[int, Nested], Floats]
    ) -> Floats:
        """Fills in `next_values` where play breaks off: after the last step, and at truncations."""
        next_values[-1] = values_after(-1, take(self.inputs, -1))
        for step, inputs in self.cut_inputs.items():
            cut = self.truncated[step]
            next_values[step, cut] = values_after(step, inputs)[cut]
        return next_values
