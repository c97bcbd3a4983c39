"""Transforms on Dask arrays."""

import os
import random
import signal

import dask.array as da
import distributed
import numpy as np
import plica
import pytest
import xarray

PATCHIFY = plica.Transform("b (h p) (w q) c -> b h w (p q c)", p=4, q=4)


def numbered(shape, chunks):
    return da.from_array(np.arange(np.prod(shape, dtype=int)).reshape(shape), chunks)


def random_move(rng, t):
    shape, axis = t.shape, rng.randrange(t.ndim)
    size = shape[axis]
    factor = rng.choice([each for each in range(1, size + 1) if size % each == 0] or [1])
    moves = [
        lambda: t.permute(rng.sample(range(t.ndim), t.ndim)),
        lambda: t.flip(rng.sample(range(t.ndim), rng.randint(1, t.ndim))),
        lambda: t.splice(axis, 1, [factor, size // factor]),
        lambda: t.reshape(
            [*shape[:axis], int(np.prod(shape[axis : axis + 2])), *shape[axis + 2 :]]
        ),
    ] * 2 + [
        lambda: t.reshape(shape[::-1]),
        lambda: t.expand([2, *shape]),
        lambda: t.pad([(rng.randint(0, 3), rng.randint(0, 3)) for _ in shape]),
        lambda: t.shrink([(rng.randint(0, min(n, 1)), n) for n in shape]),
        lambda: t.step([rng.randint(1, 2) for _ in shape]),
        lambda: t.window(axis, min(size, 3), rng.randint(1, 3)) if size else t,
        lambda: t.diagonal(rng.randint(-1, 1)) if t.ndim > 1 else t,
        lambda: t.push(plica.View([t.numel // 2], [2])),
    ]
    return rng.choice(moves)()


@pytest.mark.parametrize("seed", range(200))
def test_random_transforms_give_what_they_give_on_numpy(seed):
    rng = random.Random(seed)
    shape = [rng.choice([1, 4, 6, 12]) for _ in range(rng.randint(1, 3))]
    x = numbered(shape, [rng.randint(2, 7) for _ in shape])
    t = plica.Transform(shape)
    for _ in range(rng.randint(1, 5)):
        t = random_move(rng, t)
    y = t(x)
    np.testing.assert_array_equal(y.compute(scheduler="sync"), t(x.compute()), str(t), strict=True)
    last = y.blocks[(-1,) * y.ndim]
    assert last.compute(scheduler="sync").shape == last.shape, t


def test_only_axes_that_split_or_merge_are_realigned():
    x = numbered((7, 24, 16, 3), ((3, 4), (7, 9, 8), (8, 8), 3))
    assert PATCHIFY(x).chunks == ((3, 4), (2, 2, 2), (2, 2), (48,))
    moved = (
        plica.Transform(x.shape)
        .flip([0])
        .pad([(0, 0), (1, 2), (0, 0), (0, 0)])
        .permute([1, 0, 2, 3])(x)
    )
    assert moved.chunks == ((8, 9, 10), (4, 3), (8, 8), (3,))
    assert not any("rechunk" in name for name in moved.dask.layers)


def test_chunks_keep_their_size_when_an_axis_becomes_whole():
    rows = plica.rearrange(numbered((8, 12, 5), (4, 3, 2)), "b h w -> (b h) w")
    assert rows.chunks == ((12,) * 8, (2, 2, 1))
    assert plica.repeat(rows, "n w -> n 2 w").chunks == ((12,) * 8, (2,), (2, 2, 1))


def test_big_endian_chunks_become_native_and_say_so():
    y = plica.rearrange(numbered((2, 3), 1).astype(">i4"), "a b -> b a")
    assert y.dtype == y.blocks[0, 0].compute().dtype == np.int32


def test_what_cannot_work_is_refused_at_once():
    x = numbered((6,), 2)
    with pytest.raises(ValueError, match="does not divide"):
        plica.rearrange(x, "(n p) -> n p", p=4)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        plica.rearrange(x[x > 2], "n -> n")
    with pytest.raises(TypeError, match="MaskedArray"):
        plica.rearrange(da.ma.masked_less(x, 2), "n -> n")
    with pytest.raises(TypeError, match="whole Dask array"):
        plica.rearrange([x, x], "m n -> n m")
    with pytest.raises(ValueError, match="no reduction"):
        plica.reduce(x, "n ->", "compute")
    with pytest.raises(TypeError):
        plica.rearrange(x.astype(str), "n -> n")


def test_masked_chunks_never_show_their_hidden_data():
    x = da.from_array(np.ma.array([1, 100, 3], mask=[False, True, False]), 2)
    unannounced = x.map_blocks(lambda chunk: chunk, meta=np.empty(0, int))
    for use in [
        lambda: plica.mean(x),
        lambda: plica.asarray([x]),
        lambda: plica.rearrange(x, "n -> n 1"),
        lambda: plica.rearrange(unannounced, "n -> n 1").compute(),
        lambda: x.map_blocks(plica.mean, dtype=float).compute(),
    ]:
        with pytest.raises(TypeError, match="filled"):
            use()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["mean", "sum", "prod", "std", "var", "min", "max", "cumsum"])
def test_xarray_skips_nan_in_a_chunked_tensor(name, dtype):
    a = np.array([1, np.nan, 3, 5], dtype)
    ours, theirs = (
        getattr(xarray.DataArray(values, dims="x").chunk(2), name)().compute()
        for values in [plica.asarray(a), a]
    )
    assert np.isfinite(np.asarray(ours.data)).all()
    np.testing.assert_allclose(np.asarray(ours.data), theirs.data, 1e-6, strict=True)


def test_a_cluster_works_beyond_its_memory_and_outlives_a_worker(tmp_path, build):
    if "sanitize" in build.name:
        pytest.skip("the sanitizer has memory of its own")
    limit, frames, frame = 400 << 20, 384, (512, 1024, 1)
    size = int(np.prod(frame))
    assert frames * size * 4 > 1.5 * limit
    weights = np.arange(size, dtype=np.uint32).reshape(128, 256, 16) % 251
    first = np.arange(size, dtype=np.uint32).reshape(frame)
    x = da.arange(frames, dtype=np.uint32, chunks=4)[:, None, None, None] + da.from_array(
        first, (250, 1024, 1)
    )
    marker = tmp_path / "killed"

    def die_once(block, block_id):
        if block_id[:2] == (50, 0) and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    sums = (PATCHIFY(x).map_blocks(die_once, dtype=x.dtype) * weights).sum((1, 2, 3))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=limit, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        before = set(client.run(os.getpid).values())
        result = sums.compute()
    assert int(marker.read_text()) in before
    patches = first.reshape(128, 4, 256, 4).transpose(0, 2, 1, 3).reshape(128, 256, 16)
    assert (
        result.tolist()
        == ((patches * weights).sum() + np.arange(frames, dtype=np.uint64) * weights.sum()).tolist()
    )
