"""HDF5 and NetCDF4, beside h5py and xarray."""

import itertools
import os
import resource
import signal
import warnings
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import plica
import pytest
import xarray
from chunked import TYPES, random_shapes, same, values

pytestmark = [pytest.mark.usefixtures("in_new_folder"), pytest.mark.filterwarnings("error:save")]


@pytest.mark.parametrize("options", [{}, {"chunks": (4, 100)}, {"compress": True}])
def test_every_type_goes_both_ways(options):
    arrays = {f"g/{dtype}": values((7, 9), dtype) for dtype in TYPES}
    arrays |= {f"big/{dtype}": values((7, 9), f">{dtype}") for dtype in TYPES[1:]}
    arrays |= {"scalar": np.float32(2), "empty": np.zeros((0, 2)), "é": np.arange(3)}
    with h5py.File("in.h5", "w") as file:
        file.update(arrays)
    plica.save("out.h5", plica.open("in.h5"), **options)
    loaded = plica.load("in.h5")
    with h5py.File("out.h5") as file:
        for name, array in arrays.items():
            same(loaded[name], array)
            same(file[name][...], array)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True},
        {"compression": "gzip", "fletcher32": True},
        {"scaleoffset": 0},
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True},
    ],
)
@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_filters_and_missing_chunks_after_a_user_block(options, libver):
    rng = np.random.default_rng(0)
    with h5py.File("a.h5", "w", userblock_size=1024, libver=libver) as file:
        file["whole"] = values((300, 700), "i4")
        file.create_dataset("unwritten", (3,), "i4", fillvalue=5)
        for i in range(8):
            shape, chunks = random_shapes(rng)
            limits = [None] * len(shape)
            array = file.create_dataset(
                str(i), shape, "i4", chunks=chunks, maxshape=limits, fillvalue=9, **options
            )
            array[: shape[0] // 2] = values(shape, "i4")[: shape[0] // 2]
        wanted = {name: file[name][...] for name in file}
    for name, array in wanted.items():
        same(plica.load("a.h5")[name], array)
        same(plica.open("a.h5")[name][..., ::-2].T, array[..., ::-2].T)


def test_what_plica_lacks_is_named_and_no_other_file_is_followed():
    np.arange(3).tofile("secret")
    with h5py.File("a.h5", "w") as file:
        file["good"] = np.arange(3)
        file["text"] = "a"
        file["link"] = h5py.ExternalLink("other.h5", "/x")
        file.create_dataset("lz4", (99,), "u1", compression=32004, allow_unknown_filter=True)
        file.create_dataset("outside", (3,), "i8", external="secret")
    archive = plica.load("a.h5")
    for name, cause in [("text", "string"), ("lz4", "filter 32004"), ("outside", "other files")]:
        with pytest.raises(TypeError, match=f'member "{name}".*{cause}'):
            archive[name]
        del archive[name]
    with pytest.warns(UserWarning, match='left out the link "link"'):
        plica.save("b.h5", archive)
    same(plica.load("b.h5")["good"], np.arange(3))


def test_damage_is_named_and_nothing_is_printed(capfd):
    with h5py.File("a.h5", "w") as file:
        array = file.create_dataset("x", data=values((8, 8)), chunks=(4, 8), compression="gzip")
        offset = array.id.get_chunk_info(1).byte_offset
    data = Path("a.h5").read_bytes()
    Path("a.h5").write_bytes(data[: offset + 9] + b"damage" + data[offset + 15 :])
    same(plica.open("a.h5")["x"][:4], values((8, 8))[:4])
    with pytest.raises(ValueError, match=r'member "x", chunk \(1, 0\): it is damaged'):
        plica.load("a.h5")["x"]
    Path("b.h5").write_bytes(data[:-9])
    with pytest.raises(ValueError, match="truncated"):
        plica.load("b.h5")
    assert capfd.readouterr().err == ""


def test_a_file_that_changes_is_read_anew():
    plica.save("a.h5", {"x": np.arange(3)}, compress=True)
    old = plica.open("a.h5")["x"]
    old.tolist()
    with h5py.File("a.h5", "a") as file:
        del file["x"]
        file["x"] = np.ones(5)
    same(plica.load("a.h5")["x"], np.ones(5))
    with pytest.raises(OSError, match="since it was opened"):
        old.tolist()


@pytest.mark.parametrize("path", ["a.h5", "a.zarr", "a.tif"])
@pytest.mark.parametrize("compress", [False, True])
def test_a_full_disk_leaves_the_old_file(path, compress):
    def contents(array):
        return {"x": array} if path == "a.h5" else array

    plica.save(path, contents(values((2, 2))))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            plica.save(path, contents(values((999, 999))), compress=compress)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    loaded = plica.load(path)
    same(loaded["x"] if path == "a.h5" else loaded, values((2, 2)))
    assert os.listdir() == [path]


def test_attributes_go_through_zarr_and_back():
    attributes = {"text": "é", "list": ["a", "b"], "matrix": np.eye(2), "flag": True, "gap": np.nan}
    attributes |= {"large": np.uint64(2**64 - 1), "fixed": np.bytes_("abc")}
    with h5py.File("a.h5", "w") as file:
        file["g/x"] = np.arange(3)
        for name in ["/", "g", "g/x"]:
            file[name].attrs.update(attributes)
        file["g/x"].attrs["pair"] = np.zeros((), "i4,f4")
    with pytest.warns(UserWarning, match='left out the attribute "pair" of "g/x"'):
        plica.save("a.zarr", plica.load("a.h5"))
    plica.save("b.h5", plica.load("a.zarr"))
    with h5py.File("b.h5") as file:
        for name in ["/", "g", "g/x"]:
            np.testing.assert_equal(dict(file[name].attrs), attributes | {"fixed": "abc"})


@pytest.mark.parametrize("target", ["b.zarr", "2.zarr", "b.h5"])
def test_xarray_opens_a_converted_netcdf_file(target):
    heat = values((3, 4, 4), "f4") / 2
    heat[0, 0, 0] = np.nan
    axes = ["time", "y", "x"]
    days = np.arange("2020-01-01", "2020-01-04", dtype="M8[D]").astype("M8[ns]")
    dataset = xarray.Dataset(
        {"heat": (axes, heat, {"units": "K"}), "packed": (axes, heat), "depth": 2.5},
        {"time": days, "y": [1.0, 2, 3, 4]},
        {"title": "a test"},
    )
    packing = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -99, "zlib": True}
    dataset.to_netcdf("a.nc", engine="h5netcdf", encoding={"packed": packing})
    archive = plica.open("a.nc")
    for name in ["heat", "packed"]:
        archive[name] = archive[name].permute(1, 2, 0)
    plica.save(target, archive, zarr_format=2 if target == "2.zarr" else 3)
    wanted = dataset.transpose("y", "x", "time")
    if target == "b.h5":
        with xarray.open_dataset(target, engine="h5netcdf") as converted:
            xarray.testing.assert_identical(converted, wanted)
        return
    xarray.testing.assert_identical(xarray.open_zarr(target, consolidated=False), wanted)
    plica.save("again.zarr", plica.open(target))
    xarray.testing.assert_identical(xarray.open_zarr("again.zarr", consolidated=False), wanted)
    plica.save("again.h5", plica.open(target))
    with xarray.open_dataset("again.h5", engine="h5netcdf") as converted:
        xarray.testing.assert_identical(converted, wanted)


