"""Our network for CPUs. It can click any pixel, but keeps no hidden layer at full resolution.

Two views feed the state: convolutions over 4 x 4 patches of the screen, and windows centred on
the selected units, in which "the shard just ahead of me" is always the same input. A click's
logit is the sum of what each view says about its pixel, and of the pixel's own layers.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Tensor
from sc2agents.networks.inputs import flatten, image_keys, image_planes
from sc2agents.networks.network import OUTPUT_GAIN, SPARSE_GAIN, Encoding, Network

_PATCH = 4
_CHANNELS = 16
_STATE = 128
_WINDOW = 15  # Cells a side.
_NEAR_CELL = 1 / 32  # In screen widths.
_BLUR_RADIUS = 3 / 32  # In screen widths.
_NEARNESS = 0.2  # In screen widths: nearness to the selection falls to 1/e over this.
_FAR_CELLS = 3  # Near cells across a far one.
_PIXEL_GAIN = 8.0  # A pixel's own layers get few weights, so let each count for more.


class Window(NamedTuple):
    """Which pixels each cell covers: [batch, cell, row] and [batch, cell, column]."""

    rows: Tensor
    columns: Tensor

    def crop(self, planes: Tensor) -> Tensor:
        count, height, width = planes.shape[1:]
        strips = tf.matmul(
            self.columns, tf.reshape(planes, [-1, count * height, width]), transpose_b=True
        )
        return flatten(
            tf.matmul(
                tf.reshape(strips, [-1, _WINDOW * count, height]), self.rows, transpose_b=True
            )
        )

    def paste(self, cells: Tensor) -> Tensor:
        cells = tf.reshape(cells, [-1, _WINDOW, _WINDOW])
        return flatten(tf.matmul(self.rows, cells, transpose_a=True) @ self.columns)


def _offsets(mass: Tensor) -> Tensor:
    """[batch, pixel] along one axis: how far each pixel is from the one at the centre of mass."""
    pixels = tf.range(mass.shape[1], dtype=tf.float32)
    centre = tf.math.divide_no_nan(tf.reduce_sum(mass * pixels, 1), tf.reduce_sum(mass, 1))
    return pixels - tf.round(centre)[:, None]


def _window(offsets: list[Tensor], cell_pixels: float) -> Window:
    cells = [tf.cast(tf.floor(axis / cell_pixels + _WINDOW / 2), tf.int32) for axis in offsets]
    return Window(*(tf.one_hot(axis, _WINDOW, axis=1) for axis in cells))


def _blur(pixels: int, radius: float) -> Tensor:
    weights = np.maximum(1 - np.abs(np.subtract.outer(range(pixels), range(pixels))) / radius, 0)
    return (weights / radius).astype(np.float32)


class FullyConvFast(Network):
    fits = ("maps",)

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        interface, vector, width = (
            self.interface,
            inputs["vector"],
            self.interface.screen_size.width,
        )
        if "selected" not in interface.screen_layers:
            raise UsageError("fullyconv-fast looks around the selection. Add the layer selected.")
        images = {key: image_planes(inputs, key, interface) for key in image_keys(interface)}
        selected = inputs["screen"][:, interface.screen_layers.index("selected")]
        offsets = [_offsets(tf.reduce_sum(tf.cast(selected, tf.float32), axis)) for axis in (2, 1)]
        cell = max(_NEAR_CELL * width, 1)
        near, far = _window(offsets, cell), _window(offsets, cell * _FAR_CELLS)
        distance = tf.sqrt(offsets[0][:, :, None] ** 2 + offsets[1][:, None, :] ** 2) / width
        patches = {key: self._patch_features(key, image, vector) for key, image in images.items()}

        state = self.named_dense("summary", vector, _STATE)
        for name, window in (("near", near), ("far", far)):
            state += self.named_dense(
                name, window.crop(images["screen"]) / cell**2, _STATE, SPARSE_GAIN
            )
        for key, features in patches.items():
            state += self.named_dense(key, flatten(features), _STATE, gain=0.5)
        state = tf.nn.relu(self.named_dense("state", tf.nn.relu(state), _STATE))
        return Encoding(state, extras=(images, patches, near, 3 * tf.exp(-distance / _NEARNESS)))

    def point_logits(self, encoding: Encoding, name: str, context: Tensor) -> Tensor:
        images, patches, near, nearness = encoding.extras
        on_minimap = name.endswith("minimap")
        key = "minimap" if on_minimap and "minimap" in images else "screen"
        logits = self._patch_logits(name, patches[key], context)
        logits += self._pixel_logits(name, images[key], context, nearness if key == "screen" else 0)
        if not on_minimap:
            logits += near.paste(self.named_dense(f"{name}_near", context, _WINDOW**2, OUTPUT_GAIN))
        return logits

    def _patch_features(self, name: str, planes: Tensor, vector: Tensor) -> Tensor:
        count, height, width = planes.shape[1:]
        planes = tf.pad(planes, [[0, 0], [0, 0], [0, -height % _PATCH], [0, -width % _PATCH]])
        rows, columns = planes.shape[2] // _PATCH, planes.shape[3] // _PATCH
        patches = tf.reshape(planes, [-1, count, rows, _PATCH, columns, _PATCH])
        patches = tf.transpose(patches, [0, 2, 4, 1, 3, 5])
        patches = tf.reshape(patches, [-1, rows, columns, count * _PATCH**2])
        features = self.named_dense(f"{name}_patches", patches, _CHANNELS, SPARSE_GAIN)
        features += self.named_dense(f"{name}_summary", vector, _CHANNELS, 0.5)[:, None, None]
        return tf.nn.relu(self.named_conv(f"{name}_conv", tf.nn.relu(features), _CHANNELS, 3))

    def _patch_logits(self, name: str, features: Tensor, context: Tensor) -> Tensor:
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

    def _pixel_logits(self, name: str, planes: Tensor, context: Tensor, nearness: Tensor) -> Tensor:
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
