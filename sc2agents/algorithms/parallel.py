"""Synchronous data-parallel training, with a process for each core.

A run is cut into `num_shards` shards. That number is part of the run, and the cores are not.

1. Each shard plays its own envs, with a random stream of its own.
2. The learner joins their rollouts, and `update` runs once, on the whole.
3. `gradient_step` gives each shard an equal part of the batch, and averages their gradients in the
   shards' order.

A shard is always computed alone and on one thread, so one seed gives one result on any number of
cores. The learner's process takes shards too, and all of them until its workers have started.
"""

import math
import multiprocessing
import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents import machine
from sc2agents.algorithms.base import (
    Algorithm,
    Callback,
    Callbacks,
    EnvLike,
    Metrics,
    listed_callbacks,
)
from sc2agents.algorithms.collector import Activity, Collector
from sc2agents.algorithms.configs import Config, ParallelConfig, WorkerConfig
from sc2agents.algorithms.state import Counters
from sc2agents.algorithms.teachers import Teacher
from sc2agents.compat.allocator import keeping_freed_memory
from sc2agents.distributed import ray_cluster
from sc2agents.distributed.shards import Shards, WorkerCheck
from sc2agents.distributed.workers import TIMEOUT, LocalWorkers, WorkerGroup
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.vector import Described
from sc2agents.errors import UsageError
from sc2agents.networks.base import NetworkMaker
from sc2agents.networks.graphs import (
    Compiled,
    Tensors,
    VariableList,
    cut_like,
    joined,
    runs_on_cpu,
    use_device,
    use_one_thread,
)
from sc2agents.options import Values
from sc2agents.rl.rollouts import Batch, Rollout, join_rollouts
from sc2agents.spec.batches import Arrays, concatenate, prefixed, section
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.threads import on_one_thread, shares_of

# A worker takes some ten seconds to start, so a run gets none until it has shown itself long.
_LONG_RUN_STEPS = 100_000
_LONG_RUN_SECONDS = 10.0
_SETTINGS = {"TF_ENABLE_ONEDNN_OPTS", "XLA_FLAGS"}  # Another machine needs these too.
_ACTING = {"act", "read", "play", "make_collector", "make_policy", "epsilon"}
_ROUNDING = 1e-4  # How far the gradients of two kinds of processor may differ.


class _RolloutRequest(NamedTuple):
    """What a shard needs to play a rollout."""

    variables: list[NDArray[Any]]
    attributes: Values
    counters: Counters
    seed: int
    hidden_state: NDArray[np.float32] | None


class _GradientRequest(NamedTuple):
    """What a shard needs to compute its gradient."""

    variables: list[NDArray[Any]]
    attributes: Values
    batch: Batch


