"""The contenders for the fused workloads, and the checks of their results and memory."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import plica
import torch
from memory import peak_bytes
from torch.nn import functional

Runs = dict[str, Callable[[], Any]]

# PyTorch lacks a few of the standard's names.
TORCH = SimpleNamespace(
    astype=lambda x, dtype: x.to(dtype),
    exp=torch.exp,
    float32=torch.float32,
    max=torch.amax,
    mean=torch.mean,
    min=torch.amin,
    permute_dims=torch.permute,
    reshape=torch.reshape,
    sqrt=torch.sqrt,
    sum=torch.sum,
    tanh=torch.tanh,
)


def inputs_of(inputs: list[tuple[tuple[int, ...], str]]) -> list[Any]:
    """Bytes of any value, and floats from 0.25 to 1.25, so that no divisor is near 0."""
    rng = np.random.default_rng(0)
    return [
        rng.integers(0, 256, shape, np.uint8)
        if dtype == "uint8"
        else (rng.random(shape) + 0.25).astype(dtype)
        for shape, dtype in inputs
    ]


def exactly(function: Callable[..., Any], arrays: list[Any]) -> Any:
    wide = SimpleNamespace(**{**vars(np), "float32": np.float64})
    return function(wide, *(a.astype(np.float64) for a in arrays))


def is_near(result: Any, exact: Any, strictly: bool) -> bool:
    """Some peers lose two digits in their long sums."""
    tolerance = 1e-5 if strictly else 1e-2
    return result.shape == exact.shape and np.allclose(result, exact, tolerance, tolerance)


def in_fuse(run: Callable[[], Any]) -> Callable[[], Any]:
    def promised() -> Any:
        with plica.fuse():
            return run()

    return promised


def array_api_runs(function: Callable[..., Any], arrays: list[Any]) -> Runs:
    """Each makes a new array. NumPy and PyTorch may leave it in any memory order.

    "plica" works on its own memory. "default" and "fuse" work on NumPy's.
    """
    borrowed = [plica.asarray(a) for a in arrays]
    own = [t.copy() for t in borrowed]
    torchs = [torch.from_numpy(a) for a in arrays]
    jaxs = [jax.numpy.asarray(a) for a in arrays]
    jitted = jax.jit(lambda *inputs: function(jax.numpy, *inputs))
    return {
        "no pool": lambda: function(plica, *own).contiguous(),
        "plica": lambda: function(plica, *own).contiguous(),
        "default": lambda: function(plica, *borrowed).contiguous(),
        "fuse": in_fuse(lambda: function(plica, *borrowed).contiguous()),
        "JAX": lambda: jitted(*jaxs).block_until_ready(),
        "PyTorch": lambda: function(TORCH, *torchs),
        "NumPy": lambda: function(np, *arrays),
    }


def torch_kernel(name: str, tensors: list[Any]) -> Callable[[], Any] | None:
    """The function that PyTorch has for just this workload, if any."""
    x, y = tensors[0], tensors[-1]
    return {
        "bias_gelu": lambda: functional.gelu(x + y, approximate="tanh"),
        "softmax": lambda: torch.softmax(x, -1),
        "layer_norm": lambda: functional.layer_norm(x, y.shape, y),
        "max_pool": lambda: functional.max_pool2d(x, 2),
    }.get(name)


def special_runs(name: str, arrays: list[Any]) -> Runs:
    """numexpr where the work is element-wise, and PyTorch where it has a kernel for it."""
    import numexpr  # The benchmark on a GPU does without it.

    a, b, c = (3 * arrays)[:3]  # Each workload uses only those that it has.
    f = np.float32

    def evaluate(text: str, **values: Any) -> Any:
        return numexpr.evaluate(text, values)

    runs: dict[str, Runs] = {
        "normalize_images": {
            "numexpr": lambda: evaluate(
                "(x / k - m) / s",
                x=a.transpose(0, 3, 1, 2),
                k=f(255),
                m=b[:, None, None],
                s=c[:, None, None],
            )
        },
        "add_transposed": {"numexpr": lambda: evaluate("h * (a + b)", h=f(0.5), a=a, b=b.T)},
        "stencil": {
            "numexpr": lambda: evaluate(
                "n + s + w + e - 4 * u",
                n=a[:-2, 1:-1],
                s=a[2:, 1:-1],
                w=a[1:-1, :-2],
                e=a[1:-1, 2:],
                u=a[1:-1, 1:-1],
            )
        },
        "bias_gelu": {
            "numexpr": lambda: evaluate(
                "h * (x + b) * (1 + tanh(k * ((x + b) + c * (x + b) * (x + b) * (x + b))))",
                x=a,
                b=b,
                h=f(0.5),
                k=f(0.7978845608),
                c=f(0.044715),
            ),
        },
    }
    kernel = torch_kernel(name, [torch.from_numpy(each) for each in arrays])
    return runs.get(name, {}) | ({"PyTorch's kernel": kernel} if kernel else {})


def spare_bytes(run: Callable[[], Any]) -> int:
    """By how much the peak of resident memory, from an empty pool, exceeds the result."""
    peak, result = peak_bytes(run)
    return max(peak - int(result.nbytes), 0)
