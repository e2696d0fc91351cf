"""Our one use of TensorFlow's private API."""

from typing import Any


def call_graph(function: Any, tensors: list[Any]) -> Any:
    """The flat outputs of a `ConcreteFunction`. `tensors` are its inputs, then its captured ones.

    Calling the function itself checks every argument against its signature and prepares for a
    gradient tape. MEASURE
    """
    return function.inference_fn.call_flat(*tensors)
