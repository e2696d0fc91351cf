"""Clicks for networks that keep no map of the screen: x and y are chosen separately."""

import numpy as np

from sc2agents.networks.inputs import flatten
from sc2agents.networks.layers import OUTPUT_GAIN, Layers, Tensor
from sc2agents.spec.coordinates import Size


def axis_logits(layers: Layers, name: str, context: Tensor, pixels: int) -> Tensor:
    """A dense layer in a basis of cosines, the long waves strongest.

    It can give any logits, but what one pixel learns carries over to its neighbours.
    """
    waves = np.arange(1, pixels)[:, None]
    basis = np.cos(np.pi * waves * (np.arange(pixels) + 0.5) / pixels) / np.sqrt(waves)
    return layers.dense(name, context, pixels - 1, OUTPUT_GAIN) @ basis.astype(np.float32)


def separate_axes(layers: Layers, size: Size, name: str, context: Tensor) -> Tensor:
    """A softmax over these sums is the product of one over x and one over y."""
    x = axis_logits(layers, f"{name}_x", context, size.width)
    y = axis_logits(layers, f"{name}_y", context, size.height)
    return flatten(y[:, :, None] + x[:, None, :])
