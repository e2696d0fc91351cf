"""Replay buffers: one of prioritised steps for DQN, and one of whole episodes for teams."""

import math
import zlib
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.rl.rollouts import Batch, Rollout
from sc2agents.spec.batches import Arrays, prefixed, section, take

Indices = NDArray[np.integer[Any]]
Records = NDArray[np.void]  # A structured array, with a row for each step.

_ALPHA = 0.6  # The exponent that turns a TD error into a priority.
_MIN_ERROR = 1e-4
_HALF_PRECISION = ("observation", "state")  # Within -1..1, where 16 bits are good to 0.0005.


class Priorities:
    """Samples rows in proportion to their priorities (arXiv 1511.05952), and never one of 0.

    In place of a sum tree there is a table with a sum for each line. NumPy searches those two
    levels faster than it walks a tree.
    """

    def __init__(self, values: NDArray[np.float64]) -> None:
        self._width = max(math.isqrt(len(values)) // 4, 1)
        self.values = np.pad(values, (0, -len(values) % self._width))
        self._table = self.values.reshape(-1, self._width)
        self._sums = self._table.sum(axis=1)
        self.highest = 1.0  # So far. New rows get it, so that each is soon replayed.

    def set(self, rows: Indices, values: float | NDArray[np.floating[Any]]) -> None:
        """Sets the priorities of `rows`."""
        self.values[rows] = values
        lines = rows // self._width
        self._sums[lines] = self._table[lines].sum(axis=-1)

    def set_errors(self, rows: Indices, td_errors: NDArray[np.float32]) -> None:
        """Sets the priorities of `rows` from their TD errors."""
        values = (np.abs(np.nan_to_num(td_errors, posinf=0, neginf=0)) + _MIN_ERROR) ** _ALPHA
        self.highest = max(self.highest, float(values.max()))
        self.set(rows, values)

    def sample(self, count: int, random: np.random.Generator) -> Indices:
        """Returns `count` rows, drawn with replacement."""
        # Shares in (0, 1] and strict comparisons skip every entry of 0.
        across, along = 1 - random.random((2, count))
        ends = self._sums.cumsum()
        lines = ends.searchsorted(across * ends[-1])
        within = self._table[lines].cumsum(axis=1)
        columns = (within < along[:, None] * within[:, -1:]).sum(axis=1)
        return np.asarray(lines * self._width + columns)

    def importance_weights(self, rows: Indices, beta: float) -> NDArray[np.float32]:
        """Returns weights of at most 1 that undo the bias of sampling, fully if `beta` is 1."""
        values = self.values[rows]
        return np.array((values.min() / values) ** beta, np.float32)


class _CompressedImages:
    """Indexed like an array. Feature layers are mostly empty, and shrink many times over."""

    def __init__(self, rows: int, example: NDArray[Any]) -> None:
        self._example = np.zeros_like(example)
        self._packed = np.full(rows, b"", object)

    def __setitem__(self, rows: Indices, images: NDArray[Any]) -> None:
        self._packed[rows] = [zlib.compress(image.tobytes(), 1) for image in images]

    def __getitem__(self, rows: Indices) -> NDArray[Any]:
        unpacked = b"".join(map(zlib.decompress, self._packed[rows]))
        return np.frombuffer(unpacked, self._example.dtype).reshape(-1, *self._example.shape)

    def state(self) -> Arrays:
        return {
            "example": self._example,
            "bytes": np.frombuffer(b"".join(self._packed), np.uint8),
            "ends": np.cumsum(list(map(len, self._packed))),
        }

    @classmethod
    def restored(cls, state: Arrays) -> "_CompressedImages":
        images = cls(len(state["ends"]), state["example"])
        images._packed[:] = [row.tobytes() for row in np.split(state["bytes"], state["ends"][:-1])]
        return images


class ReplayBuffer:
    """Keeps the latest `capacity` steps. The first rollout sets the shapes and the number of envs.

    Each env writes to a ring of its own, so the row after a step's holds the inputs that it led to,
    and inputs are stored only once. The final inputs of a truncated episode take a row that is no
    step, and has a priority of 0.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._inputs: dict[str, NDArray[Any] | _CompressedImages] = {}
        self._steps: Arrays = {}  # rewards, terminated, and whatever `add` was given.
        self._heads: Indices = np.zeros(0, int)  # For each env, the row of its newest inputs.
        self._continues = False  # Whether the next rollout starts from the newest inputs.

    def add(self, rollout: Rollout, choices: Arrays) -> None:
        """Stores a rollout with its `choices`, [time, env], whose keys must never change."""
        steps = choices | {"rewards": rollout.rewards, "terminated": rollout.terminated}
        if not self._steps:
            self._allocate(rollout.inputs, steps, num_envs=rollout.rewards.shape[1])
        if not self._continues:
            self._write_inputs(self._heads, take(rollout.inputs, 0))
            self._continues = True
        truncation_times = np.nonzero(rollout.truncated)[0]
        for time, truncated in enumerate(rollout.truncated):
            for name, store in self._steps.items():
                store[self._heads] = steps[name][time]
            self.priorities.set(self._heads, self.priorities.highest)
            self._heads = self._next_rows(self._heads)
            if truncated.any():
                final_inputs = take(rollout.final_inputs, truncation_times == time)
                self._write_inputs(self._heads[truncated], final_inputs)
                self._heads[truncated] = self._next_rows(self._heads[truncated])
            self._write_inputs(self._heads, take(rollout.inputs, time + 1))

    def transitions(self, rows: Indices, nsteps: int, gamma: float) -> Batch:
        """Returns the n-step transition from each row, as arrays of [row, ...].

        Beside what `add` was given, it has `inputs`, the discounted `rewards` of up to `nsteps`
        steps, the `next_inputs` after those, and the `discounts` of their value, 0 if terminated.
        """
        rewards = np.zeros(len(rows), np.float32)
        discounts = np.ones(len(rows), np.float32)
        going = np.ones(len(rows), bool)
        ends = rows
        for _ in range(nsteps):
            rewards += going * discounts * self._steps["rewards"][ends]
            discounts[going] *= gamma * ~self._steps["terminated"][ends[going]]
            ends = np.where(going, self._next_rows(ends), ends)
            going &= (discounts > 0) & (self.priorities.values[ends] > 0)
        steps = {name: self._steps[name][rows] for name in self._steps.keys() - {"terminated"}}
        return steps | {
            "inputs": take(self._inputs, rows),
            "next_inputs": take(self._inputs, ends),
            "rewards": rewards,
            "discounts": discounts,
        }

    def truncate_episodes(self) -> None:
        """Ends the episodes under way, for when the envs start afresh."""
        if self._continues:
            self._heads = self._next_rows(self._heads)
            self._continues = False

    def state(self) -> Arrays:
        """Returns all that `restore` needs."""
        if not self._steps:
            return {}
        state = prefixed("steps", self._steps) | {
            "heads": self._heads,
            "priorities": self.priorities.values[: len(self._steps["rewards"])],
            "highest": np.array(self.priorities.highest),
        }
        for key, store in self._inputs.items():
            if isinstance(store, _CompressedImages):
                state |= prefixed(f"images/{key}", store.state())
            else:
                state[f"vectors/{key}"] = store
        return state

    def restore(self, state: Arrays, episodes_go_on: bool = False) -> None:
        """Takes what `state` gave."""
        if not state:
            return
        self._steps = section("steps", state)
        self._inputs = dict(section("vectors", state))
        for key in {name.split("/")[0] for name in section("images", state)}:
            self._inputs[key] = _CompressedImages.restored(section(f"images/{key}", state))
        self.priorities = Priorities(state["priorities"])
        self.priorities.highest = float(state["highest"])
        self._ring_size = len(state["priorities"]) // len(state["heads"])
        self._heads = state["heads"]
        self._continues = True
        if not episodes_go_on:
            self.truncate_episodes()

    def _allocate(self, inputs: Arrays, steps: Arrays, num_envs: int) -> None:
        self._ring_size = max(self._capacity // num_envs, 2)
        rows = self._ring_size * num_envs
        self._heads = np.arange(num_envs) * self._ring_size
        self.priorities = Priorities(np.zeros(rows))
        self._steps = {name: np.zeros(rows, values.dtype) for name, values in steps.items()}
        for key, example in take(inputs, (0, 0)).items():
            if example.ndim > 1:
                self._inputs[key] = _CompressedImages(rows, example)
            else:
                self._inputs[key] = np.zeros((rows, *example.shape), example.dtype)

    def _next_rows(self, rows: Indices) -> Indices:
        return np.where((rows + 1) % self._ring_size, rows + 1, rows + 1 - self._ring_size)

    def _write_inputs(self, rows: Indices, inputs: Arrays) -> None:
        self.priorities.set(rows, 0.0)
        for key, store in self._inputs.items():
            store[rows] = inputs[key]


class EpisodeBuffer:
    """Keeps the latest whole episodes, up to a number and a size.

    An episode has a row for each step, of which there are at most `episode_limit`. One that was
    truncated has one more, which is not `played`, with the observation that it ended on.
    """

    def __init__(self, max_episodes: int, max_bytes: int, episode_limit: int) -> None:
        self._max_episodes = max_episodes
        self._max_bytes = max_bytes
        self._episode_limit = episode_limit
        self._episodes = deque[Records]()
        self._bytes = 0
        self._unfinished: dict[int, list[Records]] = {}  # By env, in pieces.

    def __len__(self) -> int:
        return len(self._episodes)

    def add(self, rollout: Rollout) -> int:
        """Stores a rollout, and returns the number of episodes that ended in it."""
        for env in np.flatnonzero(rollout.first[0]).tolist():
            self._unfinished.pop(env, None)  # If there is one, its env was lost or opened anew.
        rows = _records_of(rollout)
        ends = rollout.terminated | rollout.truncated
        starts, truncations = [0] * ends.shape[1], 0
        for time, env in np.argwhere(ends).tolist():
            pieces = [*self._unfinished.pop(env, ()), rows[starts[env] : time + 1, env]]
            if rollout.truncated[time, env]:
                final = np.zeros(1, rows.dtype)
                for name, array in rollout.final_inputs.items():
                    final[name] = array[truncations]
                pieces.append(final)
                truncations += 1
            self._keep(_joined(pieces))
            starts[env] = time + 1
        for env, start in enumerate(starts):
            if start < len(rows):
                self._unfinished.setdefault(env, []).append(_joined([rows[start:, env]]))
        return int(ends.sum())

    def sample(self, count: int, random: np.random.Generator, multiple: int = 1) -> Arrays:
        """Returns `count` episodes as arrays of [time, batch, ...], with a `multiple` of columns.

        So that little is padding, a column holds several episodes one after another, and `first`
        marks their starts. An episode comes twice only if there are fewer than `count`.
        """
        chosen = random.choice(len(self), count, replace=count > len(self))
        episodes = sorted((self._episodes[each] for each in chosen.tolist()), key=len, reverse=True)
        length = max(self._episode_limit + 1, len(episodes[0]))
        starts, columns = _pack(list(map(len, episodes)), length)
        columns = multiple * _rounded_up(math.ceil(columns / multiple))
        rows = np.zeros((length, columns), episodes[0].dtype)
        first = np.zeros(rows.shape, bool)
        for episode, (time, column) in zip(episodes, starts, strict=True):
            _as_bytes(rows)[time : time + len(episode), column] = _as_bytes(episode)
            first[time, column] = True
        return {name: rows[name] for name in rows.dtype.names or ()} | {"first": first}

    def state(self) -> Arrays:
        """Returns all that `restore` needs."""
        episodes = [*self._episodes, *map(_joined, self._unfinished.values())]
        if not episodes:
            return {}
        return {
            "rows": _joined(episodes),
            "lengths": np.array([*map(len, episodes)]),
            "games": np.array([*self._unfinished], int),  # The envs of the unfinished ones.
        }

    def restore(self, state: Arrays) -> None:
        """Takes what `state` gave."""
        self._episodes.clear()
        self._unfinished.clear()
        self._bytes = 0
        if not state:
            return
        episodes = np.split(state["rows"], state["lengths"].cumsum()[:-1])
        envs = state["games"].tolist()
        finished = len(episodes) - len(envs)
        for episode in episodes[:finished]:
            self._keep(_joined([episode]))  # A view would keep all of them in memory.
        for env, episode in zip(envs, episodes[finished:], strict=True):
            self._unfinished[env] = [_joined([episode])]

    def _keep(self, episode: Records) -> None:
        self._episodes.append(episode)
        self._bytes += episode.nbytes
        while len(self) > self._max_episodes or (self._bytes > self._max_bytes and len(self) > 1):
            self._bytes -= self._episodes.popleft().nbytes


def _records_of(rollout: Rollout) -> Records:
    """Returns the rollout's steps as one array of [time, env]."""
    fields = take(rollout.inputs, slice(-1)) | {
        "actions": rollout.actions,
        "rewards": rollout.rewards,
        "played": np.ones_like(rollout.terminated),
        "terminated": rollout.terminated,
    }
    dtype = [
        (name, np.float16 if name in _HALF_PRECISION else array.dtype, array.shape[2:])
        for name, array in fields.items()
    ]
    rows = np.empty(rollout.terminated.shape, dtype)
    for name, array in fields.items():
        rows[name] = array
    return rows


def _as_bytes(rows: Records) -> Records:
    """NumPy copies these whole, and rows with fields one field at a time."""
    return rows.view(f"V{rows.itemsize}")


def _joined(pieces: list[Records]) -> Records:
    return np.concatenate(list(map(_as_bytes, pieces))).view(pieces[0].dtype)


def _pack(lengths: list[int], column_length: int) -> tuple[list[tuple[int, int]], int]:
    """Puts each episode in the first column with room.

    Returns the (time, column) at which each starts, and the number of columns.
    """
    filled = np.zeros(len(lengths), int)
    starts = []
    for length in lengths:
        column = int(np.argmax(filled + length <= column_length))
        starts.append((int(filled[column]), column))
        filled[column] += length
    return starts, int(np.count_nonzero(filled))


def _rounded_up(columns: int) -> int:
    """Each number of columns is compiled anew, so they are rounded up to three binary digits."""
    step = 1 << max(columns.bit_length() - 3, 0)
    return math.ceil(columns / step) * step
