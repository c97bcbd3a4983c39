"""Zarr, beside zarr-python and TensorStore."""

import json
import os
import random
import shutil
import warnings
from pathlib import Path

import numcodecs
import numpy as np
import plica
import pytest
import tensorstore
import zarr
from chunked import TYPES, random_shapes, same, values
from zarr import codecs

pytestmark = [pytest.mark.usefixtures("in_new_folder"), pytest.mark.filterwarnings("error:save")]


def by_tensorstore(path, version=3):
    store = {"driver": "file", "path": os.path.abspath(path)}
    spec = {"driver": "zarr3" if version == 3 else "zarr", "kvstore": store}
    return tensorstore.open(spec).result().read().result()


def edit(path, **fields):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | fields))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_goes_both_ways(dtype, version):
    a = values((7, 9), dtype)
    zarr.create_array("in.zarr", data=a, chunks=(3, 4), zarr_format=version)
    same(plica.load("in.zarr"), a)
    plica.save("out.zarr", plica.open("in.zarr").T, chunks=(4, 2), zarr_format=version)
    same(zarr.open_array("out.zarr")[...], a.T)
    same(by_tensorstore("out.zarr", version), a.T)


@pytest.mark.parametrize(
    "options",
    [
        {"compressors": None},
        {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
        {"compressors": [codecs.Crc32cCodec(), codecs.ZstdCodec(checksum=True)]},
        {"compressors": codecs.BloscCodec(cname="lz4", shuffle="bitshuffle")},
        {"serializer": codecs.BytesCodec(endian="big")},
        {"filters": codecs.TransposeCodec(order=(2, 0, 1))},
        {"filters": codecs.TransposeCodec(order=(1, 2, 0)), "shards": (4, 6, 8)},
        {"shards": (4, 9, 4)},
        {"shards": {"shape": (4, 6, 8), "index_location": "start"}},
        {"chunk_key_encoding": {"name": "v2", "separator": "."}},
        {"chunk_key_encoding": {"name": "default", "separator": "."}},
        {"zarr_format": 2, "order": "F", "compressors": numcodecs.Zlib()},
        {"zarr_format": 2, "dtype": ">f4", "compressors": numcodecs.Blosc()},
        {"zarr_format": 2, "filters": numcodecs.Shuffle(4), "compressors": numcodecs.GZip()},
        {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    ],
)
def test_it_reads_the_usual_options_and_fills_missing_chunks(options):
    options = {"dtype": "f4", "fill_value": np.nan} | options
    array = zarr.create_array("a.zarr", shape=(7, 8, 9), chunks=(2, 3, 4), **options)
    array[:3, 2:] = values((3, 6, 9), "f4")
    same(plica.load("a.zarr"), array[...])
    same(plica.open("a.zarr")[::-2, 1:, 3::2], array[...][::-2, 1:, 3::2])


@pytest.mark.parametrize(
    ("version", "compress"),
    [(3, "zstd:9"), (3, "gzip"), (3, "blosc"), (3, False), (2, "zlib"), (2, "blosc"), (2, "gzip")],
)
def test_others_read_each_codec(version, compress):
    a = values((30, 50))
    plica.save("a.zarr", a, chunks=(16, -1), compress=compress, zarr_format=version)
    assert zarr.open_array("a.zarr").chunks == (16, 50)
    same(zarr.open_array("a.zarr")[...], a)
    same(by_tensorstore("a.zarr", version), a)


@pytest.mark.parametrize("seed", range(60))
def test_random_views_are_rechunked_in_little_memory(seed):
    rng = np.random.default_rng(seed)
    shape, chunks = random_shapes(rng)
    if seed % 3 == 0:
        shape, chunks = (*shape[:2], 3000), (*chunks[:2], int(rng.integers(50, 3000)))
    a = values(shape, rng.choice(["u1", "i2", "f4", "c16"]), seed)
    plica.save("in.zarr", a, chunks=chunks)
    x = plica.open("in.zarr")
    for _ in range(3):
        axis, order = int(rng.integers(a.ndim)), rng.permutation(a.ndim).tolist()
        key = tuple(slice(None, None, int(rng.choice([1, 1, -1, 2, -3]))) for _ in a.shape)
        index = rng.integers(a.shape[axis], size=5)
        a, x = [
            (a.transpose(order), x.permute(order)),
            (a[key], x[key]),
            (a.reshape(a.shape[::-1]), x.reshape(a.shape[::-1])),
            (np.roll(a, 2, axis), plica.roll(x, 2, axis=axis)),
            (np.take(a, index, axis), plica.take(x, index, axis=axis)),
        ][rng.integers(5)]
    same(x, a)
    chunks = [max(size // int(rng.integers(1, 4)), 1) for size in a.shape]
    shards = [2 * size for size in chunks] if seed % 2 else None
    memory = max(64 << 10, 2 * a.itemsize * int(np.prod(chunks)))
    plica.save("out.zarr", x, chunks=chunks, shards=shards, memory=memory)
    same(by_tensorstore("out.zarr"), a)


def test_reductions_products_and_bitcasts_read_chunks():
    a = values((40, 50), "i4")
    plica.save("a.zarr", a, chunks=(7, 9))
    x = plica.open("a.zarr")
    same(x.sum(0), a.sum(0))
    same(x @ x.T, a @ a.T)
    same(x.bitcast(plica.uint8).reshape(40, -1)[:, 1::3], a.view("u1")[:, 1::3])
    same(x.window(0, 3), np.lib.stride_tricks.sliding_window_view(a, 3, 0))
    assert x[3, 4].item() == a[3, 4]


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1, 1)])
@pytest.mark.parametrize("version", [2, 3])
def test_scalars_and_empty_arrays(shape, version):
    a = values(shape) + np.uint16(1)
    plica.save("a.zarr", a, zarr_format=version)
    same(zarr.open_array("a.zarr")[...], a)
    same(plica.load("a.zarr"), a)


@pytest.mark.parametrize(
    ("dtype", "fill", "wanted"),
    [
        ("f4", "0x3fc00000", 1.5),
        ("f2", "-Infinity", -np.inf),
        ("c8", [1, "Infinity"], complex(1, np.inf)),
        ("u8", 2**64 - 1, 2**64 - 1),
        ("?", True, True),
    ],
)
def test_fill_values(dtype, fill, wanted):
    zarr.create_array("a.zarr", shape=(2,), dtype=dtype)
    edit("a.zarr/zarr.json", fill_value=fill)
    same(plica.load("a.zarr"), np.full(2, wanted, dtype))


@pytest.mark.parametrize("damage", [b"", b"\0" * 40, None])
def test_a_damaged_chunk_is_named_and_a_slice_needs_only_its_own(damage):
    a = values((4, 8))
    plica.save("a.zarr", a, chunks=(4, 2))
    chunk = Path("a.zarr/c/0/1")
    good = chunk.read_bytes()
    chunk.write_bytes(good[:-6] + bytes([good[-6] ^ 1]) + good[-5:] if damage is None else damage)
    with pytest.raises(ValueError, match=r'"a.zarr", chunk "c/0/1": it is damaged'):
        plica.load("a.zarr")
    same(plica.open("a.zarr")[:, ::4], a[:, ::4])


def test_a_truncated_shard_is_no_fill():
    plica.save("a.zarr", values((8, 8)), chunks=(2, 2), shards=(4, 4))
    os.truncate("a.zarr/c/1/0", 100)
    with pytest.raises(ValueError, match=r'shard "c/1/0".*damaged'):
        plica.load("a.zarr")


@pytest.mark.parametrize("change", ["replace", "remove", "remove all", "rewrite"])
def test_a_store_that_has_changed_is_no_fill(change):
    plica.save("a.zarr", values((4, 4)), chunks=(2, 2))
    x = plica.open("a.zarr")
    if change == "replace":
        plica.save("a.zarr", x + 1)
    elif change == "rewrite":
        zarr.open_array("a.zarr")[...] = 7
    else:
        shutil.rmtree("a.zarr/c/1" if change == "remove" else "a.zarr")
    with pytest.raises(OSError, match="has changed since it was opened"):
        x.tolist()


def test_what_plica_lacks_is_named_and_other_members_load():
    group = zarr.create_group("a.zarr", zarr_format=2, attributes={"title": "é", "n": [1, 2]})
    group.create_array("text", data=np.array(["a"]))
    group.create_array("lz", data=np.arange(3), compressors=numcodecs.LZMA())
    group.create_group("g").create_array("good", data=np.arange(3))
    archive = plica.load("a.zarr")
    assert (sorted(archive), archive.metadata) == (["g/good", "lz", "text"], {"title": "é"})
    same(archive["g/good"], np.arange(3))
    for name, cause in [("text", "string"), ("lz", 'codec "lzma"')]:
        with pytest.raises(TypeError, match=f'member "{name}".*{cause}'):
            archive[name]
        del archive[name]
    plica.save("b.zarr", archive)
    assert dict(zarr.open_group("b.zarr").attrs) == {"title": "é", "n": [1, 2]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": [2**62, 2**62]}, "64 bits|overflow|too large"),
        ({"shape": [-1, 2]}, "shape is"),
        ({"shape": [2]}, "the chunks"),
        ({"chunks": [0, 1]}, "the chunks"),
        ({"chunks": [2**20, 2**20]}, "beyond the limit"),
        ({"fill_value": 1e9}, "fill_value"),
        ({"extra": json.loads("[" * 40 + "]" * 40)}, "nests more than"),
    ],
)
def test_bad_metadata_is_refused(fields, message):
    plica.save("a.zarr", values((2, 2)), zarr_format=2)
    edit("a.zarr/.zarray", **fields)
    with pytest.raises((ValueError, OverflowError), match=message):
        plica.load("a.zarr")


