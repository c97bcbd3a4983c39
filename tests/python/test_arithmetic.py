"""Each function on its own, for every type, against NumPy."""

import itertools
import operator
import os

import einops
import ml_dtypes
import numpy as np
import plica
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DEVICE = os.environ.get("PLICA_TEST_DEVICE", "opencl")
EFFORT = int(os.environ.get("PLICA_TEST_EFFORT", "1"))
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
UFUNCS = [
    name for name in plica.__all__ if getattr(getattr(np, name, None), "signature", 0) is None
]
FUNCTIONS = [*sorted(UFUNCS), "real", "imag", "round"]
# The standard orders no complex numbers.
REFUSED = {"greater", "greater_equal", "less", "less_equal", "maximum", "minimum"}


def samples(dtype, finite=False):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 8, 63, 64, 100, -1, -2, -7, limits.min, limits.max]
        return np.array([v for v in values if v >= limits.min], dtype)
    if dtype.kind == "c":
        parts = [0.25, -0.75, 1.5, -3.0, 1e-4]
        return np.array([0, 1, *(complex(a, b) for a in parts for b in parts)], dtype)
    values = [0.0, -0.0, 0.3, -0.5, 1, -1, 1.5, 2.5, -2.5, 7, -20.25, 1e-3, 300]
    limits = np.finfo(dtype)
    special = [np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
    return np.array(values if finite else values + special, dtype)


def assert_agrees(ours, theirs, ulps=6):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if theirs.dtype.kind not in "fc":
        return np.testing.assert_array_equal(ours, theirs, strict=True)
    limits = np.finfo(theirs.dtype)
    is_complex = theirs.dtype.kind == "c"
    tolerance = limits.eps * (8 * ulps if is_complex else ulps)
    floor = tolerance if is_complex else limits.smallest_subnormal
    if is_complex:  # Libraries differ in which part they make NaN.
        ours, theirs = (np.where(np.isfinite(x), x, np.inf) for x in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, tolerance, floor, strict=True)


def check_function(name, dtype, device):
    ours, theirs = getattr(plica, name), getattr(np, name)
    values = samples(dtype)
    operands = [values] if getattr(theirs, "nin", 1) == 1 else [values[:, None], values]
    if name == "pow" and values.dtype.kind == "i":
        operands[1] = np.abs(values[values > np.iinfo(dtype).min])
    if name == "reciprocal" and values.dtype.kind in "biu":
        operands = [values[1:]]  # NumPy has no one answer for 0.
    tensors = [plica.asarray(x, device=device) for x in operands]
    try:
        expected = theirs(*operands)
        if name in REFUSED and values.dtype.kind == "c":
            raise TypeError
    except TypeError:
        with pytest.raises(TypeError, match=name):
            ours(*tensors)
        return
    if name in ("ceil", "floor", "trunc", "round") and values.dtype.kind in "biu":
        expected = values  # NumPy's versions differ here.
    result = np.asarray(ours(*tensors))
    assert_agrees(result, expected, ulps=0 if name == "nextafter" else 6)
    if expected.dtype.kind == "f" and name not in ("maximum", "minimum", "nextafter"):
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(result[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_agrees_with_numpy_on_every_type(name):
    for dtype in DTYPES:
        check_function(name, dtype, "cpu")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_formula_agrees_with_numpy_on_a_device(name):
    # Each type costs a compilation, so the functions take the types in turn.
    turn = FUNCTIONS.index(name)
    dtypes = ["float32", "int8", "complex64", "float64", "uint64", "float16", "complex128", "int32"]
    for step in range(min(EFFORT, len(dtypes))):
        check_function(name, dtypes[(turn + step) % len(dtypes)], DEVICE)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"][:EFFORT])
@pytest.mark.parametrize(
    "name", ["sqrt", "exp", "log", "sinh", "cosh", "tanh", "asin", "acos", "acosh", "atanh"]
)
def test_complex_functions_on_a_device_take_huge_and_special_values(name, dtype):
    limits = np.finfo(dtype)
    top = float(limits.max)
    parts = [0.0, top**-0.75, 1, 2, np.log(top) + 0.9, 2e9, 4 * top**0.5, top, np.inf]
    parts = [np.nan, *parts, *(-part for part in parts)]
    z = np.array([complex(a, b) for a in parts for b in parts], dtype)
    ours = np.asarray(getattr(plica, name)(plica.asarray(z, device=DEVICE)))
    right = np.asarray(getattr(plica, name)(z))  # The C library's.
    floor = np.where(np.isfinite(right), 50 * limits.eps * abs(right / 2), 0) + limits.tiny
    for a, b in [(ours.real, right.real), (ours.imag, right.imag)]:
        # Where the other part is NaN, C leaves the sign open.
        a, b = (np.where(np.isnan(right), abs(x), x) for x in (a, b))
        assert z[~np.isclose(a, b, 50 * limits.eps, floor, equal_nan=True)].tolist() == []


def test_types_are_promoted_as_in_numpy():
    for a, b in itertools.product(DTYPES, DTYPES):
        assert plica.result_type(a, b) == np.result_type(a, b), (a, b)
        assert plica.can_cast(a, b) == np.can_cast(a, b), (a, b)
        x, y = samples(a, finite=True)[:, None], samples(b, finite=True)
        assert_agrees(plica.add(x, y), x + y)
        assert_agrees(plica.equal(x, y), x == y)
    for a, number in itertools.product(DTYPES, [True, 3, 0.1, 2j]):
        x = samples(a, finite=True)
        assert_agrees(number * plica.asarray(x), number * x)
        assert_agrees(plica.asarray(x) / number, x / number)
    assert plica.result_type(plica.bfloat16, plica.float16) == plica.float32
    assert (plica.ones(1, plica.uint8) * np.float32(2)).dtype == plica.float32


def test_small_floats_round_after_each_operation():
    for dtype in (np.float16, ml_dtypes.bfloat16):
        a = np.linspace(-3, 3, 101).astype(dtype)
        t = plica.asarray(a)
        np.testing.assert_array_equal(t * t + t, a * a + a, strict=True)
    assert plica.sum(plica.ones(60000, plica.float16)).item() == 60000


BINARY = [name for name in sorted(UFUNCS) if "dd->" in " ".join(getattr(np, name).types)]
LOST = [("float16", 100000), ("float16", -1e-9), ("float16", 1e300), ("float32", 1e39)]
LOST += [("float32", -1e-50), (ml_dtypes.bfloat16, -1e39), (ml_dtypes.bfloat16, 1e-44)]


@pytest.mark.parametrize(("dtype", "number"), LOST)
def test_a_number_neither_overflows_nor_vanishes_before_it_is_used(dtype, number):
    limits = ml_dtypes.finfo(dtype)
    a = np.array([0, 1, -3, 60000, limits.max, -limits.max, limits.tiny, np.inf, np.nan], dtype)
    t, wide = plica.asarray(a), a.astype("float64")
    for name in set(BINARY) - {"nextafter"}:
        for order in (1, -1):
            ours = np.asarray(getattr(plica, name)(*[t, number][::order]))
            right = getattr(np, name)(*[wide, number][::order])
            assert ours.dtype == (bool if right.dtype == bool else dtype), name
            if name == "remainder" and ours.dtype == "float16" and order == -1:
                continue  # It magnifies the rounding of the number to float32.
            right = right.astype(ours.dtype).astype("float64")
            np.testing.assert_allclose(
                ours.astype("float64"), right, float(limits.eps), 0, True, name
            )
    towards = np.where(wide < number, np.inf, -np.inf).astype(dtype)
    ours, right = np.asarray(plica.nextafter(t, number)), np.nextafter(a, towards)
    np.testing.assert_array_equal(ours.astype("float64"), right.astype("float64"))


@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_a_number_is_rounded_first_only_where_it_fits(device):
    t = plica.asarray([60000, 0], "float16", device=device)
    assert_agrees(t / 100000, np.array([0.6, 0], "float16"), ulps=0)
    assert (t < 1e-9).tolist() == [False, True]
    t *= 1e-9
    assert_agrees(t, np.array([6e-5, 0], "float16"), ulps=0)
    z = plica.asarray([1e38j], "complex64", device=device)
    assert_agrees(z / 1e39, np.array([0.1j], "complex64"))
    a = np.array([0.1, 1e-7, 65504, 3], "float16")
    for number in (0.1, 1e-7, 65519):
        assert_agrees(plica.asarray(a, device=device) == number, a == number)
        assert_agrees(plica.asarray(a, device=device) * number, a * number, ulps=0)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_logarithms_of_powers_are_exact(dtype):
    z = plica.asarray([1, 8, -8, 2**29 * 1j, 1000, -1000j], dtype)
    assert plica.log2(z).real.tolist()[:4] == [0, 3, 3, 29]
    assert plica.log10(z).real.tolist()[4:] == [3, 3]


def test_integers_compare_exactly_and_never_trap():
    big, negative = plica.asarray([2**63, 2**63 + 1], "uint64"), plica.asarray([[-1], [2**63 - 1]])
    assert (big > negative).tolist() == [[True, True], [True, True]]
    assert (big == negative).tolist() == [[False, False], [False, False]]
    small = plica.asarray([0, 255], "uint8")
    assert ((small < 1000).tolist(), (small == -1).tolist()) == ([True, True], [False, False])
    assert (plica.asarray([5, -(2**63)]) // plica.asarray([0, -1])).tolist() == [0, -(2**63)]
    assert (plica.asarray([2**64 - 1], "uint64") == 2**64).tolist() == [False]
    for bounds in [(-5, 300), (0, 2**70), ([-1, -1], None)]:
        assert_agrees(plica.clip(small, *bounds), np.asarray(small))


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
    ],
)
def test_operators_work_from_both_sides_and_in_place(name):
    function, in_place = getattr(operator, name), getattr(operator, "i" + name.rstrip("_"))
    a = np.arange(1, 7, dtype="float64" if name == "truediv" else "int32").reshape(2, 3)
    t = plica.asarray(a.copy())
    for other in (3, [1, 2, 3], a):
        assert_agrees(function(t, other), function(a, other))
        assert_agrees(function(other, t), function(other, a))
    assert in_place(t, t[::-1]) is t
    assert_agrees(t, function(a, a[::-1]))


REDUCTIONS = [
    "sum",
    "prod",
    "min",
    "max",
    "mean",
    "var",
    "std",
    "all",
    "any",
    "argmin",
    "argmax",
    "count_nonzero",
]


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_agree_with_numpy(name):
    rng = np.random.default_rng(0)
    for dtype in DTYPES:
        a = rng.choice(samples(dtype)[:6], (3, 1, 5)).astype(dtype)
        for axis, keepdims in itertools.product([None, 0, 1, -1, (0, 2), ()], [False, True]):
            if "arg" in name and isinstance(axis, tuple):
                continue
            if dtype.startswith("complex") and ("min" in name or "max" in name):
                with pytest.raises(TypeError, match="no order"):
                    getattr(plica, name)(a)
                continue
            ours = getattr(plica, name)(a, axis=axis, keepdims=keepdims)
            assert_agrees(ours, getattr(np, name)(a, axis=axis, keepdims=keepdims), ulps=16)


def test_reductions_of_nothing_and_of_nan():
    none = plica.zeros((0, 4))
    assert (plica.sum(none, axis=0).tolist(), plica.prod(none).item()) == ([0] * 4, 1)
    assert (plica.all(none).item(), plica.any(none).item()) == (True, False)
    assert np.isnan([plica.mean(none).item(), plica.var([1.0], correction=1).item()]).all()
    assert plica.min(none, axis=1).shape == (0,)
    t = plica.asarray([2, np.nan, 9, np.nan, 0])
    assert (np.isnan(t.max().item()), t.argmax().item(), t.argmin().item()) == (True, 1, 1)
    assert plica.std([1.0, 2.0, 6.0], correction=1).item() == pytest.approx(7**0.5)


@pytest.mark.parametrize(
    ("dtype", "device"),
    [(dtype, "cpu") for dtype in (ml_dtypes.bfloat16, *DTYPES[-5:])] + [("float32", DEVICE)],
)
def test_variances_hold_over_the_whole_range(dtype, device):
    limits = ml_dtypes.finfo(dtype)
    top, least = float(limits.max), float(limits.smallest_subnormal)
    sizes = [top, top**0.5 / 2, 1e18, 1, 1e-30, least**0.5 * 8, float(limits.tiny), least * 2, 0]
    sizes = np.array([size for size in sizes if size <= top], limits.dtype)
    signs = np.repeat([1, -1], 500) * (1j if np.dtype(dtype).kind == "c" else 1)
    wide = sizes.astype("float64")
    for count in (1, 500):
        rows = (wide[:, None] * signs[500 - count : 500 + count]).astype(dtype)
        t = plica.asarray(rows, device=device)
        for ours, right in [(t.std(axis=1), wide), (t.T.var(axis=0), wide * wide)]:
            right = right.astype(limits.dtype).astype("float64")
            ours = np.asarray(ours).astype("float64")
            np.testing.assert_allclose(ours, right, 8 * float(limits.eps))


def test_variances_of_special_values_and_of_unlike_parts():
    rows = plica.asarray([[1, np.inf], [np.nan, 1], [-np.inf, -np.inf]], "float32")
    assert np.isnan(rows.std(axis=1).tolist()).all()
    assert np.isnan(plica.std(plica.zeros(0, "float32")).item())
    assert plica.std([1e300 + 1e-300j, 1e300 - 1e-300j]).item() == 1e-300
    assert plica.var([1.0, 2.0, 3.0, 4.0]).item() == 1.25


def test_products_of_floats_overflow_only_where_numpys_do():
    for a in (np.array([2, 0.5] * 50000), np.array([0] + [10] * 9000, "float32")):
        assert_agrees(plica.prod(a), np.prod(a))
        assert_agrees(plica.cumulative_prod(a), np.cumulative_prod(a))


def test_simple_powers_keep_the_special_values():
    a = samples("float32")
    for exponent in (-1, 0.5, 1, 2, 3, 4):
        ours = np.asarray(plica.asarray(a) ** exponent)
        assert_agrees(ours, np.power(a, np.full_like(a, exponent)))
        assert np.signbit(ours[1]) == (exponent in (-1, 1, 3))


def test_the_parts_of_complex_numbers_are_views():
    t = plica.linspace(0, 2 + 4j, 3)
    t.imag[0] = 7
    t.real += 1
    assert t.tolist() == [1 + 7j, 2 + 2j, 3 + 4j]


def test_numpy_writes_to_tensors_that_it_cannot_share():
    t = plica.zeros((2, 2)).T.reshape(-1)
    np.add.at(t, [1, 1], 2)
    assert np.add(t, 1, out=t) is t
    assert t.tolist() == [1, 5, 1, 1]


@pytest.mark.parametrize("shape", [(5,), (3, 0), (4, 3, 5), (20011,), (2, 9000, 3)])
def test_running_results_agree_with_numpy(shape):
    a = np.random.default_rng(0).integers(-3, 4, shape).astype("int8") | 1
    for axis, initial in itertools.product(range(len(shape)), [False, True]):
        for name in ("cumulative_sum", "cumulative_prod"):
            ours = getattr(plica, name)(plica.flip(a), axis=axis, include_initial=initial)
            assert_agrees(ours, getattr(np, name)(np.flip(a), axis=axis, include_initial=initial))
        assert_agrees(plica.diff(a, axis=axis, n=2, prepend=1), np.diff(a, 2, axis, prepend=1))


def test_arrays_index_as_in_numpy():
    a = np.arange(120).reshape(2, 3, 4, 5).transpose(0, 2, 1, 3)
    t, i, j, all_ = plica.asarray(a), [1, -1, 0], np.array([[0], [2]], "uint8"), slice(None)
    keys = [i, (all_, i), (..., j), (i, j), (i, all_, j), (0, all_, i), (None, all_, 1, i), []]
    keys += [(i, ..., j), (all_, slice(None, None, -2), j, i), (..., i, None)]
    for key in keys:
        assert_agrees(t[key], a[key])
        assert_agrees((t + 1)[key], a[key] + 1)
    assert_agrees(plica.take(t, j, axis=2), np.take(a, j, axis=2))
    order = np.argsort(-a[:1], axis=1)
    assert_agrees(plica.take_along_axis(t, order, axis=1), np.take_along_axis(a, order, 1))
    indices = np.array([0, 1])
    taken = t[indices]
    indices[0] = 99
    assert_agrees(taken, a)


def test_manipulation_agrees_with_numpy():
    a = np.arange(24, dtype="int16").reshape(2, 3, 4)
    calls = [
        lambda xp: xp.tril(a, k=1),
        lambda xp: xp.triu(a, k=-1),
        lambda xp: xp.repeat(a, 2, axis=1),
        lambda xp: xp.repeat(a, [2, 0, 1], axis=1),
        lambda xp: xp.repeat(a, 2),
        lambda xp: xp.stack(xp.meshgrid(a[0, 0], a[0, :, 0], a[:, 0, 0])),
        lambda xp: xp.stack(xp.meshgrid(a[0, 0], a[0, :, 0], indexing="ij")),
        lambda xp: xp.stack(xp.unstack(a, axis=1)),
        lambda xp: xp.stack(xp.broadcast_arrays(a[:, :1], a[0])),
        lambda xp: xp.concat([a, a.astype("float32")], axis=-1),
        lambda xp: xp.roll(xp.flip(a, axis=1), 1, axis=(0, 2)),
        lambda xp: xp.matrix_transpose(xp.broadcast_to(xp.reshape(a, (6, 4)), (2, 6, 4))),
        lambda xp: xp.where(a % 3, xp.astype(a, xp.float32), -1),
        lambda xp: xp.clip(a, a[0, 1], 20),
    ]
    for call in calls:
        assert_agrees(call(plica), call(np))


@pytest.mark.parametrize("reduction", ["sum", "prod", "mean", "min", "max"])
def test_reduce_agrees_with_einops(reduction):
    a = np.random.default_rng(0).random((2, 4, 6))
    for pattern in ["b (h 2) (w p) -> b w h", "b ... -> b 1", "b h w ->", "... w -> (...)"]:
        sizes = {"p": 3} if "p" in pattern else {}
        ours = plica.reduce(a, pattern, reduction, **sizes)
        assert_agrees(ours, einops.reduce(a, pattern, reduction, **sizes), ulps=32)


def test_the_namespace_answers_the_standards_questions():
    xp = plica.zeros(1).__array_namespace__(api_version="2023.12")
    assert xp is plica
    for name in ("float16", "float32", "complex128"):
        ours, theirs = xp.finfo(name), np.finfo(name)
        for field in ("bits", "eps", "max", "min", "smallest_normal", "dtype"):
            assert getattr(ours, field) == getattr(theirs, field)
    assert (xp.iinfo(xp.int8).min, xp.iinfo(xp.zeros(1, "uint16")).max) == (-128, 65535)
    assert xp.isdtype(xp.uint8, ("bool", "integral"))
    assert not xp.isdtype(xp.bool, "numeric")
    assert len(xp.__array_namespace_info__().dtypes(kind="signed integer")) == 4


def test_numpy_takes_tensors_among_its_arrays():
    a = np.arange(3.0)
    t = plica.asarray(a).copy()
    assert isinstance(np.exp(t.flip()), plica.Tensor)
    assert isinstance(np.float32(2) * t, plica.Tensor)
    for result in (a + t, np.add(t, a), np.concatenate([t, a])[3:] * 2, np.dot(t, np.eye(3) * 2)):
        assert type(result) is plica.Tensor
        assert result.tolist() == [0, 2, 4]
    assert type(np.convolve(t, a)) is np.ndarray
    assert np.sum(t, where=a > 1) == np.add.reduce(t) - 1 == 2
    before = t + 0
    a += t
    np.add(a, t, out=t)
    assert (a.tolist(), t.tolist(), before.tolist()) == ([0, 2, 4], [0, 3, 6], [0, 1, 2])


@pytest.mark.parametrize(
    ("code", "error", "text"),
    [
        ("t + t.T", ValueError, r"add: cannot broadcast \(2, 3\) with \(3, 2\)"),
        ("t.astype('float32') & 1", TypeError, "bitwise_and: it is not defined for float32"),
        ("-(t > 0)", TypeError, "negative: it is not defined for bool"),
        ("t.astype('float8_e5m2') * 2", TypeError, "only stored, moved and cast"),
        ("t + 256", OverflowError, "add: the value 256"),
        ("t * 2**70", OverflowError, "fits no integer type"),
        ("t ** -1", ValueError, "no negative powers"),
        ("t + 'a'", TypeError, "unsupported operand"),
        ("t + t.to(DEVICE)", ValueError, "move one of them"),
        ("t.__itruediv__(2)", TypeError, "the result is float64, which uint8 cannot hold"),
        ("t[0].__iadd__(t)", ValueError, r"the result has shape \(2, 3\)"),
        ("t[0].expand(2, 3).__iadd__(1)", ValueError, "may share a position"),
        ("plica.min(t[:0], axis=0)", ValueError, r"min: the reduced axes of \(0, 3\) are empty"),
        ("plica.argmax(t[:0])", ValueError, "argmax: the reduced axes"),
        ("plica.sum(t, axis=2)", plica.AxisError, "sum"),
        ("plica.cumulative_sum(t)", ValueError, "name one"),
        ("t[:, [0, 3]]", IndexError, "index 3 is out of range for axis 1"),
        ("t[[-3]]", IndexError, "index -3 is out of range"),
        ("t[np.array([2**63], 'uint64')]", IndexError, "out of range"),
        ("t[t.T > 0]", IndexError, "does not fit"),
        ("t.__setitem__([2], 1)", IndexError, "out of range"),
        ("plica.reduce(t, 'a b -> a', 'median')", ValueError, "no reduction"),
        ("plica.reduce(t, 'a b -> a c', 'sum')", ValueError, "c is on the right only"),
    ],
)
def test_bad_input_fails_where_it_is_written(code, error, text):
    t = plica.ones((2, 3), plica.uint8)
    with pytest.raises(error, match=text):
        eval(code)
    assert t.tolist() == [[1] * 3] * 2


def test_divmod_and_round_work_as_on_numbers():
    t = plica.asarray([7, -7])
    assert [each.tolist() for each in divmod(t, 2)] == [[3, -4], [1, 1]]
    assert [each.tolist() for each in divmod(15, t)] == [[2, -3], [1, -6]]
    assert (round(t[0] / 3, 2), round(t[0] / 2)) == (2.33, 4)
    with pytest.raises(TypeError, match=r"use plica\.round"):
        round(t)
