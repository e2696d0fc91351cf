"""The network of "Human-level control through deep reinforcement learning" (Nature, 2015)."""

import tensorflow as tf

from sc2agents.networks.inputs import flatten
from sc2agents.networks.layers import Encoding, Layers, Tensor
from sc2agents.spec.gym_interface import GymInterface

_CONVOLUTIONS = (32, 8, 4), (64, 4, 2), (64, 3, 1)  # Filters, size and stride.
_SMALLEST_UNPADDED = 36  # Pixels a side. The three layers would leave nothing of less.


def nature_cnn(layers: Layers, inputs: dict[str, Tensor], interface: GymInterface) -> Encoding:
    image = inputs["observation"]
    padding = "valid" if min(interface.shape[:2]) >= _SMALLEST_UNPADDED else "same"
    for number, shape in enumerate(_CONVOLUTIONS, 1):
        image = tf.nn.relu(layers.conv(f"conv{number}", image, *shape, padding))
    return Encoding(tf.nn.relu(layers.dense("state", flatten(image), 512)))
