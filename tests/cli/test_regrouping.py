"""Converting checkpoints: renaming, splitting, joining, a second input, and metadata."""

import json

import ml_dtypes
import numpy as np
import pytest
import torch_files
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

RNG = np.random.default_rng(0)
MODEL = {
    "h.0.qkv.weight": RNG.random((12, 6), np.float32),
    "h.0.qkv.bias": RNG.random(12, np.float32),
    "norm": RNG.random(4, np.float32),
}


@pytest.fixture(autouse=True)
def model(tmp_path):
    save_file(MODEL, tmp_path / "m.safetensors", {"format": "pt"})


@pytest.fixture
def convert(command, tmp_path):
    def run(source, line):
        command("convert", source, "out.safetensors", *line.split())
        return load_file(tmp_path / "out.safetensors")

    return run


def assert_holds(archive, expected):
    assert sorted(archive) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(archive[name], array, name, strict=True)


@pytest.mark.parametrize("kind", torch_files.KINDS)
def test_every_command_reads_a_pytorch_checkpoint(command, convert, tmp_path, kind):
    torch_files.save(tmp_path / "m.pth", {"model": MODEL, "epoch": 3}, kind)
    report = json.loads(command("info", "m.pth", "--json", "--stats"))
    assert (report["format"], report["metadata"]) == ("pytorch", {"epoch": "3", "format": "pt"})
    assert_holds(convert("m.pth", "--rename model.*=*"), MODEL)
    command("convert", "m.pth", "m.npz")
    assert "the same" in command("diff", "m.pth", "m.npz")
    assert command("show", "m.pth", "--select", "*norm") == command(
        "show", "m.safetensors", "--select", "norm"
    )
    assert "float32 (4" in command("explain", "m.pth", "--select", "*norm")


def test_a_models_folder_is_an_input(command, convert, tmp_path):
    (tmp_path / "gpt").mkdir()
    assert "slices, model.safetensors" in command("info", "gpt", status=1)
    command("convert", "m.safetensors", "gpt/model.safetensors", "--shard-size", "100")
    assert_holds(convert("gpt", ""), MODEL)


@pytest.mark.parametrize(
    ("place", "cuts"), [("", [4, 8]), ("@0:8,2,2", [8, 10]), ("@0:1,2,3", [2, 6])]
)
def test_a_split_and_a_concat_undo_each_other(convert, tmp_path, place, cuts):
    expected = {"norm": MODEL["norm"]}
    for kind in ["weight", "bias"]:
        parts = np.split(MODEL[f"h.0.qkv.{kind}"], cuts)
        expected |= {f"h.0.{name}.{kind}": part for name, part in zip("qkv", parts, strict=True)}
    assert_holds(convert("m.safetensors", "--split *.qkv.*=*.{q,k,v}.*" + place), expected)
    save_file(expected, tmp_path / "sorted.safetensors")  # There k comes before q.
    assert_holds(convert("sorted.safetensors", "--concat *.{q,k,v}.*=*.qkv.*"), MODEL)


def test_steps_and_selections_go_through_a_split(convert):
    line = "--keep *weight --select *weight --scale 2 --split *={a,b}@-1 --permute 1,0"
    a, b = np.split(2 * MODEL["h.0.qkv.weight"], 2, -1)
    assert_holds(convert("m.safetensors", line), {"a": a.T, "b": b.T})


def test_numbered_parts_are_joined_in_the_order_of_their_numbers(convert, tmp_path):
    save_file({f"e.{i}.w": np.array([i]) for i in range(12)}, tmp_path / "e.safetensors")
    assert_holds(convert("e.safetensors", r"--concat e.*.*=all.\2"), {"all.w": np.arange(12)})


def test_shards_of_tensor_parallelism_are_merged(command, convert, tmp_path):
    whole = {"up": RNG.random((33, 5), np.float32), "down": RNG.random((5, 33), np.float32)}
    for rank in range(11):
        part = slice(3 * rank, 3 * rank + 3)
        shard = {"up": whole["up"][part], "down": whole["down"][:, part], "norm": MODEL["norm"]}
        torch_files.save(tmp_path / f"{rank}.pt", shard)
    others = " ".join(f"--add {rank}.pt" for rank in range(1, 11))
    line = f"{others} --rename up=w1 --select down --scale 2 --concat w1@0 --concat down@1"
    error = command("convert", "0.pt", "out.safetensors", *line.split(), status=1)
    assert all(each in error for each in ["10 tensors", '"norm#10"', "--drop '*#*'"])
    expected = {"w1": whole["up"], "down": 2 * whole["down"], "norm": MODEL["norm"]}
    assert_holds(convert("0.pt", line + " --drop *#*"), expected)


