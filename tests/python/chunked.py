"""What the tests of Zarr, HDF5 and TIFF share."""

import numpy as np
from numpy.testing import assert_array_equal

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def values(shape, dtype="u2", seed=0):
    rng = np.random.default_rng(seed)
    numbers = rng.integers(0, 2 if dtype == "?" else 120, shape)
    return np.asarray(numbers * (1 + 2j) if np.dtype(dtype).kind == "c" else numbers).astype(dtype)


def same(got, wanted):
    wanted = np.asarray(wanted)
    got = np.asarray(got)
    assert_array_equal(
        got.astype(got.dtype.newbyteorder("=")),
        wanted.astype(wanted.dtype.newbyteorder("=")),
        strict=True,
    )


def random_shapes(rng):
    """A shape, and chunks that may be uneven or larger than it."""
    shape = tuple(rng.integers(1, 12, rng.integers(1, 5)).tolist())
    return shape, tuple(int(rng.integers(1, size + 3)) for size in shape)
