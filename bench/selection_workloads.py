"""Sorting, searching and selecting; same form and sizes as everyday_workloads.py."""

from collections.abc import Callable
from typing import Any

from everyday_workloads import F32, Input, flat, narrow, row, square

WORKLOADS: dict[str, tuple[list[Input], Callable[..., Any]]] = {
    "sort": ([flat(F32)], lambda xp, a: xp.sort(a, stable=False)),
    "sort_columns": ([square("float64")], lambda xp, a: xp.sort(a, axis=0, stable=False)),
    "sort_nines": ([narrow("uint8", 9)], lambda xp, a: xp.sort(a, axis=1)),
    "argsort": ([flat(F32)], lambda xp, a: xp.argsort(a, stable=True)),
    "argsort_rows": ([square("int32")], lambda xp, a: xp.argsort(a, axis=1, stable=True)),
    "count_values": ([flat("int32")], lambda xp, a: xp.sort(xp.unique_counts(a).counts)),
    "find_bins": ([row(F32), flat(F32)], lambda xp, edges, a: xp.searchsorted(xp.sort(edges), a)),
    "nonzero": ([square("bool")], lambda xp, a: xp.nonzero(a)[1]),
    "filter": ([flat(F32)], lambda xp, a: a[a > 1]),
    "filter_rows": ([narrow(F32, 4)], lambda xp, a: a[a[:, 0] > 1]),
}
