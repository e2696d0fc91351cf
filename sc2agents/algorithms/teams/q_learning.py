"""Q-learning for teams: IQL, VDN (arXiv 1706.05296) and QMIX (arXiv 1803.11485).

Each agent takes the action of its own highest Q-value. Whole episodes are replayed against
TD(lambda) targets from double Q-learning. The three differ only in `values`, which says how the
agents' Q-values make up what is held to the team's return.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.algorithm import Batch, Metrics, mean_metrics
from sc2agents.algorithms.configs import TeamQConfig
from sc2agents.algorithms.state import State
from sc2agents.algorithms.teams.team_algorithm import TeamAlgorithm
from sc2agents.compat.allocator import keep_even_the_largest_blocks
from sc2agents.networks.graphs import Compiled, Tensor, Variables
from sc2agents.networks.network import Encoding, Network
from sc2agents.networks.teams.agents import TeamAgent, TeamOutput, run_agents
from sc2agents.networks.teams.central import mix
from sc2agents.rl import losses
from sc2agents.rl.episode_replay import EpisodeReplay
from sc2agents.rl.rollouts import Rollout, merge_time
from sc2agents.rl.team_returns import filled_in_for_the_dead, lambda_returns
from sc2agents.scripted.teams import random_actions
from sc2agents.spec.batches import Arrays, Nested, prefixed, section


class IQL(TeamAlgorithm):
    """Independent Q-learning: each agent learns the team's return by itself."""

    config_class = TeamQConfig

    def values(self, network: Network, q_values: Tensor, alive: Tensor, state: Tensor) -> Tensor:
        """[sample, any]. `q_values` are [sample, agent], and 0 for the dead."""
        return filled_in_for_the_dead(q_values, alive)

    def counted(self, alive: Tensor) -> Tensor:
        """Which of `values` are in the loss."""
        return alive

    def make_heads(self) -> None:
        config, longest = self.config, self.network.interface.episode_limit
        if self.network.memory_shape:
            keep_even_the_largest_blocks()
        self.target = self.make_network()
        self.target.trace(lambda inputs: self._built(self.target, inputs))
        self._copy_to_target = Compiled(self._assign_target)
        self.replay = EpisodeReplay(config.buffer_episodes, config.buffer_megabytes << 20, longest)
        self._player, self._episodes = TeamAgent(self.network, self.best_actions), 0

    def build(self, inputs: dict[str, Tensor]) -> Encoding:
        return self._built(self.network, inputs)

    def _built(self, network: Network, inputs: dict[str, Tensor]) -> Encoding:
        output = run_agents(network, inputs)
        self._values_of(network, output, inputs["recent_actions"][..., 0], inputs["state"])
        return output.encoding

    # Playing.

    @property
    def epsilon(self) -> float:
        config = self.config
        if config.exploration_steps:
            remaining = 1 - self.counters.steps / config.exploration_steps
        else:
            remaining = 1 - self.progress / max(config.exploration_fraction, 1e-9)
        final = config.exploration_final_eps
        return float(final + (1 - final) * max(remaining, 0.0))

    def act(
        self, inputs: Arrays, observation: Nested, first: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], Arrays]:
        best = self._player.act(observation, first)
        explores = self.random.random(best.shape) < self.epsilon
        actions = np.where(explores, random_actions(inputs["available"], self.random), best)
        return actions.astype(np.int32), {}

    # Learning.

    def update(self, rollout: Rollout) -> Metrics:
        config, before, steps = self.config, self._episodes, []
        self._episodes += self.replay.add(rollout)
        for episode in range(before + 1, self._episodes + 1):
            if episode >= config.batch_episodes and episode % config.episodes_per_update == 0:
                steps.append(
                    self.gradient_step(self.replay.sample(config.batch_episodes, self.random))
                )
            if episode % config.target_update_episodes == 0:
                self._copy_to_target()
        return (mean_metrics(steps) if steps else {}) | {"epsilon": self.epsilon}

    def _inputs_of(self, batch: Batch) -> dict[str, Tensor]:
        """From [time, lane] to samples. Every episode begins with a blank memory."""
        learned = "actions", "rewards", "played", "terminated"
        inputs = merge_time({key: each for key, each in batch.items() if key not in learned})
        inputs |= {key: tf.cast(inputs[key], tf.float32) for key in ("observation", "state")}
        if self.network.memory_shape:
            inputs["memory"] = tf.zeros([*batch["actions"].shape[1:], *self.network.memory_shape])
        return dict(inputs)

    def _values_of(
        self, network: Network, output: TeamOutput, actions: Tensor, state: Tensor
    ) -> Tensor:
        """The dead add nothing, and nor does padding, in which no action is available."""
        is_chosen = tf.range(network.interface.n_actions) == actions[..., None]
        is_chosen &= output.alive[..., None] & (output.action_values != -np.inf)
        q_values = tf.reduce_sum(tf.where(is_chosen, output.action_values, 0.0), axis=2)
        return self.values(network, q_values, output.alive, state)

    def forward(self, batch: Batch) -> TeamOutput:
        return run_agents(self.network, self._inputs_of(batch), training=True)

    def targets(self, batch: Batch, output: TeamOutput) -> Tensor:
        """[sample, any]. The network picks among the available actions, and its copy evaluates."""
        inputs, config = self._inputs_of(batch), self.config
        best = tf.argmax(output.action_values, axis=2, output_type=tf.int32)
        values = self._values_of(
            self.target, run_agents(self.target, inputs), best, inputs["state"]
        )
        values = tf.stop_gradient(tf.reshape(values, [*batch["rewards"].shape, -1]))
        rewards, played, ended = (
            batch[key][..., None] for key in ("rewards", "played", "terminated")
        )
        return merge_time(
            lambda_returns(rewards, values, played, ended, config.gamma, config.td_lambda)
        )

    def loss(self, batch: Batch, output: TeamOutput) -> tuple[Tensor, dict[str, Tensor]]:
        actions, state = merge_time(batch["actions"]), self._inputs_of(batch)["state"]
        values = self._values_of(self.network, output, actions, state)
        counted = merge_time(batch["played"])[:, None] & self.counted(output.alive)
        weights = losses.mean_weights(counted)
        loss = losses.weighted_sum(tf.square(values - self.targets(batch, output)), weights)
        return loss, {"q_loss": loss, "q_value": losses.weighted_sum(values, weights)}

    def _assign_target(self) -> None:
        for name, variable in self.target.named_variables.items():
            variable.assign(self.network.named_variables[name])

    # Saving.

    def set_weights(self, weights: Arrays) -> None:
        super().set_weights(weights)
        self._copy_to_target()

    @property
    def training_variables(self) -> Variables:
        return super().training_variables | prefixed("target", self.target.named_variables)

    def state(self) -> State:
        state, memory = super().state(), self._player.memory
        state.training.update(prefixed("replay", self.replay.snapshot()))
        state.training.update({"episodes": np.array(self._episodes)})
        state.training.update({} if memory is None else {"memory": memory})
        return state

    def restore(self, state: State) -> bool:
        games_go_on = super().restore(state)
        self.replay.resume(section("replay", state.training))
        self._episodes = int(state.training.get("episodes", 0))
        self._player.memory = state.training.get("memory") if games_go_on else None
        if not games_go_on:
            self.replay.forget_unfinished()
        return games_go_on

    def close(self) -> None:
        super().close()
        self.replay.forget_unfinished()


class VDN(IQL):
    """Value decomposition: the team's value is the sum of its agents' Q-values."""

    def values(self, network: Network, q_values: Tensor, alive: Tensor, state: Tensor) -> Tensor:
        return tf.reduce_sum(q_values, axis=1, keepdims=True)

    def counted(self, alive: Tensor) -> Tensor:
        return tf.ones_like(alive[:, :1])


class QMIX(VDN):
    """The team's value is a monotonic mix of its agents' Q-values, which depends on the state."""

    def values(self, network: Network, q_values: Tensor, alive: Tensor, state: Tensor) -> Tensor:
        return mix(network, q_values, state)[:, None]