def test_version_3_counts_and_may_have_a_byte_order_mark_and_nan():
    zarr.create_array("a.zarr", data=np.arange(3), attributes={"gap": [np.nan, "NaN"]})
    Path("a.zarr/.zarray").write_text("{}")
    document = Path("a.zarr/zarr.json")
    document.write_text(document.read_text(), "utf-8-sig", newline="\r\n")
    plica.save("b.zarr/", plica.open("a.zarr/"))
    assert repr(zarr.open_array("b.zarr").attrs["gap"]) == "[nan, 'NaN']"


def test_a_loop_of_links_is_refused():
    plica.save("a.zarr", {"g/x": np.arange(3)})
    os.symlink("..", "a.zarr/g/up")
    with pytest.raises(ValueError, match="twice"):
        plica.open("a.zarr")


def test_a_failed_save_leaves_the_old_store_and_nothing_else():
    def stop(done, total):
        raise KeyboardInterrupt

    plica.save("a.zarr", np.arange(3))
    os.chmod("a.zarr", 0o750)
    with pytest.raises(KeyboardInterrupt):
        plica.save("a.zarr", values((500, 500)), progress=stop)
    same(plica.load("a.zarr"), np.arange(3))
    plica.save("a.zarr", plica.open("a.zarr")[::-1])
    same(plica.load("a.zarr"), np.arange(3)[::-1])
    assert (os.listdir(), os.stat("a.zarr").st_mode & 0o777) == (["a.zarr"], 0o750)


