"""The two ways to get one update done: from one pool, or from whichever workers are ready."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from sc2agents.algorithms.learner import Learner, Metrics, WorkerLearner
from sc2agents.algorithms.settings import WorkerSettings
from sc2agents.distributed.group import START_SECONDS, Job, JobMaker, Recovery, WorkerLostError
from sc2agents.envs.placement import Placement
from sc2agents.networks import NETWORKS
from sc2agents.networks.variables import Arrays, Transfer
from sc2agents.scripted import make_expert
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.config import Config
from sc2agents.training.pool import Activity, Pool
from sc2agents.training.task import MapTask, Task, make_learner


class Driver(Protocol):
    game: str

    def advance(self, progress: float) -> tuple[Activity, Metrics]: ...

    def snapshot(self) -> Arrays: ...

    def resume(self, snapshot: Arrays) -> bool: ...


@contextmanager
def open_driver(config: Config, task: Task, learner: Learner, updates: int) -> Iterator[Driver]:
    if isinstance(learner, WorkerLearner):
        with closing(_ParameterServer(config, task, learner, updates)) as server:
            server.wait_for_workers()
            yield server
        return
    # Games that cannot go on where they were meet new episodes, not their first ones again.
    seeds = derive_seeds(config.seed, Purpose.TRAINING, config.games, updates)
    with open_pool(config, task, learner, seeds, config.num_agents) as pool:
        yield _Synchronous(learner, pool)


@contextmanager
def open_pool(
    config: Config,
    task: Task,
    learner: Learner,
    seeds: Sequence[int],
    learners: int,
    may_be_watched: bool = True,
) -> Iterator[Pool]:
    script = None
    if isinstance(task, MapTask):
        task = task.for_training(config, may_be_watched)
        if config.imitates and not config.script:
            clicks_units = NETWORKS[config.network].clicks_units
            script = make_expert(task.scenario.base, task.interface, clicks_units)
    with task.open(seeds) as env:
        yield Pool(config, learner, env, script, learners)


class _Synchronous:
    def __init__(self, learner: Learner, pool: Pool) -> None:
        self._learner, self._pool, self.game = learner, pool, pool.env.game

    def advance(self, progress: float) -> tuple[Activity, Metrics]:
        rollout, activity = self._pool.collect(progress)
        metrics = self._learner.update(rollout, progress)
        self._learner.model.absorb(activity.sums)
        return activity, metrics

    def snapshot(self) -> Arrays:
        return self._pool.snapshot()

    def resume(self, snapshot: Arrays) -> bool:
        return self._pool.resume(snapshot)


class _ParameterServer:
    """Learns from the workers' contributions as they come, and hands out the newest weights.

    A worker is asked for one contribution at a time, which caps what can be queued.
    """

    def __init__(self, config: Config, task: Task, learner: WorkerLearner, updates: int) -> None:
        assert isinstance(config.settings, WorkerSettings)
        self._config, self._task, self._learner = config, task, learner
        self._count, self._updates = config.settings.num_workers, updates
        self._recovery = Recovery()
        self._shared = Transfer(learner.shared_variables)
        placement = Placement(config.settings.workers == "threads", bool(config.ray_address))
        self._crew = placement.start(list(map(self._job, range(self._count))), config.game_timeout)
        self._idle: list[int] = []
        self._starting, self._compiling = set(range(self._count)), set(range(self._count))
        self._sent_at: dict[int, int] = {}  # The update whose weights each worker has.
        self._dropped = 0

    def _job(self, index: int) -> JobMaker:
        config, branch = self._config, (self._updates, self._recovery.count)
        seeds = derive_seeds(config.seed, Purpose.TRAINING, config.games, *branch)
        return partial(_work, config, self._task, seeds, index, self._count)

    def wait_for_workers(self) -> None:
        while self._starting:
            self._receive()

    def _receive(self) -> tuple[int, Any] | None:
        """A worker's contribution, or None if the news is of one that has started or failed."""
        try:
            worker, reply = self._crew.next_reply()
        except WorkerLostError as error:
            self._recovery.allow(error)
            self._crew.replace(error.row, self._job(error.row))
            self._starting.add(error.row)
            self._compiling.add(error.row)
            return None
        self._idle.append(worker)
        if worker in self._starting:
            self._starting.remove(worker)
            self.game: str = reply
            return None
        self._compiling.discard(worker)
        return worker, reply

    def _put_to_work(self, progress: float) -> None:
        if self._idle:
            request = self._crew.share((self._shared.read(), progress))
            for worker in self._idle:
                self._crew.send(
                    worker, request, START_SECONDS if worker in self._compiling else None
                )
                self._sent_at[worker] = self._updates
            self._idle.clear()

    def advance(self, progress: float) -> tuple[Activity, Metrics]:
        learner, contributions, activities, lags = self._learner, list[Any](), [], []
        while len(contributions) < learner.contributions_per_update:
            self._put_to_work(progress)
            if not (news := self._receive()):
                continue
            worker, (contribution, activity) = news
            activities.append(activity)
            if activity.episodes:
                self._recovery.forgive(worker)
            if (lag := self._updates - self._sent_at[worker]) <= learner.max_lag:
                contributions.append(contribution)
                lags.append(lag)
        if learner.streams:  # They play on while we learn.
            self._put_to_work(progress)
        activity = Activity.merged(activities)
        metrics = learner.learn_from(contributions, activity.steps, progress)
        learner.model.absorb(activity.sums)
        self._updates += 1
        self._dropped += len(activities) - len(contributions)
        metrics |= {"policy_lag": max(lags), "dropped_rollouts": self._dropped}
        return activity._replace(game_seconds=activity.game_seconds / self._count), metrics

    def snapshot(self) -> Arrays:
        return {}

    def resume(self, snapshot: Arrays) -> bool:
        return False

    def close(self) -> None:
        self._crew.close()


def _work(config: Config, task: Task, seeds: Sequence[int], index: int, count: int) -> Job:
    """A worker's own games and copy of the network."""
    games, learners = seeds[index::count], len(range(index, config.num_agents, count))
    if config.ray_address:  # A node need not have the learner's GPU.
        config = replace(config, device="cpu")
    learner = make_learner(config, task.interface, np.random.default_rng(games))
    assert isinstance(learner, WorkerLearner)
    learner.become_worker(index, count)
    shared, here = Transfer(learner.shared_variables), replace(task, in_process=True, on_ray=False)
    with open_pool(config, here, learner, games, learners, may_be_watched=index == 0) as pool:
        weights, progress = yield pool.env.game
        while True:
            shared.write(weights)
            rollout, activity = pool.collect(progress)
            weights, progress = yield learner.contribute(rollout, progress), activity
