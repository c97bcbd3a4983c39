"""TIFF, beside tifffile."""

import os
from pathlib import Path

import numpy as np
import plica
import pytest
import tifffile
import zarr
from chunked import TYPES, same, values

pytestmark = [pytest.mark.usefixtures("in_new_folder"), pytest.mark.filterwarnings("error:save")]


@pytest.mark.parametrize("compress", [None, True, "zstd"])
@pytest.mark.parametrize("dtype", TYPES[1:])
def test_every_type_goes_both_ways(dtype, compress):
    a = values((2, 5, 7, 9), dtype)
    tifffile.imwrite("in.tif", a, byteorder=">" if compress and dtype[0] != "c" else "<")
    plica.save("out.tif", plica.open("in.tif").T, compress=compress)
    same(tifffile.imread("out.tif"), a.T)


@pytest.mark.parametrize("shape", [(), (5,), (1, 6, 1), (6, 7, 3), (2, 6, 7, 4), (2, 701, 500)])
def test_any_shape_is_kept(shape):
    a = values(shape)
    plica.save("a.tif", a, compress=True)
    same(tifffile.imread("a.tif"), a)
    same(plica.load("a.tif"), a)


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((5, 40, 50), "u2", {"tile": (16, 32), "compression": "zlib", "predictor": 2}),
        ((5, 40, 50), "f4", {"rowsperstrip": 7, "compression": "zstd", "predictor": 3}),
        ((5, 40, 50), "i2", {"compression": "lzw", "bigtiff": True, "metadata": None}),
        (
            (2, 3, 40, 50),
            "u1",
            {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)},
        ),
        ((40, 50, 3), "u1", {"compression": "jpeg"}),
        ((40, 51), "?", {"rowsperstrip": 9}),
        ((40, 51), "u2", {"bitspersample": 12}),
        ((2, 5, 3, 8, 9), "u2", {"imagej": True}),
        ((2, 5, 8, 9), "f4", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ((5, 8, 9, 3), "u1", {"imagej": True, "truncate": True}),
        ((2, 5, 8, 9), "u2", {"truncate": True}),
        ((2, 5, 8, 9), "u2", {"ome": True, "metadata": {"axes": "ZTYX"}}),
    ],
)
def test_it_reads_what_tifffile_does(shape, dtype, options):
    tifffile.imwrite("a.tif", values(shape, dtype), **options)
    wanted = tifffile.imread("a.tif")
    assert wanted.shape == shape
    same(plica.load("a.tif"), wanted)
    same(plica.open("a.tif")[::-1, 1::2], wanted[::-1, 1::2])


def test_an_imagej_stack_keeps_its_axes_and_scale():
    metadata = {"axes": "TZYX", "spacing": 0.5, "unit": "um"}
    a = values((2, 5, 8, 9))
    tifffile.imwrite("a.tif", a, imagej=True, metadata=metadata, resolution=(4, 2))
    plica.save("a.zarr", plica.open("a.tif"))
    plica.save("b.tif", plica.open("a.zarr")[:, 1:])
    with tifffile.TiffFile("b.tif") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == ("TZYX", (4, 2))
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (0.5, "um")
        same(file.asarray(), a[:, 1:])
    plica.save("c.tif", plica.open("a.tif").T)
    with tifffile.TiffFile("c.tif") as file:
        assert file.series[0].axes == "XYZT"


def test_each_array_that_tifffile_wrote_is_whole():
    arrays = [values(shape, seed=i) for i, shape in enumerate([(8, 9), (5, 8, 9), (6, 8, 9)])]
    with tifffile.TiffWriter("a.tif") as file:
        for i, array in enumerate(arrays):
            file.write(array, truncate=i == 1)
    for got, wanted in zip(plica.load("a.tif").values(), arrays, strict=True):
        same(got, wanted)
    with tifffile.TiffWriter("b.tif") as file:
        for plane in arrays[1]:
            file.write(plane)
    same(plica.load("b.tif"), arrays[1])


def test_each_ome_image_is_a_member_with_its_axes():
    shapes = {"TZYX": (2, 3, 8, 9), "CYX": (5, 8, 9), "ZYXS": (2, 4, 5, 3), "YX": (8, 9)}
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for axes, shape in shapes.items():
            file.write(values(shape, "u1", len(axes)), metadata={"axes": axes})
    with pytest.warns(UserWarning, match="left out the OME-XML of its images$"):
        plica.save("a.zarr", plica.open("a.tif"))
    group = zarr.open_group("a.zarr")
    with tifffile.TiffFile("a.tif") as file:
        assert len(group) == len(file.series) == 4
        for i, series in enumerate(file.series):
            same(group[str(i)][...], series.asarray())
            assert "".join(group[str(i)].metadata.dimension_names) == series.axes


def write_ome(planes_by_image):
    """Four pages. Each image has two planes, given as a page and the file that it lies in."""
    text = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"'
    text += ' UUID="here">'
    for planes in planes_by_image:
        text += '<Image Name="a > b"><Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="9"'
        text += ' SizeY="8" SizeZ="2" SizeC="1" SizeT="1">'
        for z, (page, place) in enumerate(planes):
            text += f'<TiffData FirstZ="{z}" IFD="{page}"><UUID>{place}</UUID></TiffData>'
        text += "</Pixels></Image>"
    options = {"description": text + "</OME>", "metadata": None, "photometric": "minisblack"}
    tifffile.imwrite("a.tif", values((4, 8, 9)), **options)


