import os
import random

import numpy as np
import plica
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
    "area": Image.Resampling.BOX,
}
SEEDS = 60 * int(os.environ.get("PLICA_TEST_EFFORT", "1"))


def pillow(image, size, method="linear"):
    return np.asarray(Image.fromarray(image).resize(size[::-1], FILTERS[method]))


def noise(shape, seed=0):
    """Half of the seeds give black and white alone, which overshoots the most."""
    levels = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    return levels if seed % 2 else levels // 128 * 255


def random_sizes(seed):
    rng = random.Random(seed)
    return [tuple(int(2 ** rng.uniform(0, 8.5)) for _ in range(2)) for _ in range(2)]


@pytest.mark.parametrize("method", FILTERS)
def test_bytes_are_within_one_level_of_pillow(method):
    if method in ("cubic", "lanczos"):
        pytest.importorskip("PIL", "13", "earlier ones take the axes in another order")
    for seed in range(SEEDS):
        shape, size = random_sizes(seed)
        image = noise((*shape, 3), seed)
        got = np.asarray(plica.resize(image, size, (0, 1), method))
        assert got.dtype == np.uint8
        error = np.abs(got.astype(int) - pillow(image, size, method)).max()
        assert error <= (method != "nearest"), f"seed {seed}: {shape} to {size}"


@pytest.mark.parametrize("method", FILTERS)
def test_floats_agree_with_pillow(method):
    for seed in range(SEEDS):
        shape, size = random_sizes(seed)
        image = noise(shape, seed).astype(np.float32)
        got = plica.resize(image, size, method=method)
        assert_allclose(
            got, pillow(image, size, method), 0, 5e-4, err_msg=f"seed {seed}", strict=True
        )


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("size", [(1, 1), (7, 30), (100, 3)])
def test_an_even_image_stays_even(method, size):
    for level in [0, 1, 128, 255]:
        got = plica.resize(plica.full((50, 61), level, plica.uint8), size, method=method)
        assert (got == level).all()


def test_without_antialiasing_the_filter_keeps_its_width():
    signal = np.random.default_rng(0).random(100)
    centres = (np.arange(30) + 0.5) * 100 / 30 - 0.5
    assert_allclose(
        plica.resize(signal, 30, antialias=False), np.interp(centres, range(100), signal)
    )


def test_three_axes_are_one_after_another():
    volume = np.random.default_rng(0).random((9, 20, 2, 14))
    expected = plica.asarray(volume)
    for axis, size in [(0, 13), (1, 7), (3, 5)]:
        expected = plica.resize(expected, size, axis, "cubic")
    assert_allclose(plica.resize(volume, (5, 13, 7), (-1, 0, 1), "cubic"), expected, 1e-12, 1e-12)


@pytest.mark.parametrize("dtype", ["i1", "i2", "u2", "i4", "u4", "f2", "c8"])
def test_other_types_are_rounded_and_clamped(dtype):
    whole = np.dtype(dtype).kind in "iu"
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if whole else (-1, 1)
    edges = np.repeat(np.array([low, high, low, high], dtype), 4)
    expected = np.asarray(plica.resize(edges.real.astype("f8"), 50, method="lanczos"))
    got = np.asarray(plica.resize(edges, 50, method="lanczos"))
    assert got.dtype == dtype
    assert_allclose(
        got, expected.clip(low, high) if whole else expected, 0, 0.52 if whole else 1e-3
    )


@pytest.mark.parametrize("dtype", ["?", "i1", "i4", "i8", "u8", "f4", "f8", "c16"])
def test_nearest_keeps_every_value(dtype):
    bits = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 256, 16 * 60, np.uint8)
    labels = bits.view(dtype)[:60].reshape(6, 10)
    got = np.asarray(plica.resize(labels, (12, 5), method="nearest"))
    assert got.tobytes() == labels[:, 1::2].repeat(2, 0).tobytes()


