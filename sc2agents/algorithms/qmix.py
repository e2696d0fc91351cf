"""Q-learning for teams: IQL, VDN (arXiv 1706.05296) and QMIX (arXiv 1803.11485).

`Algorithm.learn` repeats these steps:

1. `act`: each agent takes the action of its own highest Q-value, or explores.
2. `update` keeps whole episodes, and after every few takes a gradient step on sampled ones.
3. `loss` is the squared error of `joint_values` against TD(lambda) targets from double Q-learning.

The three differ only in their mixer, which turns the agents' Q-values into the team's value.

A sampled batch has arrays of [time, batch, ...]. Unlike in PyMARL, a column holds several episodes
end to end. `first` marks their starts, where the hidden state is reset. `played`, PyMARL's
`filled`, is false for padding and for the last observation of an episode that timed out. The
network and the mixer get the arrays flattened, and "sample" below is that axis of time * batch.

Also unlike in PyMARL, a time limit is bootstrapped, and a dead agent adds nothing to the mixer.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.base import Metrics, linear_epsilon, mean_metrics
from sc2agents.algorithms.configs import TeamQConfig
from sc2agents.algorithms.state import State
from sc2agents.algorithms.teams import TeamAlgorithm
from sc2agents.errors import UsageError
from sc2agents.networks.base import Encoding, Network, copy_weights
from sc2agents.networks.graphs import Compiled, Tensors, Variables
from sc2agents.networks.marl import PYTORCH_GAIN, TeamOutput, run_agents, team_interface
from sc2agents.rl import losses
from sc2agents.rl.replay import EpisodeBuffer
from sc2agents.rl.returns import Flags, fill_dead_agent_values, td_lambda_targets
from sc2agents.rl.rollouts import Batch, Rollout, merge_time
from sc2agents.scripted.teams import random_actions
from sc2agents.spec.batches import Arrays, prefixed, section, take
from sc2agents.spec.interface import living

_MIXER_WIDTH = 32
_HYPERNETWORK_WIDTH = 64


class TDTerms(NamedTuple):
    """The parts of a team's TD loss. Each is [sample, 1], or in IQL [sample, agent]."""

    values: tf.Tensor  # Of the actions that were played.
    targets: tf.Tensor  # No gradient flows through them.
    weights: tf.Tensor  # They sum to 1, and are 0 for padding, and in IQL for the dead.


