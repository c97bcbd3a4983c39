"""Times chunked files beside TensorStore, h5py and tifffile, and checks the results.

Usage: chunked.py FOLDER [PLANES]. Each contender runs in a new process, whose peak memory counts.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 3
LAYOUTS = {
    "time-last": ((1, 2, 0), (32, 32, 384)),
    "reslice": ((2, 0, 1), (4, 384, 1024)),
    "cubes": ((0, 1, 2), (64, 64, 64)),
}
READERS = {"in.zarr": "TensorStore", "in.h5": "h5py", "in.tif": "tifffile"}


def plane(number: int) -> Any:
    """A smooth picture under noise, which zstd packs to two thirds."""
    y, x = np.ogrid[:1024, :1024]
    noise = np.random.default_rng(number).integers(0, 32, (1024, 1024))
    return (2000 + 900 * np.sin(y / 90 + number / 50) * np.cos(x / 70) + noise).astype(np.uint16)


def store(path: str, **spec: Any) -> Any:
    import tensorstore

    place = {"driver": "file", "path": os.path.abspath(path)}
    return tensorstore.open({"driver": "zarr3", "kvstore": place, **spec}).result()


def new_store(path: str, shape: Any, chunks: Any) -> Any:
    grid = {"name": "regular", "configuration": {"chunk_shape": chunks}}
    codecs = [{"name": "zstd", "configuration": {"level": 3}}]
    metadata = {"shape": shape, "data_type": "uint16", "chunk_grid": grid, "codecs": codecs}
    return store(path, metadata=metadata, create=True)


def contend(who: str, work: str) -> None:
    """Prints the seconds and the peak MiB of one run."""
    module = __import__(who.lower())
    result: Any = None
    start = time.perf_counter()
    if work in LAYOUTS and who == "plica":
        order, chunks = LAYOUTS[work]
        x = module.open("in.zarr").permute(order)
        module.save("out.zarr", x, chunks=chunks, compress="zstd", memory=256 << 20)
    elif work in LAYOUTS:
        x = store("in.zarr").transpose(LAYOUTS[work][0])
        new_store("out.zarr", x.shape, LAYOUTS[work][1]).write(x).result()
    elif who == "plica":
        result = module.load(work)["x"] if work == "in.h5" else module.load(work)
    elif who == "h5py":
        result = module.File(work)["x"][...]
    else:
        result = (
            module.imread(work, maxworkers=2) if who == "tifffile" else store(work).read().result()
        )
    seconds = time.perf_counter() - start
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    if result is None:
        result = store("out.zarr").transpose(np.argsort(LAYOUTS[work][0]).tolist())
    numbers = [0, result.shape[0] // 3, result.shape[0] - 1]
    planes = np.asarray(result[numbers]) if work in LAYOUTS else np.asarray(result)[numbers]
    if not np.array_equal(planes, [plane(number) for number in numbers]):
        sys.exit(f"{who} is wrong on {work}")
    print(seconds, peak)


def race(work: str, contenders: list[str], rounds: int, repeats: int = 1) -> None:
    """Of the `repeats` runs in a row of each contender, the last counts."""
    runs: dict[str, list[list[float]]] = {who: [] for who in contenders}
    for who in contenders * rounds:
        shutil.rmtree("out.zarr", ignore_errors=True)
        os.sync()
        for _ in range(repeats):
            words = subprocess.check_output([sys.executable, __file__, "--one", who, work]).split()
        runs[who].append([float(word) for word in words])
    seconds = [statistics.median(run[0] for run in runs[who]) for who in contenders]
    cells = [
        f"{who} {took:.2f} s, {max(run[1] for run in runs[who]):.0f} MiB"
        for who, took in zip(contenders, seconds, strict=True)
    ]
    lead = f"{seconds[-1] / seconds[0]:.2f}x" if len(seconds) > 1 else ""
    print(f"{work:12}", *(f"{cell:32}" for cell in cells), lead, flush=True)


def main(folder: str, planes: int = 384) -> None:
    import plica

    with tempfile.TemporaryDirectory(dir=os.path.abspath(folder)) as place:
        os.chdir(place)
        source = new_store("in.zarr", (planes, 1024, 1024), (1, 1024, 1024))
        for number in range(planes):
            source[number] = plane(number)
        # TensorStore's memory grows with the volume, so a larger one is plica's alone.
        is_usual = planes == 384
        for work in LAYOUTS:
            race(
                work, ["plica", "TensorStore"] if is_usual else ["plica"], ROUNDS if is_usual else 1
            )
        if is_usual:
            plica.save("in.h5", {"x": plica.open("in.zarr")}, chunks=(1, -1, -1), compress="gzip:1")
            plica.save("in.tif", plica.open("in.zarr"), compress="zstd")
            for work, peer in READERS.items():
                race(work, ["plica", peer], ROUNDS)
            # A virtual machine may give free pages to its host, which makes them dear to touch.
            print("Each right after a run of its own:")
            race("in.zarr", ["plica", "TensorStore"], ROUNDS, repeats=2)


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        contend(*sys.argv[2:])
    else:
        main(sys.argv[1], *map(int, sys.argv[2:]))
