"""Comparing files, and looking at them."""

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file


def test_diff_names_the_worst_element_across_formats(command, tmp_path):
    a = {"w": np.arange(6.0).reshape(2, 3), "v": np.array([1, np.nan, np.inf]), "s": np.ones(2)}
    np.savez(tmp_path / "a.npz", **a)
    save_file({name: each.astype("f2") for name, each in a.items()}, tmp_path / "b.safetensors")
    assert "the same (3 tensors in another type)" in command("diff", "a.npz", "b.safetensors")

    a["w"] += [[0.5, 0, 0], [0, 0.75, 0]]
    a["v"][0] = 1.25
    np.savez(tmp_path / "a.npz", **a)
    assert command("diff", "a.npz", "b.safetensors", status=1) == (
        "w: 2 of 6 elements differ, most at [1, 1]: 4.75 and 4, 0.75 apart\n"
        "v: 1 of 3 elements differ, most at [0]: 1.25 and 1, 0.25 apart\n"
        "2 of 3 tensors differ; the worst element is in w: at [1, 1]: 4.75 and 4, 0.75 apart\n"
    )
    assert "at [0, 0]" in command("diff", "a.npz", "b.safetensors", "--rtol", "1/4", status=1)
    assert "difference is 0.75" in command("diff", "a.npz", "b.safetensors", "--atol", "0.75")
    command("diff", "a.npz", "b.safetensors", "--select", "s")


def test_diff_reports_names_and_shapes(command, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros(2), y=np.zeros(1))
    np.savez(tmp_path / "b.npz", x=np.zeros((2, 1)), z=np.zeros(1))
    assert command("diff", "a.npz", "b.npz", status=1) == (
        "x: the shapes differ: (2,) and (2, 1)\n"
        "y: only in the first file\nz: only in the second file\n3 of 3 tensors differ\n"
    )
    assert "only in the first" in command("diff", "a.npz", "b.npz", "--select", "y", status=1)
    assert "no name matches" in command("diff", "a.npz", "b.npz", "--select", "q", status=2)
    np.save(tmp_path / "c.npy", np.zeros(2))
    command("diff", "c.npy", "a.npz", "--select", "x")
    assert "--select" in command("diff", "c.npy", "a.npz", status=2)


@pytest.mark.parametrize(
    ("a", "b", "options", "status"),
    [
        (2**62 + 1, 2**62, "", 1),
        (2**53 + 1, 2.0**53, "", 1),
        (2**53 + 2, 2.0**53 + 2, "", 0),
        (-(2**63), 2**63 - 1, "--atol 2", 1),
        (2**64 - 1, -1, "", 1),
        (2**64 - 1, 2**64 - 3, "--atol 2", 0),
        (np.nan, 1.0, "--atol 1e300", 1),
        (1.0, np.inf, "--rtol 1", 1),
        (-0.0, 0, "", 0),
        (1 + 1j, True, "--atol 0.9", 1),
    ],
)
def test_diff_is_exact_at_the_edges(command, tmp_path, a, b, options, status):
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    command("diff", "a.npy", "b.npy", *options.split(), status=status)


def test_diff_gives_the_options_to_the_file_that_needs_them(command, tmp_path):
    np.arange(6, dtype=np.float32).tofile(tmp_path / "a.raw")
    np.save(tmp_path / "b.npy", np.arange(6).reshape(2, 3))
    command("diff", "a.raw", "b.npy", "--dtype", "float32", "--shape", "2,3")
    command("convert", "b.npy", "c.npy", "--cast", "bfloat16")
    command("diff", "b.npy", "c.npy", "--dtype", "bfloat16")


def test_diff_takes_for_raw_only_what_has_no_format(command, tmp_path):
    for values in [[ord("{"), 1], [1, ord("{")]]:  # They begin like an index and like safetensors.
        a = np.array(values, np.int64)
        a.tofile(tmp_path / "a.raw")
        np.save(tmp_path / "b.npy", a)
        save_file({"x": a}, tmp_path / "b.safetensors")
        options = ["--dtype", "int64", "--shape", "2"]
        command("diff", "a.raw", "b.safetensors", *options)
        whole = (tmp_path / "b.npy").read_bytes()
        command("diff", "a.raw", "-", *options, input=whole.decode("latin-1"), encoding="latin-1")
        (tmp_path / "b.npy").write_bytes(whole[:-1])
        assert "truncated" in command("diff", "a.raw", "b.npy", *options, status=2)


def test_diff_compares_the_bytes_of_a_type_that_plica_lacks(command, tmp_path):
    header = b'{"q":{"dtype":"F4","shape":[4],"data_offsets":[0,2]}}'
    for name in ["ab", "ac"]:
        (tmp_path / name).write_bytes(len(header).to_bytes(8, "little") + header + name.encode())
    command("diff", "ab", "ab")
    assert command("diff", "ab", "ac", status=1) == "q: the bytes differ\n"


@pytest.mark.parametrize(("rows", "row"), [(1500, 1499), (24000, 22369), (24000, 22370)])
def test_diff_finds_one_element_in_a_late_block(command, tmp_path, rows, row):
    a = np.zeros((rows, 1500), np.uint8)
    np.save(tmp_path / "a.npy", a)
    a[row, 3] = 200
    np.save(tmp_path / "b.npy", np.asfortranarray(a))
    assert f"at [{row}, 3]: 0 and 200" in command("diff", "a.npy", "b.npy", status=1)


def test_show_prints_slices(command, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(6).reshape(2, 3), y=np.ones((2, 1), bool))
    assert command("show", "a.npz", "--slice", "1") == "x:\n[3 4 5]\n\ny:\n[ True]\n"
    assert command("show", "a.npz", "--select", "x", "--slice", ":,-1") == "[2 5]\n"


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_picture_holds_the_pixels(command, tmp_path, channels):
    pixels = np.random.default_rng(0).integers(9, 200, (1, channels, 5, 7), np.uint8)
    np.save(tmp_path / "a.npy", pixels)
    command("show", "a.npy", "--permute", "0,2,3,1", "--png", "a.png")
    np.testing.assert_array_equal(
        Image.open(tmp_path / "a.png"), pixels.transpose(0, 2, 3, 1).squeeze()
    )


def test_a_picture_spans_the_finite_values_or_a_range(command, tmp_path):
    np.save(tmp_path / "a.npy", [[-1, 0, 3, np.nan, np.inf]])
    for options, expected in [
        ([], [0, 64, 255, 0, 255]),
        (["--range", "0:5"], [0, 0, 153, 0, 255]),
    ]:
        command("show", "a.npy", "--png", "a.png", *options)
        assert np.asarray(Image.open(tmp_path / "a.png")).tolist() == [expected]
