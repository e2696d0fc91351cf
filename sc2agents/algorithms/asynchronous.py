"""Algorithms whose workers each have games and a copy of the network, around a parameter server."""

import math
from abc import abstractmethod
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from sc2agents.algorithms.algorithm import Algorithm, Batch, Metrics
from sc2agents.algorithms.collector import Activity
from sc2agents.algorithms.teachers import is_pysc2_agent
from sc2agents.distributed.group import START_SECONDS, Job, JobMaker, Recovery, WorkerLostError
from sc2agents.envs.placement import Placement
from sc2agents.envs.tasks import TaskEnv
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled, Transfer, use_device
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.seeds import Purpose, derive_seeds


class Asynchronous(Algorithm):
    """A worker sends a contribution for each rollout, and gets the newest weights back.

    It is asked for one at a time, which caps what can be queued. By default it sends gradients.
    """

    env: TaskEnv
    contributions_per_update = 1
    streams = False  # Whether a worker plays on without waiting for the update that it feeds.
    max_lag = math.inf  # Updates by which a contribution's weights may be out of date.
    _server: "_ParameterServer | None" = None

    @abstractmethod
    def samples(self, rollout: Rollout) -> Batch: ...

    def contribute(self, rollout: Rollout) -> Any:
        """Runs in a worker."""
        return *self._gradients(self.samples(rollout)), self._moving_averages.read()

    def learn_from(self, contributions: list[Any], steps: int) -> Metrics:
        """Runs in the parameter server."""
        ((gradients, metrics, moving_averages),) = contributions
        self._moving_averages.write(moving_averages)
        return dict(metrics | self._apply(gradients))

    def update(self, rollout: Rollout) -> Metrics:
        return self.learn_from([self.contribute(rollout)], rollout.rewards.size)

    @cached_property
    def _gradients(self) -> Compiled:
        return self.network.as_graph(self.gradients)

    @cached_property
    def _apply(self) -> Compiled:
        return self.network.as_graph(
            partial(self.optimizer.apply, learning_rate=self.learning_rate)
        )

    @cached_property
    def _moving_averages(self) -> Transfer:
        """What a forward pass changes, as in batch normalisation and dropout's seeds."""
        return Transfer(self.network.non_trainable_variables)

    @property
    def shared_variables(self) -> list[Any]:
        """What a worker copies before each rollout."""
        return [*self.network.named_variables.values(), *self.statistics.values()]

    def become_worker(self, index: int, count: int) -> None:
        """For workers that should differ from one another."""

    def start(self) -> None:
        if self._server is None:
            with ExitStack() as opened:
                server = _ParameterServer(self, opened)
                server.wait_for_workers()
                self._server, self._opened = server, opened.pop_all()

    def collect_and_update(self) -> tuple[Activity, Metrics]:
        self.start()
        assert self._server
        return self._server.advance()

    def close(self) -> None:
        if self._server:
            self._opened.close()
        self._server = None
        super().close()

    def check(self) -> None:
        super().check()
        name, config = type(self).__name__, self.config
        if not isinstance(self.env, TaskEnv):
            raise UsageError(
                f"{name}'s workers open their own games. Give it an env from make_env."
            )
        if is_pysc2_agent(self.teacher):
            raise UsageError(f"{name} cannot learn from a PySC2 agent. Use a2c, ppo or acktr.")
        if config.num_workers > (games := self.env.num_envs - config.num_scripts):
            raise UsageError(
                f"Each of {config.num_workers} workers needs a game, and the learner has {games}. "
                "Raise num_agents, or lower num_workers."
            )
        multiple = self.env.rows_per_game * config.num_workers
        if self.env.rows_per_game > 1 and self.env.num_envs % multiple:
            raise UsageError(f"In self-play, make num_agents a multiple of {multiple}.")


