"""The networks of "StarCraft II: A New Challenge for Reinforcement Learning" (arXiv 1708.04782)."""

import math
from collections import Counter

import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.inputs import PLAYER_FIGURES, flatten, image_keys, planes_of
from sc2agents.networks.network import RELU_GAIN, SPARSE_GAIN, Encoding, Network
from sc2agents.spec.interface import Interface

_LSTM_CHANNELS = 16


def _embedded_image(network: Network, inputs: dict[str, Tensor], key: str) -> Tensor:
    """The screen or minimap, with each categorical layer embedded by a 1 x 1 convolution."""
    counts = Counter(plane.layer for plane in planes_of(key, network.interface))
    layers = tf.split(network.image(inputs, key), list(counts.values()), -1)
    parts = [
        network.named_conv(f"{key}_{name}", layer, math.ceil(math.log2(count + 1)), 1, gain=1.0)
        if count > 1
        else layer
        for (name, count), layer in zip(counts.items(), layers, strict=True)
    ]
    return tf.concat(parts, axis=-1)


class FullyConv(Network):
    fits, use_xla = ("maps",), False
    broadcast = slice(None)  # The part of the vector that every pixel gets.

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        return self._read_out(self._state_map(inputs))

    def _state_map(self, inputs: dict[str, Tensor]) -> Tensor:
        """Both images through convolutions that keep their resolution, and the rest broadcast."""
        maps = []
        for key in image_keys(self.interface):
            image = tf.nn.relu(
                self.named_conv(f"{key}_conv1", _embedded_image(self, inputs, key), 16, 5)
            )
            maps.append(tf.nn.relu(self.named_conv(f"{key}_conv2", image, 32, 3)))
        everywhere = [1, *self.interface.screen_size.shape, 1]
        figures = inputs["vector"][:, None, None, self.broadcast]
        return tf.concat([*maps, tf.tile(figures, everywhere)], axis=-1)

    def _read_out(self, pixels: Tensor) -> Encoding:
        # Adam moves every weight alike, so a layer with this many inputs would leap at each update.
        # Smaller inputs and larger weights give the same function, but steps in proportion.
        side = math.sqrt(pixels.shape[1] * pixels.shape[2])
        state = self.named_dense("state", flatten(pixels) / side, 256, RELU_GAIN * side)
        return Encoding(tf.nn.relu(state), pixels)


class FullyConvSC2LE(FullyConv):
    """Reads only the player's figures besides pixels. Our vector grows with the functions."""

    broadcast = PLAYER_FIGURES


class FullyConvLSTM(FullyConv):
    """With a convolutional LSTM before its heads."""

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        self.memory_shape = (*interface.screen_size.shape, 2 * _LSTM_CHANNELS)

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        drives = self.named_conv("lstm_input", self._state_map(inputs), 4 * _LSTM_CHANNELS, 1)
        outputs, memory = self.unroll(self._cell, drives, inputs)
        return self._read_out(outputs)._replace(memory=memory)

    def _cell(self, drive: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        output, cell = tf.split(memory, 2, axis=-1)
        gates = drive + self.named_conv("lstm_recurrent", output, 4 * _LSTM_CHANNELS, 3, gain=0.5)
        input_gate, forget_gate, output_gate, content = tf.split(gates, 4, axis=-1)
        cell = tf.sigmoid(forget_gate) * cell + tf.sigmoid(input_gate) * tf.tanh(content)
        output = tf.sigmoid(output_gate) * tf.tanh(cell)
        return output, tf.concat([output, cell], axis=-1)


class AtariNet(Network):
    """The smaller one. It keeps no map of the screen, so it chooses x and y separately."""

    fits, clicks_units = ("maps",), False

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        parts = [tf.tanh(self.named_dense("summary", inputs["vector"], 32, gain=1.0))]
        for key in image_keys(self.interface):
            image = _embedded_image(self, inputs, key)
            image = tf.nn.relu(self.named_conv(f"{key}_conv1", image, 16, 8, 4, gain=SPARSE_GAIN))
            parts.append(flatten(tf.nn.relu(self.named_conv(f"{key}_conv2", image, 32, 4, 2))))
        return tf.nn.relu(self.named_dense("state", tf.concat(parts, axis=1), 256))
