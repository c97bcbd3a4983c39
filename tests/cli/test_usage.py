"""The command's help, reports, errors and exit codes."""

import json
import re
import resource

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def array(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((200, 300), np.int16, order="F"))


def test_help_shows_examples_and_version_a_number(command):
    for name in ["info", "convert", "diff", "show", "explain", "devices"]:
        assert f"  plica {name} " in command("--help")
        assert f"Examples:\n  plica {name} " in command(name, "--help")
    assert re.fullmatch(r"plica \d+\.\d+\.\d+\n", command("--version"))


def test_info_reports_as_text_and_as_json(command, tmp_path):
    assert "shape   (200, 300)\norder   F\n" in command("info", "a.npy")
    name = 'say "\x1b[31m".npy'
    (tmp_path / "a.npy").rename(tmp_path / name)
    assert "\x1b" not in command("info", name)
    assert json.loads(command("info", name, "--json")) == {
        "file": name,
        "format": "npy",
        "dtype": "int16",
        "shape": [200, 300],
        "order": "F",
        "bytes": 120000,
    }


def test_explain_follows_the_output_order(command):
    assert "kernel: transpose" in command("explain", "a.npy")
    assert "kernel: rows" in command("explain", "a.npy", "--order", "f")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "give a command"),
        ("transpose a.npy", 2, "transpose"),
        ("convert a.npy", 2, "OUT is required"),
        ("convert a.npy b.npy --rotate 1", 2, "--rotate"),
        ("convert a.npy b.npy --flip", 2, "--flip"),
        ("convert a.npy b.npy --flip 0 1", 2, "not expected"),
        ("convert a.npy b.npy --permute 1,x", 2, '"x" is not a 64-bit integer; write --permute'),
        ("convert a.npy b.npy --reshape 99999999999999999999", 2, "not a 64-bit integer"),
        ("convert a.npy b.npy --pad 1:2:3,0", 2, "wrong number of fields"),
        ("convert a.npy b.npy --pad 1,1@mirror", 2, "reflect, symmetric"),
        ("convert a.npy b.npy --slice 1:2:3:4", 2, "two colons"),
        ("convert a.npy b.npy --cast float", 2, "float32"),
        ("convert a.npy b.npy --cast int8@wrap", 2, "only saturate"),
        ("convert a.npy b.npy --scale 1/0", 2, "not finite"),
        ("convert a.npy b.mat", 1, "end the name in .npy, .npz, .safetensors"),
        ("convert a.npy b.npy --order K", 2, "--order"),
        ("info a.npy --dtype half", 2, "--dtype"),
        ("convert absent.npy b.npy", 1, 'open "absent.npy": cannot open it'),
        ("convert a.npy b.npy --permute 0,2", 1, "axis 2 is out of range for rank 2"),
        ("convert a.npy b.npy --reshape 7,-1", 1, "60000 is not a multiple of 7"),
        ("convert a.npy b.npy --pad 1,1@1e9", 1, "does not fit int16"),
        ("convert a.npy b.npy --expand 1000000000000,200,300", 1, "and the disk has"),
        ("convert a.npy b.npy --memory 2GG", 2, "not a size"),
        ("convert a.npy b.npy --memory 1e30", 2, "not a size"),
        ("convert a.npy b.npz --select {a", 2, "nothing closes its {"),
        ("convert a.npy b.npz --rename a=*", 2, "more * than"),
        ("convert a.npy b.npy --compress", 1, "only npz"),
        ("diff a.npy a.npy --rtol -1", 2, "negative"),
        ("diff a.npy absent.npy", 2, "cannot open"),
        ("show a.npy --png b.png --slice 0", 1, "a picture is (h, w)"),
        ("show a.npy --range 0:1", 2, "add --png"),
        ("convert a.npy folder/b.npy", 1, 'save "folder/b.npy"'),
    ],
)
def test_errors_name_the_cause_and_write_nothing(command, tmp_path, line, status, message):
    assert message in command(*line.split(), status=status)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


def test_a_write_that_fails_midway_leaves_the_old_file(command, tmp_path):
    before = (tmp_path / "a.npy").read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "File too large" in command("convert", "a.npy", "a.npy", status=1, preexec_fn=limit)
    assert (tmp_path / "a.npy").read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 1
