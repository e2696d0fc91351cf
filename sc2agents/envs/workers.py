"""Vec-envs whose envs run in workers: threads, processes of their own, or Ray actors.

`ShardedVecEnv` replaces a worker that is lost, and is what training uses. `SubprocVecEnv` is the
plain one of `baselines`, for a learner of your own.
"""

import math
import pickle
import site
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice, pairwise
from multiprocessing.shared_memory import SharedMemory
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from gymnasium import Space, spaces

from sc2agents.distributed import ray_cluster
from sc2agents.distributed.workers import (
    START_SECONDS,
    TIMEOUT,
    Job,
    JobMaker,
    LocalWorkers,
    Recovery,
    WorkerGroup,
    WorkerLostError,
)
from sc2agents.envs.sc2.installation import game_folder
from sc2agents.envs.vector import (
    EnvFactory,
    EpisodeRunner,
    Spaces,
    Step,
    StepInfo,
    VecEnv,
    batch_step,
    with_seeds,
)
from sc2agents.errors import GameError, UsageError
from sc2agents.spec.batches import Nested, concatenate, map_arrays, put
from sc2agents.spec.interface import TeamInterface
from sc2agents.spec.seeds import Purpose, derive_seeds

MAX_PROCESSES = 256
_PICKLE = "pickle"  # A request in place of actions.


class Shard(NamedTuple):
    """The envs of one worker."""

    open: Callable[[Sequence[int]], VecEnv]
    seeds: Sequence[int]  # One for each of its rows.
    delay: float = 0.0  # Seconds before its first start.


