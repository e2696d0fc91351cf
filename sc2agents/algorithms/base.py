"""What every algorithm shares: the loop of collecting and updating, a gradient step, and saving."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.collector import Activity, Collector, RecentScores, RewardScaler
from sc2agents.algorithms.configs import CONFIGS, Config, OptimizerConfig, Setup, check_players
from sc2agents.algorithms.state import Counters, State
from sc2agents.algorithms.teachers import Teacher, labeller_for, with_demonstrations
from sc2agents.compat.allocator import keeping_freed_memory
from sc2agents.envs.gym_adapters import as_vec_env
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.vector import VecEnv
from sc2agents.errors import UsageError, check_range
from sc2agents.files import typed_path
from sc2agents.networks import NETWORKS
from sc2agents.networks.base import (
    Encoding,
    Network,
    NetworkMaker,
    inputs_for,
    kind_of,
    make_network,
)
from sc2agents.networks.graphs import Compiled, Tensors, Variables, assign, values_of
from sc2agents.options import find_class, options_of
from sc2agents.rl.normalization import empty_sums
from sc2agents.rl.optimizers import KerasOptimizer, Optimizer
from sc2agents.rl.returns import Flags
from sc2agents.rl.rollouts import Batch, Rollout
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed, section
from sc2agents.spec.interface import GymInterface, Interface
from sc2agents.spec.seeds import Purpose, derive_seeds

EnvLike = VecEnv | gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any]
Metrics = dict[str, float]


class Callback:
    """Follows `learn`. A plain function of `(algorithm, metrics)` serves as `on_update` too."""

    def on_start(self, algorithm: "Algorithm") -> None:
        """Is called before the first update."""

    def on_update(self, algorithm: "Algorithm", metrics: Metrics) -> None:
        """Is called after each update. What it adds to `metrics`, later callbacks see and log."""

    def on_end(self, algorithm: "Algorithm") -> None:
        """Is called however `learn` ends, by an error too."""


AnyCallback = Callback | Callable[["Algorithm", Metrics], object]
Callbacks = AnyCallback | Iterable[AnyCallback]


def listed_callbacks(typed: Callbacks) -> list[AnyCallback]:
    """Returns one callback or several as a list, and refuses anything else."""
    callbacks = list(typed) if isinstance(typed, Iterable) else [typed]
    for each in callbacks:
        if isinstance(each, type) or not (isinstance(each, Callback) or callable(each)):
            raise UsageError(
                f"{each!r} is no callback. Give an instance of Callback, such as ProgressBar(), "
                "or a function of (algorithm, metrics)."
            )
    return callbacks


class Algorithm(ABC):
    """Learns in `env`, which comes from `make_env` or is any Gymnasium env or vector env.

    `network` is a `Network` subclass, a function from the env's interface to an instance, or the
    name of one of ours. `config` is a `config_class`. `teacher` is "script", a PySC2 agent's class,
    or any object whose `act(observation, first)` gives an action for each env.
    """

    config_class: type[Config] = Config  # Its fields become flags.

    def __init__(
        self,
        env: EnvLike,
        network: NetworkMaker | str,
        config: Config | None = None,
        teacher: Teacher | None = None,
    ) -> None:
        self.config = config = config or self.config_class()
        if not isinstance(config, self.config_class):
            raise UsageError(f"{type(self).__name__} needs a {self.config_class.__name__}.")
        self.env = as_vec_env(env, config.seed)
        check_players(type(self).__name__, type(config), kind_of(self.env.interface) == "teams")
        self.teacher = None if teacher == "none" else teacher
        self.counters = Counters()
        self._is_mid_update = False
        self.progress = 0.0  # From 0 to 1 over `learn`.
        self.minutes = 0.0  # The limit of `learn` by the clock, if it has one.
        self.random = np.random.default_rng(derive_seeds(config.seed, Purpose.LEARNER, 4))
        self.network_maker: NetworkMaker = (
            find_class("network", network, NETWORKS, Network)
            if isinstance(network, str)
            else network
        )
        self.network = self.make_network()
        self.check()

        # Running sums for normalising. They change between updates, so a rollout has one policy.
        self.statistics: Variables = {}
        if config.normalize_obs:
            assert isinstance(self.env.interface, GymInterface)
            sums = empty_sums(*self.env.interface.shape)
            self.statistics["observation_sums"] = self.network.observation_sums = sums
        if config.normalize_reward:
            self.statistics["return_sums"] = empty_sums()
        self._use_env(self.env)
        self.hidden_state: NDArray[np.float32] | None = None  # A recurrent network's, [env, ...].
        self._scale_rewards = RewardScaler(config, self.statistics)
        self._scores = RecentScores(self.env.num_envs)

        self.make_heads()
        self.make_weights()
        self.optimizer = self.make_optimizer()
        # Variables, so that a compiled loss sees them change.
        self.learning_rate = tf.Variable(config.lr, trainable=False, dtype=tf.float32)
        self.imitation_weight = tf.Variable(0.0, trainable=False)
        self._compiled_step = self.network.as_graph(self._gradient_step)

    # The loop.

    def learn(
        self,
        timesteps: float = 0,
        callbacks: Callbacks = (),
        *,
        minutes: float = 0,
    ) -> Self:
        """Trains until `counters` reach `timesteps` over all envs or `minutes`, or until `stop`.

        Both are totals, earlier calls included, and every schedule follows the share that is done.
        """
        timesteps = check_range("timesteps", timesteps, 0, 10**12)
        self.minutes = minutes = check_range("minutes", minutes, 0.0, 1e6)
        callbacks = listed_callbacks(callbacks)
        self._stopped = False
        self.progress = self.counters.progress(timesteps, minutes)
        if self.progress == 1:
            steps = self.counters.steps
            raise UsageError(f"Give timesteps above the {steps:,} so far, or minutes.")
        with keeping_freed_memory(self.has_large_updates), ExitStack() as started:
            self.start()
            for callback in callbacks:
                if isinstance(callback, Callback):
                    callback.on_start(self)
                    started.callback(callback.on_end, self)
            while self.progress < 1 and not self._stopped:
                metrics = self.iterate()
                self.progress = self.counters.progress(timesteps, minutes)
                for callback in callbacks:
                    on_update = callback.on_update if isinstance(callback, Callback) else callback
                    on_update(self, metrics)
        return self

    def iterate(self) -> Metrics:
        """Collects one rollout, learns from it, advances `counters`, and returns the metrics."""
        started, traces = time.perf_counter(), Compiled.traces
        schedule = self.follow_schedule()
        self._is_mid_update = True
        self.activity, metrics = self.collect_and_update()
        self._is_mid_update = False
        for name, sums in self.activity.sums.items():
            if np.isfinite(sums).all():
                self.statistics[name].assign_add(sums)
        if Compiled.traces == traces and not self.activity.compiled:  # Compiling is not training.
            self.counters.seconds += time.perf_counter() - started
        self.counters.steps += self.activity.steps
        self.counters.updates += 1
        self.counters.episodes += sum(not each.by_teacher for each in self.activity.episodes)
        metrics |= schedule | self._scores.update(self.activity.episodes)
        return {name: float(value) for name, value in metrics.items()}

    def collect_and_update(self) -> tuple[Activity, Metrics]:
        """The work of `iterate`. Algorithms with workers replace it."""
        rollout, activity = self.collect()
        return activity, self.update(rollout)

    def collect(self) -> tuple[Rollout, Activity]:
        """Plays `rollout_steps` in every env, and gives the rewards that are learned from."""
        rollout, activity = self.play_all()
        rollout, sums = self._scale_rewards(rollout)
        return rollout, activity._replace(sums=activity.sums | sums)

    def play_all(self) -> tuple[Rollout, Activity]:
        """Plays in all envs. `DataParallel` shares that out."""
        return self.play(self.collector)

    def play(self, collector: Collector) -> tuple[Rollout, Activity]:
        """Plays `rollout_steps` in the envs of `collector`."""
        config = self.config
        wants_labels = config.imitation(self.progress) > 0 or config.num_scripts > 0
        return collector.collect(self.read, self.act, self.rollout_steps, wants_labels)

    def follow_schedule(self) -> Metrics:
        """Sets all that changes with `progress`, and returns those values to log."""
        imitates = self.teacher is not None
        rate = self.config.learning_rate(self.progress, imitates)
        weight = self.config.imitation(self.progress) if imitates else 0.0
        self.learning_rate.assign(rate)
        self.imitation_weight.assign(weight)
        return {"learning_rate": rate, "imitation_weight": weight}

    def start(self) -> None:
        """Opens the envs. `learn` does that by itself."""
        self.collector.start()

    def stop(self) -> None:
        """Ends `learn` after this update's callbacks."""
        self._stopped = True

    def set_env(self, env: EnvLike) -> None:
        """Goes on in new episodes of `env`, which must look the same, and closes the one before."""
        env = as_vec_env(env, self.config.seed)
        now, before = env.interface, self.env.interface
        if isinstance(now, Interface) and isinstance(before, Interface):
            now = replace(now, max_units=before.max_units, episode_loops=before.episode_loops)
        if now != before or env.num_envs != self.env.num_envs:
            raise UsageError(
                f"The new env must have {self.env.num_envs} envs of {before}, "
                f"and has {env.num_envs} of {now}."
            )
        self.close()
        self._use_env(env)

    def _use_env(self, env: VecEnv) -> None:
        self.env = with_demonstrations(env, self.teacher, self.config.num_scripts)
        self.collector = self.make_collector(self.env, self.config.num_scripts)

    def close(self) -> None:
        """Closes the env."""
        self.collector.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # What an algorithm defines.

    @abstractmethod
    def make_heads(self) -> None:
        """Makes what the algorithm keeps beside the network: a policy, a target or a buffer."""

    @abstractmethod
    def build(self, inputs: Tensors) -> Encoding:
        """Runs the network and each head once, which creates their weights."""

    @abstractmethod
    def act(self, inputs: Arrays, observation: Nested, first: Flags) -> tuple[NDArray[Any], Arrays]:
        """Returns actions for training, and extras that come back in the rollout, all [env, ...].

        `inputs` are what the network reads of `observation`. `first` marks episodes' starts.
        """

    @abstractmethod
    def update(self, rollout: Rollout) -> Metrics:
        """Learns from one rollout, usually by calling `gradient_step(batch)`."""

    @abstractmethod
    def forward(self, batch: Batch) -> Any:
        """Runs the network on a batch, and returns the `output` for `loss`."""

    @abstractmethod
    def loss(self, batch: Batch, output: Any) -> tuple[tf.Tensor, Tensors]:
        """Returns the loss, and metrics to log. It is compiled: use TensorFlow's operations."""

    @abstractmethod
    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        """Returns a player that uses the current weights. The viewer asks for `explaining`."""

    # What an algorithm may change.

    @property
    def rollout_steps(self) -> int:
        """The steps of each env in a rollout."""
        return self.config.nsteps

    @property
    def has_large_updates(self) -> bool:
        """Whether an update takes so much scratch memory that `learn` should keep it allocated."""
        return False

    def read(self, observation: Nested) -> Arrays:
        """Returns the network's inputs for a batch of observations."""
        return inputs_for(self.network, observation)

    def make_network(self) -> Network:
        """Returns a new network. Every one starts from the same weights."""
        seed = derive_seeds(self.config.seed, Purpose.LEARNER, 1)[0]
        return make_network(self.network_maker, self.env.interface, seed, self.config.eager)

    def make_weights(self) -> None:
        """Creates the network's and the heads' variables, and lists the trainable `weights`."""
        self.network.trace(self.build)
        self.weights = [each for each in self.network.named_variables.values() if each.trainable]

    def make_optimizer(self) -> Optimizer:
        """Returns the optimiser of `weights`."""
        assert isinstance(self.config, OptimizerConfig)
        return KerasOptimizer(self.weights, self.config.optimizer, self.config.max_grad_norm)

    def make_collector(self, env: VecEnv, num_scripts: int) -> Collector:
        """Returns what plays `env`. Any teacher plays the last `num_scripts` of its envs."""
        teacher = labeller_for(env, self.teacher, self.network.clicks_units)
        return Collector(env, teacher, num_scripts, self.config)

    @property
    def setup(self) -> Setup:
        """What decides which hyperparameters have an effect."""
        env = self.env
        self_play = isinstance(env, TaskEnv) and bool(env.options.opponent)
        return Setup(env.interface, env.num_envs, self.teacher is not None, self_play)

    def check(self) -> None:
        """Refuses an env, network, config and teacher that do not go together."""
        config, env, interface = self.config, self.env, self.env.interface
        foreign = options_of(*CONFIGS.values()).keys() - options_of(self.config_class).keys()
        unused = dict.fromkeys(foreign, f"has no effect on {type(self).__name__}")
        unused |= config.unused(self.setup)
        for name, field in options_of(type(config)).items():
            if name in unused and getattr(config, name) != field.default:
                raise UsageError(f"{name} {unused[name]}. Leave it out.")
        if config.normalize_obs and kind_of(interface) != "vectors":
            raise UsageError("normalize_obs is for vectors; images are scaled to 0..1 anyway.")
        if config.wound_reward and not isinstance(interface, Interface):
            raise UsageError("wound_reward reads a map's unit list. Leave it out.")
        if config.worth_reward and not (isinstance(interface, Interface) and interface.orders):
            raise UsageError("worth_reward needs the prices that --actions orders knows.")
        if config.num_scripts and self.teacher is None:
            raise UsageError(
                "num_scripts counts a teacher's envs. Give a teacher, or leave it out."
            )
        if config.num_scripts > env.num_envs:
            raise UsageError(f"num_scripts must be at most the {env.num_envs} envs in all.")

    # One gradient step.

    def gradient_step(self, batch: Batch) -> dict[str, Any]:
        """Applies one batch's gradients, and returns its metrics."""
        return dict(self._compiled_step(batch))

    def _gradient_step(self, batch: Batch) -> Tensors:
        gradients, metrics = self.gradients(batch)
        return {**metrics, **self.optimizer.apply(gradients, self.learning_rate)}

    def gradients(self, batch: Batch) -> tuple[list[tf.Tensor], Tensors]:
        """Returns the loss's gradient for each of `weights`, and its metrics."""
        with tf.GradientTape() as tape:
            loss, metrics = self.loss(batch, self.forward(batch))
            loss += sum(self.network.losses)  # Keras' regularisers.
        return self.gradients_of(loss, tape), metrics

    def gradients_of(self, loss: tf.Tensor, tape: tf.GradientTape) -> list[tf.Tensor]:
        """Returns the gradient for each of `weights`. Refuses a variable that is not ours."""
        frozen = self.network.non_trainable_variables
        known = [*self.weights, *frozen, *self.training_variables.values()]
        known_ids = {id(getattr(each, "value", each)) for each in known}
        strays = [each for each in tape.watched_variables() if id(each) not in known_ids]
        if strays:
            raise UsageError(
                f"The loss uses {strays[0].name}, which would not be trained. Make it a layer of "
                "the network, as by named_layer, and call it once in the algorithm's build(inputs)."
            )
        sources = [weight.value for weight in self.weights]
        gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
        return list(map(tf.convert_to_tensor, gradients))  # An Embedding's are sparse.

    # Saving.

    @property
    def training_variables(self) -> Variables:
        """The variables that resuming needs besides the network's, by their stored names."""
        return dict(self.optimizer.variables)

    def get_weights(self) -> Arrays:
        """Returns the network's variables and the normalisers' statistics, by name."""
        return values_of(self.network.named_variables | self.statistics)

    def set_weights(self, weights: Arrays) -> None:
        """Takes what `get_weights` gave."""
        variables = self.network.named_variables | self.statistics
        unknown = [name for name in weights if name.startswith("keras/") and name not in variables]
        if unknown:
            raise UsageError(
                f"The network has no {unknown[0]}. Use the code that trained the checkpoint."
            )
        assign(variables, weights)

    def state(self) -> State:
        """Returns all that `restore` needs to go on exactly.

        After an update that was cut short, the envs are ahead of what was learned. They are then
        left out, so that new episodes begin.
        """
        envs = {} if self._is_mid_update else self.env_state()
        training = values_of(self.training_variables) | prefixed("pool", envs)
        if envs:
            training["pool/returns"] = self._scale_rewards.returns
        if envs and self.hidden_state is not None:
            training["memory"] = self.hidden_state
        random_state = dict(self.random.bit_generator.state)
        return State(self.get_weights(), replace(self.counters), training, random_state)

    def restore(self, state: State) -> bool:
        """Takes what `state` gave. Returns whether the episodes go on, as the simulator's can."""
        self.set_weights(state.weights)
        if not state.training:
            return False
        assign(self.training_variables, state.training)
        self.counters = replace(state.counters)
        self.random.bit_generator.state = state.random_state
        self.hidden_state = None
        if not self.restore_envs(section("pool", state.training)):
            return False
        self._scale_rewards.returns = state.training["pool/returns"]
        self.hidden_state = state.training.get("memory")
        return True

    def env_state(self) -> Arrays:
        """Returns the envs' part of `state`, or nothing if they cannot be saved."""
        return self.collector.state()

    def restore_envs(self, state: Arrays) -> bool:
        """Takes what `env_state` gave. Returns whether the episodes go on from where they were."""
        return self.collector.restore(state)

    def save(self, path: str | Path) -> None:
        """Writes `state` to one `.npz` file."""
        path = typed_path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.state().save(path)

    def load(self, path: str | Path) -> Self:
        """Restores what `save` wrote, or a run folder's checkpoint."""
        state, _ = State.load(typed_path(path))
        self.restore(state)
        return self


def mean_metrics(steps: Sequence[Metrics]) -> Metrics:
    """Returns each metric's mean over some gradient steps, of which there may be none."""
    names = steps[0] if steps else ()
    return {name: sum(float(step[name]) for step in steps) / len(steps) for name in names}


def linear_epsilon(done: float, length: float, final: float) -> float:
    """Returns an exploration rate that falls from 1 to `final` as `done` reaches `length`."""
    remaining = max(1 - done / length, 0.0) if length else 0.0
    return final + (1 - final) * remaining
