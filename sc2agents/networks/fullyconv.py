"""FullyConv, from "StarCraft II: A New Challenge for Reinforcement Learning" (arXiv 1708.04782)."""

import math
from collections import Counter

import tensorflow as tf

from sc2agents.networks.inputs import flatten, image_keys, image_planes, planes_of
from sc2agents.networks.layers import OUTPUT_GAIN, RELU_GAIN, Encoding, Layers, Tensor
from sc2agents.spec.interface import Interface


def embedded_image(
    layers: Layers, inputs: dict[str, Tensor], key: str, interface: Interface
) -> Tensor:
    """The screen or minimap, with each categorical layer embedded by a 1 x 1 convolution."""
    counts = Counter(plane.layer for plane in planes_of(key, interface))
    image = tf.transpose(image_planes(inputs, key, interface), [0, 2, 3, 1])
    parts = [
        layers.conv(f"{key}_{name}", part, math.ceil(math.log2(count + 1)), 1, gain=1.0)
        if count > 1
        else part
        for (name, count), part in zip(
            counts.items(), tf.split(image, list(counts.values()), -1), strict=True
        )
    ]
    return tf.concat(parts, axis=-1)


def state_map(layers: Layers, inputs: dict[str, Tensor], interface: Interface) -> Tensor:
    """Both images through convolutions that keep their resolution, and the rest broadcast."""
    maps = []
    for key in image_keys(interface):
        image = embedded_image(layers, inputs, key, interface)
        image = tf.nn.relu(layers.conv(f"{key}_conv1", image, 16, 5))
        maps.append(tf.nn.relu(layers.conv(f"{key}_conv2", image, 32, 3)))
    vector = inputs["vector"][:, None, None, :]
    return tf.concat([*maps, tf.tile(vector, [1, *interface.screen_size.shape, 1])], axis=-1)


def read_out(layers: Layers, features: Tensor) -> Encoding:
    def point_logits(name: str, context: Tensor) -> Tensor:
        # The paper's 1 x 1 convolution, plus one whose weights come from the context: adding
        # the context to every pixel alike would leave the softmax unchanged.
        query = layers.dense(f"{name}_query", context, features.shape[-1], OUTPUT_GAIN)
        fixed = layers.conv(f"{name}_logits", features, 1, 1, gain=OUTPUT_GAIN)
        return flatten(fixed) + flatten(tf.einsum("bhwc,bc->bhw", features, query))

    # Adam moves every weight alike, so a layer with this many inputs would leap at each update.
    # Smaller inputs and larger weights give the same function, but steps in proportion.
    side = math.sqrt(features.shape[1] * features.shape[2])
    state = layers.dense("state", flatten(features) / side, 256, RELU_GAIN * side)
    return Encoding(tf.nn.relu(state), point_logits)


def fullyconv(layers: Layers, inputs: dict[str, Tensor], interface: Interface) -> Encoding:
    return read_out(layers, state_map(layers, inputs, interface))
