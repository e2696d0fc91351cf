"""PPO for teams: IPPO (arXiv 2011.09533) and MAPPO (arXiv 2103.01955).

Each living agent's step is a sample of ordinary PPO with the team's reward, so the update and the
loss are `PPO`'s, on tensors of [batch, agent]. The two differ only in their critic, `values`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import tensorflow as tf

from sc2agents.algorithms.configs import TeamPPOConfig
from sc2agents.algorithms.ppo import PPO, PolicyOutput
from sc2agents.algorithms.teams import TeamAlgorithm
from sc2agents.networks.base import Encoding, Network
from sc2agents.networks.distributions import Chooser, Given, Greedy, categorical
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.heads import Policy
from sc2agents.networks.marl import TeamOutput, pool_units, run_agents, team_interface
from sc2agents.rl.returns import fill_dead_agent_values
from sc2agents.rl.rollouts import Batch, Rollout
from sc2agents.spec.actions import Argument
from sc2agents.spec.interface import living

Critic = Callable[[TeamOutput, tf.Tensor], tf.Tensor]

_CRITIC_WIDTH = 64
_CRITIC_UNIT_WIDTH = 32


class TeamPolicy(Policy):
    """A categorical policy for each agent. Its tensors are [batch, agent]."""

    def __init__(self, network: Network, critic: Critic, epsilon: float) -> None:
        super().__init__(network, autoregressive=False, epsilon=epsilon)
        self._critic = critic

    def evaluate(
        self, inputs: Tensors, choose: Chooser, training: bool = False
    ) -> tuple[tf.Tensor, PolicyOutput]:
        """Returns the chosen actions, and the output that goes with them."""
        network, n_actions = self.network, team_interface(self.network).n_actions
        output = run_agents(network, inputs, training)
        logits = tf.reshape(output.action_values, [-1, n_actions])
        decision = categorical(logits, Argument("action", 0, (n_actions,)), choose)
        actions, log_probs, entropy, barrier = map(
            network.by_team,
            (decision.actions, decision.log_prob, decision.entropy, decision.barrier),
        )
        values = self._critic(output, inputs["state"])
        return actions, PolicyOutput(output.encoding, log_probs, entropy, values, {}, barrier)

    def act(self, inputs: Tensors, choose: Chooser) -> Tensors:
        actions, output = self.evaluate(inputs, choose)
        result = {"actions": actions, "log_probs": output.log_probs, "values": output.values}
        if output.encoding.memory is not None:
            result["hidden_state"] = self.network.by_team(output.encoding.memory)
        return result


class IPPO(TeamAlgorithm, PPO):
    """Independent PPO: each agent's critic sees only what that agent does."""

    config_class = TeamPPOConfig
    config: TeamPPOConfig
    policy: TeamPolicy
    measure = "probability"

    def values(self, output: TeamOutput, state: tf.Tensor) -> tf.Tensor:
        """Returns each agent's estimate of the team's return, [batch, agent].

        `state` is [batch, features]. Make layers with `self.network.named_dense` or `named_layer`.
        """
        values = self.network.by_team(self.policy.value(output.encoding))
        return fill_dead_agent_values(values, output.alive)

    def explain_step(self, inputs: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        output = run_agents(self.network, inputs)
        return tf.nn.softmax(output.action_values), self.values(output, inputs["state"])

    def make_policy(self) -> TeamPolicy:
        return TeamPolicy(self.network, self.values, self.config.epsilon)

    def build(self, inputs: Tensors) -> Encoding:
        _, output = self.policy.evaluate(inputs, Greedy())
        return output.encoding

    def make_batch(self, rollout: Rollout) -> Batch:
        """Gives each agent the team's reward and endings. `on_policy` marks the living."""
        alive = living(rollout.inputs["available"][:-1])
        by_agent = replace(
            rollout,
            on_policy=alive,
            rewards=np.broadcast_to(rollout.rewards[..., None], alive.shape),
            terminated=np.broadcast_to(rollout.terminated[..., None], alive.shape),
            truncated=np.broadcast_to(rollout.truncated[..., None], alive.shape),
        )
        return super().make_batch(by_agent)

    def forward(self, batch: Batch, training: bool = True) -> PolicyOutput:
        played = Given(tf.reshape(batch["actions"], [-1, 1]), self.config.epsilon)
        _, output = self.policy.evaluate(batch["inputs"], played, training)
        return output


class MAPPO(IPPO):
    """Multi-agent PPO: one critic, which sees the state."""

    def values(self, output: TeamOutput, state: tf.Tensor) -> tf.Tensor:
        value = central_value(self.network, output, state)
        return tf.broadcast_to(value[:, None], output.alive.shape)


def central_value(network: Network, output: TeamOutput, state: tf.Tensor) -> tf.Tensor:
    """Returns MAPPO's value, [batch], from `state`, [batch, features].

    It reads the state's allies and enemies as two sets, and the living agents' own features.
    """
    interface = team_interface(network)
    counts = interface.n_agents, interface.n_enemies, 1
    allies, enemies, _ = tf.split(state, np.multiply(interface.state_blocks, counts).tolist(), 1)
    alive = tf.cast(output.alive, tf.float32)[..., None]
    features = network.by_team(network.critic_features(output.encoding))
    pooled = [tf.reduce_mean(features * alive, axis=1)]
    for name, units, count in (("allies", allies, counts[0]), ("enemies", enemies, counts[1])):
        rows = tf.reshape(units, [state.shape[0] * count, -1])
        rows = tf.nn.relu(network.named_dense(f"critic_{name}", rows, _CRITIC_UNIT_WIDTH))
        pooled.append(pool_units(tf.reshape(rows, [-1, count, _CRITIC_UNIT_WIDTH])))
    hidden = tf.concat(pooled, axis=1)
    for layer in ("central_1", "central_2"):
        hidden = tf.nn.relu(network.named_dense(layer, hidden, _CRITIC_WIDTH))
    return network.named_dense("value", hidden, 1, gain=0.1)[:, 0]