def test_a_nan_reaches_only_the_results_that_weigh_it():
    signal = np.ones(8)
    signal[4] = np.nan
    assert np.flatnonzero(np.isnan(np.asarray(plica.resize(signal, 16)))).tolist() == [7, 8, 9, 10]


def test_a_whole_pipeline_gives_what_its_steps_give():
    frames = noise((3, 90, 120, 3), 1)
    crop = plica.asarray(frames).copy()[:, 5:85, 110:9:-1]
    mean = np.array([120, 110, 100], np.float32)
    fused = ((plica.resize(crop, (32, 48), (1, 2)) - mean) / 58).permute(0, 3, 1, 2)
    small = np.asarray(plica.resize(crop.copy(), (32, 48), (1, 2)))
    assert_array_equal(fused.contiguous(), ((small - mean) / 58).transpose(0, 3, 1, 2), strict=True)


@pytest.mark.parametrize("method", FILTERS)
def test_one_image_beyond_the_budget_is_resized_in_blocks(tmp_path, method):
    image = noise((611, 530, 3), 1)
    np.save(tmp_path / "in.npy", image)
    for size in [(100, 333), (1000, 77), (610, 1300), (3, 529), (40, 600, 2)]:
        axes = range(len(size))
        resized = plica.resize(plica.open(tmp_path / "in.npy")[::-1], size, axes, method)
        plica.save(tmp_path / "out.npy", resized, memory=65536)
        assert_array_equal(
            np.load(tmp_path / "out.npy"), plica.resize(image[::-1], size, axes, method)
        )


@pytest.mark.parametrize(("dtype", "level"), [("u2", 60000), ("u1", 200), ("f4", 1)])
def test_long_filters_do_not_drift(dtype, level):
    for method in ("area", "cubic"):
        assert (plica.resize(plica.full(10**6, level, dtype), 2, method=method) == level).all()


@pytest.mark.parametrize(
    ("shape", "size"), [((4, 4, 100000), (400, 400, 4)), ((2, 200000), (20000, 2))]
)
def test_axes_that_shrink_go_before_those_that_grow(shape, size):
    assert_allclose(plica.resize(plica.ones(shape, "f4"), size), np.ones(size), 1e-6)


def test_a_part_of_a_huge_resize_is_computed_alone():
    frames = plica.arange(10**6, dtype="f4")[:, None, None].expand(10**6, 600, 60)
    assert (plica.resize(frames, (30, 6000))[7].copy() - 7).max() < 1e-4
    slide = plica.ones(1, "u1").expand(100000, 100000, 3)
    assert "100000 to 25000" in plica.explain(plica.resize(slide, (25000, 25000), (0, 1)))


def test_the_same_size_gives_a_value_of_its_own_and_size_zero_nothing():
    t = plica.arange(6.0).copy()
    unchanged = plica.resize(t, 6)
    t[...] = 0
    assert unchanged.tolist() == [0, 1, 2, 3, 4, 5]
    assert plica.resize(plica.ones((0, 4, 4)), (2, 3)).shape == (0, 2, 3)
    assert plica.resize(t, 0).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": 3, "method": "bilinear"}, ValueError, "no method.*nearest, linear"),
        ({"size": (3, 3, 3)}, ValueError, "one size for each axis"),
        ({"size": (3, 3), "axes": 0}, ValueError, "one size for each axis"),
        ({"size": (3, 3), "axes": (0, -2)}, ValueError, "twice|repeat"),
        ({"size": 3, "axes": ()}, ValueError, "one size for each axis"),
        ({"size": -1}, ValueError, "use 0 or more"),
        ({"size": (2**40, 2**40)}, OverflowError, "resize"),
        ({"size": 3, "x": plica.ones(0)}, ValueError, "no elements"),
        ({"size": 3, "x": [True]}, TypeError, "nearest"),
    ],
)
def test_faults_name_their_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        plica.resize(**{"x": plica.ones((4, 4)), **arguments})
