"""Turns annotated classes into NumPy record types.

Kernels work on records by reference (`unit.health -= 6`). The classes are never instantiated:
they name the fields once, for Numba and for the type checker.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Float32 = Annotated[float, np.float32]

_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}


class Table(NamedTuple):
    """Marks a field whose size each scenario sets. `shape` names fields of `Sizes`."""

    row: Any  # A record class or a NumPy type.
    shape: tuple[str, ...]
    changes: bool = True  # Whether a snapshot needs it.


class Part(NamedTuple):
    """Marks a field that stands for the rows of a table between two counters."""

    table: str
    start: str | None
    stop: str


def marked(record_class: type, mark: type) -> dict[str, Any]:
    """The fields that carry a `Table`, or a `Part`, with their marks."""
    fields = get_type_hints(record_class, include_extras=True)
    details = {name: getattr(field, "__metadata__", [None])[0] for name, field in fields.items()}
    return {name: detail for name, detail in details.items() if isinstance(detail, mark)}


@cache
def dtype_of(annotation: Any) -> np.dtype[Any]:
    """The type of a record class, less its tables. `Annotated[list[Unit], 8]` is 8 units."""
    if get_origin(annotation) is Annotated:
        inner, detail = get_args(annotation)
        if get_origin(inner) is list:
            row = dtype_of(get_args(inner)[0])
            detail = row.base, (detail, *row.shape)
        described: np.dtype[Any] = np.dtype(detail)
        return described
    if annotation in _SCALARS or issubclass(annotation, np.generic):
        return np.dtype(_SCALARS.get(annotation, annotation))
    apart = marked(annotation, Table) | marked(annotation, Part)
    fields = get_type_hints(annotation, include_extras=True).items()
    return np.dtype([(name, dtype_of(of)) for name, of in fields if name not in apart], align=True)


def fill(record: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, Mapping):
            fill(record[name], value)
        else:
            record[name] = value


def table_of(record_class: type, rows: Sequence[Mapping[str, Any]]) -> NDArray[np.void]:
    """A field that a row leaves out is 0."""
    table = np.zeros(len(rows), dtype_of(record_class))
    for record, values in zip(table, rows, strict=True):
        fill(record, values)
    return table
