"""Installs plica as a user would, and does its main job. `./dev packaging` runs this."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAIN_JOB = """
import numpy as np, plica
a = np.arange(4 * 300 * 400 * 3).astype(np.uint8).reshape(4, 300, 400, 3)
plica.save("planar.npy", plica.asarray(a).flip(2).pad(1).permute(0, 3, 1, 2))
assert np.array_equal(np.load("planar.npy"), np.pad(a[:, :, ::-1], 1).transpose(0, 3, 1, 2))
plica.save("scan.h5", {"volume": a}, compress=True)
print(plica.__file__)
print(open("/proc/self/maps").read())
"""


def built(pattern):
    (path,) = (ROOT / "build/dist").glob(pattern)
    return path


def test_the_wheel_is_small_and_typed():
    assert built("*.whl").stat().st_size < 15e6
    assert {"plica/py.typed", "plica/_core.pyi"} <= set(zipfile.ZipFile(built("*.whl")).namelist())


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.mark.skipif(not shutil.which("micromamba"), reason="PyTorch comes from micromamba")
def test_the_python_examples_run_from_the_wheel(run, tmp_path):
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    run(
        "micromamba",
        "create",
        "-qy",
        "-p",
        tmp_path / "env",
        "-c",
        "conda-forge",
        python,
        "pip",
        "pytorch-cpu",
    )
    run("env/bin/pip", "install", built("*.whl"))
    assert run("env/bin/python", "-I", ROOT / "examples/data_loader.py") == (
        "4 batches of (16, 196, 768)\nthe same as NumPy: True\n"
    )
    assert run("env/bin/python", "-I", ROOT / "examples/spectrogram.py") == (
        "frames (2, 1001, 400) peak at [ 440 1000] Hz\n"
    )


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_main_job_runs_in_a_fresh_environment(kind, run, tmp_path):
    sources = {"wheel": built("*.whl"), "sdist": built("*.tar.gz"), "git": f"git+{ROOT.as_uri()}"}
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", sources[kind])
    installed = {each["name"] for each in json.loads(run("env/bin/pip", "list", "--format=json"))}
    assert installed - {"pip", "setuptools"} == {"numpy", "plica"}

    location, *maps = run("env/bin/python", "-I", "-c", MAIN_JOB).splitlines()
    assert location.startswith(str(tmp_path))
    assert json.loads(run("env/bin/plica", "info", "planar.npy", "--json"))["shape"][1] == 5
    run("env/bin/plica", "convert", "scan.h5", "scan.zarr", "--permute", "3,0,1,2")
    assert json.loads(run("env/bin/plica", "info", "scan.zarr/volume", "--json"))["shape"][0] == 3
    if kind == "wheel":
        names = ["libhwy", "libfmt", "libsleef", "libzip", "libhdf5", "libtiff", "libblosc"]
        bundled = [line for line in maps if any(name in line for name in names)]
        assert all(str(tmp_path) in line for line in bundled)
