"""The command's results, judged by NumPy."""

import json
import random

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

NUMPY_TYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()  # noqa: SIM905


def commas(items):
    return ",".join(map(str, items))


def random_step(rng, a, kinds):
    """Returns a step's two arguments and NumPy's result."""
    kind = rng.choice(kinds)
    axis = rng.randrange(a.ndim)
    if kind == "permute":
        axes = rng.sample(range(a.ndim), a.ndim)
        return "--permute", commas(axes), a.transpose(axes)
    if kind == "flip":
        axes = rng.sample(range(-a.ndim, 0), rng.randint(1, a.ndim))
        return "--flip", commas(axes), np.flip(a, axes)
    if kind == "reshape":
        shape = [*rng.sample(a.shape, min(a.ndim, 2) - rng.randint(0, 1)), -1]
        return "--reshape", commas(shape), a.reshape(shape)
    if kind == "pad":
        pairs = [(rng.randint(0, 5), rng.randint(0, 2)) for _ in a.shape]
        text = commas(f"{before}:{after}" for before, after in pairs)
        mode = rng.choice(["", "@1", "@reflect", "@symmetric", "@wrap", "@edge"])
        named = {"": {}, "@1": {"constant_values": 1}}.get(mode, {"mode": mode[1:]})
        return "--pad", text + mode, np.pad(a, pairs, **named)
    if kind == "slice":
        text, part = rng.choice([("::2", np.s_[::2]), ("-3:", np.s_[-3:]), ("5::-1", np.s_[5::-1])])
        return "--slice", f"...,{text}", a[..., part]
    if kind == "roll":
        shift = rng.randint(-50, 50)
        return "--roll", f"{axis}:{shift}", np.roll(a, shift, axis)
    if kind == "window":
        size = min(a.shape[axis], 3)
        every_other = (slice(None),) * axis + (slice(None, None, 2),)
        return "--window", f"{axis}:{size}:2", sliding_window_view(a, size, axis)[every_other]
    if kind == "tile":
        return "--tile", "2", np.tile(a, 2)
    return "--expand", commas((2, *a.shape)), np.broadcast_to(a, (2, *a.shape))


def check_chain(command, tmp_path, source, rng, kinds):
    expected, arguments = np.load(source), []
    for _ in range(rng.randint(2, 4)):
        *step, expected = random_step(rng, expected, kinds)
        arguments += step
    order = rng.choice("CF")
    command("convert", source, "out.npy", *arguments, "--order", order)
    result = np.load(tmp_path / "out.npy")
    assert result.flags[f"{order}_CONTIGUOUS"], arguments
    np.testing.assert_array_equal(result, expected, err_msg=str(arguments), strict=True)


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_match_numpy(command, tmp_path, seed):
    rng = random.Random(seed)
    shape = [rng.choice([1, 2, 3, 8, 17, 33]) for _ in range(rng.randint(1, 3))]
    source = np.random.default_rng(seed).integers(0, 100, shape).astype(rng.choice(NUMPY_TYPES))
    np.save(tmp_path / "in.npy", np.asarray(source, order=rng.choice("CF")))
    kinds = ["permute", "flip", "reshape", "pad", "slice", "roll", "window", "tile", "expand"]
    check_chain(command, tmp_path, tmp_path / "in.npy", rng, kinds)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "mri_t1"])
def test_real_images_match_numpy_on_the_vector_kernels(command, tmp_path, shared, name):
    source = shared / "real" / f"{name}.npy"
    for seed in range(12):
        kinds = ["flip", "pad", "permute", "reshape"]
        check_chain(command, tmp_path, source, random.Random(seed), kinds)
    plan = command("explain", source, "--flip", "1", "--permute", "2,0,1")
    assert "shuffles" in plan or "transpose" in plan
    assert any(target in plan for target in ["SSE4", "AVX", "NEON"])


def test_opaque_types_load_by_name(command, tmp_path):
    for dtype in [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]:
        np.save(tmp_path / "in.npy", np.array([1.5, -2], dtype))
        command("convert", "in.npy", "out.npy", "--dtype", dtype.__name__, "--cast", "float32")
        assert np.load(tmp_path / "out.npy").tolist() == [1.5, -2]


