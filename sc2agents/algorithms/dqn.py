"""Double, dueling DQN with n-step returns and prioritised replay (arXiv 1312.5602, 1710.02298).

`Algorithm.learn` repeats these steps:

1. `act` plays a few epsilon-greedy steps in every env.
2. `update` adds them to the replay buffer, and copies to the target network when that is due.
3. For each `train_freq` new steps, `learn_from_replay` takes a gradient step on
4. `loss`: the Huber loss of the TD errors, and any imitation.

`QLearning` has what asynchronous Q-learning shares with DQN, and `DeepQ` the replay.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.base import Algorithm, EnvLike, Metrics, linear_epsilon, mean_metrics
from sc2agents.algorithms.configs import DeepQConfig, QConfig
from sc2agents.algorithms.state import State
from sc2agents.algorithms.teachers import is_pysc2_agent
from sc2agents.errors import UsageError, warn
from sc2agents.networks.base import Encoding, copy_weights
from sc2agents.networks.distributions import gather_chosen
from sc2agents.networks.graphs import Compiled, Tensors, Variables
from sc2agents.networks.q_heads import (
    CLICK_VALUE,
    NO_CHOICE,
    ActionSet,
    ExplainingQAgent,
    FourWays,
    FunctionsAndPixels,
    PlainChoices,
    QAgent,
    QNetwork,
)
from sc2agents.rl import losses
from sc2agents.rl.replay import ReplayBuffer
from sc2agents.rl.returns import Flags
from sc2agents.rl.rollouts import Batch, Rollout
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed, section
from sc2agents.spec.interface import GymInterface, Interface

_MAX_FUNCTIONS = 64
_INITIAL_BETA = 0.4  # The exponent of the importance weights, which rises to 1 over the run.


class QOutput(NamedTuple):
    """What the current weights make of a batch."""

    encoding: Encoding
    q_values: tf.Tensor  # [batch, choice]


class QLearning(Algorithm):
    """Acts epsilon-greedily on an online network, and bootstraps from a target network."""

    config: QConfig

    def make_heads(self) -> None:
        self.online = QNetwork(self.network, self.action_set(), self.config.dueling)
        self.target = QNetwork(self.make_network(), self.online.action_set, self.config.dueling)
        self.target.network.observation_sums = self.network.observation_sums
        self.target.network.trace(self.target.q_values)
        self.final_epsilon = self.config.exploration_final_eps
        self._copy_to_target = Compiled(partial(copy_weights, self.network, self.target.network))

    def action_set(self) -> ActionSet:
        """Returns the choices that get a Q-value each."""
        interface = self.network.interface
        if isinstance(interface, GymInterface):
            return PlainChoices(*interface.choices)
        return FunctionsAndPixels(self.network.map_interface)

    def build(self, inputs: Tensors) -> Encoding:
        return self.forward({"inputs": inputs}).encoding

    # Acting.

    def read(self, observation: Nested) -> Arrays:
        return self.online.read(observation)

    @property
    def epsilon(self) -> float:
        """The chance of a random action in training, at this point of the run."""
        return linear_epsilon(self.progress, self.config.exploration_fraction, self.final_epsilon)

    def act(self, inputs: Arrays, observation: Nested, first: Flags) -> tuple[NDArray[Any], Arrays]:
        """Chooses epsilon-greedily. The extras are the `choices` behind the actions."""
        online = self.online
        choices = online.epsilon_greedy(online.best(inputs), inputs, self.epsilon, self.random)
        return online.action_set.actions(choices, observation), {"choices": choices}

    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        """Returns a player that explores a little: a greedy one can repeat a useless click."""
        epsilon = 0.0 if greedy else self.config.exploration_final_eps
        return (ExplainingQAgent if explaining else QAgent)(self.online, seed, epsilon)

    # Learning.

    def choices_of(self, rollout: Rollout) -> Arrays:
        """Returns the `choices` that were played, and any teacher's `labels`, both [time, env].

        Q-learning is off-policy, so the steps that a teacher played count too.
        """
        choices = rollout.extras["choices"]
        if self.teacher is None:
            return {"choices": choices}
        labels = np.full_like(choices, NO_CHOICE)
        if rollout.labels is not None:
            labels = self.online.action_set.choices(rollout.labels)
        return {"choices": np.where(rollout.on_policy, choices, labels), "labels": labels}

    def next_values(self, inputs: Tensors) -> tf.Tensor:
        """Returns the target network's value of the online network's best choice, [batch]."""
        return gather_chosen(self.target.q_values(inputs), self.online.argmax(inputs))

    def forward(self, batch: Batch) -> QOutput:
        encoding = self.network.encode(batch["inputs"], training=True)
        return QOutput(encoding, self.online.q_values(batch["inputs"], encoding))

    def loss(self, batch: Batch, output: QOutput) -> tuple[tf.Tensor, Tensors]:
        """Returns the loss and its metrics, among them each sample's TD error as `errors`."""
        q_values = gather_chosen(output.q_values, batch["choices"])
        is_known = batch["choices"] != NO_CHOICE  # A teacher's action may be none of our choices.
        td_errors = tf.where(is_known, q_values - batch["returns"], 0.0)
        loss = losses.huber_loss(td_errors, batch["weights"])
        mean_q_value = losses.weighted_sum(q_values, losses.mean_weights(is_known))
        metrics = {"q_loss": loss, "q_value": mean_q_value, "errors": td_errors}
        if "labels" in batch:
            labelled = gather_chosen(output.q_values, batch["labels"])
            weights = losses.mean_weights(batch["labels"] != NO_CHOICE)
            imitation = losses.soft_margin_loss(output.q_values, labelled, CLICK_VALUE, weights)
            metrics["imitation_loss"] = imitation
            loss += self.imitation_weight * imitation
        return loss, metrics

    def update_target(self, new_steps: int) -> None:
        """Copies to the target network if the new steps cross a multiple of its period."""
        period, steps = self.config.target_network_update_freq, self.counters.steps
        if (steps + new_steps) // period > steps // period:
            self._copy_to_target()

    # Checks and saving.

    def check(self) -> None:
        super().check()
        name, interface = type(self).__name__, self.network.interface
        if self.network.memory_shape:
            raise UsageError(f"{name} cannot train a recurrent network. Use a2c, ppo or a3c.")
        if is_pysc2_agent(self.teacher):
            raise UsageError(f"{name} cannot learn from a PySC2 agent. Use a2c, ppo or acktr.")
        if isinstance(interface, Interface):
            if interface.orders:
                raise UsageError(f"{name} ranks functions, not orders. Use ppo, a2c or impala.")
            if len(interface.functions) > _MAX_FUNCTIONS:
                raise UsageError(
                    f"{name} needs a Q-value for each function and pixel, and more than "
                    f"{_MAX_FUNCTIONS} functions are too many. Name fewer --functions, or use ppo."
                )
        elif isinstance(interface, GymInterface) and len(interface.choices) != 1:
            kind = "continuous actions" if interface.controls else "several choices per step"
            raise UsageError(f"{name} ranks one list of actions, and this env has {kind}. Use ppo.")

    def set_weights(self, weights: Arrays) -> None:
        super().set_weights(weights)
        self._copy_to_target()

    @property
    def training_variables(self) -> Variables:
        return super().training_variables | prefixed("target", self.target.network.named_variables)