@pytest.mark.parametrize("path", ["a.zarr", "a.npz", "a.safetensors"])
def test_only_variables_are_written_and_one_may_have_the_name_of_a_dimension(path):
    dataset = xarray.Dataset({"x": (("t", "x"), values((2, 3)))})
    dataset.to_netcdf("a.nc", engine="h5netcdf")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", 'save: left out the names of the axes of "x"$')
        plica.save(path, plica.open("a.nc"))
    assert list(plica.load(path)) == ["x"]
    same(plica.load(path)["x"], values((2, 3)))


def test_text_in_another_encoding_is_kept_or_reported_and_not_garbled():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=[1]).attrs["unit"] = np.bytes_(b"\xb5m")
    with pytest.warns(UserWarning, match='the attribute "unit" of "x"'):
        plica.save("b.zarr", plica.open("a.h5"))
    plica.save("b.h5", plica.open("a.h5"))
    with h5py.File("b.h5") as file:
        assert file["x"].attrs["unit"] == b"\xb5m"


def test_attributes_keep_their_types_and_shapes():
    colours = h5py.enum_dtype({"red": -1, "blue": 5}, "i2")
    ragged = np.array([np.arange(2), np.arange(3)], h5py.vlen_dtype("i8"))
    attributes = {"single": np.float32(0.1), "one": np.array([5], ">u2"), "wave": 1 + 2j}
    attributes |= {"colour": np.array(5, colours), "none": h5py.Empty("f4"), "ragged": ragged}
    attributes |= {"fixed": np.bytes_("ab"), "texts": ["é"], "empty": np.zeros((0, 2), "i1")}
    attributes["pair"] = np.array([(1, "a")], [("n", "i4"), ("s", h5py.string_dtype())])
    with h5py.File("a.h5", "w") as file:
        file["g/x"] = values((2, 3))
        for name in ["/", "g", "g/x"]:
            file[name].attrs.update(attributes)
        file["g/x"].attrs["pointer"] = file["g"].ref
    archive = plica.open("a.h5")
    archive["g/x"] = archive["g/x"].T
    with pytest.warns(UserWarning, match='left out the attribute "pointer" of "g/x"$'):
        plica.save("b.h5", archive)
    with h5py.File("a.h5") as old, h5py.File("b.h5") as new:
        for name, key in itertools.product(["/", "g", "g/x"], attributes):
            a, b = old[name].attrs, new[name].attrs
            assert repr(a[key]) == repr(b[key])
            assert a.get_id(key).get_type() == b.get_id(key).get_type()
    with pytest.warns(
        UserWarning, match='labels of the attribute "colour".*"pair", "ragged", "wave"'
    ):
        plica.save("b.zarr", archive)


