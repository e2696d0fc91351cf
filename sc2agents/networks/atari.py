"""Atari-net, the smaller of the SC2LE paper's networks (arXiv 1708.04782)."""

from functools import partial

import tensorflow as tf

from sc2agents.networks.axes import separate_axes
from sc2agents.networks.fullyconv import embedded_image
from sc2agents.networks.inputs import flatten, image_keys
from sc2agents.networks.layers import SPARSE_GAIN, Encoding, Layers, Tensor
from sc2agents.spec.interface import Interface


def atari_net(layers: Layers, inputs: dict[str, Tensor], interface: Interface) -> Encoding:
    parts = [tf.tanh(layers.dense("summary", inputs["vector"], 32, gain=1.0))]
    for key in image_keys(interface):
        image = embedded_image(layers, inputs, key, interface)
        image = tf.nn.relu(layers.conv(f"{key}_conv1", image, 16, 8, stride=4, gain=SPARSE_GAIN))
        parts.append(flatten(tf.nn.relu(layers.conv(f"{key}_conv2", image, 32, 4, stride=2))))
    state = tf.nn.relu(layers.dense("state", tf.concat(parts, axis=1), 256))
    return Encoding(state, partial(separate_axes, layers, interface.screen_size))
