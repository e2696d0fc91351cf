"""What the actor-critics share: acting, advantages and the loss."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.algorithm import Algorithm, Batch, Metrics
from sc2agents.algorithms.state import State
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.choosing import Following, Greedy
from sc2agents.networks.heads.policy import ExplainingPolicyAgent, Policy, PolicyAgent, draw_seed
from sc2agents.networks.inputs import available_functions
from sc2agents.networks.network import Encoding
from sc2agents.rl import losses
from sc2agents.rl.labels import blurred
from sc2agents.rl.returns import Floats, generalized_advantages, standardized
from sc2agents.rl.rollouts import Rollout, merge_time
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed, take
from sc2agents.spec.interface import Interface


class PolicyOutput(NamedTuple):
    """What the network now makes of a batch. The tensors are [sample]."""

    encoding: Encoding
    log_probs: Tensor  # Of the batch's actions.
    entropy: Tensor
    values: Tensor
    head_entropies: dict[str, Tensor]
    barrier: Tensor


def flattened(batch: Batch) -> Batch:
    """From [time, game] to samples. A recurrent network starts from its first step's memory."""
    samples: Batch = merge_time(batch)
    if "memory" in batch["inputs"]:
        samples["inputs"]["memory"] = batch["inputs"]["memory"][0]
    return samples


class ActorCritic(Algorithm):
    def make_heads(self) -> None:
        self.policy = self.make_policy()
        self._memory: NDArray[np.float32] | None = None
        self._bonus_left = tf.Variable(1.0, trainable=False)

    def make_policy(self) -> Policy:
        return Policy(self.network, self.config.ar, self.config.epsilon)

    def follow_schedule(self) -> Metrics:
        if self.config.ent_decay == "linear":
            self._bonus_left.assign(1 - self.progress)
        return super().follow_schedule()

    def build(self, inputs: dict[str, Tensor]) -> Encoding:
        encoding = self.network.encode(inputs)
        self.policy.decide(encoding, inputs, Greedy())
        self.policy.value(encoding)
        return encoding

    def act(
        self, inputs: Arrays, observation: Nested, first: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], Arrays]:
        inputs = self.network.with_memory(inputs, first, self._memory)
        extras = self.policy.explore(inputs, draw_seed(self.random))  # With log_probs and values.
        if "memory" in extras:
            self._memory, extras["memory_before"] = extras["memory"], inputs["memory"]
        return extras.pop("actions"), extras

    def make_batch(self, rollout: Rollout) -> Batch:
        """What the loss reads, still as [time, game]."""
        advantages, returns = self.advantages_and_returns(rollout)
        batch = {
            "inputs": self.inputs_of(rollout),
            "actions": rollout.actions,
            "log_probs": rollout.extras["log_probs"],
            "advantages": advantages,
            "returns": returns,
            "on_policy": rollout.on_policy,
        }
        if rollout.labels is None:
            return batch
        labels, interface, noise = rollout.labels, self.network.interface, self.config.label_noise
        if noise and isinstance(interface, Interface) and not interface.orders:
            available = available_functions(take(rollout.inputs, slice(-1)), interface)
            labels = blurred(labels, available, interface.actions, noise, self.random)
        return batch | {"labels": labels, "labelled": rollout.labelled}

    def inputs_of(self, rollout: Rollout) -> Arrays:
        inputs, memory = take(rollout.inputs, slice(-1)), rollout.extras.get("memory_before")
        return self.network.with_memory(inputs, rollout.first[:-1], memory)

    def advantages_and_returns(self, rollout: Rollout) -> tuple[Floats, Floats]:
        config, values = self.config, rollout.extras["values"]
        advantages = generalized_advantages(
            rollout.rewards,
            values,
            self.next_values(rollout, values),
            rollout.terminated,
            rollout.truncated,
            rollout.discounts(config.gamma),
            config.gae_lambda,
        )
        returns = advantages + values
        if config.normalize_advantage:
            advantages = standardized(advantages, rollout.on_policy)
        return advantages, returns

    def next_values(self, rollout: Rollout, values: Floats) -> Floats:
        """The value of the state that each step led to."""

        def values_after(step: int, inputs: Arrays) -> Floats:
            memory = rollout.extras["memory"][step] if "memory" in rollout.extras else None
            inputs = self.network.with_memory(inputs, np.zeros_like(rollout.first[0]), memory)
            return np.asarray(self.policy.explore(inputs, draw_seed(self.random))["values"])

        return rollout.bootstrapped(np.roll(values, -1, axis=0), values_after)

    def forward(self, batch: Batch, training: bool = True) -> PolicyOutput:
        encoding = self.network.encode(batch["inputs"], training)
        following = Following(batch["actions"], self.config.epsilon)
        _, log_probs, entropy, by_head, barrier = self.policy.decide(
            encoding, batch["inputs"], following
        )
        values = self.policy.value(encoding)
        return PolicyOutput(encoding, log_probs, entropy, values, by_head or {}, barrier)

    def loss(self, batch: Batch, output: PolicyOutput) -> tuple[Tensor, dict[str, Tensor]]:
        """A teacher's own games count only for imitation: they say nothing about this policy."""
        config, weights = self.config, losses.mean_weights(batch["on_policy"])
        policy_loss, metrics = self.policy_loss(batch, output.log_probs, weights)
        value_loss = losses.value_loss(output.values, batch["returns"], weights)
        entropy = losses.weighted_sum(output.entropy, weights)
        loss = policy_loss + config.vf_coef * value_loss
        loss -= config.ent_coef * self._bonus_left * entropy
        if config.barrier_coef:  # Unlike the entropy's, its gradient outlasts a saturated softmax.
            loss += config.barrier_coef * self._bonus_left * tf.reduce_sum(output.barrier * weights)
        loss *= config.rl_weight
        metrics = {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
        } | metrics
        if "labels" in batch:
            taught = self.policy.decide(
                output.encoding, batch["inputs"], Following(batch["labels"])
            )
            labelled = losses.mean_weights(batch["labelled"])
            metrics["imitation_loss"] = -losses.weighted_sum(taught.log_prob, labelled)
            loss += self.imitation_weight * metrics["imitation_loss"]
        return loss, metrics | prefixed("entropy", output.head_entropies)

    def policy_loss(
        self, batch: Batch, log_probs: Tensor, weights: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The policy's term, and figures to log. `weights` sum to 1 over the learner's steps."""
        return losses.policy_gradient_loss(log_probs, batch["advantages"], weights), {}

    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        return (ExplainingPolicyAgent if explaining else PolicyAgent)(self.policy, seed, greedy)

    def check(self) -> None:
        super().check()
        if self.config.epsilon and getattr(self.env.interface, "controls", 0):
            raise UsageError("epsilon picks among discrete actions, and these are continuous.")
        if getattr(self.env.interface, "orders", None) and not self.config.ar:
            raise UsageError("What is legal in an order depends on its verb. Leave out --noar.")

    def state(self) -> State:
        state = super().state()
        state.training.update({} if self._memory is None else {"memory": self._memory})
        return state

    def restore(self, state: State) -> bool:
        games_go_on = super().restore(state)
        self._memory = state.training.get("memory") if games_go_on else None
        return games_go_on
