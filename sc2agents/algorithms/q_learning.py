"""What the Q-learners share: exploring, the target network and the loss."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.algorithm import Algorithm, Batch
from sc2agents.algorithms.teachers import is_pysc2_agent
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled, Tensor, Variables
from sc2agents.networks.heads import action_sets
from sc2agents.networks.heads.action_sets import CLICK_VALUE, NO_CHOICE, ActionSet
from sc2agents.networks.heads.distributions import chosen_entries
from sc2agents.networks.heads.q_network import ExplainingQAgent, QAgent, QNetwork
from sc2agents.networks.network import Encoding
from sc2agents.rl import losses
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface

_MOST_FUNCTIONS = 64


class QOutput(NamedTuple):
    """What the network now makes of a batch."""

    encoding: Encoding
    q_values: Tensor  # [sample, choice]


class QLearning(Algorithm):
    def make_heads(self) -> None:
        self.online = QNetwork(self.network, self.action_set(), self.config.dueling)
        self.target = QNetwork(self.make_network(), self.online.action_set, self.config.dueling)
        self.target.network.observation_sums = self.network.observation_sums
        self.target.network.trace(self.target.q_values)
        self.final_epsilon = self.config.exploration_final_eps
        self._copy_to_target = Compiled(self._assign_target)

    def action_set(self) -> ActionSet:
        interface = self.network.interface
        if isinstance(interface, Interface):
            return action_sets.FunctionsAndPixels(interface)
        return action_sets.PlainChoices(*interface.choices)

    def build(self, inputs: dict[str, Tensor]) -> Encoding:
        return self.forward({"inputs": inputs}).encoding

    def read(self, observation: Nested) -> Arrays:
        return self.online.read(observation)

    @property
    def epsilon(self) -> float:
        fraction = self.config.exploration_fraction
        remaining = max(1 - self.progress / fraction, 0.0) if fraction else 0.0
        return float(self.final_epsilon + (1 - self.final_epsilon) * remaining)

    def act(
        self, inputs: Arrays, observation: Nested, first: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], Arrays]:
        online = self.online
        choices = online.epsilon_greedy(online.best(inputs), inputs, self.epsilon, self.random)
        return online.action_set.actions(choices, observation), {"choices": choices}

    def choices_of(self, rollout: Rollout) -> Arrays:
        """What was played, and any labels. Q-learning is off-policy, so a teacher's steps count."""
        choices = rollout.extras["choices"]
        if self.teacher is None:
            return {"choices": choices}
        labels = np.full_like(choices, NO_CHOICE)
        if rollout.labels is not None:
            labels = self.online.action_set.choices(rollout.labels)
        return {"choices": np.where(rollout.on_policy, choices, labels), "labels": labels}

    def next_values(self, inputs: Nested) -> Tensor:
        """Double Q-learning (arXiv 1509.06461): one network picks, and the other evaluates."""
        return chosen_entries(self.target.q_values(inputs), self.online.argmax(inputs))

    def forward(self, batch: Batch) -> QOutput:
        encoding = self.network.encode(batch["inputs"], training=True)
        return QOutput(encoding, self.online.q_values(batch["inputs"], encoding))

    def loss(self, batch: Batch, output: QOutput) -> tuple[Tensor, dict[str, Tensor]]:
        """A teacher's action that is none of our choices teaches nothing about any of them."""
        played, known = chosen_entries(output.q_values, batch["choices"]), batch["choices"] >= 0
        errors = tf.where(known, played - batch["returns"], 0.0)
        loss = losses.huber_loss(errors, batch["weights"])
        q_value = losses.weighted_sum(played, losses.mean_weights(known))
        metrics = {"q_loss": loss, "q_value": q_value, "errors": errors}
        if "labels" in batch:
            labelled = chosen_entries(output.q_values, batch["labels"])
            metrics["imitation_loss"] = losses.soft_margin_loss(
                output.q_values, labelled, CLICK_VALUE, losses.mean_weights(batch["labels"] >= 0)
            )
            loss += self.imitation_weight * metrics["imitation_loss"]
        return loss, metrics

    def follow_with_target(self, new_steps: int) -> None:
        period, steps = self.config.target_network_update_freq, self.counters.steps
        if (steps + new_steps) // period > steps // period:
            self._copy_to_target()

    def _assign_target(self) -> None:
        online = self.network.named_variables
        for name, variable in self.target.network.named_variables.items():
            variable.assign(online[name])

    def set_weights(self, weights: Arrays) -> None:
        super().set_weights(weights)
        self._copy_to_target()

    @property
    def training_variables(self) -> Variables:
        return super().training_variables | prefixed("target", self.target.network.named_variables)

    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        """A little chance by default, since a greedy agent can repeat one useless click."""
        epsilon = 0.0 if greedy else self.config.exploration_final_eps
        return (ExplainingQAgent if explaining else QAgent)(self.online, seed, epsilon)

    def check(self) -> None:
        super().check()
        name, interface = type(self).__name__, self.env.interface
        if self.network.memory_shape:
            raise UsageError(f"{name} cannot train a recurrent network. Use a2c, ppo or a3c.")
        if is_pysc2_agent(self.teacher):
            raise UsageError(f"{name} cannot learn from a PySC2 agent. Use a2c, ppo or acktr.")
        if isinstance(interface, Interface):
            if interface.orders:
                raise UsageError(f"{name} ranks functions, not orders. Use ppo, a2c or impala.")
            if len(interface.functions) > _MOST_FUNCTIONS:
                raise UsageError(
                    f"{name} needs a Q-value for each function and pixel, and more than "
                    f"{_MOST_FUNCTIONS} functions are too many. Name fewer --functions, or use ppo."
                )
        elif isinstance(interface, GymInterface) and len(interface.choices) != 1:
            kind = "continuous actions" if interface.controls else "several choices per step"
            raise UsageError(f"{name} ranks one list of actions, and this env has {kind}. Use ppo.")
