"""Zarr, HDF5 and TIFF from the shell."""

import hashlib
import json

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

VOLUME = np.arange(6 * 8 * 10, dtype="u2").reshape(6, 8, 10)


@pytest.fixture
def scan(tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        volume = file.create_dataset("volume", data=VOLUME, chunks=(1, 8, 10), compression="gzip")
        volume.attrs["unit"] = "\x1b[2Jnm"
        for axis, label in zip(volume.dims, "zyx", strict=True):
            axis.label = label
        file["notes/times"] = np.arange(6.0)
        file["notes"].attrs["count"] = 6


def test_one_command_reslices_and_info_shows_the_result(command, scan, tmp_path):
    steps = ["--select", "volume", "--permute", "2,0,1", "--chunks", "4,4,4", "--shards", "8,8,8"]
    command("convert", "scan.h5", "scan.zarr", *steps, "--compress", "blosc", "--memory", "1MiB")
    group = zarr.open_group(tmp_path / "scan.zarr")
    assert_array_equal(group["volume"][...], VOLUME.transpose(2, 0, 1), strict=True)
    report = json.loads(command("info", "scan.zarr", "--json"))
    assert report["groups"] == {"": {}, "notes": {"count": 6}}
    details = {"chunks": [4] * 3, "shards": [8] * 3, "codecs": ["blosc"], "axes": ["x", "z", "y"]}
    assert details.items() <= report["tensors"][1].items()
    text = command("info", "scan.zarr")
    assert all(part in text for part in ["x, z, y", "(4, 4, 4)", "blosc", '"count": 6', "nm"])
    assert "\x1b" not in text
    assert "same" in command("diff", "scan.h5", "scan.zarr", "--select", "notes/*")


def test_compress_needs_no_codec_wherever_it_stands(command, scan, tmp_path):
    command("convert", "--compress", "scan.h5", "a.tif", "--select", "volume")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.pages[0].compression == tifffile.COMPRESSION.ADOBE_DEFLATE
        assert_array_equal(file.asarray(), VOLUME)


def test_what_cannot_travel_is_reported(command, scan):
    notes = command("convert", "scan.h5", "a.safetensors", notes=True)
    assert all(part in notes for part in ['"count" of "notes"', 'the axes of "volume"'])
    notes = command("convert", "scan.h5", "a.zarr", "--keep", "volume", "--scale", "2", notes=True)
    assert 'the attribute "unit" of "volume"' in notes
    assert "axes" not in notes


def test_an_array_in_a_store_is_replaced_by_its_path(command, scan, tmp_path):
    command("convert", "scan.h5", "a.zarr")
    command("convert", "a.zarr/volume", "a.zarr/volume", "--permute", "2,0,1")
    assert_array_equal(zarr.open_group(tmp_path / "a.zarr")["volume"], VOLUME.transpose(2, 0, 1))


def test_a_dry_run_writes_nothing(command, scan, tmp_path):
    assert 'would write "a.zarr"' in command("convert", "scan.h5", "a.zarr", "--dry-run")
    error = command("convert", "scan.h5", "a.h5", "--dry-run", "--chunks", "1,1", status=1)
    assert "no array has the 2 axes" in error
    assert [path.name for path in tmp_path.iterdir()] == ["scan.h5"]


def test_public_files_give_what_their_own_libraries_read(command, shared, tmp_path):
    folder = shared / "more_formats"
    for file, expected in json.loads((folder / "expected.json").read_text()).items():
        for name, wanted in expected.get("arrays", {"": expected.get("array", expected)}).items():
            words = ["convert", folder / file, "a.npy", *(["--select", name] if name else [])]
            if "refuse" in wanted:
                assert "plica" in command(*words, status=1).removeprefix("plica:"), (file, name)
                continue
            command(*words, notes=True)
            array = np.load(tmp_path / "a.npy")
            digest = hashlib.sha256(array.tobytes()).hexdigest()
            got = {"dtype": str(array.dtype), "shape": list(array.shape), "sha256": digest}
            assert got == wanted, (file, name)
