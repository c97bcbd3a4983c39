"""Times products beside NumPy, PyTorch and TBLIS, after comparing results."""

import argparse
import json
import math
import os
import random
import string
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

# The peers' threads would spin after their work, on the cores that the next contender needs.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
os.environ.setdefault("GOMP_SPINCOUNT", "20000")

import numpy as np
import plica
import pytblis
from contest import agrees, calls_of, median_seconds, random_array, torch_namespace
from table import Table
from threadpoolctl import threadpool_info

Calls = dict[str, Callable[[], Any]]
Cases = Iterator[tuple[str, Callable[[], Calls]]]
SUITES = ["contractions", "squares", "vectors", "batches", "convolutions"]
FLOATS = ["float32", "float64"]


def arrays_of(dtype: str, *shapes: Any) -> list[Any]:
    rng = np.random.default_rng(0)
    return [random_array(rng, shape, dtype) for shape in shapes]


def contraction(case: dict[str, Any]) -> Calls:
    subscripts = case["einsum"]
    inputs = subscripts.split("->")[0].split(",")
    arrays = arrays_of(case["dtype"], *([case["sizes"][i] for i in each] for each in inputs))

    def einsum(xp: Any, *operands: Any) -> Any:
        return xp.einsum(subscripts, *operands, **({"optimize": True} if xp is np else {}))

    tblis = {"TBLIS": lambda: np.ascontiguousarray(pytblis.einsum(subscripts, *arrays))}
    return calls_of(einsum, arrays) | tblis


def matmul(dtype: str, *shapes: Any) -> Calls:
    return calls_of(lambda _, a, b: a @ b, arrays_of(dtype, *shapes))


def convolution(batch: int, channels: int, side: int, filters: int) -> Calls:
    """The faster of PyTorch's two layouts counts."""
    torch = torch_namespace()
    arrays = arrays_of("float32", (batch, channels, side, side), (filters, channels, 3, 3))
    x, w = (plica.asarray(each).copy() for each in arrays)
    first = [torch.from_numpy(each) for each in arrays]
    last = [each.contiguous(memory_format=torch.channels_last) for each in first]

    def ours() -> plica.Tensor:
        windows = x.pad([(0, 0), (0, 0), (1, 1), (1, 1)]).window(2, 3).window(3, 3)
        return plica.einsum("nchwij,ocij->nohw", windows, w).contiguous()

    return {
        "plica": ours,
        "conv2d": lambda: torch.conv2d(*first, padding=1),
        "channels last": lambda: torch.conv2d(*last, padding=1),
    }


def random_case(rng: random.Random) -> dict[str, Any]:
    """Two operands with one to three axes in each group, in any order, and 0.01 to 4 G terms."""
    while True:
        letters = iter(string.ascii_lowercase)
        counts = [rng.choice([0, 0, 1]), *(rng.randint(1, 3) for _ in range(3))]
        batch, m, n, k = ([next(letters) for _ in range(count)] for count in counts)
        sizes = {
            index: max(2, round(2 ** rng.uniform(1, 12 / len(group) + 1)))
            for group in (batch, m, n, k)
            for index in group
        }
        lists = [
            rng.sample(each, len(each)) for each in (batch + m + k, batch + n + k, batch + m + n)
        ]
        largest = max(math.prod(map(sizes.__getitem__, each)) for each in lists)
        if 1e7 < math.prod(sizes.values()) < 4e9 and largest < 2e7:
            subscripts = "{},{}->{}".format(*map("".join, lists))
            dtype = rng.choice(["float32", "float32", "float64"])
            return {"name": subscripts, "dtype": dtype, "einsum": subscripts, "sizes": sizes}


def cases_of(suite: str, seed: int) -> Cases:
    if suite == "contractions":
        for case in json.loads(Path(__file__).with_name("contractions.json").read_text()):
            yield case["name"], partial(contraction, case)
    elif suite == "sweep":
        rng = random.Random(seed)
        for case in (random_case(rng) for _ in range(60)):
            yield case["name"], partial(contraction, case)
    elif suite == "squares":
        for dtype, n in product(FLOATS, [64, 128, 256, 512, 1024, 2048, 4096]):
            yield f"{dtype} {n}", partial(matmul, dtype, (n, n), (n, n))
    elif suite == "vectors":
        for dtype, n in product(FLOATS, [256, 1024, 4096]):
            yield f"{dtype} A x {n}", partial(matmul, dtype, (n, n), (n,))
            yield f"{dtype} x A {n}", partial(matmul, dtype, (n,), (n, n))
    elif suite == "batches":
        for dtype, n in product(FLOATS, [3, 4, 6, 8, 12, 16]):
            shape = (1_000_000 // n**2, n, n)
            yield f"{dtype} {shape}", partial(matmul, dtype, shape, shape)
    else:
        for sizes in [(8, 3, 224, 64), (8, 64, 56, 64), (8, 128, 28, 128), (8, 256, 14, 256)]:
            yield "{} x {} x {}^2 to {}".format(*sizes), partial(convolution, *sizes)


def race(suite: str, words: list[str], seed: int) -> None:
    table = None
    for name, make in cases_of(suite, seed):
        if not any(word in name for word in words):
            continue
        calls = make()
        ours, first, *_ = calls.values()
        if not agrees(ours(), first()):
            sys.exit(f"plica gives another result for {name}")
        table = table or Table("us" if suite in ("squares", "vectors") else "ms", [*calls][1:])
        table.add(name, median_seconds(calls, 5, 0.01))
    if table:
        table.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suite", nargs="?", choices=[*SUITES, "sweep"], help="all but the sweep by default"
    )
    parser.add_argument("names", nargs="*", default=[""], help="parts of names")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the sweep")
    options = parser.parse_args()
    pytblis.set_num_threads(plica.num_threads())
    print(f"NumPy {np.__version__}; medians on {plica.num_threads()} threads; seed {options.seed}")
    torch_namespace()
    for blas in (each for each in threadpool_info() if each["user_api"] == "blas"):
        print(blas["internal_api"], blas["version"], blas.get("architecture", ""))
    for each_suite in [options.suite] if options.suite else SUITES:
        race(each_suite, options.names, options.seed)
