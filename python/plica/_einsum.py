"""The ways in which NumPy and einops call einsum."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from plica import _core


def _from_lists(inputs: Sequence[Iterable[Any]], output: Iterable[Any] | None) -> str:
    """Without an output, it has the numbers that occur once, in ascending order."""
    lists = [
        [i if i is ... else operator.index(i) for i in each] for each in [*inputs, output or ()]
    ]
    used = Counter(index for each in lists for index in each)
    if any(index is not ... and index < 0 for index in used):
        raise ValueError(f"einsum: the indices are {lists}; use numbers from 0 on")
    if output is None:
        once = sorted(i for i in used if isinstance(i, int) and used[i] == 1)
        lists[-1] = [..., *once] if ... in used else [*once]
    names = [" ".join("..." if i is ... else f"i_{i}" for i in each) for each in lists]
    return f"{', '.join(names[:-1])} -> {names[-1]}"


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
        output = [*arguments[-1]] if len(arguments) % 2 else None
        subscripts, operands = _from_lists(arguments[1::2], output), arguments[:-1:2]
    if dtype is not None:
        operands = tuple(_core.asarray(operand, dtype) for operand in operands)
    return _core._einsum(subscripts, operands)
