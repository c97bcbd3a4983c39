import os
import random
import string

import ml_dtypes
import numpy as np
import plica
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

TYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()  # noqa: SIM905
SEEDS = 600 * int(os.environ.get("PLICA_TEST_EFFORT", "1"))


def small_numbers(shape, dtype="f4", seed=0):
    rng = np.random.default_rng(seed)
    parts = rng.integers(0 if np.dtype(dtype).kind in "bu" else -2, 3, (2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0], dtype)


def own(array):
    return plica.asarray(array).copy()


def same(got, expected):
    assert_array_equal(np.asarray(got), expected, strict=True)


def random_view(rng, shape, dtype):
    """A tensor of that shape that is not plain memory, and its values."""
    seed = rng.randrange(1000)
    kind = rng.choice(["plain", "permuted", "stepped", "window", "padded", "reshaped", "sum"])
    if kind == "plain" or not shape or 0 in shape:
        a = small_numbers(shape, dtype, seed)
        return own(a), a
    if kind == "permuted":
        order = rng.sample(range(len(shape)), len(shape))
        a = small_numbers([shape[i] for i in np.argsort(order)], dtype, seed)
        return own(a).permute(order), a.transpose(order)
    if kind == "stepped":
        index = tuple(slice(None, None, rng.choice([1, -1, 2, -3])) for _ in shape)
        a = small_numbers([n * abs(s.step) for n, s in zip(shape, index, strict=True)], dtype, seed)
        return own(a)[index], a[index]
    if kind == "window" and len(shape) > 1:
        a = small_numbers([shape[0] + shape[-1] - 1, *shape[1:-1]], dtype, seed)
        return own(a).window(0, shape[-1]), sliding_window_view(a, shape[-1], 0)
    if kind == "padded":
        a = small_numbers([*shape[:-1], shape[-1] - 1], dtype, seed)
        pairs = [(0, 0)] * (len(shape) - 1) + [(1, 0)]
        return own(a).pad(pairs, value=1), np.pad(a, pairs, constant_values=1)
    if kind == "reshaped":
        a = small_numbers([shape[0], int(np.prod(shape[1:]))], dtype, seed)
        return own(a).T.reshape(shape), a.T.reshape(shape)
    a, b = small_numbers(shape, dtype, seed), small_numbers(shape[-1:], dtype, seed + 1)
    return own(a) * own(b), a * b


def random_einsum(rng):
    letters = rng.sample(string.ascii_letters, rng.randint(1, 5))
    sizes = {letter: rng.choice([1, 2, 3, 3, 5, 8, 17]) for letter in letters}
    if rng.random() < 0.03:
        sizes[letters[0]] = 0
    batch = [rng.choice([1, 2, 3]) for _ in range(rng.choice([0, 0, 1, 2]))]
    inputs, shapes = [], []
    for _ in range(rng.choice([1, 2, 2, 2, 3, 4])):
        indices = rng.choices(letters, k=rng.randint(0, 4))
        shape = [
            sizes[each] if indices.count(each) > 1 or rng.random() < 0.9 else 1 for each in indices
        ]
        if batch:
            at = rng.randint(0, len(indices))
            indices.insert(at, "...")
            shape[at:at] = [rng.choice([n, n, 1]) for n in batch[rng.randint(0, len(batch)) :]]
        inputs.append("".join(indices))
        shapes.append(shape)
    subscripts = ",".join(inputs)
    if rng.random() < 0.8:
        used = [letter for letter in letters if letter in subscripts]
        output = rng.sample(used, rng.randint(0, len(used)))
        output.insert(rng.randint(0, len(output)), "..." if batch else "")
        subscripts += "->" + "".join(output)
    return subscripts, shapes


def test_random_einsums_of_random_views_agree_with_numpy():
    for seed in range(SEEDS):
        rng = random.Random(seed)
        subscripts, shapes = random_einsum(rng)
        dtype = rng.choice(TYPES)
        types = [dtype if rng.random() < 0.9 else rng.choice(TYPES) for _ in shapes]
        tensors, arrays = zip(*map(random_view, [rng] * 4, shapes, types), strict=True)
        common = np.result_type(*arrays)
        wide = [each.astype("f4" if common == "f2" else common) for each in arrays]
        with np.errstate(over="ignore"):
            expected = np.asarray(np.einsum(subscripts, *wide)).astype(common)
        got = np.asarray(plica.einsum(subscripts, *tensors))
        assert_array_equal(got, expected, f"seed {seed}: {subscripts} of {shapes}", strict=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70, 90), (90, 101)),
        ((5, 1, 6, 7), (3, 7, 4)),
        ((300,), (2, 300, 41)),
        ((2, 41, 300), (300,)),
        ((300,), (300,)),
        ((500, 3, 3), (500, 3, 3)),
        ((2, 9, 1), (1, 8)),
    ],
)
def test_matmul_gives_numpys_values_in_every_type(dtype, left, right):
    a, b = small_numbers(left, dtype), small_numbers(right, dtype, 1)
    same(own(a) @ own(b), a @ b)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", "i8"])
