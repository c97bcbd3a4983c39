"""The commands on archives, judged by NumPy and the safetensors package."""

import hashlib
import json
import zipfile

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

RNG = np.random.default_rng(0)
MODEL = {
    "h.0.attn.weight": RNG.random((4, 6), np.float32),
    "h.0.attn.bias": RNG.random(6, np.float32),
    "h.10.mlp.weight": RNG.random((3, 5), np.float32),
    "steps[0]": np.array(7),
}


@pytest.fixture(autouse=True)
def model(tmp_path):
    save_file(MODEL, tmp_path / "m.safetensors", {"format": "pt"})
    np.savez_compressed(tmp_path / "m.npz", **MODEL)


def assert_holds(archive, expected):
    assert sorted(archive) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(archive[name], array, strict=True)


def test_public_files_give_what_is_expected(command, tmp_path, shared):
    listing = json.loads((shared / "formats" / "expected.json").read_text())
    assert len(listing) == 40
    for file, entry in listing.items():
        path = shared / "formats" / file
        if "refuse" in entry:
            assert entry["refuse"] in command("convert", path, "out.safetensors", status=1)
            continue
        report = json.loads(command("info", path, "--json"))
        listed = {each.get("name", ""): each for each in report.get("tensors", [report])}
        assert listed.keys() == entry["arrays"].keys()
        for name, expected in entry["arrays"].items():
            if "refuse" in expected:
                assert expected["refuse"] in listed[name]["error"]
                continue
            command("convert", path, "out.npy", "--select", name)
            digest = hashlib.sha256(np.load(tmp_path / "out.npy").tobytes()).hexdigest()
            facts = {key: listed[name][key] for key in ["dtype", "shape"]}
            assert {**facts, "sha256": digest} == expected, (file, name)


@pytest.mark.parametrize("source", ["m.safetensors", "m.npz"])
def test_steps_apply_to_the_selected_tensors(command, tmp_path, source):
    steps = "--select h.*.{attn,mlp}.weight --permute 1,0 --select *.bias --select h.1?.* --flip 0"
    expected = MODEL | {
        "h.0.attn.weight": MODEL["h.0.attn.weight"].T,
        "h.0.attn.bias": MODEL["h.0.attn.bias"][::-1],
        "h.10.mlp.weight": MODEL["h.10.mlp.weight"].T[::-1],
    }
    command("convert", source, "out.safetensors", *steps.split())
    assert_holds(load_file(tmp_path / "out.safetensors"), expected)
    for options in [[], ["--compress"], ["--order", "F"]]:
        command("convert", source, "out.npz", *steps.split(), *options)
        assert_holds(np.load(tmp_path / "out.npz"), expected)


def test_metadata_and_narrow_floats_survive(command, tmp_path):
    command("convert", "m.safetensors", "via.npz")
    command("convert", "via.npz", "out.safetensors", "--select", "h*", "--cast", "bfloat16")
    assert safe_open(tmp_path / "out.safetensors", "np").metadata() == {"format": "pt"}
    expected = {name: array.astype(ml_dtypes.bfloat16) for name, array in MODEL.items()}
    assert_holds(load_file(tmp_path / "out.safetensors"), expected | {"steps[0]": np.array(7)})


def test_what_is_not_selected_passes_through_bit_for_bit(command, tmp_path):
    odd = {"text": np.array(["é"]), "big": np.arange(3, dtype=">i4"), "f": np.eye(2, 3, order="F")}
    np.savez(tmp_path / "a.npz", x=np.arange(3), **odd)
    command("convert", "a.npz", "b.npz", "--select", "x", "--flip", "0")
    before, after = (zipfile.ZipFile(tmp_path / name) for name in ["a.npz", "b.npz"])
    assert [after.read(f"{name}.npy") for name in odd] == [
        before.read(f"{name}.npy") for name in odd
    ]
    assert "string dtype" in command("info", "a.npz")
    assert 'member "text"' in command("convert", "a.npz", "b.safetensors", status=1)


@pytest.mark.parametrize(
    ("edits", "names"),
    [
        ("--drop *.bias --drop steps[0]", "h.0.attn.weight h.10.mlp.weight"),
        (r"--keep {h.[0-9].*t,*\[*}", "h.0.attn.weight steps[0]"),
        ("--keep h.[!0]*", "h.10.mlp.weight"),
        ("--keep *t --rename h.*.*=*/*", "0/attn.weight 10/mlp.weight"),
        ("--keep *s --rename *=model.*", "model.h.0.attn.bias"),
    ],
)
def test_names_are_kept_dropped_and_renamed(command, tmp_path, edits, names):
    command("convert", "m.npz", "out.npz", *edits.split())
    assert list(np.load(tmp_path / "out.npz")) == names.split()


