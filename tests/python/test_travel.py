"""What goes along with the values of Zarr and HDF5, and what is reported instead."""

import contextlib
import itertools

import h5py
import numpy as np
import plica
import pytest
import xarray
import zarr
from chunked import same, values

pytestmark = [pytest.mark.usefixtures("in_new_folder"), pytest.mark.filterwarnings("error:save")]


def reported(pattern):
    """Without a pattern, any warning is an error."""
    return pytest.warns(UserWarning, match=pattern) if pattern else contextlib.nullcontext()


@pytest.mark.parametrize(
    ("step", "axes", "attributes"),
    [
        (lambda x: x.permute(2, 0, 1), "x z y", True),
        (lambda x: x[1, ::-2], "y x", True),
        (lambda x: x[:1].T, "x y z", True),
        (lambda x: x.T.astype("f4").permute(1, 0, 2), "y x z", True),
        (lambda x: x.T * 2 + x.T, "x y z", False),
        (lambda x: x - x[0], "z y x", False),
        (lambda x: x.reshape(4, 16), "z dim_1", True),
        (lambda x: x.reshape(2, 16, 2), "", True),
        (lambda x: plica.roll(x.T, 1, axis=0), "x y z", True),
        (lambda x: plica.roll(x, 1), "", True),
        (lambda x: plica.take(x.T, [3, 0, 0], axis=1), "x y z", True),
        (lambda x: x.astype("f4")[:, :, [2]].T, "x y z", True),
        (lambda x: plica.take(x, [[3, 0], [1, 1]], axis=1), "z dim_1 dim_2 x", True),
        (lambda x: plica.pad(x, 1).T, "x y z", True),
        (lambda x: plica.pad(x.T, 2, mode="edge"), "x y z", True),
        (lambda x: plica.pad(x, 2, mode="reflect"), "z y x", True),
        (lambda x: plica.pad(x, 2, mode="wrap"), "", True),
        (lambda x: plica.concat([x, x], axis=1), "z y x", True),
        (lambda x: plica.stack([x, x], axis=1), "z dim_1 dim_2 x", True),
        (lambda x: plica.concat([x, x.T]), "", True),
        (lambda x: x + x.T, "", False),
        (lambda x: x.sum(0), "", False),
    ],
)
def test_names_follow_their_axes_and_any_loss_is_reported(step, axes, attributes):
    zarr.create_array(
        "a.zarr", data=values((4, 4, 4)), dimension_names=list("zyx"), attributes={"unit": "K"}
    )
    losses = ['the attribute "unit"'] * (not attributes)
    losses += ["the names of the axes"] * (axes == "" or "dim" in axes)
    with reported(losses and f"left out {'; '.join(losses)}$"):
        plica.save("b.zarr", step(plica.open("a.zarr")))
    array = zarr.open_array("b.zarr")
    assert list(array.metadata.dimension_names or []) == axes.split()
    assert dict(array.attrs) == ({"unit": "K"} if attributes else {})


@pytest.mark.parametrize("shape", [(1, 1, 3, 2), (1, 3, 1, 2), (3, 1, 1, 1), (4, 5, 6, 1)])
def test_names_follow_short_axes_through_any_permutation(shape):
    zarr.create_array("a.zarr", data=values(shape), dimension_names=list("tzyx"))
    for order in itertools.permutations(range(4)):
        x = plica.open("a.zarr").permute(order)
        steps = {"view": x, "cast": x.astype("f4"), "take": plica.take(x, [0, 0], axis=1)}
        plica.save("b.zarr", steps | {"roll": plica.roll(x, 1, axis=2), "pad": plica.pad(x, 1)})
        for name, array in zarr.open_group("b.zarr").arrays():
            assert array.metadata.dimension_names == tuple("tzyx"[i] for i in order), name


