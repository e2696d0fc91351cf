"""PPO for teams: IPPO (arXiv 2011.09533) and MAPPO (arXiv 2103.01955).

Each living agent's step is a sample of ordinary PPO with the team's reward, so the update and the
loss are `PPO`'s. The two differ only in their critic.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from sc2agents.algorithms.actor_critic import PolicyOutput
from sc2agents.algorithms.algorithm import Batch
from sc2agents.algorithms.configs import TeamPPOConfig
from sc2agents.algorithms.ppo import PPO
from sc2agents.algorithms.teams.team_algorithm import TeamAlgorithm
from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.choosing import Chooser, Following, Greedy
from sc2agents.networks.heads.distributions import categorical
from sc2agents.networks.heads.policy import Policy
from sc2agents.networks.network import Encoding, Network
from sc2agents.networks.teams.agents import TeamOutput, by_agent, run_agents
from sc2agents.networks.teams.central import central_value
from sc2agents.rl.rollouts import Rollout
from sc2agents.rl.team_returns import filled_in_for_the_dead
from sc2agents.spec.actions import Argument
from sc2agents.spec.team_interface import living


class TeamPolicy(Policy):
    """Its tensors are [sample, agent]."""

    def __init__(self, network: Network, critic: Callable[..., Tensor], epsilon: float) -> None:
        super().__init__(network, autoregressive=False, epsilon=epsilon)
        self._critic = critic

    def evaluate(self, inputs: Any, choose: Chooser, training: bool = False) -> tuple[Any, ...]:
        """The actions, the `PolicyOutput` and any memory."""
        output, interface = run_agents(self.network, inputs, training), self.network.interface
        logits = tf.reshape(output.action_values, [-1, interface.n_actions])
        decision = categorical(logits, Argument("action", 0, (interface.n_actions,)), choose)
        actions, log_probs, entropy, barrier = (
            by_agent(each, interface.n_agents) for each in (*decision[:3], decision.barrier)
        )
        values = self._critic(output, inputs["state"])
        result = PolicyOutput(output.encoding, log_probs, entropy, values, {}, barrier)
        return actions, result, output.memory

    def act(self, inputs: Any, choose: Chooser) -> dict[str, Tensor]:
        actions, output, memory = self.evaluate(inputs, choose)
        result = {"actions": actions, "log_probs": output.log_probs, "values": output.values}
        return result | ({} if memory is None else {"memory": memory})


class IPPO(TeamAlgorithm, PPO):
    """Independent PPO: each agent's critic sees only what that agent does."""

    config_class = TeamPPOConfig
    policy: TeamPolicy

    def values(self, output: TeamOutput, state: Tensor) -> Tensor:
        """[sample, agent]: the team's return, as each agent's baseline."""
        own = by_agent(self.policy.value(output.encoding), self.network.interface.n_agents)
        return filled_in_for_the_dead(own, output.alive)

    def make_policy(self) -> TeamPolicy:
        return TeamPolicy(self.network, self.values, self.config.epsilon)

    def build(self, inputs: dict[str, Tensor]) -> Encoding:
        return self.policy.evaluate(inputs, Greedy())[1].encoding  # type: ignore[no-any-return]

    def make_batch(self, rollout: Rollout) -> Batch:
        """Only the living count."""
        alive = living(rollout.inputs["available"][:-1])
        shared = {
            name: np.broadcast_to(getattr(rollout, name)[..., None], alive.shape)
            for name in ("rewards", "terminated", "truncated")
        }
        return super().make_batch(replace(rollout, on_policy=alive, **shared))  # type: ignore[arg-type]

    def forward(self, batch: Batch, training: bool = True) -> PolicyOutput:
        following = Following(tf.reshape(batch["actions"], [-1, 1]), self.config.epsilon)
        return self.policy.evaluate(batch["inputs"], following, training)[1]  # type: ignore[no-any-return]


class MAPPO(IPPO):
    """Multi-agent PPO: one critic, which sees the state."""

    def values(self, output: TeamOutput, state: Tensor) -> Tensor:
        value = central_value(self.network, output, state)
        return tf.broadcast_to(value[:, None], output.alive.shape)
