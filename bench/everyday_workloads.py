"""Everyday array work, one or a few calls each: name -> (inputs as (shape, dtype), function).

A shape is a function of n, the number of elements, and s, its square root. Each workload runs at
n = 1,024, 65,536, 1,048,576 and 16,777,216. Floats lie in [0.5, 1.5), integers in [1, 120), one
bool in ten is true, and an "index" is an int64 below s. Each result is made row-major memory.
"""

from collections.abc import Callable
from typing import Any

Input = tuple[Callable[[int, int], tuple[int, ...]], str]


def flat(dtype: str) -> Input:
    return (lambda n, s: (n,), dtype)


def square(dtype: str) -> Input:
    return (lambda n, s: (s, s), dtype)


def narrow(dtype: str, width: int) -> Input:
    return (lambda n, s: (n // width, width), dtype)


def row(dtype: str) -> Input:
    return (lambda n, s: (s,), dtype)


F32, F64 = "float32", "float64"
WORKLOADS: dict[str, tuple[list[Input], Callable[..., Any]]] = {
    "add": ([flat(F32)] * 2, lambda xp, a, b: a + b),
    "axpy": ([flat(F64)] * 2, lambda xp, a, b: 2.5 * a + b),
    "add_row": ([square(F32), row(F32)], lambda xp, a, b: a + b),
    "add_bytes": ([flat("uint8")] * 2, lambda xp, a, b: a + b),
    "half_multiply": ([flat("float16")] * 2, lambda xp, a, b: a * b),
    "complex_multiply": ([flat("complex64")] * 2, lambda xp, a, b: a * b),
    "complex_abs": ([flat("complex64")], lambda xp, a: xp.abs(a)),
    "compare": ([flat(F32)], lambda xp, a: a > 1),
    "where": ([flat(F32)] * 2, lambda xp, a, b: xp.where(a > b, a, 0.5 * b)),
    "clip": ([flat(F32)], lambda xp, a: xp.clip(a, 0.7, 1.2)),
    "exp": ([flat(F32)], lambda xp, a: xp.exp(a)),
    "log_double": ([flat(F64)], lambda xp, a: xp.log(a)),
    "sin": ([flat(F32)], lambda xp, a: xp.sin(a)),
    "gamma_curve": ([flat(F32)], lambda xp, a: a**2.2),
    "atan2": ([flat(F32)] * 2, lambda xp, a, b: xp.atan2(a, b)),
    "divide_ints": ([flat("int32")], lambda xp, a: a // 7),
    "to_half": ([flat(F32)], lambda xp, a: xp.astype(a, xp.float16)),
    "to_bytes": ([flat(F32)], lambda xp, a: xp.astype(a * 100, xp.uint8)),
    "sum": ([flat(F32)], lambda xp, a: xp.sum(a)),
    "sum_bytes": ([flat("uint8")], lambda xp, a: xp.sum(a)),
    "sum_rows": ([square(F32)], lambda xp, a: xp.sum(a, axis=1)),
    "sum_triples": ([narrow(F32, 3)], lambda xp, a: xp.sum(a, axis=1)),
    "max": ([flat(F32)], lambda xp, a: xp.max(a)),
    "std": ([flat(F64)], lambda xp, a: xp.std(a)),
    "argmax": ([flat(F32)], lambda xp, a: xp.argmax(a)),
    "argmax_rows": ([square(F32)], lambda xp, a: xp.argmax(a, axis=1)),
    "count_true": ([flat("bool")], lambda xp, a: xp.count_nonzero(a)),
    "any_nan": ([flat(F32)], lambda xp, a: xp.any(xp.isnan(a))),
    "running_sum": ([flat(F64)], lambda xp, a: xp.cumulative_sum(a)),
    "running_sum_down": ([square(F32)], lambda xp, a: xp.cumulative_sum(a, axis=0)),
    "take_rows": ([square(F32), row("index")], lambda xp, a, i: xp.take(a, i, axis=0)),
    "take_columns": ([square(F32), row("index")], lambda xp, a, i: xp.take(a, i, axis=1)),
    "look_up": ([row(F32), flat("index")], lambda xp, table, i: table[i]),
    "concat": ([square(F32)] * 2, lambda xp, a, b: xp.concat([a, b], axis=1)),
    "stack_last": ([square("uint8")] * 3, lambda xp, *planes: xp.stack(planes, axis=-1)),
    "triu": ([square(F32)], lambda xp, a: xp.triu(a)),
    "arange": ([flat("uint8")], lambda xp, a: xp.arange(a.shape[0])),
}
