"""Moves values in and out of named TensorFlow variables."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.networks.compiling import Compiled

Arrays = dict[str, NDArray[Any]]


def values_of(variables: dict[str, tf.Variable]) -> Arrays:
    return {name: np.asarray(variable) for name, variable in variables.items()}


def assign(variables: dict[str, tf.Variable], arrays: Arrays) -> None:
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            found = f"has the shape {arrays[name].shape}" if name in arrays else "is missing"
            raise UsageError(
                f"The checkpoint does not fit the network, whose {name} has the shape "
                f"{tuple(variable.shape)}. The checkpoint's {found}."
            )
        variable.assign(arrays[name])


class Transfer:
    """Reads or writes a list of variables in one call, for doing so at every update."""

    def __init__(self, variables: list[tf.Variable]) -> None:
        def write(values: list[Any]) -> None:
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)

        self.read = Compiled(lambda: list(map(tf.convert_to_tensor, variables)), use_xla=False)
        self.write = Compiled(write, use_xla=False)
