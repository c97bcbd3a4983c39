"""Sorting, sets, masks and writing through indices, against NumPy."""

import itertools
import os
import random

import ml_dtypes
import numpy as np
import plica
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DEVICE = os.environ.get("PLICA_TEST_DEVICE", "opencl")
EFFORT = int(os.environ.get("PLICA_TEST_EFFORT", "1"))
REAL = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()  # noqa: SIM905
ALL = [*REAL, "c8", "c16"]
SIZES = [0, 1, 2, 3, 3, 5, 9, 17, 40, 300]


def values(rng, shape, dtype):
    """With ties, and for floats sometimes with both zeros, infinities and NaN of both signs."""
    draw = np.random.default_rng(rng.randrange(10**6))
    kind = np.dtype(dtype).kind
    if kind == "c":
        return np.asarray(draw.integers(-2, 3, shape) + 1j * draw.integers(-2, 3, shape), dtype)
    if kind in "iu" and rng.random() < 0.5:
        return np.asarray(
            draw.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
        )
    if kind != "f":
        return np.asarray(draw.integers(0, 2 if kind == "b" else 9, shape), dtype)
    special = draw.choice([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1, -1], shape)
    share = rng.choice([0, 0.1, 1])
    return np.where(draw.random(shape) < share, special, draw.normal(size=shape)).astype(dtype)


def cases(types, count=150, least_rank=1):
    """A generator, a tensor that is plain, permuted, stepped or pending, and its values."""
    for seed, (device, every) in itertools.product(
        range(count * EFFORT), [("cpu", 1), (DEVICE, 30)]
    ):
        if seed % every:
            continue
        rng = random.Random(seed)
        shape = [rng.choice(SIZES[seed % 10 > 0 :]) for _ in range(rng.randint(least_rank, 3))]
        shape = [
            min(size, 17) if np.prod(shape[:i]) > 100 else size for i, size in enumerate(shape)
        ]
        a = values(rng, shape, rng.choice(types))
        t = plica.asarray(a, device=device).copy()
        way = rng.randrange(4) if a.ndim else 0
        if way == 1:
            a, t = a.T, t.T
        elif way == 2:
            a, t = a[..., ::-2], t[..., ::-2]
        elif way == 3:
            a, t = np.roll(a, 1, 0), t.roll(1, 0)
        print(f"seed {seed}: {a.dtype} {a.shape} on {device}")
        yield rng, t, a


def same(got, expected):
    assert isinstance(got, plica.Tensor)
    assert_array_equal(np.asarray(got), expected, strict=True)


def same_bits(got, expected):
    same(got, expected)
    assert got.tobytes() == expected.tobytes()


def stable_order(a, axis, descending):
    if not descending:
        return np.argsort(a, axis, stable=True)
    return a.shape[axis] - 1 - np.flip(np.argsort(np.flip(a, axis), axis, stable=True), axis)


def test_sorts_are_stable_and_keep_every_bit():
    for rng, t, a in cases(REAL, 400):
        axis, descending = rng.randrange(-a.ndim, a.ndim), rng.random() < 0.5
        order = stable_order(a, axis, descending)
        same(plica.argsort(t, axis=axis, descending=descending), order)
        same_bits(
            plica.sort(t, axis=axis, descending=descending), np.take_along_axis(a, order, axis)
        )
        k = rng.randint(0, a.shape[axis])
        top = plica.top_k(t, k, axis, largest=descending)
        same(top.indices, np.take(order, range(k), axis))
        same_bits(top.values, np.take_along_axis(a, np.take(order, range(k), axis), axis))


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("seed", range(3))
def test_a_long_line_is_sorted_on_all_threads(dtype, seed):
    a = values(random.Random(seed), (150001,), dtype)
    order = stable_order(a, 0, seed == 1)
    same(plica.argsort(a, descending=seed == 1), order)
    same_bits(plica.sort(a, descending=seed == 1), a[order])
    same(plica.top_k(a, 70, largest=seed == 1).indices, order[:70])


@pytest.mark.parametrize("shape", [(100000,), (40, 200)])
def test_keys_that_differ_only_in_their_last_bits_are_told_apart(shape):
    a = np.random.default_rng(0).integers(0, 3000, shape)
    a[..., 0], a[..., 1] = np.iinfo("i8").max, np.iinfo("i8").min
    same(plica.argsort(a), np.argsort(a, stable=True))
    same(plica.top_k(a, 9, largest=False).indices, np.argsort(a, stable=True)[..., :9])


