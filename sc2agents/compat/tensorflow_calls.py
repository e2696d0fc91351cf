"""Our one use of TensorFlow's private API: a cheap call of a traced function."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tensorflow.python.eager import context
from tensorflow.python.framework.ops import EagerTensor


def call_graph(
    function: Any, arrays: list[NDArray[Any]], captured: list[Any]
) -> list[NDArray[Any]]:
    """Returns the flat outputs of a `ConcreteFunction`, for its inputs and its captured tensors.

    `tf.constant` would copy each array twice. Calling the function itself would check every
    argument against its signature, and prepare for a gradient tape.
    """
    context.ensure_initialized()
    device = context.context().device_name
    tensors = [EagerTensor(array, device, None) for array in arrays]
    results = function.inference_fn.call_flat(*tensors, *captured)
    return [np.array(each) for each in results or ()]  # A result may share an argument's memory.
