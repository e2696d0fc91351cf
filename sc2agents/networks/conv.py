"""The networks over images and flat vectors: SC2LE's, our fast one, and those for Gymnasium."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.networks.base import OUTPUT_GAIN, RELU_GAIN, SPARSE_GAIN, Encoding, Network
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.inputs import (
    PLAYER_FEATURES,
    flatten,
    image_keys,
    image_planes,
    planes_of,
)
from sc2agents.spec.interface import GymInterface, Interface

_LSTM_CHANNELS = 16

# FullyConvFast's sizes.
_PATCH = 4
_CHANNELS = 16
_FEATURES = 128
_WINDOW = 15  # Cells a side.
_NEAR_CELL = 1 / 32  # In screen widths.
_BLUR_RADIUS = 3 / 32  # In screen widths.
_NEARNESS = 0.2  # In screen widths: nearness to the selection falls to 1/e over this.
_FAR_CELLS = 3  # Near cells across a far one.
_PIXEL_GAIN = 8.0  # A pixel's own layers get few weights, so let each count for more.


class MLP(Network):
    """Two hidden layers over the flattened observation, and two more for a critic."""

    clicks_units = False
    width = 128

    def call(self, inputs: Tensors) -> Encoding:
        if "observation" in inputs:
            features = flatten(inputs["observation"])
        else:
            keys = image_keys(self.map_interface)
            images = [flatten(image_planes(inputs, key, self.map_interface)) for key in keys]
            features = tf.concat([*images, inputs["vector"]], axis=1)
        return Encoding(self._tower("hidden", features), extras=features)

    def critic_features(self, encoding: Encoding) -> tf.Tensor:
        return self._tower("critic", encoding.extras)

    def _tower(self, name: str, features: tf.Tensor) -> tf.Tensor:
        hidden = tf.nn.relu(self.named_dense(f"{name}_1", features, self.width))
        return tf.nn.relu(self.named_dense(f"{name}_2", hidden, self.width))


class NatureCNN(Network):
    """The three convolutions of the Nature DQN (Mnih et al., 2015)."""

    fits = ("images",)
    interface: GymInterface
    use_xla = False

    def call(self, inputs: Tensors) -> tf.Tensor:
        image = inputs["observation"]
        # Without padding, the three layers would leave nothing of a smaller image.
        padding = "valid" if min(self.interface.shape[:2]) >= 36 else "same"
        for number, shape in enumerate([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 1):
            image = tf.nn.relu(self.named_conv(f"conv{number}", image, *shape, padding=padding))
        return tf.nn.relu(self.named_dense("state", flatten(image), 512))


def _embedded_image(network: Network, inputs: Tensors, key: str) -> tf.Tensor:
    """Returns the screen or minimap, each categorical layer embedded by a 1 x 1 convolution."""
    counts = Counter(plane.layer for plane in planes_of(key, network.map_interface))
    layers = tf.split(network.image(inputs, key), list(counts.values()), -1)
    parts = [
        network.named_conv(f"{key}_{name}", layer, math.ceil(math.log2(count + 1)), 1, gain=1.0)
        if count > 1
        else layer
        for (name, count), layer in zip(counts.items(), layers, strict=True)
    ]
    return tf.concat(parts, axis=-1)


class FullyConv(Network):
    """FullyConv, from the SC2LE paper (arXiv 1708.04782)."""

    fits = ("maps",)
    interface: Interface
    use_xla = False
    broadcast = slice(None)  # The part of the vector that every pixel gets.

    def call(self, inputs: Tensors) -> Encoding:
        return self._read_out(self._state_map(inputs))

    def _state_map(self, inputs: Tensors) -> tf.Tensor:
        """Returns [batch, row, column, features]: both images convolved, and the vector tiled."""
        maps = []
        for key in image_keys(self.interface):
            image = tf.nn.relu(
                self.named_conv(f"{key}_conv1", _embedded_image(self, inputs, key), 16, 5)
            )
            maps.append(tf.nn.relu(self.named_conv(f"{key}_conv2", image, 32, 3)))
        everywhere = [1, *self.interface.screen_size.shape, 1]
        vector = inputs["vector"][:, None, None, self.broadcast]
        return tf.concat([*maps, tf.tile(vector, everywhere)], axis=-1)

    def _read_out(self, pixels: tf.Tensor) -> Encoding:
        # Adam moves every weight alike, so a layer with this many inputs would leap at each update.
        # Smaller inputs and larger weights give the same function, but steps in proportion.
        side = math.sqrt(pixels.shape[1] * pixels.shape[2])
        state = self.named_dense("state", flatten(pixels) / side, 256, RELU_GAIN * side)
        return Encoding(tf.nn.relu(state), pixels)


class FullyConvSC2LE(FullyConv):
    """Reads only the player's statistics besides pixels. Our vector grows with the functions."""

    broadcast = PLAYER_FEATURES


