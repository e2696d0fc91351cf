"""What every algorithm shares: the loop of collecting and updating, and a gradient step."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.collector import Activity, Collector, RecentScores
from sc2agents.algorithms.configs import CONFIGS, Config, Setup, check_players
from sc2agents.algorithms.state import Counters, State
from sc2agents.algorithms.teachers import with_teacher
from sc2agents.compat.allocator import keep_freed_memory
from sc2agents.envs.adapters import as_vec_env
from sc2agents.envs.tasks import TaskEnv
from sc2agents.errors import UsageError, check_range
from sc2agents.files import typed_path
from sc2agents.networks import NETWORKS
from sc2agents.networks.graphs import Compiled, Tensor, Variables, assign, side_by_side, values_of
from sc2agents.networks.network import (
    Network,
    NetworkMaker,
    inputs_for,
    kind_of,
    make_network,
    parts_for,
)
from sc2agents.options import find_class, options_of
from sc2agents.rl.normalization import empty_sums
from sc2agents.rl.optimizers import Optimizer
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed, section
from sc2agents.spec.interface import Interface
from sc2agents.spec.seeds import Purpose, derive_seeds

Batch = dict[str, Any]  # Arrays with a row for each sample. The network's are under "inputs".
Metrics = dict[str, float]


class Callback:
    """Follows `learn`. A plain function of `(algorithm, metrics)` serves as `on_update` too."""

    def on_start(self, algorithm: "Algorithm") -> None:
        """Before the first update."""

    def on_update(self, algorithm: "Algorithm", metrics: Metrics) -> None:
        """After each update. What it adds to `metrics`, the later callbacks see and log."""

    def on_end(self, algorithm: "Algorithm") -> None:
        """However `learn` ends, by an error too."""


class Algorithm(ABC):
    """Learns in `env`, which comes from `make_env` or is any Gymnasium env or vector env.

    `network` is a `Network` subclass, a function from the env's interface to an instance, or the
    name of one of ours. `teacher` is "script", a PySC2 agent's class, or any object whose
    `act(observation, first)` gives an action for each game.
    """

    config_class: ClassVar[Any] = Config  # Its fields become flags.

    def __init__(
        self, env: Any, network: NetworkMaker | str, config: Any = None, teacher: Any = None
    ) -> None:
        self.config = config = config or self.config_class()
        if not isinstance(config, self.config_class):
            raise UsageError(f"{type(self).__name__} needs a {self.config_class.__name__}.")
        keep_freed_memory()
        self.env = as_vec_env(env, config.seed)
        check_players(type(self).__name__, type(config), kind_of(self.env.interface) == "teams")
        self.teacher = None if teacher == "none" else teacher
        self.counters, self.progress = Counters(), 0.0  # From 0 to 1 over `learn`.
        self.random = np.random.default_rng(derive_seeds(config.seed, Purpose.LEARNER, 4))
        self.network_maker = (
            find_class("network", network, NETWORKS, Network)
            if isinstance(network, str)
            else network
        )
        self.network = self.make_network()
        self.check()
        # Running sums for normalising. They change between updates, so a rollout has one policy.
        self.statistics: Variables = {}
        if config.normalize_obs:
            sums = empty_sums(*self.network.interface.shape)
            self.statistics["observation_sums"] = self.network.observation_sums = sums
        if config.normalize_reward:
            self.statistics["return_sums"] = empty_sums()
        self.collector, self._scores = self._make_collector(), RecentScores(self.env.num_envs)
        self.make_heads()
        self.network.trace(self.build)
        self.weights = [each for each in self.network.named_variables.values() if each.trainable]
        self.optimizer = self.make_optimizer()
        # Variables, so that a compiled loss sees them change.
        self.learning_rate = tf.Variable(config.lr, trainable=False, dtype=tf.float32)
        self.imitation_weight = tf.Variable(0.0, trainable=False)
        self.gradient_step = self.network.as_graph(self._gradient_step)

    # The loop.

    def learn(
        self,
        timesteps: float = 0,
        callbacks: Iterable[Callback | Callable[["Algorithm", Metrics], object]] = (),
        *,
        minutes: float = 0,
    ) -> Self:
        """Trains until `counters` reach `timesteps` over all games or `minutes`, or until `stop`.

        Both are totals, earlier calls included, and every schedule follows the share that is done.
        """
        timesteps = check_range("timesteps", timesteps, 0, 10**12)
        minutes = check_range("minutes", minutes, 0.0, 1e6)
        counters, callbacks, self._stopped = self.counters, list(callbacks), False
        self.progress = counters.progress(timesteps, minutes)
        if self.progress == 1:
            raise UsageError(f"Give timesteps above the {counters.steps:,} so far, or minutes.")
        with ExitStack() as started:
            self.start()
            for callback in callbacks:
                if isinstance(callback, Callback):
                    callback.on_start(self)
                    started.callback(callback.on_end, self)
            while self.progress < 1 and not self._stopped:
                metrics = self.iterate()
                self.progress = counters.progress(timesteps, minutes)
                for callback in callbacks:
                    follow = callback.on_update if isinstance(callback, Callback) else callback
                    follow(self, metrics)
        return self

    def iterate(self) -> Metrics:
        """One update with the play that it needs, counted and timed."""
        started, traces, schedule = time.perf_counter(), Compiled.traces, self.follow_schedule()
        self.activity, metrics = self.collect_and_update()
        for name, sums in self.activity.sums.items():
            if np.isfinite(sums).all():
                self.statistics[name].assign_add(sums)
        if Compiled.traces == traces and not self.activity.compiled:  # Compiling is not training.
            self.counters.seconds += time.perf_counter() - started
        self.counters.steps += self.activity.steps
        self.counters.updates += 1
        self.counters.episodes += sum(not each.by_teacher for each in self.activity.episodes)
        metrics |= schedule | self._scores.after(self.activity.episodes)
        return {name: float(value) for name, value in metrics.items()}

    def collect_and_update(self) -> tuple[Activity, Metrics]:
        rollout, activity = self.collect()
        return activity, self.update(rollout)

    def collect(self) -> tuple[Rollout, Activity]:
        labels = self.config.imitation(self.progress) > 0
        return self.collector.collect(self.act, self.rollout_steps, labels)

    def follow_schedule(self) -> Metrics:
        imitates = self.teacher is not None
        rate = self.config.learning_rate(self.progress, imitates)
        weight = self.config.imitation(self.progress) * imitates
        self.learning_rate.assign(rate)
        self.imitation_weight.assign(weight)
        return {"learning_rate": rate, "imitation_weight": weight}

    def start(self) -> None:
        """Opens the games. `learn` does that by itself."""
        self.collector.start()

    def stop(self) -> None:
        """Ends `learn` after this update's callbacks."""
        self._stopped = True

    def set_env(self, env: Any) -> None:
        """Goes on in new episodes of `env`, which must look the same, and closes the one before."""
        env, old = as_vec_env(env, self.config.seed), self.env
        now, before = env.interface, old.interface
        if isinstance(now, Interface) and isinstance(before, Interface):
            now = replace(now, max_units=before.max_units, episode_loops=before.episode_loops)
        if now != before or env.num_envs != old.num_envs:
            raise UsageError(
                f"The new env must have {old.num_envs} games of {before}, "
                f"and has {env.num_envs} of {now}."
            )
        self.close()
        self.env = env
        self.collector = self._make_collector()

    def close(self) -> None:
        """Closes the env."""
        self.collector.close()

    def _make_collector(self) -> Collector:
        games, clicks_units = self.config.num_scripts, self.network.clicks_units
        self.env, teacher = with_teacher(self.env, self.teacher, games, clicks_units)
        return Collector(self.env, self.read, teacher, self.config, self.statistics)

    # What an algorithm defines.

    @abstractmethod
    def make_heads(self) -> None: ...

    @abstractmethod
    def act(
        self, inputs: Arrays, observation: Nested, first: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], Arrays]:
        """Actions for training, and the extras that `update` should get back in its rollout."""

    @abstractmethod
    def update(self, rollout: Rollout) -> Metrics:
        """Learns from one rollout, usually by calling `gradient_step(batch)`."""

    @abstractmethod
    def build(self, inputs: dict[str, Tensor]) -> Any:
        """Runs the network and each head once, to make their weights. Returns the `Encoding`."""

    @abstractmethod
    def forward(self, batch: Batch) -> Any:
        """What the network now makes of a batch, for `loss`."""

    @abstractmethod
    def loss(self, batch: Batch, output: Any) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and figures to log. It is compiled: use TensorFlow's operations."""

    @abstractmethod
    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        """Plays with the current weights. For the viewer, it can be `Explaining` of one game."""

    @property
    def rollout_steps(self) -> int:
        return int(self.config.nsteps)

    def read(self, observation: Nested) -> Arrays:
        return inputs_for(self.network, observation)

    def check(self) -> None:
        """Refuses an env, network, config and teacher that do not go together."""
        config = self.config
        foreign = options_of(*CONFIGS.values()).keys() - options_of(self.config_class).keys()
        reasons = dict.fromkeys(foreign, f"has no effect on {type(self).__name__}")
        self_play = isinstance(self.env, TaskEnv) and bool(self.env.options.opponent)
        setup = Setup(self.env.interface, self.env.num_envs, self.teacher is not None, self_play)
        reasons |= config.unused(setup)
        for name, field in options_of(type(config)).items():
            if name in reasons and getattr(config, name) != field.default:
                raise UsageError(f"{name} {reasons[name]}. Leave it out.")
        if config.normalize_obs and kind_of(self.env.interface) != "vectors":
            raise UsageError("normalize_obs is for vectors; images are scaled to 0..1 anyway.")
        if config.wound_reward and kind_of(self.env.interface) != "maps":
            raise UsageError("wound_reward reads a map's unit list. Leave it out.")
        if config.worth_reward and not getattr(self.env.interface, "orders", None):
            raise UsageError("worth_reward needs the prices that --actions orders knows.")
        if config.num_scripts and self.teacher is None:
            raise UsageError(
                "num_scripts counts a teacher's games. Give a teacher, or leave it out."
            )
        if config.num_scripts > self.env.num_envs:
            raise UsageError(f"num_scripts must be at most the env's {self.env.num_envs} games.")

    def make_network(self) -> Network:
        seed = derive_seeds(self.config.seed, Purpose.LEARNER, 1)[0]
        return make_network(self.network_maker, self.env.interface, seed, self.config.eager)

    def make_optimizer(self) -> Any:
        return Optimizer(self.weights, self.config.optimizer, self.config.max_grad_norm)

    # One gradient step.

    def _gradient_step(self, batch: Batch) -> dict[str, Tensor]:
        parts = self._parts_of(batch)
        results = side_by_side(lambda part, number: self.gradients(part), batch, parts)
        gradients, metrics = results[0] if parts == 1 else tf.nest.map_structure(_mean, *results)
        return {**metrics, **self.optimizer.apply(gradients, self.learning_rate)}

    def _parts_of(self, batch: Batch) -> int:
        """The mean of the parts' gradients is the batch's only if all samples count alike."""
        rows = {each.shape[0] if each.shape else 0 for each in tf.nest.flatten(batch)}
        return (
            parts_for(self.network, *rows) if len(rows) == 1 and not self.config.num_scripts else 1
        )

    def gradients(self, batch: Batch) -> tuple[list[Tensor], dict[str, Tensor]]:
        with tf.GradientTape() as tape:
            loss, metrics = self.loss(batch, self.forward(batch))
            loss += sum(self.network.losses)  # Keras' regularisers.
        return self.gradients_of(loss, tape), metrics

    def gradients_of(self, loss: Tensor, tape: tf.GradientTape) -> list[Tensor]:
        sources = [weight.value for weight in self.weights]
        kept = self.network.named_variables | self.training_variables
        known = {id(getattr(each, "value", each)) for each in kept.values()}
        for stray in (each for each in tape.watched_variables() if id(each) not in known):
            raise UsageError(
                f"The loss uses {stray.name}, which would be neither trained nor saved. Make it "
                "with a Keras layer or add_weight in the network's __init__, and use it in call."
            )
        gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
        return list(map(tf.convert_to_tensor, gradients))  # An Embedding's are sparse.

    # Saving.

    @property
    def training_variables(self) -> Variables:
        """What resuming needs besides the network's."""
        return dict(self.optimizer.variables)

    def get_weights(self) -> Arrays:
        """The network's variables and the normalisers' statistics, by name."""
        return values_of(self.network.named_variables | self.statistics)

    def set_weights(self, weights: Arrays) -> None:
        """Takes what `get_weights` gave."""
        variables = self.network.named_variables | self.statistics
        for name in (
            each for each in weights if each.startswith("keras/") and each not in variables
        ):
            raise UsageError(
                f"The network has no {name}. Use the code that trained the checkpoint."
            )
        assign(variables, weights)

    def state(self) -> State:
        """All that `restore` needs to go on exactly."""
        training = values_of(self.training_variables) | prefixed("pool", self.collector.snapshot())
        random_state = dict(self.random.bit_generator.state)
        return State(self.get_weights(), replace(self.counters), training, random_state)

    def restore(self, state: State) -> bool:
        """True if the games go on from where they were, which only the simulator's can."""
        self.set_weights(state.weights)
        if not state.training:
            return False
        assign(self.training_variables, state.training)
        self.counters, self.random.bit_generator.state = replace(state.counters), state.random_state
        return self.collector.resume(section("pool", state.training))

    def save(self, path: str | Path) -> None:
        """Writes `state` to one `.npz` file."""
        path = typed_path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.state().save(path)

    def load(self, path: str | Path) -> Self:
        """Restores what `save` wrote, or a run folder's checkpoint."""
        self.restore(State.load(typed_path(path))[0])
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _mean(*tensors: Tensor) -> Tensor:
    return sum(tensors[1:], tensors[0]) / len(tensors)


def mean_metrics(steps: list[dict[str, Any]]) -> Metrics:
    return {name: sum(float(step[name]) for step in steps) / len(steps) for name in steps[0]}
