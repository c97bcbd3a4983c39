"""Reading PyTorch's checkpoints, and refusing what is damaged, too large or would run code."""

import argparse
import collections
import contextlib
import hashlib
import json
import os
import pickle
import random
import re
import struct
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import plica
import pytest
import safetensors.numpy
from torch_files import (
    KINDS,
    STORAGES,
    Call,
    Name,
    Storage,
    pickled,
    save,
    tensor,
    view,
    write_legacy,
    write_zip,
)

WAYS = {"load": plica.load, "open": plica.open, "mmap": partial(plica.load, mmap=True)}
SIX = Storage(np.arange(6, dtype=np.float32))


pytestmark = pytest.mark.usefixtures("in_new_folder")


def assert_holds(archive, expected):
    assert sorted(archive) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(np.asarray(archive[name]), array, name, strict=True)


def test_public_checkpoints_give_what_is_expected(shared):
    folder = shared / "more_formats"
    listing = json.loads((folder / "expected.json").read_text())
    for file in ["candle-test.pt", "candle-test_with_key.pt"]:
        found = {
            name: {
                "dtype": x.dtype.name,
                "shape": list(x.shape),
                "sha256": hashlib.sha256(x.tobytes()).hexdigest(),
            }
            for name, x in plica.load(folder / file).items()
        }
        assert found == listing[file]["arrays"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", STORAGES)
def test_a_tensor_is_an_offset_and_strides_into_its_storage(dtype, kind, way):
    values = (np.arange(120_000) % 251).astype(dtype)
    values += 1j * values[::-1] if dtype == "complex64" else values.dtype.type(0)
    layouts = {
        "whole": (0, (300, 400), (400, 1)),
        "turned": (7, (300, 200), (1, 300)),
        "channels last": (1, (2, 3, 4, 5), (60, 1, 15, 3)),
        "gaps": (119_000, (4, 10), (250, 3)),
        "broadcast": (5, (3, 2), (0, 1)),
        "windows": (5, (4, 3), (1, 1)),
        "scalar": (119_999, (), ()),
        "empty": (9, (0, 3), (3, 1)),
    }
    storage = Storage(values)
    save("a.pt", {name: view(storage, *layout) for name, layout in layouts.items()}, kind)
    expected = {
        name: np.lib.stride_tricks.as_strided(
            values[offset:], shape, [stride * values.itemsize for stride in strides]
        )
        for name, (offset, shape, strides) in layouts.items()
    }
    archive = WAYS[way]("a.pt")
    assert (archive.format, list(archive)) == ("pytorch", list(layouts))
    assert_holds(archive, expected)
    plica.save("b.safetensors", archive, memory=65536)
    assert_holds(safetensors.numpy.load_file("b.safetensors"), expected)


@pytest.mark.parametrize("way", ["load", "mmap"])
def test_tied_weights_load_as_memory_of_their_own(way):
    tied = tensor(np.zeros(50_000, np.float32))
    save("a.pt", {"a": tied, "b": tied})
    archive = WAYS[way]("a.pt")
    a, b = archive["a"], archive["b"]
    a[...] = 1
    assert (a.sum().item(), b.sum().item(), archive["a"].sum().item()) == (50_000, 0, 0)


@pytest.mark.parametrize("kind", ["zip", "legacy"])
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_containers_give_dotted_names_and_plain_values_become_metadata(kind, protocol):
    x = np.arange(3)
    state = collections.OrderedDict({"fc.weight": x})
    state._metadata = {"": {"version": 1}}
    contents = {
        "model": state,
        "list": [x, ({7: x}, "é")],
        "args": argparse.Namespace(lr=1e-8, betas=(0.9, 1.0), tags=["a", [None, True]]),
        "milestones": collections.Counter([30]),
        "integers": [0, 255, 256, -1, 2**31, -(2**63), 2**63, -(2**64), 3**80, -(3**80)],
        "odd": [float("nan"), -float("inf"), {4}, b"\0\xfe", b"", ()],
        "device": Call("torch.device", "cuda", 1),
        "size": Call("torch.Size", (2, 3)),
        "dtype": Name("torch.bfloat16"),
        "nothing": {},
        "format": "mine",
    }
    save("a.pt", contents, kind, protocol)
    archive = plica.load("a.pt")
    assert_holds(archive, dict.fromkeys(["model.fc.weight", "list.0", "list.1.0.7"], x))
    assert archive.metadata == {
        "list.1.1": "é",
        "args.lr": "1e-08",
        "args.betas": "[0.9, 1.0]",
        "args.tags": '["a", [null, true]]',
        "milestones.30": "1",
        "integers": json.dumps(contents["integers"]),
        "odd": '[NaN, -Infinity, [4], "00fe", "", []]',
        "device": "cuda:1",
        "size": "[2, 3]",
        "dtype": "torch.bfloat16",
        "nothing": "{}",
        "format": "pt",
        "format_": "mine",
    }


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_storage_may_be_empty(kind, way):
    contents = {"empty": np.zeros((0, 3), np.float32), "after": np.arange(2)}
    save("a.pt", contents, kind)
    assert_holds(WAYS[way]("a.pt"), contents)


def test_a_tensor_alone_is_called_tensor():
    save("a.pt", np.arange(3))
    assert_holds(plica.load("a.pt"), {"tensor": np.arange(3)})


def test_the_forms_of_python_2_and_of_the_first_releases_are_read():
    part = Storage(SIX.values, part=("view", 2, 3))
    pairs = [["w", view(part, 1, (2,), (1,), version="")], ["n", "TEXT"], ["i", 77], ["b", 78]]
    data, storages = pickled(Call("collections.OrderedDict", pairs), legacy=True)
    data = data.replace(b"X\4\0\0\0TEXT", b"U\2\xff\1").replace(b"KM", b"I-5000000000\n")
    write_legacy("a.pt", data.replace(b"KN", b"I01\n"), storages)
    archive = plica.load("a.pt")
    assert archive["w"].tolist() == [3, 4]
    assert archive.metadata == {"n": "ff01", "i": "-5000000000", "b": "true", "format": "pt"}


@pytest.mark.parametrize("way", WAYS)
def test_parameters_newer_types_and_lazy_flags_are_read(way):
    z = Storage(np.array([1 + 2j], np.complex64))
    raw = Storage(np.array([1, 2, 3], np.uint16).view(np.uint8))
    x = tensor([1, 2])
    contents = {
        "parameter": Call("torch._utils._rebuild_parameter_with_state", x, True, {}, {"mask": x}),
        "conj": view(z, 0, (), (), {"conj": True}),
        "neg": view(z, 0, (), (), {"neg": True}),
        "uint16": view(raw, 1, (2,), (1,), Name("torch.uint16"), version="_v3"),
        "lacking": view(raw, 0, (1,), (1,), Name("torch.complex32"), version="_v3"),
    }
    save("a.pt", contents)
    archive = WAYS[way]("a.pt")
    with pytest.raises(TypeError, match=r'member "lacking".*torch.complex32'):
        archive["lacking"]
    del archive["lacking"]
    assert {name: x.tolist() for name, x in archive.items()} == {
        "parameter": [1, 2],
        "parameter.mask": [1, 2],
        "conj": 1 - 2j,
        "neg": -1 - 2j,
        "uint16": [2, 3],
    }


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("way", WAYS)
def test_numpy_arrays_are_members_and_its_scalars_are_metadata(way, protocol):
    cube = np.arange(24.0).reshape(2, 3, 4)
    arrays = {"c": cube, "f": cube.T, "k": cube.transpose(1, 2, 0), "big": cube.astype(">i2")}
    arrays |= {"none": np.zeros((0, 2), "?"), "wave": np.complex64(1j), "step": cube[:, ::2]}
    scalars = {"loss": np.float32(0.5), "n": np.uint64(2**64 - 1), "done": np.True_}
    scalars |= {"type": np.dtype("f2"), "best": np.float64("inf")}
    lacked = {"objects": np.array([{}]), "word": np.str_("a"), "pairs": np.zeros(2, "i4,f4")}
    state = np.random.RandomState(0).get_state()
    data = pickle.dumps(arrays | scalars | lacked | {"rng": state}, protocol)
    for write in [write_zip, write_legacy]:
        write("a.pt", data)
        archive = WAYS[way]("a.pt")
        for name, array in (arrays | {"rng.1": state[1]}).items():
            wanted = np.asarray(array, array.dtype.newbyteorder("="))
            np.testing.assert_array_equal(np.asarray(archive[name]), wanted, strict=True)
        texts = ["0.5", str(2**64 - 1), "true", "float16", "Infinity"]
        assert [archive.metadata[name] for name in scalars] == texts
        for name in lacked:
            with pytest.raises(TypeError, match=f'member "{name}".*of NumPy'):
                archive[name]
    write_legacy("b.pt", pickle.dumps(arrays | scalars | lacked, protocol))
    assert "c" in plica.load("b.pt")


@pytest.mark.parametrize("kind", ["zip", "legacy"])
def test_any_other_name_is_refused_and_not_run(kind):
    for name, remedy in [
        ("os.mkdir", "state_dict()"),
        ("torch.nn.modules.linear.Linear", "state_dict()"),
        ("__torch__.Net", "torch.jit.load"),
        ("numpy.random._pickle.__generator_ctor", "bit_generator.state"),
    ]:
        save("a.pt", {"w": np.ones(2, np.float32), "x": Call(name, "made")}, kind)
        with pytest.raises(ValueError, match=f'needs "{name}".*{re.escape(remedy)}'):
            plica.load("a.pt")
    write_zip("a.pt", pickle.dumps(os.mkdir, 4))
    with pytest.raises(ValueError, match=r'needs "posix\.mkdir"'):
        plica.load("a.pt")
    assert os.listdir() == ["a.pt"]


def doubled(times, leaf):
    for _ in range(times):
        leaf = {"a": leaf, "b": leaf}
    return leaf


def cycle():
    loop = []
    loop.append({"again": loop})
    return loop


@pytest.mark.parametrize("kind", ["zip", "legacy"])
@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (view(SIX, 1, (2, 3), (3, 1)), "needs 7 elements, but the storage has 6"),
        (view(SIX, 2**63 - 1, (1,), (1,)), "offset"),
        (view(SIX, 0, (5,), (2**62,)), "strides"),
        (view(SIX, 0, (2**40, 2**40), (0, 0)), "shape"),
        (view(SIX, 0, (2**62,), (0,)), "shape"),
        (view(SIX, 5, (2,), (-1,)), "negative"),
        (view(SIX, 0, (2, 3), (1,)), "one stride for each axis"),
        (view(SIX, 0, (1,) * 65, (1,) * 65), "64"),
        (view(SIX, 0, (), (), {"new": True}), 'flag "new"'),
        (view(Storage(SIX.values, claimed=7), 0, (7,), (1,)), "has 24|truncated"),
        (view(Storage(SIX.values, claimed=5), 0, (5,), (1,)), "has 24|itself has 6"),
        (view(3, 0, (), ()), "no storage"),
        ({"s": SIX}, "storage without a tensor"),
        ({"a.b": tensor(1), "a": {"b": tensor(2)}}, 'would be called "a.b"'),
        ({1: 0, "1": 0}, 'would be called "1"'),
        (2**300, "beyond the limit of 32"),
        (cycle(), "holds itself"),
        (doubled(40, 0), "more than 5000000 values"),
        (doubled(12, "x" * 100_000), "more than 100000000 bytes"),
        ({"x" * 100_000: doubled(12, 0)}, "more than 100000000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_damaged_or_beyond_a_limit_is_refused(kind, contents, message):
    save("a.pt", contents, kind)
    with pytest.raises((ValueError, OverflowError), match=f'^load "a.pt": .*({message})'):
        plica.load("a.pt")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x80\2", "ends early"),
        (b"\x80\2X\xff\xff\xff\xff", "more than 100000000 bytes"),
        (b"\x80\2N" + b"\x85" * 1_000_000 + b".", "nests more than 64 deep"),
        (b"\x80\2" + b"(" * 5_000_001, "more than 5000000 values"),
        (b"\x80\2Nr\xff\xff\xff\xff.", "more than 5000000 values"),
        (b"\x80\2h\1.", "has not made"),
        (b"\x80\2N(\x85.", "lacks its operands"),
        (b"\x80\2NN.", "one value"),
        (b"\x80\2(ios\nmkdir\n.", "opcode 0x69 at byte 3"),
        (b"\x80\2ctorch\nTensor\n)R.", "it calls torch.Tensor"),
        (b"\x80\2ctorch\nSize\n)\x85RK\0K\0s.", "changes the result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_opcodes_are_refused(data, message):
    write_zip("a.pt", data)
    with pytest.raises(ValueError, match=message):
        plica.load("a.pt")


def test_a_missing_or_damaged_storage_is_an_error():
    data, storages = pickled({"first": view(SIX, 0, (2,), (1,))})
    write_zip("a.pt", data)
    with pytest.raises(ValueError, match='storage "0" of 24 bytes, which is missing'):
        plica.load("a.pt")
    write_zip("a.pt", data, storages)
    Path("b.pt").write_bytes(Path("a.pt").read_bytes().replace(struct.pack("<f", 5), b"oops"))
    for way in WAYS.values():
        with pytest.raises(ValueError, match=r'member "first".*CRC'):
            way("b.pt")["first"]


def test_every_truncation_is_refused():
    for kind in ["zip", "legacy"]:
        save("a.pt", {"w": SIX.values}, kind)
        whole = Path("a.pt").read_bytes()
        for size in range(16, len(whole)):
            Path(f"{size}.{kind}").write_bytes(whole[:size])
        for size in range(16, len(whole)):
            with pytest.raises(ValueError, match="truncated"):
                plica.load(f"{size}.{kind}")


def test_mutated_pickles_give_tensors_or_an_error():
    contents = {"w": view(SIX, 1, (2, 2), (1, 2)), "l": [np.arange(2), 1.5, {3: "x"}], "s": {2**70}}
    count, loaded = 1000 * int(os.environ.get("PLICA_TEST_EFFORT", "1")), 0
    for seed in range(count):
        rng = random.Random(seed)
        data, storages = pickled(contents, rng.choice([2, 4]), legacy=seed % 2 == 1)
        for _ in range(rng.randint(1, 3)):
            at, source = rng.randrange(len(data)), rng.randrange(len(data))
            new = rng.choice([rng.randbytes(1), data[source : source + rng.randint(0, 8)]])
            data = data[:at] + new + data[at + rng.choice([0, 1, len(new)]) :]
        (write_legacy if seed % 2 else write_zip)(f"{seed}.pt", data, storages)
    for seed in range(count):
        with contextlib.suppress(ValueError, OverflowError):
            archive = (plica.load if seed % 3 else plica.open)(f"{seed}.pt")
            assert archive.metadata["format"] == "pt", seed
            for x in archive.values():
                assert x.size > 10**6 or len(x.tobytes()) == x.size * x.itemsize, seed
            loaded += 1
    assert 0 < loaded < count


def test_shards_load_through_their_index_and_their_folder():
    Path("model").mkdir()
    save("model/1.bin", {"a": np.arange(2)})
    save("model/2.bin", {"b": np.arange(3)}, "legacy")
    index = Path("model/pytorch_model.bin.index.json")
    index.write_text('{"weight_map": {"a": "1.bin", "b": "2.bin"}}')
    for path in [index, "model"]:
        archive = pickle.loads(pickle.dumps(plica.open(path)))
        assert (archive.format, archive.metadata) == ("pytorch", {"format": "pt"})
        assert_holds(archive, {"a": np.arange(2), "b": np.arange(3)})
    plica.save("model/model.safetensors", archive)
    assert plica.load("model").format == "safetensors"
    with pytest.raises(OSError, match=r"slices, model\.safetensors"):
        plica.load(".")


@pytest.mark.parametrize("pad", range(8))
def test_weights_that_are_misaligned_in_their_file_are_aligned_when_loaded(pad):
    values = np.arange(50_000)
    for kind in ["zip", "legacy"]:
        save(kind, {"x": values, "pad": "p" * pad}, kind)
    header = b'{"x":{"dtype":"I64","shape":[50000],"data_offsets":[0,400000]}}' + b" " * pad
    Path("safetensors").write_bytes(struct.pack("<Q", len(header)) + header + values.tobytes())
    for path in ["zip", "legacy", "safetensors"]:
        array = np.asarray(plica.load(path)["x"])
        assert (array.ctypes.data % 64, array.flags.writeable) == (0, True)
        assert np.array_equal(array, values)


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="the sanitizer holds on to freed memory")
@pytest.mark.parametrize("kind", ["zip", "legacy"])
def test_a_conversion_keeps_to_its_memory(kind):
    values = np.arange(4096 * 8192, dtype=np.int32)
    save("a.pt", {"turned": view(Storage(values), 0, (4096, 8192), (1, 4096))}, kind)
    program = """if True:
        import plica, re
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before = peak()
        plica.save("b.safetensors", plica.load("a.pt"), memory="8MiB")
        print(peak() - before)
    """
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 32 << 10
    assert np.array_equal(plica.load("b.safetensors")["turned"], values.reshape(8192, 4096).T)
