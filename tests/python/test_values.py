"""A result holds the values that its operands had when it was made, whoever writes to them."""

import asyncio
import contextlib
import os
import random
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import plica
import pytest

# Work on the first is done at once, and the last goes to several threads.
SIZES = [6, 3000, 120_000]
# Each kind of node, with results both smaller and larger than the operand. `xp` is a library.
WORKS = {
    "add": lambda xp, x: x + 1,
    "chain": lambda xp, x: (x * 2 + x[::-1]).astype("int16"),
    "widen": lambda xp, x: x.astype("complex128"),
    "same type": lambda xp, x: x.astype(x.dtype),
    "outer": lambda xp, x: x[::2] * x[:3, None],
    "where": lambda xp, x: xp.where(x > 2, x, 7),
    "stack of views": lambda xp, x: x.reshape(2, -1).T.reshape(-1) - 1,
    "roll": lambda xp, x: xp.roll(x, 1),
    "tile": lambda xp, x: xp.tile(x, 3),
    "join": lambda xp, x: xp.concat([x, x]),
    "mean": lambda xp, x: xp.mean(x),
    "less the greatest": lambda xp, x: x - xp.max(x),
    "argmax": lambda xp, x: xp.argmax(x),
    "scan": lambda xp, x: xp.cumulative_sum(x),
    "index": lambda xp, x: x[[2, -1]],
    "as indices": lambda xp, x: xp.arange(len(x))[x],
    "element": lambda xp, x: x[3],
}
EXPORTS = {
    "asarray": np.asarray,
    "dlpack": np.from_dlpack,
    "data": lambda t: np.asarray(t.data),
}


def assert_same(tensor, expected, message=""):
    np.testing.assert_array_equal(np.array(tensor.copy()), expected, message, strict=True)


def for_each_work(check):
    """`check` gets a function of a tensor and a size, and gives its result on 0, 1, 2, ..."""
    for size in SIZES:
        for name, work in WORKS.items():
            result = check(lambda x, work=work: work(plica, x), size)
            assert_same(result, work(np, np.arange(size)), f"{name} of {size}")


@pytest.mark.parametrize("size", SIZES)
def test_a_refilled_buffer_gives_each_batch_its_own_mean(size):
    buffer, means = np.empty(size), []
    for value in range(3):
        buffer[:] = value
        means.append(plica.mean(plica.asarray(buffer)))
    assert [each.item() for each in means] == [0, 1, 2]


def read_only(a):
    view = a[:]
    view.flags.writeable = False
    return plica.asarray(view)


@pytest.mark.parametrize(
    "borrow", [plica.asarray, plica.from_dlpack, read_only, lambda a: plica.asarray(a.data)]
)
def test_results_survive_writes_to_borrowed_memory(borrow):
    def check(work, size):
        a = np.arange(size)
        result = work(borrow(a))
        a[:] = 1
        return result

    for_each_work(check)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("export", EXPORTS)
def test_results_survive_writes_through_an_export(export, is_first):
    def check(work, size):
        t = plica.arange(size)
        a = EXPORTS[export](t) if is_first else None
        result = work(t)
        a = a if is_first else EXPORTS[export](t)
        a[:] = 1
        assert t[0] == 1
        return result

    for_each_work(check)


def in_block(work, t):
    with plica.fuse():
        return work(t)


def nested(work, t):
    with plica.fuse():
        total = in_block(lambda x: x.astype("f8").sum(), t)
        assert total.is_pending
        return in_block(work, t)


def by_an_exception(work, t):
    with contextlib.suppress(KeyError), plica.fuse():
        result = work(t)
        raise KeyError
    return result


def written_inside(work, t):
    with plica.fuse():
        result = work(t)
        t += 1
        return result


def from_a_generator(work, t):
    return next(plica.fuse(lambda: (work(t) for _ in "x"))())


def from_a_coroutine(work, t):
    @plica.fuse
    async def compute():
        return work(t)

    return asyncio.run(compute())


@pytest.mark.parametrize(
    "scoped",
    [
        in_block,
        lambda work, t: plica.fuse(work)(t),
        lambda work, t: plica.fuse()(work)(t),
        nested,
        by_an_exception,
        written_inside,
        from_a_generator,
        from_a_coroutine,
    ],
)
def test_results_outlive_a_scope(scoped):
    def check(work, size):
        a = np.arange(size)
        result = scoped(work, plica.asarray(a))
        a[:] = 1
        assert not plica.asarray(a).flip().sum().is_pending
        return result

    for_each_work(check)


def test_another_thread_is_not_in_the_scope():
    def elsewhere(work, pending):
        a = np.arange(len(pending))
        result = work(plica.asarray(a) + pending)
        a[:] = 1
        return result

    def check(work, size):
        zeros = np.zeros(size, np.int64)
        with plica.fuse():
            result = pool.submit(elsewhere, work, plica.asarray(zeros) * 2).result()
        zeros[:] = 1
        return result

    with ThreadPoolExecutor(1) as pool:
        for_each_work(check)
        with plica.fuse() as _, pytest.raises(ValueError, match="its own thread"):
            pool.submit(plica.fuse().__exit__).result()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.safetensors"])
