"""Runs TensorFlow from NumPy: compiled functions, named variables and the device."""

import math
import sys
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import optree
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.compat.tensorflow_calls import call_graph
from sc2agents.errors import UsageError
from sc2agents.spec.batches import Arrays

Tensors = dict[str, tf.Tensor]
Variables = dict[str, tf.Variable]  # Keras' variables serve as well.


class _Graph(NamedTuple):
    function: tf.types.experimental.ConcreteFunction
    captured: list[tf.Tensor]  # What it reads besides its arguments.
    results: optree.PyTreeSpec


class Compiled:
    """A `tf.function` from nests of arrays to nests of arrays, traced once per set of shapes."""

    traces = 0  # Of all functions, so that a clock can leave compiling out.

    def __init__(self, function: Callable[..., Any], xla: bool = False, eager: bool = False):
        self._function = function
        self._xla = xla
        self._eager = eager
        self._graphs: dict[Hashable, _Graph] = {}
        self._variables: dict[tuple[int, ...], VariableList] = {}

    def __call__(self, *arguments: Any) -> Any:
        if self._eager:
            results = self._function(*tf.nest.map_structure(tf.constant, arguments))
            return tf.nest.map_structure(np.asarray, results)
        graph, arrays = self._graph_for(arguments)
        return graph.results.unflatten(call_graph(graph.function, arrays, graph.captured))

    def variables(self, *arguments: Any) -> "VariableList":
        """Returns the variables that a call uses, in the same order in every process."""
        graph, _ = self._graph_for(arguments)
        key = tuple(map(id, graph.captured))
        if key not in self._variables:
            by_handle = {id(each.handle): each for each in graph.function.variables}
            self._variables[key] = VariableList([by_handle[n] for n in key if n in by_handle])
        return self._variables[key]

    def _graph_for(self, arguments: Any) -> tuple[_Graph, list[NDArray[Any]]]:
        arrays, structure = optree.tree_flatten(arguments)
        key = structure, *(array.shape for array in arrays)
        if key not in self._graphs:
            self._graphs[key] = self._trace(structure, arrays)
        return self._graphs[key], arrays

    def _trace(self, structure: optree.PyTreeSpec, arrays: list[NDArray[Any]]) -> _Graph:
        result_structures = []

        def on_flat(*tensors: tf.Tensor) -> list[tf.Tensor]:
            results, shape = optree.tree_flatten(self._function(*structure.unflatten(tensors)))
            result_structures.append(shape)
            return results

        Compiled.traces += 1
        function = tf.function(on_flat, jit_compile=self._xla, autograph=False)
        specs = (tf.TensorSpec(array.shape, array.dtype) for array in arrays)
        concrete = function.get_concrete_function(*specs)
        return _Graph(concrete, concrete.captured_inputs, result_structures[-1])


class VariableList:
    """Reads and writes a list of variables in one compiled call, as one vector for each dtype."""

    def __init__(self, variables: Sequence[tf.Variable]) -> None:
        self._groups: dict[str, list[tf.Variable]] = {}
        for variable in variables:
            self._groups.setdefault(tf.as_dtype(variable.dtype).name, []).append(variable)
        self.read = Compiled(self._read)
        self.write = Compiled(self._write)

    def _read(self) -> list[tf.Tensor]:
        return list(map(joined, self._groups.values()))

    def _write(self, vectors: list[tf.Tensor]) -> None:
        for variables, vector in zip(self._groups.values(), vectors, strict=True):
            for variable, value in zip(variables, cut_like(variables, vector), strict=True):
                variable.assign(value)


def joined(tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """Returns all their entries as one vector."""
    return tf.concat([tf.reshape(each, [-1]) for each in tensors], axis=0)


def cut_like(tensors: Sequence[tf.Tensor], vector: tf.Tensor) -> list[tf.Tensor]:
    """Undoes `joined(tensors)`."""
    pieces = tf.split(vector, [math.prod(each.shape) for each in tensors])
    return [tf.reshape(piece, each.shape) for piece, each in zip(pieces, tensors, strict=True)]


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
                f"{tuple(variable.shape)}. The checkpoint's {found}. "
                "Use the code that trained it, on a task of the same sizes."
            )
    for name, variable in variables.items():
        variable.assign(arrays[name])


def runs_on_cpu() -> bool:
    """Whether TensorFlow sees no GPU, or has been told to leave it alone."""
    return not tf.config.get_visible_devices("GPU")


def use_one_thread() -> None:
    """Keeps each operation to one thread, so that its rounding does not depend on the cores.

    This does nothing if the program has chosen a number, or has used TensorFlow already.
    """
    threading = tf.config.threading
    if runs_on_cpu() and not threading.get_intra_op_parallelism_threads():
        with suppress(RuntimeError):
            threading.set_intra_op_parallelism_threads(1)
            threading.set_inter_op_parallelism_threads(1)


def has_xla() -> bool:
    """Whether XLA can compile for the device. It cannot for Apple's GPU, which a plug-in drives."""
    return sys.platform != "darwin" or runs_on_cpu()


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
