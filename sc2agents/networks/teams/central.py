"""What reads the state, and so is for training only: QMIX's mixer and MAPPO's critic."""

import numpy as np
import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.network import Network
from sc2agents.networks.teams.agents import TeamOutput, by_agent
from sc2agents.networks.teams.flat import PYTORCH_GAIN

_MIXER_WIDTH, _HYPERNETWORK_WIDTH = 32, 64
_CRITIC_WIDTH, _UNIT_WIDTH = 64, 32


def mix(network: Network, q_values: Tensor, state: Tensor) -> Tensor:
    """The team's value, from [sample, agent] of Q-values. It never falls as one of them rises.

    The state gives the weights of two layers, and those are kept from being negative.
    """

    def from_state(name: str, units: int, hidden: int = 0) -> Tensor:
        features = state
        if hidden:
            features = network.named_dense(f"mixer_{name}_hidden", state, hidden, PYTORCH_GAIN)
            features = tf.nn.relu(features)
        return network.named_dense(f"mixer_{name}", features, units, PYTORCH_GAIN)

    agents = q_values.shape[1]
    first = tf.split(
        tf.abs(from_state("first", agents * _MIXER_WIDTH, _HYPERNETWORK_WIDTH)), agents, 1
    )
    weighted = [
        q * weights for q, weights in zip(tf.split(q_values, agents, 1), first, strict=True)
    ]
    hidden = tf.nn.elu(tf.add_n(weighted) + from_state("bias", _MIXER_WIDTH))
    second = tf.abs(from_state("second", _MIXER_WIDTH, _HYPERNETWORK_WIDTH))
    return tf.reduce_sum(hidden * second, axis=1) + from_state("value", 1, _MIXER_WIDTH)[:, 0]


def central_value(network: Network, output: TeamOutput, state: Tensor) -> Tensor:
    """[sample], from the state's units as two sets, and from what the living agents make of it."""
    interface = network.interface
    counts = interface.n_agents, interface.n_enemies, 1
    allies, enemies, _ = tf.split(state, np.multiply(interface.state_blocks, counts).tolist(), 1)
    alive = tf.cast(output.alive, tf.float32)[..., None]
    features = by_agent(network.critic_features(output.encoding), interface.n_agents)
    pooled = [tf.add_n(tf.unstack(features * alive, axis=1)) / interface.n_agents]
    for name, units, count in zip(("allies", "enemies"), (allies, enemies), counts, strict=False):
        rows = tf.reshape(units, [state.shape[0] * count, -1])
        rows = tf.nn.relu(network.named_dense(f"critic_{name}", rows, _UNIT_WIDTH))
        pooled.append(tf.add_n(tf.unstack(by_agent(rows, count), axis=1)) / count**0.5)
    hidden = tf.concat(pooled, axis=1)
    for layer in ("central_1", "central_2"):
        hidden = tf.nn.relu(network.named_dense(layer, hidden, _CRITIC_WIDTH))
    return network.named_dense("value", hidden, 1, gain=0.1)[:, 0]
