"""Seeded property tests, with NumPy as the judge."""

import copy
import pickle

import hypothesis.extra.numpy as npst
import hypothesis.strategies as st
import ml_dtypes
import numpy as np
import plica
from hypothesis import HealthCheck, given, settings
from numpy.lib.stride_tricks import sliding_window_view

SMALL_FLOATS = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
DTYPES = [*map(np.dtype, "?bhilBHILefdFD"), *map(np.dtype, SMALL_FLOATS)]
seeded = settings(
    derandomize=True,
    max_examples=300,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def assert_same(actual, expected):
    actual = np.asarray(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@st.composite
def arrays(draw, min_side=0):
    """Writable arrays with any order, gaps, negative strides and alignment."""
    dtype = draw(st.sampled_from(DTYPES))
    shape = draw(npst.array_shapes(min_dims=0, max_dims=4, min_side=min_side, max_side=9))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    whole = [size * abs(step) for size, step in zip(shape, steps, strict=True)]
    values = (np.arange(np.prod(whole, dtype=int)) % 97).astype(dtype)
    shifted = bytearray(draw(st.integers(0, 1))) + values.tobytes()
    a = np.ndarray(whole, dtype, shifted, len(shifted) - values.nbytes)
    a = a[(*(slice(None, None, step) for step in steps), ...)]
    return a.transpose(draw(st.permutations(range(a.ndim))))


def draw_move(draw, t, a):
    moves = ["index", "permute", "reshape", "expand", "tile", "stack", "squeeze", "flat roll"]
    moves += ["flip", "pad", "roll", "window", "concat", "moveaxis"] if a.ndim and a.size else []
    moves += ["diagonal", "mT"] if a.ndim > 1 else []
    axis = draw(st.integers(-a.ndim, a.ndim - 1)) if a.ndim else None
    match draw(st.sampled_from(moves)):
        case "index":
            key = draw(npst.basic_indices(a.shape, allow_newaxis=True))
            return t[key], np.asarray(a[key])
        case "permute":
            axes = draw(st.permutations(range(a.ndim)))
            return t.permute(axes), a.transpose(axes)
        case "reshape":
            shape = draw(st.sampled_from([(a.size,), draw(st.permutations(a.shape))]))
            return t.reshape(shape), a.reshape(shape)
        case "expand":
            return t.expand((2, *a.shape)), np.broadcast_to(a, (2, *a.shape))
        case "tile":
            repeats = draw(st.lists(st.integers(0, 2), max_size=3))
            return plica.tile(t, repeats), np.tile(a, repeats)
        case "stack":
            return plica.stack([t, a], axis=-1), np.stack([a, a], axis=-1)
        case "squeeze":
            return plica.expand_dims(t.squeeze(), -1), np.expand_dims(a.squeeze(), -1)
        case "flat roll":
            return t.roll(5), np.roll(a, 5)
        case "flip":
            return t.flip(axis), np.flip(a, axis)
        case "pad":
            pairs = [draw(st.tuples(st.integers(0, 4), st.integers(0, 2))) for _ in a.shape]
            mode = draw(st.sampled_from(["constant", "reflect", "symmetric", "wrap", "edge"]))
            return t.pad(pairs, mode), np.pad(a, pairs, mode)
        case "roll":
            shift = draw(st.integers(-20, 20))
            return t.roll(shift, axis), np.roll(a, shift, axis)
        case "window":
            size = draw(st.integers(0, a.shape[axis]))
            return t.window(axis, size), sliding_window_view(a, size, axis)
        case "concat":
            return plica.concat([t, t.flip()], axis), np.concatenate([a, np.flip(a)], axis)
        case "moveaxis":
            return plica.moveaxis(t, axis, 0), np.moveaxis(a, axis, 0)
        case "diagonal":
            offset = draw(st.integers(-2, 2))
            return t.diagonal(offset, -1, 0), a.diagonal(offset, -1, 0)
        case "mT":
            return t.mT, a.mT


@seeded
@given(arrays(), st.data())
def test_chains_of_moves(a, data):
    t = plica.asarray(a)
    for _ in range(data.draw(st.integers(1, 5))):
        if a.size < 20000:
            t, a = draw_move(data.draw, t, a)
    assert_same(t.copy(), a)
    assert_same(t, a)


@seeded
@given(arrays(min_side=1))
def test_any_array_is_shared_in_both_directions(a):
    t = plica.asarray(a, copy=False)
    exports = [np.asarray(t, copy=False)]
    through_dlpack = [np.asarray(plica.from_dlpack(t.__dlpack__()))]
    if a.dtype not in SMALL_FLOATS:
        exports += [np.asarray(t.data), np.asarray(plica.from_dlpack(a))]
        through_dlpack.append(np.from_dlpack(t))
    for b in through_dlpack:
        assert_same(b, a)
    if a.ctypes.data % a.itemsize == 0 and min(a.squeeze().strides, default=0) >= 0:
        exports += through_dlpack
    for b in exports:
        assert_same(b, a)
        assert b.ctypes.data == a.ctypes.data
        assert b.flags.writeable


@seeded
@given(arrays(), st.data())
def test_item_assignment(a, data):
    expected = a.copy()
    key = data.draw(npst.basic_indices(a.shape, allow_newaxis=True))
    kind = data.draw(st.sampled_from(["number", "list", "itself", "last axis"]))
    t = plica.asarray(a)
    part = np.asarray(expected[key])
    if kind == "itself":
        t[key], expected[key] = t[key].flip(), np.flip(part)
    elif kind == "list" and part.size:
        t[key] = expected[key] = np.full(part.shape, 3).tolist()
    elif kind == "last axis" and part.ndim:
        t[key] = expected[key] = np.arange(part.shape[-1], dtype=np.float32)
    else:
        t[key] = expected[key] = 1
    assert_same(a, expected)


@seeded
@given(arrays(), st.integers(2, pickle.HIGHEST_PROTOCOL))
def test_copies_and_pickles_are_independent_and_writable(a, protocol):
    for t in [plica.asarray(a), plica.asarray(a).roll(0)]:
        for twin in [copy.copy(t), copy.deepcopy(t), pickle.loads(pickle.dumps(t, protocol))]:
            assert_same(twin, a)
            assert twin.is_writable
            assert not np.shares_memory(np.asarray(twin), a)


@seeded
@given(arrays())
def test_python_values_and_text(a):
    t = plica.asarray(a)
    plain = a.astype(np.float32) if a.dtype in SMALL_FLOATS else a
    assert repr(t.tolist()) == repr(plain.tolist())
    if a.ndim and a.dtype not in SMALL_FLOATS:
        assert str(t) == str(a)


@seeded
@given(arrays(), st.sampled_from([None, *DTYPES, ">f4", "U3"]))
def test_ascontiguousarray_is_a_drop_in(a, dtype):
    if a.dtype.kind == "c" or (a.dtype in SMALL_FLOATS and dtype is not None):
        dtype = None
    result = plica.ascontiguousarray(a, dtype)
    expected = np.ascontiguousarray(a, dtype)
    assert type(result) is np.ndarray
    assert result.flags.c_contiguous
    assert result.flags.writeable
    assert np.shares_memory(result, a) == np.shares_memory(expected, a)
    assert_same(result, expected)


@seeded
@given(arrays(), st.sampled_from([*map(np.dtype, "?hlfD"), np.dtype(">f8")]))
def test_copyto_is_a_drop_in(a, dtype):
    outcomes = []
    for copyto in [np.copyto, plica.copyto]:
        out = np.zeros((2, *a.shape), dtype, order="F")
        try:
            copyto(out, a)
            outcomes.append(out.tobytes())
        except TypeError:
            outcomes.append("refused")
    assert outcomes[0] == outcomes[1]
