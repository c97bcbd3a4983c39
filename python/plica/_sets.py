"""Sorted and distinct elements, as results with named parts."""

from __future__ import annotations

from typing import NamedTuple

from numpy.typing import ArrayLike

from plica import _core
from plica._core import Tensor

__all__ = ["top_k", "unique_all", "unique_counts", "unique_inverse"]


class TopKResult(NamedTuple):
    values: Tensor
    indices: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


def top_k(x: Tensor | ArrayLike, k: int, /, axis: int = -1, *, largest: bool = True) -> TopKResult:
    """The `k` largest or smallest elements of each line in order, and their indices.

    >>> plica.top_k([3, 9, 1, 9], 2).indices.tolist()
    [1, 3]
    """
    return TopKResult(*_core._top_k(x, k, axis, largest))


def unique_counts(x: Tensor | ArrayLike, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    return UniqueCountsResult(*_core._unique_counts(x))


def unique_inverse(x: Tensor | ArrayLike, /) -> UniqueInverseResult:
    """`unique_values`, and the indices into them that give `x` back."""
    return UniqueInverseResult(*_core._unique_inverse(x))


def unique_all(x: Tensor | ArrayLike, /) -> UniqueAllResult:
    """`unique_values`, where each first occurs in the flattened `x`, the inverse and the counts."""
    return UniqueAllResult(*_core._unique_all(x))