def test_integers_are_exact_and_wrap(dtype):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min, limits.max, (2, 40, 40), dtype)
    same(plica.matmul(a, b), a @ b)


@pytest.mark.parametrize(("dtype", "bound"), [("f4", 1e-6), ("f8", 2e-15), ("c8", 1e-6)])
def test_large_products_are_as_accurate_as_blas(dtype, bound):
    rng = np.random.default_rng(0)
    a, b = rng.random((130, 1500)).astype(dtype), rng.random((1500, 1100)).astype(dtype)
    assert_allclose(plica.matmul(a, b), a.astype("c16") @ b.astype("c16"), 2 * bound)


def test_infinities_and_nan_stay_in_their_rows_and_columns():
    a, b = np.ones((21, 37), "f4"), np.ones((37, 19), "f4")
    a[3, 36], b[0, 18], b[36, 2] = np.inf, np.nan, 0
    with np.errstate(invalid="ignore"):
        same(plica.matmul(a, b), np.einsum("ij,jk", a, b))


@pytest.mark.parametrize("subscripts", ["iij->ij", "iji->ij", "tiijj->ij", "ii", "ii->i", "ba"])
def test_repeated_and_implicit_indices(subscripts):
    sizes = {"i": 3, "j": 4, "t": 2, "a": 5, "b": 6}
    shape = [sizes[letter] for letter in subscripts.split("-")[0]]
    a = np.arange(np.prod(shape)).reshape(shape)
    same(plica.einsum(subscripts, a), np.einsum(subscripts, a))


@pytest.mark.parametrize(("left", "right"), [(1, 2), (2, 1), (1, 0)])
def test_batches_broadcast(left, right):
    a, b = small_numbers((left, 3, 4)), small_numbers((right, 4, 5))
    same(plica.matmul(a, b), a @ b)
    same(plica.einsum("...ij,...jk->...ik", a, b), a @ b)


def test_a_sum_of_no_terms_is_zero():
    out = plica.full((3, 200, 300), 7.0)
    out[...] = plica.ones((3, 200, 0)) @ plica.ones((3, 0, 300))
    same(out, np.zeros((3, 200, 300)))


@pytest.mark.parametrize("side", [3, 200])
@pytest.mark.parametrize("make", [own, plica.asarray])
def test_a_product_written_over_its_operand_is_of_the_old_values(side, make):
    a = small_numbers((side, side))
    t = make(a.copy())
    t[...] = t @ t.mT
    same(t, a @ a.T)
    alias = t = make(a.copy())
    t @= t
    assert t is alias
    same(t, a @ a)


def test_a_pending_product_keeps_the_values_that_its_operands_had():
    a = small_numbers((100, 100))
    t = own(a)
    square = t @ t
    t[...] = 0
    same(square, a @ a)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_halves_are_summed_in_float32(dtype):
    ones = own(np.ones((3, 4096), dtype))
    for got in [
        ones @ ones.T,
        ones @ ones[0],
        plica.vecdot(ones, ones),
        plica.einsum("ij->i", ones),
    ]:
        assert got.dtype == ones.dtype
        assert (got == 4096).all()


def test_arrays_and_lists_work_on_either_side():
    a = small_numbers((3, 3), "i8")
    for got in [own(a) @ a, a @ own(a), own(a) @ a.tolist(), a.tolist() @ own(a)]:
        same(got, a @ a)