def test_bfloat16_is_sorted_too():
    a = np.array([2, np.nan, -0.0, -np.inf, 0, 1], ml_dtypes.bfloat16)
    same(plica.argsort(a), np.array([3, 2, 4, 5, 0, 1]))


def test_the_keys_and_what_follows_fuse_into_a_sort():
    a = np.random.default_rng(0).normal(size=(300, 300))
    result = plica.sort(abs(plica.asarray(a).copy() - 1), axis=0) * 2
    assert plica.explain(result).count("\npass ") == 1
    same(result, np.sort(abs(a - 1), 0) * 2)


def test_a_part_of_a_huge_sort_is_computed_alone():
    rows = plica.arange(10**6)[:, None] - plica.arange(10**5)
    same(plica.sort(rows)[7:9, :2].copy(), np.array([[7, 8], [8, 9]]) - 99999)


def test_explain_says_that_a_devices_sort_goes_through_the_host():
    assert "through the host" in plica.explain(plica.sort(plica.arange(9, device=DEVICE)))


def test_lines_of_a_file_are_sorted_in_blocks(tmp_path):
    a = np.random.default_rng(0).random((300, 400))
    np.save(tmp_path / "a.npy", a)
    for axis in (0, 1):
        plica.save(
            tmp_path / "b.npy", plica.argsort(plica.open(tmp_path / "a.npy"), axis), memory=65536
        )
        assert_array_equal(np.load(tmp_path / "b.npy"), np.argsort(a, axis))


def test_partition_has_the_sorted_element_at_its_place():
    a = np.random.default_rng(0).integers(0, 50, (7, 40))
    for got in [plica.partition(a, 9), plica.take_along_axis(a, plica.argpartition(a, [9, -1]))]:
        got, wanted = np.asarray(got), np.sort(a)[:, 9:10]
        assert (got[:, :10] <= wanted).all()
        assert (got[:, 9:] >= wanted).all()
        assert_array_equal(np.sort(got), np.sort(a))


def test_searchsorted():
    for rng, t, a in cases(REAL, least_rank=0):
        line = values(
            rng, (rng.choice(SIZES),), a.dtype if rng.random() < 0.8 else rng.choice(REAL)
        )
        side, sorter = rng.choice(["left", "right"]), np.argsort(line)
        expected = np.asarray(np.searchsorted(line[sorter], a, side))
        same(
            plica.searchsorted(plica.asarray(line[sorter], device=t.device), t, side=side), expected
        )
        same(
            plica.searchsorted(plica.asarray(line, device=t.device), t, side=side, sorter=sorter),
            expected,
        )
    assert plica.searchsorted(plica.arange(5), 2.5).item() == 3


def test_the_unique_functions():
    for _, t, a in cases(ALL, least_rank=0):
        expected = np.unique(a, True, True, True, equal_nan=False)
        for got in [plica.unique_all(t), plica.unique_counts(t), plica.unique_inverse(t)]:
            for name, part in got._asdict().items():
                wanted = expected[["values", "indices", "inverse_indices", "counts"].index(name)]
                same(part, wanted.reshape(a.shape) if name == "inverse_indices" else wanted)
        same(plica.unique_values(t), expected[0])


def test_zeros_are_one_value_and_each_nan_is_its_own():
    a = np.array([0, np.nan, 1, -0.0, np.nan, 1], np.float16)
    found = plica.unique_all(a)
    same(found.values, np.array([0, 1, np.nan, np.nan], np.float16))
    same(found.values[found.inverse_indices], a)


def test_isin():
    for rng, t, a in cases(ALL, least_rank=0):
        members = values(rng, (rng.choice(SIZES),), a.dtype)
        members[::3] = a.flat[0] if a.size else 0
        invert = rng.random() < 0.3
        expected = np.asarray((a[..., None] == members).any(-1) != invert)
        same(plica.isin(t, plica.asarray(members, device=t.device), invert=invert), expected)
    huge = np.arange(2**62, 2**62 + 40)
    same(plica.isin(huge.astype("u8"), np.r_[-1, huge[::2]]), huge % 2 == 0)
    assert plica.isin(2, plica.arange(3)).item()
    assert plica.isin(plica.arange(3), 2).tolist() == [0, 0, 1]


def test_nonzero():
    for _, t, a in cases(ALL):
        for got, expected in zip(plica.nonzero(t), np.nonzero(a), strict=True):
            same(got, expected)
    mask = np.random.default_rng(0).random(1_000_003) < 0.3
    same(plica.nonzero(mask)[0], np.flatnonzero(mask))


