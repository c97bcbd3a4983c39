"""The Array API standard, as its strict reference implementation lists it."""

import inspect
import pydoc

import array_api_strict as strict
import numpy as np
import plica
import pytest
from numpy.testing import assert_allclose

OWN = {"ArrayAPIStrictFlags", "__version__", "Device", "ModuleType"}
NAMES = [
    (strict, plica, name) for name in strict.__all__ if "strict" not in name and name not in OWN
]
NAMES += [(strict.fft, plica.fft, name) for name in strict.fft.__all__]
NAMES += [
    (strict.linalg, plica.linalg, name) for name in {*strict.linalg.__all__, "eig", "eigvals"}
]
ARRAY = type(strict.asarray(0))
NOT_STANDARD = {"__array__", "__buffer__", "__new__", "__slots__", "__weakref__", "__dict__"}
NAMES += [
    (ARRAY, plica.Tensor, name)
    for name in vars(ARRAY)
    if name.endswith("__") == name.startswith("_") and name not in NOT_STANDARD
]
NAMES += [
    (strict.__array_namespace_info__(), plica.__array_namespace_info__(), name)
    for name in ["capabilities", "default_device", "default_dtypes", "devices", "dtypes"]
]


@pytest.mark.parametrize(
    ("theirs", "ours", "name"),
    sorted(NAMES, key=lambda each: each[2]),
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_every_name_is_there_and_takes_the_standards_forms(theirs, ours, name):
    model, own = getattr(theirs, name), getattr(ours, name)
    if not inspect.isroutine(model):
        return
    wanted, signature = inspect.signature(model).parameters.values(), inspect.signature(own)
    leading = [p for p in wanted if p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL)]
    either = [p for p in wanted if p.kind == p.POSITIONAL_OR_KEYWORD]
    keywords = {p.name: 0 for p in wanted if p.kind == p.KEYWORD_ONLY}
    if name == "to_device":  # The standard takes its stream by keyword alone.
        keywords["stream"] = either.pop()
    signature.bind(*leading, *either, **keywords)
    if theirs is not ARRAY:
        signature.bind(*leading, **{p.name: 0 for p in either}, **keywords)
    signature.bind(*(p for p in leading + either if p.default is p.empty))
    for p in wanted:
        if p.name in signature.parameters and isinstance(p.default, int | float | str | None):
            assert signature.parameters[p.name].default == p.default, p.name


def public_functions():
    for module in (plica, plica.fft, plica.linalg, plica.random):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isclass(value):
                yield from (
                    each for key, each in vars(value).items() if callable(each) and key[0] != "_"
                )
            elif callable(value):
                yield value


def test_every_public_function_has_a_signature_and_help():
    for function in public_functions():
        assert isinstance(inspect.signature(function), inspect.Signature)
        assert function.__name__ in pydoc.render_doc(function)
    assert [*inspect.signature(plica.ones(1).swapaxes).parameters] == ["axis1", "axis2"]
    assert inspect.signature(plica.sort).parameters["axis"].default == -1


def test_it_says_what_it_can_do():
    info = plica.__array_namespace_info__()
    assert plica.ones(1).__array_namespace__(api_version="2025.12") is plica
    assert plica.__array_api_version__ == strict.__array_api_version__
    assert info.capabilities() == strict.__array_namespace_info__().capabilities()
    assert isinstance(info.devices(), tuple)


RNG = np.random.default_rng(0)
SQUARE = RNG.normal(size=(2, 4, 4))
POSITIVE = SQUARE @ SQUARE.mT + np.eye(4)
WIDE = RNG.normal(size=(2, 3, 5))
ORDERS = [1, -1, 2, -2, np.inf, -np.inf]
CALLS = [
    *(
        ("linalg", name, [POSITIVE], {})
        for name in ["cholesky", "det", "eigh", "eigvalsh", "inv", "slogdet"]
    ),
    *(("linalg", name, [SQUARE], {}) for name in ["eig", "eigvals"]),
    *(
        ("linalg", name, [WIDE], {})
        for name in ["matrix_rank", "pinv", "qr", "svd", "svdvals", "matrix_transpose"]
    ),
    ("linalg", "cholesky", [POSITIVE], {"upper": True}),
    ("linalg", "qr", [WIDE.mT], {"mode": "complete"}),
    ("linalg", "svd", [WIDE], {"full_matrices": False}),
    ("linalg", "pinv", [WIDE], {"rtol": 0.6}),
    ("linalg", "matrix_rank", [WIDE[0]], {"rtol": 0.6}),
    ("linalg", "solve", [POSITIVE, SQUARE[0, 0]], {}),
    ("linalg", "solve", [POSITIVE, SQUARE[0]], {}),
    ("linalg", "cross", [WIDE, WIDE[::-1, :, :1]], {"axis": -2}),
    ("linalg", "outer", [WIDE[0, 0], SQUARE[0, 0]], {}),
    ("linalg", "diagonal", [WIDE], {"offset": 1}),
    ("linalg", "trace", [WIDE], {"offset": -1}),
    *(("linalg", "matrix_power", [POSITIVE / 4, n], {}) for n in [0, 1, 5, -2]),
    *(
        ("linalg", "matrix_norm", [WIDE], {"ord": o, "keepdims": o == 1})
        for o in [*ORDERS, "fro", "nuc"]
    ),
    *(("linalg", "vector_norm", [WIDE], {"ord": o, "axis": (0, 2)}) for o in [*ORDERS, 0, 2.5]),
    ("linalg", "vector_norm", [WIDE[:, :0]], {"keepdims": True}),
    *(
        ("fft", name, [WIDE], {"n": 4, "axis": 1, "norm": "ortho"})
        for name in ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
    ),
    *(
        ("fft", name, [WIDE], {"s": (2, 6), "axes": (1, 2)})
        for name in ["fftn", "ifftn", "rfftn", "irfftn"]
    ),
    *(
        ("fft", name, [WIDE], {"axes": axes})
        for name in ["fftshift", "ifftshift"]
        for axes in [None, 1, (0, 2)]
    ),
    *(("fft", name, [7], {"d": 0.5}) for name in ["fftfreq", "rfftfreq"]),
]
TAKES_COMPLEX = {"fft", "ifft", "fftn", "ifftn", "irfft", "irfftn", "hfft"}
TAKES_REAL = {"rfft", "rfftn", "ihfft", "fftshift", "ifftshift"}


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize(
    ("module", "name", "arguments", "options"), CALLS, ids=[each[1] for each in CALLS]
)
def test_the_extensions_agree_with_the_reference(dtype, module, name, arguments, options):
    if name in TAKES_COMPLEX | TAKES_REAL:
        dtype = np.result_type(dtype, "c8") if name in TAKES_COMPLEX else np.finfo(dtype).dtype

    def call(xp):
        given = [xp.asarray(x.astype(dtype)) if isinstance(x, np.ndarray) else x for x in arguments]
        return getattr(getattr(xp, module), name)(*given, **options)

    got, expected = call(plica), call(strict)
    assert getattr(got, "_fields", None) == getattr(expected, "_fields", None)
    for ours, theirs in zip(
        *((x if isinstance(x, tuple) else [x]) for x in (got, expected)), strict=True
    ):
        assert isinstance(ours, plica.Tensor)
        assert_allclose(np.asarray(ours), np.from_dlpack(theirs), 1e-4, 1e-5, strict=True)
