"""Our one use of TensorFlow's private API."""

from typing import Any


def call_graph(function: Any, tensors: list[Any]) -> Any:
    """The flat outputs of a `ConcreteFunction`. `tensors` are its inputs, then its captured ones.

    Calling the function itself checks every argument against its signature and prepares for a
    gradient tape. Without that, PPO on 8 games of CartPole takes 1.14 times the samples in the same
    CPU time (the median of five turns, on an AMD EPYC).
    """
    return function.inference_fn.call_flat(*tensors)
