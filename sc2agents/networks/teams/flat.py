"""PyMARL's agent, which reads its observation as one flat vector (arXiv 1902.04043)."""

import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.network import Encoding, Network

PYTORCH_GAIN = 3**-0.5  # Weights start as widely spread as PyTorch's do.


class FlatRNN(Network):
    """A layer and a GRU, over the observation, the last action and the agent's number."""

    fits, memory_shape = ("teams",), (64,)

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        hidden = tf.nn.relu(self.named_dense("hidden", inputs["vector"], 64, PYTORCH_GAIN))
        state, memory = gru(self, hidden, inputs)
        return Encoding(state, memory=memory)

    def action_values(self, encoding: Encoding, inputs: dict[str, Tensor]) -> Tensor:
        return self.named_dense("actions", encoding.state, self.interface.n_actions, PYTORCH_GAIN)


def gru(network: Network, features: Tensor, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Its outputs and last memory. The features' part of the gates is done for all time at once."""
    gates = 3 * network.memory_shape[0]

    def cell(arriving: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        recalled = tf.split(network.named_dense("gru_memory", memory, gates, PYTORCH_GAIN), 3, 1)
        reset, update, new = tf.split(arriving, 3, axis=1)
        new = tf.tanh(new + tf.sigmoid(reset + recalled[0]) * recalled[2])
        memory = new + tf.sigmoid(update + recalled[1]) * (memory - new)
        return memory, memory

    return network.unroll(cell, network.named_dense("gru", features, gates, PYTORCH_GAIN), inputs)