def test_only_a_store_is_replaced():
    Path("a.zarr").mkdir()
    Path("a.zarr/thesis.txt").touch()
    with pytest.raises(FileExistsError, match="no Zarr store"):
        plica.save("a.zarr", np.arange(3))
    assert os.listdir("a.zarr") == ["thesis.txt"]


@pytest.mark.parametrize("ending", ["zarr", "h5"])
@pytest.mark.parametrize("name", ["../x", "/x", "a//b", "zarr.json", "a/b", "x\0", ""])
def test_names_stay_within_the_file(name, ending):
    with pytest.raises(ValueError, match="rename"):
        plica.save(f"a.{ending}", {"a": np.arange(3), name: np.arange(3)})
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("a.zarr", {"chunks": (2,)}, "one size for each axis"),
        ("a.zarr", {"chunks": (2, 0)}, "positive"),
        ("a.zarr", {"chunks": (2, 2), "shards": (3, 4)}, "no multiples"),
        ("a.zarr", {"chunks": (999, 999), "memory": 1 << 20}, "that much memory"),
        ("a.zarr", {"compress": "lzma"}, "it has: zstd gzip blosc none"),
        ("a.zarr", {"compress": "gzip:10"}, "give 1 to 9"),
        ("a.zarr", {"zarr_format": 4}, "give 2 or 3"),
        ("a.npy", {"chunks": (2, 2)}, "only Zarr and HDF5"),
        ("a.ome.tif", {}, "does not write"),
    ],
)
def test_bad_options_are_refused(path, options, message):
    with pytest.raises(ValueError, match=message):
        plica.save(path, values((4, 4)), **options)
    assert os.listdir() == []