def test_the_planes_of_ome_images_may_lie_in_any_order():
    write_ome([[(2, "here"), (0, "here")], [(1, "here"), (3, "here")]])
    for i, x in enumerate(plica.load("a.tif").values()):
        same(x, tifffile.imread("a.tif", series=i))
    same(plica.load("a.tif")["0"], values((4, 8, 9))[[2, 0]])


def test_an_ome_image_with_planes_in_another_file_gets_no_axes():
    write_ome([[(0, "here"), (1, "away")]])
    same(plica.load("a.tif"), values((4, 8, 9)))


@pytest.mark.parametrize("options", [{}, {"imagej": True, "metadata": {"axes": "ZYX"}}])
def test_a_resolution_that_no_longer_holds_is_dropped_and_reported(options):
    tifffile.imwrite("a.tif", values((5, 8, 9)), resolution=(4, 2), **options)
    plica.save("b.tif", plica.open("a.tif")[2, 1:, ::-1])
    with pytest.warns(UserWarning, match='"x_resolution"'):
        plica.save("c.tif", plica.open("a.tif")[..., ::2])
    with tifffile.TiffFile("b.tif") as crop, tifffile.TiffFile("c.tif") as coarse:
        assert crop.pages[0].resolution == (4, 2)
        assert coarse.pages[0].resolution[0] != 4


def test_ome_xml_stays_only_while_it_is_true():
    tifffile.imwrite("a.tif", values((5, 8, 9)), ome=True)
    plica.save("a.zarr", plica.open("a.tif"))
    assert "<OME" in zarr.open_array("a.zarr").attrs["description"]
    with pytest.warns(UserWarning, match='the attribute "description"'):
        plica.save("a.zarr", plica.open("a.tif").T)


def test_tags_that_stay_behind_are_reported():
    tifffile.imwrite("a.tif", values((8, 9)), extratags=[(42113, "s", 0, "-1", True)])
    with pytest.warns(UserWarning, match="GDAL_NODATA"):
        plica.save("b.tif", plica.open("a.tif"))


def test_the_levels_of_a_pyramid_are_reported():
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        file.write(values((8, 8)), subifds=1)
        file.write(values((4, 4)), subfiletype=1)
    with pytest.warns(UserWarning, match="SubIFDs"):
        plica.save("a.zarr", plica.open("a.tif"))
    same(plica.load("a.zarr"), values((8, 8)))


def test_pages_of_several_shapes_are_members_and_thumbnails_are_not():
    with tifffile.TiffWriter("a.tif") as file:
        file.write(values((2, 8, 9)))
        file.write(values((2, 2)), subfiletype=1)
        file.write(values((5, 6)))
    archive = plica.load("a.tif")
    assert {name: x.shape for name, x in archive.items()} == {"0": (2, 8, 9), "1": (5, 6)}


@pytest.mark.parametrize(
    "options", [{}, {"metadata": None}, {"compression": "zlib"}, {"imagej": True, "truncate": True}]
)
def test_a_truncated_stack_is_not_taken_for_a_shorter_one(options, capfd):
    tifffile.imwrite("a.tif", values((6, 80, 90)), **options)
    os.truncate("a.tif", os.path.getsize("a.tif") // 2)
    with pytest.raises(ValueError, match=r"damaged|truncated"):
        plica.load("a.tif")
    assert capfd.readouterr().err == ""


def test_a_folder_of_slices_is_in_the_order_of_their_numbers():
    a = values((12, 8, 9))
    Path("scan").mkdir()
    for i, plane in enumerate(a):
        text = "ImageJ=1.53\nimages=12\nslices=12\n"
        tifffile.imwrite(f"scan/z{i}.TIF", plane, description=text, metadata=None)
    Path("scan/._z1.TIF").write_bytes(b"a twin")
    Path("scan/notes.txt").touch()
    same(plica.load("scan"), a)
    tifffile.imwrite("scan/z12.TIF", values((8, 8)))
    same(plica.open("scan")[3:5].T, a[3:5].T)
    with pytest.raises(ValueError, match=r'slice "z12.TIF": it holds uint16 \(8, 8\)'):
        plica.load("scan")


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True, "tile": (16, 16)}])
def test_a_mutated_file_is_read_or_refused(options):
    tifffile.imwrite("a.tif", values((2, 2, 5, 6)), metadata={"axes": "TZYX"}, **options)
    good, rng, refused = Path("a.tif").read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        data = bytearray(good)
        for at in rng.integers(8, min(len(data), 900), 2):
            data[at] = rng.choice(list(b'\0\1\2\x10 09="{]\n'))
        Path("b.tif").write_bytes(data)
        try:
            opened = plica.open("b.tif")
            for x in [opened] if isinstance(opened, plica.Tensor) else opened.values():
                assert x.size > 10000 or np.asarray(x).shape == x.shape
        except (ValueError, TypeError, OverflowError) as error:
            assert '"b.tif"' in str(error)  # noqa: PT017
            refused += 1
    assert 0 < refused < 300
