"""What the objects look like from Python, and how they take bad input."""

import doctest
import importlib
import operator
import pickle
import random

import numpy as np
import plica
import pytest


def test_every_docstring_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documented = [plica, *vars(plica).values(), *vars(plica.Tensor).values()]
    documented += vars(plica.Transform).values()
    documented += [getattr(plica.linalg, name) for name in plica.linalg.__all__]
    documented.append(importlib.import_module("plica.dask").convert)
    text = "\n\n".join(filter(None, (each.__doc__ for each in documented)))
    examples = doctest.DocTestParser().get_doctest(text, {"plica": plica, "np": np}, "", None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert failed == 0
    assert attempted > 30


def test_repr_shows_values_and_type():
    assert repr(plica.asarray(1.5)) == "Tensor(1.5, dtype=float64)"
    assert repr(plica.zeros((0, 2), bool)) == "Tensor([], shape=(0, 2), dtype=bool)"
    assert repr(plica.arange(2000)[::-1]) == (
        "Tensor([1999, 1998, 1997, ...,    2,    1,    0], shape=(2000,), dtype=int64)"
    )
    assert str(plica.asarray(1.0)) == "1.0"
    assert f"{plica.asarray(0.126):.2f} {plica.arange(2)}" == "0.13 [0 1]"


def test_a_tensor_is_a_sequence_of_its_rows():
    t = plica.arange(6).reshape(2, 3)
    assert len(t) == 2
    assert [row.tolist() for row in reversed(t)] == [[3, 4, 5], [0, 1, 2]]
    assert [int(x) for x in t.T[np.int8(1)]] == [1, 4]
    assert 5 in t
    assert t[1, 1] == 4
    assert (t[0] != [0, 0, 2]).tolist() == [False, True, False]
    assert ["a", "b"][t[0, 1]] == "b"
    assert (float(t[1, 2]), complex(t[0, 1]), bool(t[0, 0])) == (5.0, 1 + 0j, False)
    for misuse in [len, iter, hash]:
        with pytest.raises(TypeError):
            misuse(t[0, 0])
    with pytest.raises(TypeError):
        operator.index(plica.asarray(1.0))


def test_types_and_devices_mix_with_their_names():
    for spelling in [plica.float32, "float32", "<f4", np.float32, np.dtype("f4")]:
        assert plica.zeros(1, spelling).dtype is plica.float32
        assert plica.float32 == spelling
    assert plica.float64 != None  # noqa: E711 - NumPy's float64 does equal None.
    assert plica.float64 in {np.dtype("f8")}
    assert np.zeros(1, plica.uint16).dtype == np.uint16
    assert pickle.loads(pickle.dumps(plica.bfloat16)) is plica.bfloat16
    assert plica.zeros(1, device="cpu").device == pickle.loads(pickle.dumps(plica.devices()[0]))


def test_numpy_knows_the_kind_of_each_of_its_types():
    for code in "?bBhHiIlLefdFD":
        ours, theirs = plica.zeros(1, code).dtype, np.dtype(code)
        assert isinstance(ours, plica.DType)
        assert (ours.kind, ours.type) == (theirs.kind, theirs.type)
        for kind in ["bool", "integral", "real floating", "complex floating", theirs]:
            assert np.isdtype(ours, kind) == np.isdtype(theirs, kind)


def test_builders_match_numpy():
    model = np.zeros((2, 3), np.int16, order="F")
    for name, arguments in [
        ("full", [(2, 2), 7]),
        ("full", [2, np.float16(0.5)]),
        ("ones_like", [model]),
        ("full_like", [model, 3, float]),
        ("arange", [0.5, 2, 0.1]),
        ("linspace", [-1, 1, 7]),
        ("eye", [2, 3, 1, bool, "F"]),
    ]:
        ours, theirs = np.asarray(getattr(plica, name)(*arguments)), getattr(np, name)(*arguments)
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert ours.strides == theirs.strides


def test_pad_takes_numpys_short_forms():
    a = np.ones((2, 2), int)
    for widths in [1, (1, 2), [(1, 2), (0, 3)], np.array([[1, 0], [0, 1]])]:
        assert plica.asarray(a).pad(widths).tolist() == np.pad(a, widths).tolist()


def test_views_and_layouts_can_be_inspected():
    layout = plica.zeros((2, 3)).T.reshape(6).layout
    assert [(view.shape, view.strides) for view in layout.views] == [((3, 2), (1, 3)), ((6,), (1,))]
    assert (layout.strides, layout.compose(), layout.position(1)) == (None, None, 3)
    assert layout.reshape((3, 2)).permute((1, 0)) == plica.Layout((2, 3))
    view = plica.View((3,)).pad([(2, 0)])
    assert (view.offset, view.mask, view.is_valid(1)) == (-2, ((2, 5),), False)
    assert layout.views[0].reshape(6) is None


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("t.reshape(4, -1)", ValueError, "reshape: cannot fit .* 6 is not a multiple of 4"),
        ("t.flip(2)", IndexError, "flip: axis 2"),
        ("t.flip(2)", ValueError, "flip: axis 2"),
        ("t[2]", IndexError, "2 is out of range for axis 0"),
        ("t[2**70]", IndexError, "cannot fit"),
        ("t[0.5]", IndexError, "only integers, arrays of them, masks, slices"),
        ("t[::0]", ValueError, "step cannot be zero"),
        ("t.reshape(2.0, 3)", TypeError, "float"),
        ("t.reshape(2**64)", OverflowError, "64 bits"),
        ("t.reshape(range(10**15))", ValueError, "at most 64 axes"),
        ("t.pad([(1, 1)])", ValueError, "one per axis"),
        ("t.pad(1, 'mirror')", ValueError, "reflect"),
        ("t.assign(300)", OverflowError, "300 does not fit uint8"),
        ("t.assign([1, 2, 300])", OverflowError, "300"),
        ("t.assign(np.int64(300))", OverflowError, "300"),
        ("t.assign(np.float64('nan'))", OverflowError, "nan"),
        ("t.assign([np.full(3, -1.0)])", OverflowError, "-1"),
        ("t.assign(None)", TypeError, "cannot hold"),
        ("plica.asarray([1j], float)", TypeError, "imaginary"),
        ("plica.zeros(1, '>f4')", TypeError, "byte order"),
        ("bool(t)", ValueError, "ambiguous"),
        ("plica.copyto(np.zeros(2), np.ones(2), 'bogus')", ValueError, "casting"),
        ("t.assign(1j)", TypeError, "imaginary"),
        ("plica.full(1, -2**63 - 1, int)", OverflowError, "int64"),
        ("t.astype('U3')", TypeError, "no element type"),
        ("t.copy('K')", ValueError, "'C' or 'F'"),
        ("t.to('tpu')", ValueError, "no device"),
        ("plica.zeros(2**50)", MemoryError, "cannot allocate"),
        ("plica.zeros((2**40, 2**40))", OverflowError, "overflows"),
        ("plica.asarray(['a'])", TypeError, "cannot hold"),
        ("plica.asarray([None], float)", TypeError, "cannot hold"),
        ("plica.asarray(np.datetime64('2020'))", TypeError, "datetime"),
        ("plica.asarray(np.zeros(1, np.longdouble))", TypeError, "cannot hold"),
        ("plica.concat(t)", TypeError, "list or a tuple"),
        ("plica.set_num_threads(2**32 + 1)", ValueError, "1 to 1024"),
        ("plica.load('/absent/a.npy')", FileNotFoundError, 'load "/absent/a.npy"'),
        ("plica.copyto([0], t)", TypeError, "ndarray"),
        ("plica.copyto(np.zeros(2), t)", ValueError, "cannot broadcast"),
    ],
)
def test_bad_input_raises_the_usual_exception(code, error, message):
    t = plica.zeros((2, 3), plica.uint8)
    with pytest.raises(error, match=message):
        eval(code)
    assert t.tolist() == [[0] * 3] * 2