class FullyConvLSTM(FullyConv):
    """FullyConv with a convolutional LSTM before its heads."""

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        self.memory_shape = (*interface.screen_size.shape, 2 * _LSTM_CHANNELS)

    def call(self, inputs: Tensors) -> Encoding:
        drives = self.named_conv("lstm_input", self._state_map(inputs), 4 * _LSTM_CHANNELS, 1)
        outputs, hidden_state = self.unroll(self._cell, drives, inputs)
        return self._read_out(outputs)._replace(memory=hidden_state)

    def _cell(self, drive: tf.Tensor, hidden_state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        output, cell = tf.split(hidden_state, 2, axis=-1)
        gates = drive + self.named_conv("lstm_recurrent", output, 4 * _LSTM_CHANNELS, 3, gain=0.5)
        input_gate, forget_gate, output_gate, content = tf.split(gates, 4, axis=-1)
        cell = tf.sigmoid(forget_gate) * cell + tf.sigmoid(input_gate) * tf.tanh(content)
        output = tf.sigmoid(output_gate) * tf.tanh(cell)
        return output, tf.concat([output, cell], axis=-1)


class AtariNet(Network):
    """SC2LE's smaller network. It keeps no map of the screen, so it chooses x and y separately."""

    fits = ("maps",)
    interface: Interface
    clicks_units = False

    def call(self, inputs: Tensors) -> tf.Tensor:
        parts = [tf.tanh(self.named_dense("summary", inputs["vector"], 32, gain=1.0))]
        for key in image_keys(self.interface):
            image = _embedded_image(self, inputs, key)
            image = tf.nn.relu(self.named_conv(f"{key}_conv1", image, 16, 8, 4, gain=SPARSE_GAIN))
            parts.append(flatten(tf.nn.relu(self.named_conv(f"{key}_conv2", image, 32, 4, 2))))
        return tf.nn.relu(self.named_dense("state", tf.concat(parts, axis=1), 256))


class Window(NamedTuple):
    """A square of cells around the selection, as masks of [batch, cell, row or column]."""

    rows: tf.Tensor
    columns: tf.Tensor

    def crop(self, planes: tf.Tensor) -> tf.Tensor:
        """Sums `planes`, [batch, plane, row, column], over each cell, giving [batch, features]."""
        count, height, width = planes.shape[1:]
        strips = tf.matmul(
            self.columns, tf.reshape(planes, [-1, count * height, width]), transpose_b=True
        )
        return flatten(
            tf.matmul(
                tf.reshape(strips, [-1, _WINDOW * count, height]), self.rows, transpose_b=True
            )
        )

    def paste(self, cells: tf.Tensor) -> tf.Tensor:
        """Gives each pixel its cell's value: from [batch, cell * cell] to [batch, pixel]."""
        cells = tf.reshape(cells, [-1, _WINDOW, _WINDOW])
        return flatten(tf.matmul(self.rows, cells, transpose_a=True) @ self.columns)


def _offsets(mass: tf.Tensor) -> tf.Tensor:
    """Returns each pixel's offset from the centre of `mass`, [batch, pixel] along one axis."""
    pixels = tf.range(mass.shape[1], dtype=tf.float32)
    centre = tf.math.divide_no_nan(tf.reduce_sum(mass * pixels, 1), tf.reduce_sum(mass, 1))
    return pixels - tf.round(centre)[:, None]


def _window(offsets: list[tf.Tensor], cell_pixels: float) -> Window:
    cells = [tf.cast(tf.floor(axis / cell_pixels + _WINDOW / 2), tf.int32) for axis in offsets]
    return Window(*(tf.one_hot(axis, _WINDOW, axis=1) for axis in cells))


def _blur(pixels: int, radius: float) -> NDArray[np.float32]:
    """Returns the matrix, [pixel, pixel], of a triangular blur along one axis."""
    weights = np.maximum(1 - np.abs(np.subtract.outer(range(pixels), range(pixels))) / radius, 0)
    return np.asarray(weights / radius, np.float32)


class FullyConvFast(Network):
    """Our network for CPUs. It can click any pixel, but has no hidden layer at full resolution.

    Two views feed its features: convolutions over 4 x 4 patches of the screen, and windows centred
    on the selected units, in which "the shard just ahead of me" is always the same input. A click's
    logit is the sum of what each view says about its pixel, and of the pixel's own layers.
    """

    fits = ("maps",)
    interface: Interface

    def call(self, inputs: Tensors) -> Encoding:
        interface, vector = self.interface, inputs["vector"]
        width = interface.screen_size.width
        if "selected" not in interface.screen_layers:
            raise UsageError("fullyconv-fast looks around the selection. Add the layer selected.")
        images = {key: image_planes(inputs, key, interface) for key in image_keys(interface)}
        selected = inputs["screen"][:, interface.screen_layers.index("selected")]
        offsets = [_offsets(tf.reduce_sum(tf.cast(selected, tf.float32), axis)) for axis in (2, 1)]
        cell = max(_NEAR_CELL * width, 1)
        near, far = _window(offsets, cell), _window(offsets, cell * _FAR_CELLS)
        distance = tf.sqrt(offsets[0][:, :, None] ** 2 + offsets[1][:, None, :] ** 2) / width
        patches = {key: self._patch_features(key, image, vector) for key, image in images.items()}

        state = self.named_dense("summary", vector, _FEATURES)
        for name, window in (("near", near), ("far", far)):
            state += self.named_dense(
                name, window.crop(images["screen"]) / cell**2, _FEATURES, SPARSE_GAIN
            )
        for key, features in patches.items():
            state += self.named_dense(key, flatten(features), _FEATURES, gain=0.5)
        state = tf.nn.relu(self.named_dense("state", tf.nn.relu(state), _FEATURES))
        return Encoding(state, extras=(images, patches, near, 3 * tf.exp(-distance / _NEARNESS)))

    def point_logits(self, encoding: Encoding, name: str, context: tf.Tensor) -> tf.Tensor:
        images, patches, near, nearness = encoding.extras
        on_minimap = name.endswith("minimap")
        key = "minimap" if on_minimap and "minimap" in images else "screen"
        logits = self._patch_logits(name, patches[key], context)
        logits += self._pixel_logits(name, images[key], context, nearness if key == "screen" else 0)
        if not on_minimap:
            logits += near.paste(self.named_dense(f"{name}_near", context, _WINDOW**2, OUTPUT_GAIN))
        return logits

    def _patch_features(self, name: str, planes: tf.Tensor, vector: tf.Tensor) -> tf.Tensor:
        """From [batch, plane, row, column] to [batch, patch row, patch column, channel]."""
        count, height, width = planes.shape[1:]
        planes = tf.pad(planes, [[0, 0], [0, 0], [0, -height % _PATCH], [0, -width % _PATCH]])
        rows, columns = planes.shape[2] // _PATCH, planes.shape[3] // _PATCH
        patches = tf.reshape(planes, [-1, count, rows, _PATCH, columns, _PATCH])
        patches = tf.transpose(patches, [0, 2, 4, 1, 3, 5])
        patches = tf.reshape(patches, [-1, rows, columns, count * _PATCH**2])
        features = self.named_dense(f"{name}_patches", patches, _CHANNELS, SPARSE_GAIN)
        features += self.named_dense(f"{name}_summary", vector, _CHANNELS, 0.5)[:, None, None]
        return tf.nn.relu(self.named_conv(f"{name}_conv", tf.nn.relu(features), _CHANNELS, 3))

    def _patch_logits(self, name: str, features: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """From the patches' `features` to [batch, pixel]."""
        (rows, columns), size = features.shape[1:3], self.interface.screen_size
        features *= (
            1 + self.named_dense(f"{name}_gate", context, _CHANNELS, OUTPUT_GAIN)[:, None, None]
        )
        patches = self.named_dense(f"{name}_patch_logits", features, _PATCH**2, OUTPUT_GAIN)
        # Convolutions cannot tell where on the screen they are; this layer can.
        places = self.named_dense(f"{name}_place", context, rows * columns, OUTPUT_GAIN)
        patches += tf.reshape(places, [-1, rows, columns, 1])
        pixels = tf.reshape(patches, [-1, rows, columns, _PATCH, _PATCH])
        pixels = tf.transpose(pixels, [0, 1, 3, 2, 4])
        pixels = tf.reshape(pixels, [-1, rows * _PATCH, columns * _PATCH])
        return flatten(pixels[:, : size.height, : size.width])

    def _pixel_logits(
        self, name: str, planes: tf.Tensor, context: tf.Tensor, nearness: tf.Tensor
    ) -> tf.Tensor:
        """Weighs the planes at the pixel, around it, and by nearness to the selection."""
        count, height, width = planes.shape[1:]
        queries = _PIXEL_GAIN * self.named_dense(f"{name}_queries", context, 3 * count, OUTPUT_GAIN)
        planes = tf.reshape(planes, [-1, count, height * width])
        weighed = tf.reshape(queries, [-1, 3, count]) @ planes
        at, around, near = tf.unstack(tf.reshape(weighed, [-1, 3, height, width]), axis=1)
        radius = max(_BLUR_RADIUS * width, 2)
        around = tf.einsum("bhw,wx->bhx", around, _blur(width, radius))
        around = tf.einsum("yh,bhx->byx", _blur(height, radius), around)
        return flatten(at + around + near * nearness)