def test_a_reshape_that_mixes_axes_names_none():
    zarr.create_array("a.zarr", data=values((4, 5, 6)), dimension_names=list("zyx"))
    with reported("the names of the axes"):
        plica.save("b.zarr", plica.open("a.zarr").reshape(6, 5, 4))
    assert zarr.open_array("b.zarr").metadata.dimension_names is None


def test_a_join_keeps_only_the_attributes_on_which_its_pieces_agree():
    for name, scale in [("a", 0.5), ("b", 2)]:
        zarr.create_array(name, data=values(3), attributes={"unit": "K", "scale_factor": scale})
    with reported('left out the attribute "scale_factor"$'):
        plica.save("c.zarr", plica.concat([plica.open("a"), plica.open("b")]))
    assert dict(zarr.open_array("c.zarr").attrs) == {"unit": "K"}


def test_a_loaded_member_that_is_assigned_again_reports_what_it_had():
    zarr.create_group("a.zarr").create_array("x", data=values(3), attributes={"scale_factor": 2})
    archive = plica.load("a.zarr")
    archive["x"] = archive["x"][::-1]
    with reported('left out the attribute "scale_factor" of "x"$'):
        plica.save("b.zarr", archive)


def test_a_format_without_details_reports_all():
    options = {"dimension_names": ["t"], "attributes": {"unit": "K"}, "fill_value": 7}
    zarr.create_array("a.zarr", data=np.arange(3), **options)
    with reported('left out the attribute "unit"; the names of the axes; the fill value 7$'):
        plica.save("a.npy", plica.open("a.zarr"))


@pytest.mark.parametrize(("dtype", "fill"), [("i2", -7), ("f4", np.nan), ("c8", 1j), ("u1", 0)])
@pytest.mark.parametrize("versions", [(2, 2), (2, 3), (3, 2), (3, 3)])
def test_the_fill_value_travels(versions, dtype, fill):
    zarr.create_array("a.zarr", shape=(3,), dtype=dtype, fill_value=fill, zarr_format=versions[0])
    plica.save("b.zarr", plica.open("a.zarr")[::-1], zarr_format=versions[1])
    plica.save("c.h5", {"x": plica.open("b.zarr")})
    plica.save("d.zarr", plica.open("c.h5")["x"])
    with h5py.File("c.h5") as file:
        got = [file["x"].fillvalue, *(zarr.open(x).fill_value for x in ["b.zarr", "d.zarr"])]
    same(np.array(got), np.full(3, fill, dtype))
    assert dict(zarr.open("d.zarr").attrs) == {}


def test_a_fill_value_does_not_become_a_mask_in_version_2():
    group = zarr.create_group("a.zarr")
    group.create_array("x", data=np.array([1, 7]), fill_value=7, dimension_names=["t"])
    with reported('left out the fill value 7 of "x"$'):
        plica.save("b.zarr", plica.open("a.zarr"), zarr_format=2)
    same(xarray.open_zarr("b.zarr", consolidated=False).x, [1, 7])


def test_the_mask_of_an_array_without_names_stays_an_attribute_in_version_2():
    zarr.create_array("a.zarr", data=np.arange(3), fill_value=7, attributes={"_FillValue": -1})
    plica.save("b.zarr", plica.open("a.zarr"), zarr_format=2)
    array = zarr.open_array("b.zarr")
    assert (array.fill_value, dict(array.attrs)) == (7, {"_FillValue": -1})


@pytest.mark.parametrize("path", ["b.zarr", "b.h5"])
def test_a_cast_takes_the_mask_along_or_reports_it(path):
    dataset = xarray.Dataset({"x": ("t", [1, np.nan])}, {"t": [1, 2]})
    dataset.to_netcdf("a.nc", engine="h5netcdf", encoding={"x": {"_FillValue": 1e20}})
    archive = plica.open("a.nc")
    archive["x"] = archive["x"].astype("f4")
    plica.save(path, archive)
    options = {"engine": "h5netcdf"} if path == "b.h5" else {"consolidated": False}
    with xarray.open_dataset(path, **options) as converted:
        same(converted.x, np.array([1, np.nan], "f4"))
    with reported('the attribute "_FillValue"'):
        plica.save("c.zarr", archive["x"].astype("u1"))


