"""Seeded random tensors, which are pending and the same on every device and thread count.

The methods are named as NumPy's, but the values are not NumPy's.

>>> rng = plica.random.default_rng(0)
>>> rng.integers(1, 7, 5).shape
(5,)
"""

from __future__ import annotations

import secrets
import threading
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from plica import _core
from plica._core import Device, DType, Tensor

__all__ = ["Generator", "default_rng"]

Size = int | Sequence[int] | None
Operand = Tensor | ArrayLike


class Generator:
    """Each element is a function of the seed and a counter. Without a seed, it gets a fresh one."""

    def __init__(self, seed: int | None = None, *, device: Device | str = "cpu") -> None:
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 1 << 64):
            raise ValueError(f"Generator: the seed is {seed!r}; use an integer from 0 to 2**64 - 1")
        self.__setstate__((secrets.randbits(64) if seed is None else int(seed), str(device), 0))

    def __getstate__(self) -> tuple[int, str, int]:
        return self._own.seed, str(self._own.device), self._own.counter

    def __setstate__(self, state: tuple[int, str, int]) -> None:
        self._own = _core._Generator(*state)
        self._lock = threading.RLock()

    def random(self, size: Size = None, dtype: DType | DTypeLike = _core.float64) -> Tensor:
        """Floats from 0 up to but not including 1."""
        with self._lock:
            return self._own.uniform(() if size is None else size, dtype)

    def standard_normal(
        self, size: Size = None, dtype: DType | DTypeLike = _core.float64
    ) -> Tensor:
        """Floats with mean 0 and variance 1."""
        with self._lock:
            return self._own.normal(() if size is None else size, dtype)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Size = None,
        *,
        dtype: DType | DTypeLike = _core.float64,
    ) -> Tensor:
        """Floats between the two, which broadcast."""
        first, last, shape = self._parameters(low, high, size, dtype)
        return first + (last - first) * self.random(shape, dtype)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Size = None,
        *,
        dtype: DType | DTypeLike = _core.float64,
    ) -> Tensor:
        """Floats with that mean and standard deviation, which broadcast."""
        mean, deviation, shape = self._parameters(loc, scale, size, dtype)
        if _core.any(_core.asarray(scale) < 0):
            raise ValueError("normal: the scale is negative; use 0 or more")
        return mean + deviation * self.standard_normal(shape, dtype)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: DType | DTypeLike = _core.int64,
        endpoint: bool = False,
    ) -> Tensor:
        """Integers from `low` up to `high`, or from 0 up to `low`."""
        first, end = (0, low) if high is None else (low, high)
        if end == 1 << 64 and not endpoint:
            end, endpoint = end - 1, True
        with self._lock:
            return self._own.integers(first, end, () if size is None else size, dtype, endpoint)

    def permutation(self, x: int | Operand, axis: int = 0) -> Tensor:
        """The numbers below `x`, or the slices of `x` along an axis, in a random order."""
        values = _core.asarray(x, device=self._own.device)
        with self._lock:
            order = self._own.permutation(values.shape[axis] if values.ndim else values)
        return _core.take(values, order, axis) if values.ndim else order

    def _parameters(
        self, a: Operand, b: Operand, size: Size, dtype: Any
    ) -> tuple[Tensor, Tensor, Size]:
        first, second = (_core.asarray(each, dtype, device=self._own.device) for each in (a, b))
        shape = _core.broadcast_shapes(first.shape, second.shape) if size is None else size
        return first.expand(shape), second.expand(shape), shape


def default_rng(seed: int | None = None, *, device: Device | str = "cpu") -> Generator:
    """`Generator(seed, device=device)`, under NumPy's name."""
    return Generator(seed, device=device)
