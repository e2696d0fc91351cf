"""The network of JaxMARL's IPPO, layer for layer. Importing it loads TensorFlow."""

import tensorflow as tf

from sc2agents.networks.base import OUTPUT_GAIN, Encoding
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.marl import RNNAgent


class AsTheirs(RNNAgent):
    """PyMARL's agent, with a hidden layer before the policy and another before the value."""

    def action_values(self, encoding: Encoding, inputs: Tensors) -> tf.Tensor:
        hidden = tf.nn.relu(self.named_dense("actor", encoding.state, 64))
        return self.named_dense("actions", hidden, self.interface.n_actions, OUTPUT_GAIN)

    def critic_features(self, encoding: Encoding) -> tf.Tensor:
        return tf.nn.relu(self.named_dense("critic", encoding.state, 64))
