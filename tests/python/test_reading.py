"""What `load`, `open` and `mmap=True` promise when files change, and when tensors are written."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import plica
import pytest
import safetensors.numpy

FORMATS = ["npy", "raw", "npz", "deflated", "safetensors", "shards"]
ARCHIVES = FORMATS[2:]
WAYS = {"load": plica.load, "open": plica.open, "mmap": partial(plica.load, mmap=True)}
# The last is over the 8 MiB at which an npz member takes other paths.
SIZES = [5, 50_000, 2_200_001]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(form, array):
    """Returns the file with the data, and a function that gives an archive with the member "x"."""
    path, options = "data", {}
    with open("data", "wb") as file:
        if form == "npy":
            np.save(file, array)
        elif form == "raw":
            file.write(b"x" + array.tobytes())
            options = {"dtype": array.dtype, "shape": -1, "offset": 1}
        elif form in ("npz", "deflated"):
            (np.savez if form == "npz" else np.savez_compressed)(file, x=array)
        else:
            file.write(safetensors.numpy.save({"x": array}))
    if form == "shards":
        path = "index"
        Path(path).write_text('{"weight_map": {"x": "data"}}')
    return lambda way: way(path, **options) if form in ARCHIVES else {"x": way(path, **options)}


def counting(size):
    return np.arange(size, dtype=np.int32) % 1000


def overwrite():
    """Keeps the size and the time of modification."""
    before = os.stat("data")
    with open("data", "r+b") as file:
        file.write(b"\7" * before.st_size)
    os.utime("data", ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {"overwritten": overwrite, "cut": lambda: os.truncate("data", 20)}


def run(program, *arguments):
    line = [sys.executable, "-c", "import plica\n" + textwrap.dedent(program), *arguments]
    result = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("size", SIZES)
def test_numpy_saves_a_loaded_tensor_over_its_file(size):
    a = np.arange(size, dtype=np.float32)
    np.save("a.npy", a)
    np.save("a.npy", plica.load("a.npy")[::-1])
    assert np.array_equal(np.load("a.npy"), a[::-1])


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("form", FORMATS)
def test_a_changed_file_gives_the_old_values_or_an_error(form, change, size):
    a = counting(size)
    archive_by = written(form, a)
    archives = {name: archive_by(way) for name, way in WAYS.items()}
    loaded, opened = archives["load"]["x"], archives["open"]["x"]
    pending, from_mapping = opened + 1, archives["mmap"]["x"] + 1
    assert np.array_equal(opened, a)
    CHANGES[change]()
    assert np.array_equal(loaded, a)
    assert np.array_equal(from_mapping, a + 1)
    uses = [np.asarray, repr, lambda x: x[2].item(), lambda x: plica.sum(x).item()]
    uses += [lambda x: plica.save("b.npy", x)]
    if form == "deflated":  # It has been unpacked.
        assert np.array_equal(pending, a + 1)
    else:
        for use in uses:
            for tensor in (opened, pending):
                with pytest.raises(OSError, match="since it was opened"):
                    use(tensor)
    for archive in archives.values() if form in ARCHIVES else []:
        with pytest.raises(OSError, match="since it was opened"):
            archive["x"]
        for output in ["b.npz", "b.safetensors"]:
            with pytest.raises(OSError, match="since it was opened"):
                plica.save(output, archive)
    assert not list(Path().glob("b.*"))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("way", ["load", "mmap"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_write_reaches_neither_the_file_nor_another_load(form, way, size):
    a = counting(size)
    archive_by = written(form, a)
    before = Path("data").read_bytes()
    archive = archive_by(WAYS[way])
    first = archive["x"]
    second = (archive if form in ARCHIVES else archive_by(WAYS[way]))["x"]
    first[0] = -1
    np.asarray(first)[1:] = -1
    assert np.all(np.asarray(first) == -1)
    assert np.array_equal(second, a)
    assert Path("data").read_bytes() == before
    plica.save("b.npy", first)
    assert np.all(np.load("b.npy") == -1)


@pytest.mark.parametrize("form", FORMATS)
def test_loaded_memory_is_aligned_and_work_on_it_stays_pending(form):
    x = written(form, counting(50_000))(plica.load)["x"]
    assert (x + 1).is_pending
    assert np.asarray(x).ctypes.data % 64 == 0


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("form", ["npy", "npz", "deflated"])
def test_long_big_endian_data_and_odd_bools_convert(form, way):
    a = np.arange(300_001).astype(">c8").reshape(1, -1) * [[1], [1j]]
    a = np.asfortranarray(a, ">c8")
    assert np.array_equal(written(form, a)(WAYS[way])["x"], a)
    odd = np.zeros(2_200_001, np.uint8)
    odd[[5, -1]] = [1, 9]
    x = written(form, odd.view(bool))(WAYS[way])["x"]
    assert np.array_equal(np.asarray(x).view(np.uint8), odd != 0)


@pytest.mark.parametrize("place", [0.1, 0.999])
def test_a_member_that_is_read_whole_has_its_checksum_compared(place):
    archive_by = written("npz", counting(SIZES[-1]))
    with open("data", "r+b") as file:
        file.seek(int(place * os.path.getsize("data")))
        file.write(b"damage")
    for way in [plica.load, partial(plica.open, verify=True), partial(WAYS["mmap"], verify=True)]:
        with pytest.raises(ValueError, match="CRC"):
            archive_by(way)["x"]
    for way in WAYS.values():
        with pytest.raises(ValueError, match="CRC"):
            plica.save("b.safetensors", archive_by(way))
    assert archive_by(plica.open)["x"][3] == 3


def test_data_beyond_memory_is_refused_by_load_and_taken_by_open():
    size = 1 << 43
    try:
        np.lib.format.open_memmap("a.npy", "w+", np.uint8, (size,))
        header = b'{"x":{"dtype":"U8","shape":[%d],"data_offsets":[0,%d]}}' % (size, size)
        Path("a.safetensors").write_bytes(len(header).to_bytes(8, "little") + header)
        os.truncate("a.safetensors", 8 + len(header) + size)
    except OSError:
        pytest.skip("this file system has no sparse files of that size")
    for get in [
        lambda way: way("a.npy"),
        lambda way: way("a.npy", dtype="bool", shape=-1, offset=128),
        lambda way: way("a.safetensors")["x"],
    ]:
        with pytest.raises(MemoryError, match=r"8\.0 TiB.*use open"):
            get(plica.load)
        assert get(plica.open)[-3:].tolist() == [0, 0, 0]
    os.remove("a.npy")
    os.remove("a.safetensors")


@pytest.mark.parametrize("output", ["b.npz", "b.safetensors"])
@pytest.mark.parametrize("form", ["npz", "safetensors"])
def test_saving_a_loaded_archive_stays_within_its_memory(build, form, output):
    if "sanitize" in build.name:
        pytest.skip("the sanitizer has memory of its own")
    a = counting(20_000_000)
    written(form, a)
    program = """
        import re, sys
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before = peak()
        plica.save(sys.argv[1], plica.load("data"), memory=4 << 20)
        print(peak() - before)
    """
    assert int(run(program, output)) < 20 << 10
    assert np.array_equal(plica.load(output)["x"], a)


@pytest.mark.parametrize("way", ["open", "load"])
@pytest.mark.parametrize(
    "work",
    [
        "xp.cumulative_sum(x, axis=0, dtype=x.dtype)",
        "xp.cumulative_sum(x.reshape(2, 8000, 1000), axis=1, dtype=x.dtype)",
        "xp.cumulative_sum(x.reshape(-1, 500)[::4, ::2], axis=0, dtype=x.dtype)",
        "xp.cumulative_sum(x + 1, axis=1, dtype=x.dtype)",
        "x[np.arange(4000) * 7 % 4000]",
        "(x * 2)[:, np.arange(4000) * 7 % 4000]",
    ],
)
def test_saving_a_running_sum_or_a_take_stays_within_its_memory(build, work, way):
    if "sanitize" in build.name:
        pytest.skip("the sanitizer has memory of its own")
    a = counting(16_000_000).reshape(4000, 4000)
    np.save("a.npy", a)
    program = f"""
        import re, numpy as np, plica as xp
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        x = plica.{way}("a.npy")
        before = peak()
        plica.save("b.npy", {work}, memory=4 << 20)
        print(peak() - before)
    """
    assert int(run(program)) < 20 << 10
    assert np.array_equal(np.load("b.npy"), eval(work, {"np": np, "xp": np, "x": a}))


@pytest.mark.parametrize("way", WAYS)
def test_a_save_warns_of_the_earlier_files_that_it_reads(way):
    def save(source):
        plica.save("m.safetensors", {"x": counting(50_000)})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            plica.save("m.safetensors", source(WAYS[way]("m.safetensors")), shard_size=1)
        assert len(caught) == Path("m.safetensors").exists()
        assert all("'m.safetensors'" in str(each.message) for each in caught)
        return bool(caught)

    assert save(lambda archive: archive)
    assert save(lambda archive: {"y": archive["x"][::-1]}) == (way != "load")
    assert not save(lambda archive: {"y": archive["x"].copy()})


def summary(archive):
    return archive.format, archive["x"].tolist(), archive["x"].is_writable


def test_archives_go_to_a_spawned_worker():
    archives = []
    for form in ARCHIVES:
        os.mkdir(form)
        os.chdir(form)
        archives += map(written(form, counting(3)), WAYS.values())
        os.chdir("..")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map_async(summary, archives).get(120) == [*map(summary, archives)]


@pytest.mark.parametrize("form", ARCHIVES)
def test_an_archives_pickle_does_not_open_other_values(form):
    stored = pickle.dumps(written(form, counting(3))(plica.load))
    assert pickle.loads(stored)["x"].tolist() == [0, 1, 2]
    written(form, counting(3) + 1)
    with pytest.raises(OSError, match="has changed"):
        pickle.loads(stored)


def test_importing_all_names_leaves_the_built_in_open():
    names = {}
    exec("from plica import *", names)
    assert "load" in names
    assert "open" not in names


@pytest.mark.parametrize("output", ["npy", "npz", "safetensors"])
@pytest.mark.parametrize("callback", ["pass", "time.sleep(0.001)", "sum(range(10**6))"])
def test_the_interpreter_exits_while_daemon_threads_save(output, callback):
    program = f"""
        import threading, time
        started = threading.Semaphore(0)
        def progress(*_):
            started.release()
            {callback}
        def work(number):
            x = plica.arange(1 << 16).reshape(256, 256).T
            while True:
                what = x if "{output}" == "npy" else dict(x=x)
                plica.save(f"{{number}}.{output}", what, memory=65536, progress=progress)
        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        lingering = Lingering()
        for number in range(4):
            threading.Thread(target=work, args=[number], daemon=True).start()
        for _ in range(12):
            started.acquire()
    """
    run(program)


def test_what_a_progress_callback_raises_comes_through():
    for output in ["a.npz", "a.safetensors"]:
        with pytest.raises(ZeroDivisionError):
            plica.save(output, {"x": counting(9)}, progress=lambda *_: 1 / 0)
    assert os.listdir() == []
