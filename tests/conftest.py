import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(ROOT / "build/hypothesis"))


@pytest.fixture(scope="module")
def build():
    return ROOT / os.environ.get("PLICA_BUILD", "build/release")


@pytest.fixture
def shared():
    """Other people's files, which are not part of the project."""
    folder = Path(os.environ.get("PLICA_TEST_DATA", ROOT.parent / "shared"))
    if not (folder / "formats").is_dir():
        pytest.skip(f"there are no public sample files in {folder}; set PLICA_TEST_DATA")
    return folder


@pytest.fixture
def command(build, tmp_path):
    """Runs the plica command in a new folder, and checks its exit code."""

    def run(*arguments, status=0, **options):
        result = subprocess.run(
            [build / "plica", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            **options,
        )
        assert result.returncode == status, result.stderr
        assert (result.stdout if status else result.stderr) == ""
        return result.stderr if status else result.stdout

    return run
