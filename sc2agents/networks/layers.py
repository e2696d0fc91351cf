"""Keras layers that are made on first use and found again by name."""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import keras
import tensorflow as tf

Tensor = Any
RELU_GAIN = math.sqrt(2)
SPARSE_GAIN = 4.0  # For layers whose inputs are mostly zero.
OUTPUT_GAIN = 0.01  # Policies start out nearly uniform.


class Encoding(NamedTuple):
    """What a network makes of an observation."""

    state: Tensor  # [batch, features]
    # From a point argument's name and its context, shaped like `state`, to [batch, pixels].
    point_logits: Callable[[str, Tensor], Tensor] | None = None
    critic: Callable[[], Tensor] | None = None  # The value head's features, if not `state`.
    memory: Tensor | None = None  # A recurrent network's, after the batch's last step.
    # As `point_logits`, but to a `Mixture`, which the heads can use without visiting every pixel.
    point_mixture: Callable[[str, Tensor], Any] | None = None


class Call(NamedTuple):
    layer: keras.layers.Layer
    inputs: Tensor
    outputs: Tensor


class Layers:
    """A network is a plain function that calls these. Checkpoints store weights by these names."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.by_name: dict[str, keras.layers.Layer] = {}
        self._calls: dict[str, Call] | None = None

    def dense(self, name: str, inputs: Tensor, units: int, gain: float = RELU_GAIN) -> Tensor:
        return self._apply(name, inputs, gain, keras.layers.Dense, units)

    def conv(
        self,
        name: str,
        inputs: Tensor,
        filters: int,
        size: int,
        stride: int = 1,
        padding: str = "same",
        gain: float = RELU_GAIN,
    ) -> Tensor:
        return self._apply(name, inputs, gain, keras.layers.Conv2D, filters, size, stride, padding)

    def _apply(self, name: str, inputs: Tensor, gain: float, kind: type, *arguments: Any) -> Tensor:
        if name not in self.by_name:
            seed = zlib.crc32(name.encode(), self.seed) >> 1
            start = keras.initializers.VarianceScaling(gain**2, seed=seed)
            self.by_name[name] = kind(*arguments, kernel_initializer=start, name=name)
        outputs = self.by_name[name](inputs)
        if self._calls is not None:
            assert name not in self._calls, f"{name} was called twice"
            self._calls[name] = Call(self.by_name[name], inputs, outputs)
        return outputs

    @contextmanager
    def recording(self) -> Iterator[dict[str, Call]]:
        """Notes what goes in and out of each layer, for K-FAC."""
        self._calls = {}
        try:
            yield self._calls
        finally:
            self._calls = None

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return {
            f"{name}/{weight.name}": weight
            for name, layer in self.by_name.items()
            for weight in layer.weights
        }
