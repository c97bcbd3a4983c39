"""Times plica from Python beside other libraries, in turns, after comparing their results."""

import argparse
import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# PyTorch's threads spin for 200 ms after their work, on the cores that the next contender needs.
os.environ.setdefault("KMP_BLOCKTIME", "10")

import copy_limit
import cv2
import einops
import fused_peers
import jax
import numpy as np
import plica
import torch
from chains import chain_in, source_of
from fused_peers import in_fuse
from fused_workloads import WORKLOADS
from sweep import sweep
from table import Table

Runs = dict[str, Callable[[], Any]]
OURS = ("plica", "no pool", "default", "fuse")


def race(
    title: str, runs: Runs, rounds: int, calls: int = 1, exact: Any = None
) -> dict[str, float]:
    """The median seconds of a call. Each run returns its result, which must be the same for all.

    With `exact`, each need only be near that.
    """
    expected = np.array(next(reversed(runs.values()))())
    for name, run in runs.items():
        result = np.asarray(run())
        if exact is None:
            right = np.array_equal(result, expected)
        else:
            right = fused_peers.is_near(result, exact, strictly=name in OURS)
        if result.dtype != expected.dtype or not right:
            sys.exit(f"{name} gives another result for {title}")
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            # The threads of the one before may still be spinning.
            time.sleep(0.02)
            if name == "no pool":
                plica.empty_pool()
            elif calls > 1:
                run()
            start = time.perf_counter()
            for _ in range(calls - 1):
                run()
            result = run()
            times[name].append((time.perf_counter() - start) / calls)
            del result
    return {name: statistics.median(each) for name, each in times.items()}


def new_arrays(a: Any, ops: list[Any]) -> Runs:
    t, x = plica.asarray(a), torch.from_numpy(a)
    ours, numpys, torchs = (chain_in(name, ops) for name in ["plica", "NumPy", "PyTorch"])
    return {
        "plica": lambda: ours(t).copy(),
        "PyTorch": lambda: torchs(x).contiguous(),
        "NumPy": lambda: np.ascontiguousarray(numpys(a)),
    }


def all_ways(a: Any, ops: list[Any]) -> Runs:
    """Those of `new_arrays`, JAX, plica with an empty pool, and copies into existing memory.

    plica reads NumPy's memory, inside `fuse` except for "default".
    """
    runs = new_arrays(a, ops)
    t, x, j = plica.asarray(a), torch.from_numpy(a), jax.numpy.asarray(a)
    ours, numpys, torchs = (chain_in(name, ops) for name in ["plica", "NumPy", "PyTorch"])
    jitted = jax.jit(chain_in("JAX", ops))
    first, second, third = (np.zeros_like(runs["NumPy"]()) for _ in range(3))

    def copied(copy: Callable[[Any, Any], None], out: Any, values: Any) -> Any:
        copy(out, values)
        return out

    return {
        "no pool": in_fuse(runs["plica"]),
        "default": runs["plica"],
        **runs,
        "plica": in_fuse(runs["plica"]),
        "JAX": lambda: jitted(j).block_until_ready(),
        "plica into": in_fuse(lambda: copied(plica.copyto, first, ours(t))),
        "PyTorch into": lambda: torch.from_numpy(second).copy_(torchs(x)),
        "NumPy into": lambda: copied(np.copyto, third, numpys(a)),
    }


def peers(wanted: str) -> None:
    """The chains of workloads.json."""
    here = Path(__file__).parent
    table = Table("ms", ["NumPy", "PyTorch", "JAX"], ["Copy limit"], ["default/plica"])
    for workload in json.loads((here / "workloads.json").read_text()):
        if wanted in (name := workload["name"]):
            runs = all_ways(source_of(workload), workload["ops"])
            size = np.asarray(runs["plica"]()).nbytes
            times = race(name, runs, 5)
            times["Copy limit"] = min(race(name, copy_limit.copies(size), 5).values())
            table.add(name, times)
    table.close()


