"""OpenCL devices that offer only what the standard asks, through a loader before the real one."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(build):
    """Runs code with such a device, and gives its lines, of which an error is the last."""

    def run(code, **settings):
        program = f"import numpy as np, plica\ntry: exec({code!r})\n"
        program += "except Exception as e: print(f'{type(e).__name__}: {e}')"
        variables = {f"FRUGAL_OPENCL_{name}": str(value) for name, value in settings.items()}
        variables["PLICA_OPENCL_LIBRARY"] = str(build / "tests/libfrugal_opencl.so")
        result = subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"VERSION": "OpenCL 1.1 Mesa 22.3.6"}, '"OpenCL 1.1 Mesa 22.3.6", and plica needs 1.2'),
        ({"C_VERSION": "OpenCL C 1.1"}, '"OpenCL C 1.1", and plica needs 1.2'),
        ({"VERSION": ""}, "plica needs 1.2"),
        ({"PROFILE": "EMBEDDED_PROFILE"}, "has no 64-bit integers"),
    ],
)
def test_a_device_that_cannot_run_the_kernels_is_left_out_with_the_reason(settings, reason, python):
    code = "print(any('opencl' in each.name for each in plica.devices()))\nplica.Device('opencl')"
    listed, error = python(code, **settings)
    assert listed == "False"
    assert reason in error


def test_memory_that_a_driver_only_promises_is_refused_at_once(python):
    code = """
first = plica.asarray(np.ones(3 << 20, np.uint8), device="opencl")
try: plica.empty(2 << 20, plica.uint8, device="opencl")
except MemoryError as error: print(error)
print(first[5].item())
"""
    error, kept = python(code, BYTES=4 << 20)
    assert "cannot allocate 2.0 MiB" in error
    assert kept == "1"


def test_the_pool_makes_room_for_memory_that_a_driver_only_promises(python):
    code = "for mb in 3, 2: print(plica.asarray(np.ones(mb << 20, 'u1')).to('opencl')[5].item())"
    assert python(code, BYTES=4 << 20) == ["1", "1"]


def test_without_subnormals_only_arithmetic_on_subnormal_elements_changes(python):
    code = """
def there(*values, dtype="float32"): return plica.asarray(np.array(values, dtype), device="opencl")
def show(x): print(f"{x.item():.3g}")
show(there(1e-40) * 2)
show(there(1, 1e-40).flip(0).copy()[0])
show(there(1e30) * 1e-40)
show(there(1e-30) / 1e-40)
show(there(6e-8, dtype="float16").astype(plica.float32))
for size in 3e38, 2e-38: show(plica.std(there(size, -size, size, -size)))
"""
    assert python(code) == ["0", "1e-40", "1e-10", "1e+10", "5.96e-08", "3e+38", "2e-38"]
