"""Prints seeded random layout chains, in the format of workloads.json.

A chain may also have "into", the view of a larger array that it is written to, and "read_bytes" or
"written_bytes", the cache lines that a stepped slice has to touch.
"""

import argparse
import json
import math
import random
from typing import Any

import numpy as np

DTYPES = {1: "uint8", 2: "int16", 4: "float32", 8: "float64", 16: "complex128"}
CACHE_LINE = 64
Steps = list[list[Any]]


def random_shape(rng: random.Random, count: float) -> list[int]:
    """About `count` elements, in sizes that are all odd, all powers of two, or anything."""
    rank = rng.randint(2, min(12, int(math.log2(count) / 1.6)))
    style = rng.choice(["odd", "power", "any"])

    def styled(size: float) -> int:
        if style == "power":
            return max(2, 1 << round(math.log2(max(size, 1))))
        return max(3, round(size) | 1) if style == "odd" else max(2, round(size))

    shape: list[int] = []
    for left in range(rank, 0, -1):
        share = (count / math.prod(shape)) ** (rng.uniform(0.6, 1.4) / left if left > 1 else 1)
        short = left > 2 - (rank == 2) and rng.random() < 0.25
        shape.append(styled(rng.uniform(2, 8) if short else share))
    rng.shuffle(shape)
    return shape


def some_axes(rng: random.Random, rank: int) -> list[int]:
    return sorted(rng.sample(range(rank), rng.randint(1, min(rank, 3))))


def random_slice(rng: random.Random, shape: list[int]) -> tuple[list[int], list[list[int]]]:
    """A larger shape, and the slice that cuts `shape` out of it."""
    larger, triples = list(shape), [[0, size, 1] for size in shape]
    axes = some_axes(rng, len(shape))
    for axis in axes:
        step = rng.choice([2, 3]) if axis == axes[-1] and rng.random() < 0.5 else 1
        margin = min(rng.randint(1, 5), shape[axis] // 4 + 1)
        begin = rng.randint(0, margin) if step == 1 else 0
        larger[axis] = shape[axis] * step + (margin if step == 1 else 0)
        triples[axis] = [begin, begin + shape[axis] * step, step]
    return larger, triples


def bytes_touched(shape: list[int], triples: list[list[int]], itemsize: int) -> int:
    """The cache lines that a slice of row-major memory touches, judged by its first elements."""
    positions, stride, share = np.zeros(1, np.int64), itemsize, 1.0
    for size, triple in zip(reversed(shape), reversed(triples), strict=True):
        indices = np.arange(*triple)
        kept = indices[: max(1, 2**20 // len(positions))]
        positions = np.add.outer(kept * stride, positions).ravel()
        stride, share = stride * size, share * len(indices) / len(kept)
    return round(len(np.unique(positions // CACHE_LINE)) * CACHE_LINE * share)


def random_moves(rng: random.Random, shape: list[int]) -> tuple[Steps, list[int]]:
    """Steps on `shape`, and the shape after them."""
    steps: Steps = []
    rank = len(shape)
    if rng.random() < 0.25:
        axes = some_axes(rng, rank)
        most = [max(1, min(16, size // 4)) * (i in axes) for i, size in enumerate(shape)]
        pairs = [[rng.randint(0, cells), rng.randint(min(cells, 1), cells)] for cells in most]
        steps.append(["pad", pairs])
        shape = [size + sum(pair) for size, pair in zip(shape, pairs, strict=True)]
    elif rng.random() < 0.1:
        axes = some_axes(rng, rank)
        steps.append(["roll", [rng.randint(1, shape[axis] - 1) for axis in axes], axes])
    if rng.random() < 0.35:
        steps.append(["flip", some_axes(rng, rank)])
    if rng.random() < 0.9 or not steps:
        while (order := rng.sample(range(rank), rank)) == list(range(rank)):
            pass
        steps.append(["permute", order])
        shape = [shape[axis] for axis in order]
    if rng.random() < 0.2:
        cut = rng.randint(0, rank - 2)
        shape = [*shape[:cut], shape[cut] * shape[cut + 1], *shape[cut + 2 :]]
        steps.append(["reshape", shape])
    return steps, shape


def random_chain(rng: random.Random, low: float, high: float, destinations: bool) -> dict[str, Any]:
    """A chain whose result has from `low` to `high` bytes."""
    itemsize = rng.choice(list(DTYPES))
    while True:
        shape = random_shape(rng, rng.uniform(low, high) / itemsize)
        steps, result = random_moves(rng, shape)
        if low <= math.prod(result) * itemsize <= high:
            break
    chain: dict[str, Any] = {"dtype": DTYPES[itemsize], "shape": shape, "ops": steps}
    if rng.random() < 0.25:
        chain["shape"], triples = random_slice(rng, shape)
        steps.insert(0, ["slice", triples])
        if any(step > 1 for _, _, step in triples):
            chain["read_bytes"] = bytes_touched(chain["shape"], triples, itemsize)
    if rng.random() < 0.2 and destinations:
        larger, triples = random_slice(rng, result)
        chain["into"] = {"shape": larger, "ops": [["slice", triples]]}
        if any(step > 1 for _, _, step in triples):
            chain["written_bytes"] = bytes_touched(larger, triples, itemsize)
    return chain


def random_permutation(rng: random.Random, rank: int, size: float) -> dict[str, Any]:
    """A transposition of float32 that has about `size` bytes."""
    weights = [rng.uniform(0.6, 1.4) for _ in range(rank)]
    shape = [round((size / 4) ** (weight / sum(weights))) for weight in weights]
    while (order := rng.sample(range(rank), rank)) == list(range(rank)):
        pass
    return {"dtype": "float32", "shape": shape, "ops": [["permute", order]]}


def sweep(seed: int, count: int, low: float, high: float, destinations: bool) -> list[Any]:
    return [
        {
            "name": f"{seed}-{i:03}",
            **random_chain(random.Random(f"{seed} {i}"), low, high, destinations),
        }
        for i in range(count)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int, nargs="?", default=random.randrange(10**6))
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--megabytes", type=float, nargs=2, default=[32, 128])
    parser.add_argument("--permutations", type=int, default=30, help="of ranks 2 to 6, at 200 MB")
    options = parser.parse_args()
    low, high = (size * 1e6 for size in options.megabytes)
    chains = sweep(options.seed, options.count, low, high, True)
    for i in range(options.permutations):
        chain = random_permutation(random.Random(f"{options.seed} p{i}"), 2 + i % 5, 200e6)
        chains.append({"name": f"{options.seed}-p{i:02}", **chain})
    print("[\n" + ",\n".join(map(json.dumps, chains)) + "\n]")
