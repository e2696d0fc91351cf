"""Atari-net, the smaller of the SC2LE paper's networks (arXiv 1708.04782)."""

import tensorflow as tf

from sc2agents.networks.fullyconv import embedded_image
from sc2agents.networks.inputs import flatten, image_keys
from sc2agents.networks.layers import OUTPUT_GAIN, SPARSE_GAIN, Encoding, Layers, Tensor
from sc2agents.spec.interface import Interface


def atari_net(layers: Layers, inputs: dict[str, Tensor], interface: Interface) -> Encoding:
    parts = [tf.tanh(layers.dense("summary", inputs["vector"], 32, gain=1.0))]
    for key in image_keys(interface):
        image = embedded_image(layers, inputs, key, interface)
        image = tf.nn.relu(layers.conv(f"{key}_conv1", image, 16, 8, stride=4, gain=SPARSE_GAIN))
        parts.append(flatten(tf.nn.relu(layers.conv(f"{key}_conv2", image, 32, 4, stride=2))))
    width, height = interface.screen_size

    def point_logits(name: str, context: Tensor) -> Tensor:
        # A softmax over these sums is the product of one over x and one over y.
        x = layers.dense(f"{name}_x", context, width, OUTPUT_GAIN)
        y = layers.dense(f"{name}_y", context, height, OUTPUT_GAIN)
        return flatten(y[:, :, None] + x[:, None, :])

    return Encoding(tf.nn.relu(layers.dense("state", tf.concat(parts, 1), 256)), point_logits)