@pytest.mark.parametrize(
    "use",
    [np.asarray, lambda x: np.asarray(x).fill(1), lambda x: x.assign(1), lambda x: x.release()],
)
def test_a_progress_callback_may_use_what_is_being_saved(tmp_path, name, use):
    path = tmp_path / name
    for size in SIZES:
        for title in ["add", "roll", "less the greatest", "scan", "as indices"]:
            x, calls = plica.arange(size), []
            y = WORKS[title](plica, x)

            def progress(*_, x=x, calls=calls):
                calls.append(use(x))

            plica.save(path, y if name == "a.npy" else {"y": y}, memory=1 << 16, progress=progress)
            assert calls
            saved = plica.load(path)
            assert_same(saved if name == "a.npy" else saved["y"], WORKS[title](np, np.arange(size)))


def run(program):
    """In it, `every_moment(handler)` has a signal come again and again."""
    start = """
        import signal, numpy as np, plica
        def every_moment(handler):
            signal.signal(signal.SIGALRM, lambda *_: handler())
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        def ctrl_c():
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.raise_signal(signal.SIGINT)
        def is_interrupted(work):
            try:
                every_moment(ctrl_c)
                work()
            except KeyboardInterrupt:
                return True
        def endless(x):
            return x.expand((1 << 28, len(x))).sum(0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
    """
    code = textwrap.dedent(start) + textwrap.dedent(program) + "signal.alarm(0)"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=180
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_ctrl_c_stops_endless_work_and_plica_works_afterwards(tmp_path):
    run(f"""
        a = np.ones(4096)
        x, wide, line = plica.ones(4096), plica.ones(1 << 20), plica.arange(2.0**20)
        pairs = (line[:, None] - line).max(1)
        for work in [
            lambda: endless(x).sum().item(),
            lambda: np.asarray(endless(x)),
            lambda: plica.evaluate(endless(x), x + 1),
            lambda: endless(plica.asarray(a)),
            lambda: x.expand((1 << 28, 4096)).max().item(),
            lambda: x.assign(endless(x)),
            lambda: wide.assign((wide[:, None] - wide[::-1]).max(1)),
            lambda: wide.assign(pairs),
            lambda: wide.__iadd__(pairs * 2),
            lambda: x.__iadd__(endless(plica.ones(4096))),
            lambda: plica.save({str(tmp_path / "a.npy")!r}, endless(x)),
        ]:
            assert is_interrupted(work)
            assert (x + 1).sum().item() == 8192 and wide.min() == wide.max() == 1
            assert not plica.asarray(a).flip().sum().is_pending
    """)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_never_leaves_a_write_half_done():
    run("""
        x = plica.zeros(1 << 22, plica.float32)
        def count():
            while True:
                x[...] = plica.sin(plica.sin(plica.sin(plica.sin(x)))) * 0 + x + 1
                x.__iadd__(1)
        for _ in range(8):
            assert is_interrupted(count)
            assert x.min() == x.max()
    """)


def test_a_scope_that_is_interrupted_on_its_way_out_leaves_an_error():
    run("""
        a, kept = np.ones(4096), []
        assert is_interrupted(plica.fuse(lambda: kept.append(endless(plica.asarray(a)))))
        try:
            kept[0].tolist()
        except ValueError as error:
            assert "make it again" in str(error)
        assert (plica.asarray(a) + 1).sum().item() == 8192
    """)


def test_a_signal_handler_may_use_the_same_tensors():
    run("""
        x, out, buffer, made = plica.ones(4096), plica.zeros(4096), np.zeros(4096), []
        def handler():
            signal.setitimer(signal.ITIMER_REAL, 0)
            made.append((out.tile(2), out[0].item()))
            made.append((plica.asarray(buffer).tile(2), buffer[0]))
            buffer[:] += 1
            x[...] = 5
        for write in [out.assign, out.__iadd__]:
            x[...], out[...] = 1, 0
            total = x.expand((1 << 18, 4096)).sum(0)
            every_moment(handler)
            write(total)
            assert out.tolist() == [1 << 18] * 4096
        assert made
        for tensor, value in made:
            assert tensor.tolist() == [value] * 8192
    """)


@dataclass
class Pair:
    """A tensor, and an array that shares memory with the same others."""

    tensor: plica.Tensor
    array: np.ndarray
    files: frozenset  # Those that were opened, and that it may still read.


