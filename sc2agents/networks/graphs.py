"""Runs TensorFlow from NumPy: compiled functions, named variables and the device."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.compat.tensorflow_calls import call_graph
from sc2agents.errors import UsageError
from sc2agents.rl.rollouts import Batch
from sc2agents.spec.batches import Arrays

Tensors = dict[str, tf.Tensor]
Variables = dict[str, tf.Variable]  # Keras' variables serve as well.


class Compiled:
    """A `tf.function` from nests of arrays to nests of arrays, traced once per set of shapes."""

    traces = 0  # Of all functions, so that a clock can leave compiling out.

    def __init__(self, function: Callable[..., Any], xla: bool = False, eager: bool = False):
        self._function = function
        self._xla = xla
        self._eager = eager
        self._graphs: dict[tuple[tuple[int, ...], ...], tuple[Any, list[tf.Tensor]]] = {}

    def __call__(self, *arguments: Any) -> Any:
        if self._eager:
            results = self._function(*tf.nest.map_structure(tf.constant, arguments))
            return tf.nest.map_structure(np.asarray, results)
        arrays = tf.nest.flatten(arguments)
        shapes = tuple(array.shape for array in arrays)
        if shapes not in self._graphs:
            graph = self._trace(arguments, arrays)
            self._graphs[shapes] = graph, graph.captured_inputs
        graph, captured = self._graphs[shapes]
        results = call_graph(graph, [*map(tf.constant, arrays), *captured])
        if results is None:  # It returns nothing, or an empty list.
            return graph.structured_outputs
        return tf.nest.pack_sequence_as(graph.structured_outputs, list(map(np.asarray, results)))

    def _trace(
        self, arguments: tuple[Any, ...], arrays: list[NDArray[Any]]
    ) -> tf.types.experimental.ConcreteFunction:
        def on_flat(*tensors: tf.Tensor) -> Any:
            return self._function(*tf.nest.pack_sequence_as(arguments, tensors))

        Compiled.traces += 1
        function = tf.function(on_flat, jit_compile=self._xla, autograph=False)
        specs = (tf.TensorSpec(array.shape, array.dtype) for array in arrays)
        return function.get_concrete_function(*specs)


def map_in_sequence(
    function: Callable[[tf.Tensor], Tensors], rows: tf.Tensor, xla: bool
) -> Tensors:
    """Calls `function` on each row in turn, in a loop that is traced once. Stacks its scalars.

    XLA gets only the body: with the loop too, a convolution's step takes three times as long.
    """

    def in_floats(row: tf.Tensor) -> Tensors:
        return {name: tf.cast(each, tf.float32) for name, each in function(row).items()}

    if tf.executing_eagerly():
        return dict(tf.nest.map_structure(lambda *each: tf.stack(each), *map(in_floats, rows)))
    body = tf.function(in_floats, jit_compile=xla, autograph=False)
    dtypes = dict.fromkeys(body.get_concrete_function(rows[0]).structured_outputs, tf.float32)
    return dict(tf.map_fn(body, rows, fn_output_signature=dtypes, parallel_iterations=1))


def map_shards(function: Callable[[Batch, tf.Tensor], Any], batch: Batch, shards: int) -> list[Any]:
    """Returns `function(shard, its number)` for equal shards of a batch, run on a core each."""
    if shards == 1:
        return [function(batch, 0)]
    traced = tf.function(function, autograph=False)
    pieces = zip(*(tf.split(each, shards) for each in tf.nest.flatten(batch)), strict=True)
    return [
        traced(tf.nest.pack_sequence_as(batch, piece), tf.constant(number))
        for number, piece in enumerate(pieces)
    ]


class VariableList:
    """`read()` and `write(arrays)` move a list of variables in one compiled call."""

    def __init__(self, variables: Sequence[tf.Variable]) -> None:
        def write(values: list[tf.Tensor]) -> None:
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)

        self.read = Compiled(lambda: list(map(tf.convert_to_tensor, variables)))
        self.write = Compiled(write)


def values_of(variables: Variables) -> Arrays:
    """Returns the variables' values as NumPy arrays."""
    return {name: np.asarray(variable) for name, variable in variables.items()}


def assign(variables: Variables, arrays: Arrays) -> None:
    """Gives each variable the array of its name. If any does not fit, none is changed."""
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            found = f"has the shape {arrays[name].shape}" if name in arrays else "is missing"
            raise UsageError(
                f"The checkpoint does not fit the network, whose {name} has the shape "
                f"{tuple(variable.shape)}. The checkpoint's {found}. Use the code that trained it."
            )
    for name, variable in variables.items():
        variable.assign(arrays[name])


def has_xla() -> bool:
    """Whether XLA can compile for the device. It cannot for Apple's GPU, which a plug-in drives."""
    return sys.platform != "darwin" or not tf.config.get_visible_devices("GPU")


def use_device(device: str) -> None:
    """Chooses "cpu" or "gpu". With "auto", TensorFlow takes a GPU if it sees one."""
    if device == "gpu" and not tf.config.get_visible_devices("GPU"):
        advice = {
            "linux": "Install tensorflow[and-cuda]",
            "darwin": "Install Apple's tensorflow-metal, if it has a release for this TensorFlow",
        }.get(sys.platform, "On Windows it uses one only under WSL2. Run there")
        raise UsageError(f"TensorFlow sees no GPU. {advice}, or use --device cpu.")
    if device == "cpu" and tf.config.get_visible_devices("GPU"):
        try:
            tf.config.set_visible_devices([], "GPU")
        except RuntimeError:
            raise UsageError(
                "TensorFlow already runs on the GPU here. Use a new process for device cpu."
            ) from None