class Hostile:
    def __index__(self):
        raise RuntimeError

    __len__ = __getitem__ = __dlpack__ = __repr__ = __index__


@pytest.mark.filterwarnings("ignore")
def test_no_argument_crashes_the_interpreter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released = plica.zeros(2)
    released.release()
    tensors = [plica.zeros(shape, "u1") for shape in [(), 0, (2, 1, 4), (1,) * 64]]
    tensors += [released, plica.arange(4).roll(1), plica.Tensor.__new__(plica.Tensor)]
    receivers = [*tensors, plica.View((2, 3)), plica.Layout((4,)).pad([(1, 1)]), *[plica] * 6]
    values = [*tensors, None, ..., True, 0, 1, -1, 2, 2**62, -(2**63), 2**63 - 1, 10**400, 0.5]
    values += [float("nan"), 1j, "", "C", "wrap", "\udcff", b"\0", (), (0, 1), [(1, 2)], [[]], {}]
    values += [(2**62, 2), [(2**62, 2**62)], slice(None, -(2**70), -1), plica.complex128, Hostile()]
    values += [np.zeros((1,) * 64, ">c8"), np.zeros(2, "O"), memoryview(b"ab")[::-1], receivers[7]]
    skipped = {"release", "set_num_threads", "__class__", "__init__", "__new__", "__setattr__"}
    rng = random.Random(0)
    succeeded = 0
    for _ in range(40000):
        receiver = rng.choice(receivers)
        names = plica.__all__ if receiver is plica else dir(type(receiver))
        name = rng.choice([name for name in names if name not in skipped])
        arguments = rng.choices(values, k=rng.randint(0, 3))
        try:
            member = getattr(receiver, name)
            result = member(*arguments) if callable(member) else member
            if isinstance(result, plica.Tensor) and result.size < 1000:
                repr(result.copy())
            succeeded += 1
        except Exception as error:
            assert not isinstance(error, SystemError), (name, error)  # noqa: PT017
    assert succeeded > 2000
