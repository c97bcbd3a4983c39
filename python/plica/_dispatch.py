"""What NumPy's ufuncs and functions do when they get a tensor.

plica does the work if it has the function and takes the arguments. Otherwise NumPy does, and the
result becomes a tensor all the same. Of other functions, and beside a subclass of NumPy's array,
the result stays NumPy's, which keeps a mask or a unit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import plica
from plica._bridge import as_tensors

_REDUCED = "axis dtype out keepdims"
_CHOSEN = "axis out keepdims"
# The arguments that may follow the first by position, under plica's names.
_ARGUMENTS = {
    "sum prod mean nansum nanprod nanmean": _REDUCED,
    "var std nanvar nanstd": "axis dtype out ddof keepdims",
    "min max argmin argmax all any nanmin nanmax nanargmin nanargmax": _CHOSEN,
    "median nanmedian": "axis out overwrite_input keepdims",
    "quantile nanquantile percentile": "q axis out",
    "cumsum cumprod nancumsum nancumprod": "axis dtype out",
    "count_nonzero sort argsort flip squeeze expand_dims concatenate concat stack": "axis",
    "partition argpartition": "kth axis",
    "nonzero ravel vstack hstack nan_to_num matrix_transpose unstack": "",
    "unique_all unique_counts unique_inverse unique_values cumulative_sum cumulative_prod": "",
    "zeros_like ones_like empty_like": "dtype",
    "full_like": "fill_value dtype",
    "reshape broadcast_to": "shape",
    "transpose permute_dims": "axes",
    "swapaxes": "axis1 axis2",
    "moveaxis": "source destination",
    "diagonal trace": "offset axis1 axis2",
    "tril triu": "k",
    "roll": "shift axis",
    "repeat": "repeats axis",
    "tile": "repetitions",
    "pad": "pad_width mode",
    "split array_split": "indices_or_sections axis",
    "take take_along_axis": "indices axis",
    "diff": "n axis prepend append",
    "clip": "min max out",
    "round": "decimals out",
    "where": "x1 x2",
    "isin": "x2",
    "searchsorted": "x2 side sorter",
    "tensordot": "x2 axes",
    "isclose allclose": "b rtol atol equal_nan",
    "bincount": "weights minlength",
    "histogram": "bins range",
}
_RENAMED = {"a_min": "min", "a_max": "max", "reps": "repetitions", "v": "x2", "test_elements": "x2"}
# Their arguments are all given on as they come.
_VARIADIC = ["broadcast_arrays", "dot", "einsum", "meshgrid", "outer"]


_FUNCTIONS: dict[Any, tuple[Callable[..., Any], list[str] | None]] = {
    **{
        getattr(np, name): (getattr(plica, name), following.split())
        for names, following in _ARGUMENTS.items()
        for name in names.split()
    },
    **{getattr(np, name): (getattr(plica, name), None) for name in _VARIADIC},
    np.amin: (plica.min, _CHOSEN.split()),
    np.amax: (plica.max, _CHOSEN.split()),
    np.around: (plica.round, ["decimals", "out"]),
    np.copy: (lambda x: x.astype(x.dtype), []),
    np.real: (lambda x: x.real, []),
    np.imag: (lambda x: x.imag, []),
    np.lib.stride_tricks.sliding_window_view: (plica.lib.stride_tricks.sliding_window_view, None),
}
# Most of NumPy's ufuncs also go by the standard's names.
_UFUNCS: dict[np.ufunc, Callable[..., plica.Tensor]] = {
    ufunc: getattr(plica, name)
    for name in plica.__all__
    if isinstance(ufunc := getattr(np, name, None), np.ufunc)
} | {np.rint: lambda x: plica.round(x.astype(plica.result_type(x, plica.float16), copy=False))}
_QUESTIONS = {np.shape: "shape", np.ndim: "ndim", np.size: "size"}


def _leaves(values: Any) -> Iterator[Any]:
    for value in values:
        yield from _leaves(value) if type(value) in (list, tuple) else [value]


def _for_numpy(value: Any) -> Any:
    if isinstance(value, plica.Tensor):
        return np.asarray(value)
    if type(value) in (list, tuple):
        return type(value)(map(_for_numpy, value))
    return value


def _call_numpy(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """A tensor given as `out` gets its result, also if NumPy cannot share its memory."""
    out = kwargs.get("out")
    outs = out if isinstance(out, tuple) else (out,)
    arrays = tuple(np.array(x) if isinstance(x, plica.Tensor) else x for x in outs)
    if out is not None:
        kwargs = {**kwargs, "out": arrays if isinstance(out, tuple) else arrays[0]}
    result = function(*_for_numpy(args), **{key: _for_numpy(each) for key, each in kwargs.items()})
    for given, array in zip(outs, arrays, strict=True):
        if isinstance(given, plica.Tensor):
            given.assign(plica.asarray(array, device=given.device))
            result = given if result is array else result
    return result


def _for_tensors(
    ours: Callable[[], Any] | None, theirs: Callable[..., Any], args: Any, kwargs: dict[str, Any]
) -> Any:
    operands = [
        each for each in _leaves([*args, *kwargs.values()]) if hasattr(each, "__array_ufunc__")
    ]
    tensors = [each for each in operands if isinstance(each, plica.Tensor)]
    is_plain = all(type(each) in (plica.Tensor, np.ndarray) for each in operands)
    if not tensors or not is_plain or kwargs.get("out") is not None:
        return _call_numpy(theirs, args, kwargs)
    device = tensors[0].device
    if ours is not None and (len(tensors) == len(operands) or device == "cpu"):
        try:
            return ours()
        except TypeError:
            pass  # NumPy has more arguments, and defines more for some types.
    return as_tensors(_call_numpy(theirs, args, kwargs), device)


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    if method == "at":  # It writes its first argument, even one that is read-only.
        if not isinstance(inputs[0], plica.Tensor):
            return _call_numpy(ufunc.at, inputs, {})
        if (
            ufunc is np.add
            and plica.result_type(inputs[0], plica.asarray(inputs[2])) == inputs[0].dtype
        ):
            return plica.scatter_add(*inputs)
        return _call_numpy(lambda *rest, out: ufunc.at(out, *rest), inputs[1:], {"out": inputs[0]})
    function = _UFUNCS.get(ufunc) if method == "__call__" and not kwargs else None
    return _for_tensors(
        function and (lambda: function(*inputs)), getattr(ufunc, method), inputs, kwargs
    )


def array_function(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    if function in _QUESTIONS and len(args) == 1 and not kwargs:
        return getattr(args[0], _QUESTIONS[function])
    # Calling `function` itself would come back here for tensors in other containers.
    theirs = getattr(function, "_implementation", function)
    if function.__module__ in ("numpy.linalg", "numpy.fft") or function is np.unique:
        return _for_tensors(None, theirs, args, kwargs)
    if function not in _FUNCTIONS:
        return _call_numpy(theirs, args, kwargs)
    ours, following = _FUNCTIONS[function]
    named = dict(zip(following or [], args[1:], strict=False))
    if named.get("out") is not None:
        return _call_numpy(theirs, args, kwargs)
    named |= {_RENAMED.get(key, key): value for key, value in kwargs.items()}
    options = {
        key: value for key, value in named.items() if key != "out" and value is not np._NoValue
    }  # type: ignore[attr-defined]
    if following is None:
        return _for_tensors(lambda: ours(*args, **options), theirs, args, kwargs)
    fits = 0 < len(args) <= len(following) + 1
    return _for_tensors((lambda: ours(args[0], **options)) if fits else None, theirs, args, kwargs)
