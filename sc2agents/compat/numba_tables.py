"""Teaches Numba a record that is followed in memory by tables whose sizes it holds.

Numba compiles again for each size of an ordinary record. This one is compiled once for games of
any size, and its tables are arrays to the code that uses them, bounds checks included.
But a negative row is out of bounds: counting it from the end would slow every look-up.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, lower_getattr, models, register_model


class TablePlace(NamedTuple):
    """The integers are where in the record, in bytes, each figure is kept as an int64."""

    row: np.dtype[Any]
    offset: int
    shape: tuple[int, ...]
    first_row: int | None = None  # If given, only the rows from this one up to `shape` are meant,
    varies: bool = False  # and with this, those figures may change while a kernel runs.


class _RecordWithTables(types.Record):
    tables: dict[str, Any]

    def typeof(self, key: str) -> Any:
        return self.tables[key] if key in self.tables else super().typeof(key)


class _TableArray(types.Array):
    def __init__(self, row: Any, dimensions: int) -> None:
        super().__init__(row, dimensions, "C", name=f"table({row}, {dimensions}d)")


register_model(_RecordWithTables)(models.RecordModel)
register_model(_TableArray)(models.ArrayModel)


def _index_from_start(operation: Callable[..., Any], *other_arguments: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, index, *others = signature.args
        row = context.cast(builder, arguments[1], index, types.intp)
        unsigned = signature.return_type(table.copy(), types.uintp, *others)
        plain = context.get_function(operation, unsigned)
        return plain(builder, (arguments[0], row, *arguments[2:]))

    lower_builtin(operation, _TableArray, types.Integer, *other_arguments)(lower)


_index_from_start(operator.getitem)
_index_from_start(operator.setitem, types.Any)


def _table_getter(place: TablePlace, array_type: Any) -> Callable[..., Any]:
    def get(context: Any, builder: Any, _: Any, record: Any) -> Any:
        start = builder.bitcast(record, cgutils.voidptr_t)

        def figure(position: int, varies: bool) -> Any:
            pointer = builder.gep(start, [cgutils.intp_t(position)])
            value = builder.load(builder.bitcast(pointer, ir.IntType(64).as_pointer()))
            if not varies:
                value.set_metadata("invariant.load", builder.module.add_metadata([]))
            return value

        offset = figure(place.offset, False)
        shape = [figure(position, place.varies) for position in place.shape]
        strides = [cgutils.intp_t(place.row.itemsize)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        if place.first_row is not None:
            first = figure(place.first_row, place.varies)
            offset = builder.add(offset, builder.mul(first, strides[0]))
            shape[0] = builder.sub(shape[0], first)
        array = context.make_array(array_type)(context, builder)
        data = builder.bitcast(builder.gep(start, [offset]), array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    return get


def record_reader(header: np.dtype[Any], tables: Mapping[str, TablePlace]) -> Callable[..., Any]:
    """A function for compiled code, from a row of bytes to the record that starts there."""
    plain = numba.from_dtype(header)
    fields = [(name, field._asdict()) for name, field in plain.fields.items()]
    record_type = _RecordWithTables(fields, plain.size, plain.aligned)
    record_type.tables = {}
    for name, place in tables.items():
        array_type = _TableArray(numba.from_dtype(place.row), len(place.shape))
        record_type.tables[name] = array_type
        lower_getattr(record_type, name)(_table_getter(place, array_type))

    def read(_typing_context: Any, row: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            data = context.make_array(row)(context, builder, arguments[0]).data
            return builder.bitcast(data, context.get_value_type(record_type))

        return record_type(row), lower

    reader: Callable[..., Any] = intrinsic(read)
    return reader
