"""What the actor-critic algorithms share: acting, advantages, and all of the loss but one term."""

from abc import abstractmethod
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms import losses
from sc2agents.algorithms.learner import Learner, Notes
from sc2agents.algorithms.returns import Floats, generalized_advantages, standardized
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import ActorCriticSettings
from sc2agents.networks.heads import following
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model
from sc2agents.networks.policy import Policy, PolicyAgent, draw_seed
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, take

# Flat, time-major samples: inputs, actions, labels (if imitating), advantages, returns, on_policy.
Batch = dict[str, Any]


class ActorCritic(Learner):
    metric_names: tuple[str, ...] = (
        "policy_loss", "value_loss", "entropy", "imitation_loss", "imitation_weight",
        "learning_rate", "gradient_norm",
    )  # fmt: skip

    def __init__(
        self, model: Model, settings: ActorCriticSettings, random: np.random.Generator
    ) -> None:
        self.model, self.settings, self.random = model, settings, random
        self.policy = Policy(model, settings.ar)
        self.rollout_steps = settings.nsteps

    def agent(self, seed: int, greedy: bool) -> Agent:
        return PolicyAgent(self.policy, seed, greedy)

    def uses_labels(self, progress: float) -> bool:
        return self.settings.imitation(progress) > 0

    def act(
        self, inputs: Nested, observation: Nested, first: NDArray[np.bool_], progress: float
    ) -> tuple[NDArray[Any], Notes]:
        notes = self.policy.sample(inputs, draw_seed(self.random))
        return notes.pop("actions"), notes

    def batch_of(self, rollout: Rollout) -> Batch:
        settings, values, on_policy = self.settings, rollout.notes["values"], rollout.on_policy
        advantages = generalized_advantages(
            rollout.rewards,
            values,
            self._next_values(rollout),
            rollout.terminated,
            rollout.truncated,
            settings.gamma,
            settings.gae_lambda,
        )
        batch = {
            "inputs": take(rollout.inputs, slice(-1)),
            "actions": rollout.actions,
            "advantages": standardized(advantages, on_policy),
            "returns": advantages + values,
            "on_policy": on_policy,
        }
        if rollout.labels is not None:
            batch["labels"] = rollout.labels
        return dict(tf.nest.map_structure(lambda array: array.reshape(-1, *array.shape[2:]), batch))

    def _next_values(self, rollout: Rollout) -> Floats:
        def values_of(inputs: Nested) -> Floats:
            return np.asarray(self.policy.sample(inputs, draw_seed(self.random))["values"])

        next_values = np.vstack([rollout.notes["values"][1:], values_of(take(rollout.inputs, -1))])
        for step, inputs in rollout.cut_inputs.items():
            cut = rollout.truncated[step]
            next_values[step, cut] = values_of(inputs)[cut]
        return next_values

    @abstractmethod
    def policy_loss(self, log_probs: Tensor, batch: Batch, weights: Tensor) -> Tensor: ...

    def loss(self, batch: Batch, imitation_weight: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The script's own games count only for imitation: they say nothing about this policy."""
        inputs, settings = batch["inputs"], self.settings
        encoding = self.model.encode(inputs)
        taken = self.policy.decide(encoding, inputs, following(batch["actions"]))
        weights = losses.mean_weights(batch["on_policy"])
        parts = {
            "policy_loss": self.policy_loss(taken.log_prob, batch, weights),
            "value_loss": losses.value_loss(self.policy.value(encoding), batch["returns"], weights),
            "entropy": losses.weighted_sum(taken.entropy, weights),
        }
        loss = (
            parts["policy_loss"]
            + settings.vf_coef * parts["value_loss"]
            - settings.ent_coef * parts["entropy"]
        )
        if "labels" in batch:
            labelled = self.policy.decide(encoding, inputs, following(batch["labels"]))
            parts["imitation_loss"] = -tf.reduce_mean(labelled.log_prob)
            loss += imitation_weight * parts["imitation_loss"]
        return loss, parts
