import hashlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(ROOT / "build/hypothesis"))
os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it when it is imported.

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def keep_for_fuzzing(fuzzer, data):
    """Gives a short input to a fuzzer to start from, in the folder PLICA_TEST_CORPUS if any."""
    if (corpus := os.environ.get("PLICA_TEST_CORPUS")) and len(data) <= 4096:
        Path(corpus, fuzzer).mkdir(parents=True, exist_ok=True)
        Path(corpus, fuzzer, hashlib.sha1(data).hexdigest()).write_bytes(data)


def keep_formats_for_fuzzing(folder):
    """The stores, descriptions and pickles in that folder, in the forms of tests/fuzz."""
    for store in folder.glob("*.zarr"):
        files = sorted(path for path in store.rglob("*") if path.is_file())
        named = (b"\n@@%s\n%s" % (bytes(x.relative_to(store)), x.read_bytes()) for x in files)
        keep_for_fuzzing("zarr", b"".join(named))
        for path in (each for each in files if each.name in ("zarr.json", ".zarray")):
            keep_for_fuzzing("zarr_metadata", path.read_bytes())
    for path in folder.glob("*.tif"):
        for text in re.findall(rb"(?:ImageJ=|{\"|<\?xml)[^\0]+", path.read_bytes())[:4]:
            keep_for_fuzzing("tiff", text)
    for path in folder.glob("*.pt"):
        keep_for_fuzzing(
            "pickles", path.read_bytes().partition(b"little_endian")[2].partition(b".")[2]
        )


@pytest.fixture(scope="module")
def build():
    return ROOT / os.environ.get("PLICA_BUILD", "build/release")


@pytest.fixture
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    if os.environ.get("PLICA_TEST_CORPUS"):
        keep_formats_for_fuzzing(tmp_path)


@pytest.fixture
def shared():
    """Other people's files, which are not part of the project."""
    folder = Path(os.environ.get("PLICA_TEST_DATA", ROOT.parent / "shared"))
    if not (folder / "formats").is_dir():
        pytest.skip(f"there are no public sample files in {folder}; set PLICA_TEST_DATA")
    return folder


@pytest.fixture
def command(build, tmp_path):
    """Runs the plica command in a new folder, and checks its exit code.

    It returns the errors, or else the output, or with `notes` what else a success had to say.
    """

    def run(*arguments, status=0, notes=False, **options):
        words = [*map(str, arguments)]
        keep_for_fuzzing("steps", "\n".join(words).encode())
        for pattern in (word for word in words if "->" in word):
            keep_for_fuzzing("patterns", pattern.split(",")[0].encode())
        result = subprocess.run(
            [build / "plica", *words], cwd=tmp_path, capture_output=True, text=True, **options
        )
        assert result.returncode == status, result.stdout + result.stderr
        failed = status > (words[:1] == ["diff"])
        if notes:
            return result.stderr
        assert (result.stdout if failed else result.stderr) == ""
        return result.stderr if failed else result.stdout

    yield run
    for path in tmp_path.iterdir():
        if path.is_file() and path.stat().st_size <= 4096:
            keep_for_fuzzing("npy" if path.suffix == ".npy" else "archives", path.read_bytes())