def test_replacing_a_store_removes_nothing_of_another_kind():
    plica.save("a.zarr", {"a": np.arange(3), "b": np.arange(3)})
    with pytest.raises(FileExistsError, match="a whole group"):
        plica.save("a.zarr", plica.open("a.zarr/a"))
    Path("a.zarr/notes.xml").touch()
    with pytest.raises(FileExistsError, match=r'would remove "notes\.xml"'):
        plica.save("a.zarr", plica.open("a.zarr"))
    with pytest.warns(UserWarning, match=r'left out "notes\.xml"'):
        plica.save("b.zarr", plica.open("a.zarr"))


@pytest.mark.parametrize("version", [2, 3])
def test_an_array_within_a_group_is_replaced_without_an_ending(version):
    plica.save("a.zarr", {"g/x": values((2, 3)), "y": np.arange(3)}, zarr_format=version)
    with pytest.raises(ValueError, match=f"of Zarr {version}; write that version"):
        plica.save("a.zarr/g/x", np.arange(3), zarr_format=5 - version)
    plica.save("a.zarr/g/x", plica.open("a.zarr/g/x").T, zarr_format=version)
    same(zarr.open_group("a.zarr")["g/x"][...], values((2, 3)).T)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        zarr.consolidate_metadata("a.zarr")
    with pytest.raises(ValueError, match="describes its arrays, and would be wrong"):
        plica.save("a.zarr/g/x", np.arange(3), zarr_format=version)


def test_a_shard_stores_no_chunk_beyond_the_array():
    a = values((5, 3), "u1")
    plica.save("a.zarr", a, chunks=(2, 2), shards=(4, 8), compress=False)
    index = 8 * 16 + 4
    assert [os.path.getsize(f"a.zarr/c/{i}/0") - index for i in range(2)] == [4 * 4, 2 * 4]
    same(by_tensorstore("a.zarr"), a)
    same(plica.load("a.zarr"), a)
    array = zarr.open_array("a.zarr")
    array.resize((8, 8))
    same(array[...], np.pad(a, [(0, 3), (0, 5)]))


def mutated(value, rng):
    """The JSON value with one part replaced by another of any kind."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        return (
            {**value, key: mutated(value[key], rng)}
            if isinstance(value, dict)
            else [mutated(each, rng) if i == key else each for i, each in enumerate(value)]
        )
    others = [None, True, -1, 0, 1, 3, 2**31, 2**63, 1.5, "", "bytes", "<f4", [], [0], [[]], {}]
    return rng.choice([*others, [value], [value, value], {"name": value}])


@pytest.mark.parametrize("version", [2, 3])
def test_mutated_metadata_is_read_or_refused(version):
    options = {"shards": (4, 6), "filters": codecs.TransposeCodec(order=(1, 0))}
    options = options | {"dimension_names": ["y", "x"]} if version == 3 else {}
    array = zarr.create_array(
        "a.zarr", shape=(5, 6), dtype="c8", chunks=(2, 3), zarr_format=version, **options
    )
    array[:2] = 1
    path = Path("a.zarr", "zarr.json" if version == 3 else ".zarray")
    good, rng, refused = json.loads(path.read_text()), random.Random(version), 0
    for _ in range(400):
        path.write_text(json.dumps(mutated(good, rng)))
        try:
            x = plica.open("a.zarr")
            assert np.asarray(x[(slice(6),) * x.ndim]).size <= 36
        except (ValueError, TypeError, OverflowError) as error:
            assert '"a.zarr"' in str(error)  # noqa: PT017
            refused += 1
    assert 100 < refused < 400
