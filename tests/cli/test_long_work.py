"""Pipes, the memory budget, the progress bar, Ctrl-C and a full disk."""

import io
import os
import pty
import re
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture
def shell(build, tmp_path):
    """Runs a line of bash in which `plica` is the command."""
    environment = {**os.environ, "PATH": f"{build}:{os.environ['PATH']}"}

    def run(line, *before):
        words = [*before, "bash", "-o", "pipefail", "-c", line]
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True)

    return run


def test_npy_and_raw_data_pass_through_pipes(shell, tmp_path):
    a = np.arange(3000 * 1001, dtype=np.int32).reshape(3000, 1001)
    np.save(tmp_path / "a.npy", a)
    result = shell(
        "cat a.npy | plica convert - - --permute 1,0 --memory 1MiB | plica convert - - --flip 0"
    )
    assert result.stderr == b""
    np.testing.assert_array_equal(np.load(io.BytesIO(result.stdout)), a.T[::-1])
    assert shell("printf xabcd | plica show - --dtype uint8 --shape -1,2 --offset 1").stdout == (
        b"[[ 97  98]\n [ 99 100]]\n"
    )
    assert b"truncated" in shell("head -c 9000000 a.npy | plica convert - b.npy").stderr
    assert not (tmp_path / "b.npy").exists()


def peak_mebibytes(line, folder):
    # A child's peak starts from its parent's size, so a small parent stands between.
    measure = "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:])\n"
    measure += "print(os.wait4(child, 0)[2].ru_maxrss)"
    line = [sys.executable, "-S", "-c", measure, *line]
    return int(subprocess.check_output(line, cwd=folder)) / 1024


@pytest.mark.parametrize("steps", [40, 180])
def test_a_long_chain_of_steps_stays_within_its_memory(build, tmp_path, steps):
    if "sanitize" in build.name:
        pytest.skip("the sanitizer has memory of its own")
    a = np.arange(15_000_000, dtype=np.float32) % 1000
    np.save(tmp_path / "a.npy", a)
    chain = ["--scale", "-1", "--shift", "3"] * (steps // 2 - 1) + ["--scale", "2", "--shift", "1"]
    convert = [build / "plica", "convert", "a.npy", "b.npy", "--memory", "16MiB", *chain]
    assert peak_mebibytes(convert, tmp_path) < 40
    assert np.array_equal(np.load(tmp_path / "b.npy"), (3 - a) * 2 + 1)


@pytest.mark.parametrize("output", ["b.npy", "b.npz"])
def test_a_transpose_stays_within_its_memory(build, tmp_path, output):
    if "sanitize" in build.name:
        pytest.skip("the sanitizer has memory of its own")
    a = np.arange(5000 * 6001, dtype=np.int32).reshape(5000, 6001)
    np.save(tmp_path / "a.npy", a)
    convert = [build / "plica", "convert", "a.npy", output, "--permute", "1,0", "--memory", "16MiB"]
    assert peak_mebibytes(convert, tmp_path) < 40
    result = np.load(tmp_path / output)
    assert np.array_equal(result["a"] if output == "b.npz" else result, a.T)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_terminal_shows_progress_and_a_signal_leaves_the_old_file(build, tmp_path, stop):
    np.save(tmp_path / "a.npy", np.arange(1000))
    (tmp_path / "b.npz").write_text("old")
    ours, theirs = pty.openpty()
    endless = "convert a.npy b.npz --compress --expand 100000000,1000"
    process = subprocess.Popen([build / "plica", *endless.split()], cwd=tmp_path, stderr=theirs)
    os.close(theirs)
    try:
        drawn = b""
        while b"left" not in drawn:
            drawn += os.read(ours, 1000)
        process.send_signal(stop)
        assert process.wait(60) == -stop
    finally:
        process.kill()
        os.close(ours)
    assert re.search(rb"writing \[ +\]  0%  [\d.]+ .iB, [\d.]+ .iB/s, \d+:\d\d left", drawn)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "b.npz"]
    assert (tmp_path / "b.npz").read_text() == "old"


def test_a_descriptor_is_written_on_and_not_replaced(shell, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    shell("echo hello >f; (plica convert a.npy /dev/stdout; plica convert a.npy /dev/fd/1) >>f")
    assert (tmp_path / "f").read_bytes() == b"hello\n" + 2 * (tmp_path / "a.npy").read_bytes()


def test_a_file_below_a_descriptor_is_no_descriptor(shell, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    assert shell("mkdir d && plica convert a.npy /dev/fd/7/1 7<d").stdout == b""
    assert np.load(tmp_path / "d" / "1").tolist() == [0, 1, 2]


@pytest.mark.parametrize("path", ["-", "/dev/stdin", "/dev/fd/0"])
def test_a_descriptor_is_read_and_gives_no_name(command, tmp_path, path):
    np.save(tmp_path / "a.npy", np.arange(3))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall((tmp_path / "a.npy").read_bytes())
        command("convert", path, "b.npz", stdin=theirs)
    assert np.load(tmp_path / "b.npz")["arr_0"].tolist() == [0, 1, 2]


def test_the_path_of_a_descriptor_gives_all_of_its_file(command, tmp_path):
    with open(tmp_path / "a.npy", "w+b") as file:
        np.save(file, np.arange(3))
        file.flush()
        assert command("show", "/dev/stdin", stdin=file) == "[0 1 2]\n"


def test_a_pipe_gets_no_progress_bar(shell, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(100000))
    result = shell("(head -c 200 a.npy; sleep 0.8; tail -c +201 a.npy) | plica convert - b.npy")
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("output", ["b.npy", "b.safetensors", "b.npz", "b.npz --compress"])
def test_a_full_disk_leaves_the_old_file(shell, tmp_path, output):
    small_disk = "mkdir -p disk && mount -t tmpfs -o size=256k none disk && cd disk"
    if shell(small_disk, "unshare", "-rm").returncode != 0:
        pytest.skip("this system lets no user mount a small disk")
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random(100000))
    line = f"{small_disk} && echo old >{output.split()[0]}"
    line += f" && ! plica convert ../a.npy {output} && ls -A && cat *"
    result = shell(line, "unshare", "-rm")
    assert b"No space left on device" in result.stderr
    assert result.stdout.decode().split() == [output.split()[0], "old"]


def test_a_full_temporary_folder_is_named(shell, tmp_path):
    small_disk = "mkdir -p small && mount -t tmpfs -o size=256k none small"
    if shell(small_disk, "unshare", "-rm").returncode != 0:
        pytest.skip("this system lets no user mount a small disk")
    np.save(tmp_path / "a.npy", np.zeros((2000, 1000)))
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros((2000, 1000)))
    for line in [
        "cat a.npy | plica convert - b.npy",
        "plica convert a.npz b.npy",
        "plica convert a.npy - --permute 1,0 --memory 64KiB",
    ]:
        error = shell(f"{small_disk} && export TMPDIR=small && {line}", "unshare", "-rm").stderr
        assert b'temporary file in "small" (TMPDIR' in error, line
        assert b"No space left on device" in error
