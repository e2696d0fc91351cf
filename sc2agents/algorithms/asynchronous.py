"""A3C and asynchronous n-step Q-learning (arXiv 1602.01783), around a parameter server.

Each worker has some of the envs and a copy of the algorithm. It is a generator, which a worker
group runs in a thread, a process or a Ray actor. It gets the newest weights, collects a rollout,
and sends back a contribution: its gradients, or in IMPALA the rollout itself.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import tensorflow as tf

from sc2agents.algorithms.a2c import A2C
from sc2agents.algorithms.base import Algorithm, Metrics
from sc2agents.algorithms.collector import Activity
from sc2agents.algorithms.configs import A3CConfig, AsyncQConfig, WorkerConfig
from sc2agents.algorithms.dqn import QLearning
from sc2agents.algorithms.teachers import is_pysc2_agent
from sc2agents.compat.allocator import keeping_freed_memory
from sc2agents.distributed.workers import START_SECONDS, Job, JobMaker, Recovery, WorkerLostError
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.workers import Placement
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled, VariableList, use_device
from sc2agents.rl.returns import n_step_returns
from sc2agents.rl.rollouts import Batch, Rollout, flatten_batch
from sc2agents.spec.batches import take
from sc2agents.spec.seeds import Purpose, derive_seeds

Contribution = Any  # Whatever an algorithm's `contribute` returns. It must be picklable.

_MAX_FINAL_EPSILON = 0.5


class Asynchronous(Algorithm):
    """Learns from workers. Each is asked for one contribution at a time, which caps the queue."""

    env: TaskEnv
    config: WorkerConfig
    contributions_per_update = 1
    streams = False  # Whether a worker plays on without waiting for the update that it feeds.
    max_lag = math.inf  # Updates by which a contribution's weights may be out of date.
    _server: "_ParameterServer | None" = None

    @abstractmethod
    def samples(self, rollout: Rollout) -> Batch:
        """Returns the batch for `loss`, with a row for each sample."""

    def contribute(self, rollout: Rollout) -> Contribution:
        """Runs in a worker. Returns its gradients, its metrics and its moving averages."""
        gradients, metrics = self._gradients(self.samples(rollout))
        return gradients, metrics, self._moving_averages.read()

    def learn_from(self, contributions: list[Contribution], steps: int) -> Metrics:
        """Runs in the parameter server. Applies contributions that took `steps` to collect."""
        ((gradients, metrics, moving_averages),) = contributions
        self._moving_averages.write(moving_averages)
        return dict(metrics | self._apply(gradients))

    def update(self, rollout: Rollout) -> Metrics:
        return self.learn_from([self.contribute(rollout)], rollout.rewards.size)

    @property
    def shared_variables(self) -> list[tf.Variable]:
        """What a worker copies before each rollout."""
        return [*self.network.named_variables.values(), *self.statistics.values()]

    def become_worker(self, index: int, count: int) -> None:
        """Is called once in each of `count` workers, in case they should differ."""

    def start(self) -> None:
        if self._server is None:
            with ExitStack() as opened:
                server = _ParameterServer(self, opened)
                server.wait_for_workers()
                self._server = server
                self._opened = opened.pop_all()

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
            raise UsageError(f"{name}'s workers open their own envs. Give it an env from make_env.")
        if is_pysc2_agent(self.teacher):
            raise UsageError(f"{name} cannot learn from a PySC2 agent. Use a2c, ppo or acktr.")
        if config.num_workers > (num_envs := self.env.num_envs - config.num_scripts):
            raise UsageError(
                f"Each of {config.num_workers} workers needs an env, and the learner has "
                f"{num_envs}. Raise num_envs, or lower num_workers."
            )
        multiple = self.env.envs_per_game * config.num_workers
        if self.env.envs_per_game > 1 and self.env.num_envs % multiple:
            raise UsageError(f"In self-play, make num_envs a multiple of {multiple}.")

    @cached_property
    def _gradients(self) -> Compiled:
        return self.network.as_graph(self.gradients)

    @cached_property
    def _apply(self) -> Compiled:
        apply = partial(self.optimizer.apply, learning_rate=self.learning_rate)
        return self.network.as_graph(apply)

    @cached_property
    def _moving_averages(self) -> VariableList:
        """What a forward pass changes, as in batch normalisation and dropout's seeds."""
        return VariableList(self.network.non_trainable_variables)


class A3C(Asynchronous, A2C):
    """Workers compute A2C's gradients, and a parameter server applies them as they come."""

    config_class: type[A3CConfig] = A3CConfig
    config: A3CConfig

    def samples(self, rollout: Rollout) -> Batch:
        return flatten_batch(self.make_batch(rollout))


