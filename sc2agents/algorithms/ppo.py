"""Proximal policy optimisation (arXiv 1707.06347).

`Algorithm.learn` repeats these steps:

1. `act` samples an action in every env, `nsteps` times, which makes a rollout.
2. `make_batch` adds advantages and returns, by GAE.
3. `update` takes a gradient step for each minibatch of each epoch, on
4. `loss`: the clipped objective, the value loss, the entropy bonus and any imitation.

`ActorCritic` has what A2C, ACKTR, A3C and IMPALA share with PPO, and `PPO` the rest. `parallel`
shares out steps 1 and 4 among the cores.

Unlike in Stable-Baselines3, the value loss is half the mean squared error, advantages are
standardised once per rollout, and `minibatches` is a count, not a size.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.base import Metrics, mean_metrics
from sc2agents.algorithms.collector import Activity, Collector
from sc2agents.algorithms.configs import PolicyConfig, PPOConfig
from sc2agents.algorithms.parallel import DataParallel
from sc2agents.algorithms.teachers import add_label_noise
from sc2agents.errors import UsageError
from sc2agents.networks.base import Encoding
from sc2agents.networks.distributions import Given, Greedy
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.heads import ExplainingPolicyAgent, Policy, PolicyAgent, draw_seed
from sc2agents.networks.inputs import available_functions
from sc2agents.rl import losses
from sc2agents.rl.returns import Flags, Floats, generalized_advantages, standardized
from sc2agents.rl.rollouts import Batch, Rollout, Steps, flatten_batch, split_batch
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed, take
from sc2agents.spec.interface import GymInterface, Interface

_FLOOR_GAIN = 20  # Below `ent_floor`, the entropy's weight grows by up to this many `ent_coef`.


class PolicyOutput(NamedTuple):
    """What the current weights make of a batch. Tensors are [batch], or a team's [batch, agent]."""

    encoding: Encoding
    log_probs: tf.Tensor  # Of the batch's actions.
    entropy: tf.Tensor  # Summed over the heads in use. A function's click counts a tenth.
    values: tf.Tensor
    head_entropies: Tensors  # Scalars, to log.
    barrier: tf.Tensor  # A penalty: minus the mean log-probability of the available choices.


