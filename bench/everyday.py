"""Checks and times everyday operations, or selection, at four sizes, beside NumPy and PyTorch."""

import argparse
import math
import sys

import everyday_workloads
import numpy as np
import plica
import selection_workloads
from contest import agrees, calls_of, median_seconds, random_array
from table import Table

WORKLOADS = everyday_workloads.WORKLOADS | selection_workloads.WORKLOADS
SIZES = [1 << 10, 1 << 16, 1 << 20, 1 << 24]


def race(name: str, size: int) -> dict[str, float]:
    inputs, function = WORKLOADS[name]
    side = math.isqrt(size)
    rng = np.random.default_rng(0)
    arrays = [
        rng.integers(0, side, shape(size, side))
        if dtype == "index"
        else random_array(rng, shape(size, side), dtype)
        for shape, dtype in inputs
    ]
    calls = calls_of(function, arrays)
    if not agrees(calls["plica"](), calls["NumPy"]()):
        sys.exit(f"plica gives another result for {name} of {size} elements")
    return median_seconds(calls, 9 if size < SIZES[-1] else 3, 0.004)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="parts of names")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="in elements")
    parser.add_argument("--selection", action="store_true")
    options = parser.parse_args()
    print(f"NumPy {np.__version__}; medians on {plica.num_threads()} threads")
    for elements in options.sizes:
        print(f"{elements:,} elements")
        table = Table("us", ["NumPy", "PyTorch"])
        for workload in (
            selection_workloads if options.selection else everyday_workloads
        ).WORKLOADS:
            if any(part in workload for part in options.names):
                table.add(workload, race(workload, elements))
        table.close()
