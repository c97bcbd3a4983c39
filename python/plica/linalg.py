"""The Array API standard's linear algebra, on the matrices in the last two axes.

Products, norms and traces are plica's own, and pending. Decompositions, and what needs one, call
NumPy's on the CPU and at once.
"""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, DTypeLike

from plica import _core
from plica._bridge import by_numpy
from plica._core import DType, Tensor, asarray, matmul, tensordot, vecdot
from plica._fuse import fuse
from plica._standard import isdtype, matrix_transpose

__all__ = ["LinAlgError", "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals"]
__all__ += ["eigvalsh", "inv", "matmul", "matrix_norm", "matrix_power", "matrix_rank"]
__all__ += ["matrix_transpose", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals"]
__all__ += ["tensordot", "trace", "vecdot", "vector_norm"]

Operand = Tensor | ArrayLike


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def _one(function: Any, *operands: Operand, **options: Any) -> Tensor:
    return cast(Tensor, by_numpy(function, *operands, **options))


def _complex(x: Tensor) -> Tensor:
    return x.astype(_core.result_type(x, _core.complex64), copy=False)


def _host(tolerance: float | Tensor | None) -> Any:
    return np.asarray(tolerance) if isinstance(tolerance, Tensor) else tolerance


def cholesky(x: Operand, /, *, upper: bool = False) -> Tensor:
    """The lower triangular L, or its conjugate transpose, of a positive definite `L @ L.H`."""
    return _one(np.linalg.cholesky, x, upper=upper)


def det(x: Operand, /) -> Tensor:
    """The determinant."""
    return _one(np.linalg.det, x)


def eig(x: Operand, /) -> EigResult:
    """The eigenvalues, and the eigenvectors as columns. Both are complex."""
    return EigResult(*map(_complex, by_numpy(np.linalg.eig, x)))


def eigvals(x: Operand, /) -> Tensor:
    """The eigenvalues, as complex numbers."""
    return _complex(_one(np.linalg.eigvals, x))


def eigh(x: Operand, /) -> EigResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns."""
    return EigResult(*by_numpy(np.linalg.eigh, x))


def eigvalsh(x: Operand, /) -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix."""
    return _one(np.linalg.eigvalsh, x)


def inv(x: Operand, /) -> Tensor:
    """The inverse."""
    return _one(np.linalg.inv, x)


def matrix_rank(x: Operand, /, *, rtol: float | Tensor | None = None) -> Tensor:
    """The number of singular values above `rtol` times the largest."""
    return asarray(_one(np.linalg.matrix_rank, x, rtol=_host(rtol)))


def pinv(x: Operand, /, *, rtol: float | Tensor | None = None) -> Tensor:
    """The pseudo-inverse, in which singular values up to `rtol` times the largest count as 0."""
    return _one(np.linalg.pinv, x, rtol=_host(rtol))


def qr(x: Operand, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Orthonormal columns, and an upper triangle, whose product is `x`."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f'qr: there is no mode {mode!r}; use "reduced" or "complete"')
    return QRResult(*by_numpy(np.linalg.qr, x, mode=mode))


def slogdet(x: Operand, /) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*by_numpy(np.linalg.slogdet, x))


def solve(x1: Operand, x2: Operand, /) -> Tensor:
    """The vector or the matrices `y` for which `x1 @ y` is `x2`.

    >>> plica.linalg.solve([[2.0, 0.0], [0.0, 4.0]], [1.0, 1.0]).tolist()
    [0.5, 0.25]
    """
    return _one(np.linalg.solve, x1, x2)


def svd(x: Operand, /, *, full_matrices: bool = True) -> SVDResult:
    """The singular value decomposition, `(U * S) @ Vh`."""
    return SVDResult(*by_numpy(np.linalg.svd, x, full_matrices=full_matrices))


def svdvals(x: Operand, /) -> Tensor:
    """The singular values, from the largest on."""
    return _one(np.linalg.svdvals, x)


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    """The cross product of the vectors of 3 along an axis."""
    a, b = (_core.moveaxis(each, axis, -1) for each in (x1, x2))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            f"cross: axis {axis} has sizes {a.shape[-1]} and {b.shape[-1]}; it needs 3"
        )
    with fuse():
        parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in [(1, 2), (2, 0), (0, 1)]]
        return _core.stack(parts, axis)


def diagonal(x: Operand, /, *, offset: int = 0) -> Tensor:
    """A view of a diagonal of each matrix."""
    return _core.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DType | DTypeLike | None = None) -> Tensor:
    """The sum of a diagonal of each matrix."""
    return diagonal(x, offset=offset).sum(-1, dtype=dtype)


def outer(x1: Operand, x2: Operand, /) -> Tensor:
    """The matrix of all products of the elements of two vectors."""
    a, b = asarray(x1), asarray(x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: the shapes are {a.shape} and {b.shape}; give two vectors")
    return a[:, None] * b


def matrix_power(x: Operand, n: int, /) -> Tensor:
    """The product of `n` times the matrix, or of its inverse."""
    base, n = asarray(x), operator.index(n)
    if base.ndim < 2 or base.shape[-1] != base.shape[-2]:
        raise LinAlgError(f"matrix_power: the shape is {base.shape}; give square matrices")
    if n == 0:
        return (
            _core.eye(base.shape[-1], dtype=base.dtype, device=base.device)
            .expand(base.shape)
            .copy()
        )
    result = base = inv(base) if n < 0 else base.astype(base.dtype)
    for bit in bin(abs(n))[3:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def _magnitudes(x: Operand) -> tuple[Tensor, DType]:
    """In a type that has room for their sums, and the type of a norm."""
    values = asarray(x)
    sizes = abs(
        values.astype(_core.float64) if isdtype(values.dtype, ("bool", "integral")) else values
    )
    return sizes.astype(_core.result_type(sizes, _core.float32), copy=False), sizes.dtype


def _largest(sizes: Tensor, axis: Any, keepdims: bool) -> Tensor:
    return (sizes.max if sizes.size else sizes.sum)(axis, keepdims=keepdims)


def vector_norm(
    x: Operand,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Tensor:
    """The norm of that order over these axes, or all.

    >>> plica.linalg.vector_norm([3, 4]).item()
    5.0
    """
    with fuse():
        sizes, dtype = _magnitudes(x)
        if ord == math.inf:
            norm = _largest(sizes, axis, keepdims)
        elif ord == -math.inf:
            norm = sizes.min(axis, keepdims=keepdims)
        elif ord == 0:
            norm = sizes.count_nonzero(axis, keepdims=keepdims)
        else:
            norm = (sizes**ord).sum(axis, keepdims=keepdims) ** (1 / ord)
        return norm.astype(dtype, copy=False)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Tensor:
    """The norm of that order. Orders 2, -2 and "nuc" need the singular values."""
    if (x := asarray(x)).ndim < 2:
        raise ValueError(f"matrix_norm: the shape is {x.shape}; give matrices, or use vector_norm")
    if ord in ("fro", None):
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if isinstance(ord, str) and ord == "nuc":
        norm = svdvals(x).sum(-1)
    elif ord in (2, -2):
        norm = vector_norm(svdvals(x), axis=-1, ord=ord * math.inf)
    elif ord in (1, -1, math.inf, -math.inf):
        lines = vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1)
        norm = vector_norm(lines, axis=-1, ord=ord * math.inf)
    else:
        raise ValueError(
            f'matrix_norm: there is no order {ord!r}; use "fro", "nuc", ±1, ±2 or ±inf'
        )
    return norm[..., None, None] if keepdims else norm
