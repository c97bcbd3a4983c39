"""What pickles call to load themselves.

Users store pickles, so these functions' names and arguments must never change.
"""

import errno
from typing import Any, Literal

from plica import _core


def load(buffer: Any, dtype: str, shape: tuple[int, ...], order: Literal["C", "F"]) -> _core.Tensor:
    """The tensor whose little-endian elements lie in `buffer`."""
    return _core._unpickle(buffer, dtype, shape, order)


def load_dtype(name: str) -> _core.DType:
    return _core.empty(0, name).dtype


def load_device(name: str) -> _core.Device:
    return _core.Device(name)


def load_dim(operation: str, *operands: Any) -> _core.Dim | int:
    """A "variable" from its name and bounds, or one of + * / // % min max on the operands."""
    return _core._unpickle_dim(operation, *operands)


def load_pattern(pattern: str, sizes: dict[str, int]) -> _core.Transform:
    return _core.Transform(pattern, **sizes)


def load_transform(
    shape: Any,
    steps: Any,
    stated_shape: Any,
    requirements: Any,
    pattern: str,
    sizes: dict[str, int],
) -> _core.Transform:
    """A step is a name, axes and sizes. A requirement is a variable, and what stands for it."""
    return _core._unpickle_transform(shape, steps, stated_shape, requirements, pattern, sizes)


def load_archive(path: str, how: str, options: dict[str, Any], stamp: str) -> Any:
    """What "load" or "open" gives, if the files are still those that the stamp stands for."""
    from plica import _files

    archive = {"load": _files.load, "open": _files.open}[how](path, **options)
    if not isinstance(archive, _files.Archive) or archive._members.stamp() != stamp:
        raise OSError(
            errno.ESTALE,
            f"unpickle: {path!r} has changed since the archive was opened; "
            "pickle dict(archive) to keep the values",
        )
    return archive


def load_edited_archive(
    source: tuple[Any, ...], deleted: list[str], assigned: dict[str, Any], metadata: dict[str, str]
) -> Any:
    """What `load_archive` gives for `source`, after those edits."""
    archive = load_archive(*source)
    for name in deleted:
        if name in archive:
            del archive[name]
    archive.update(assigned)
    archive.metadata = metadata
    return archive
