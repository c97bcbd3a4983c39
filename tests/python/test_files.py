"""Loading and saving, with NumPy and the safetensors package on the other side."""

import os
import pickle
import signal
import threading
import zipfile
from collections.abc import Mapping

import ml_dtypes
import numpy as np
import plica
import pytest
import safetensors
import safetensors.numpy

TYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8".split()  # noqa: SIM905
ARRAYS = {each: np.arange(6).astype(each).reshape(2, 3) for each in TYPES}
ARRAYS |= {"scalar": np.array(1.5), "empty": np.zeros((3, 0)), "a/é": np.arange(2)}


pytestmark = pytest.mark.usefixtures("in_new_folder")


def assert_same(ours, theirs):
    assert sorted(ours) == sorted(theirs)
    for name in theirs:
        np.testing.assert_array_equal(np.asarray(ours[name]), theirs[name], strict=True)


@pytest.mark.parametrize("compress", [False, True])
def test_npz_goes_both_ways(compress):
    (np.savez_compressed if compress else np.savez)("a.npz", **ARRAYS)
    assert_same(plica.load("a.npz"), ARRAYS)
    plica.save("b.npz", {name: plica.asarray(a).T for name, a in ARRAYS.items()}, compress=compress)
    assert zipfile.ZipFile("b.npz").testzip() is None
    assert_same(np.load("b.npz"), {name: a.T for name, a in ARRAYS.items()})


def test_safetensors_goes_both_ways():
    arrays = ARRAYS | {"bf16": np.array([1.5, -2], ml_dtypes.bfloat16)}
    safetensors.numpy.save_file(arrays, "a.safetensors", {"k": "v"})
    archive = plica.load("a.safetensors")
    assert_same(archive, arrays)
    plica.save("a.safetensors", archive)
    assert_same(safetensors.numpy.load_file("a.safetensors"), arrays)
    assert safetensors.safe_open("a.safetensors", "np").metadata() == {"k": "v"}


@pytest.mark.parametrize(
    ("name", "code"), [("float8_e4m3fn", "F8_E4M3"), ("float8_e5m2", "F8_E5M2")]
)
def test_float8_goes_both_ways(tmp_path, name, code):
    a = np.array([1.5, -2], getattr(ml_dtypes, name))
    safetensors.numpy.save_file({"x": a}, "a.safetensors")
    plica.save("b.safetensors", {"x": plica.load("a.safetensors")["x"].flip()})
    [(_, read)] = safetensors.deserialize((tmp_path / "b.safetensors").read_bytes())
    assert (read["dtype"], bytes(read["data"])) == (code, a[::-1].tobytes())


def test_an_archive_is_a_lazy_mapping():
    np.savez("a.npz", x=np.arange(3), bad=np.array([None]))
    archive = plica.load("a.npz")
    assert isinstance(archive, Mapping)
    assert (len(archive), archive.format, archive.metadata) == (2, "npz", {})
    assert "bad" in archive
    assert [archive.get(name) for name in ["y", 0, "\ud800"]] == [None] * 3
    with pytest.raises(TypeError, match=r'member "bad".*object dtype'):
        archive["bad"]
    x = archive["x"]
    del archive
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize("way", [plica.load, plica.open])
def test_an_archive_is_edited_like_a_dict_and_saved(way):
    np.savez("a.npz", x=np.arange(3), bad=np.array([None]), y=np.ones(2), z=np.zeros(1))
    archive = way("a.npz")
    del archive["bad"]
    archive["x"] = archive["x"] * 2
    archive["new"] = archive.pop("y")
    archive.update(listed=[1, 2])
    archive.metadata["k"] = "v"
    expected = {"x": np.arange(3) * 2, "z": np.zeros(1), "new": np.ones(2), "listed": np.r_[1, 2]}
    assert (list(archive), list(plica.load("a.npz"))) == (list(expected), ["x", "bad", "y", "z"])
    plica.save("a.npz", archive)
    assert_same(np.load("a.npz"), expected)
    assert plica.load("a.npz").metadata == {"k": "v"}
    with pytest.raises(KeyError):
        del archive["y"]
    with pytest.raises(TypeError, match="1 is not"):
        archive[1] = [0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda archive: archive.update(x=[9], new=[1]),
        lambda archive: archive.pop("x"),
        lambda archive: archive.update(x=archive.pop("x")),
        lambda archive: (archive.update(new=[1]), archive.pop("new")),
        lambda archive: archive.clear(),
        lambda archive: archive.metadata.clear(),
    ],
)
def test_the_pickle_of_an_archive_has_its_edits_and_not_its_other_tensors(edit):
    plica.save("a.npz", {"x": [0], "large": np.zeros(10_000)}, metadata={"k": "v"})
    archive = plica.load("a.npz")
    edit(archive)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(archive))))
    assert (list(copy), copy.metadata) == (list(archive), archive.metadata)
    assert_same(copy, {name: np.asarray(x) for name, x in archive.items()})
    assert len(pickle.dumps(archive)) < 2000


