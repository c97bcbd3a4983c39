"""One table of gpu.py: plica on CUDA and on OpenCL beside PyTorch, after checking the results."""

import argparse
import json
import math
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fused_workloads
import jax
import plica
import programs
import torch
from chains import STEPS, chain_in, like_numpy
from contest import torch_namespace
from fused_peers import TORCH, torch_kernel
from more_program_workloads import WRITING
from table import Table

Runs = dict[str, Callable[[], Any]]
Times = dict[str, float]
Cases = Iterator[tuple[str, Callable[[], Times]]]
OURS = ["plica", "OCL"]


def cases_in(file: str) -> Any:
    return json.loads(Path(__file__).with_name(file).read_text())


def with_names(module: Any, **names: Any) -> Any:
    return SimpleNamespace(**vars(module) | names)


def cupy_window(x: Any, axis: int, size: int, step: int) -> Any:
    import cupy

    shape, strides = [*x.shape, size], [*x.strides, x.strides[axis]]
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return cupy.lib.stride_tricks.as_strided(x, shape, strides)


def check(library: str, agrees: bool) -> None:
    if not agrees:
        raise AssertionError(f"{library} gives another result")


class Suites:
    """In a trial the CPU stands in for CUDA, and the work is smaller."""

    def __init__(self, trial: bool, opencl: bool, peers: bool) -> None:
        self.trial = trial
        self.device = "cpu" if trial else "cuda"
        self.places = {"plica": self.device} | ({"OCL": "opencl"} if opencl else {})
        self.has_jax = peers
        self.cupy: Any = None
        if peers and not trial:
            import cupy

            self.cupy = cupy
            STEPS["CuPy"] = like_numpy(cupy, cupy_window)

    def random_array(self, shape: Sequence[int], dtype: str) -> Any:
        """Bytes of any value, and floats from 0.25 to 1.25, so that no divisor is near 0."""
        kind = getattr(torch, dtype)
        if "int" in dtype:
            return torch.randint(256, shape, dtype=torch.uint8, device=self.device).to(kind)
        return torch.rand(shape, dtype=kind, device=self.device) + 0.25

    def our_runs(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Runs:
        """The function of plica's own copies of the arrays, on each back end."""
        return {
            name: partial(function, *(plica.from_dlpack(x, device=on, copy=True) for x in arrays))
            for name, on in self.places.items()
        }

    def in_torch(self, result: Any) -> Any:
        return torch.from_dlpack(
            result.to(self.device) if isinstance(result, plica.Tensor) else result
        )

    def race(self, runs: Runs, calls: int) -> Times:
        """The median seconds of a call, by the host's clock, among `calls` that queue together."""
        times: dict[str, list[float]] = {name: [] for name in runs}
        for _ in range(2 if self.trial else 6):
            for name, run in runs.items():
                wait = (
                    plica.synchronize if name in OURS else getattr(torch, self.device).synchronize
                )
                start = time.perf_counter()
                for _ in range(0 if self.trial else calls - 1):
                    run()
                last = run()
                if name == "JAX":
                    last.block_until_ready()
                wait()
                times[name].append((time.perf_counter() - start) / (1 if self.trial else calls))
                del last
        # In the first round, each fills its pool.
        return {name: statistics.median(each[1:]) for name, each in times.items()}

    def race_with_copy(self, size: int, runs: Runs, calls: int) -> Times:
        """The copy is the faster of the driver's and a kernel of PyTorch's that moves as much."""
        source, target = torch.ones((2, size // 512 * 128), dtype=torch.int32, device=self.device)
        copies: Runs = {
            "copy": lambda: target.copy_(source),
            "kernel": lambda: torch.bitwise_not(source, out=target),
        }
        times = self.race(copies | runs, calls)
        times["copy"] = min(times["copy"], times.pop("kernel"))
        return times

    def empty_pools(self) -> None:
        plica.empty_pool()
        torch.cuda.empty_cache()
        if self.cupy:
            self.cupy.get_default_memory_pool().free_all_blocks()

    def chain(self, workload: dict[str, Any]) -> Times:
        x = self.random_array(workload["shape"], workload["dtype"])
        chain = {library: chain_in(library, workload["ops"]) for library in STEPS}
        runs = self.our_runs(lambda t: chain["plica"](t).copy(), [x])
        runs["PyTorch"] = lambda: chain["PyTorch"](x).contiguous()
        if self.cupy:
            c = self.cupy.from_dlpack(x)
            runs["CuPy"] = lambda: self.cupy.ascontiguousarray(chain["CuPy"](c))
        if self.has_jax:
            runs["JAX"] = partial(jax.jit(chain["JAX"]), jax.numpy.from_dlpack(x))
        expected = runs["PyTorch"]().view(torch.uint8)
        for library, run in runs.items():
            check(library, torch.equal(self.in_torch(run()).view(torch.uint8), expected))
        return self.race_with_copy(expected.nbytes, runs, 4)

    def fused(self, name: str, scale: int) -> Times:
        """Inputs that are all square grow along both axes. Else the first grows along its first."""
        inputs, function = fused_workloads.WORKLOADS[name]
        first = inputs[0][0]
        larger = (scale * first[0], *first[1:])
        if all(shape == first[::-1] for shape, _ in inputs):
            larger = tuple(math.isqrt(scale) * size for size in first)
        xs = [self.random_array(larger if shape == first else shape, t) for shape, t in inputs]
        runs = self.our_runs(lambda *ts: function(plica, *ts).contiguous(), xs)
        runs["PyTorch"] = partial(function, TORCH, *xs)
        runs["its kernel"] = torch_kernel(name, xs) or runs["PyTorch"]
        if cupy := self.cupy:
            like = with_names(cupy, astype=lambda x, t: x.astype(t), permute_dims=cupy.transpose)
            runs["CuPy"] = partial(function, like, *map(cupy.from_dlpack, xs))
        if self.has_jax:
            jitted = jax.jit(partial(function, jax.numpy))
            runs["JAX"] = partial(jitted, *map(jax.numpy.from_dlpack, xs))
        exact = function(with_names(TORCH, float32=torch.float64), *(x.double() for x in xs))
        for library, run in runs.items():
            result, bound = self.in_torch(run()), 1e-5 if library in OURS else 1e-2
            check(library, result.shape == exact.shape)
            check(library, result.double().allclose(exact, bound, bound))
        # A copy reads as much as it writes, so this one moves as many bytes as the workload must.
        moved = sum(x.nbytes for x in xs) + result.nbytes
        return self.race_with_copy(moved // 2, runs, max(32 // scale, 4))

    def program(self, name: str) -> Times:
        def loop(xp: Any, state: Sequence[Any]) -> Any:
            return programs.looped(name, partial(programs.WORKLOADS[name][1], xp), state)

        def ours(*start: Any) -> Any:
            xp = namespaces[start[0].device.name]
            state = loop(xp, [t.copy() for t in start] if name in WRITING else start)
            plica.evaluate(*state)
            return state

        namespaces = {
            plica.Device(on).name: with_names(plica, arange=partial(plica.arange, device=on))
            for on in self.places.values()
        }
        like = with_names(
            torch_namespace(),
            arange=partial(torch.arange, device=self.device),
            roll=lambda x, shift, axis: torch.roll(x, shift, axis),
        )
        arrays = programs.state_of(name, 128 if self.trial else 4096)
        xs = [torch.from_numpy(each).to(self.device) for each in arrays]
        runs = self.our_runs(ours, xs)
        runs["PyTorch"] = lambda: loop(like, [x.clone() for x in xs] if name in WRITING else xs)
        expected = runs["PyTorch"]()
        for library in self.places:
            for got, wanted in zip(map(self.in_torch, runs[library]()), expected, strict=True):
                check(library, (got.dtype, got.shape) == (wanted.dtype, wanted.shape))
                bound = {torch.float32: 1e-3, torch.float64: 1e-9}.get(wanted.dtype, 0)
                near = got.isclose(wanted, bound, bound * float(wanted.abs().max()))
                # Among millions of elements, rounding sends a few down the other branch.
                check(library, int((~near).sum()) <= (near.numel() // 10**5 if bound else 0))
        return self.race(runs, 1)

    def contraction(self, case: dict[str, Any]) -> Times:
        subscripts = case["einsum"]
        sizes = {i: min(size, 9) if self.trial else size for i, size in case["sizes"].items()}
        operands = subscripts.split("->")[0].split(",")
        xs = [self.random_array([sizes[i] for i in each], case["dtype"]) for each in operands]
        runs = self.our_runs(lambda *ts: plica.einsum(subscripts, *ts).contiguous(), xs)
        runs["PyTorch"] = lambda: torch.einsum(subscripts, *xs).contiguous()
        wide = torch.promote_types(xs[0].dtype, torch.float64)
        exact = torch.einsum(subscripts, *(x.to(wide) for x in xs))
        for library, run in runs.items():
            result, bound = self.in_torch(run()), 1e-10 if xs[0].dtype == wide else 1e-4
            bound *= 1 if library in OURS else 100  # Its long sums may lose two digits more.
            check(library, result.shape == exact.shape)
            check(library, result.to(wide).allclose(exact, bound, bound))
        return self.race(runs, 4)

    def tables(self, suite: str) -> Iterator[tuple[str, Cases]]:
        """Each with its title."""
        if suite == "chains":
            chains = cases_in("workloads.json" if self.trial else "gigabyte.json")
            yield "Into new arrays", ((each["name"], partial(self.chain, each)) for each in chains)
        elif suite == "fused":
            for scale in [1] if self.trial else [1, 16]:
                names = fused_workloads.WORKLOADS
                cases = ((name, partial(self.fused, name, scale)) for name in names)
                yield f"At {scale} times their size", cases
        elif suite == "programs":
            cases = ((name, partial(self.program, name)) for name in programs.WORKLOADS)
            yield f"{programs.STEPS} steps, beside eager PyTorch", cases
        else:
            listed = cases_in("contractions.json")
            cases = ((each["name"], partial(self.contraction, each)) for each in listed)
            yield "Beside torch.einsum", cases


def report(suites: Suites, suite: str, wanted: str) -> list[str]:
    """Prints the tables, and returns the names of the workloads that failed."""
    failed = []
    references = ["copy"] if suite in ("chains", "fused") else []
    quotients = [f"{each}/OCL" for each in references or ["PyTorch"] if "OCL" in suites.places]
    for title, cases in suites.tables(suite):
        print(title)
        table = Table("us", ["PyTorch"], references, quotients)
        for name, measure in cases:
            if wanted not in name:
                continue
            try:
                table.add(name, measure())
            except Exception:  # Time on a GPU is scarce, so the others still run.
                traceback.print_exc()
                failed.append(name)
            suites.empty_pools()
        if table.rows:
            table.close()
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["chains", "fused", "programs", "contractions"])
    parser.add_argument("name", help="a part of workloads' names")
    for flag in ["--trial", "--opencl", "--peers"]:
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    chosen = Suites(options.trial, options.opencl, options.peers)
    for column, place in chosen.places.items():
        print(f"{column}: {place}, {plica.Device(place).model}")
    used = [torch, *filter(None, [chosen.cupy, options.peers and jax])]
    print(", ".join(f"{each.__name__} {each.__version__}" for each in used))
    if failures := report(chosen, options.suite, options.name):
        sys.exit(f"failed: {', '.join(failures)}")
