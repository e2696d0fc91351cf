"""Converts a TensorFlow function with tf2onnx, but for the operations that it gets wrong.

tf2onnx 1.17 turns `Select` into products, in which a mask's minus infinity becomes NaN. Its
`OneHot` wraps a negative index around, where TensorFlow gives zeros. Its segment reductions fail on
an empty list, and it lacks the `Erfc` of Keras' GELU. The first two give other actions
with no error.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
import tf2onnx
from onnx import TensorProto

OPSET = 18  # The first in which ScatterND can take maxima.


def to_onnx(function: Any, signature: list[Any]) -> onnx.ModelProto:
    """Returns the model of a `tf.function`, whose dicts name the inputs and the outputs."""
    handlers: dict[str, Any] = {
        name: (_handler(rewrite), []) for name, rewrite in _REWRITES.items()
    }
    model, _ = tf2onnx.convert.from_function(
        function, signature, OPSET, custom_op_handlers=handlers
    )
    return model


class _Builder:
    """Adds ONNX operations to tf2onnx's graph, in place of one `node`. Tensors go by name."""

    def __init__(self, graph: Any, node: Any) -> None:
        self.graph, self.node = graph, node
        self.dtype = onnx.helper.tensor_dtype_to_np_dtype(graph.get_dtype(node.output[0]))

    def add(self, operation: str, *inputs: str, **attributes: Any) -> str:
        return str(self.graph.make_node(operation, list(inputs), attr=attributes).output[0])

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        name = tf2onnx.utils.make_name("constant")
        return str(self.graph.make_const(name, np.array(value, dtype)).output[0])

    def as_index(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=TensorProto.INT64)


def _handler(rewrite: Callable[..., str]) -> Callable[..., None]:
    def handle(graph: Any, node: Any, *_: object) -> None:
        result = rewrite(_Builder(graph, node), *node.input)
        node.type = "Identity"
        node.attr.clear()
        graph.replace_inputs(node, [result])

    return handle


def _select(build: _Builder, condition: str, if_true: str, if_false: str) -> str:
    if build.dtype in (np.float32, np.float64, np.int32, np.int64):
        return build.add("Where", condition, if_true, if_false)
    # ONNX Runtime has no Where for the other types.
    chosen = build.add("Where", condition, build.as_index(if_true), build.as_index(if_false))
    return build.add("Cast", chosen, to=onnx.helper.np_dtype_to_tensor_dtype(build.dtype))


def _one_hot(build: _Builder, indices: str, depth: str, on: str, off: str) -> str:
    axis = build.node.get_attr_value("axis", -1)
    later_axes = 0 if axis == -1 else build.graph.get_rank(indices) - axis
    classes = build.add("Range", build.constant(0), build.as_index(depth), build.constant(1))
    classes = build.add("Reshape", classes, build.constant([-1] + [1] * later_axes))
    indices = build.add("Unsqueeze", build.as_index(indices), build.constant([axis]))
    return _select(build, build.add("Equal", indices, classes), on, off)


def _erfc(build: _Builder, values: str) -> str:
    return build.add("Sub", build.constant(1, build.dtype), build.add("Erf", values))


def _scatter(build: _Builder, values: str, segments: str, count: str, reduction: str) -> str:
    """TensorFlow's unsorted segments. Those out of range go to a spare row, which is dropped."""
    zero, one = build.constant([0]), build.constant([1])
    count, segments = build.add("Reshape", build.as_index(count), one), build.as_index(segments)
    rows = build.add("Where", build.add("Less", segments, zero), count, segments)
    rows = build.add("Unsqueeze", build.add("Min", rows, count), build.constant([-1]))
    row_shape = build.add("Shape", values, start=build.graph.get_rank(build.node.input[1]))
    shape = build.add("Concat", build.add("Add", count, one), row_shape, axis=0)
    blank = build.constant(0 if reduction == "add" else _lowest(build.dtype), build.dtype)
    blanks = build.add("Expand", blank, shape)
    reduced = build.add("ScatterND", blanks, rows, values, reduction=reduction)
    return build.add("Slice", reduced, zero, count, zero)


def _lowest(dtype: Any) -> Any:
    return (np.finfo if np.issubdtype(dtype, np.floating) else np.iinfo)(dtype).min


def _sorted_segments(build: _Builder, values: str, segments: str, reduction: str) -> str:
    """They end with the last one that is named, and an empty one is 0."""
    named = build.add("Concat", build.constant([-1]), build.as_index(segments), axis=0)
    count = build.add("Add", build.add("ReduceMax", named), build.constant(1))
    reduced = _scatter(build, values, segments, count, reduction)
    is_empty = build.add("Equal", reduced, build.constant(_lowest(build.dtype), build.dtype))
    return build.add("Where", is_empty, build.constant(0, build.dtype), reduced)


def _sparse_sums(build: _Builder, values: str, rows: str, segments: str, count: str) -> str:
    return _scatter(build, build.add("Gather", values, rows), segments, count, "add")


_REWRITES: dict[str, Callable[..., str]] = {
    "SelectV2": _select,
    "OneHot": _one_hot,
    "Erfc": _erfc,
    "UnsortedSegmentSum": partial(_scatter, reduction="add"),
    "UnsortedSegmentMax": partial(_scatter, reduction="max"),
    "SegmentSum": partial(_sorted_segments, reduction="add"),
    "SegmentMax": partial(_sorted_segments, reduction="max"),
    "SparseSegmentSumWithNumSegments": _sparse_sums,
}
