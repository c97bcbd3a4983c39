"""The plain copies of copy_limit.h, of which the fastest is the copy limit."""

import ctypes
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import plica

LIBRARY = Path(__file__).parent.parent / "build/release/bench/libplica_copy_limit.so"


def copies(size: int) -> dict[str, Callable[[], Any]]:
    """Each copies `size` bytes into existing memory of its own, on all threads, and returns it."""
    library, threads = ctypes.CDLL(str(LIBRARY)), plica.num_threads()
    share = library.plica_copy_share
    share.argtypes = [ctypes.c_int, *[ctypes.c_void_p] * 2, *[ctypes.c_size_t] * 3]
    pool, values = ThreadPoolExecutor(threads), np.resize(np.arange(251, dtype=np.uint8), size)

    def copy(way: int, target: Any, source: Any) -> Any:
        work = functools.partial(share, way, target.ctypes.data, source.ctypes.data, size)
        others = [pool.submit(work, thread, threads) for thread in range(1, threads)]
        work(0, threads)
        for each in others:
            each.result()
        return target

    return {
        f"copy {way}": functools.partial(copy, way, np.zeros_like(values), values.copy())
        for way in range(library.plica_copy_ways())
    }
