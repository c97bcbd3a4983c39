import json

import numpy as np


def test_devices_lists_the_cpu_first(command):
    listed = json.loads(command("devices", "--json"))
    assert [device["name"] for device in listed[:2]] == ["cpu", "opencl:0"]
    assert listed[1]["model"] in command("devices")


def test_convert_and_explain_take_a_device(command, tmp_path):
    a = np.arange(12, dtype=np.int32).reshape(3, 4)
    np.save(tmp_path / "a.npy", a)
    steps = ["--device", "opencl", "--permute", "1,0", "--flip", "0"]
    command("convert", "a.npy", "b.npy", *steps)
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), a.T[::-1])
    assert "KERNEL(" in command("explain", "a.npy", *steps, "--source")
    assert "this machine has: cpu" in command("explain", "a.npy", "--device", "tpu", status=1)