class DataParallel(Algorithm):
    """An algorithm whose playing and whose gradients are shared out among the cores."""

    config: ParallelConfig
    _shards: Shards[Self, Collector | None] | None = None

    def __init__(
        self,
        env: EnvLike,
        network: NetworkMaker | str,
        config: Config | None = None,
        teacher: Teacher | None = None,
    ) -> None:
        if not issubclass(self.config_class, WorkerConfig):
            use_one_thread()
        super().__init__(env, network, config, teacher)

    @property
    def num_shards(self) -> int:
        """The number of parts into which the envs and each batch are cut."""
        return self.config.shards_for(self.setup) if runs_on_cpu() else self.config.num_shards or 1

    @property
    def processes(self) -> int:
        """How many processes are at work now, this one included."""
        return self._shards.processes if self._shards else 1

    @property
    def is_starting_workers(self) -> bool:
        """Whether more processes are about to join."""
        return bool(self._shards and self._shards.has_pending_workers)

    @property
    def shards(self) -> Shards[Self, Collector | None]:
        """The shards. Each is the collector of its envs, or None if the envs are not split."""
        if self._shards is None:
            replacement = partial(self._make_shard, is_replacement=True)
            self._shards = Shards(self, self._make_shards(), replacement)
        return self._shards

    def check(self) -> None:
        super().check()
        if self._ray_address and self.splits_envs and (self.config.eager or not runs_on_cpu()):
            raise UsageError(
                "With eager or a GPU, all shards stay in one process, so nothing would run on "
                "Ray. Leave out ray_address, or give num_shards 1 to put the envs there."
            )

    # Playing.

    @property
    def splits_envs(self) -> bool:
        """Whether each shard has envs of its own. Otherwise this process plays all of them.

        Only the batched simulator's envs can move between processes. And a user's own `act` or
        teacher may keep state about all envs, which no worker would have.
        """
        env, kinds = self.env, type(self).__mro__
        users_classes = (each for each in kinds if not each.__module__.startswith("sc2agents."))
        return (
            1 < self.num_shards <= env.num_envs
            and isinstance(env, TaskEnv)
            and env.is_batched
            and not env.options.opponent
            and self.teacher in (None, "script")
            and all(_ACTING.isdisjoint(vars(each)) for each in users_classes)
        )

    def _make_shard(self, number: int, is_replacement: bool = False) -> Collector | None:
        if not self.splits_envs:
            return None
        assert isinstance(self.env, TaskEnv)
        env, rows = self.env, shares_of(self.env.num_envs, self.num_shards)[number]
        if is_replacement:  # It should not meet its first episodes again.
            env = env.but(seed=derive_seeds(env.seed, Purpose.TRAINING, 1, self.counters.steps)[0])
        taught = rows.stop - max(env.num_envs - self.config.num_scripts, rows.start)
        collector = self.make_collector(env.part(rows), max(taught, 0))
        with on_one_thread():
            collector.start()
        self.env.game = collector.env.game
        return collector

    def _make_shards(self) -> list[Collector | None]:
        return [self._make_shard(number) for number in range(self.num_shards)]

    def start(self) -> None:
        if self.splits_envs:
            _ = self.shards
        else:
            super().start()

    def play_all(self) -> tuple[Rollout, Activity]:
        if not self.splits_envs:
            return super().play_all()
        variables, hidden_state = self._acting_variables.read(), self.hidden_state
        requests = [
            _RolloutRequest(
                variables,
                self._plain_attributes(),
                self.counters,
                int(self.random.integers(MAX_SEED)),
                None if hidden_state is None else hidden_state[rows],
            )
            for rows in shares_of(self.env.num_envs, self.num_shards)
        ]
        rollouts, activities, hidden_states = zip(*self.shards.map(_play, requests), strict=True)
        self.hidden_state = None if hidden_states[0] is None else concatenate(hidden_states)
        activity = Activity.merged(activities)
        seconds = activity.game_seconds / self.processes
        return join_rollouts(rollouts), activity._replace(game_seconds=seconds)

    def _plain_attributes(self) -> Values:
        """Returns the numbers and texts that a worker's copy has to follow, such as `progress`."""
        plain = int, float, str, np.generic
        return {name: each for name, each in vars(self).items() if isinstance(each, plain)}

    @cached_property
    def _acting_variables(self) -> VariableList:
        return VariableList([*self.network.named_variables.values(), *self.statistics.values()])

    # Learning.

    @abstractmethod
    def split(self, batch: Batch) -> list[tuple[Batch, float]]:
        """Cuts a batch into at most `num_shards` parts, each with how much its gradient counts."""

    def gradient_step(self, batch: Batch) -> Metrics:
        """Applies the weighted mean of the shards' gradients, and returns that of their metrics.

        What a forward pass changes, such as batch normalisation's averages, is the first shard's.
        """
        if self.num_shards == 1:
            return super().gradient_step(batch)
        batches, counts = zip(*self.split(batch), strict=True)
        variables = self._loss_variables(batches[0]).read()
        attributes = self._plain_attributes()
        parts = [_GradientRequest(variables, attributes, each) for each in batches]
        if self.shards.has_pending_workers:
            check = WorkerCheck(
                partial(_gradients_to_check, parts[0]), partial(_agrees, self, parts[0])
            )
            self.shards.add_ready_workers(check, wait=self._awaits_workers)
        gradients, metrics = zip(*self.shards.map(_gradients, parts), strict=True)
        shares = [count / (sum(counts) or 1) for count in counts]
        mean = {name: _weighted([each[name] for each in metrics], shares) for name in metrics[0]}
        return dict(mean | self._apply(_weighted(gradients, shares)))

    def _loss_variables(self, batch: Batch) -> VariableList:
        """All that the loss reads, whoever made them. Without a graph to ask, the network's."""
        if self.config.eager:
            return self._acting_variables
        return self._flat_gradients.variables(batch)

    @cached_property
    def _flat_gradients(self) -> Compiled:
        """`gradients`, joined into one vector, which is quicker to send and to add."""

        def flat_gradients(batch: Batch) -> tuple[tf.Tensor, Tensors]:
            gradients, metrics = self.gradients(batch)
            return joined([tf.cast(each, tf.float32) for each in gradients]), metrics

        return self.network.as_graph(flat_gradients)

    @cached_property
    def _apply(self) -> Compiled:
        def apply(flat: tf.Tensor) -> Tensors:
            pieces = zip(cut_like(self.weights, flat), self.weights, strict=True)
            gradients = [tf.cast(piece, weight.dtype) for piece, weight in pieces]
            return self.optimizer.apply(gradients, self.learning_rate)

        return Compiled(apply, eager=self.config.eager)

    # Workers.

    def learn(
        self,
        timesteps: float = 0,
        callbacks: Callbacks = (),
        *,
        minutes: float = 0,
    ) -> Self:
        """As `Algorithm.learn`. The workers last as long as this call."""
        in_order = [_WorkerStarter(timesteps), *listed_callbacks(callbacks)]
        return super().learn(timesteps, in_order, minutes=minutes)

    @property
    def _ray_address(self) -> str:
        return self.env.options.ray_address if isinstance(self.env, TaskEnv) else ""

    @property
    def _awaits_workers(self) -> bool:
        """Workers that were asked for by name take part from the first update."""
        return bool(self.config.cores or self._ray_address)

    def _count_workers(self) -> int:
        """Returns the fewest workers with which no process has more shards than it must."""
        config = self.config
        if config.eager or not runs_on_cpu():
            return 0
        if self._ray_address:
            cores = config.cores or ray_cluster.cluster_cpus()
        elif multiprocessing.current_process().daemon:  # It may not start processes.
            cores = 1
        else:
            fitting = 1 + int(machine.free_bytes() // machine.WORKER_BYTES)
            cores = config.cores or min(machine.usable_cores(), fitting)
        shards_each = math.ceil(self.num_shards / cores)
        return math.ceil(self.num_shards / shards_each) - 1

    @contextmanager
    def _with_workers(self) -> Iterator[None]:
        """Starts the workers. Each makes a copy of this algorithm, and never opens its env."""
        env, shards = self.env, self.shards
        with ExitStack() as opened:
            start: Callable[..., WorkerGroup]
            start = partial(LocalWorkers, timeout=TIMEOUT, imports_main=False)
            if isinstance(env, TaskEnv) and self._ray_address:
                opened.enter_context(env.connected())
                start = partial(ray_cluster.RayWorkers, timeout=env.options.game_timeout)
            if count := self._count_workers():
                unopened = env.but() if isinstance(env, TaskEnv) else Described(env)
                copy = partial(type(self), unopened, self.network_maker, self.config, self.teacher)
                settings = {name: os.environ[name] for name in _SETTINGS & os.environ.keys()}
                opened.callback(shards.stop_workers)
                shards.start_workers(start, partial(_host, copy), count, settings)
            yield

    def set_env(self, env: EnvLike) -> None:
        shards = self._shards
        super().set_env(env)
        if shards:  # The workers stay.
            shards.swap(self._make_shards())
            self._shards = shards

    def close(self) -> None:
        self._shards = None
        super().close()

    # Saving.

    def env_state(self) -> Arrays:
        if not (self.splits_envs and self._shards):
            return super().env_state()
        state: Arrays = {}
        for number, each in enumerate(self.shards.map(_env_state, [None] * self.num_shards)):
            state |= prefixed(str(number), each)
        return state

    def restore_envs(self, state: Arrays) -> bool:
        if not self.splits_envs:
            return super().restore_envs(state)
        states = [section(str(number), state) for number in range(self.num_shards)]
        sizes = [len(each.get("first", ())) for each in states]
        return sum(sizes) == self.env.num_envs and all(self.shards.map(_restore_envs, states))


class _WorkerStarter(Callback):
    """Gives the learner its workers, as soon as the run is known to be worth them."""

    def __init__(self, timesteps: float) -> None:
        self._timesteps = timesteps
        self._workers: ExitStack | None = None

    def on_start(self, algorithm: Algorithm) -> None:
        assert isinstance(algorithm, DataParallel)
        self._seconds_before = algorithm.counters.seconds
        steps = self._timesteps - algorithm.counters.steps if self._timesteps else math.inf
        if algorithm._awaits_workers or steps >= _LONG_RUN_STEPS:
            self._start_workers(algorithm)

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        assert isinstance(algorithm, DataParallel)
        if algorithm.counters.seconds - self._seconds_before >= _LONG_RUN_SECONDS:
            self._start_workers(algorithm)

    def on_end(self, algorithm: Algorithm) -> None:
        if self._workers:
            self._workers.close()

    def _start_workers(self, algorithm: DataParallel) -> None:
        if self._workers is None and algorithm.num_shards > 1:
            self._workers = ExitStack()
            self._workers.enter_context(algorithm._with_workers())


# What runs in a shard's process. `host` is the learner itself, or a worker's copy of it.


@contextmanager
def _host(make_copy: Callable[[], DataParallel]) -> Iterator[DataParallel]:
    use_device("cpu")
    host = make_copy()
    with keeping_freed_memory(host.has_large_updates):
        yield host


def _play(
    host: DataParallel, collector: Collector | None, request: _RolloutRequest
) -> tuple[Rollout, Activity, NDArray[np.float32] | None]:
    """Returns a shard's rollout, what happened in it, and the hidden state after it."""
    assert collector
    vars(host).update(request.attributes, counters=request.counters)
    host._acting_variables.write(request.variables)
    learners_own = host.random, host.hidden_state
    host.random, host.hidden_state = np.random.default_rng(request.seed), request.hidden_state
    try:
        return *host.play(collector), host.hidden_state
    finally:
        host.random, host.hidden_state = learners_own


def _gradients(
    host: DataParallel, _collector: Collector | None, part: _GradientRequest
) -> tuple[NDArray[np.float32], Arrays]:
    """Returns the gradients of one part of a batch as a vector, and its metrics."""
    vars(host).update(part.attributes)
    host._loss_variables(part.batch).write(part.variables)
    gradients, metrics = host._flat_gradients(part.batch)
    return gradients, metrics


def _env_state(_host: DataParallel, collector: Collector | None, _: None) -> Arrays:
    assert collector
    return collector.state()


def _restore_envs(_host: DataParallel, collector: Collector | None, state: Arrays) -> bool:
    assert collector
    return collector.restore(state)


def _gradients_to_check(part: _GradientRequest, host: DataParallel) -> NDArray[np.float32]:
    vars(host).update(part.attributes)
    if collector := host._make_shard(0):
        host.play(collector)  # So that no other process has to wait while it compiles.
    return _gradients(host, None, part)[0]


def _agrees(learner: DataParallel, part: _GradientRequest, gradients: NDArray[np.float32]) -> bool:
    """Whether a worker got the learner's gradients. It may lack an object that was set later."""
    expected, again = (_gradients(learner, None, part)[0] for _ in range(2))
    if not np.array_equal(expected, again):  # The loss draws from TensorFlow's own generator.
        return True
    return bool(np.linalg.norm(gradients - expected) <= _ROUNDING * np.linalg.norm(expected))


def _weighted(arrays: Sequence[NDArray[Any]], shares: Sequence[float]) -> NDArray[np.float32]:
    """Returns the sum of `arrays` times `shares`, added in that order."""
    total = np.zeros_like(arrays[0], np.float32)
    for array, share in zip(arrays, shares, strict=True):
        total += array * np.float32(share)
    return total
