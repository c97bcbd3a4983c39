"""No cast or scaling loses a value without a word. Python's exact numbers are the judge."""

import io
import math
import subprocess

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

SMALL = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
TYPES = [*map(np.dtype, [*"?bhilBHILefdFD", *SMALL])]

pytestmark = pytest.mark.filterwarnings("ignore")


def ends_of(dtype):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    largest = float(ml_dtypes.finfo(dtype).max)
    return -largest, largest


def edges_in(source, target):
    """Values of `source` at and around the ends of both types."""
    if source.kind == "b":
        return np.array([False, True])
    ends = [*ends_of(source), *(ends_of(target) if target.kind != "b" else [])]
    near = [0, 1, -1, 100] + [end + step for end in ends for step in (-1, 0, 1)]
    near += [end * factor for end in ends for factor in (1.0001, 1.003, 1.05, 2)]
    low, high = ends_of(source)
    if source.kind in "iu":
        return np.array([int(value) for value in near if low <= value <= high], source)
    near = [value for value in [*near, -0.75, 2.5, 1e-9] if low <= value <= high]
    values = np.array([*map(float, near), math.inf, -math.inf, math.nan]).astype(source)
    return np.append(values, source.type(1 + 2j)) if source.kind == "c" else values


def exact(values):
    return values.tolist() if values.dtype.kind in "biuc" else values.astype(float).tolist()


def judge(element, target):
    """Whether `target` holds the array's one value, and what it becomes if need be by clamping."""
    [value] = exact(element)
    if target.kind == "b":
        return True, value != 0
    if isinstance(value, complex) and target.kind != "c":
        holds, result = judge(element.real, target)
        return holds and value.imag == 0, result
    low, high = ends_of(target)
    if target.kind in "iu":
        whole = math.trunc(value) if math.isfinite(value) else value
        return low <= whole <= high, 0 if math.isnan(value) else min(max(whole, low), high)
    [result] = exact(element.astype(target))
    holds = np.isfinite(result) or result == value or np.isnan(value)
    return holds, result if holds else min(max(value.real, low), high)


@pytest.mark.parametrize("source", TYPES, ids=str)
def test_a_cast_gives_the_value_or_an_error_and_saturate_the_nearest(command, tmp_path, source):
    def cast(values, to, status=0):
        np.save(tmp_path / "in.npy", values)
        line = ["convert", "in.npy", "out.npy", "--dtype", source.name, "--cast", to]
        error = command(*line, status=status)
        return error or exact(np.load(tmp_path / "out.npy").view(target))

    for target in TYPES:
        values = edges_in(source, target)
        holds, expected = zip(*(judge(each, target) for each in values[:, None]), strict=True)
        holds, expected = np.array(holds), np.array(expected, object)
        np.testing.assert_equal(cast(values, f"{target.name}@saturate"), [*expected], target.name)
        np.testing.assert_equal(cast(values[holds], target.name), [*expected[holds]], target.name)
        lost = values[~holds]
        # The least and the greatest are not enough: the nearest misses matter most.
        by_size = lost[np.argsort(np.abs(np.array(exact(lost), complex)))]
        for each in [*by_size[:3], *by_size[3:][-2:]]:
            error = cast(np.array([0, each], source), target.name, status=1)
            assert f"{target.name} cannot hold " in error
            assert " at [1];" in error


@pytest.mark.parametrize("source", ["i2", "i8", "u8", "f2", "f4", "f8", "c8"])
def test_casts_round_as_numpy_and_ml_dtypes_do(command, tmp_path, source):
    rng = np.random.default_rng(0)
    wide = (rng.standard_normal(2000) * 2.0 ** rng.integers(-30, 30, 2000)).astype(source)
    for target in TYPES[1:]:
        low, high = ends_of(target)
        values = wide[[low <= each.real <= high for each in exact(wide)]]
        np.save(tmp_path / "in.npy", values)
        command("convert", "in.npy", "out.npy", "--cast", target.name)
        assert exact(np.load(tmp_path / "out.npy").view(target)) == exact(values.astype(target))


