"""Faster stand-ins for two NumPy functions. What plica cannot hold is left to NumPy."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from plica import _core

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
_NAMES = {each.name for each in vars(_core).values() if isinstance(each, _core.DType)}


def _shared(a: Any) -> _core.Tensor | None:
    """The tensor that shares the memory of `a`, if there is one."""
    if isinstance(a, (np.generic, bytes)):  # To NumPy these are single values.
        return None
    try:
        return _core.asarray(a, copy=False)
    except (BufferError, RuntimeError, TypeError, ValueError):
        return None


def _source(a: Any) -> Any:
    """A container, such as an h5py dataset, is read once, and may make a copy for that."""
    is_container = not hasattr(a, "__dlpack__") and hasattr(a, "__array__")
    return np.asarray(a) if is_container and not isinstance(a, np.generic) else a


def _may_cast(source: Any, target: Any, casting: Casting) -> bool:
    """Whether NumPy allows the cast, and plica gives the same result for every value."""
    if source is target and casting == "same_kind":
        return True
    given, wanted = np.dtype(source), np.dtype(target)
    saturates = given.kind not in "biu" and wanted.kind in "iu"
    loses_imaginary = given.kind == "c" and wanted.kind != "c"
    known = wanted.isnative and wanted.name in _NAMES
    return known and not saturates and not loses_imaginary and np.can_cast(given, wanted, casting)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """As `numpy.ascontiguousarray`: a row-major NumPy array, copied only if it has to be.

    >>> plica.ascontiguousarray(np.arange(6).reshape(2, 3).T).flags.c_contiguous
    True
    """
    a = _source(a)
    tensor = _shared(a)
    if tensor is not None and tensor.device != "cpu":
        tensor = a = tensor.cpu()
    if tensor is None or (dtype is not None and not _may_cast(tensor.dtype, dtype, "unsafe")):
        return np.ascontiguousarray(a, dtype)
    if dtype is not None and tensor.dtype != dtype:
        return np.ascontiguousarray(_core.asarray(tensor, dtype, "C", copy=True))
    if tensor.is_row_major_contiguous:
        return np.ascontiguousarray(a if isinstance(a, np.ndarray) else tensor)
    return np.ascontiguousarray(tensor.copy())


def copyto(
    dst: NDArray[Any] | _core.Tensor,
    src: ArrayLike,
    casting: Casting = "same_kind",
) -> None:
    """As `numpy.copyto`: writes `src`, broadcast, into `dst`, however the two overlap.

    >>> out = np.empty((3, 2), np.float32)
    >>> plica.copyto(out, np.arange(6).reshape(2, 3).T)
    >>> out[0]
    array([0., 3.], dtype=float32)
    """
    src = _source(src)
    target, source = _shared(dst), _shared(src)
    if target is None or (isinstance(dst, np.ndarray) and not target.is_writable):
        np.copyto(dst, src, casting)  # type: ignore[arg-type]
    elif source is not None and _may_cast(source.dtype, target.dtype, casting):
        target.assign(source.to(target.device))
    else:
        converted = np.empty(np.shape(src), target.dtype)
        np.copyto(converted, src, casting)
        target.assign(_core.asarray(converted, device=target.device))
