"""Converting to Zarr on a cluster."""

import os
import signal

import numpy as np
import plica
import plica.dask
import pytest
import zarr
from chunked import same, values
from distributed import Client, LocalCluster

pytestmark = pytest.mark.usefixtures("in_new_folder")


@pytest.mark.parametrize("options", [{}, {"shards": (4, -1, 6)}, {"zarr_format": 2}])
def test_tasks_write_whole_chunks(options):
    a = values((7, 9, 11))
    group = zarr.create_group("in.zarr")
    group.create_array("a", data=a, dimension_names=list("zyx"), attributes={"unit": "K"})
    step = lambda x: x.permute(2, 0, 1)  # noqa: E731
    plica.dask.convert("in.zarr", "out.zarr", step, member="a", chunks=(2, 3, 3), **options)
    array = zarr.open_array("out.zarr")
    same(array[...], a.transpose(2, 0, 1))
    assert (array.chunks, array.attrs["unit"]) == ((2, 3, 3), "K")
    names = array.attrs.get("_ARRAY_DIMENSIONS") or array.metadata.dimension_names
    assert list(names) == ["x", "z", "y"]


def test_names_are_those_of_the_whole_array():
    zarr.create_array("a.zarr", data=values((4, 3, 5)), dimension_names=list("tzy"))
    plica.dask.convert("a.zarr", "b.zarr", lambda x: (x + 1).permute(1, 0, 2), chunks=(1, 1, 5))
    assert zarr.open_array("b.zarr").metadata.dimension_names == ("z", "t", "y")


def test_a_failure_leaves_the_old_store():
    plica.save("a.zarr", np.arange(8), chunks=(2,))
    plica.save("b.zarr", np.arange(3))
    os.truncate("a.zarr/c/2", 3)
    with pytest.raises(ValueError, match='chunk "c/2"'):
        plica.dask.convert("a.zarr", "b.zarr", chunks=(2,))
    same(plica.load("b.zarr"), np.arange(3))


def test_a_cluster_outlives_a_killed_worker(tmp_path):
    a = values((16, 32, 32))
    plica.save("in.zarr", a, chunks=(1, 32, 32))
    caller, mark = os.getpid(), tmp_path / "killed"

    def step(x):
        if os.getpid() != caller and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x.permute(1, 2, 0)

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster),
    ):
        plica.dask.convert("in.zarr", "out.zarr", step, chunks=(8, 8, 4))
    assert mark.exists()
    same(zarr.open_array("out.zarr")[...], a.transpose(1, 2, 0))
    assert sorted(os.listdir("out.zarr")) == ["c", "zarr.json"]