@pytest.mark.parametrize(
    "axes", [0, 1, 2, ([0], [2]), ([2, 1], [1, 0]), (-1, 0), ([], []), np.array([[1], [0]])]
)
def test_tensordot(axes):
    a, b = small_numbers((3, 4, 4)), small_numbers((4, 4, 3), seed=1)
    same(plica.tensordot(a, b, axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize("axis", [-1, -2])
def test_vecdot_conjugates_and_broadcasts(axis):
    a, b = small_numbers((2, 1, 5, 5), "c8"), small_numbers((3, 5, 5), "c8", 1)
    same(plica.vecdot(a, b, axis=axis), np.vecdot(a, b, axis=axis))


def test_the_other_ways_to_call_einsum():
    a, b = small_numbers((2, 3, 4)), small_numbers((5, 4))
    expected = a @ b.T
    same(plica.einsum("batch time in, out in -> batch time out", a, b), expected)
    same(plica.einsum(a, b, "... d_in, d_out d_in -> ... d_out"), expected)
    same(plica.einsum("b t i, o i -> b t o", a, b), expected)
    same(plica.einsum(" bti , oi -> bto ", a, b, optimize="greedy"), expected)
    same(plica.einsum(a, [..., 12], b, [3, 12], [..., 3]), expected)
    same(plica.einsum(b, [10, 9]), b.T)
    same(plica.einsum("bti,oi->bto", a, b, dtype="f8"), expected.astype("f8"))


def test_many_operands_are_multiplied_in_an_order_that_is_feasible():
    count = 60
    step = np.eye(8)[np.roll(np.arange(8), 1)]
    links = random.Random(0).sample(range(count), count)
    got = plica.einsum(*(x for i in links for x in (step, [i, i + 1])), [0, count])
    same(got, np.linalg.matrix_power(step, count))


def test_a_convolution_by_windows():
    x, w = small_numbers((2, 5, 12, 40)), small_numbers((7, 5, 3, 3), seed=1)
    pairs = [(0, 0), (0, 0), (1, 1), (1, 1)]
    got = plica.einsum("nchwij,ocij->nohw", own(x).pad(pairs).window(2, 3, 2).window(3, 3), w)
    windows = sliding_window_view(np.pad(x, pairs), (3, 3), (2, 3))[:, :, ::2]
    same(plica.maximum(got, 0), np.maximum(np.einsum("nchwij,ocij->nohw", windows, w), 0))


def test_parts_of_a_pending_product():
    a = small_numbers((300, 200))
    for index in [np.s_[7], np.s_[10:20, ::-3], np.s_[:, 5], np.s_[299, 299]]:
        same((own(a) @ own(a).T)[index].copy(), np.asarray((a @ a.T)[index]))


def test_a_loop_of_products():
    a = np.random.default_rng(0).random((150, 150))
    t, v, expected = own(a), plica.ones(150), np.ones(150)
    for _ in range(300):
        v, expected = t @ v, a @ expected
        v, expected = v / plica.sqrt(v @ v), expected / np.sqrt(expected @ expected)
    assert_allclose(v, expected)


@pytest.mark.parametrize(
    "subscripts", ["ik,kj->ij", "ki,jk->ji", "ik,ki->k", "ki,kj->ij", "ik,kj->i"]
)
def test_files_beyond_the_budget_are_multiplied_in_blocks(tmp_path, subscripts):
    a, b = small_numbers((301, 301), "f8"), small_numbers((301, 301), "i2", 1)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    product = plica.einsum(
        subscripts, plica.open(tmp_path / "a.npy"), plica.open(tmp_path / "b.npy")
    )
    plica.save(tmp_path / "c.npy", product + 1, memory=65536)
    same(np.load(tmp_path / "c.npy"), np.einsum(subscripts, a, b) + 1)


def test_explain_shows_the_groups_and_the_blocks():
    text = plica.explain(plica.ones((5, 60, 70)).copy() @ plica.ones((5, 70, 80)).copy())
    assert "batch (5,), M (60,), N (80,), K (70,)" in text
    assert "blocks of batch" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a @ a, r"matmul of \(2, 3\) and \(2, 3\).*axis 1 of the first has 3.*has 2"),
        (lambda a: a @ 2, r"use \* to scale"),
        (lambda a: a.expand(2, 2, 3) @ a.T.expand(3, 3, 2), "batch sizes 2 and 3"),
        (lambda a: a.__imatmul__(a.T), r"@=.*\(2, 2\)"),
        (lambda a: plica.tensordot(a, a, 3), "use 0 to 2"),
        (lambda a: plica.tensordot(a, a, ([0, 1], [0])), "do not pair up"),
        (lambda a: plica.vecdot(a, a[:, :1]), "one size"),
        (lambda a: plica.einsum("ij,jk", a, a), r"j has size 3 in operand 1.*but 2 in operand 2"),
        (lambda a: plica.einsum("ii", a), "a diagonal needs one size"),
        (lambda a: plica.einsum("ijk", a), r"operand 1 has shape \(2, 3\)"),
        (lambda a: plica.einsum("ij,jk", a), "indices for 2 operands, but it got 1"),
        (lambda a: plica.einsum("ij->k", a), "k of the result is in no operand"),
        (lambda a: plica.einsum("ij->ii", a), "in the result twice"),
        (lambda a: plica.einsum("...j->j", a), "the result lacks it"),
        (lambda a: plica.einsum("i$", a), "cannot read"),
        (lambda a: plica.einsum("ié", a), "cannot read"),
        (lambda a: plica.einsum(",".join(["ij"] * 1025), *[a] * 1025), "beyond 1024"),
    ],
)
def test_faults_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(plica.ones((2, 3)).copy())
