"""How `./dev bench gpu` judges its steps, and keeps to its time."""

import runpy
import time
from pathlib import Path

import pytest

RUNNER = runpy.run_path(str(Path(__file__).parents[2] / "bench/gpu.py"))


@pytest.mark.parametrize(
    ("scripts", "verdict"),
    [
        (["echo said", "true"], "passed"),
        (["echo said", "false"], "FAILED"),
        (["echo said; sleep 100", "true"], "OUT OF TIME"),
        (["echo said; sleep 100", "false"], "FAILED"),
    ],
)
def test_a_step_ends_by_its_deadline_and_shows_what_it_had_printed(scripts, verdict, capsys):
    start = time.monotonic()
    jobs = [RUNNER["Job"](["sh", "-c", script], {}) for script in scripts]
    assert RUNNER["run"](jobs, start + 2).startswith(verdict)
    assert time.monotonic() - start < 50
    assert capsys.readouterr().out == "said\n"


def test_the_steps_have_less_than_ten_minutes():
    assert sum(RUNNER["SHARES"].values()) < 600
