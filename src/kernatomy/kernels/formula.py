"""Stationary kernels from text, such as `0.9 * WendlandC2(160) + 0.1 * WendlandC0(80)`."""

import ast
from typing import Any

from kernatomy.errors import InputError
from kernatomy.kernels.base import Kernel, Product, Scaled, Sum
from kernatomy.kernels.registry import own_kernels
from kernatomy.kernels.stationary import Radial


def parse_kernel(formula: str) -> Kernel:
    known: dict[str, Any] = {name: kind for name, kind in own_kernels().items() if Radial in kind.__mro__[1:]}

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


def write_kernel(kernel: Kernel) -> str:
    """The formula of a stationary kernel, to six digits."""

    def factor(part: Kernel) -> str:
        return f"({write_kernel(part)})" if isinstance(part, Sum) else write_kernel(part)

    match kernel:
        case Radial(radius):
            return f"{type(kernel).__name__}({radius:g})"
        case Scaled(number, part):
            return f"{number:g} * {factor(part)}"
        case Sum(left, right):
            return f"{write_kernel(left)} + {write_kernel(right)}"
        case Product(left, right):
            return f"{factor(left)} * {factor(right)}"
    raise InputError(f"a {type(kernel).__name__} has no formula")
