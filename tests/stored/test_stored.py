"""What each release stored still opens, whole. write.py made the files."""

import pickle
from pathlib import Path

import contents
import numpy as np
import plica
import pytest


@pytest.fixture(params=["1"])
def folder(request):
    return Path(__file__).parent / request.param


def assert_holds(tensor, array):
    assert isinstance(tensor, plica.Tensor)
    ours = np.asarray(tensor)
    assert (ours.dtype, ours.shape, ours.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("protocol", [*contents.PROTOCOLS, "out of band"])
def test_pickled_tensors_keep_their_values_and_order(folder, protocol):
    if protocol == "out of band":
        stream, buffers = pickle.loads((folder / "out_of_band.pickle").read_bytes())
        tensors = pickle.loads(stream, buffers=map(bytearray, buffers))
    else:
        tensors = pickle.loads((folder / f"tensors{protocol}.pickle").read_bytes())
    for tensor, array in zip(tensors, contents.in_both_orders(), strict=True):
        assert_holds(tensor, array)
        flags = np.asarray(tensor).flags
        assert (flags.f_contiguous, flags.writeable) == (array.flags.f_contiguous, True)


@pytest.mark.parametrize("protocol", contents.PROTOCOLS)
def test_pickled_types_devices_dims_and_transforms_are_the_same(folder, protocol):
    loaded = pickle.loads((folder / f"objects{protocol}.pickle").read_bytes())
    for ours, made in zip(loaded, contents.objects(), strict=True):
        assert (type(ours), ours, repr(ours)) == (type(made), made, repr(made))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", contents.SMALL_FLOATS)
def test_small_floats_in_npy_keep_their_bits(folder, name, order):
    assert_holds(plica.load(folder / f"{name}_{order}.npy", dtype=name), contents.array(name))


@pytest.mark.parametrize("name", contents.ARCHIVES)
def test_archives_keep_their_members_and_metadata(folder, name):
    members, options = contents.ARCHIVES[name]
    small = [each for each in contents.SMALL_FLOATS if each in members and name.endswith(".npz")]
    path = folder / (f"{name}.index.json" if "shard_size" in options else name)
    archive = plica.load(path, dtype=small[0] if small else None)
    assert (sorted(archive), archive.metadata) == (sorted(members), contents.METADATA)
    for key, array in members.items():
        assert_holds(archive[key], array)