def test_sizes_may_be_text():
    tensors = {name: np.zeros(512, np.uint8) for name in "ab"}
    for size, shards in [("1KiB", 1), ("1 kB", 2)]:
        plica.save("a.safetensors", tensors, shard_size=size, memory="0.5MB")
        assert len(os.listdir()) == shards + 1


def test_bad_arguments_are_named():
    for arguments, options, error, message in [
        (["a.npz", {1: [0]}], {}, TypeError, "1 is not"),
        (["a.npz", {"x": "text"}], {}, TypeError, "'x'"),
        (["a.npz", {}], {"metadata": {"epoch": 3}}, TypeError, "3 is not"),
        (["a.npy", [0]], {"metadata": {}}, ValueError, "no metadata"),
        (["a.npy", [0]], {"progress": 1}, TypeError, "callable"),
        (["a.npy", [0]], {"memory": "5 apples"}, ValueError, 'memory: "5 apples" is not a size'),
        (["a.safetensors", {}], {"shard_size": 5e9}, TypeError, "whole number"),
    ]:
        with pytest.raises(error, match=message):
            plica.save(*arguments, **options)
    assert os.listdir() == []


def test_more_than_65535_members_go_both_ways():
    names = [*map(str, range(66000))]
    plica.save("a.npz", dict.fromkeys(names, plica.zeros(0)) | {"last": [7]})
    with zipfile.ZipFile("a.npz", "a") as theirs, theirs.open("more.npy", "w") as member:
        np.save(member, [8])
    assert np.load("a.npz")["last"] == [7]
    archive = plica.load("a.npz")
    assert (list(archive), archive["more"].tolist()) == ([*names, "last", "more"], [8])


@pytest.mark.skipif(
    "PLICA_TEST_EFFORT" not in os.environ, reason="it writes 9 GB; set PLICA_TEST_EFFORT"
)
@pytest.mark.parametrize("compress", [False, True])
def test_a_member_over_4_gib_goes_both_ways(compress):
    row = np.arange(1 << 20).astype(np.uint8)
    large = np.broadcast_to(row, (4100, row.size))
    plica.save("a.npz", {"large": large, "after": [7]}, compress=compress)
    assert np.load("a.npz")["after"] == [7]
    read = np.load("a.npz")["large"]
    assert read.shape == large.shape
    assert all(np.array_equal(each, row) for each in read)
    os.remove("a.npz")
    read[-1, -1] = 3
    (np.savez_compressed if compress else np.savez)("a.npz", large=read, after=[7])
    archive = plica.load("a.npz")
    os.remove("a.npz")
    assert archive["after"].tolist() == [7]
    assert plica.all(archive["large"] == read)


def test_progress_ends_at_the_total():
    calls = []
    plica.save(
        "a.npy", plica.arange(100000), memory=65536, progress=lambda *call: calls.append(call)
    )
    assert calls == sorted(calls)
    assert calls[-1] == (800000, 800000)


def test_ctrl_c_stops_a_save_and_a_wait_for_a_pipe():
    os.mkfifo("pipe")
    endless = {"x": plica.arange(1000).expand((10**8, 1000))}
    for work in [lambda: plica.save("a.npz", endless, compress=True), lambda: plica.load("pipe")]:
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            work()
    assert os.listdir() == ["pipe"]


def test_an_npy_header_may_spell_its_type_in_any_of_numpys_ways(tmp_path):
    letters = [order + code for code in "?bhilqpBHILQPefdFDgG" for order in ["", "<", ">", "="]]
    for spelling in [*letters, *(name for name in np.sctypeDict if name != "a")]:
        header = f"{{'descr': '{spelling}', 'fortran_order': False, 'shape': (2,)}}\n".encode()
        start = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header
        (tmp_path / "a.npy").write_bytes(start + bytes(range(64)))
        dtype = np.dtype(spelling)
        if dtype.kind in "biufc" and dtype.char not in "gG" and dtype.type.__module__ == "numpy":
            expected = np.load("a.npy").astype(dtype.newbyteorder("="))
            np.testing.assert_array_equal(np.asarray(plica.load("a.npy")), expected, strict=True)
        else:
            with pytest.raises(TypeError, match="dtype"):
                plica.load("a.npy")
