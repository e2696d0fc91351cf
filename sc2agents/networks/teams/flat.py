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
    """Its outputs and last memory."""

    def gates(source: str, values: Tensor) -> list[Tensor]:
        # A layer for each: XLA is slow to join the gradients of a layer that was split.
        names = (f"gru_{gate}_{source}" for gate in ("reset", "update", "new"))
        return [
            network.named_dense(name, values, network.memory_shape[0], PYTORCH_GAIN)
            for name in names
        ]

    def cell(features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        (reset, update, new), recalled = gates("input", features), gates("memory", memory)
        new = tf.tanh(new + tf.sigmoid(reset + recalled[0]) * recalled[2])
        memory = new + tf.sigmoid(update + recalled[1]) * (memory - new)
        return memory, memory

    return network.unroll(cell, features, inputs)