def test_a_second_input_adds_its_tensors_and_metadata(command, convert, tmp_path):
    x = np.arange(3)
    np.save(tmp_path / "extra.npy", x)
    np.save(tmp_path / "a.npy", -x)
    save_file({"norm": x}, tmp_path / "o.safetensors", {"format": "other", "by": "me"})
    result = convert("m.safetensors", "--add extra.npy --add o.safetensors --rename *#3=old.*")
    assert_holds(result, MODEL | {"extra": x, "old.norm": x})
    assert safe_open(tmp_path / "out.safetensors", "np").metadata() == {"format": "pt", "by": "me"}
    assert_holds(convert("m.safetensors", "--drop norm --add o.safetensors"), MODEL | {"norm": x})
    assert_holds(convert("extra.npy", "--add a.npy --concat *=x"), {"x": np.r_[x, -x]})
    command("convert", "extra.npy", "both.npy", "--add", "a.npy", "--concat", "*=x")
    assert np.array_equal(np.load(tmp_path / "both.npy"), np.r_[x, -x])


def test_an_added_file_is_never_removed(command, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(2, np.float32))
    line = "convert x.npy m.safetensors --add m.safetensors --concat {x,norm}=y --shard-size 1GB"
    assert "the input remains" in command(*line.split(), notes=True)
    assert_holds(load_file(tmp_path / "m.safetensors"), MODEL)


@pytest.mark.parametrize("edit", ["--split b={c,d}", "--concat {a,b}=c"])
def test_an_overflow_is_still_found_after_regrouping(command, tmp_path, edit):
    np.savez(tmp_path / "a.npz", a=np.ones(2), b=np.array([1, 1e9]))
    line = f"convert a.npz out.safetensors --cast fp16 {edit}"
    assert "float16 cannot hold" in command(*line.split(), status=1)
    assert not (tmp_path / "out.safetensors").exists()


def test_captures_may_be_numbered(convert):
    assert sorted(convert("m.safetensors", r"--rename h.*.qkv.*=\2.\1.\1")) == [
        "bias.0.0",
        "norm",
        "weight.0.0",
    ]


def test_metadata_is_set_and_dropped(convert, tmp_path):
    convert("m.safetensors", "--metadata a=b=c --metadata empty= --drop-metadata f*")
    assert safe_open(tmp_path / "out.safetensors", "np").metadata() == {"a": "b=c", "empty": ""}


@pytest.mark.parametrize(
    ("short", "dtype"), [("bf16", ml_dtypes.bfloat16), ("fp16", np.float16), ("F64", np.float64)]
)
def test_types_have_short_names(convert, short, dtype):
    expected = {name: array.astype(dtype) for name, array in MODEL.items()}
    assert_holds(convert("m.safetensors", f"--cast {short}"), expected)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("--split norm={a,b,c}", 1, "has size 4, which 3 shares do not divide"),
        ("--split norm={a,b}@1", 1, "axis 1 is out of range"),
        ("--split *qkv*={a,b}", 1, 'two tensors would be called "a"'),
        ("--split norm=a", 2, "one pair of braces"),
        ("--split norm={a}", 2, "two or more"),
        ("--split norm={a,b}@0:1", 2, "each of the 2 parts"),
        ("--split norm={a,b}@0:1,0", 2, "positive"),
        ("--concat norm", 1, 'nothing to join "norm" with'),
        ("--concat *qkv*=x", 1, '--concat of "h.0.qkv.bias", "h.0.qkv.weight"'),
        ("--concat {norm,*bias,absent}=x", 1, "only 2 of the 3 alternatives"),
        ("--select norm --cast f16 --concat {norm,*bias}=x", 1, "are float16 and float32"),
        ("--add m.safetensors --add m.safetensors --drop norm#3 --concat *", 1, "3 parts, but"),
        ("--add absent.pt", 1, '"absent.pt": cannot open'),
        (r"--rename *=\2", 2, r"there is no \2"),
        ("--metadata key", 2, "there is no ="),
        ("--drop-metadata absent", 1, "no key matches"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(command, tmp_path, line, status, message):
    assert message in command("convert", "m.safetensors", "b.npz", *line.split(), status=status)
    assert not (tmp_path / "b.npz").exists()


def test_metadata_for_npy_is_refused(command):
    line = "convert m.safetensors b.npy --keep norm --metadata a=b"
    assert "a lone array has none" in command(*line.split(), status=2)
