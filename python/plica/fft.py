"""The Array API standard's Fourier transforms. They call NumPy's, on the CPU and at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from plica import _core
from plica._bridge import by_numpy
from plica._core import Device, DType, Tensor

__all__ = ["fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft"]
__all__ += ["irfft", "irfftn", "rfft", "rfftfreq", "rfftn"]

Operand = Tensor | ArrayLike
Norm = Literal["backward", "ortho", "forward"] | None
Ints = Sequence[int] | None


def _along(function: Any, x: Operand, n: int | None, axis: int, norm: Norm) -> Tensor:
    result: Tensor = by_numpy(function, x, n=n, axis=axis, norm=norm)
    return result


def _over(function: Any, x: Operand, s: Ints, axes: Ints, norm: Norm) -> Tensor:
    last = range(-len(s), 0) if s is not None and axes is None else axes
    result: Tensor = by_numpy(function, x, s=s, axes=last, norm=norm)
    return result.copy() if last is not None and not last else result  # That would be `x` itself.


def fft(x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The discrete Fourier transform along an axis, cut or padded to `n` first."""
    return _along(np.fft.fft, x, n, axis, norm)


def ifft(x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `fft`."""
    return _along(np.fft.ifft, x, n, axis, norm)


def rfft(x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The frequencies from 0 on of the transform of real numbers."""
    return _along(np.fft.rfft, x, n, axis, norm)


def irfft(x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The `n` real numbers whose `rfft` is `x`."""
    return _along(np.fft.irfft, x, n, axis, norm)


def hfft(x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The real transform of a Hermitian signal, of which `x` is the first half."""
    return _along(np.fft.hfft, x, n, axis, norm)


def ihfft(x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `hfft`."""
    return _along(np.fft.ihfft, x, n, axis, norm)


def fftn(x: Operand, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Tensor:
    """`fft` over several axes, or all."""
    return _over(np.fft.fftn, x, s, axes, norm)


def ifftn(x: Operand, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Tensor:
    """`ifft` over several axes, or all."""
    return _over(np.fft.ifftn, x, s, axes, norm)


def rfftn(x: Operand, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Tensor:
    """`rfft` over several axes, or all."""
    return _over(np.fft.rfftn, x, s, axes, norm)


def irfftn(x: Operand, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Tensor:
    """`irfft` over several axes, or all."""
    return _over(np.fft.irfftn, x, s, axes, norm)


def fftfreq(
    n: int,
    /,
    d: float = 1.0,
    *,
    dtype: DType | DTypeLike | None = None,
    device: Device | str | None = None,
) -> Tensor:
    """The frequencies of `fft` for `n` samples that lie `d` apart."""
    return _core.asarray(np.fft.fftfreq(n, d), dtype, device=device)


def rfftfreq(
    n: int,
    /,
    d: float = 1.0,
    *,
    dtype: DType | DTypeLike | None = None,
    device: Device | str | None = None,
) -> Tensor:
    """Those of `rfft`."""
    return _core.asarray(np.fft.rfftfreq(n, d), dtype, device=device)


def _shifted(x: Tensor, axes: int | Ints, direction: int) -> Tensor:
    which = range(x.ndim) if axes is None else axes if isinstance(axes, Sequence) else [axes]
    return x.roll([direction * (x.shape[axis] // 2) for axis in which], which)


def fftshift(x: Operand, /, axes: int | Ints = None) -> Tensor:
    """A pending tensor with frequency 0 in the middle of these axes, or of all."""
    return _shifted(_core.asarray(x), axes, 1)


def ifftshift(x: Operand, /, axes: int | Ints = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shifted(_core.asarray(x), axes, -1)
