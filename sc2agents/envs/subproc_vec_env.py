"""One env per spawned process. Observations go through shared memory, the rest by pipe."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from multiprocessing.shared_memory import SharedMemory
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from sc2agents.distributed.group import Job
from sc2agents.distributed.local_workers import TIMEOUT, LocalWorkers
from sc2agents.envs.episodes import (
    EnvFactory,
    EpisodeRunner,
    batch_step,
    checked_pickles,
    pickled,
    with_seeds,
)
from sc2agents.envs.vec_env import Step, Traits, VecEnv
from sc2agents.errors import GameError, UsageError
from sc2agents.spec.batches import Nested, map_arrays, put

_ALIGNMENT = 64


class SubprocVecEnv(VecEnv):
    """Each of `env_fns` makes a Gymnasium env. `seeds` go to their first resets.

    A worker that dies, raises or takes more than `timeout` seconds to answer is a `GameError`.
    A copy starts workers of its own, with copies of the envs.
    """

    def __init__(
        self,
        env_fns: Sequence[EnvFactory],
        seeds: Sequence[int] | None = None,
        *,
        timeout: float = TIMEOUT,
    ) -> None:
        seeded = with_seeds(env_fns, seeds)
        self._start([partial(EpisodeRunner, factory, seed) for factory, seed in seeded], timeout)

    def __getstate__(self) -> tuple[list[bytes], float, str | None]:
        self._send([("pickle", None)] * self.num_envs)
        return checked_pickles(self._replies()), self._timeout, getattr(self, "game", None)

    def __setstate__(self, state: tuple[list[bytes], float, str | None]) -> None:
        runners, timeout, game = state
        self._start([partial(pickle.loads, runner) for runner in runners], timeout)
        if game:
            self.game = game

    def _start(self, runners: list[Callable[[], EpisodeRunner]], timeout: float) -> None:
        self.num_envs, self._timeout = len(runners), timeout
        self._workers = LocalWorkers([partial(_host, runner) for runner in runners], timeout)
        try:
            self.traits = self._replies()[0]
            self._share_memory()
        except BaseException:
            self.close()
            raise

    def _share_memory(self) -> None:
        size = _lay_out(self.observation_space, self.num_envs, None)[1]
        self._memory = SharedMemory(create=True, size=size)
        try:
            self._send((self._memory.name, row, self.num_envs) for row in range(self.num_envs))
            self._replies()
        finally:
            # With no name left, it goes with the last process, however that ends.
            self._memory.unlink()
        self._shared = _lay_out(self.observation_space, self.num_envs, self._memory.buf)[0]

    def _send(self, requests: Iterable[Any]) -> None:
        for row, request in zip(range(self.num_envs), list(requests), strict=True):
            self._workers.send(row, request)

    def _replies(self) -> list[Any]:
        try:
            return [self._workers.reply(row) for row in range(self.num_envs)]
        except (GameError, UsageError):
            self.close()
            raise

    def reset(self) -> Nested:
        self._send([("reset", None)] * self.num_envs)
        self.game = self._replies()[0]
        return map_arrays(np.copy, self._shared)

    def step_async(self, actions: Any) -> None:
        self._send(("step", action) for action in actions)

    def step_wait(self) -> Step:
        outcomes = self._replies()
        return batch_step(map_arrays(np.copy, self._shared), outcomes)

    def close(self) -> None:
        self._workers.close()


def _host(make_runner: Callable[[], EpisodeRunner]) -> Job:
    runner = make_runner()
    with closing(runner.env) as env:
        name, row, count = yield Traits.of_env(env)
        memory = SharedMemory(name)
        shared = _lay_out(env.observation_space, count, memory.buf)[0]
        reply: Any = None
        while True:
            command, action = yield reply
            if command == "pickle":
                reply = pickled(runner)
                continue
            observation, reply = runner.step(action) if command == "step" else runner.reset()
            put(shared, row, observation)


def _lay_out(space: Space[Any], count: int, memory: memoryview | None) -> tuple[Nested, int]:
    """Arrays for `count` observations within `memory` (or fresh ones), and the bytes needed."""
    size = 0

    def place(part: Space[Any]) -> Nested:
        nonlocal size
        if isinstance(part, spaces.Dict):
            return {key: place(inner) for key, inner in part.items()}
        if part.shape is None:
            raise UsageError(f"Observations must be arrays or dicts of arrays, not {space}.")
        array = np.ndarray((count, *part.shape), part.dtype, memory, size if memory else 0)
        size += -(-array.nbytes // _ALIGNMENT) * _ALIGNMENT
        return array

    return place(space), size