def fused(wanted: str) -> None:
    """The computations of fused_workloads.py, and the memory that plica takes beside its result."""
    table = Table("ms", ["NumPy", "PyTorch", "JAX"], quotients=["NumPy/default", "fuse/plica"])
    others = []
    for name, (inputs, function) in WORKLOADS.items():
        if wanted not in name:
            continue
        arrays = fused_peers.inputs_of(inputs)
        common = fused_peers.array_api_runs(function, arrays)
        special = fused_peers.special_runs(name, arrays)
        times = race(name, {**special, **common}, 7, exact=fused_peers.exactly(function, arrays))
        table.add(name, {library: times[library] for library in common})
        own, default = (fused_peers.spare_bytes(common[way]) / 1e6 for way in ("plica", "default"))
        timed = "".join(f", {library} {1e3 * times[library]:.2f} ms" for library in special)
        others.append(f"{name:32}{own:.1f} MB beyond the result, {default:.1f} by default{timed}")
    table.close()
    print("\n".join(others))


def small(seed: str) -> None:
    """Random chains of about 150 KB and 4 MB, inside `fuse`."""
    chosen = int(seed) if seed else random.randrange(10**6)
    for size, calls in [(150e3, 40), (4e6, 4)]:
        table = Table("us", ["NumPy", "PyTorch"])
        for workload in sweep(chosen, 60, 0.85 * size, 1.15 * size, destinations=False):
            runs = new_arrays(source_of(workload), workload["ops"])
            with plica.fuse():
                table.add(workload["name"], race(workload["name"], runs, 5, calls))
        table.close()


def image_work(a: Any) -> dict[str, Runs]:
    t, planes = plica.asarray(a), cv2.split(a)
    our_planes = [plica.asarray(plane) for plane in planes]
    planar = plica.stack(our_planes).copy()
    pairs: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
        "split": (lambda: t.permute(2, 0, 1).copy(), lambda: cv2.split(a)),
        "merge": (lambda: plica.stack(our_planes, -1).copy(), lambda: cv2.merge(planes)),
        "merge one array": (lambda: planar.permute(1, 2, 0).copy(), lambda: cv2.merge(planes)),
        "mirror": (lambda: t.flip(1).copy(), lambda: cv2.flip(a, 1)),
        "rotate": (
            lambda: t.flip(0).permute(1, 0, 2).copy(),
            lambda: cv2.rotate(a, cv2.ROTATE_90_CLOCKWISE),
        ),
        "BGR to RGB": (lambda: t.flip(2).copy(), lambda: cv2.cvtColor(a, cv2.COLOR_BGR2RGB)),
    }
    return {name: {"plica": ours, "OpenCV": theirs} for name, (ours, theirs) in pairs.items()}


def images(_: str) -> None:
    """Three channels of uint8, inside `fuse`."""
    table = Table("us", ["OpenCV"])
    for height, width, calls in [(480, 640, 40), (1080, 1920, 10), (2160, 3840, 4)]:
        a = source_of({"shape": (height, width, 3), "dtype": "uint8"})
        for name, runs in image_work(a).items():
            with plica.fuse():
                table.add(f"{name} {width}x{height}", race(name, runs, 15, calls))
    table.close()


def calls(_: str) -> None:
    """What a call costs on a small array."""
    a = np.arange(64, dtype=np.float32).reshape(8, 8)
    t, x = plica.asarray(a), torch.from_numpy(a)
    runs = {
        "plica": lambda: t.T.copy(),
        "PyTorch": lambda: x.T.contiguous(),
        "NumPy": lambda: a.T.copy(),
    }
    Table("us", ["NumPy"]).add("transposed 8x8 copy", race("copy", runs, 31, 2000))

    b = np.arange(384, dtype=np.float32).reshape(2, 3, 8, 8)
    u = plica.asarray(b)
    table = Table("us", ["einops"])

    def pattern(title: str, text: str, **sizes: int) -> None:
        runs = {
            "of a tensor": lambda: plica.rearrange(u, text, **sizes),
            "plica": lambda: plica.rearrange(b, text, **sizes),
            "einops": lambda: einops.rearrange(b, text, **sizes),
        }
        table.add(title, race(title, runs, 31, 2000))

    pattern("rearrange: channels last", "b c h w -> b h w c")
    pattern("rearrange: split heads", "b c n (h d) -> b c h n d", h=2)
    pattern("rearrange: patchify", "b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2)
    table.close()


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in [peers, fused, small, images, calls]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("argument", nargs="?", default="", help="a part of a name, or a seed")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    torch.set_num_threads(plica.num_threads())
    cv2.setNumThreads(plica.num_threads())
    libraries = [np, torch, jax, cv2, einops]
    print(", ".join(f"{each.__name__} {each.__version__}" for each in libraries))
    print(f"Medians on {plica.num_threads()} threads")
    suites[options.suite](options.argument)
