"""Times the layout chains in plica, NumPy, PyTorch and jitted JAX, each returning a new array.

Every result is compared with NumPy's. Usage: peers.py [PART OF A NAME]
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import plica
import torch

ROUNDS = 7
Steps = dict[str, Callable[..., Any]]


def sliced(x: Any, triples: list[list[int]]) -> Any:
    return x[tuple(slice(*triple) for triple in triples)]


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
    return {**same, "permute": xp.transpose, "expand": xp.broadcast_to, "window": window}


def methods(tensor: type, **others: Callable[..., Any]) -> Steps:
    names = ["permute", "flip", "reshape", "expand", "roll", "pad", "window"]
    return {name: others.get(name) or getattr(tensor, name) for name in names}


def torch_pad(x: Any, pairs: list[list[int]]) -> Any:
    return torch.nn.functional.pad(x, [cells for pair in reversed(pairs) for cells in pair])


def contenders(a: Any, chain: list[list[Any]]) -> dict[str, Callable[[], Any]]:
    def apply(steps: Steps, x: Any) -> Any:
        return reduce(lambda y, op: {**steps, "slice": sliced}[op[0]](y, *op[1:]), chain, x)

    ours, theirs = (
        methods(plica.Tensor),
        methods(torch.Tensor, pad=torch_pad, window=torch.Tensor.unfold),
    )
    t, x, j = plica.asarray(a), torch.from_numpy(a), jnp.asarray(a)
    jitted = jax.jit(lambda y: apply(like_numpy(jnp, jax_window), y))
    return {
        "plica": lambda: apply(ours, t).copy(),
        "NumPy": lambda: np.ascontiguousarray(apply(like_numpy(np, numpy_window), a)),
        "PyTorch": lambda: apply(theirs, x).contiguous(),
        "JAX": lambda: jitted(j).block_until_ready(),
    }


def measure(workload: dict[str, Any]) -> dict[str, float]:
    """The median milliseconds of each library, which take turns."""
    values = np.random.default_rng(0).integers(0, 251, workload["shape"], np.uint8)
    runs = contenders(values.astype(workload["dtype"]), workload["ops"])
    expected = runs["NumPy"]()
    for name, run in runs.items():
        result = np.asarray(run())
        if result.dtype != expected.dtype or not np.array_equal(result, expected):
            sys.exit(f"{name} gives another result than NumPy for {workload['name']}")
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.perf_counter()
            result = run()
            times[name].append(1000 * (time.perf_counter() - start))
            del result
    return {name: statistics.median(each) for name, each in times.items()}


def main(wanted: str = "") -> None:
    jax.config.update("jax_enable_x64", True)
    torch.set_num_threads(plica.num_threads())
    workloads = json.loads(Path(__file__).with_name("workloads.json").read_text())
    chosen = [workload for workload in workloads if wanted in workload["name"]]
    if not chosen:
        sys.exit(f"no chain has {wanted!r} in its name")
    print(f"NumPy {np.__version__}, PyTorch {torch.__version__}, JAX {jax.__version__}")
    print(f"Medians of {ROUNDS} rounds in ms, on {plica.num_threads()} threads")
    print(f"{'chain':28}    plica    NumPy  PyTorch      JAX  vs best")
    rows = []
    for workload in chosen:
        ours, *peers = measure(workload).values()
        rows.append([ours, *peers, min(peers) / ours])
        print_row(workload["name"], rows[-1])
    print_row("geometric mean", [*map(statistics.geometric_mean, zip(*rows, strict=True))])


def print_row(name: str, row: list[float]) -> None:
    print(f"{name:28}" + "".join(f"{value:9.1f}" for value in row) + "x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:2])
