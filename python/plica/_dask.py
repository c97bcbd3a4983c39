"""Transforms on Dask arrays.

Consecutive reshapes, permutations, flips and broadcasts are one task for each chunk. A pad may
lead them. Dask makes views of the other steps.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from plica import _core
from plica._fuse import fuse

Shape = tuple[int, ...]


class Step(NamedTuple):
    move: str
    axes: Shape
    sizes: Shape
    shape: Shape  # Of the result.


@dataclass(frozen=True)
class Lead:
    """An axis that is cut where the input's `axis` is, into pieces `scale` times as long."""

    axis: int
    scale: Fraction = Fraction(1)
    flipped: bool = False


Leads = list[Lead | None]


def apply(x: Any, steps: Sequence[tuple[str, Shape, Shape, Shape]]) -> Any:
    if isinstance(x._meta, np.ma.MaskedArray):
        raise TypeError("Transform: the chunks are MaskedArrays; use dask.array.ma.filled() first")
    if type(x._meta) is not np.ndarray:
        raise TypeError(f"Transform: the chunks are {type(x._meta).__name__}; make them NumPy's")
    _core.asarray(x._meta)  # It refuses the types that plica lacks.
    shape = steps[-1][3] if steps else x.shape
    run: list[Step] = []
    for step in itertools.starmap(Step, steps):
        if x.size == 0 or 0 in step.shape:
            return da.zeros(shape, dtype=x.dtype, chunks="auto" if all(shape) else -1)
        if step.move in ("splice", "permute", "flip", "expand"):
            run.append(step)
            continue
        x = _chunkwise(x, run) if run else x
        x, run = (x, [step]) if step.move == "pad" else (_viewed(x, step), [])
    return _chunkwise(x, run) if x.size else x


def _pairs(sizes: Shape) -> list[tuple[int, int]]:
    return list(zip(sizes[::2], sizes[1::2], strict=False))


def _viewed(x: Any, step: Step) -> Any:
    move, axes, sizes, _ = step
    if move == "shrink":
        return x[tuple(itertools.starmap(slice, _pairs(sizes)))]
    if move == "step":
        return x[tuple(slice(None, None, each) for each in sizes)]
    if dask.config.get("array.query-planning", False):  # Dask then has neither of the next two.
        return _chunkwise(x, [step])
    if move == "diagonal":
        return da.diagonal(x, sizes[0], *axes)
    if move == "window":
        slide = da.lib.stride_tricks.sliding_window_view
        windows = slide(x, sizes[0], axes[0], automatic_rechunk=False)
        return windows[(slice(None),) * axes[0] + (slice(None, None, sizes[1]),)]
    return _chunkwise(x, [step])  # A pushed view may read anywhere, so it gets one chunk.


def _reshaped(leads: Leads, before: Shape, after: Shape) -> Leads:
    """In a group of axes that split or merge, only the outermost can stay in pieces."""
    result: Leads = [None] * len(after)
    starts = {math.prod(after[:i]): i for i, size in enumerate(after) if size > 1}
    for i, lead in enumerate(leads):
        j = starts.get(math.prod(before[:i]))
        if lead and before[i] > 1 and j is not None:
            result[j] = replace(lead, scale=lead.scale * Fraction(after[j], before[i]))
    return result


def _follow(shape: Shape, steps: list[Step]) -> list[Leads]:
    """The leads before each step, and after the last."""
    history: list[Leads] = [[Lead(i) if size > 1 else None for i, size in enumerate(shape)]]
    for move, axes, _, after in steps:
        leads = history[-1]
        if move == "splice":
            leads = _reshaped(leads, shape, after)
        elif move == "permute":
            leads = [leads[axis] for axis in axes]
        elif move == "flip":
            leads = [
                replace(lead, flipped=not lead.flipped) if lead and i in axes else lead
                for i, lead in enumerate(leads)
            ]
        elif move == "window":
            leads = [None if i == axes[0] else lead for i, lead in enumerate([*leads, None])]
        elif move == "diagonal":
            leads = [*(lead for i, lead in enumerate(leads) if i not in axes), None]
        elif move == "push":
            leads = [None] * len(after)
        history.append(leads)
        shape = after
    return history


