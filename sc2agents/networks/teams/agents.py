"""Runs one network for every agent of a team, and plays by it."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks.graphs import Compiled, Tensor
from sc2agents.networks.heads.distributions import masked
from sc2agents.networks.network import Encoding, Network, inputs_for
from sc2agents.spec.batches import Nested
from sc2agents.spec.team_interface import living


class TeamOutput(NamedTuple):
    """What the agents make of their observations. The tensors are [sample, agent, ...]."""

    encoding: Encoding  # With a row for each agent of each sample.
    action_values: Tensor  # Logits or Q-values; minus infinity for what is not available.
    alive: Tensor
    memory: Tensor  # [game, agent, ...] after the last step, or None.


def run_agents(network: Network, inputs: dict[str, Tensor], training: bool = False) -> TeamOutput:
    """The network gets each agent as a row of its own and no state, so play is decentralised."""
    agents, actions = network.interface.n_agents, network.interface.n_actions
    rows = {
        key: tf.reshape(each, [-1, *each.shape[2:]])
        for key, each in inputs.items()
        if key not in ("state", "first")
    }
    if "first" in inputs:
        rows["first"] = tf.repeat(inputs["first"], agents)
    rows["agent"] = tf.tile(tf.eye(agents), [inputs["available"].shape[0], 1])
    last_action = tf.one_hot(rows["recent_actions"][:, 0], actions)
    rows.setdefault("vector", tf.concat([rows["observation"], last_action, rows["agent"]], axis=1))
    encoding = network.encode(rows, training)
    values = masked(network.action_values(encoding, rows), rows["available"] > 0)
    memory = None if encoding.memory is None else by_agent(encoding.memory, agents)
    return TeamOutput(encoding, by_agent(values, agents), living(inputs["available"]), memory)


def by_agent(rows: Tensor, agents: int) -> Tensor:
    return tf.reshape(rows, [-1, agents, *rows.shape[1:]])


def best_actions(network: Network) -> Compiled:
    """From inputs to each agent's best action, and any memory."""

    def decide(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        output = run_agents(network, inputs)
        result = {"actions": tf.argmax(output.action_values, axis=2, output_type=tf.int32)}
        return result | ({} if output.memory is None else {"memory": output.memory})

    return network.as_graph(decide)


class TeamAgent:
    """Plays greedily, as SMAC's test episodes do."""

    def __init__(self, network: Network, decide: Compiled) -> None:
        self._network, self._decide = network, decide
        self.memory: Any = None

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        inputs = inputs_for(self._network, observation)
        inputs.pop("state", None)
        result = self._decide(self._network.with_memory(inputs, first, self.memory))
        self.memory = result.get("memory")
        return np.array(result["actions"])