class DeepQ(QLearning):
    """Double, dueling DQN with n-step returns and prioritised replay."""

    config_class = DeepQConfig
    config: DeepQConfig
    rollout_steps = 4  # `nsteps` is the length of its returns.

    def make_heads(self) -> None:
        super().make_heads()
        self.replay = ReplayBuffer(self.config.buffer_size)

    def update(self, rollout: Rollout) -> Metrics:
        config, new_steps = self.config, rollout.rewards.size
        self.replay.add(rollout, self.choices_of(rollout))
        self.update_target(new_steps)
        start = max(self.counters.steps, config.learning_starts)
        end = self.counters.steps + new_steps
        gradient_steps = end // config.train_freq - start // config.train_freq
        metrics = [self.learn_from_replay() for _ in range(gradient_steps)]
        return {"epsilon": self.epsilon} | mean_metrics(metrics)

    def learn_from_replay(self) -> Metrics:
        """Takes one gradient step on sampled transitions, and updates their priorities."""
        config, priorities = self.config, self.replay.priorities
        rows = priorities.sample(config.batch_size, self.random)
        batch = self.replay.transitions(rows, config.nsteps, config.gamma)
        beta = _INITIAL_BETA + (1 - _INITIAL_BETA) * self.progress
        batch["weights"] = priorities.importance_weights(rows, beta) / len(rows)
        if not config.imitation(self.progress):
            batch.pop("labels", None)
        metrics = self.gradient_step(batch)
        td_errors = metrics.pop("errors")
        if config.prioritized:
            priorities.set_errors(rows, td_errors)
        return dict(metrics)

    def gradients(self, batch: Batch) -> tuple[list[tf.Tensor], Tensors]:
        """Adds the TD targets to the batch as `returns`, outside the gradient tape."""
        returns = batch["rewards"] + batch["discounts"] * self.next_values(batch["next_inputs"])
        return super().gradients(batch | {"returns": returns})

    def check(self) -> None:
        super().check()
        if self.config.buffer_size < (least := self.rollout_steps * self.env.num_envs):
            raise UsageError(
                f"A buffer_size of {self.config.buffer_size:,} is too small for "
                f"{self.env.num_envs:,} envs. Use at least {least:,}."
            )

    def set_env(self, env: EnvLike) -> None:
        super().set_env(env)
        self.replay.truncate_episodes()

    def state(self) -> State:
        state = super().state()
        state.training.update(prefixed("replay", self.replay.state()))
        return state

    def restore(self, state: State) -> bool:
        episodes_go_on = super().restore(state)
        replay = section("replay", state.training)
        if replay and len(replay["heads"]) != self.env.num_envs:
            warn(f"The saved replay is of {len(replay['heads'])} envs, so a new one is begun.")
        else:
            self.replay.restore(replay, episodes_go_on)
        return episodes_go_on


class FourWayDeepQ(DeepQ):
    """DQN that only moves the army up, down, left or right."""

    def action_set(self) -> ActionSet:
        return FourWays(self.network.map_interface)

    def check(self) -> None:
        interface = self.network.interface
        if not isinstance(interface, Interface):
            raise UsageError("deepq-4way is for maps. In a Gymnasium env, use deepq.")
        if FUNCTIONS.select_army.id not in interface.functions:
            raise UsageError(
                "deepq-4way moves an army, and this map has none to select. Use deepq."
            )
        if self.teacher is not None:
            raise UsageError("deepq-4way cannot imitate a teacher. Use --teacher none.")
        super().check()
