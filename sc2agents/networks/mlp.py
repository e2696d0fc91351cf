"""Two hidden layers over the flattened observation, and two more for a critic."""

from functools import partial

import tensorflow as tf

from sc2agents.networks.axes import separate_axes
from sc2agents.networks.inputs import flatten, image_keys, image_planes
from sc2agents.networks.layers import Encoding, Layers, Tensor
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface

WIDTH = 128


def mlp(layers: Layers, inputs: dict[str, Tensor], interface: Interface | GymInterface) -> Encoding:
    def tower(name: str) -> Tensor:
        hidden = tf.nn.relu(layers.dense(f"{name}_1", features, WIDTH))
        return tf.nn.relu(layers.dense(f"{name}_2", hidden, WIDTH))

    if isinstance(interface, GymInterface):
        features = flatten(inputs["observation"])
        return Encoding(tower("hidden"), critic=lambda: tower("critic"))
    images = [flatten(image_planes(inputs, key, interface)) for key in image_keys(interface)]
    features = tf.concat([*images, inputs["vector"]], axis=1)
    point_logits = partial(separate_axes, layers, interface.screen_size)
    return Encoding(tower("hidden"), point_logits, critic=lambda: tower("critic"))
