"""Threads, forks, imports and exits."""

import multiprocessing
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plica
import pytest


def run_python(code):
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def write_under_a_reader(tensor):
    reader = tensor.roll(1, 0)
    tensor[0, 0] = 1
    return reader


def loop_without_asking(tensor):
    """Adding a node now and then evaluates the earlier ones."""
    x = tensor[:300, :300]
    for _ in range(3000):
        x = x * 0.5


@pytest.mark.parametrize(
    "work",
    [
        plica.Tensor.copy,
        plica.Tensor.contiguous,
        plica.zeros_like,
        lambda t: t.assign(1),
        write_under_a_reader,
        lambda t: plica.asarray(np.asarray(t)) + 1,
        lambda t: t.sum().item(),
        loop_without_asking,
    ],
)
def test_long_work_releases_the_gil(work):
    """With forced switches off, the other thread can run only if the work lets it."""
    tensor = plica.zeros((2000, 2000)).T
    asked, answered = threading.Event(), []
    other = threading.Thread(target=lambda: asked.wait() and answered.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        asked.set()
        for _ in range(500):
            if not answered:
                work(tensor)
        assert answered
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_tensors():
    a = np.arange(300 * 400).reshape(300, 400)
    pending = plica.asarray(a.copy()).roll(1, 0).T
    out = plica.zeros((8, 400, 300), plica.int64).flip(1).roll(1, 2)

    def work(i):
        out[i] = pending
        return np.asarray(pending)

    with ThreadPoolExecutor(4) as pool:
        for result in [*pool.map(work, range(8)), *np.asarray(out)]:
            np.testing.assert_array_equal(result, np.roll(a, 1, 0).T)


def transposed(tensor):
    return tensor.T.copy()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_forked_after_threads_were_used_keeps_working():
    plica.set_num_threads(2)
    tensor = plica.arange(10**6).reshape(1000, 1000)
    expected = transposed(tensor)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for result in pool.map_async(transposed, [tensor] * 4).get(120):
            np.testing.assert_array_equal(result, expected)


def test_python_exits_cleanly_while_a_daemon_thread_works():
    code = """
import threading, time, numpy as np, plica
def work():
    while True:
        plica.asarray(np.zeros((300, 300))).T.pad(1).copy()
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
kept = plica.asarray(np.zeros(3)).pad(1)
time.sleep(0.05)
"""
    for _ in range(5):
        run_python(code)


@pytest.mark.parametrize("shape", [(2,) * 30, (2,) * 62, (7,) * 20, (1, 3) * 32, (9,) * 5])
def test_the_text_of_any_shape_is_short(shape):
    t = plica.ones(1).expand(shape)
    for text in (repr(t), str(t + 1)):
        assert len(text) < 16000
        assert "..." in text
        assert text.count("[") == text.count("]")


def test_a_short_text_keeps_the_first_and_last_indices_of_outer_axes():
    a = np.arange(7**5).reshape((7,) * 5)
    shown = [int(word) for word in re.findall(r"\d+", str(plica.asarray(a)))]
    assert shown == a[::6, ::6, ::6, ::6, [0, 1, 2, 4, 5, 6]].ravel().tolist()
    assert str(plica.asarray(a[0])) == str(a[0])


def test_other_libraries_are_imported_only_on_demand():
    code = """
import sys, numpy as np, plica
t = plica.asarray([1.5]).astype(plica.bfloat16)
print(t.tolist(), {"ml_dtypes", "torch", "jax"} & set(sys.modules))
sys.modules["ml_dtypes"] = None
try:
    np.asarray(t)
except TypeError as error:
    print(error)
"""
    assert run_python(code).startswith("[1.5] set()\nNumPy has no bfloat16; run `pip install")