def test_a_cast_to_a_float_changes_only_floats_and_says_so(command, tmp_path):
    model = {
        "w": np.linspace(-1, 1, 9, dtype=np.float32),
        "ids": np.arange(512),
        "mask": np.array([True]),
        "rope": np.array([1j], np.complex64),
    }
    save_file(model, tmp_path / "a.safetensors")
    line = ["convert", "a.safetensors", "b.safetensors"]
    for steps in ["--select * --cast bfloat16", "--cast bfloat16", "--cast bfloat16@saturate"]:
        notes = command(*line, *steps.split(), notes=True)
        assert "left 3 tensors unchanged (bool, complex64, int64)" in notes
        assert '"ids"' in notes
        expected = model | {"w": model["w"].astype(ml_dtypes.bfloat16)}
        for name, array in load_file(tmp_path / "b.safetensors").items():
            np.testing.assert_array_equal(array, expected[name], strict=True)

    def types(*steps, notes=False):
        command("convert", "a.safetensors", "b.npz", *steps, notes=notes)
        return [np.load(tmp_path / "b.npz")[name].dtype.char for name in model]

    assert types("--cast", "complex128", notes=True) == [*"Dl?D"]
    assert types("--select", "{ids,mask}", "--cast", "float16") == [*"feeF"]
    assert types("--select", "{ids,w}", "--cast", "int16") == [*"hh?F"]


def test_members_that_plica_cannot_compute_with_are_left_too(command, tmp_path):
    np.savez(tmp_path / "a.npz", w=np.ones(2), text=np.array(["é"]))
    assert '"text"' in command("convert", "a.npz", "b.npz", "--cast", "float16", notes=True)
    result = np.load(tmp_path / "b.npz")
    assert (result["w"].dtype, result["text"].tolist()) == (np.float16, ["é"])


@pytest.mark.parametrize("size", [3, 700_001])
@pytest.mark.parametrize(
    "line",
    [
        "b.safetensors",
        "b.safetensors --shard-size 1",
        "b.npz",
        "b.npz --compress",
        "b.npy --select w",
        "b.npy --select w --device opencl",
        "b.npz --rename w=v --flip 0 --pad 2@reflect --memory 64KiB",
        "b.npz --repeat a->3\ta --permute 1,0 --scale 0 --cast float32",
        "b.npz --bitcast int16",
        "b.npz --cast bool",
        "b.npz --cast float8_e4m3fn@saturate",
        "b.npz --cast int8",
    ],
)
def test_an_overflow_names_the_tensor_and_the_value_and_leaves_the_old_file(
    command, tmp_path, line, size
):
    w = np.ones(size, np.float32)
    w[-3:] = [1, 500, 70000]
    np.savez(tmp_path / "a.npz", first=np.ones(2), w=w)
    output, *steps = line.split(" ")
    (tmp_path / output).write_text("old")
    error = command("convert", "a.npz", output, "--cast", "float16", *steps, status=1)
    assert '"w": float16 cannot hold 70000' in error
    assert f" at [{size - 1}]; " in error
    assert "--cast float16@saturate" in error
    assert (tmp_path / output).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_no_overflow_reaches_a_pipe_or_the_screen(build, command, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, 500, 70000]], np.float32))
    assert '"a.npy": float16 cannot' in command("show", "a.npy", "--cast", "float16", status=1)
    assert "70000" in command("show", "a.npy", "--cast", "float16", "--png", "a.png", status=1)
    command("explain", "a.npy", "--cast", "float16", "--cast", "int8")
    line = [build / "plica", "convert", "a.npy", "-", "--cast", "float16"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True)
    assert result.returncode == 1
    with pytest.raises((ValueError, EOFError)):
        np.load(io.BytesIO(result.stdout))


@pytest.mark.parametrize(
    ("dtype", "value", "steps", "expected"),
    [
        ("f2", 500, "--scale 1000", "--scale takes 500"),
        ("f2", 500, "--scale 1,1000", "--scale takes 500"),
        ("f2", 65504, "--shift 16", "--shift takes 655"),
        ("f4", 1e30, "--scale 1e10", "--scale takes 1e+30"),
        ("c8", 1e30j, "--scale 1e10", "beyond complex64"),
        ("u1", 255, "--scale 2 --cast uint8", "uint8 cannot hold 510"),
        ("f2", 65504, "--shift 15", 65504),
        ("f2", -math.inf, "--scale 2", -math.inf),
        ("f2", 2**-10, "--scale 131072", 128),
        ("f2", 2**-10, "--scale 1,131072", 128),
        ("f2", 32768, "--scale 1/1073741824", 2**-15),
        ("f2", -60000, "--shift 1,70000", 10000),
    ],
)
def test_scale_and_shift_give_the_value_or_an_error(
    command, tmp_path, dtype, value, steps, expected
):
    np.save(tmp_path / "a.npy", np.array([0, value], dtype))
    line = ["convert", "a.npy", "b.npy", *steps.split()]
    if isinstance(expected, str):
        assert expected in command(*line, status=1)
    else:
        command(*line)
        np.testing.assert_array_equal(
            np.load(tmp_path / "b.npy")[1], np.array(expected, dtype), strict=True
        )
