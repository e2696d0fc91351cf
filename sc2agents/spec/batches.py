"""Helpers for observations, which are either one array or dicts of arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Nested = Any
Arrays = dict[str, NDArray[Any]]


def map_arrays(function: Callable[..., Any], *nests: Nested) -> Nested:
    if isinstance(nests[0], dict):
        return {key: map_arrays(function, *(nest[key] for nest in nests)) for key in nests[0]}
    return function(*nests)


def take(batch: Nested, index: Any) -> Nested:
    return map_arrays(lambda array: array[index], batch)


def put(batch: Nested, index: Any, values: Nested) -> None:
    map_arrays(lambda array, value: array.__setitem__(index, value), batch, values)


def stack(nests: Sequence[Nested]) -> Nested:
    return map_arrays(lambda *arrays: np.array(arrays), *nests)


def concatenate(batches: Sequence[Nested], axis: int = 0) -> Nested:
    return map_arrays(lambda *arrays: np.concatenate(arrays, axis), *batches)


def prefixed(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Undoes `prefixed`, leaving out the other arrays."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)
    }
