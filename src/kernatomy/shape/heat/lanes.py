"""A numba value of 32 single-precision lanes, which the compiler keeps in vector registers.

The heat solvers apply one stencil to many vectors at once. Written as loops over the vectors, each row would pay for
the compiler's overlap checks and keep its sums in memory. Lanes have `+`, `-` and `*`; `load` and `store` move them
to and from a row of a C-contiguous float32 array of shape (rows, LANES), and `spread` fills them with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # callers omit the first argument

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ROWS = types.Array(types.float32, 2, "C")


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("kernatomy.Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _row_pointer(context: Any, builder: Any, array: Any, row: Any) -> Any:
    data = context.make_array(_ROWS)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(LANES))]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, *values), align=4, typ=_VECTOR)

    return _Lanes()(_ROWS, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, *values[:2]), align=4)

    return types.void(_ROWS, types.intp, _Lanes()), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _Lanes()(types.float32), generate


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return left(left, right), generate

    @overload(symbol)
    def _(left: Any, right: Any) -> Any:
        def both(left: Any, right: Any) -> Any:
            return apply(left, right)

        return both if left == right == _Lanes() else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
