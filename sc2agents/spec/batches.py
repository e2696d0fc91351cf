"""Helpers for observations, which are either one array or dicts of arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import optree
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# An array or a dict of them, where only the env knows which. Elsewhere use `Arrays` or `NDArray`.
Nested = Any
_Value = TypeVar("_Value")


def map_arrays(function: Callable[..., Any], *nests: Nested) -> Nested:
    """Applies `function` to the matching arrays of `nests`, and keeps their structure."""
    return optree.tree_map(function, *nests, is_leaf=_is_array)


def _is_array(nest: Nested) -> bool:
    return not isinstance(nest, dict)  # A Gymnasium env's tuple of numbers is stacked as one.


def take(batch: Nested, index: Any) -> Nested:
    """Returns `array[index]` of each array."""
    return map_arrays(lambda array: array[index], batch)


def put(batch: Nested, index: Any, values: Nested) -> None:
    """Sets `array[index]` of each array."""
    map_arrays(lambda array, value: array.__setitem__(index, value), batch, values)


def stack(nests: Sequence[Nested]) -> Nested:
    """Joins observations along a new first axis."""
    return map_arrays(lambda *arrays: np.array(arrays), *nests)


def concatenate(batches: Sequence[Nested], axis: int = 0) -> Nested:
    """Joins batches along an axis that they have."""
    return map_arrays(lambda *arrays: np.concatenate(arrays, axis), *batches)


def prefixed(prefix: str, arrays: Mapping[str, _Value]) -> dict[str, _Value]:
    """Returns the arrays under the names `prefix/name`."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Mapping[str, _Value]) -> dict[str, _Value]:
    """Undoes `prefixed`, leaving out the other arrays."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)
    }
