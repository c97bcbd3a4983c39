"""Handing tensors to NumPy's routines, and taking their results back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from plica import _core


def as_tensors(result: Any, device: _core.Device) -> Any:
    """Plain arrays and NumPy's scalars become tensors, also in tuples, if plica has their type."""
    if isinstance(result, tuple | list):
        parts = [as_tensors(each, device) for each in result]
        return getattr(result, "_make", type(result))(parts)
    is_plain = type(result) is np.ndarray or isinstance(result, np.generic)
    if not is_plain or result.dtype.kind not in "biufc" or result.dtype.char in "gG":
        return result
    return _core.asarray(result, device=device)


def by_numpy(function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    """On the CPU, NumPy reads the tensors' own memory, and its result becomes plica's."""
    tensors = [_core.asarray(each) for each in operands]
    return as_tensors(function(*map(np.asarray, tensors), **options), tensors[0].device)
