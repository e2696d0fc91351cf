"""The replay memory. It stores each step's inputs once, with the images compressed.

Each game writes to a ring of its own, so the row after a step's holds the inputs that it led to.
Where play broke off, those inputs stay in a row that is no step, and has a priority of 0.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.rl.priorities import Priorities, Rows
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.batches import Arrays, Nested, prefixed, section, take


class _Images:
    """Indexed like an array. Feature layers are mostly empty, and shrink many times over."""

    def __init__(self, rows: int, example: NDArray[Any]) -> None:
        self._example = np.zeros_like(example)
        self._packed = np.full(rows, b"", object)

    def __setitem__(self, rows: Rows, images: NDArray[Any]) -> None:
        self._packed[rows] = [zlib.compress(image.tobytes(), 1) for image in images]

    def __getitem__(self, rows: Rows) -> NDArray[Any]:
        unpacked = b"".join(map(zlib.decompress, self._packed[rows]))
        return np.frombuffer(unpacked, self._example.dtype).reshape(-1, *self._example.shape)

    def state(self) -> Arrays:
        return {
            "example": self._example,
            "bytes": np.frombuffer(b"".join(self._packed), np.uint8),
            "ends": np.cumsum(list(map(len, self._packed))),
        }

    @classmethod
    def restored(cls, state: Arrays) -> "_Images":
        images = cls(len(state["ends"]), state["example"])
        images._packed[:] = [row.tobytes() for row in np.split(state["bytes"], state["ends"][:-1])]
        return images


class Replay:
    """Takes its shapes, and the number of games, from the first rollout."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._inputs: dict[str, Any] = {}
        self._steps: Arrays = {}  # rewards, terminated, and whatever `add` was given.
        self._continues = False  # Whether the next rollout starts from the newest inputs.

    def _allocate(self, inputs: Nested, steps: Arrays, games: int) -> None:
        self._ring = max(self._capacity // games, 2)
        rows = self._ring * games
        self._heads: Rows = np.arange(games) * self._ring  # The rows of the newest inputs.
        self.priorities = Priorities(np.zeros(rows))
        self._steps = {name: np.zeros(rows, values.dtype) for name, values in steps.items()}
        for key, example in take(inputs, (0, 0)).items():
            self._inputs[key] = (
                _Images(rows, example)
                if example.ndim > 1
                else np.zeros((rows, *example.shape), example.dtype)
            )

    def _after(self, rows: Rows) -> Rows:
        return np.where((rows + 1) % self._ring, rows + 1, rows + 1 - self._ring)

    def _write_inputs(self, rows: Rows, inputs: Nested) -> None:
        self.priorities.set(rows, 0.0)
        for key, store in self._inputs.items():
            store[rows] = inputs[key]

    def add(self, rollout: Rollout, choices: Arrays) -> None:
        """Every call gives the same keys of `choices`, so that no row keeps an older step's."""
        steps = choices | {"rewards": rollout.rewards, "terminated": rollout.terminated}
        if not self._steps:
            self._allocate(rollout.inputs, steps, rollout.rewards.shape[1])
        if not self._continues:
            self._write_inputs(self._heads, take(rollout.inputs, 0))
            self._continues = True
        for time, cut in enumerate(rollout.truncated):
            for name, store in self._steps.items():
                store[self._heads] = steps[name][time]
            self.priorities.set(self._heads, self.priorities.highest)
            self._heads = self._after(self._heads)
            if time in rollout.cut_inputs:
                self._write_inputs(self._heads[cut], take(rollout.cut_inputs[time], cut))
                self._heads[cut] = self._after(self._heads[cut])
            self._write_inputs(self._heads, take(rollout.inputs, time + 1))

    def transitions(self, rows: Rows, nsteps: int, gamma: float) -> dict[str, Any]:
        """Up to `nsteps` of discounted rewards from each row, and the state to bootstrap from."""
        rewards, discounts = np.zeros(len(rows), np.float32), np.ones(len(rows), np.float32)
        ends, going = rows, np.ones(len(rows), bool)
        for _ in range(nsteps):
            rewards += going * discounts * self._steps["rewards"][ends]
            discounts[going] *= gamma * ~self._steps["terminated"][ends[going]]
            ends = np.where(going, self._after(ends), ends)
            going &= (discounts > 0) & (self.priorities.values[ends] > 0)
        steps = {name: self._steps[name][rows] for name in self._steps.keys() - {"terminated"}}
        return steps | {
            "inputs": take(self._inputs, rows),
            "next_inputs": take(self._inputs, ends),
            "rewards": rewards,
            "discounts": discounts,
        }

    def state(self) -> Arrays:
        if not self._steps:
            return {}
        state = prefixed("steps", self._steps) | {
            "heads": self._heads,
            "priorities": self.priorities.values[: len(self._steps["rewards"])],
            "highest": np.array(self.priorities.highest),
        }
        for key, store in self._inputs.items():
            if isinstance(store, _Images):
                state |= prefixed(f"images/{key}", store.state())
            else:
                state[f"vectors/{key}"] = store
        return state

    def restore(self, state: Arrays, games_go_on: bool = False) -> None:
        if not state:
            return
        self._steps, self._inputs = section("steps", state), section("vectors", state)
        for key in {name.split("/")[0] for name in section("images", state)}:
            self._inputs[key] = _Images.restored(section(f"images/{key}", state))
        self.priorities = Priorities(state["priorities"])
        self.priorities.highest = float(state["highest"])
        self._ring = len(state["priorities"]) // len(state["heads"])
        self._heads, self._continues = state["heads"], True
        if not games_go_on:
            self.break_off()

    def break_off(self) -> None:
        """The games start afresh, so the newest inputs stay as places where play broke off."""
        if self._continues:
            self._heads, self._continues = self._after(self._heads), False
