"""A replay memory of whole episodes, which are sampled end to end so that little is padding."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.batches import Arrays, Nested, take

Rows = NDArray[np.void]
_HALVED = ("observation", "state")  # They lie within -1..1, where 16 bits are good to 0.0005.


class EpisodeReplay:
    """Keeps the latest episodes, up to a number and a size. `longest` is in steps.

    An episode has a row for each step. One that was truncated has one more, which is not `played`,
    with the observation that it ended on.
    """

    def __init__(self, most_episodes: int, most_bytes: int, longest: int) -> None:
        self._most_episodes, self._most_bytes, self._longest = most_episodes, most_bytes, longest
        self._episodes, self._bytes = deque[Rows](), 0
        self._unfinished: dict[int, list[Rows]] = {}  # By game, in pieces.

    def __len__(self) -> int:
        return len(self._episodes)

    def add(self, rollout: Rollout) -> int:
        """Returns how many episodes that finished."""
        steps = {"actions": rollout.actions, "rewards": rollout.rewards}
        steps |= {"played": np.ones_like(rollout.terminated), "terminated": rollout.terminated}
        inputs = take(rollout.inputs, slice(-1))
        rows = np.empty(rollout.terminated.shape, _row_type(inputs, steps))
        for name, array in (inputs | steps).items():
            rows[name] = array
        ends = rollout.terminated | rollout.truncated
        starts = [0] * len(ends[0])
        for time, game in zip(*map(np.ndarray.tolist, ends.nonzero()), strict=True):
            pieces = [*self._unfinished.pop(game, ()), rows[starts[game] : time + 1, game]]
            if rollout.truncated[time, game]:
                pieces.append(np.zeros(1, rows.dtype))
                for name, array in rollout.cut_inputs[time].items():
                    pieces[-1][name] = array[game]
            self._keep(_joined(pieces))
            starts[game] = time + 1
        for game, start in enumerate(starts):
            if start < len(rows):
                self._unfinished.setdefault(game, []).append(_joined([rows[start:, game]]))
        return int(ends.sum())

    def _keep(self, episode: Rows) -> None:
        self._episodes.append(episode)
        self._bytes += episode.nbytes
        while len(self) > self._most_episodes or (self._bytes > self._most_bytes and len(self) > 1):
            self._bytes -= self._episodes.popleft().nbytes

    def forget_unfinished(self) -> None:
        """For when the games begin anew."""
        self._unfinished.clear()

    def sample(self, count: int, random: np.random.Generator) -> Nested:
        """Arrays of [time, lane]. A lane holds episodes one after another, each from a `first`.

        An episode comes twice only if the memory holds fewer than `count`.
        """
        chosen = random.choice(len(self), count, replace=count > len(self))
        episodes = sorted((self._episodes[each] for each in chosen.tolist()), key=len, reverse=True)
        length = max(self._longest + 1, len(episodes[0]))
        places, lanes = _packed(list(map(len, episodes)), length)
        rows = np.zeros((length, lanes), episodes[0].dtype)
        first = np.zeros(rows.shape, bool)
        for episode, (time, lane) in zip(episodes, places, strict=True):
            _bytes_of(rows)[time : time + len(episode), lane] = _bytes_of(episode)
            first[time, lane] = True
        return {name: rows[name] for name in rows.dtype.names or ()} | {"first": first}

    def snapshot(self) -> Arrays:
        unfinished = list(map(_joined, self._unfinished.values()))
        if not (episodes := [*self._episodes, *unfinished]):
            return {}
        games = np.array([*self._unfinished], int)
        return {
            "rows": _joined(episodes),
            "lengths": np.array([*map(len, episodes)]),
            "games": games,
        }

    def resume(self, snapshot: Arrays) -> None:
        self._episodes, self._bytes, self._unfinished = deque(), 0, {}
        if not snapshot:
            return
        episodes = np.split(snapshot["rows"], snapshot["lengths"].cumsum()[:-1])
        finished, games = len(episodes) - len(snapshot["games"]), snapshot["games"].tolist()
        for episode in episodes[:finished]:
            self._keep(_joined([episode]))  # A view would keep all of them in memory.
        for game, episode in zip(games, episodes[finished:], strict=True):
            self._unfinished[game] = [_joined([episode])]


def _row_type(inputs: Arrays, steps: Arrays) -> np.dtype[np.void]:
    return np.dtype(
        [
            (name, np.float16 if name in _HALVED else array.dtype, array.shape[2:])
            for name, array in (inputs | steps).items()
        ]
    )


def _bytes_of(rows: Rows) -> NDArray[Any]:
    """NumPy copies these whole, and rows with fields one field at a time."""
    return rows.view(f"V{rows.itemsize}")


def _joined(pieces: list[Rows]) -> Rows:
    return np.concatenate(list(map(_bytes_of, pieces))).view(pieces[0].dtype)


def _packed(lengths: list[int], lane_length: int) -> tuple[list[tuple[int, int]], int]:
    """The (time, lane) at which each one starts, in the first lane with room, and the lanes."""
    filled, places = np.zeros(len(lengths), int), []
    for length in lengths:
        lane = int(np.argmax(filled + length <= lane_length))
        places.append((int(filled[lane]), lane))
        filled[lane] += length
    # Each number of lanes is compiled anew, so they are rounded up to three binary digits.
    lanes = int(np.count_nonzero(filled))
    unit = 1 << max(lanes.bit_length() - 3, 0)
    return places, -(-lanes // unit) * unit
