"""The Array API standard's names for what tensors do as methods, and its questions about types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from plica import _core
from plica._core import Device, DType, Tensor, asarray

__all__ = [
    "broadcast_to",
    "finfo",
    "flip",
    "iinfo",
    "isdtype",
    "matrix_transpose",
    "permute_dims",
    "reshape",
]
Ints = int | Sequence[int]

_SIGNED = {"int8", "int16", "int32", "int64"}
_UNSIGNED = {f"u{name}" for name in _SIGNED}
_COMPLEX = {"complex64": "float32", "complex128": "float64"}
# The bits of the fraction, the lowest normal exponent, and the largest number.
_FLOATS = {
    "float8_e4m3fn": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
    "float16": (10, -14, 65504.0),
    "bfloat16": (7, -126, (2 - 2.0**-7) * 2.0**127),
    "float32": (23, -126, (2 - 2.0**-23) * 2.0**127),
    "float64": (52, -1022, (2 - 2.0**-52) * 2.0**1023),
}
_KINDS = {
    "bool": {"bool"},
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED | _UNSIGNED,
    "real floating": set(_FLOATS),
    "complex floating": set(_COMPLEX),
    "numeric": {*_SIGNED, *_UNSIGNED, *_FLOATS, *_COMPLEX},
}


def broadcast_to(x: Tensor | ArrayLike, /, shape: Ints) -> Tensor:
    """`x.expand(shape)`."""
    return asarray(x).expand(shape)


def flip(x: Tensor | ArrayLike, /, axis: Ints | None = None) -> Tensor:
    """`x.flip(axis)`."""
    return asarray(x).flip(axis)


def matrix_transpose(x: Tensor | ArrayLike, /) -> Tensor:
    """`x.mT`."""
    return asarray(x).mT


def permute_dims(x: Tensor | ArrayLike, /, axes: Ints) -> Tensor:
    """`x.permute(axes)`."""
    return asarray(x).permute(axes)


def reshape(x: Tensor | ArrayLike, /, shape: Ints, *, copy: bool | None = None) -> Tensor:
    """`x.reshape(shape)`, which never needs a copy."""
    view = asarray(x).reshape(shape)
    return view.copy() if copy else view


def _dtype(given: Any) -> DType:
    return _core.result_type(given)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DType | DTypeLike | Tensor, /) -> FloatInfo:
    """The limits of a float, or of each part of a complex number.

    >>> plica.finfo(plica.bfloat16).eps
    0.0078125
    """
    name = _COMPLEX.get(given := _dtype(type).name, given)
    if name not in _FLOATS:
        raise TypeError(f"finfo: {name} is no float; use iinfo")
    fraction, exponent, largest = _FLOATS[name]
    dtype = _dtype(name)
    return FloatInfo(8 * dtype.itemsize, 2.0**-fraction, largest, -largest, 2.0**exponent, dtype)


def iinfo(type: DType | DTypeLike | Tensor, /) -> IntegerInfo:
    """The limits of an integer type."""
    dtype = _dtype(type)
    if dtype.name not in _KINDS["integral"]:
        raise TypeError(f"iinfo: {dtype} is no integer; use finfo")
    bits = 8 * dtype.itemsize
    lowest = -(1 << bits - 1) if dtype.name in _SIGNED else 0
    return IntegerInfo(bits, lowest + (1 << bits) - 1, lowest, dtype)


def isdtype(dtype: DType | DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is that type or of that kind, such as "integral", or of one of them."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return _dtype(dtype) == _dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"isdtype: there is no kind {kind!r}; use one of {', '.join(_KINDS)}")
    return _dtype(dtype).name in _KINDS[kind]


class NamespaceInfo:
    """What `__array_namespace_info__()` gives."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return Device("cpu")

    def devices(self) -> tuple[Device, ...]:
        return tuple(_core.devices())

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        return {
            "real floating": _core.float64,
            "complex floating": _core.complex128,
            "integral": _core.int64,
            "indexing": _core.int64,
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those of the standard that the device computes with."""
        place = Device(str(device or "cpu"))
        names = ["bool", *sorted(_KINDS["integral"]), *_COMPLEX.values(), *_COMPLEX]
        return {
            name: _dtype(name)
            for name in names
            if place.supports(name) and (kind is None or isdtype(name, kind))
        }
