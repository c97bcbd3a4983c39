"""The ways in which NumPy and einops call einsum."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

from numpy.typing import DTypeLike

from plica import _core


def _named(indices: Iterable[Any]) -> str:
    """Names that sort as the numbers do."""
    numbers = [index if index is ... else operator.index(index) for index in indices]
    if any(number is not ... and not 0 <= number < 10**6 for number in numbers):
        raise ValueError(f"einsum: the indices are {numbers}; use numbers from 0 to 999999")
    return " ".join("..." if number is ... else f"i_{number:06}" for number in numbers)


def einsum(
    *arguments: Any, dtype: _core.DType | DTypeLike | None = None, optimize: object = True
) -> _core.Tensor:
    """Sums the products of the operands over the indices that the result lacks.

    The subscripts come first as in NumPy, or last as in einops, or each operand is followed by a
    list of numbers. `dtype` converts the operands. `optimize` is ignored: a cheap order is always
    chosen.

    >>> a = plica.arange(6).reshape(2, 3)
    >>> plica.einsum("ij,kj->ik", a, a).tolist()
    [[5, 14], [14, 50]]
    >>> plica.einsum(a, "rows columns -> columns").tolist()
    [3, 5, 7]
    """
    if len(arguments) < 2:
        raise ValueError("einsum: give the subscripts and at least one operand")
    if isinstance(arguments[0], str):
        subscripts, operands = arguments[0], arguments[1:]
    elif isinstance(arguments[-1], str):
        subscripts, operands = arguments[-1], arguments[:-1]
    else:
        subscripts, operands = ", ".join(map(_named, arguments[1::2])), arguments[:-1:2]
        if len(arguments) % 2:
            subscripts += " -> " + _named(arguments[-1])
    if dtype is not None:
        operands = tuple(_core.asarray(operand, dtype) for operand in operands)
    return _core._einsum(subscripts, operands)
