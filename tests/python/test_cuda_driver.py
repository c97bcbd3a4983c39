"""What plica asks of CUDA's driver, seen through a fake one, with the real NVRTC."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(build, tmp_path):
    """Runs code with a fake GPU, and gives its lines, of which an error is the last."""

    def run(code, **environment):
        program = f"import os, numpy as np, plica\ntry: exec({code!r})\n"
        program += "except Exception as e: print(f'{type(e).__name__}: {e}')"
        variables = {"PLICA_CUDA_LIBRARY": build / "tests/libfake_cuda.so"}
        variables |= {"PLICA_CACHE_DIR": tmp_path, "OCL_ICD_VENDORS": tmp_path} | environment
        result = subprocess.run(
            [sys.executable, "-u", "-c", program],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run


LAUNCH = "t = plica.ones(3, device='cuda').copy()\n"


@pytest.mark.parametrize(
    ("environment", "remedy"),
    [
        ({"PLICA_CUDA_LIBRARY": "/no/libcuda.so"}, "driver did not open"),
        ({"PLICA_CUDA_LIBRARY": "libm.so.6"}, "lacks cuCtxPopCurrent_v2"),
        ({"FAKE_CUDA_VERSION": 11080}, "for CUDA 11.8; update it"),
        ({"FAKE_CUDA_INIT": 100}, "CUDA_VISIBLE_DEVICES"),
        ({"FAKE_CUDA_INIT": 803}, "restart or reinstall the driver"),
        ({"FAKE_CUDA_INIT": 3}, '"spawn"'),
        ({"PLICA_NVRTC_LIBRARY": "/no/libnvrtc.so"}, "pip install 'plica[cuda13]'"),
        ({"FAKE_CUDA_VERSION": 12040}, "too new for a driver for CUDA 12"),
        ({"FAKE_CUDA_SM": 70}, "no longer compiles for sm_70; run `pip install 'plica[cuda12]'`"),
    ],
)
def test_what_is_missing_is_named_and_the_cpu_works(python, environment, remedy):
    lines = python("print(plica.devices()[0], plica.arange(3).flip())\n" + LAUNCH, **environment)
    assert lines[0] == "cpu [2 1 0]"
    assert remedy in lines[1]


def test_nvrtc_comes_from_the_python_package(python):
    (line,) = python(
        LAUNCH + "print({l.split()[-1] for l in open('/proc/self/maps') if 'libnvrtc.' in l})"
    )
    assert "site-packages/nvidia/cu13/lib/libnvrtc.so.13" in line


@pytest.mark.parametrize(("sm", "form"), [(86, "machine code"), (990, "PTX")])
def test_a_gpu_newer_than_nvrtc_gets_ptx(python, sm, form):
    assert python(LAUNCH, FAKE_CUDA_SM=sm, FAKE_CUDA_LOG=1)[:2] == [f"load {form}", "launch in 1"]


def test_transfers_of_many_pieces_arrive_whole(python):
    code = """
rng = np.random.default_rng(0)
arrays = [rng.integers(0, 256, size, np.uint8) for size in [1, 8 << 20, 25_000_001, 7]]
sent = [plica.asarray(a, device=f"cuda:{i % 2}") for i, a in enumerate(arrays)]
print(all(np.array_equal(t.to("cuda:1").cpu(), a) for t, a in zip(sent, arrays)))
"""
    assert python(code) == ["True"]


def test_exhausted_memory_empties_the_pool_before_it_is_an_error(python):
    code = """
for size in [40, 50, 60]: plica.empty(size << 20, plica.int8, device="cuda")
held = plica.empty(40 << 20, plica.int8, device="cuda")
print("reused")
plica.empty(40 << 20, plica.int8, device="cuda")
"""
    first, second = python(code)
    assert first == "reused"
    assert second.startswith("MemoryError")
    assert "tensors hold 40.0 MiB of 16.0 GiB; release() some, or free what other" in second


def test_a_forked_child_gets_an_error_and_leaves_the_driver_alone(python):
    code = """
if os.fork() == 0:
    print("child")
    try: t.copy()
    except OSError as error: print(error)
    del t
    plica.empty_pool(), plica.synchronize()
    os._exit(0)
print(os.wait()[1])
"""
    lines = python(LAUNCH + code, FAKE_CUDA_LOG=1)
    error, status = lines[lines.index("child") + 1 :][:2]
    assert "CUDA does not work in a forked process" in error
    assert status == "0"


@pytest.mark.parametrize(
    ("stream", "calls"),
    [
        (None, []),
        (1, []),
        (-1, []),
        (2, ["mark in 1", "wait in 2"]),
        (4096, ["mark in 1", "wait in 4096"]),
    ],
)
def test_an_export_orders_the_consumers_stream_at_both_ends(python, stream, calls):
    code = f"print('-'); c = t.__dlpack__(stream={stream}); print('used'); del c; print('-')"
    lines = python(LAUNCH + code, FAKE_CUDA_LOG=1)
    assert lines[lines.index("-") + 1 : -1] == [*calls, "used", "mark in all", "wait in 1"]


@pytest.mark.parametrize("stream", [0, -2, "'default'"])
def test_what_names_no_stream_is_refused(python, stream):
    assert "names no CUDA stream" in python(LAUNCH + f"t.__dlpack__(stream={stream})")[0]


def test_an_import_names_its_stream_and_holds_off_the_producer(python):
    code = """
t = plica.asarray(np.arange(4, dtype=np.int16), device="cuda:1")
class Producer:
    __dlpack_device__ = t.__dlpack_device__
    def __dlpack__(self, stream, max_version):
        print("stream", stream)
        return t[1:].__dlpack__(stream=stream, max_version=max_version)
u = plica.from_dlpack(Producer())
print("got", u.device, t.__dlpack_device__(), u.tolist())
del u
"""
    lines = python(code, FAKE_CUDA_LOG=1)
    assert "stream 1" in lines
    assert lines[lines.index("got cuda:1 (2, 1) [1, 2, 3]") + 1 :][:2] == ["mark in 1", "all wait"]