class AsyncQ(Asynchronous, QLearning):
    """Workers compute the gradients of n-step Q-learning, each exploring at its own rate."""

    config_class = AsyncQConfig
    config: AsyncQConfig

    def make_heads(self) -> None:
        super().make_heads()
        self._next_values = self.network.as_graph(self.next_values)

    @property
    def shared_variables(self) -> list[tf.Variable]:
        return [*super().shared_variables, *self.target.network.named_variables.values()]

    def become_worker(self, index: int, count: int) -> None:
        """Spreads the workers' final epsilons geometrically, up from `exploration_final_eps`."""
        share = index / max(count - 1, 1)
        highest = max(_MAX_FINAL_EPSILON, self.final_epsilon)
        self.final_epsilon = self.final_epsilon ** (1 - share) * highest**share

    def samples(self, rollout: Rollout) -> Batch:
        rewards = rollout.rewards
        next_values = rollout.bootstrapped(
            np.zeros_like(rewards), lambda _steps, inputs: self._next_values(inputs)
        )
        returns = n_step_returns(
            rewards, next_values, rollout.terminated, rollout.truncated, self.config.gamma
        )
        batch = {
            "inputs": take(rollout.inputs, slice(-1)),
            "returns": returns,
            "weights": np.full_like(rewards, 1 / rewards.size),
        }
        return flatten_batch(batch | self.choices_of(rollout))

    def learn_from(self, contributions: list[Contribution], steps: int) -> Metrics:
        metrics = super().learn_from(contributions, steps)
        self.update_target(steps)
        del metrics["errors"]
        return metrics | {"epsilon": self.epsilon}


class _ParameterServer:
    """Starts an algorithm's workers, keeps them busy, and replaces any that is lost."""

    def __init__(self, algorithm: Asynchronous, opened: ExitStack) -> None:
        self._algorithm = algorithm
        self._count = algorithm.config.num_workers
        self._recovery = Recovery()
        self._shared = VariableList(algorithm.shared_variables)
        env = algorithm.env
        in_threads = algorithm.config.workers == "threads" and not env.options.ray_address
        self._placement = Placement(in_threads, bool(env.options.ray_address))
        opened.enter_context(env.connected())
        env.prepare()
        jobs = list(map(self._job, range(self._count)))
        self.workers = self._placement.start(jobs, env.options.game_timeout)
        opened.callback(self.workers.close)
        self._idle: list[int] = []
        self._starting = set(range(self._count))
        self._compiling = set(range(self._count))
        self._sent_at: dict[int, int] = {}  # The update whose weights each worker has.
        self._dropped = 0

    def wait_for_workers(self) -> None:
        """Returns once every worker has opened its envs."""
        while self._starting:
            self._receive()

    def advance(self) -> tuple[Activity, Metrics]:
        """Gathers enough contributions for one update, and makes it."""
        algorithm = self._algorithm
        contributions: list[Contribution] = []
        activities, lags = [], []
        while len(contributions) < algorithm.contributions_per_update:
            self._put_to_work()
            reply = self._receive()
            if reply is None:
                continue
            worker, contribution, activity = reply
            activities.append(activity)
            if activity.episodes:
                self._recovery.forgive(worker)
            lag = algorithm.counters.updates - self._sent_at[worker]
            if lag <= algorithm.max_lag:
                contributions.append(contribution)
                lags.append(lag)
        if algorithm.streams:  # They play on while we learn.
            self._put_to_work()
        activity = Activity.merged(activities)
        metrics = algorithm.learn_from(contributions, activity.steps)
        self._dropped += len(activities) - len(contributions)
        metrics |= {"policy_lag": max(lags), "dropped_rollouts": self._dropped}
        return activity._replace(game_seconds=activity.game_seconds / self._count), metrics

    def _job(self, index: int) -> JobMaker:
        """Returns what starts a worker, with its share of the envs and a seed of its own."""
        algorithm, count = self._algorithm, self._count
        env, config = algorithm.env, algorithm.config
        seed = derive_seeds(env.seed, Purpose.TRAINING, count, self._recovery.count, 0)[index]
        rows = range(index, env.num_envs, count)
        taught = sum(row >= env.num_envs - config.num_scripts for row in rows)
        share = env.but(num_envs=len(rows), seed=seed, vec_env="dummy", ray_address="")
        share.watched &= index == 0
        config = replace(config, seed=seed, num_scripts=taught, num_workers=1)
        make = partial(type(algorithm), share, algorithm.network_maker, config, algorithm.teacher)
        return partial(_work, make, index, count, "auto" if self._placement.in_process else "cpu")

    def _put_to_work(self) -> None:
        """Sends the newest weights to the idle workers."""
        if self._idle:
            request = self.workers.share((self._shared.read(), self._algorithm.progress))
            for worker in self._idle:
                timeout = START_SECONDS if worker in self._compiling else None
                self.workers.send(worker, request, timeout)
                self._sent_at[worker] = self._algorithm.counters.updates
            self._idle.clear()

    def _receive(self) -> tuple[int, Contribution, Activity] | None:
        """Waits for any worker. Returns None if it has only started, or has failed."""
        try:
            worker, reply = self.workers.next_reply()
        except WorkerLostError as error:
            self._recovery.allow(error)
            self.workers.replace(error.index, self._job(error.index))
            self._starting.add(error.index)
            self._compiling.add(error.index)
            return None
        self._idle.append(worker)
        if worker in self._starting:
            self._starting.remove(worker)
            self._algorithm.env.game = reply
            return None
        self._compiling.discard(worker)
        contribution, activity = reply
        return worker, contribution, activity


def _work(make: Callable[[], Asynchronous], index: int, count: int, device: str) -> Job:
    """A worker's life. It yields its game's name, and then a contribution for each request."""
    use_device(device)  # In a process of its own, it would take a share of the GPU's memory.
    with keeping_freed_memory(), make() as worker:
        worker.become_worker(index, count)
        worker.collector.start()
        shared = VariableList(worker.shared_variables)
        weights, worker.progress = yield worker.env.game
        while True:
            shared.write(weights)
            worker.follow_schedule()
            rollout, activity = worker.collect()
            weights, worker.progress = yield worker.contribute(rollout), activity