class _ParameterServer:
    def __init__(self, algorithm: Asynchronous, opened: ExitStack) -> None:
        self._algorithm, self._count = algorithm, algorithm.config.num_workers
        self._recovery, self._shared = Recovery(), Transfer(algorithm.shared_variables)
        env = algorithm.env
        in_threads = algorithm.config.workers == "threads" and not env.options.ray_address
        self._placement = Placement(in_threads, bool(env.options.ray_address))
        opened.enter_context(env.connected())
        env.prepare()
        jobs = list(map(self._job, range(self._count)))
        self.workers = self._placement.start(jobs, env.options.game_timeout)
        opened.callback(self.workers.close)
        self._idle: list[int] = []
        self._starting, self._compiling = set(range(self._count)), set(range(self._count))
        self._sent_at: dict[int, int] = {}  # The update whose weights each worker has.
        self._dropped = 0

    def _job(self, index: int) -> JobMaker:
        algorithm, count = self._algorithm, self._count
        env, config = algorithm.env, algorithm.config
        seed = derive_seeds(env.seed, Purpose.TRAINING, count, self._recovery.count, 0)[index]
        games = range(index, env.num_envs, count)
        taught = sum(game >= env.num_envs - config.num_scripts for game in games)
        share = env.but(num_envs=len(games), seed=seed, vec_env="dummy", ray_address="")
        share.watched &= index == 0
        config = replace(config, seed=seed, num_scripts=taught, num_workers=1)
        make = partial(type(algorithm), share, algorithm.network_maker, config, algorithm.teacher)
        return partial(_work, make, index, count, "auto" if self._placement.in_process else "cpu")

    def wait_for_workers(self) -> None:
        while self._starting:
            self._receive()

    def _receive(self) -> tuple[int, Any] | None:
        """A worker's contribution, or None if the news is of one that has started or failed."""
        try:
            worker, reply = self.workers.next_reply()
        except WorkerLostError as error:
            self._recovery.allow(error)
            self.workers.replace(error.row, self._job(error.row))
            self._starting.add(error.row)
            self._compiling.add(error.row)
            return None
        self._idle.append(worker)
        if worker in self._starting:
            self._starting.remove(worker)
            self._algorithm.env.game = reply
            return None
        self._compiling.discard(worker)
        return worker, reply

    def _put_to_work(self) -> None:
        if self._idle:
            request = self.workers.share((self._shared.read(), self._algorithm.progress))
            for worker in self._idle:
                timeout = START_SECONDS if worker in self._compiling else None
                self.workers.send(worker, request, timeout)
                self._sent_at[worker] = self._algorithm.counters.updates
            self._idle.clear()

    def advance(self) -> tuple[Activity, Metrics]:
        algorithm, contributions, activities, lags = self._algorithm, list[Any](), [], []
        while len(contributions) < algorithm.contributions_per_update:
            self._put_to_work()
            if not (news := self._receive()):
                continue
            worker, (contribution, activity) = news
            activities.append(activity)
            if activity.episodes:
                self._recovery.forgive(worker)
            if (lag := algorithm.counters.updates - self._sent_at[worker]) <= algorithm.max_lag:
                contributions.append(contribution)
                lags.append(lag)
        if algorithm.streams:  # They play on while we learn.
            self._put_to_work()
        activity = Activity.merged(activities)
        metrics = algorithm.learn_from(contributions, activity.steps)
        self._dropped += len(activities) - len(contributions)
        metrics |= {"policy_lag": max(lags), "dropped_rollouts": self._dropped}
        return activity._replace(game_seconds=activity.game_seconds / self._count), metrics


def _work(make: Any, index: int, count: int, device: str) -> Job:
    use_device(device)  # In a process of its own, it would take a share of the GPU's memory.
    with make() as worker:
        worker.become_worker(index, count)
        worker.collector.start()
        shared = Transfer(worker.shared_variables)
        weights, worker.progress = yield worker.env.game
        while True:
            shared.write(weights)
            worker.follow_schedule()
            rollout, activity = worker.collect()
            weights, worker.progress = yield worker.contribute(rollout), activity
