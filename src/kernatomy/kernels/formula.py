"""Stationary kernels from text, such as `0.9 * WendlandC2(160) + 0.1 * WendlandC0(80)`."""

import ast
from typing import Any

from kernatomy.errors import InputError
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.stationary import Radial


def parse_kernel(formula: str) -> Kernel:
    known: dict[str, Any] = {kind.__name__: kind for kind in Radial.__subclasses__()}

    def build(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return number
            case ast.BinOp(left, ast.Add(), right):
                return build(left) + build(right)
            case ast.BinOp(left, ast.Mult(), right):
                return build(left) * build(right)
            case ast.Call(ast.Name(name), [radius], []) if name in known:
                return known[name](build(radius))
        raise TypeError

    try:
        kernel = build(ast.parse(formula.strip(), mode="eval").body)
    except (SyntaxError, TypeError):
        kernel = None
    if not isinstance(kernel, Kernel):
        raise InputError(f"{formula!r} is no kernel; combine {', '.join(known)} as in '0.5 * WendlandC2(40) + ...'")
    return kernel
