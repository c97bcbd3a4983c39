"""Times transforms of Dask arrays beside the same steps by Dask on NumPy, after comparing them."""

import statistics
import sys
import time
from typing import Any

import dask.array as da
import numpy as np
import plica
from table import Table

# The pattern, its sizes, the type, the shape and the chunks.
CASES: dict[str, tuple[str, dict[str, int], str, tuple[int, ...], tuple[int, ...]]] = {
    "channels_first": ("t h w c -> t c h w", {}, "u1", (64, 1080, 1920, 3), (4, -1, -1, -1)),
    "patchify": (
        "b c (h p) (w q) -> b (h w) (p q c)",
        {"p": 16, "q": 16},
        "f4",
        (640, 3, 224, 224),
        (50, -1, -1, -1),
    ),
    "transpose": ("a b -> b a", {}, "f4", (10000, 10000), (2500, 2500)),
    "misaligned_tiles": (
        "(h p) (w q) -> h w p q",
        {"p": 32, "q": 32},
        "u2",
        (14336, 14336),
        (3000, 3000),
    ),
    "time_series": ("t y x -> (y x) t", {}, "f4", (400, 500, 500), (100, 250, 250)),
}


def seconds(array: Any) -> float:
    start = time.perf_counter()
    result = array.persist()
    end = time.perf_counter()
    del result
    return end - start


def by_dask(x: Any, pattern: str, sizes: dict[str, int]) -> Any:
    left, right = (side.replace("(", "").replace(")", "").split() for side in pattern.split("->"))
    split = plica.Transform(f"{pattern.split('->')[0]} -> {' '.join(left)}", **sizes).bind(x.shape)
    moved = x.reshape(split.shape).transpose([left.index(name) for name in right])
    shape = plica.Transform(pattern, **sizes).bind(x.shape).shape
    return moved.reshape(shape).map_blocks(np.ascontiguousarray)


if __name__ == "__main__":
    table = Table("ms", ["NumPy"])
    for name, (pattern, sizes, dtype, shape, chunks) in CASES.items():
        values = np.random.default_rng(0).integers(256, size=shape, dtype="u1").astype(dtype)
        x = da.from_array(values, chunks, name=False).map_blocks(np.ascontiguousarray).persist()
        arrays: dict[str, Any] = {
            "plica": plica.rearrange(x, pattern, **sizes),
            "NumPy": by_dask(x, pattern, sizes),
        }
        if not np.array_equal(*(each.compute() for each in arrays.values())):
            sys.exit(f"the results of {name} differ")
        rounds = [[seconds(each) for each in arrays.values()] for _ in range(5)]
        table.add(
            name, dict(zip(arrays, map(statistics.median, zip(*rounds, strict=True)), strict=True))
        )
    table.close()