class Program:
    """Random statements on tensors, and on NumPy's arrays alike."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        self.size = self.random.choice([12, 480, 600, 4800])
        self.dtype = np.dtype(self.random.choice(["i8", "i4", "u1", "f8"]))
        self.pairs, self.outside, self.changed, self.log = [], [], set(), []
        self.files = []
        self.scopes, self.count = 0, 0
        self.own()

    def numbers(self):
        return ((np.arange(self.size) * 7 + self.random.randrange(50)) % 50).astype(self.dtype)

    def any(self):
        return self.random.choice(self.pairs)

    def keep(self, tensor, array, files=frozenset()):
        self.pairs.append(Pair(tensor, array, files))
        if len(self.pairs) > 8:
            self.check(self.pairs.pop(self.random.randrange(8)))

    def own(self):
        a = self.numbers()
        self.keep(plica.asarray(a.copy()), a)

    def borrow(self):
        a = self.numbers()
        twin = a.copy()
        self.outside.append((a, twin))
        self.keep(self.random.choice([plica.asarray, plica.from_dlpack, read_only])(a), twin)

    def export(self):
        pair = self.any()
        a = self.random.choice([np.asarray, np.from_dlpack])(pair.tensor)
        if a.flags.writeable:
            self.outside.append((a, pair.array))
        if a.flags.writeable and self.random.random() < 0.5:
            self.keep(plica.asarray(a), pair.array)

    def forget_export(self):
        if self.outside:
            self.outside.pop(self.random.randrange(len(self.outside)))

    def write_from_outside(self):
        if self.outside and not self.scopes:
            a, twin = self.random.choice(self.outside)
            step = self.random.choice([1, 3])
            a[::step] = twin[::step] = self.random.randrange(50)

    def view(self):
        pair, start = self.any(), self.random.randrange(self.size // 2)
        move = self.random.choice([lambda x: x[::-1], lambda x: x[...]])
        self.keep(move(pair.tensor), move(pair.array), pair.files)
        assert_same(pair.tensor[start:][:3], pair.array[start:][:3])

    def work(self):
        a, b, shift = self.any(), self.any(), self.random.randrange(1, 9)
        work = self.random.choice(
            [
                lambda xp, x, y: x + y,
                lambda xp, x, y: x * 2 + shift,
                lambda xp, x, y: xp.where(x > y, x, xp.roll(y, shift)),
                lambda xp, x, y: x - xp.max(y),
                lambda xp, x, y: xp.cumulative_sum(x % 5),
                lambda xp, x, y: xp.concat([x[shift:], y[:shift]]),
                lambda xp, x, y: xp.tile(x[:3], self.size // 3),
                lambda xp, x, y: x.reshape(4, -1).T.reshape(-1) + 1,
                lambda xp, x, y: x[(y % 11).astype("int64")],
                lambda xp, x, y: xp.broadcast_to(xp.sum(x % 7), x.shape),
            ]
        )
        tensor = work(plica, a.tensor, b.tensor).astype(self.dtype)
        self.keep(tensor, work(np, a.array, b.array).astype(self.dtype), a.files | b.files)

    def write(self):
        to, value = self.any(), self.any()
        part = self.random.choice([slice(None), slice(1, None, 2), slice(self.size // 2)])
        if not to.tensor.is_writable:
            return
        if self.random.random() < 0.5:
            to.tensor[part] = value.tensor[::-1][part]
            to.array[part] = value.array[::-1][part].copy()
        else:
            to.tensor[part] += value.tensor[part]
            to.array[part] += value.array[part].copy()

    def read_file(self):
        self.count += 1
        path, pair = self.folder / f"{self.count}.npy", self.any()
        if self.random.random() < 0.2:
            plica.save(path, pair.tensor, memory=1 << 16)
        else:
            np.save(path, pair.array)
        self.files.append(path)
        if self.random.random() < 0.5:
            self.keep(plica.load(path), pair.array.copy())
        else:
            self.keep(plica.open(path), pair.array.copy(), frozenset([path]))

    def change_file(self):
        if self.files:
            path = self.random.choice(self.files)
            np.save(path, np.ones(self.size + self.random.choice([-1, 1]), self.dtype))
            self.changed.add(path)

    def evaluate(self):
        plica.evaluate(self.any().tensor, self.any().tensor)

    def fuse(self):
        self.scopes += 1
        try:
            with plica.fuse():
                self.run(self.random.randrange(12) // self.scopes)
        finally:
            self.scopes -= 1

    def check(self, pair):
        """Only work on an opened file that has changed may fail."""
        try:
            assert_same(pair.tensor, pair.array)
        except OSError:
            assert pair.files & self.changed

    def run(self, count):
        statements = [self.own, self.borrow, self.export, self.forget_export, self.view]
        statements += [self.read_file, self.change_file, self.evaluate, self.fuse]
        statements += [self.write_from_outside, self.write] * 2 + [self.work] * 7
        for statement in self.random.choices(statements, k=count):
            self.log.append(statement.__name__)
            try:
                statement()
            except OSError:
                assert any(each.files & self.changed for each in self.pairs)


@pytest.mark.parametrize("part", range(4))
def test_random_programs_match_eager_numpy(part, tmp_path):
    for seed in range(part, int(120 * float(os.environ.get("PLICA_TEST_EFFORT", "1"))), 4):
        folder = tmp_path / str(seed)
        folder.mkdir()
        program = Program(seed, folder)
        try:
            program.run(100)
            for pair in program.pairs:
                program.check(pair)
        except Exception as error:
            pytest.fail(f"seed {seed}, after {' '.join(program.log)}: {error!r}")
