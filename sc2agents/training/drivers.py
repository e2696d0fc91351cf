"""The two ways to get one update done: from one pool, or from whichever worker is ready."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from sc2agents.algorithms.learner import AsynchronousLearner, Learner, Metrics
from sc2agents.algorithms.settings import WorkerSettings
from sc2agents.envs.workers import Job, Workers
from sc2agents.networks import NETWORKS
from sc2agents.networks.variables import Transfer
from sc2agents.scripted import make_expert
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.config import Config
from sc2agents.training.pool import Activity, Pool
from sc2agents.training.task import MapTask, Task, make_learner


class Driver(Protocol):
    game: str

    def advance(self, progress: float) -> tuple[Activity, Metrics]: ...


@contextmanager
def open_driver(config: Config, task: Task, learner: Learner, updates: int) -> Iterator[Driver]:
    # A resumed run meets new episodes, not its first ones again.
    seeds = derive_seeds(config.seed, Purpose.TRAINING, config.games, updates)
    if not isinstance(config.settings, WorkerSettings):
        with open_pool(config, task, learner, seeds, config.num_agents) as pool:
            yield _InTurn(learner, pool)
        return
    assert isinstance(learner, AsynchronousLearner)
    count = config.settings.num_workers
    jobs = [partial(_work, config, task, seeds, index, count) for index in range(count)]
    with closing(Workers(jobs, threads=config.settings.workers == "threads")) as workers:
        yield _ParameterServer(learner, workers)


@contextmanager
def open_pool(
    config: Config, task: Task, learner: Learner, seeds: Sequence[int], learners: int
) -> Iterator[Pool]:
    script = None
    if config.imitates and isinstance(task, MapTask):
        clicks_units = NETWORKS[config.network].clicks_units
        script = make_expert(task.scenario.base, task.interface, clicks_units)
    if isinstance(task, MapTask):
        task = task.for_training(config)
    with task.open(seeds) as env:
        yield Pool(config, learner, env, script, learners)


class _InTurn:
    def __init__(self, learner: Learner, pool: Pool) -> None:
        self._learner, self._pool, self.game = learner, pool, pool.env.game

    def advance(self, progress: float) -> tuple[Activity, Metrics]:
        rollout, activity = self._pool.collect(progress)
        metrics = self._learner.update(rollout, progress)
        self._learner.model.absorb(activity.sums)
        return activity, metrics


class _ParameterServer:
    """Applies each worker's gradients as they come, and hands it the newest weights."""

    def __init__(self, learner: AsynchronousLearner, workers: Workers) -> None:
        self._learner, self._workers = learner, workers
        self._shared = Transfer(learner.shared_variables)
        games = workers.replies()
        self.game, self._count = games[0], len(games)
        self._idle = list(range(self._count))

    def advance(self, progress: float) -> tuple[Activity, Metrics]:
        while self._idle:
            self._workers.send(self._idle.pop(), (self._shared.read(), progress))
        worker, (gradients, activity, metrics) = self._workers.next_reply()
        self._idle.append(worker)
        metrics |= self._learner.apply(gradients, activity.steps, progress)
        self._learner.model.absorb(activity.sums)
        return activity._replace(game_seconds=activity.game_seconds / self._count), metrics


def _work(config: Config, task: Task, seeds: Sequence[int], index: int, count: int) -> Job:
    """A worker's own games and copy of the network."""
    games, learners = seeds[index::count], len(range(index, config.num_agents, count))
    learner = make_learner(config, task.interface, np.random.default_rng(games))
    assert isinstance(learner, AsynchronousLearner)
    learner.become_worker(index, count)
    shared = Transfer(learner.shared_variables)
    with open_pool(config, replace(task, in_process=True), learner, games, learners) as pool:
        weights, progress = yield pool.env.game
        while True:
            shared.write(weights)
            rollout, activity = pool.collect(progress)
            gradients, metrics = learner.gradients(rollout, progress)
            weights, progress = yield gradients, activity, metrics
