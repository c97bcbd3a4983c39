"""The chains of a workload file, in plica, NumPy, PyTorch and JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import plica
import torch

Steps = dict[str, Callable[..., Any]]


def sliced(x: Any, slices: tuple[slice, ...]) -> Any:
    return x[slices]


def numpy_window(x: Any, axis: int, size: int, step: int) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis)
    return windows[(slice(None),) * axis + (slice(None, None, step),)]


def jax_window(x: Any, axis: int, size: int, step: int) -> Any:
    """JAX has no windows: a short one is a stack of slices, and a long one a gather."""
    last = x.shape[axis] - size
    if size < 16:
        parts = [jax.lax.slice_in_dim(x, i, last + i + 1, step, axis) for i in range(size)]
        return jnp.stack(parts, -1)
    indices = np.arange(0, last + 1, step)[:, None] + np.arange(size)
    return jnp.moveaxis(jnp.take(x, indices, axis, mode="clip"), axis + 1, -1)


def like_numpy(xp: Any, window: Callable[..., Any]) -> Steps:
    same = {name: getattr(xp, name) for name in ["flip", "reshape", "roll", "pad"]}
    return {
        **same,
        "slice": sliced,
        "permute": xp.transpose,
        "expand": xp.broadcast_to,
        "window": window,
    }


def methods(tensor: type, **others: Callable[..., Any]) -> Steps:
    names = ["permute", "flip", "reshape", "expand", "roll", "pad", "window"]
    return {"slice": sliced} | {name: others.get(name) or getattr(tensor, name) for name in names}


def torch_pad(x: Any, pairs: list[list[int]]) -> Any:
    return torch.nn.functional.pad(x, [cells for pair in reversed(pairs) for cells in pair])


STEPS: dict[str, Steps] = {
    "plica": methods(plica.Tensor),
    "NumPy": like_numpy(np, numpy_window)
    | {"permute": np.ndarray.transpose, "reshape": np.ndarray.reshape},
    "PyTorch": methods(torch.Tensor, pad=torch_pad, window=torch.Tensor.unfold),
    "JAX": like_numpy(jnp, jax_window),
}


def as_tuples(value: Any) -> Any:
    """CuPy takes no lists."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def chain_in(library: str, ops: list[list[Any]]) -> Callable[[Any], Any]:
    """A function that applies the steps to an array of that library."""
    calls = [
        (
            STEPS[library][name],
            [tuple(slice(*each) for each in rest[0])] if name == "slice" else as_tuples(rest),
        )
        for name, *rest in ops
    ]

    def apply(x: Any) -> Any:
        for step, arguments in calls:
            x = step(x, *arguments)
        return x

    return apply


def source_of(workload: dict[str, Any]) -> Any:
    values = np.random.default_rng(0).integers(0, 251, workload["shape"], np.uint8)
    return values.astype(workload["dtype"])
