"""One piece of array code in plica, NumPy and PyTorch: checked, and then timed in turns."""

import math
import os
import statistics
import time
import timeit
from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

# PyTorch's threads spin for 200 ms after their work, on the cores that the next contender needs.
os.environ.setdefault("KMP_BLOCKTIME", "1")

import numpy as np
import plica

# A function takes the library and its arrays.
Function = Callable[..., Any]
SPIN_SECONDS = 0.002


def random_array(rng: np.random.Generator, shape: Sequence[int], dtype: str) -> Any:
    """Floats lie in [0.5, 1.5), integers in [1, 120), and one bool in ten is true."""
    if dtype == "bool":
        return rng.random(shape) < 0.1
    if "int" in dtype:
        return rng.integers(1, 120, shape, dtype)
    values = rng.random(shape) + 0.5
    return (values + 1j * (rng.random(shape) + 0.5) if "complex" in dtype else values).astype(dtype)


@cache
def torch_namespace() -> Any:
    """PyTorch under the standard's names, with the cheapest call for each."""
    import torch

    torch.set_num_threads(plica.num_threads())
    return SimpleNamespace(
        **{
            **vars(torch),
            "argsort": lambda x, axis=-1, stable=True: torch.argsort(x, dim=axis, stable=stable),
            "astype": torch.Tensor.to,
            "bitwise_invert": torch.bitwise_not,
            "conj": torch.conj_physical,
            "cumulative_prod": lambda x, axis=0: torch.cumprod(x, axis),
            "cumulative_sum": lambda x, axis=0: torch.cumsum(x, axis),
            "equal": torch.eq,
            "max": lambda x, axis=None: x.max() if axis is None else x.amax(axis),
            "min": lambda x, axis=None: x.min() if axis is None else x.amin(axis),
            "nonzero": lambda x: torch.nonzero(x, as_tuple=True),
            "sort": lambda x, axis=-1, stable=True: torch.sort(x, dim=axis, stable=stable).values,
            "std": lambda x, axis=None: torch.std(x, axis, correction=0),
            "take": lambda x, indices, axis: x.index_select(axis, indices),
            "unique_counts": lambda x: SimpleNamespace(counts=x.unique(return_counts=True)[1]),
            "var": lambda x, axis=None: torch.var(x, axis, correction=0),
        }
    )


def calls_of(
    function: Function, arrays: Sequence[Any], view: Callable[..., Sequence[Any]] | None = None
) -> dict[str, Callable[[], Any]]:
    """Each gives row-major memory. `view` makes the operands of the arrays, and is not timed."""
    torch = torch_namespace()
    ours, theirs, plain = (
        view(*each) if view else each
        for each in (
            [plica.asarray(array).copy() for array in arrays],
            [torch.from_numpy(array).clone() for array in arrays],
            arrays,
        )
    )
    calls = {
        "plica": lambda: function(plica, *ours).contiguous(),
        "NumPy": lambda: function(np, *plain),
        "PyTorch": lambda: function(torch, *theirs),
    }
    if not np.asarray(calls["NumPy"]()).flags.c_contiguous:
        calls["NumPy"] = lambda: np.ascontiguousarray(function(np, *plain))
    try:
        if not calls["PyTorch"]().is_contiguous():
            calls["PyTorch"] = lambda: function(torch, *theirs).contiguous()
    except (RuntimeError, TypeError):  # It lacks many operations on unsigned integers.
        del calls["PyTorch"]
    return calls


def agrees(got: Any, expected: Any) -> bool:
    """NumPy's long sums of float32 and float16 are the less accurate ones."""
    got, expected = np.asarray(got), np.asarray(expected)
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return False
    if got.dtype.kind not in "fc":
        return np.array_equal(got, expected)
    tolerance = {2: 1e-2, 4: 1e-4, 8: 1e-11}[got.real.itemsize]
    return np.allclose(got, expected, tolerance, tolerance, equal_nan=True)


def median_seconds(
    calls: dict[str, Callable[[], Any]], turns: int, seconds: float
) -> dict[str, float]:
    """Those of one call. A turn repeats it for about that long, and follows one untimed call."""
    timers = {library: timeit.Timer(call) for library, call in calls.items()}
    times: dict[str, list[float]] = {library: [] for library in calls}
    for _ in range(turns):
        for library, timer in timers.items():
            once = min([timer.timeit(1), *times[library]])
            count = math.ceil(seconds / once)
            times[library].append(timer.timeit(count) / count)
            if library == "PyTorch":
                time.sleep(SPIN_SECONDS)
    return {library: statistics.median(each) for library, each in times.items()}
