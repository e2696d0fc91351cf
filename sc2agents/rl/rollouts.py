"""The steps that an algorithm collects for one update."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.rl.returns import Flags, Floats
from sc2agents.spec.batches import Arrays, concatenate, map_arrays, put, take
from sc2agents.threads import shares_of

# Arrays or tensors by name. The network's own are one level down, under "inputs".
Batch = dict[str, Any]
Steps = tuple[NDArray[np.intp], NDArray[np.intp]]  # Times and envs, to index [time, env].


@dataclass(frozen=True)
class Rollout:
    """Arrays of [time, env, ...]. The learner's envs come first, and any teacher's after them."""

    inputs: Arrays  # What the network reads. One step longer than the rest.
    first: Flags  # An episode starts here. Also one step longer.
    actions: NDArray[Any]
    rewards: NDArray[np.float32]  # Clipped, shaped and scaled as the config says.
    terminated: Flags
    truncated: Flags
    on_policy: Flags  # The learner chose the action itself.
    extras: Arrays  # What `act` returned besides actions, such as values and log_probs.
    final_inputs: Arrays  # Before the reset: a row for each of `np.nonzero(truncated)`.
    labels: NDArray[Any] | None = None  # What the teacher would have done, if it was asked,
    labelled: Flags | None = None  # and the steps for which it had an answer.
    durations: NDArray[np.int64] | None = None  # With orders: the game's steps that each took.
    shaping: NDArray[np.float32] | None = None  # Unscaled. `RewardScaler` adds it to `rewards`.

    def discounts(self, gamma: float) -> float | Floats:
        """Returns the discount from each step to the next. `gamma` is per step of the game."""
        if self.durations is None:
            return gamma
        return np.float32(gamma) ** self.durations.astype(np.float32)

    def bootstrapped(
        self, next_values: Floats, values_after: Callable[[Steps, Arrays], Floats]
    ) -> Floats:
        """Fills in and returns `next_values` at the last step and at truncations.

        `values_after(steps, inputs)` gives the values of the inputs that those steps led to. It
        always gets as many as there are envs, so that nothing has to be compiled for another size.
        """
        num_envs = next_values.shape[1]
        last_steps = np.full(num_envs, -1), np.arange(num_envs)
        next_values[-1] = values_after(last_steps, take(self.inputs, -1))
        times, envs = np.nonzero(self.truncated)
        for start in range(0, len(times), num_envs):
            rows = np.minimum(start + np.arange(num_envs), len(times) - 1)
            steps = times[rows], envs[rows]
            next_values[steps] = values_after(steps, take(self.final_inputs, rows))
        return next_values


def join_rollouts(parts: Sequence[Rollout]) -> Rollout:
    """Returns one rollout with the envs of all `parts`."""
    arrays = [
        {name: each for name, each in vars(part).items() if each is not None} for part in parts
    ]
    final_inputs = concatenate([each.pop("final_inputs") for each in arrays])
    times = np.concatenate([np.nonzero(part.truncated)[0] for part in parts])
    by_time = np.argsort(times, kind="stable")
    return Rollout(**concatenate(arrays, axis=1), final_inputs=take(final_inputs, by_time))


class RolloutBuffer:
    """Stacks `length` steps into `arrays` of [time, ...]. The first step sets their shapes."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._filled = 0
        self.arrays: Batch = {}

    def add(self, step: Batch) -> None:
        """Copies in the next step."""
        if not self._filled:
            self.arrays = map_arrays(self._allocate, step)
        put(self.arrays, self._filled, step)
        self._filled += 1

    def _allocate(self, value: NDArray[Any]) -> NDArray[Any]:
        return np.empty((self._length, *np.shape(value)), np.asarray(value).dtype)


def merge_time(array: NDArray[Any] | tf.Tensor) -> NDArray[Any] | tf.Tensor:
    """Reshapes an array or tensor from [time, env, ...] to [time * env, ...]."""
    reshape = np.reshape if isinstance(array, np.ndarray) else tf.reshape
    return reshape(array, (array.shape[0] * array.shape[1], *array.shape[2:]))


def flatten_batch(batch: Mapping[str, Any]) -> Batch:
    """Applies `merge_time` throughout. Of a hidden state, only the first step's is kept."""
    samples: Batch = map_arrays(merge_time, batch)
    if "hidden_state" in batch["inputs"]:
        samples["inputs"]["hidden_state"] = batch["inputs"]["hidden_state"][0]
    return samples


def split_batch(batch: Batch, count: int) -> list[Batch]:
    """Cuts what `flatten_batch` gives into at most `count` parts, as equal as can be.

    A recurrent network's is cut between envs. An array without a row for each sample goes to all.
    """
    samples, hidden_state = len(batch["actions"]), batch["inputs"].get("hidden_state")
    width = samples if hidden_state is None else len(hidden_state)

    def cut(array: NDArray[Any], share: slice) -> NDArray[Any]:
        array = np.asarray(array)
        if array.shape[:1] not in ((samples,), (width,)):
            return array
        return merge_time(array.reshape(len(array) // width, width, *array.shape[1:])[:, share])

    shares = shares_of(width, min(count, width))
    return [map_arrays(partial(cut, share=share), batch) for share in shares]