class ActorCritic(DataParallel):
    """Acts by a stochastic policy, and learns it beside a value function."""

    config: PolicyConfig

    def make_heads(self) -> None:
        self.policy = self.make_policy()
        self._entropy_scale = tf.Variable(1.0, trainable=False)  # `ent_decay` lowers it.

    def make_policy(self) -> Policy:
        """Returns the network with its action heads and value head."""
        return Policy(self.network, self.config.ar, self.config.epsilon)

    def build(self, inputs: Tensors) -> Encoding:
        encoding = self.network.encode(inputs)
        self.policy.decide(encoding, inputs, Greedy())
        self.policy.value(encoding)
        return encoding

    # Acting.

    def act(self, inputs: Arrays, observation: Nested, first: Flags) -> tuple[NDArray[Any], Arrays]:
        """Samples actions. The extras are their `log_probs`, the `values` and any hidden states."""
        inputs = self.network.with_hidden_state(inputs, first, self.hidden_state)
        extras = self.policy.explore(inputs, draw_seed(self.random))
        if "hidden_state" in extras:
            self.hidden_state = extras["hidden_state"]
            extras["previous_hidden_state"] = inputs["hidden_state"]
        return extras.pop("actions"), extras

    def play(self, collector: Collector) -> tuple[Rollout, Activity]:
        """Adds `next_values` to the extras, in the process that has the envs."""
        rollout, activity = super().play(collector)
        rollout.extras["next_values"] = self.next_values(rollout, rollout.extras["values"])
        return rollout, activity

    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        return (ExplainingPolicyAgent if explaining else PolicyAgent)(self.policy, seed, greedy)

    # From a rollout to a batch.

    def make_batch(self, rollout: Rollout) -> Batch:
        """Returns what `loss` reads, still as arrays of [time, env, ...].

        `on_policy` marks the samples that count: not a teacher's envs, nor a team's dead agents.
        `labels` are the teacher's actions, and `labelled` says where it gave one.
        """
        advantages, returns = self.advantages_and_returns(rollout)
        batch = {
            "inputs": self.inputs_of(rollout),
            "actions": rollout.actions,
            "log_probs": rollout.extras["log_probs"],
            "advantages": np.asarray(advantages, np.float32),  # A subclass's may be float64.
            "returns": np.asarray(returns, np.float32),
            "on_policy": rollout.on_policy,
        }
        if rollout.labels is None:
            return batch
        labels = rollout.labels
        if noise := self.config.label_noise:
            interface = self.network.map_interface
            available = available_functions(take(rollout.inputs, slice(-1)), interface)
            labels = add_label_noise(labels, available, interface.actions, noise, self.random)
        return batch | {"labels": labels, "labelled": rollout.labelled}

    def inputs_of(self, rollout: Rollout) -> Arrays:
        """Returns the inputs on which each action was chosen, [time, env, ...]."""
        inputs = take(rollout.inputs, slice(-1))  # The last row is only for the bootstrap.
        hidden_states = rollout.extras.get("previous_hidden_state")
        return self.network.with_hidden_state(inputs, rollout.first[:-1], hidden_states)

    def advantages_and_returns(self, rollout: Rollout) -> tuple[Floats, Floats]:
        """Returns GAE's advantages and the critic's targets, both [time, env]."""
        values = rollout.extras["values"]
        advantages = generalized_advantages(
            rollout.rewards,
            values,
            rollout.extras["next_values"],
            rollout.terminated,
            rollout.truncated,
            rollout.discounts(self.config.gamma),  # An order can take several of the game's steps.
            self.config.gae_lambda,
        )
        returns = advantages + values
        if self.config.normalize_advantage:
            advantages = standardized(advantages, rollout.on_policy)
        return advantages, returns

    def next_values(self, rollout: Rollout, values: Floats) -> Floats:
        """Returns the value of the state that each step led to, before any reset, [time, env]."""

        def values_after(steps: Steps, inputs: Arrays) -> Floats:
            if self.network.memory_shape:
                first = np.zeros_like(rollout.first[0])
                hidden_state = rollout.extras["hidden_state"][steps]
                inputs = self.network.with_hidden_state(inputs, first, hidden_state)
            return np.asarray(self.policy.explore(inputs, draw_seed(self.random))["values"])

        # That is values[t + 1], but for the last row and truncated steps, which are replaced.
        return rollout.bootstrapped(np.roll(values, -1, axis=0), values_after)

    # The loss.

    def forward(self, batch: Batch, training: bool = True) -> PolicyOutput:
        encoding = self.network.encode(batch["inputs"], training)
        played = Given(batch["actions"], self.config.epsilon)  # The heads score, and draw none.
        decision = self.policy.decide(encoding, batch["inputs"], played)
        return PolicyOutput(
            encoding,
            decision.log_prob,
            decision.entropy,
            self.policy.value(encoding),
            decision.head_entropies or {},
            decision.barrier,
        )

    def loss(self, batch: Batch, output: PolicyOutput) -> tuple[tf.Tensor, Tensors]:
        """Returns the loss and its metrics. A teacher's own envs count only for imitation."""
        config = self.config
        weights = losses.mean_weights(batch["on_policy"])
        policy_loss, policy_metrics = self.policy_loss(batch, output.log_probs, weights)
        value_loss = losses.value_loss(output.values, batch["returns"], weights)
        entropy = losses.weighted_sum(output.entropy, weights)
        loss = policy_loss + config.vf_coef * value_loss
        loss -= config.ent_coef * self._entropy_scale * entropy
        if config.ent_floor:
            shortfall = tf.nn.relu(config.ent_floor * self._entropy_scale - entropy)
            loss += config.ent_coef * _FLOOR_GAIN * tf.square(shortfall) / (2 * config.ent_floor)
        if config.barrier_coef:  # Unlike the entropy's, its gradient outlasts a saturated softmax.
            barrier = tf.reduce_sum(output.barrier * weights)
            loss += config.barrier_coef * self._entropy_scale * barrier
        loss *= config.rl_weight
        metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        metrics |= policy_metrics
        if "labels" in batch:
            taught = self.policy.decide(output.encoding, batch["inputs"], Given(batch["labels"]))
            labelled = losses.mean_weights(batch["labelled"])
            metrics["imitation_loss"] = -losses.weighted_sum(taught.log_prob, labelled)
            loss += self.imitation_weight * metrics["imitation_loss"]
        return loss, metrics | prefixed("entropy", output.head_entropies)

    @abstractmethod
    def policy_loss(
        self, batch: Batch, log_probs: tf.Tensor, weights: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """Returns the policy's term of the loss, and metrics.

        `log_probs` and `weights` are [batch]. The weights sum to 1 over the on-policy samples.
        """

    def split(self, batch: Batch) -> list[tuple[Batch, float]]:
        """A part counts by its on-policy samples, or while a teacher labels them by all."""
        parts = split_batch(batch, self.num_shards)
        counted = "labelled" if "labels" in batch else "on_policy"
        return [(part, float(np.sum(part["on_policy"] | part[counted]))) for part in parts]

    # Schedules and checks.

    def follow_schedule(self) -> Metrics:
        if self.config.ent_decay == "linear":
            self._entropy_scale.assign(1 - self.progress)
        return super().follow_schedule()

    def check(self) -> None:
        super().check()
        interface = self.network.interface
        if isinstance(interface, GymInterface) and interface.controls and self.config.epsilon:
            raise UsageError("epsilon picks among discrete actions, and these are continuous.")
        if isinstance(interface, Interface) and interface.orders and not self.config.ar:
            raise UsageError("What is legal in an order depends on its verb. Leave out --noar.")


class PPO(ActorCritic):
    """Proximal policy optimisation: several clipped gradient steps on each rollout."""

    config_class: type[PPOConfig] = PPOConfig
    config: PPOConfig

    def update(self, rollout: Rollout) -> Metrics:
        batch = self.make_batch(rollout)
        steps = [
            self.gradient_step(minibatch)
            for _ in range(self.config.epochs)
            for minibatch in self.minibatches(batch)
        ]
        return mean_metrics(steps)

    def minibatches(self, batch: Batch) -> Iterator[Batch]:
        """Shuffles a batch of [time, env, ...], and yields it in flattened minibatches.

        They are of equal size, so each epoch leaves out another remainder.
        """
        count, minibatches = self._shuffled_count(), self.config.minibatches
        order = self.random.permutation(count)[count % minibatches :]
        samples = flatten_batch(batch)
        for chosen in order.reshape(minibatches, -1):
            if self.network.memory_shape:
                yield flatten_batch(take(batch, np.s_[:, chosen]))
            else:
                yield take(samples, chosen)

    def policy_loss(
        self, batch: Batch, log_probs: tf.Tensor, weights: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """Returns the clipped surrogate loss, with the approximate KL and the clip fraction."""
        # In a teacher's env, the stored probability is of an action that was not played.
        log_ratios = tf.where(batch["on_policy"], log_probs - batch["log_probs"], 0.0)
        ratios = tf.exp(log_ratios)
        clipped = tf.clip_by_value(ratios, 1 - self.config.clip_range, 1 + self.config.clip_range)
        objective = tf.minimum(ratios * batch["advantages"], clipped * batch["advantages"])
        return -losses.weighted_sum(objective, weights), {
            "approximate_kl": losses.weighted_sum(ratios - 1 - log_ratios, weights),
            "clipped_share": losses.weighted_sum(tf.cast(ratios != clipped, tf.float32), weights),
        }

    def check(self) -> None:
        super().check()
        if self.config.minibatches > (count := self._shuffled_count()):
            raise UsageError(
                f"A rollout has only {count} parts to split into {self.config.minibatches} "
                "minibatches. Lower minibatches, or raise num_envs."
            )

    def _shuffled_count(self) -> int:
        """Minibatches are drawn from the samples, or for a recurrent network from whole envs."""
        return self.env.num_envs * (1 if self.network.memory_shape else self.config.nsteps)
