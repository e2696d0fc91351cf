"""What the Q-learners share: exploring, the target network and the loss."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms import losses
from sc2agents.algorithms.learner import Learner
from sc2agents.algorithms.optimizers import Optimizer, gradients_of
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import QSettings
from sc2agents.networks.action_sets import CLICK_VALUE, ActionSet, FunctionsAndPixels, PlainChoices
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.heads import chosen_entries
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model
from sc2agents.networks.q_network import ExplainingQAgent, QAgent, QNetwork
from sc2agents.networks.variables import Arrays
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested
from sc2agents.spec.interface import Interface

# inputs, choices, labels (if imitating), returns and weights, one row per sample.
Batch = dict[str, Any]


class QLearner(Learner):
    metric_names = (
        "q_loss", "q_value", "imitation_loss", "imitation_weight", "epsilon", "learning_rate",
        "gradient_norm",
    )  # fmt: skip

    def __init__(self, model: Model, settings: QSettings, random: np.random.Generator) -> None:
        self.model, self.settings, self.random = model, settings, random
        self.online = QNetwork(model, self.action_set(), settings.dueling)
        self.target = QNetwork(model.twin(), self.online.action_set, settings.dueling)
        self.optimizer = Optimizer(model.weights, settings)
        self.final_epsilon, self.steps = settings.exploration_final_eps, 0
        self._copy_to_target = Compiled(self._assign_target, use_xla=False)

    def action_set(self) -> ActionSet:
        interface = self.model.interface
        if isinstance(interface, Interface):
            return FunctionsAndPixels(interface)
        return PlainChoices(*interface.choices)

    def inputs(self, observation: Nested) -> Nested:
        return self.online.inputs(observation)

    def agent(self, seed: int, greedy: bool) -> Agent:
        """A little chance by default, since a greedy agent can repeat one useless click."""
        return QAgent(self.online, seed, 0.0 if greedy else self.settings.exploration_final_eps)

    def explaining_agent(self, seed: int, greedy: bool) -> Agent:
        epsilon = 0.0 if greedy else self.settings.exploration_final_eps
        return ExplainingQAgent(self.online, seed, epsilon)

    def epsilon(self, progress: float) -> float:
        fraction = self.settings.exploration_fraction
        remaining = max(1 - progress / fraction, 0.0) if fraction else 0.0
        return self.final_epsilon + (1 - self.final_epsilon) * remaining

    def act(
        self, inputs: Nested, observation: Nested, first: NDArray[np.bool_], progress: float
    ) -> tuple[NDArray[Any], Arrays]:
        choices = self.online.choose(inputs, self.epsilon(progress), self.random)
        return self.online.action_set.actions(choices, observation), {"choices": choices}

    def choices_of(self, rollout: Rollout) -> Arrays:
        """What was played, and any labels. Q-learning is off-policy, so a script's steps count."""
        if rollout.labels is None:
            return {"choices": rollout.notes["choices"]}
        labels = self.online.action_set.choices(rollout.labels)
        choices = np.where(rollout.on_policy, rollout.notes["choices"], labels)
        return {"choices": choices, "labels": labels}

    def count_steps(self, steps: int) -> None:
        period, before = self.settings.target_network_update_freq, self.steps
        self.steps += steps
        if self.steps // period > before // period:
            self._copy_to_target()

    def adopt(self, weights: Arrays) -> None:
        super().adopt(weights)
        self._copy_to_target()

    def _assign_target(self) -> None:
        for name, weight in self.target.model.weights.items():
            weight.assign(self.model.weights[name])

    def next_values(self, inputs: Nested) -> Tensor:
        """Double Q-learning (arXiv 1509.06461): one network picks, and the other appraises."""
        return chosen_entries(self.target.q_values(inputs), self.online.best(inputs))

    def loss_gradients(
        self, batch: Batch, imitation_weight: Tensor
    ) -> tuple[list[Tensor], dict[str, Tensor], Tensor]:
        """Also gives the loss's parts, and each sample's error."""
        with tf.GradientTape() as tape:
            q_values = self.online.q_values(batch["inputs"])
            played = chosen_entries(q_values, batch["choices"])
            errors = played - batch["returns"]
            loss = losses.huber_loss(errors, batch["weights"])
            parts = {"q_loss": loss, "q_value": tf.reduce_mean(played)}
            if "labels" in batch:
                labelled = chosen_entries(q_values, batch["labels"])
                parts["imitation_loss"] = losses.soft_margin_loss(q_values, labelled, CLICK_VALUE)
                loss += imitation_weight * parts["imitation_loss"]
        return gradients_of(tape, loss, self.model.weights), parts, errors

    @property
    def training_variables(self) -> dict[str, tf.Variable]:
        target = {f"target/{name}": each for name, each in self.target.model.weights.items()}
        return self.optimizer.variables | target

    def state(self) -> Arrays:
        return super().state() | {"steps": np.array(self.steps)}

    def restore(self, state: Arrays, games_go_on: bool = False) -> None:
        super().restore(state)
        self.steps = int(state["steps"])