@pytest.mark.parametrize("version", [2, 3])
def test_groups_without_arrays_travel(version):
    with h5py.File("a.h5", "w") as file:
        file["kept/x"] = file["dropped/x"] = np.arange(3)
        file.create_group("notes/camera").attrs["gain"] = 2
        file.create_group("kept/empty")
    archive = plica.open("a.h5")
    del archive["dropped/x"]
    plica.save("a.zarr", archive, zarr_format=version)
    assert zarr.open_group("a.zarr")["notes/camera"].attrs["gain"] == 2
    plica.save("b.h5", plica.open("a.zarr"))
    with h5py.File("b.h5") as file:
        assert (list(file), list(file["kept"])) == (["kept", "notes"], ["empty", "x"])
        assert file["notes/camera"].attrs["gain"] == 2
    archive["notes"] = np.arange(3)
    with reported('the group "notes/camera"; the attribute "gain" of "notes/camera"'):
        plica.save("c.h5", archive)


def image(order=(0, 1, 2, 3), levels=(0, 1)):
    """OME-Zarr's description of a pyramid, with its axes in that order."""
    axes = [{"name": name, "type": "channel" if name == "c" else "space"} for name in "czyx"]

    def steps(**lists):
        return [{"type": key, key: [each[i] for i in order]} for key, each in lists.items()]

    datasets = [
        {"path": str(n), "coordinateTransformations": steps(scale=[1, 5, 2 << n, 3 << n])}
        for n in levels
    ]
    pyramid = {"axes": [axes[i] for i in order], "datasets": datasets}
    pyramid["coordinateTransformations"] = steps(scale=[1, 2, 3, 4], translation=[0, 7, 8, 9])
    return {"multiscales": [pyramid], "omero": {"channels": []}}


@pytest.mark.parametrize(
    ("edit", "wanted"),
    [
        (lambda a: a, image()),
        (lambda a: {n: x.permute(0, 3, 1, 2) for n, x in a.items()}, image((0, 3, 1, 2))),
        (
            lambda a: {n: x.swapaxes(1, 2).astype("f4") * 2 for n, x in a.items()},
            image((0, 2, 1, 3)),
        ),
        (lambda a: {"1": a["1"].astype("u2")}, image(levels=[1])),
        (lambda a: a | {"0": a["0"].swapaxes(1, 2)}, None),
        (lambda a: {n: x.T for n, x in a.items()}, None),
        (lambda a: {n: x[:, ::2] for n, x in a.items()}, None),
        (lambda a: {n: x[:, ::-1] for n, x in a.items()}, None),
        (lambda a: {n: plica.roll(x, 1, axis=1) for n, x in a.items()}, None),
        (lambda a: {"0": a["1"], "1": a["0"]}, None),
    ],
)
@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_follows_a_permutation_or_is_dropped_and_reported(edit, wanted, version):
    def attributes(description):
        return {"ome": description} if version == 3 and description else description or {}

    group = zarr.create_group("a.zarr", zarr_format=version, attributes=attributes(image()))
    for n in range(2):
        group.create_array(str(n), data=values((1, 4, 8 >> n, 8 >> n)))
    archive = plica.open("a.zarr")
    edited = edit(dict(archive))
    archive.clear()
    archive.update(edited)
    with reported(None if wanted else '"ome" of "/"|"multiscales", "omero" of "/"'):
        plica.save("b.zarr", archive, zarr_format=version)
    assert dict(zarr.open_group("b.zarr").attrs) == attributes(wanted)
    with pytest.raises(ValueError, match="describes its arrays"):
        plica.save("a.zarr/0", np.arange(3), zarr_format=version)