def _realigned(
    chunks: tuple[Shape, ...], pads: list[tuple[int, int]], history: list[Leads]
) -> list[list[int]]:
    """Where to cut each padded axis, its ends included, so that every piece splits evenly."""
    sizes = [sum(each) + sum(pad) for each, pad in zip(chunks, pads, strict=True)]
    units = list(sizes)
    merged = set()
    for lead in filter(None, history[-1]):
        scales = [
            each.scale for leads in history for each in leads if each and each.axis == lead.axis
        ]
        units[lead.axis] = math.lcm(*(scale.denominator for scale in scales))
        merged |= {lead.axis} if max(scales) > 1 else set()
    # What one axis gains by becoming whole, an axis that it merges into gives back.
    growth = math.prod(
        max(min(unit, sum(each)) / max(each), 1) for unit, each in zip(units, chunks, strict=True)
    )
    cuts = []
    for axis, (each, (before, after), unit) in enumerate(zip(chunks, pads, units, strict=True)):
        inner: Any = itertools.accumulate(each[:-1], initial=before)
        if axis in merged and growth >= 2:
            length = max(int(max(each) / growth) // unit, 1) * unit
            growth *= min(length / max(each), 1)
            inner = [
                cut
                for begin, end in itertools.pairwise(itertools.accumulate(each, initial=before))
                for cut in range(begin, end, length)
            ]
        rounded = {round(Fraction(cut, unit)) * unit for cut in inner if cut > before}
        cuts.append(
            [0, *sorted(cut for cut in rounded if before < cut < sizes[axis] - after), sizes[axis]]
        )
    return cuts


def _shape_of(piece: Sequence[int], leads: Leads, whole: Shape) -> Shape:
    return tuple(
        int(piece[lead.axis] * lead.scale) if lead else size
        for lead, size in zip(leads, whole, strict=True)
    )


def _moved(pads: list[tuple[int, int]], steps: list[Step], x: _core.Tensor) -> _core.Tensor:
    x = x.pad(pads) if any(map(any, pads)) else x
    for move, axes, sizes, shape in steps:
        if move == "push":
            x = _core.Transform(x.shape).push(_core.View(shape, sizes[1::2], sizes[-1]))(x)
        elif move == "window":
            x = x.window(axes[0], *sizes)
        elif move == "diagonal":
            x = x.diagonal(sizes[0], *axes)
        elif move in ("permute", "flip"):
            x = getattr(x, move)(axes)
        else:
            x = x.reshape(shape) if move == "splice" else x.expand(shape)
    return x


def _work_on_block(
    lengths: list[list[int]],
    pads: list[tuple[int, int]],
    steps: list[Step],
    history: list[Leads],
    flipped: list[int],
    chunk: Any,
    *numbers: Any,
) -> Any:
    """Along the `flipped` axes, the blocks and their elements come in reverse."""
    block = [
        len(each) - 1 - int(number[0]) if axis in flipped else int(number[0])
        for axis, (each, number) in enumerate(zip(lengths, numbers, strict=True))
    ]
    own_pads = [
        (pad[0] * (i == 0), pad[1] * (i == len(each) - 1))
        for pad, i, each in zip(pads, block, lengths, strict=True)
    ]
    piece = [each[i] for each, i in zip(lengths, block, strict=True)]
    own_steps = [
        step._replace(shape=_shape_of(piece, after, step.shape))
        for step, after in zip(steps, history[1:], strict=True)
    ]
    with fuse():
        return np.asarray(
            _moved(own_pads, own_steps, _core.asarray(chunk).flip(flipped)).contiguous()
        )


def _chunkwise(x: Any, steps: list[Step]) -> Any:
    """Only the first step may pad."""
    pads, shape = [(0, 0)] * x.ndim, x.shape
    if steps and steps[0].move == "pad":
        pads, shape, steps = _pairs(steps[0].sizes), steps[0].shape, steps[1:]
    history = _follow(shape, steps)
    leads, shape = history[-1], steps[-1].shape if steps else shape
    cuts = _realigned(x.chunks, pads, history)
    lengths = [np.diff(each).tolist() for each in cuts]
    inner = [
        np.clip(np.subtract(each, pad[0]), 0, size)
        for each, pad, size in zip(cuts, pads, x.shape, strict=True)
    ]
    x = x.rechunk(tuple(tuple(np.diff(each).tolist()) for each in inner))
    flipped = [lead.axis for lead in leads if lead and lead.flipped and x.numblocks[lead.axis] > 1]
    if flipped:
        x = x[tuple(slice(None, None, -1 if axis in flipped else 1) for axis in range(x.ndim))]

    # The result's axes are labelled by those that lead them, or else anew.
    labels = [lead.axis if lead else x.ndim + i for i, lead in enumerate(leads)]
    numbers = [(da.arange(count, chunks=1), (axis,)) for axis, count in enumerate(x.numblocks)]
    return da.blockwise(
        partial(_work_on_block, lengths, pads, steps, history, flipped),
        tuple(labels),
        *itertools.chain((x, tuple(range(x.ndim))), *numbers),
        token="plica",
        new_axes={
            label: size for label, size in zip(labels, shape, strict=True) if label >= x.ndim
        },
        adjust_chunks={
            lead.axis: tuple(
                int(n * lead.scale) for n in lengths[lead.axis][:: -1 if lead.flipped else 1]
            )
            for lead in filter(None, leads)
        },
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0,) * len(shape), x.dtype.newbyteorder("=")),
    )
