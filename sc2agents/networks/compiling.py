"""Calls TensorFlow graphs with NumPy arrays, cheaply."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


class Compiled:
    """A `tf.function` from nests of arrays to nests of arrays, traced once per set of shapes.

    Matching arguments to a signature takes TensorFlow as long as our small networks take to run, so
    this looks the trace up by shape and calls its graph directly.
    """

    def __init__(self, function: Callable[..., Any], use_xla: bool) -> None:
        self._function, self._use_xla = function, use_xla
        self._traces: dict[tuple[tuple[int, ...], ...], Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        arrays = tf.nest.flatten(arguments)
        shapes = tuple(array.shape for array in arrays)
        if shapes not in self._traces:
            self._traces[shapes] = self._trace(arguments, arrays)
        trace, captures = self._traces[shapes]
        results = trace.inference_fn.call_flat(*map(tf.constant, arrays), *captures)
        if trace.structured_outputs is None:
            return None
        return tf.nest.pack_sequence_as(trace.structured_outputs, list(map(np.asarray, results)))

    def _trace(self, arguments: Any, arrays: list[Any]) -> tuple[Any, list[Any]]:
        def on_flat(*tensors: Any) -> Any:
            return self._function(*tf.nest.pack_sequence_as(arguments, tensors))

        function = tf.function(on_flat, jit_compile=self._use_xla, autograph=False)
        trace = function.get_concrete_function(
            *(tf.TensorSpec(array.shape, array.dtype) for array in arrays)
        )
        return trace, trace.captured_inputs
