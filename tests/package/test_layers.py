import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools" / "check_layers.py"


@pytest.mark.parametrize(
    ("name", "include", "fault"),
    [
        ("src/plan/a.cpp", '"layout/box.h"', ""),
        ("src/plan/a.cpp", '"runtime/buffer.h"', "includes runtime/buffer.h"),
        ("src/plan/a.cpp", '"../runtime/buffer.h"', "includes ../runtime/buffer.h"),
        ("src/layout/a.h", "<plica/tensor.h>", "includes plica/tensor.h"),
        ("include/plica/view.h", "<fmt/core.h>", "is public"),
        ("src/other/a.h", "<vector>", "no layer"),
        ("cli/a.cpp", "<plica/detail/text.h>", ""),
        ("cli/a.cpp", '"a.cpp"', ""),
        ("cli/a.cpp", '"io/stored.h"', "neither public"),
        ("python/src/a.h", '"../../src/base/fail.h"', "neither public"),
        ("examples/a.cpp", "<../src/base/fail.h>", "neither public"),
    ],
)
def test_the_check_on_layers_finds_what_breaks_them(tmp_path, name, include, fault):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(f"#include {include}\n")
    result = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert result.returncode == (1 if fault else 0)
    assert fault in result.stderr
