"""What the actor-critic algorithms share: acting, advantages and the loss."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms import losses
from sc2agents.algorithms.labels import blurred
from sc2agents.algorithms.learner import Learner
from sc2agents.algorithms.returns import Floats, generalized_advantages, standardized
from sc2agents.algorithms.rollout import Rollout, merge_time
from sc2agents.algorithms.settings import PolicySettings
from sc2agents.networks.choosing import Following
from sc2agents.networks.heads import Decision
from sc2agents.networks.layers import Encoding, Tensor
from sc2agents.networks.model import Model
from sc2agents.networks.policy import ExplainingPolicyAgent, Policy, PolicyAgent, draw_seed
from sc2agents.networks.variables import Arrays
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, prefixed, take
from sc2agents.spec.interface import Interface

# inputs, actions, log_probs, labels and labelled (if imitating), advantages, returns and on_policy.
Batch = dict[str, Any]


def flattened(batch: Batch) -> Batch:
    """From [time, game] to samples. A recurrent network starts from its first step's memory."""
    samples: Batch = merge_time(batch)
    if "memory" in batch["inputs"]:
        samples["inputs"]["memory"] = batch["inputs"]["memory"][0]
    return samples


class Appraisal(NamedTuple):
    """What the network now makes of a batch."""

    encoding: Encoding
    taken: Decision
    values: Tensor


class ActorCritic(Learner):
    metric_names: tuple[str, ...] = (
        "policy_loss", "value_loss", "entropy", "imitation_loss", "imitation_weight",
        "learning_rate", "gradient_norm",
    )  # fmt: skip

    def __init__(self, model: Model, settings: PolicySettings, random: np.random.Generator) -> None:
        self.model, self.settings, self.random = model, settings, random
        self.policy = Policy(model, settings.ar, settings.epsilon)
        self.rollout_steps = settings.nsteps
        self._memory: NDArray[np.float32] | None = None

    def agent(self, seed: int, greedy: bool) -> Agent:
        return PolicyAgent(self.policy, seed, greedy)

    def explaining_agent(self, seed: int, greedy: bool) -> Agent:
        return ExplainingPolicyAgent(self.policy, seed, greedy)

    def state(self) -> Arrays:
        return super().state() | ({} if self._memory is None else {"memory": self._memory})

    def restore(self, state: Arrays, games_go_on: bool = False) -> None:
        super().restore(state)
        self._memory = state.get("memory") if games_go_on else None

    def act(
        self, inputs: Nested, observation: Nested, first: NDArray[np.bool_], progress: float
    ) -> tuple[NDArray[Any], Arrays]:
        inputs = self.model.with_memory(inputs, first, self._memory)
        notes = self.policy.explore(inputs, draw_seed(self.random))
        if self.model.is_recurrent:
            self._memory, notes["memory_before"] = notes["memory"], inputs["memory"]
        return notes.pop("actions"), notes

    def batch_of(self, rollout: Rollout) -> Batch:
        """Arrays are [time, game]."""
        settings, notes, on_policy = self.settings, rollout.notes, rollout.on_policy
        advantages, returns = self.advantages_and_returns(rollout)
        scaled = standardized(advantages, on_policy) if settings.normalize_advantage else advantages
        inputs, first = take(rollout.inputs, slice(-1)), rollout.first[:-1]
        batch = {
            "inputs": self.model.with_memory(inputs, first, notes.get("memory_before")),
            "actions": rollout.actions,
            "log_probs": notes["log_probs"],
            "advantages": scaled,
            "returns": returns,
            "on_policy": on_policy,
        }
        if rollout.labels is None:
            return batch
        labelled = np.ones_like(on_policy) if rollout.labelled is None else rollout.labelled
        labels, interface = rollout.labels, self.model.interface
        if settings.label_noise and isinstance(interface, Interface):
            available = inputs["vector"][..., -len(interface.functions) :] > 0
            labels = blurred(
                labels, available, interface.actions, settings.label_noise, self.random
            )
        return batch | {"labels": labels, "labelled": labelled}

    def advantages_and_returns(self, rollout: Rollout) -> tuple[Floats, Floats]:
        values = rollout.notes["values"]
        advantages = generalized_advantages(
            rollout.rewards,
            values,
            self.next_values(rollout),
            rollout.terminated,
            rollout.truncated,
            self.settings.gamma,
            self.settings.gae_lambda,
        )
        return advantages, advantages + values

    def next_values(self, rollout: Rollout) -> Floats:
        def values_after(step: int, inputs: Nested) -> Floats:
            memory = rollout.notes["memory"][step] if self.model.is_recurrent else None
            inputs = self.model.with_memory(inputs, np.zeros_like(rollout.first[0]), memory)
            return np.asarray(self.policy.explore(inputs, draw_seed(self.random))["values"])

        next_values = np.roll(rollout.notes["values"], -1, axis=0)
        return rollout.bootstrapped(next_values, values_after)

    def appraise(self, batch: Batch) -> Appraisal:
        inputs = batch["inputs"]
        encoding = self.model.encode(inputs)
        following = Following(batch["actions"], self.settings.epsilon)
        taken = self.policy.decide(encoding, inputs, following)
        return Appraisal(encoding, taken, self.policy.value(encoding))

    def policy_terms(self, log_probs: Tensor, batch: Batch, weights: Tensor) -> dict[str, Tensor]:
        """`policy_loss`, and any figures to report beside it."""
        return {"policy_loss": losses.policy_gradient_loss(log_probs, batch["advantages"], weights)}

    def loss(
        self, batch: Batch, appraisal: Appraisal, imitation_weight: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The script's own games count only for imitation: they say nothing about this policy."""
        (encoding, taken, values), settings = appraisal, self.settings
        weights = losses.mean_weights(batch["on_policy"])
        parts = self.policy_terms(taken.log_prob, batch, weights) | {
            "value_loss": losses.value_loss(values, batch["returns"], weights),
            "entropy": losses.weighted_sum(taken.entropy, weights),
        }
        loss = settings.rl_weight * (
            parts["policy_loss"]
            + settings.vf_coef * parts["value_loss"]
            - settings.ent_coef * parts["entropy"]
        )
        if "labels" in batch:
            labelled = self.policy.decide(encoding, batch["inputs"], Following(batch["labels"]))
            parts["imitation_loss"] = -losses.weighted_sum(
                labelled.log_prob, losses.mean_weights(batch["labelled"])
            )
            loss += imitation_weight * parts["imitation_loss"]
        return loss, parts | prefixed("entropy", taken.head_entropies or {})