def random_key(rng, shape):
    draw = np.random.default_rng(rng.randrange(10**6))
    key, axis, points = [], 0, rng.choice([(), (1,), (4,), (2, 3)])
    has_mask = rng.random() < 0.5
    while axis < len(shape) and (not key or rng.random() < 0.8):
        kind, size = (
            rng.choice(["points", "points", "slice", "integer", "new", "rest"]),
            shape[axis],
        )
        if kind == "points" and has_mask and not any(isinstance(each, np.ndarray) for each in key):
            rank = rng.randint(0, len(shape) - axis)
            key.append(np.asarray(draw.random(shape[axis : axis + rank]) < 0.5))
            axis += rank
        elif kind == "rest" and not any(each is ... for each in key):
            key.append(...)
            axis = rng.randint(axis, len(shape))
            key += [slice(None)] * (len(shape) - axis - 1)
            key += [draw.random(shape[-1]) < 0.5] * (axis < len(shape) and len(key) == 1)
            return tuple(key)
        elif kind == "new":
            key.append(None)
        else:
            if kind == "points" and not has_mask and size:
                key.append(draw.integers(-size, size, points))
            else:
                key.append(
                    rng.randrange(size) if kind == "integer" and size else slice(None, None, -2)
                )
            axis += 1
    return key[0] if len(key) == 1 else tuple(key)


def test_reading_writing_and_adding_through_masks_and_indices():
    for rng, t, a in cases(ALL, 600):
        a, key = a.copy(), random_key(rng, a.shape)
        same(t[key], np.asarray(a[key]))
        shape = a[key].shape
        given = values(
            rng, [rng.choice([n, n, 1]) for n in shape[rng.randint(0, len(shape)) :]], a.dtype
        )
        there = plica.asarray(given, device=t.device)
        if rng.random() < 0.5:
            t[key], a[key] = there, given
        else:
            plica.scatter_add(t, key, there)
            np.add.at(a, key, np.broadcast_to(given, shape).copy())
        same(t, a)


def test_the_last_value_wins_and_an_update_counts_once():
    t = plica.zeros(3, int)
    t[[2, -1, 0, 0]] = [1, 2, 3, 4]
    t[[1, 1, 1]] += 1
    assert t.tolist() == [4, 1, 2]


@pytest.mark.parametrize("row", [(), (1,), (100,)])
@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_many_writes_keep_their_order_on_all_threads(row, dtype):
    rng = np.random.default_rng(0)
    count = 20000 if row == (100,) else 300000
    places, given = rng.integers(0, 500, count), (rng.random((count, *row)) * 99).astype(dtype)
    t, a = plica.zeros((500, *row), dtype), np.zeros((500, *row), dtype)
    t[places], a[places] = given, given
    same(t, a)
    plica.scatter_add(t, places, given)
    np.add.at(a, places, given)
    same(t, a)


@pytest.mark.parametrize("size", [5, 100000])
def test_indices_and_values_are_read_before_the_write(size):
    t = plica.arange(size)
    earlier = t * 1
    t[np.arange(size)[::-1]] = t
    same(t, np.arange(size)[::-1])
    t[t] = t
    same(t, np.arange(size))
    mask = earlier % 2 == 0
    mask[mask] = False
    assert not mask.any()
    same(earlier, np.arange(size))


def test_a_write_through_a_stack_of_views_reaches_its_source():
    t = plica.zeros((2, 3), int)
    t.T.reshape(-1)[[1, 4]] = [7, 8]
    assert t.tolist() == [[0, 0, 8], [7, 0, 0]]


@pytest.mark.parametrize(
    ("key", "given", "error", "message"),
    [
        ([0, 3], 9, IndexError, "index 3 is out of range for axis 0"),
        (([0, 1], [1, -3]), 9, IndexError, "index -3 is out of range for axis 1"),
        ([True, False], 9, IndexError, r"mask of shape \(2,\) does not fit shape \(3, 2\)"),
        ([0, 1], [1, 2, 3], ValueError, r"cannot broadcast \(3,\) to \(2, 2\)"),
        ([0.5], 9, IndexError, "must be integers"),
        ([0], 1j, TypeError, "imaginary|complex"),
        ([0], 300, OverflowError, "300"),
    ],
)
def test_a_faulty_write_changes_nothing(key, given, error, message):
    t = plica.zeros((3, 2), plica.uint8)
    with pytest.raises(error, match=message):
        t[key] = given
    assert not t.any()


def random_axes(rng, ndim):
    axes = tuple(rng.sample(range(ndim), rng.randint(1, ndim)))
    return rng.choice([None, axes[0], axes])


