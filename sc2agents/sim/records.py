"""Turns annotated classes into NumPy record types.

Kernels work on records by reference (`unit.health -= 6`). The classes are never instantiated:
they name the fields once, for Numba and for the type checker.
"""

from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Float32 = Annotated[float, np.float32]

_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}


def dtype_of(annotation: Any) -> np.dtype[Any]:
    """The type of a record class or field. `Annotated[list[Unit], 8]` is a table of 8 units."""
    if get_origin(annotation) is Annotated:
        inner, detail = get_args(annotation)
        if get_origin(inner) is list:
            row = dtype_of(get_args(inner)[0])
            detail = row.base, (detail, *row.shape)
        described: np.dtype[Any] = np.dtype(detail)
        return described
    if annotation in _SCALARS:
        return np.dtype(_SCALARS[annotation])
    fields = get_type_hints(annotation, include_extras=True)
    return np.dtype([(name, dtype_of(field)) for name, field in fields.items()], align=True)