def test_steps_run_in_the_order_written_and_may_repeat(command, tmp_path):
    a = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    np.save(tmp_path / "a.npy", a)
    steps = "--flip -1 --permute 2,0,1 --flip=-1,0 --slice -1:0:-1,None,0 --pad 1,0,0:1@7"
    command("convert", *steps.split(), "a.npy", "a.npy", "--bitcast", "uint32")
    b = np.flip(np.flip(a, -1).transpose(2, 0, 1), (-1, 0))[-1:0:-1, None, 0]
    b = np.pad(b, [(1, 1), (0, 0), (0, 1)], constant_values=7).copy().view(np.uint32)[..., 0]
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), b, strict=True)


def test_patterns_take_sizes_and_mark_their_faults(command, tmp_path):
    source = np.arange(24).reshape(4, 6)
    np.save(tmp_path / "in.npy", source)
    steps = ["--rearrange", "(h p) w -> p (w h), p = 2", "--repeat", "... -> 3 ..."]
    command("convert", "in.npy", "out.npy", *steps)
    expected = source.reshape(2, 2, 6).transpose(1, 2, 0).reshape(2, 12)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), [expected] * 3, strict=True)

    malformed = command("explain", "in.npy", "--rearrange", "h (w -> h w", status=2)
    assert "\n  h (w -> h w\n    ^\n" in malformed
    assert "NAME=SIZE" in command("explain", "in.npy", "--repeat", "a -> a, 3", status=2)
    misfit = command("explain", "in.npy", "--rearrange", "(h p) w -> h p w, p=3", status=1)
    assert "on (4, 6): axis 0 has size 4, which p=3 does not divide" in misfit


def test_scale_and_shift_take_a_number_or_one_per_channel(command, tmp_path):
    a = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    np.save(tmp_path / "a.npy", a)
    steps = ["--scale", "1/255", "--shift", "-0.5,1,2@1", "--scale", "1,2,3,4"]
    command("convert", "a.npy", "b.npy", *steps)
    f = np.float32
    expected = (a.astype(f) * f(1 / 255) + f([[-0.5], [1], [2]])) * f([1, 2, 3, 4])
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), expected, strict=True)
    assert "has size 4" in command("convert", "a.npy", "b.npy", "--shift", "1,2", status=1)
    assert "not a number" in command("convert", "a.npy", "b.npy", "--scale", "half", status=2)


@pytest.mark.parametrize("name", ["astronaut", "chelsea"])
def test_real_images_are_resized_as_pillow_does(command, tmp_path, shared, name):
    source = shared / "real" / f"{name}.npy"
    for method, theirs in [("", "BILINEAR"), ("@lanczos", "LANCZOS"), ("@area", "BOX")]:
        command("convert", source, "out.npy", "--resize", f"1:200,0:224{method}")
        expected = Image.fromarray(np.load(source)).resize((200, 224), Image.Resampling[theirs])
        np.testing.assert_allclose(np.load(tmp_path / "out.npy"), np.asarray(expected, int), 0, 1)


def test_resize_takes_the_last_axes_unless_all_are_named(command, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[0.0, 4]]))
    command("convert", "a.npy", "b.npy", "--resize", "4")
    assert np.load(tmp_path / "b.npy").tolist() == [[0, 1, 3, 4]]
    for text, message in [("0:2,3", "every axis"), ("2@best", "no method"), ("@area", "no size")]:
        assert message in command("convert", "a.npy", "b.npy", "--resize", text, status=2)
    assert "one size for each" in command("explain", "a.npy", "--resize", "2,2,2", status=1)


def test_stats_leave_out_what_is_not_finite(command, tmp_path):
    np.save(tmp_path / "a.npy", np.array([1, np.nan, 4, -np.inf, 7], np.float16))
    stats = json.loads(command("info", "a.npy", "--stats", "--json"))
    expected = {"min": 1, "max": 7, "mean": 4, "std": pytest.approx(6**0.5), "nan": 1, "inf": 1}
    assert {name: stats[name] for name in expected} == expected
    np.save(tmp_path / "a.npy", np.zeros((0, 2), int))
    assert "mean" not in command("info", "a.npy", "--stats")