class IQL(TeamAlgorithm):
    """Independent Q-learning: each agent learns the team's return by itself."""

    config_class = TeamQConfig
    config: TeamQConfig
    measure = "Q-value"

    def make_heads(self) -> None:
        self.target = self.make_network()  # Each network holds its own mixer's layers.
        self.target.trace(partial(self._build, self.target))
        self._copy_to_target = Compiled(partial(copy_weights, self.network, self.target))
        self.replay = EpisodeBuffer(
            self.config.buffer_episodes,
            self.config.buffer_megabytes * 2**20,
            team_interface(self.network).episode_limit,
        )
        self._episodes = 0

    def build(self, inputs: Tensors) -> Encoding:
        return self._build(self.network, inputs)

    def _build(self, network: Network, inputs: Tensors) -> Encoding:
        output = run_agents(network, inputs)
        values = self.joint_values(network, output, output.greedy_actions, inputs["state"])
        expected = self.loss_mask(output.alive).shape
        if values.shape != expected:
            raise UsageError(
                f"{type(self).__name__}'s mixer must return [sample, {expected[1]}]. For one "
                f"sample, it returned the shape {values.shape}."
            )
        return output.encoding

    # Acting.

    @property
    def epsilon(self) -> float:
        """An agent's chance of a random action in training, at this point of the run."""
        config = self.config
        if config.exploration_steps:
            done, length = float(self.counters.steps), float(config.exploration_steps)
        else:
            done, length = self.progress, config.exploration_fraction
        return linear_epsilon(done, length, config.exploration_final_eps)

    def act(
        self, inputs: Arrays, observation: Arrays, first: Flags
    ) -> tuple[NDArray[np.int32], Arrays]:
        """Returns epsilon-greedy actions, [env, agent], and no extras."""
        own = {name: array for name, array in inputs.items() if name != "state"}
        result = self.greedy_actions(self.network.with_hidden_state(own, first, self.hidden_state))
        best, self.hidden_state = result["actions"], result.get("hidden_state")
        explores = self.random.random(best.shape) < self.epsilon
        actions = np.where(explores, random_actions(inputs["available"], self.random), best)
        return actions.astype(np.int32), {}

    # Mixing.

    def explain_step(self, inputs: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        output = run_agents(self.network, inputs)
        values = self.joint_values(self.network, output, output.greedy_actions, inputs["state"])
        return output.action_values, values

    def joint_values(
        self, network: Network, output: TeamOutput, actions: tf.Tensor, state: tf.Tensor
    ) -> tf.Tensor:
        """Returns the value of the joint `actions`: [sample, 1], or in IQL [sample, agent].

        Override it for a mixer that needs more than `values` gets: `output` has all Q-values,
        their maxima and the hidden states. `actions` are [sample, agent], and `state` is
        [sample, features]. `network` is the online or the target network: make layers with its
        `named_dense` or `named_layer`, so that each has its own.
        """
        return self.values(network, output.chosen_values(actions), output.alive, state)

    def values(
        self, network: Network, q_values: tf.Tensor, alive: tf.Tensor, state: tf.Tensor
    ) -> tf.Tensor:
        """The mixer. `q_values` are the chosen ones, [sample, agent], and 0 for the dead.

        IQL returns them unmixed. A dead agent gets the mean of the living, to bootstrap from.
        """
        return fill_dead_agent_values(q_values, alive)

    def loss_mask(self, alive: tf.Tensor) -> tf.Tensor:
        """Returns which of `joint_values` are in the loss, given `alive`, [sample, agent]."""
        return alive

    # Learning.

    def update(self, rollout: Rollout) -> Metrics:
        config, metrics = self.config, []
        finished = self.replay.add(rollout)
        for _ in range(finished):
            self._episodes += 1
            is_due = self._episodes % config.episodes_per_update == 0
            if is_due and self._episodes >= config.batch_episodes:
                batch = self.replay.sample(config.batch_episodes, self.random, self.num_shards)
                metrics.append(self.gradient_step(batch))
            if self._episodes % config.target_update_episodes == 0:
                self._copy_to_target()
        return mean_metrics(metrics) | {"epsilon": self.epsilon}

    def split(self, batch: Batch) -> list[tuple[Batch, float]]:
        """Deals out the columns. A part counts by its entries in the loss."""
        count = min(self.num_shards, batch["played"].shape[1])
        parts = [take(batch, np.s_[:, number::count]) for number in range(count)]
        return [(part, self._count_in_loss(part)) for part in parts]

    def _count_in_loss(self, batch: Batch) -> float:
        return float(np.sum(batch["played"][..., None] & living(batch["available"])))

    @property
    def has_large_updates(self) -> bool:
        return bool(self.network.memory_shape)  # It unrolls whole episodes.

    def forward(self, batch: Batch) -> TeamOutput:
        return run_agents(self.network, self._inputs_of(batch), training=True)

    def loss(self, batch: Batch, output: TeamOutput) -> tuple[tf.Tensor, Tensors]:
        values, targets, weights = self.td_terms(batch, output)
        loss = losses.weighted_sum(tf.square(values - targets), weights)
        return loss, {"q_loss": loss, "q_value": losses.weighted_sum(values, weights)}

    def td_terms(self, batch: Batch, output: TeamOutput) -> TDTerms:
        """Returns the `values`, `targets` and `weights` from which `loss` is made."""
        actions, state = merge_time(batch["actions"]), self._inputs_of(batch)["state"]
        values = self.joint_values(self.network, output, actions, state)
        mask = merge_time(batch["played"])[:, None] & self.loss_mask(output.alive)
        weights = losses.mean_weights(mask)
        return TDTerms(values, self.targets(batch, output), weights)

    def targets(self, batch: Batch, output: TeamOutput) -> tf.Tensor:
        """Returns TD(lambda) targets, in the shape of `joint_values`.

        The online network picks among the available actions, and the target network evaluates.
        `values[t]` is of the state before step t; `td_lambda_targets` shifts them by a step.
        """
        inputs, best = self._inputs_of(batch), output.greedy_actions
        values = self.joint_values(
            self.target, run_agents(self.target, inputs), best, inputs["state"]
        )
        values = tf.stop_gradient(tf.reshape(values, [*batch["rewards"].shape, -1]))
        targets = td_lambda_targets(
            batch["rewards"][..., None],
            values,
            batch["played"][..., None],
            batch["terminated"][..., None],
            self.config.gamma,
            self.config.td_lambda,
        )
        return merge_time(targets)

    def _inputs_of(self, batch: Batch) -> Tensors:
        """Returns the network's inputs and the `state`, as [sample, ...]."""
        outcomes = "actions", "rewards", "played", "terminated"
        inputs = {key: merge_time(each) for key, each in batch.items() if key not in outcomes}
        inputs |= {key: tf.cast(inputs[key], tf.float32) for key in ("observation", "state")}
        if self.network.memory_shape:
            _, columns, agents = batch["actions"].shape
            inputs["hidden_state"] = tf.zeros([columns, agents, *self.network.memory_shape])
        return inputs

    # Saving.

    def set_weights(self, weights: Arrays) -> None:
        super().set_weights(weights)
        self._copy_to_target()

    @property
    def training_variables(self) -> Variables:
        return super().training_variables | prefixed("target", self.target.named_variables)

    def state(self) -> State:
        state = super().state()
        state.training.update(prefixed("replay", self.replay.state()))
        state.training["episodes"] = np.array(self._episodes)
        return state

    def restore(self, state: State) -> bool:
        episodes_go_on = super().restore(state)
        self.replay.restore(section("replay", state.training))
        self._episodes = int(state.training.get("episodes", 0))
        return episodes_go_on


class VDN(IQL):
    """Value decomposition: the team's value is the sum of its agents' Q-values."""

    def values(
        self, network: Network, q_values: tf.Tensor, alive: tf.Tensor, state: tf.Tensor
    ) -> tf.Tensor:
        """Mixes the chosen `q_values`, [sample, agent] and 0 for the dead, into [sample, 1]."""
        return tf.reduce_sum(q_values, axis=1, keepdims=True)

    def loss_mask(self, alive: tf.Tensor) -> tf.Tensor:
        return tf.ones_like(alive[:, :1])

    def _count_in_loss(self, batch: Batch) -> float:
        return float(np.sum(batch["played"]))


class QMIX(VDN):
    """The team's value is a monotonic mix of its agents' Q-values, which depends on the state."""

    def values(
        self, network: Network, q_values: tf.Tensor, alive: tf.Tensor, state: tf.Tensor
    ) -> tf.Tensor:
        """Mixes by two layers, whose weights come from the state and are never negative."""

        def hypernetwork(name: str, units: int, hidden_units: int = 0) -> tf.Tensor:
            features = state
            if hidden_units:
                layer = f"mixer_{name}_hidden"
                features = tf.nn.relu(network.named_dense(layer, state, hidden_units, PYTORCH_GAIN))
            return network.named_dense(f"mixer_{name}", features, units, PYTORCH_GAIN)

        agents = q_values.shape[1]
        # w1 is [sample, agent * width], and w2 [sample, width]. The sum is q_values @ w1.
        w1 = tf.abs(hypernetwork("first", agents * _MIXER_WIDTH, _HYPERNETWORK_WIDTH))
        by_agent = zip(tf.split(q_values, agents, 1), tf.split(w1, agents, 1), strict=True)
        weighted = tf.add_n([q_value * weights for q_value, weights in by_agent])
        hidden = tf.nn.elu(weighted + hypernetwork("bias", _MIXER_WIDTH))
        w2 = tf.abs(hypernetwork("second", _MIXER_WIDTH, _HYPERNETWORK_WIDTH))
        mixed = tf.reduce_sum(hidden * w2, axis=1)
        return (mixed + hypernetwork("value", 1, _MIXER_WIDTH)[:, 0])[:, None]
