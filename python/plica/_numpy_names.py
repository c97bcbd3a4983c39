"""Common functions that NumPy has beyond the standard, under its names and with its arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from plica import _core
from plica._bridge import by_numpy
from plica._core import DType, Tensor, asarray
from plica._fuse import fuse
from plica._standard import finfo, isdtype

__all__ = ["argpartition", "array_split", "concatenate", "cumprod", "cumsum", "dot", "hstack"]
__all__ += ["nan_to_num", "nancumprod", "nancumsum", "outer", "pad", "percentile", "ravel"]
__all__ += ["nanquantile", "quantile", "swapaxes", "trace", "transpose", "vstack"]

Operand = Tensor | ArrayLike
Axes = int | Sequence[int] | None
MaybeDType = DType | DTypeLike | None


def transpose(x: Operand, /, axes: Sequence[int] | None = None) -> Tensor:
    """`x.transpose(axes)`."""
    return asarray(x).transpose(axes)


def swapaxes(x: Operand, /, axis1: int, axis2: int) -> Tensor:
    """`x.swapaxes(axis1, axis2)`."""
    return asarray(x).swapaxes(axis1, axis2)


def ravel(x: Operand, /) -> Tensor:
    """`x.ravel()`."""
    return asarray(x).ravel()


def concatenate(arrays: Sequence[Operand], /, axis: int | None = 0) -> Tensor:
    """`concat(arrays, axis)`."""
    return _core.concat(arrays, axis)


def _of_rank(arrays: Sequence[Operand], least: int) -> list[Tensor]:
    return [each[(None,) * (least - each.ndim) + (...,)] for each in map(asarray, arrays)]


def vstack(arrays: Sequence[Operand], /) -> Tensor:
    """Joins along the first axis. A vector is a row."""
    return _core.concat(_of_rank(arrays, 2))


def hstack(arrays: Sequence[Operand], /) -> Tensor:
    """Joins along the second axis, or vectors along their own."""
    pieces = _of_rank(arrays, 1)
    return _core.concat(pieces, 1 if pieces and pieces[0].ndim > 1 else 0)


def array_split(
    x: Operand, /, indices_or_sections: int | Sequence[int], axis: int = 0
) -> list[Tensor]:
    """As `split`, but the first pieces may be longer by one."""
    whole, places = asarray(x), indices_or_sections
    if np.ndim(places) == 0:
        count = int(cast(int, places))
        if count < 1:
            raise ValueError(f"array_split: cannot make {count} pieces; use 1 or more")
        size, longer = divmod(whole.layout.views[-1].dim(axis), count)
        places = [size * i + min(i, longer) for i in range(1, count)]
    return _core.split(whole, places, axis)


def pad(x: Operand, /, pad_width: Any, mode: str = "constant", **options: Any) -> Tensor:
    """As `numpy.pad`. What `Tensor.pad` lacks, such as a value for each side, is left to NumPy."""
    values = asarray(x)
    fill = options.get("constant_values", 0)
    has_mode = mode in ("constant", "reflect", "symmetric", "wrap", "edge")
    if has_mode and np.ndim(fill) == 0 and options.keys() <= {"constant_values"}:
        pairs = np.broadcast_to(pad_width, (values.ndim, 2)).tolist()
        return values.pad(pairs, mode, asarray(fill).item())
    result: Tensor = by_numpy(np.pad, values, pad_width=pad_width, mode=mode, **options)
    return result


def cumsum(x: Operand, /, axis: int | None = None, dtype: MaybeDType = None) -> Tensor:
    """`x.cumsum(axis, dtype)`."""
    return asarray(x).cumsum(axis, dtype)


def cumprod(x: Operand, /, axis: int | None = None, dtype: MaybeDType = None) -> Tensor:
    """`x.cumprod(axis, dtype)`."""
    return asarray(x).cumprod(axis, dtype)


def _nan_as(x: Operand, value: int) -> Tensor:
    values = asarray(x)
    return values if values.dtype == bool else _core.where(_core.isnan(values), value, values)


def nancumsum(x: Operand, /, axis: int | None = None, dtype: MaybeDType = None) -> Tensor:
    """As `cumsum`, skipping NaN."""
    return _nan_as(x, 0).cumsum(axis, dtype)


def nancumprod(x: Operand, /, axis: int | None = None, dtype: MaybeDType = None) -> Tensor:
    """As `cumprod`, skipping NaN."""
    return _nan_as(x, 1).cumprod(axis, dtype)


def nan_to_num(
    x: Operand, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """A pending tensor with those numbers for NaN and the infinities; by default, the largest."""
    values = asarray(x)
    if isdtype(values.dtype, ("bool", "integral")):
        return values.astype(values.dtype)
    limits = finfo(values)
    with fuse():
        parts = values.bitcast(limits.dtype)
        numbers = parts
        for is_special, given, usual in [
            (_core.isnan(parts), nan, 0),
            (parts == math.inf, posinf, limits.max),
            (parts == -math.inf, neginf, limits.min),
        ]:
            number = asarray(usual if given is None else given, limits.dtype, device=values.device)
            number = number[..., None] if parts.ndim > values.ndim else number
            numbers = _core.where(is_special, number.expand(parts.shape), numbers)
        return numbers.bitcast(values.dtype)


def argpartition(x: Operand, /, kth: int | Sequence[int], axis: int | None = -1) -> Tensor:
    """The indices that would `partition` each line."""
    _core.partition(x, kth, axis)  # It checks the places.
    return _core.argsort(x, axis)


def _quantile(name: str, x: Operand, q: Operand, axis: Axes, keepdims: bool, method: str) -> Tensor:
    values = asarray(x)
    shares: Any = q if type(q) in (int, float) else np.asarray(q)
    if method != "linear" or np.result_type(shares).kind != "f":  # Whole shares pick an element.
        options = {"axis": axis, "keepdims": keepdims, "method": method}
        return cast(Tensor, by_numpy(getattr(np, name), values, q=shares, **options))
    result: Tensor = getattr(_core, f"_{name}")(values, shares, axis, keepdims)
    return result.astype(_core.result_type(values, shares), copy=False)


def quantile(
    x: Operand, /, q: Operand, axis: Axes = None, *, keepdims: bool = False, method: str = "linear"
) -> Tensor:
    """The values at the shares `q` of the sorted elements. Other methods are left to NumPy.

    >>> plica.quantile([1, 2, 4], [0.25, 1]).tolist()
    [1.5, 4.0]
    """
    return _quantile("quantile", x, q, axis, keepdims, method)


def nanquantile(
    x: Operand, /, q: Operand, axis: Axes = None, *, keepdims: bool = False, method: str = "linear"
) -> Tensor:
    """As `quantile`, skipping NaN."""
    return _quantile("nanquantile", x, q, axis, keepdims, method)


def percentile(
    x: Operand, /, q: Operand, axis: Axes = None, *, keepdims: bool = False, method: str = "linear"
) -> Tensor:
    """`quantile` of `q / 100`."""
    shares = q / 100 if isinstance(q, int | float) else asarray(q) / 100
    if not _core.all((asarray(shares) >= 0) & (asarray(shares) <= 1)):
        raise ValueError(f"percentile: q is {q!r}; use 0 to 100")
    return _quantile("quantile", x, shares, axis, keepdims, method)


def dot(x1: Operand, x2: Operand, /) -> Tensor:
    """Sums products over the last axis of `x1`, and the last but one of `x2` or its only one."""
    a, b = asarray(x1), asarray(x2)
    return _core.tensordot(a, b, (-1, max(b.ndim - 2, 0))) if a.ndim and b.ndim else a * b


def outer(x1: Operand, x2: Operand, /) -> Tensor:
    """The matrix of all products of the flattened operands."""
    return ravel(x1)[:, None] * ravel(x2)


def trace(
    x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: MaybeDType = None
) -> Tensor:
    """The sum of a `diagonal`."""
    return _core.diagonal(x, offset, axis1, axis2).sum(-1, dtype=dtype)


def sliding_window_view(x: Operand, window_shape: int | Sequence[int], axis: Axes = None) -> Tensor:
    """`Tensor.window` along each of these axes, or of all."""
    view = asarray(x)
    axes = np.lib.array_utils.normalize_axis_tuple(
        range(view.ndim) if axis is None else axis, view.ndim, allow_duplicate=True
    )
    for size, along in zip(np.atleast_1d(window_shape).tolist(), axes, strict=True):
        view = view.window(along, size)
    return view


# xarray looks for it in NumPy's place.
lib = SimpleNamespace(stride_tricks=SimpleNamespace(sliding_window_view=sliding_window_view))