class ShardedVecEnv(VecEnv):
    """Joins vec-envs that run in workers. One that is lost is replaced, and play goes on.

    A lost shard's episodes are truncated where they were last seen, and have no score.
    """

    def __init__(
        self, shards: Sequence[Shard], start: Callable[[list[JobMaker]], WorkerGroup]
    ) -> None:
        self._shards, self._start, self._recovery = shards, start, Recovery()
        self._edges = [0, *accumulate(len(shard.seeds) for shard in shards)]
        self.num_envs = self._edges[-1]
        self.workers = start([partial(_host, shard) for shard in shards])
        try:
            self._seen = [self._started(row) for row in range(len(shards))]
        except BaseException:
            self.close()
            raise

    def __getstate__(self) -> dict[str, Any]:
        rows = range(len(self._shards))
        for row in rows:
            self.workers.send(row, _PICKLE)
        return vars(self) | {"workers": _checked_pickles([self.workers.reply(row) for row in rows])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.workers = self._start([partial(_host_copy, env) for env in state["workers"]])
        for row in range(len(self._shards)):
            self.workers.reply(row)

    def _started(self, row: int) -> Nested:
        while True:
            try:
                self.spaces, self.game, first = self.workers.reply(row)
            except WorkerLostError as error:
                self._replace(error)
            else:
                return first

    def _replace(self, error: WorkerLostError) -> None:
        self._recovery.allow(error)
        opener, seeds, _ = self._shards[error.index]
        seeds = derive_seeds(seeds[0], Purpose.TRAINING, len(seeds), self._recovery.count)
        self.workers.replace(error.index, partial(_host, Shard(opener, seeds)))

    def reset(self) -> Nested:
        """The shards began their episodes as they started, so this is for before the first step."""
        return concatenate(self._seen)

    def step_async(self, actions: Any) -> None:
        for row in range(len(self._shards)):
            self.workers.send(row, actions[self._edges[row] : self._edges[row + 1]])

    def step_wait(self) -> Step:
        answered = [self._answer(row) for row in range(len(self._shards))]
        steps = [step or self._broken_off(row) for row, step in enumerate(answered)]
        self._seen = [step.observation for step in steps]
        return _joined(steps)

    def _answer(self, row: int) -> Step | None:
        try:
            step: Step = self.workers.reply(row)
        except WorkerLostError as error:
            self._replace(error)
            return None
        if step.info.final_observation is not None and step.info.scored.any():
            self._recovery.forgive(row)
        return step

    def _broken_off(self, row: int) -> Step:
        """Returns the step that ends a lost shard's episodes, once its new worker has started."""
        count = len(self._shards[row].seeds)
        cut, nothing = np.ones(count, bool), np.zeros(count, np.int64)
        info = StepInfo(~cut, cut, np.full(count, np.nan), nothing, self._seen[row])
        if most_steps := getattr(self.spaces.interface, "most_order_steps", 0):
            no_rewards = np.zeros((count, most_steps), np.float32)
            info = replace(info, durations=nothing + 1, step_rewards=no_rewards)
        if isinstance(self.spaces.interface, TeamInterface):
            info = replace(info, wins=~cut)
        return Step(self._started(row), nothing.astype(np.float32), cut, info)

    def close(self) -> None:
        self.workers.close()


def _host(shard: Shard) -> Job:
    """A worker's job: opens its shard and serves it."""
    time.sleep(shard.delay)
    with shard.open(shard.seeds) as env:
        first = env.reset()
        yield from _serve(env, (env.spaces, env.game, first))


def _host_copy(pickled_env: bytes) -> Job:
    with pickle.loads(pickled_env) as env:
        yield from _serve(env, None)


def _serve(env: VecEnv, first_reply: object) -> Job:
    request = yield first_reply
    while True:
        request = yield _pickled(env) if isinstance(request, str) else env.step(request)


def _joined(steps: Sequence[Step]) -> Step:
    """Returns the shards' steps as one."""
    observations, rewards, dones, infos = zip(*steps, strict=True)
    done, final = concatenate(dones), None
    if done.any():
        final = concatenate(
            [
                observation if info.final_observation is None else info.final_observation
                for observation, info in zip(observations, infos, strict=True)
            ]
        )
    arrays = {
        name: concatenate([getattr(info, name) for info in infos])
        for name, value in vars(infos[0]).items()
        if isinstance(value, np.ndarray) and name != "final_observation"
    }
    extras = [extra for info in infos for extra in info.extras or [{}] * len(info)]
    info = StepInfo(**arrays, final_observation=final, extras=extras)
    return Step(concatenate(observations), concatenate(rewards), done, info)


# Games that start at once fight over the disk and can pick the same port.
_SECONDS_BETWEEN_LAUNCHES = 0.5
_LAUNCHES_IN_TURN = 64  # More games than this are spread over several machines.
_PROCESSES_PER_ACTOR = 8


class Placement(NamedTuple):
    """Where workers run: in threads of this process, on Ray, or else in processes of their own."""

    in_process: bool = False
    on_ray: bool = False

    def start(self, jobs: list[JobMaker], game_timeout: float) -> WorkerGroup:
        """Starts a worker for each job."""
        timeout = 2 * game_timeout  # So that a worker has time to say that its game hangs.
        if self.on_ray:
            return ray_cluster.RayWorkers(jobs, timeout)
        return LocalWorkers(jobs, timeout, self.in_process, START_SECONDS)

    def join(self, shards: Sequence[Shard], game_timeout: float) -> VecEnv:
        """Returns one vec-env of the shards, with a worker for each."""
        return ShardedVecEnv(shards, partial(self.start, game_timeout=game_timeout))

    def join_slow(self, shards: Sequence[Shard], game_timeout: float) -> VecEnv:
        """Like `join`, for shards that each launch a game.

        A Ray actor runs several, since a call to it is dear.
        """
        shards = [
            shard._replace(delay=row % _LAUNCHES_IN_TURN * _SECONDS_BETWEEN_LAUNCHES)
            for row, shard in enumerate(shards)
        ]
        if not self.on_ray:
            return self.join(shards, game_timeout)
        nodes = max(len(ray_cluster.nodes_with_cpus()), 1)
        actors = nodes * math.ceil(len(shards) / nodes / _PROCESSES_PER_ACTOR)
        if len(shards) <= actors:
            return self.join(shards, game_timeout)
        edges = [len(shards) * actor // actors for actor in range(actors + 1)]
        groups = [_as_one(shards[start:end], game_timeout) for start, end in pairwise(edges)]
        return self.join(groups, 2 * game_timeout)  # An actor needs time to replace a process.

    def batch_size(self, num_envs: int) -> int:
        """Returns how many quick envs a worker should have: a batch for each of Ray's CPUs."""
        if not self.on_ray:
            return num_envs
        return math.ceil(num_envs / ray_cluster.cluster_cpus())


def _as_one(shards: Sequence[Shard], game_timeout: float) -> Shard:
    seeds = [seed for shard in shards for seed in shard.seeds]
    return Shard(partial(_open_together, shards, game_timeout), seeds)


def _open_together(shards: Sequence[Shard], game_timeout: float, seeds: Sequence[int]) -> VecEnv:
    unused = iter(seeds)
    reseeded = [shard._replace(seeds=list(islice(unused, len(shard.seeds)))) for shard in shards]
    return Placement().join(reseeded, game_timeout)


def shards_of(
    opener: Callable[[Sequence[int]], VecEnv], seeds: Sequence[int], rows: int
) -> list[Shard]:
    """Splits the seeds into shards of `rows` envs, which `opener` opens."""
    return [Shard(opener, seeds[start : start + rows]) for start in range(0, len(seeds), rows)]


def connected(address: str, check_node: Callable[[], None]) -> AbstractContextManager[None]:
    """Returns a context in which Ray is up, unless `address` is empty.

    Every node has to pass `check_node`.
    """
    if not address:
        return nullcontext()
    return ray_cluster.connected(address, check_node, found_from_home())


def found_from_home() -> dict[str, str]:
    """Returns variables that name what a local cluster's workers cannot find in their own HOME."""
    from sc2agents.sim.jit import CACHE_FOLDER

    variables = {"NUMBA_CACHE_DIR": str(CACHE_FOLDER.parent), "PYTHONUSERBASE": site.getuserbase()}
    if folder := game_folder():
        variables["SC2PATH"] = str(folder)
    return variables


_ALIGNMENT = 64


class SubprocVecEnv(VecEnv):
    """Runs each env in a process of its own. Observations come through shared memory.

    Each of `env_fns` makes a Gymnasium env. `seeds` go to their first resets.

    A worker that dies, raises or takes more than `timeout` seconds to answer is a `GameError`. A
    copy starts workers of its own, with copies of the envs.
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
        return _checked_pickles(self._replies()), self._timeout, getattr(self, "game", None)

    def __setstate__(self, state: tuple[list[bytes], float, str | None]) -> None:
        runners, timeout, game = state
        self._start([partial(pickle.loads, runner) for runner in runners], timeout)
        if game:
            self.game = game

    def _start(self, runners: list[Callable[[], EpisodeRunner]], timeout: float) -> None:
        self.num_envs, self._timeout = len(runners), timeout
        self._workers = LocalWorkers([partial(_host_env, runner) for runner in runners], timeout)
        try:
            self.spaces = self._replies()[0]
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


def _host_env(make_runner: Callable[[], EpisodeRunner]) -> Job:
    """A worker's job: steps one env, and writes its observations into shared memory."""
    runner = make_runner()
    with closing(runner.env) as env:
        name, row, count = yield Spaces.of_env(env)
        memory = SharedMemory(name)
        shared = _lay_out(env.observation_space, count, memory.buf)[0]
        reply: Any = None
        while True:
            command, action = yield reply
            if command == "pickle":
                reply = _pickled(runner)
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


def _pickled(env: object) -> bytes | UsageError:
    """A worker's answer when its env is copied. A refusal is returned, so that the worker lives."""
    try:
        return bytes(cloudpickle.dumps(env))
    except Exception as error:
        return UsageError(f"A worker's env cannot be copied: {error}")


def _checked_pickles(answers: list[bytes | UsageError]) -> list[bytes]:
    """Raises the first refusal among `_pickled`'s answers."""
    pickles = []
    for answer in answers:
        if isinstance(answer, UsageError):
            raise answer
        pickles.append(answer)
    return pickles
