"""What NumPy's ufuncs and functions do when they get a tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from plica import _core

# Most of NumPy's ufuncs also go by the standard's names.
_OURS: dict[np.ufunc, Callable[..., _core.Tensor]] = {
    ufunc: getattr(_core, name)
    for name in dir(_core)
    if isinstance(ufunc := getattr(np, name, None), np.ufunc)
}
_QUESTIONS = {np.shape: "shape", np.ndim: "ndim", np.size: "size"}


def _for_numpy(value: Any) -> Any:
    if isinstance(value, _core.Tensor):
        return np.asarray(value)
    if type(value) in (list, tuple):
        return type(value)(map(_for_numpy, value))
    return value


def _call_numpy(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """A tensor given as `out` gets its result, also if NumPy cannot share its memory."""
    out = kwargs.get("out")
    outs = out if isinstance(out, tuple) else (out,)
    arrays = tuple(np.array(x) if isinstance(x, _core.Tensor) else x for x in outs)
    if out is not None:
        kwargs = {**kwargs, "out": arrays if isinstance(out, tuple) else arrays[0]}
    result = function(*_for_numpy(args), **{key: _for_numpy(each) for key, each in kwargs.items()})
    for given, array in zip(outs, arrays, strict=True):
        if isinstance(given, _core.Tensor):
            given.assign(_core.asarray(array, device=given.device))
            result = given if result is array else result
    return result


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    """A plain call on tensors and numbers stays pending. With an array in it, NumPy does the work.

    The result then has the class that the array's owner expects, and keeps a mask or a unit.
    """
    plain = all(isinstance(x, _core.Tensor | complex | float | int | np.generic) for x in inputs)
    if plain and method == "__call__" and not kwargs and ufunc in _OURS:
        try:
            return _OURS[ufunc](*inputs)
        except TypeError:
            pass  # NumPy may define it for these types.
    if method == "at":  # It writes its first argument, even one that is read-only.
        return _call_numpy(lambda *rest, out: ufunc.at(out, *rest), inputs[1:], {"out": inputs[0]})
    return _call_numpy(getattr(ufunc, method), inputs, kwargs)


def array_function(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    if function in _QUESTIONS and len(args) == 1 and not kwargs:
        return getattr(args[0], _QUESTIONS[function])
    # Calling `function` itself would come back here for tensors in other containers.
    return _call_numpy(getattr(function, "_implementation", function), args, kwargs)
