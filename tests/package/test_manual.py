"""Runs the manual's examples against the installed package.

A page's `cpp` blocks run in order as one program, or alone if they have a `main`. Its `console`
blocks run in a shell, and its `pycon` blocks are doctests. A `text` block right after a `cpp`
block, and the lines after a `$` command, are the expected output, where `[...]` is anything.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import plica
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = "#include <plica/plica.h>\n#include <iostream>\nint main() {{\n{}}}\n"


def blocks(page, language):
    """The code of each block in a language, and the text block right after it if there is one."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_shows(output, expected):
    pattern = ".*".join(map(re.escape, expected.split("[...]")))
    assert re.fullmatch(pattern, output, re.DOTALL), f"got:\n{output}\nexpected:\n{expected}"


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second")


@pytest.fixture(autouse=True)
def frames(tmp_path):
    pixels = np.arange(4 * 48 * 64 * 3).astype(np.uint8)
    np.save(tmp_path / "frames.npy", pixels.reshape(4, 48, 64, 3))


@pages_with("cpp")
def test_cpp_examples_print_what_the_page_says(page, prefix, tmp_path):
    code, expected = map("".join, zip(*blocks(page, "cpp"), strict=True))
    (tmp_path / "main.cpp").write_text(code if "int main" in code else PROGRAM.format(code))
    (tmp_path / "CMakeLists.txt").write_text(blocks(ROOT / "docs/building.md", "cmake")[0][0])
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert_shows(run(tmp_path / "build/app", cwd=tmp_path), expected)


def test_the_cpp_examples_build_on_their_own_and_are_right(prefix, tmp_path):
    expected = {
        "eigen": "[[-1.  1. -1.  3.]\n [ 4.  5.  6.  7.]\n [ 8.  9. 10. 11.]]\n"
        "[[ 81. 105.]\n [105. 137.]]\n",
        "heat": "the peak is 0.886489, and should be 0.886489\n",
        "letterbox": "".join(
            f"red of frame {i}: 2.24891 in the disc, -2.1179 beside it, -0.165682 in the border\n"
            for i in range(2)
        ),
    }
    run(
        "cmake",
        "-G",
        "Ninja",
        "-S",
        ROOT / "examples",
        "-B",
        tmp_path,
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", tmp_path, "--target", *(f"plica_{name}" for name in expected))
    assert {name: run(tmp_path / f"plica_{name}") for name in expected} == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("attention", "(2, 128, 256) agrees with NumPy: True\n"),
        ("image_loader", "(16, 3, 224, 224) of colour [255, 128, 0]\n" * 2),
    ],
)
def test_the_python_examples_are_right(name, expected, tmp_path):
    assert run(sys.executable, ROOT / f"examples/{name}.py", cwd=tmp_path) == expected


def test_memory_goes_to_and_from_an_mdspan(prefix, tmp_path):
    headers = [prefix / "include", Path(os.environ["CUDA_HOME"], "include/cccl")]
    [library] = prefix.glob("lib*/libplica.so")
    flags = ["-std=c++20", *(f"-isystem{each}" for each in headers), f"-Wl,-rpath,{library.parent}"]
    run("c++", *flags, ROOT / "tests/package/mdspan.cpp", library, "-o", tmp_path / "app")
    assert run(tmp_path / "app") == "9 [0. 9.] 111 (2, 3)  float32 [0. 1. 2.]\n"


@pages_with("console")
def test_commands_print_what_the_page_says(page, prefix, tmp_path):
    environment = {**os.environ, "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    for block, _ in blocks(page, "console"):
        for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            line, expected = entry.split("\n", 1)
            assert_shows(run("sh", "-c", line, cwd=tmp_path, env=environment), expected)


@pages_with("pycon")
def test_python_examples_print_what_the_page_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(code for code, _ in blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, None)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0


def test_the_translations_from_numpy_give_numpys_results():
    a = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    names = {"np": np, "plica": plica, "a": a, "t": plica.asarray(a)}
    names["sliding_window_view"] = np.lib.stride_tricks.sliding_window_view
    table = (ROOT / "docs/from-numpy.md").read_text().split("| `np.copyto")[0]
    rows = re.findall(r"^\| (`.*?) \|.*\| (`.*`) \|$", table, re.MULTILINE)
    assert len(rows) > 15
    for theirs, ours in rows:
        for expected, actual in zip(theirs.split("`")[1::2], ours.split("`")[1::2], strict=True):
            np.testing.assert_array_equal(eval(actual, names), eval(expected, names), strict=True)
