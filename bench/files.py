"""Times and checks the command from file to file. Usage: files.py PLICA FOLDER [SUITE]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

ROUNDS = 5
COPY = 'cp --reflink=never "$0" "$1" && sync "$1"'
GPT2_STEPS = "--select h.*.{attn,mlp}.c_*.weight --permute 1,0 --select * --cast bfloat16"
# It prints its own time, which leaves out the imports.
GPT2_SCRIPT = """
import os, re, sys, time, torch
from safetensors.torch import load_file, save_file

start = time.perf_counter()
tensors = load_file(sys.argv[1])
for name, x in tensors.items():
    x = x.T if re.fullmatch(r"h.*(attn|mlp).c_.*weight", name) else x
    tensors[name] = x.to(torch.bfloat16).contiguous()
save_file(tensors, sys.argv[2], {"format": "pt"})
if len(sys.argv) > 3:
    os.fsync(os.open(sys.argv[2], os.O_RDONLY))
print(time.perf_counter() - start)
"""
PICKLE_SCRIPT = """
import os, sys, time, torch
from safetensors.torch import save_file

start = time.perf_counter()
save_file(torch.load(sys.argv[1]), sys.argv[2], {"format": "pt"})
if len(sys.argv) > 3:
    os.fsync(os.open(sys.argv[2], os.O_RDONLY))
print(time.perf_counter() - start)
"""

Line = list[str | Path]


def measure(line: Line) -> tuple[float, float]:
    """The seconds and the peak resident MiB of a command."""
    start = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *line], capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    return float(result.stdout or seconds), int(result.stderr.split()[-1]) / 1024


def race(title: str, lines: dict[str, Line], output: Path, prepare: Callable[[], None]) -> None:
    """Prints medians. The first line runs last, so that `output` is its own."""
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in lines}
    for _ in range(ROUNDS):
        for name, line in reversed(lines.items()):
            output.unlink(missing_ok=True)
            os.sync()
            prepare()
            results[name].append(measure(line))
    print(title)
    for name, each in results.items():
        times, peaks = zip(*each, strict=True)
        spread = f"({min(times):.2f} to {max(times):.2f})"
        print(f"  {name:20}{statistics.median(times):7.2f} s {spread:18}{max(peaks):6.0f} MiB")


def gpt2(plica: str, folder: Path) -> None:
    import torch
    from safetensors.torch import load_file

    source = hf_hub_download("openai-community/gpt2", "model.safetensors")
    output, expected = folder / "out.safetensors", folder / "expected.safetensors"
    script: Line = [sys.executable, "-c", GPT2_SCRIPT, source]
    lines: dict[str, Line] = {
        "plica": [plica, "convert", source, output, *GPT2_STEPS.split()],
        "PyTorch": [*script, output],
        "PyTorch, flushed": [*script, output, "flush"],
    }
    measure([*script, expected])
    race("GPT-2, transposed and cast", lines, output, lambda: None)
    ours, theirs = load_file(output), load_file(expected)
    if ours.keys() != theirs.keys() or not all(
        torch.equal(x.view(torch.int16), theirs[name].view(torch.int16)) for name, x in ours.items()
    ):
        sys.exit("plica's checkpoint differs from PyTorch's")


def pickled(plica: str, folder: Path) -> None:
    import torch
    from safetensors.torch import load_file

    source, output = folder / "pytorch_model.bin", folder / "out.safetensors"
    weights = {f"layer.{i}.weight": torch.randn(2048, 2048) for i in range(64)}
    torch.save(weights, source)
    script: Line = [sys.executable, "-c", PICKLE_SCRIPT, source, output]
    lines: dict[str, Line] = {
        "plica": [plica, "convert", source, output],
        "PyTorch": script,
        "PyTorch, flushed": [*script, "flush"],
        "cp and sync": ["sh", "-c", COPY, source, output],
    }
    race("1 GiB from .bin to safetensors", lines, output, lambda: None)
    ours = load_file(output)
    if ours.keys() != weights.keys() or not all(ours[key].equal(weights[key]) for key in ours):
        sys.exit("plica's checkpoint differs from PyTorch's")


def transpose(plica: str, folder: Path) -> None:
    source, output = folder / "in.npy", folder / "out.npy"
    rows, columns = 25013, 30011
    np.save(source, np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns))
    lines: dict[str, Line] = {
        "plica": [plica, "convert", source, output, "--permute", "1,0", "--memory", "256MiB"],
        "cp and sync": ["sh", "-c", COPY, source, output],
    }

    def forget_source() -> None:
        with source.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    race("3 GB transposed, from the system's cache", lines, output, lambda: None)
    race("3 GB transposed, from the disk", lines, output, forget_source)
    first = np.arange(rows, dtype=np.uint32) * columns
    result = np.load(output, mmap_mode="r")
    if len(result) != columns or any((row != first + i).any() for i, row in enumerate(result)):
        sys.exit("the transpose is wrong")


if __name__ == "__main__":
    for suite in [gpt2, pickled, transpose]:
        if sys.argv[3:] not in ([], [suite.__name__]):
            continue
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as temporary:
            suite(sys.argv[1], Path(temporary))
