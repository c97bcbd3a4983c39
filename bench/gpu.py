"""Times plica on CUDA beside a device-to-device copy, PyTorch, CuPy and JAX, after checking it."""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import plica
import torch
from chains import STEPS, chain_in, like_numpy
from fused_peers import TORCH, torch_kernel
from fused_workloads import WORKLOADS
from table import Table

Runs = dict[str, Callable[[], Any]]


def cupy_window(x: Any, axis: int, size: int, step: int) -> Any:
    shape, strides = [*x.shape, size], [*x.strides, x.strides[axis]]
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return cupy.lib.stride_tricks.as_strided(x, shape, strides)


STEPS["CuPy"] = like_numpy(cupy, cupy_window)


def race(runs: Runs, calls: int) -> dict[str, float]:
    """The median seconds of a call, by the host's clock, among `calls` that are queued together."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(6):
        for name, run in runs.items():
            start = time.perf_counter()
            for _ in range(calls - 1):
                run()
            jax.block_until_ready(run())
            torch.cuda.synchronize()
            times[name].append((time.perf_counter() - start) / calls)
    # In the first round, each fills its pool.
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def device_copies(size: int) -> Runs:
    """The driver's copy, and a kernel of PyTorch's that moves as much, which may be faster."""
    source, target = (torch.ones(size // 4, dtype=torch.int32, device="cuda") for _ in range(2))
    return {
        "copy": lambda: target.copy_(source),
        "copy kernel": lambda: torch.bitwise_not(source, out=target),
    }


def random_array(shape: tuple[int, ...], dtype: str) -> Any:
    """Bytes of any value, and floats from 0.25 to 1.25, so that no divisor is near 0."""
    if "int" in dtype:
        return torch.randint(256, shape, dtype=torch.uint8, device="cuda").to(getattr(torch, dtype))
    return torch.rand(shape, dtype=getattr(torch, dtype), device="cuda") + 0.25


def report(table: Table, name: str, times: dict[str, float]) -> None:
    table.add(name, times)
    plica.empty_pool()
    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()


def new_table(title: str) -> Table:
    print(title)
    return Table("us", ["PyTorch"], references=["copy", "copy kernel"])


def measure_chain(workload: dict[str, Any]) -> dict[str, float]:
    x = random_array(workload["shape"], workload["dtype"])
    t, c, j = plica.from_dlpack(x), cupy.from_dlpack(x), jax.numpy.from_dlpack(x)
    ours, torchs, cupys, jaxs = (
        chain_in(name, workload["ops"]) for name in ["plica", "PyTorch", "CuPy", "JAX"]
    )
    jitted = jax.jit(jaxs)
    runs: Runs = {
        "plica": lambda: ours(t).copy(),
        "PyTorch": lambda: torchs(x).contiguous(),
        "CuPy": lambda: cupy.ascontiguousarray(cupys(c)),
        "JAX": lambda: jitted(j),
    }
    expected = runs["PyTorch"]()
    for name, run in runs.items():
        if not torch.equal(torch.from_dlpack(run()).view(torch.uint8), expected.view(torch.uint8)):
            sys.exit(f"{name} gives another result for {workload['name']}")
    return race(device_copies(expected.nbytes) | runs, 4)


def chains(wanted: str) -> None:
    table = new_table("Layout chains of about 1 GB, into new arrays")
    for workload in json.loads((Path(__file__).parent / "gigabyte.json").read_text()):
        if wanted in workload["name"]:
            report(table, workload["name"], measure_chain(workload))
    table.close()


def measure_fused(name: str, scale: int) -> dict[str, float]:
    """Inputs that are all square grow along both axes. Else the first grows along its first."""
    inputs, function = WORKLOADS[name]
    first = inputs[0][0]
    larger = (scale * first[0], *first[1:])
    if all(shape == first[::-1] for shape, _ in inputs):
        larger = tuple(math.isqrt(scale) * size for size in first)
    xs = [random_array(larger if shape == first else shape, dtype) for shape, dtype in inputs]
    ts, cs, js = ([xp.from_dlpack(x) for x in xs] for xp in [plica, cupy, jax.numpy])
    like_cupy = SimpleNamespace(
        **vars(cupy) | {"astype": lambda x, dtype: x.astype(dtype), "permute_dims": cupy.transpose}
    )
    jitted = jax.jit(lambda *arrays: function(jax.numpy, *arrays))
    runs: Runs = {
        "plica": lambda: function(plica, *ts).copy(),
        "PyTorch": lambda: function(TORCH, *xs),
        "CuPy": lambda: function(like_cupy, *cs),
        "JAX": lambda: jitted(*js),
    }
    runs["its kernel"] = torch_kernel(name, xs) or runs["PyTorch"]
    wide = SimpleNamespace(**vars(TORCH) | {"float32": torch.float64})
    exact = function(wide, *(x.double() for x in xs))
    for library, run in runs.items():
        result = torch.from_dlpack(run())
        tolerance = 1e-5 if library == "plica" else 1e-2
        if result.shape != exact.shape or not result.double().allclose(exact, tolerance, tolerance):
            sys.exit(f"{library} gives another result for {name}")
    # A copy reads as much as it writes, so this one moves as many bytes as the workload must.
    moved = sum(x.nbytes for x in xs) + result.nbytes
    return race(device_copies(moved // 2) | runs, max(32 // scale, 4))


def fused(wanted: str) -> None:
    for scale in [1, 16]:
        table = new_table(f"Fused workloads at {scale} times their size")
        for name in WORKLOADS:
            if wanted in name:
                report(table, name, measure_fused(name, scale))
        table.close()


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in [chains, fused]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=suites, help="both by default")
    parser.add_argument("name", nargs="?", default="", help="a part of a workload's name")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    versions = ", ".join(f"{each.__name__} {each.__version__}" for each in [torch, cupy, jax])
    print(f"{plica.Device('cuda').model}, {versions}")
    with plica.fuse():  # The operands are PyTorch's memory, and do not change.
        for suite in [options.suite] if options.suite else suites:
            suites[suite](options.name)
