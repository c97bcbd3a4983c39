"""How much resident memory some work takes."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import plica


def resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def peak_bytes(run: Callable[[], Any]) -> tuple[int, Any]:
    """By how much it raises the peak, from an empty pool, and its result."""
    plica.empty_pool()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident("VmRSS")
    result = run()
    return resident("VmHWM") - before, result