def test_xarray_unpacks_to_the_same_type_and_finds_the_same_labels():
    with h5netcdf.File("a.nc", "w") as file:
        file.dimensions["t"] = 3
        packed = file.create_variable("packed", ("t",), "i2", [1, -9, 3], fillvalue=-9)
        packed.attrs["scale_factor"] = np.float32(0.1)
        sky = file.create_enumtype("u1", "sky_t", {"clear": 0, "cloudy": 7, "unknown": 255})
        file.create_variable("sky", ("t",), sky, fillvalue=255)[:] = [7, 0, 255]
        file.create_variable("t", ("t",), "f8", [0, 1, 2])
    plica.save("b.h5", plica.open("a.nc"), compress=True)
    with (
        xarray.open_dataset("a.nc", engine="h5netcdf") as old,
        xarray.open_dataset("b.h5", engine="h5netcdf") as new,
    ):
        xarray.testing.assert_identical(new, old)
        assert new.packed.dtype == old.packed.dtype == "f4"
        assert new.sky.encoding["dtype"].metadata == old.sky.encoding["dtype"].metadata
    with pytest.warns(UserWarning, match='the labels of the values of "sky"'):
        plica.save("b.zarr", plica.open("a.nc"))


def test_a_scale_keeps_its_own_name_and_what_else_an_axis_has_is_reported():
    with h5py.File("a.h5", "w") as file:
        file.update({"t": np.arange(3), "frame": np.arange(3)})
        axis = file.create_dataset("x", data=np.arange(3)).dims[0]
        axis.label = "time"
        for name in ["t", "frame"]:
            file[name].make_scale(f"{name} since the start")
            axis.attach_scale(file[name])
    with pytest.warns(UserWarning, match='"DIMENSION_LIST", "DIMENSION_LABELS" of "x"$'):
        plica.save("b.h5", plica.open("a.h5"))
    with h5py.File("b.h5") as file:
        assert file["x"].dims[0].keys() == ["t since the start"]


def test_a_second_link_to_a_group_is_reported():
    with h5py.File("a.h5", "w") as file:
        file["g/x"] = np.arange(3)
        file["h"], file["g/up"] = file["g"], file["/"]
    with pytest.warns(UserWarning, match='left out the link "g/up"; the link "h"$'):
        plica.save("b.h5", plica.open("a.h5"))
    with h5py.File("b.h5") as file:
        assert (list(file), list(file["g"])) == (["g"], ["x"])


def test_a_damaged_lzf_chunk_is_read_or_refused():
    with h5py.File("a.h5", "w") as file:
        array = file.create_dataset("x", data=values(500) % 3, chunks=(500,), compression="lzf")
        chunk = array.id.get_chunk_info(0)
    good, refused = Path("a.h5").read_bytes(), 0
    same(plica.load("a.h5")["x"], values(500) % 3)
    for at in range(chunk.byte_offset, chunk.byte_offset + chunk.size):
        Path("b.h5").write_bytes(good[:at] + b"\xff" + good[at + 1 :])
        try:
            plica.load("b.h5")["x"]
        except ValueError:
            refused += 1
    assert refused > 0


def test_classic_netcdf_is_named():
    xarray.Dataset({"x": ("t", [1.0])}).to_netcdf("a.nc", engine="scipy")
    with pytest.raises(ValueError, match="classic NetCDF"):
        plica.load("a.nc")
