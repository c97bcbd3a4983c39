"""Sweeps every operation over types and layouts, and reductions over axes, beside the peers."""

import argparse
import itertools
import math
import statistics
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plica
from contest import Function, agrees, calls_of, median_seconds, random_array

TYPES = ["bool", *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))]
TYPES += ["float16", "float32", "float64", "complex64", "complex128"]
REDUCTIONS = ["sum", "prod", "max", "argmax", "mean", "std", "any", "count_nonzero"]
REDUCTIONS += ["cumulative_sum", "cumulative_prod"]
# Each makes the operands from square arrays, or from arrays of twice that width for "stepped".
LAYOUTS: dict[str, Callable[..., Sequence[Any]]] = {
    "contiguous": lambda *arrays: arrays,
    "transposed": lambda *arrays: [*arrays[:-1], arrays[-1].T],
    "stepped": lambda *arrays: [each[:, ::2] for each in arrays],
    "broadcast": lambda *arrays: [*arrays[:-1], arrays[-1][:, :1]],
    "scalar": lambda *arrays: [*arrays[:-1], 5],
}
SHORT = 5
WRONG: list[str] = []


@dataclass
class Case:
    operation: str
    dtype: str
    layout: str
    function: Function
    shapes: Sequence[tuple[tuple[int, ...], str]]
    view: Callable[..., Sequence[Any]] | None = None


def elementwise_cases(side: int) -> Iterator[Case]:
    ufuncs = {name: getattr(np, name, None) for name in plica.__all__}
    arities = {
        name: each.nin
        for name, each in ufuncs.items()
        if isinstance(each, np.ufunc) and each.signature is None
    }
    for (name, arity), dtype, layout in itertools.product(
        (arities | {"round": 1, "where": 3}).items(), TYPES, LAYOUTS
    ):
        if arity == 1 and layout in ("broadcast", "scalar"):
            continue
        if (name, dtype) == ("round", "bool"):  # NumPy alone makes floats of those.
            continue
        shape = (side, 2 * side if layout == "stepped" else side)
        shapes = [(shape, "bool" if (arity, i) == (3, 0) else dtype) for i in range(arity)]

        def function(xp: Any, *operands: Any, name: str = name) -> Any:
            return getattr(xp, name)(*operands)

        yield Case(name, dtype, layout, function, shapes, LAYOUTS[layout])
    for dtype, wanted in itertools.permutations(TYPES, 2):

        def cast(xp: Any, x: Any, wanted: str = wanted) -> Any:
            return xp.astype(x, getattr(xp, wanted))

        yield Case("astype", dtype, f"to {wanted}", cast, [((side, side), dtype)])


def reduction_cases(side: int) -> Iterator[Case]:
    long = side * side // SHORT
    ways = {
        "all": ((side * side,), 0),
        "rows": ((side, side), 1),
        "columns": ((side, side), 0),
        "short rows": ((long, SHORT), 1),
        "few rows": ((SHORT, long), 1),
        "short columns": ((SHORT, long), 0),
        "few columns": ((long, SHORT), 0),
    }
    for name, dtype, (way, (shape, axis)) in itertools.product(REDUCTIONS, TYPES, ways.items()):

        def function(xp: Any, x: Any, name: str = name, axis: int = axis) -> Any:
            return getattr(xp, name)(x, axis=axis)

        yield Case(name, dtype, way, function, [(shape, dtype)])


def lead_of(case: Case, pool: dict[Any, Any]) -> float | None:
    """plica's speed over that of the better peer. None unless plica and NumPy both offer it."""
    rng = np.random.default_rng(len(pool))
    for key in enumerate(case.shapes):
        if key not in pool:
            pool[key] = random_array(rng, *key[1])
    arrays = [pool[key] for key in enumerate(case.shapes)]
    if case.dtype.startswith(("float", "complex")):
        # Arguments stay within a function's domain, and products within range.
        change = {"acos": 0.5, "asin": 0.5, "atanh": 0.5, "acosh": 2}.get(case.operation, 1)
        arrays = [x**0.001 if "prod" in case.operation else x * change for x in arrays]
        arrays = [x.astype(dtype) for x, (_, dtype) in zip(arrays, case.shapes, strict=True)]
    try:
        calls = calls_of(case.function, arrays, case.view)
        got = calls["plica"]()
    except TypeError:
        return None
    # NumPy adds float16 in that type along some axes.
    is_rough = case.dtype == "float16" and case.operation in REDUCTIONS
    if not is_rough and not agrees(got, calls["NumPy"]()):
        WRONG.append(f"{case.operation}, {case.dtype}, {case.layout}")
    times = median_seconds(calls, 3, 0.001)
    ours = times.pop("plica")
    return min(times.values()) / ours


def summary(leads: list[float]) -> str:
    ordered = sorted(leads)
    figures = [statistics.median(ordered), ordered[len(ordered) // 20], ordered[0]]
    return f"{len(leads):8}" + "".join(f"{each:15.2f}x" for each in figures)


def report(title: str, cases: Iterator[Case], words: list[str], slowest: int) -> None:
    groups: dict[str, list[float]] = defaultdict(list)
    leads: dict[str, float] = {}
    pool: dict[Any, Any] = {}
    for case in cases:
        names = [case.operation, case.dtype, case.layout]
        if all(set(word.split(",")) & {title, *names} for word in words) and (
            lead := lead_of(case, pool)
        ):
            leads[", ".join(names)] = lead
            for group in [case.dtype, "casts" if case.operation == "astype" else case.layout]:
                groups[group].append(lead)
    if not leads:
        return
    print(f"{title:20}{'cases':>8}{'median':>16}{'5th percentile':>16}{'lowest':>16}")
    for group, some in [*sorted(groups.items()), ("All", list(leads.values()))]:
        print(f"{group:20}{summary(some)}")
    worst = sorted(leads, key=leads.__getitem__)[:slowest]
    print("Slowest:", "; ".join(f"{name} {leads[name]:.2f}x" for name in worst), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help='each picks cases, as "sum,max" or "float32" do')
    parser.add_argument("--size", type=int, default=1 << 18, help="in elements")
    parser.add_argument("--slowest", type=int, default=20, help="how many of those to list")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    edge = math.isqrt(options.size)
    print(f"Speed over the better of NumPy and PyTorch, on {edge * edge:,} elements")
    report("element-wise", elementwise_cases(edge), options.words, options.slowest)
    report("reductions", reduction_cases(edge), options.words, options.slowest)
    if WRONG:
        sys.exit("plica gives another result for: " + "; ".join(WRONG))