def test_a_selection_follows_its_tensor_through_a_renaming(command, tmp_path):
    command("convert", "m.npz", "b.npy", "--select", "*.bias", "--rename", "h*=x*", "--flip", "0")
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), MODEL["h.0.attn.bias"][::-1])
    command("convert", "b.npy", "c.npz", "--rename", "*=new.*")
    assert list(np.load(tmp_path / "c.npz")) == ["new.b"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b.npz --select *.wieght", '--select "*.wieght": no name matches, among 4 tensors'),
        ("b.npz --drop x", "no name matches"),
        ("b.npz --rename x=y", "no name matches"),
        ("b.npz --rename *.weight=w", 'two tensors would be called "w"'),
        ("b.npz --select h* --permute 1,0", '"h.0.attn.bias": permute'),
        ("b.npz --select s* --keep h* --cast float16", "left out before a step"),
        (
            "b.npz --select h* --cast bfloat16 --select s* --cast float8_e5m2",
            "could not be told apart",
        ),
        ("b.safetensor --select s*", "does not write that format"),
        ("absent/b.npz --dry-run", "cannot create a file"),
        ("b.npz --memory 1 --dry-run", "at least 64.0 KiB"),
        ("b.npy", "pick one with --select"),
        ("b.safetensors --cast complex128 --dry-run", "no complex128"),
    ],
)
def test_errors_name_the_tensor_and_write_nothing(command, tmp_path, line, message):
    assert message in command("convert", "m.npz", *line.split(), status=1)
    assert len(list(tmp_path.iterdir())) == 2


def test_shards_are_split_and_merged(command, tmp_path):
    split = ["convert", "m.npz", "s.safetensors", "--shard-size", "0.1kB"]
    planned = command(*split, "--dry-run")
    assert not list(tmp_path.glob("s*"))
    command(*split)
    written = sorted(path.name for path in tmp_path.glob("s*"))
    assert [line.split('"')[1] for line in planned.splitlines() if "would" in line] == written
    shards = json.loads((tmp_path / written[-1]).read_text())["weight_map"]
    assert len(set(shards.values())) == 2
    assert_holds({name: load_file(tmp_path / file)[name] for name, file in shards.items()}, MODEL)
    command("convert", written[-1], "whole.safetensors")
    assert_holds(load_file(tmp_path / "whole.safetensors"), MODEL)


def test_info_lists_a_table_and_escapes_names(command, tmp_path):
    assert "\nh.0.attn.weight  float32  (4, 6)  96 B\n" in command("info", "m.npz")
    assert 'metadata  "format": "pt"\n' in command("info", "m.safetensors")
    stats = json.loads(command("info", "m.npz", "--select", "s*", "--stats", "--json"))["tensors"]
    assert [(each["name"], each["max"]) for each in stats] == [("steps[0]", 7)]
    name = "\x1b[2J\x9b"
    save_file({name: np.zeros(1), "b": np.ones(1)}, tmp_path / "a.safetensors", {name: name})
    for line in ["info", "info --stats", "info --json", "show", "explain", "diff m.npz"]:
        text = command(*line.split(), "a.safetensors", status=int("diff" in line))
        assert not {"\x1b", "\x9b"} & set(text)


def test_an_order_that_is_asked_for_reaches_unchanged_members(command, tmp_path):
    np.savez(tmp_path / "a.npz", é=np.eye(2, 3, order="F"))
    command("convert", "a.npz", "b.npz", "--order", "C", "--keep", "?")
    assert np.load(tmp_path / "b.npz")["é"].flags.c_contiguous


def test_damage_to_a_long_member_is_found_by_all_that_read_it_whole(command, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros(9 << 20, np.uint8))
    with open(tmp_path / "a.npz", "r+b") as file:
        file.seek(5 << 20)
        file.write(b"1")
    for line in [
        "convert a.npz b.safetensors",
        "convert a.npz b.npy --flip 0",
        "info a.npz --stats",
    ]:
        assert "CRC" in command(*line.split(), status=1)
    assert "CRC" in command("diff", "a.npz", "a.npz", status=2)


def test_a_selection_after_its_steps_is_refused(command):
    assert "no step follows" in command(
        "convert", "m.npz", "b.npz", "--cast", "float16", "--select", "h*", status=2
    )


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("kept", [5, 40, 200])
def test_info_fails_on_a_member_that_is_cut_short(command, tmp_path, method, kept):
    np.save(tmp_path / "a.npy", np.arange(100))
    with zipfile.ZipFile(tmp_path / "a.npz", "w", method) as archive:
        archive.write(tmp_path / "a.npy", "whole.npy")
        archive.writestr("cut.npy", (tmp_path / "a.npy").read_bytes()[:kept])
    for options in ["--stats", "--stats --json", "", "--json"]:
        error = command("info", "a.npz", *options.split(), status=1, notes=True)
        assert 'member "cut": the file is truncated' in error
    assert "49.5" in command("info", "a.npz", "--stats", "--select", "whole")
