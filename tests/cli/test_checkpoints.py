"""A save replaces the earlier checkpoint of its name, and nothing else."""

import itertools
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in [("old", 0), ("new", 1)]:
        np.savez(name, **{key: np.full(10, value, np.int64) for key in "abc"})


def files():
    return sorted(set(os.listdir()) - {"old.npz", "new.npz"})


def names_of(shards):
    """For 0, the single file."""
    names = [f"model-{i + 1:05}-of-{shards:05}.safetensors" for i in range(shards)]
    return [*names, INDEX] if shards else [SINGLE]


def convert(source, shards):
    return [
        "convert",
        source,
        SINGLE,
        *[[], *(["--shard-size", n] for n in ["240", "160", "80"])][shards],
    ]


def quoted(text, start):
    lines = [line for line in text.splitlines() if start in line]
    return sorted(re.findall('"(.*?)"', " ".join(lines)))


@pytest.mark.parametrize(("before", "after"), list(itertools.product(range(4), repeat=2)))
def test_only_the_last_save_is_left(command, before, after):
    command(*convert("old.npz", before))
    stale = sorted(set(names_of(before)) - set(names_of(after)))
    assert quoted(command(*convert("new.npz", after), "--dry-run"), "would remove") == stale
    assert files() == names_of(before)
    assert quoted(command(*convert("new.npz", after), notes=True), "removed") == stale
    assert files() == names_of(after)
    command("diff", names_of(after)[-1], "new.npz")


@pytest.mark.parametrize(("before", "after"), list(itertools.product(range(3), repeat=2)))
@pytest.mark.parametrize("steps", ["", "--rename *=x.* --drop x.a --drop x.b --shift 1"])
def test_what_a_save_reads_remains_and_is_named(command, before, after, steps):
    command(*convert("old.npz", before))
    Path("model-00007-of-00009.safetensors").write_text("stale")
    line = [*convert(names_of(before)[-1], after), *steps.split()]
    written = names_of(min(after, 1) if steps else after)
    kept = sorted(set(names_of(before)) - set(written))
    assert quoted(command(*line, "--dry-run"), "would keep") == kept
    assert quoted(command(*line, notes=True), "remains") == kept
    assert files() == sorted(kept + written)


def test_an_input_is_known_under_any_name(command):
    command(*convert("old.npz", 0))
    os.symlink(SINGLE, "link")
    with open(SINGLE) as file:
        for source in ["link", "-", f"../{Path.cwd().name}/{SINGLE}"]:
            command(*convert(source, 2), stdin=file, notes=True)
            assert SINGLE in files()


def test_files_of_other_names_stay(command):
    others = [
        "model.npz",
        "model.safetensors.bak",
        "model.fp16.safetensors",
        "model-2024.safetensors",
        "model-1-of-3.safetensors",
        "model-ema-00001-of-00002.safetensors",
        "my-model-00001-of-00002.safetensors",
        "model-00001-of-00002.safetensors.bak",
        "model-00001-of-00002-00001-of-00001.safetensors",
    ]
    ours = ["model-1-of-2.safetensors", "model.safetensors-00002-of-00002.safetensors"]
    for name in others + ours:
        Path(name).write_text("data")
    os.mkdir("model-00001-of-00005.safetensors")
    os.symlink("model.npz", "model-00002-of-00005.safetensors")
    named = [*ours, "model.fp16.safetensors", "old.npz"]
    Path(INDEX).write_text(json.dumps({"weight_map": {name: name for name in named}}))
    command(*convert("new.npz", 0), notes=True)
    assert files() == sorted([*others, SINGLE, "model-00001-of-00005.safetensors"])
    assert Path("old.npz").exists()


def test_a_link_does_not_get_its_own_target_removed(command):
    command(*convert("old.npz", 1))
    os.symlink(names_of(1)[0], SINGLE)
    command(*convert("new.npz", 0), notes=True)
    command("diff", SINGLE, "new.npz")


def test_a_failed_save_removes_nothing(command):
    command(*convert("old.npz", 2))
    command(*convert("new.npz", 0), "--shift", "300", "--cast", "int8", status=1)
    assert files() == names_of(2)


def test_a_private_checkpoint_stays_private(command):
    command(*convert("old.npz", 0))
    os.chmod(SINGLE, 0o600)
    for shards in [2, 3, 0]:
        command(*convert("new.npz", shards), notes=True)
        assert {os.stat(name).st_mode & 0o777 for name in files()} == {0o600}


@pytest.fixture(scope="module")
def killer(build):
    if "sanitize" in build.name:
        pytest.skip("the sanitizer must be the first library")
    return str(build / "tests/libplica_killer.so")


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize(("before", "after"), [(2, 2), (3, 2), (0, 2), (2, 0)])
def test_a_kill_at_any_step_leaves_one_whole_checkpoint(
    build, command, killer, before, after, hard_links
):
    def values_in(names):
        return [int(array[0]) for name in names for array in load_file(name).values()]

    for steps in itertools.count():
        command(*convert("old.npz", before), notes=True)
        settings = {"LD_PRELOAD": killer, "STEPS_LEFT": str(steps)}
        settings |= {} if hard_links else {"NO_HARD_LINKS": "1"}
        line = [build / "plica", *convert("new.npz", after)]
        status = subprocess.run(line, env=os.environ | settings, capture_output=True).returncode
        assert status in (0, -signal.SIGKILL)
        wholes = [values_in([SINGLE])] if SINGLE in files() else []
        if INDEX in files():
            shards = set(json.loads(Path(INDEX).read_text())["weight_map"].values())
            # Without hard links, a shard may be under its last name already.
            if hard_links or shards <= set(files()):
                wholes.append(values_in(shards))
            else:
                wholes.append(values_in((shards | set(names_of(2)[:-1])) & set(files())))
        assert wholes
        assert all(values in ([0] * 3, [1] * 3) for values in wholes), steps
        assert len(set(values_in(set(names_of(2)[:-1]) & set(files())))) <= 1
        if status == 0:
            break
    assert steps >= 3
    assert [name for name in files() if name[0] != "."] == names_of(after)


def test_an_index_keeps_its_notes_and_its_totals_stay_right(command):
    save_file({"a": np.zeros((2, 3), np.float32), "b": np.zeros(4, np.float32)}, "s.safetensors")
    notes = {"total_parameters": 10, "total_size": 40, "by": {"é": [1.5, None]}}
    index = {"metadata": notes, "weight_map": dict.fromkeys("ab", "s.safetensors"), "more": -1}
    Path("s.json").write_text(json.dumps(index))
    for steps, changes in [
        ("", {}),
        ("--cast float16 --rename *=x*", {"total_size": 20}),
        ("--drop a", {"total_size": 16, "total_parameters": 4}),
        ("--select a --slice 0", {"total_size": 28, "total_parameters": 7}),
    ]:
        command("convert", "s.json", SINGLE, "--shard-size", "1", *steps.split(), notes=True)
        written = json.loads(Path(INDEX).read_text())
        assert (written["metadata"], written["more"]) == (notes | changes, -1)