def close(got, expected):
    tolerance = 30 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    assert_allclose(np.asarray(got), np.asarray(expected), tolerance, tolerance, strict=True)


@pytest.mark.parametrize("name", ["median", "nanmedian", "quantile", "nanquantile"])
def test_medians_and_quantiles(name):
    for rng, t, a in cases(["u1", "i4", "f4", "f8"], 100):
        options = {"axis": random_axes(rng, a.ndim), "keepdims": rng.random() < 0.3}
        q = [rng.choice([0.3, 1.0, [0, 0.77, 0.5]])] if "quantile" in name else []
        if a.size and not np.isinf(a).any():  # NumPy subtracts infinities.
            expected = getattr(np, name)(a.astype("f8"), *q, **options)
            dtype = a.dtype if a.dtype.kind == "f" and np.ndim(q) < 2 else "f8"
            close(getattr(plica, name)(t, *q, **options), np.asarray(expected, dtype))
    assert plica.quantile([1, np.inf, np.inf], [0, 0.75]).tolist() == [1, np.inf]
    assert plica.isnan(plica.median(plica.zeros((2, 0)), 1)).tolist() == [True, True]


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean", "var", "std", "cumsum"])
def test_the_reductions_that_skip_nan(name):
    for rng, t, a in cases(["?", "i4", "f8"], 60):
        axis = rng.randrange(a.ndim) if name == "cumsum" else random_axes(rng, a.ndim)
        if a.size and (a.dtype != "i4" or name not in ("mean", "var", "std")):
            got, expected = (
                getattr(each, "nan" + name)(x, axis) for each, x in [(plica, t), (np, a)]
            )
            assert_allclose(np.asarray(got), expected, 1e-12, 1e-12, strict=True)
    nan, inf = np.nan, np.inf
    assert plica.nanargmin([[nan, inf, inf], [3, nan, 2]], 1).tolist() == [1, 2]
    assert plica.nanargmax([nan, 1, 5]).item() == 2
    assert plica.nanvar([1, nan, 3], ddof=1).item() == 2
    with pytest.raises(ValueError, match="is NaN"):
        plica.nanargmax([[nan], [1]], 1)


@pytest.mark.parametrize("size", [0, 50, 300000])
@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_bincount_and_histogram(size, device):
    rng = np.random.default_rng(0)
    bins, weights, x = rng.integers(0, 90, size, "i2"), rng.random(size), rng.normal(size=size)
    there = [plica.asarray(each, device=device) for each in (bins, weights, x)]
    same(plica.bincount(there[0], minlength=60), np.bincount(bins, minlength=60))
    same(plica.bincount(*there[:2]), np.bincount(bins, weights).astype("f8"))
    for options in [{}, {"bins": 7, "range": (-1, 0.5)}, {"bins": [-1, 0, 0, 2.5]}]:
        for ours, theirs in [(there[2], x), (there[0], bins)]:
            for got, expected in zip(
                plica.histogram(ours, **options), np.histogram(theirs, **options), strict=True
            ):
                close(got, expected)
    assert_allclose(
        plica.histogram(there[2], weights=there[1])[0], np.histogram(x, weights=weights)[0]
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plica.sort([1j, 2]), TypeError, "no order"),
        (lambda: plica.sort([1], axis=1), plica.AxisError, "sort"),
        (lambda: plica.top_k([1, 2], 3), ValueError, "k is 3"),
        (lambda: plica.partition([1, 2], 2), ValueError, "kth 2"),
        (lambda: plica.searchsorted([[1]], 1), ValueError, "give a vector"),
        (lambda: plica.searchsorted([1], 1, side="up"), ValueError, "left"),
        (lambda: plica.searchsorted([1, 2], 1, sorter=[0, 2]), IndexError, "out of range"),
        (lambda: plica.nonzero(1), ValueError, "reshape"),
        (lambda: plica.quantile([1], 1.5), ValueError, "q is 1.5"),
        (lambda: plica.bincount([1, -1]), ValueError, "holds -1"),
        (lambda: plica.bincount([0.5]), TypeError, "give integers"),
        (lambda: plica.histogram([np.nan]), ValueError, "finite"),
        (lambda: plica.histogram([1], [2, 1]), ValueError, "ascending"),
        (lambda: plica.scatter_add(plica.arange(2), [0], 0.5), TypeError, "cannot hold"),
        (
            lambda: plica.scatter_add(plica.arange(1).expand(2), [0], 1),
            ValueError,
            "share a position",
        ),
    ],
)
def test_faults_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
