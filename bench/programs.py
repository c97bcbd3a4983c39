"""Times whole loops beside NumPy, jitted JAX and torch.compile, after comparing their results."""

import argparse
import gc
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

# PyTorch's threads spin for 200 ms after their work, on the cores that the next contender needs.
os.environ.setdefault("KMP_BLOCKTIME", "10")

import more_program_workloads
import numpy as np
import plica
import program_workloads
from memory import peak_bytes
from table import Table

STEPS = 20
SETS = {"programs": program_workloads.WORKLOADS, "more": more_program_workloads.WORKLOADS}
WORKLOADS: dict[str, Any] = {name: each for group in SETS.values() for name, each in group.items()}
State = Sequence[Any]
Run = Callable[[], State]


def state_of(name: str, side: int) -> State:
    rng = np.random.default_rng(0)
    return [
        np.asarray(
            rng.integers(1, 120, shape(side)) if "int" in dtype else rng.random(shape(side)) + 0.5,
            dtype,
        )
        for shape, dtype in WORKLOADS[name][0]
    ]


def looped(name: str, step: Callable[..., State], state: State, steps: int = STEPS) -> State:
    watches = name in more_program_workloads.WATCHED
    for _ in range(steps):
        state = step(*state)
        if watches and float(state[-1]) < 0:
            break
    return state


def eager_run(xp: Any, name: str, start: State, steps: int = STEPS) -> Run:
    """Steps that write to their state get a copy of it."""
    function = WORKLOADS[name][1]
    writes = name in more_program_workloads.WRITING

    def run() -> State:
        state = [each.copy() for each in start] if writes else start
        state = looped(name, lambda *values: function(xp, *values), state, steps)
        if xp is plica:
            plica.evaluate(*state)
        return state

    return run


def plica_run(name: str, arrays: State, steps: int = STEPS) -> Run:
    return eager_run(plica, name, [plica.asarray(each).copy() for each in arrays], steps)


def jax_runs(name: str, arrays: State) -> dict[str, Run]:
    """With each step compiled, and with the whole loop where Python need not watch it."""
    import jax

    jax.config.update("jax_enable_x64", True)
    start = tuple(map(jax.numpy.asarray, arrays))

    def step(*state: Any) -> Any:
        return tuple(WORKLOADS[name][1](jax.numpy, *state))

    jitted = jax.jit(step)
    whole = jax.jit(lambda state: jax.lax.fori_loop(0, STEPS, lambda _, now: step(*now), state))

    def by_step() -> Any:
        return jax.block_until_ready(looped(name, jitted, start))

    if name in more_program_workloads.WATCHED:
        return {"JAX": by_step, "JAX loop": by_step}
    return {"JAX": by_step, "JAX loop": lambda: jax.block_until_ready(whole(start))}


def torch_run(name: str, arrays: State) -> Run:
    import torch

    torch.set_num_threads(plica.num_threads())
    torch.compiler.reset()
    xp = SimpleNamespace(
        **{
            **vars(torch),
            "astype": lambda x, dtype: x.to(dtype),
            "roll": lambda x, shift, axis: torch.roll(x, shift, axis),
            "max": torch.amax,
            "min": torch.amin,
        }
    )
    start = [torch.from_numpy(each) for each in arrays]
    function = WORKLOADS[name][1]
    compiled = torch.compile(lambda *state: function(xp, *state), dynamic=False)
    writes = name in more_program_workloads.WRITING
    return lambda: looped(name, compiled, [each.clone() for each in start] if writes else start)


def seconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def check(library: str, name: str, result: State, expected: State) -> None:
    """Sums and functions round differently from library to library, and a loop makes that grow."""
    for got, wanted in zip(map(np.asarray, result), map(np.asarray, expected), strict=True):
        tolerance = {"float32": 1e-3, "float64": 1e-9}.get(wanted.dtype.name, 0)
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape) or not np.allclose(
            got, wanted, tolerance, tolerance * float(np.abs(wanted).max())
        ):
            sys.exit(f"{library} gives another result for {name}")


def race(name: str, side: int, compilers: bool) -> tuple[dict[str, float], dict[str, float]]:
    """The median seconds of a run, and those of each library's first run."""
    arrays = state_of(name, side)
    runs = {"plica": plica_run(name, arrays), "NumPy": eager_run(np, name, arrays)}
    if compilers:
        runs |= {**jax_runs(name, arrays), "PyTorch": torch_run(name, arrays)}
    first = {library: seconds(run) for library, run in runs.items()}
    expected = runs["NumPy"]()
    for library, run in runs.items():
        check(library, name, run(), expected)
    times: dict[str, list[float]] = {library: [] for library in runs}
    for _ in range(7 if compilers else 15):
        for library, run in runs.items():
            time.sleep(0.02)  # The threads of the one before may still be spinning.
            calls = 1 if compilers else 5
            times[library].append(statistics.median(seconds(run) for _ in range(calls)))
    return {library: statistics.median(each) for library, each in times.items()}, first


def first_and_later(name: str, side: int) -> tuple[float, float]:
    """In a new process, whose threads are running and whose pool has its pages already."""
    arrays = state_of(name, side)
    run = plica_run(name, arrays)
    sizes = {each.nbytes * factor // 8 for each in arrays for factor in (1, 2, 8, 16)}
    spare = [plica.ones(size, plica.uint8) for size in {*sizes, 4 * side**2} for _ in range(12)]
    del spare
    gc.collect()
    first = seconds(run)
    return first, statistics.median(seconds(run) for _ in range(5))


def peak_of(library: str, name: str, side: int, steps: int) -> int:
    """In a new process, beyond the starting state."""
    arrays = state_of(name, side)
    plica.ones(1 << 22).sum().item()  # It starts the threads.
    run = plica_run(name, arrays, steps) if library == "plica" else eager_run(np, name, arrays)
    return peak_bytes(run)[0]


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def report(names: list[str]) -> None:
    print(f"Side 1024, {STEPS} steps")
    stepping = ["NumPy", "JAX", "PyTorch"]
    table, firsts = Table("ms", [*stepping, "JAX loop"], ["NumPy"], ["by step/plica"]), {}
    for name in names:
        times, firsts[name] = race(name, 1024, True)
        table.add(name, {**times, "by step": min(times[each] for each in stepping)})
    table.close()

    print(f"Side 128, {STEPS} steps")
    table = Table("ms", ["NumPy"])
    for name in names:
        table.add(name, race(name, 128, False)[0])
    table.close()

    heads = ["first ms", "later ms", "ratio", "JAX s", "PyTorch s", "MB", "MB at 2000", "NumPy MB"]
    print(f"{'First runs, and peak memory':32}" + "".join(f"{each:>13}" for each in heads))
    for name in names:
        pairs = [in_new_process(first_and_later, name, 1024) for _ in range(3)]
        first, later = (statistics.median(each) for each in zip(*pairs, strict=True))
        ways = [("plica", STEPS), ("plica", 2000), ("NumPy", STEPS)]
        peaks = [in_new_process(peak_of, way, name, 1024, steps) / 1e6 for way, steps in ways]
        compiling = [firsts[name]["JAX"], firsts[name]["PyTorch"]]
        row = [1e3 * first, 1e3 * later, first / later, *compiling, *peaks]
        print(f"{name:32}" + "".join(f"{each:13.2f}" for each in row), flush=True)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="", help="a part of a name, or of a set's")
    wanted = parser.parse_args().name
    print(f"NumPy {np.__version__}; medians on {plica.num_threads()} threads")
    for title, group in SETS.items():
        if chosen := [name for name in group if wanted in name or wanted == title]:
            report(chosen)
