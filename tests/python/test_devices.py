import json
import os
import pickle
import subprocess
import sys
import types

import numpy as np
import plica
import pytest

DEVICE = os.environ.get("PLICA_TEST_DEVICE", "opencl")


def python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", f"import plica\n{code}"],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_chain_on_the_device_agrees_with_numpy():
    a = np.arange(2 * 6 * 8 * 3, dtype=np.uint8).reshape(2, 6, 8, 3)
    t = plica.asarray(a, device=DEVICE).flip(2).pad(1, "reflect").permute(0, 3, 1, 2)
    assert t.device == plica.Device(DEVICE)
    expected = np.pad(a[:, :, ::-1], 1, "reflect").transpose(0, 3, 1, 2)
    np.testing.assert_array_equal(t.astype(plica.float16).cpu(), expected.astype(np.float16))


def test_numpy_gets_a_read_only_copy():
    t = plica.arange(3, device=DEVICE)
    assert not np.asarray(t).flags.writeable
    assert np.array(t).flags.writeable
    assert t.tolist() == plica.ascontiguousarray(t).tolist() == [0, 1, 2]
    assert repr(t) == f"Tensor([0, 1, 2], dtype=int64, device='{t.device}')"
    with pytest.raises(ValueError, match=r"call cpu\(\) first"):
        np.asarray(t, copy=False)
    with pytest.raises(BufferError, match=r"call cpu\(\) first"):
        memoryview(t.data)
    if DEVICE.startswith("opencl"):
        with pytest.raises(BufferError, match=r"call cpu\(\) first"):
            t.__dlpack__()
    assert np.from_dlpack(t, device="cpu").tolist() == [0, 1, 2]
    producer = types.SimpleNamespace(__dlpack__=t.__dlpack__, __dlpack_device__=t.__dlpack_device__)
    assert plica.from_dlpack(producer, device="cpu").tolist() == [0, 1, 2]


def test_lists_and_scalars_go_to_the_device_but_arrays_do_not():
    t = plica.zeros((2, 2), plica.int32, "F", device=DEVICE)
    t[0] = [1, 2]
    t[1, 0] = np.int32(3)
    with pytest.raises(ValueError, match="move one of them"):
        t[1] = np.array([5, 6])
    assert t.tolist() == [[1, 2], [3, 0]]
    plica.copyto(t, np.array([7, 8], np.int32))
    assert t.tolist() == [[7, 8], [7, 8]]


def test_asarray_moves_with_a_type_and_an_order():
    t = plica.asarray([[1, 2], [3, 4]], plica.float32, "F", device=DEVICE)
    assert (t.strides, t.dtype, t.tolist()) == ((1, 2), plica.float32, [[1, 2], [3, 4]])
    with pytest.raises(ValueError, match="another device"):
        plica.asarray(t, device="cpu", copy=False)


def test_pickles_and_files_hold_the_values(tmp_path):
    t = plica.arange(6, device=DEVICE).reshape(2, 3).T
    loaded = pickle.loads(pickle.dumps(t))
    assert (loaded.device, loaded.tolist()) == ("cpu", t.tolist())
    plica.save(tmp_path / "t.npy", t)
    assert np.load(tmp_path / "t.npy").tolist() == t.tolist()


def test_a_buffer_beyond_the_limit_is_a_memory_error():
    device = plica.Device(DEVICE)
    with pytest.raises(MemoryError, match="one buffer has at most"):
        plica.empty(device.largest_buffer + 1, plica.int8, device=device)


@pytest.mark.parametrize(
    ("variable", "reason"),
    [("PLICA_OPENCL_LIBRARY", "loader did not open"), ("OCL_ICD_VENDORS", "no platform")],
)
def test_without_opencl_the_cpu_works_alone(tmp_path, variable, reason):
    code = """
print([d.name for d in plica.devices()], plica.arange(3).flip().tolist())
plica.synchronize()
try: plica.Device("opencl")
except ValueError as error: print(error)
"""
    output = python(code, PLICA_CUDA_LIBRARY=str(tmp_path), **{variable: str(tmp_path)})
    assert output.startswith("['cpu'] [2, 1, 0]")
    assert reason in output


def test_a_second_run_compiles_nothing_and_damage_is_repaired(tmp_path):
    code = f"print(plica.arange(3, device={DEVICE!r}).flip().copy().tolist())"

    def entries_after_a_run():
        assert json.loads(python(code, PLICA_CACHE_DIR=str(tmp_path))) == [2, 1, 0]
        return {path: path.stat().st_ino for path in tmp_path.iterdir()}

    # Whatever is compiled is written to a new file.
    first = entries_after_a_run()
    assert len(first) == 1
    assert entries_after_a_run() == first
    (entry,) = first
    entry.write_bytes(entry.read_bytes()[:-9])
    assert entries_after_a_run()[entry] != first[entry]


def test_a_process_may_end_with_work_in_the_queue(tmp_path):
    code = f"t = plica.ones((999, 999), device={DEVICE!r}).T.copy(); print(t.shape)"
    assert python(code, PLICA_CACHE_MB="0", POCL_CACHE_DIR=str(tmp_path)) == "(999, 999)\n"
