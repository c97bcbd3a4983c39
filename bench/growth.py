"""Runs jobs at one size and at ten times that, and checks them. Usage: growth.py PLICA FOLDER

Time should grow as the job does, and peak memory no faster. Each run has a process of its own.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import plica

ROUNDS = 3
BATCH = 8 << 20  # Of float32, so 32 MB.

# A job prepares its data, and returns the work to time and a check of that work's result.
Prepared = tuple[Callable[[], Any], Callable[[Any], object]]


def numbers(*shape: int) -> Any:
    return np.random.default_rng(0).integers(0, 100, shape, np.uint8)


def equal_to(expected: Callable[[], Any]) -> Callable[[Any], object]:
    return lambda result: np.testing.assert_allclose(np.asarray(result), expected(), atol=1e-9)


def centred_rows(n: int) -> Prepared:
    a = numbers(n, 256).astype(np.float64)
    x = plica.asarray(a.copy())
    return lambda: [np.asarray(row) for row in x - x.mean(0)], equal_to(lambda: a - a.mean(0))


def running_rows(n: int) -> Prepared:
    a = numbers(n, 256).astype(np.float64)
    x = plica.asarray(a.copy())
    return (
        lambda: [np.asarray(row) for row in plica.cumulative_sum(x, axis=0)],
        equal_to(lambda: a.cumsum(0)),
    )


def stacked_sums(n: int) -> Prepared:
    a = numbers(n, 256).astype(np.float64)
    x = plica.asarray(a.copy())
    return lambda: plica.stack([x[i].sum() for i in range(n)]).copy(), equal_to(lambda: a.sum(1))


def batches_by_index(n: int) -> Prepared:
    a = numbers(n, 784)
    x = plica.asarray(a.copy())
    batches = np.random.default_rng(0).permutation(n).reshape(-1, 32)

    def work() -> list[float]:
        scaled = x.astype(plica.float32) / 255
        return [np.asarray(scaled[batch]).max(0).sum() for batch in batches]

    return work, equal_to(lambda: [(a[each] / np.float32(255)).max(0).sum() for each in batches])


def stacked_views(n: int) -> Prepared:
    def loop(t: Any) -> list[int]:
        sums = []
        for _ in range(n):
            t = t.reshape(50, 60).T.reshape(-1)
            sums.append(int(t.sum()))
        return [*sums, *t.tolist()]

    return lambda: loop(plica.arange(3000)), equal_to(lambda: loop(np.arange(3000)))


def means_of_batches(n: int) -> Prepared:
    def work() -> list[float]:
        means = [plica.full(BATCH, i, plica.float32).mean() for i in range(n)]
        return [float(each) for each in means]

    return work, equal_to(lambda: np.arange(n))


def with_file(
    n: int, work: Callable[[], object], expected: Callable[[Any, slice], Any]
) -> Prepared:
    """The work makes b.npy from a.npy, which has `n` rows."""
    block = numbers(1000, 1000).astype(np.float32)
    plica.save("a.npy", plica.asarray(block).expand((n // 1000, 1000, 1000)).reshape(n, 1000))

    def check(_: object) -> None:
        a, b = np.load("a.npy", "r"), np.load("b.npy", "r")
        assert b.shape == a.shape
        for rows in (slice(0, 10), slice(n - 10, n)):
            np.testing.assert_array_equal(b[rows], expected(a, rows))

    return work, check


def long_conversion(n: int) -> Prepared:
    steps = ["--scale", "-1", "--shift", "3"] * 19 + ["--scale", "2", "--shift", "1"]
    line = [sys.argv[1], "convert", "a.npy", "b.npy", "--memory", "16MiB", *steps]

    def work() -> None:
        peak = subprocess.run(["time", "-f", "%M", *line], capture_output=True, check=True).stderr
        Path("peak").write_bytes(peak)

    return with_file(n, work, lambda a, rows: (3 - a[rows]) * 2 + 1)


def saved_running_sum(n: int) -> Prepared:
    def work() -> None:
        plica.save("b.npy", plica.cumulative_sum(plica.open("a.npy"), axis=0), memory=16 << 20)

    return with_file(n, work, lambda a, rows: a[: rows.stop].cumsum(0)[rows])


def saved_take(n: int) -> Prepared:
    order = np.random.default_rng(0).permutation(n)
    return with_file(
        n,
        lambda: plica.save("b.npy", plica.open("a.npy")[order], memory=16 << 20),
        lambda a, rows: a[order[rows]],
    )


JOBS: dict[str, tuple[Callable[[int], Prepared], int]] = {
    "rows of x - x.mean(0)": (centred_rows, 2000),
    "rows of a running sum": (running_rows, 2000),
    "stack of row sums": (stacked_sums, 1000),
    "batches by index": (batches_by_index, 6400),
    "reshape, transpose, sum": (stacked_views, 10),
    "means of 32 MB batches": (means_of_batches, 4),
    "convert, 40 steps, 16 MiB": (long_conversion, 8000),
    "save a running sum, 16 MiB": (saved_running_sum, 8000),
    "save a take, 16 MiB": (saved_take, 8000),
}


def resident(field: str) -> int:
    """In KiB."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def run_here(title: str, n: int) -> None:
    """Prints the seconds, and the KiB that the work adds at its peak, or that its command has."""
    work, check = JOBS[title][0](n)
    plica.empty_pool()
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = resident("VmRSS"), time.perf_counter()
    result = work()
    seconds, peak = time.perf_counter() - start, resident("VmHWM") - before
    check(result)
    print(seconds, Path("peak").read_text() if Path("peak").exists() else peak)


def measure(title: str, n: int) -> tuple[float, float]:
    """The least seconds and the most MiB."""
    line = [sys.executable, Path(__file__).resolve(), Path(sys.argv[1]).resolve(), title, str(n)]
    runs = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
            runs.append(
                [*map(float, subprocess.check_output([*map(str, line)], cwd=folder).split())]
            )
    return min(each[0] for each in runs), max(each[1] for each in runs) / 1024


def main() -> None:
    columns = ["n", "ms at n", "ms at 10 n", "ratio", "MiB at n", "MiB at 10 n"]
    print(" " * 28 + "".join(f"{each:>13}" for each in columns))
    for title, (_, n) in JOBS.items():
        (short, low), (long, high) = measure(title, n), measure(title, 10 * n)
        times = f"{short * 1e3:13.1f}{long * 1e3:13.1f}{long / short:12.1f}x"
        print(f"{title:28}{n:13}{times}{low:13.0f}{high:13.0f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 4:
        run_here(sys.argv[2], int(sys.argv[3]))
    else:
        main()
