"""Converting an array to Zarr on a Dask cluster whose workers share a file system."""

import itertools
import json
import math
import os
import re
import shutil
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dask

from plica import _core, _files
from plica._core import Tensor

__all__ = ["convert"]

_DOCUMENTS = ("zarr.json", ".zarray", ".zattrs")


def convert(
    source: _files.Path,
    target: _files.Path,
    step: Callable[[Tensor], Tensor] | None = None,
    *,
    chunks: Sequence[int],
    shards: Sequence[int] | None = None,
    member: str | None = None,
    compress: bool | str | None = None,
    zarr_format: int = 3,
    memory: int | str = 256 << 20,
    tasks: int = 16,
) -> None:
    """Saves `step` of the array in `source`, or of its `member`, as the Zarr array `target`.

    Each of about `tasks` tasks opens the source itself, and writes whole chunks or shards in
    `memory` bytes. They run on Dask's current scheduler. The old store stays whole until the new
    one is. The other options are those of `plica.save`.

    >>> import plica.dask
    >>> plica.save("in.zarr", plica.arange(24).reshape(2, 3, 4))
    >>> plica.dask.convert("in.zarr", "out.zarr", lambda x: x.permute(2, 0, 1), chunks=(1, 2, 3))
    >>> plica.load("out.zarr")[1].tolist()
    [[1, 5, 9], [13, 17, 21]]
    """
    reading = (os.path.join(os.getcwd(), os.fsdecode(source)), member, step)
    x = _opened(*reading)
    for sizes in (chunks, shards):
        if sizes is not None and (len(sizes) != x.ndim or any(n < 1 and n != -1 for n in sizes)):
            raise ValueError(
                f"convert: {tuple(sizes)} cannot cut the shape {x.shape}; "
                "give a positive size, or -1, for each axis"
            )
    chunks = [max(size, 1) if n == -1 else n for n, size in zip(chunks, x.shape, strict=True)]
    if shards is not None:
        whole = [max(-(-size // n), 1) * n for n, size in zip(chunks, x.shape, strict=True)]
        shards = [size if n == -1 else n for n, size in zip(shards, whole, strict=True)]
    options: dict[str, Any] = {"chunks": chunks, "shards": shards, "compress": compress}
    options |= {"zarr_format": zarr_format, "memory": memory}

    def fill(folder: bytes) -> None:
        store = Path(os.fsdecode(folder))
        (store / "parts").mkdir()
        write = dask.delayed(_write_block, pure=False)
        blocks = _blocks(x, shards or chunks, tasks)
        documents = dask.compute(*(write(reading, block, store, options) for block in blocks))[0]
        shutil.rmtree(store / "parts")
        # Those describe the first block.
        axes = [name or f"dim_{i}" for i, name in enumerate(_core._axes_of(x))]
        for name, document in documents.items():
            if name != ".zattrs":
                document["shape"] = list(x.shape)
            if axes and name != ".zarray":
                document["_ARRAY_DIMENSIONS" if name == ".zattrs" else "dimension_names"] = axes
            (store / name).write_text(json.dumps(document, indent=2))

    _core._build_zarr(target, zarr_format, fill)


def _opened(path: str, member: str | None, step: Callable[[Tensor], Tensor] | None) -> Tensor:
    x = _files.open(path)
    if isinstance(x, Tensor) != (member is None):
        remedy = "name one of its arrays as" if member is None else "it is one array, so give no"
        raise ValueError(f"convert {path!r}: {remedy} `member`")
    array: Tensor = x if member is None else x[member]
    return array if step is None else step(array)


def _blocks(x: Tensor, unit: Sequence[int], tasks: int) -> list[tuple[range, ...]]:
    """Cuts the source's outer axes first, so that few tasks need the same chunk of it."""
    strides = x.strides or range(x.ndim, 0, -1)
    cuts = [[range(size)] for size in x.shape]
    for axis in sorted(range(x.ndim), key=lambda axis: -abs(strides[axis])):
        size, wanted = x.shape[axis], max(-(-tasks // math.prod(map(len, cuts))), 1)
        length = max(-(-size // (unit[axis] * wanted)), 1) * unit[axis]
        cuts[axis] = [range(i, min(i + length, size)) for i in range(0, max(size, 1), length)]
    return list(itertools.product(*cuts))


def _write_block(
    reading: tuple[Any, ...], block: Sequence[range], store: Path, options: dict[str, Any]
) -> dict[str, Any]:
    """Saves the block as a store of its own, and moves its files. So a task may run twice."""
    part = store / "parts" / f"{uuid.uuid4().hex}.zarr"
    key = (*(slice(each.start, each.stop) for each in block), ...)
    _files.save(part, _opened(*reading)[key], **options)
    unit = options["shards"] or options["chunks"]
    for file in [path for path in part.rglob("*") if path.is_file()]:
        if file.name in _DOCUMENTS:
            continue
        firsts = (each.start // size for each, size in zip(block, unit, strict=True))
        words = re.split(r"(\d+)", str(file.relative_to(part)))
        words[1::2] = [str(int(number) + next(firsts, 0)) for number in words[1::2]]
        place = store / "".join(words)
        place.parent.mkdir(parents=True, exist_ok=True)
        file.replace(place)
    found = [name for name in _DOCUMENTS if (part / name).exists()]
    return {name: json.loads((part / name).read_bytes()) for name in found}
