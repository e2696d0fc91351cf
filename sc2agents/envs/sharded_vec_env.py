"""Vec-envs in workers, joined into one. A shard that is lost is replaced, and play goes on."""

import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from sc2agents.distributed.group import Job, JobMaker, Recovery, WorkerGroup, WorkerLostError
from sc2agents.envs.episodes import checked_pickles, pickled
from sc2agents.envs.vec_env import Step, StepInfo, VecEnv
from sc2agents.spec.batches import Nested, concatenate
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.spec.team_interface import TeamInterface

_PICKLE = "pickle"  # A request in place of actions.


class Shard(NamedTuple):
    open: Callable[[Sequence[int]], VecEnv]
    seeds: Sequence[int]  # One for each of its rows.
    delay: float = 0.0  # Seconds before its first start.


class ShardedVecEnv(VecEnv):
    """A lost shard's episodes are truncated where they were last seen, and have no score."""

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
        return vars(self) | {"workers": checked_pickles([self.workers.reply(row) for row in rows])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.workers = self._start([partial(_host_copy, env) for env in state["workers"]])
        for row in range(len(self._shards)):
            self.workers.reply(row)

    def _started(self, row: int) -> Nested:
        while True:
            try:
                self.traits, self.game, first = self.workers.reply(row)
            except WorkerLostError as error:
                self._replace(error)
            else:
                return first

    def _replace(self, error: WorkerLostError) -> None:
        self._recovery.allow(error)
        opener, seeds, _ = self._shards[error.row]
        seeds = derive_seeds(seeds[0], Purpose.TRAINING, len(seeds), self._recovery.count)
        self.workers.replace(error.row, partial(_host, Shard(opener, seeds)))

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
        count = len(self._shards[row].seeds)
        cut, nothing = np.ones(count, bool), np.zeros(count, np.int64)
        info = StepInfo(~cut, cut, np.full(count, np.nan), nothing, self._seen[row])
        if most_steps := getattr(self.traits.interface, "most_order_steps", 0):
            no_rewards = np.zeros((count, most_steps), np.float32)
            info = replace(info, durations=nothing + 1, step_rewards=no_rewards)
        if isinstance(self.traits.interface, TeamInterface):
            info = replace(info, wins=~cut)
        return Step(self._started(row), nothing.astype(np.float32), cut, info)

    def close(self) -> None:
        self.workers.close()


def _host(shard: Shard) -> Job:
    time.sleep(shard.delay)
    with shard.open(shard.seeds) as env:
        first = env.reset()
        yield from _serve(env, (env.traits, env.game, first))


def _host_copy(pickled_env: bytes) -> Job:
    with pickle.loads(pickled_env) as env:
        yield from _serve(env, None)


def _serve(env: VecEnv, first_reply: object) -> Job:
    request = yield first_reply
    while True:
        request = yield pickled(env) if isinstance(request, str) else env.step(request)


def _joined(steps: Sequence[Step]) -> Step:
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
