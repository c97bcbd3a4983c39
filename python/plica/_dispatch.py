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
    "round": "decimals out",
    "where": "x1 x2",
    "isin": "x2",
    "searchsorted": "x2 side sorter",
    "tensordot": "x2 axes",
    "isclose allclose": "b rtol atol equal_nan",
    "bincount": "weights minlength",
}
_RENAMED = {"a_min": "min", "a_max": "max", "reps": "repetitions", "v": "x2", "test_elements": "x2"}
# Their arguments are all given on as they come.
_VARIADIC = ["broadcast_arrays", "dot", "einsum", "meshgrid", "outer"]


def _clip(x: Any, min: Any = None, max: Any = None) -> plica.Tensor:
    """The standard's keeps the type of `x`, and NumPy's promotes."""
    typed = [
        plica.asarray(each) for each in (min, max) if type(each) not in (int, float, type(None))
    ]
    values = plica.asarray(x)
    return plica.clip(values.astype(plica.result_type(values, *typed), copy=False), min, max)


def _histogram(x: Any, bins: Any = 10, range: Any = None, **options: Any) -> Any:
    if any(isinstance(end, np.generic | plica.Tensor) for end in ([] if range is None else range)):
        raise TypeError("the edges take the type of the range")
    return plica.histogram(x, bins, range, **options)


_FUNCTIONS: dict[Any, tuple[Callable[..., Any], list[str] | None]] = {
    **{
        getattr(np, name): (getattr(plica, name), following.split())
        for names, following in _ARGUMENTS.items()
        for name in names.split()
    },
    **{getattr(np, name): (getattr(plica, name), None) for name in _VARIADIC},
    np.clip: (_clip, ["min", "max", "out"]),
    np.histogram: (_histogram, ["bins", "range"]),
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
        except (TypeError, ValueError, IndexError, OverflowError):
            # NumPy takes more arguments and types, and has its own words for what is wrong.
            if any(each.device != device for each in tensors):
                raise
    return as_tensors(_call_numpy(theirs, args, kwargs), device)


def _update_at(ufunc: np.ufunc, target: Any, key: Any, *values: Any) -> None:
    """NumPy's own would write even to a read-only copy."""
    if not isinstance(target, plica.Tensor):
        _call_numpy(ufunc.at, (target, key, *values), {})
    elif ufunc is np.add and plica.can_cast(plica.asarray(*values).dtype, target.dtype):
        plica.scatter_add(target, key, plica.asarray(*values, device=target.device))
    elif target.device == "cpu" and (shared := np.asarray(target)).flags.writeable:
        ufunc.at(shared, *_for_numpy((key, *values)))
    else:
        _call_numpy(lambda *rest, out: ufunc.at(out, *rest), (key, *values), {"out": target})


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    if method == "at":
        return _update_at(ufunc, *inputs)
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
    if (out := named.get("out")) is not None:
        place = [*named].index("out") + 1

        def with_out(*given: Any, out: Any, **others: Any) -> Any:
            return theirs(*given[:place], out, *given[place + 1 :], **others)

        return _call_numpy(with_out, args, {**kwargs, "out": out})
    named |= {_RENAMED.get(key, key): value for key, value in kwargs.items()}
    options = {
        key: value for key, value in named.items() if key != "out" and value is not np._NoValue
    }
    if following is None:
        return _for_tensors(lambda: ours(*args, **options), theirs, args, kwargs)
    fits = 0 < len(args) <= len(following) + 1
    return _for_tensors((lambda: ours(args[0], **options)) if fits else None, theirs, args, kwargs)
