"""What pickles call to load themselves.

Users store pickles, so these functions' names and arguments must never change.
"""

from typing import Any, Literal

from plica import _core


def load(buffer: Any, dtype: str, shape: tuple[int, ...], order: Literal["C", "F"]) -> _core.Tensor:
    """The tensor whose little-endian elements lie in `buffer`."""
    return _core.unpickle(buffer, dtype, shape, order)


def load_dtype(name: str) -> _core.DType:
    return _core.empty(0, name).dtype


def load_device(name: str) -> _core.Device:
    return _core.Device(name)
