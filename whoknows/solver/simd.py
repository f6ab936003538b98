"""A short vector of floats that numba keeps in registers, and arithmetic on it.

Numba vectorises loops over memory, but will not hold a row in registers from one loop to the
next. These are LLVM's portable vectors: they become AVX-512, AVX2, NEON or plain arithmetic.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 32


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype} x {WIDTH})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


def _operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic. Its definition's first argument is numba's, and callers leave it out."""
    return intrinsic(definition)


def _address(context: Any, builder: Any, rows_type: Any, rows: Any, index: Any) -> Any:
    data = context.make_array(rows_type)(context, builder, rows).data
    vector = context.get_value_type(Vector(rows_type.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


@_operation
def load(_: Any, rows: Any, index: Any) -> Any:
    """`rows[index]`, of a contiguous array with WIDTH columns."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, rows, *values), align=4)

    return Vector(rows.dtype)(rows, types.intp), emit


@_operation
def store(_: Any, rows: Any, index: Any, vector: Any) -> Any:
    """`rows[index] = vector`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, rows, *values[:2]), align=4)

    return types.void(rows, types.intp, vector), emit


@_operation
def spread(_: Any, number: Any, like: Any) -> Any:
    """The number in every element, in the precision of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(empty, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return Vector(like.dtype)(like.dtype, like), emit


@_operation
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = values[0].type
        name = f"llvm.fmuladd.v{WIDTH}f{total.dtype.bitwidth}"
        kind = ir.FunctionType(vector, [vector] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [values[1], values[2], values[0]])

    return total(total, left, right), emit


@_operation
def multiply(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fmul(*values)

    return left(left, right), emit


@_operation
def add(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fadd(*values)

    return left(left, right), emit


@_operation
def clip(_: Any, vector: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value, floor, ceiling = values
        value = builder.select(builder.fcmp_ordered(">", value, floor), value, floor)
        return builder.select(builder.fcmp_ordered("<", value, ceiling), value, ceiling)

    return vector(vector, low, high), emit
