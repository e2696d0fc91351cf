"""Machine instructions that Numba does not offer. They are LLVM's, so any CPU will do.

Only compiled code can call these.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.core.types.misc import unliteral
from numba.extending import intrinsic

LANES = 8
_CACHE_LINE = 64  # Bytes.

_instruction: Callable[[Any], Callable[..., Any]] = intrinsic


@_instruction
def pick(_typing: Any, condition: Any, first: Any, second: Any) -> Any:
    """`first if condition else second`, without a branch: for where no CPU could predict one."""

    def lower(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        picked = builder.select(*arguments)
        picked.set_metadata("unpredictable", builder.module.add_metadata([]))
        return picked

    number = unliteral(first)
    return number(types.boolean, number, number), lower


@_instruction
def take_lowest_bit(_typing: Any, mask: Any) -> Any:
    """The position of the lowest bit of a mask that has one, and the mask without it."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [bits] = arguments
        position = builder.cttz(bits, cgutils.true_bit)
        rest = builder.and_(bits, builder.sub(bits, bits.type(1)))
        return context.make_tuple(builder, signature.return_type, (position, rest))

    return UniTuple(types.int64, 2)(types.int64), lower


@_instruction
def overlapping(_typing: Any, discs: Any, first: Any, disc: Any) -> Any:
    """A mask of which of `LANES` discs, from `first` on, overlap another, in single precision.

    `discs` is float32 [(x, y, radius), disc], and `disc` is (x, y, radius).
    """
    vector = ir.VectorType(ir.FloatType(), LANES)
    first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(discs)(context, builder, arguments[0])

        def theirs(row: int) -> Any:
            index = cgutils.intp_t(row), arguments[1]
            pointer = cgutils.get_item_pointer(context, builder, discs, array, index)
            return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)

        def own(row: int) -> Any:
            value = builder.fptrunc(builder.extract_value(arguments[2], row), vector.element)
            lanes = builder.insert_element(vector(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(lanes, lanes, first_lane)

        x, y = builder.fsub(theirs(0), own(0)), builder.fsub(theirs(1), own(1))
        apart = builder.fadd(builder.fmul(x, x), builder.fmul(y, y))
        both = builder.fadd(theirs(2), own(2))
        overlaps = builder.fcmp_ordered("<", apart, builder.fmul(both, both))
        return builder.zext(builder.bitcast(overlaps, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(discs, types.intp, UniTuple(types.float64, 3)), lower


@_instruction
def prefetch(_typing: Any, value: Any) -> Any:
    """Begins to bring a record or a contiguous array into the CPU's cache."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if isinstance(value, types.Record):
            data, size = arguments[0], cgutils.intp_t(value.size)
        else:
            array = context.make_array(value)(context, builder, arguments[0])
            data, size = array.data, builder.mul(array.nitems, array.itemsize)
        start = builder.bitcast(data, cgutils.voidptr_t)
        options = [cgutils.int32_t(each) for each in (0, 3, 1)]  # To read, to keep, as data.
        kind = ir.FunctionType(ir.VoidType(), [start.type, *(each.type for each in options)])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        lines = cgutils.intp_t(0), size, cgutils.intp_t(_CACHE_LINE)
        with cgutils.for_range_slice(builder, *lines) as (offset, _):
            builder.call(fetch, [builder.gep(start, [offset]), *options])

    return types.void(value), lower
