"""Seeded random programs of views, arithmetic, reductions and writes, against NumPy."""

import os
import random
import subprocess
import sys

import numpy as np
import plica
import pytest

EFFORT = int(os.environ.get("PLICA_TEST_EFFORT", "1"))
SIZES = [1, 2, 3, 4, 5, 7, 16, 33, 64, 200, 300, 1000]


def random_shape(rng, most):
    shape = []
    for _ in range(rng.randint(1, 4)):
        shape.append(rng.choice([size for size in SIZES if np.prod(shape) * size <= most]))
    return rng.sample(shape, len(shape))


def random_view(rng, a):
    """A function of a namespace and an array. Both libraries share memory through it."""
    axes = rng.sample(range(a.ndim), a.ndim)
    key = tuple(
        slice(rng.choice([None, 1]) if size > 2 else None, None, rng.choice([1, 1, -1, 2]))
        for size in a.shape
    )
    return rng.choice([lambda xp, x: xp.permute_dims(x, axes), lambda xp, x: x[key]])


def random_step(rng, a):
    axis = rng.randrange(a.ndim)
    axes = tuple(rng.sample(range(a.ndim), rng.randint(1, a.ndim)))
    pairs = [(rng.randint(0, 2), rng.randint(0, 1)) for _ in a.shape]
    indices = [rng.randrange(a.shape[axis]) for _ in range(rng.randint(1, 5))]
    dtype, fold = rng.choice(["int16", "int32", "int64"]), rng.choice(["sum", "max", "min"])
    mode = rng.choice(["constant", "edge"])
    return rng.choice(
        [
            lambda xp, x: xp.astype(x, dtype),
            lambda xp, x: x * x + x,
            lambda xp, x: xp.where(x % 3 == 0, x, 1 - x),
            lambda xp, x: x + xp.flip(x, axis=axis),
            lambda xp, x: x - xp.roll(x, 1, axis=axis),
            lambda xp, x: xp.reshape(xp.reshape(x, x.shape[::-1]).T, x.shape[::-1]),
            lambda xp, x: np.pad(x, pairs, mode) if xp is np else x.pad(pairs, mode),
            lambda xp, x: xp.concat([x, -x], axis=axis),
            lambda xp, x: getattr(xp, fold)(x, axis=axes, keepdims=True),
            lambda xp, x: x - getattr(xp, fold)(x, axis=axes, keepdims=True),
            lambda xp, x: x - getattr(xp, fold)(x // 3, axis=-1, keepdims=True),
            lambda xp, x: xp.argmax(x, axis=axis, keepdims=True),
            lambda xp, x: xp.cumulative_sum(x, axis=axis),
            lambda xp, x: xp.take(x, indices, axis=axis),
        ]
    )


def fitted(xp, x, shape):
    """`x` with as many elements as `shape`, whatever its own."""
    size = int(np.prod(shape))
    flat = xp.reshape(x, (-1,))
    return xp.reshape(xp.tile(flat, (-(-size // x.size),))[:size], shape)


def run_program(seed, device, most):
    rng = random.Random(seed)
    values = np.random.default_rng(seed)
    arrays = [values.integers(-99, 99, random_shape(rng, most), "int32") for _ in range(2)]
    pairs = [(a, plica.asarray(a.copy(), device=device)) for a in arrays]
    for _ in range(rng.randint(2, 12)):
        (a, t), (b, u) = pairs[rng.choice([-1, rng.randrange(len(pairs))])], rng.choice(pairs)
        choice = rng.random()
        if a.size > 4 * most:
            continue
        if choice < 0.2:
            view = random_view(rng, a)
            pairs.append((view(np, a), view(plica, t)))
        elif choice < 0.7:
            step = random_step(rng, a)
            pairs.append((step(np, a.copy()).copy(), step(plica, t.astype(t.dtype))))
        elif choice < 0.85:
            pairs.append((a ^ fitted(np, b, a.shape), t ^ fitted(plica, u, a.shape)))
        elif choice < 0.93:
            a += fitted(np, b, a.shape)
            t += u if a.shape == b.shape else fitted(plica, u, a.shape)
        else:
            a[...] = a * 2 - fitted(np, b, a.shape)
            t[...] = t * 2 - fitted(plica, u, a.shape)
    for a, t in reversed(pairs):
        np.testing.assert_array_equal(t[-1].copy(), a[-1], f"seed {seed}", strict=True)
        np.testing.assert_array_equal(t.copy(), a, f"seed {seed}", strict=True)


@pytest.mark.parametrize(("most", "seeds"), [(200, 500), (20_000, 200), (600_000, 25)])
def test_random_programs_agree_with_numpy(most, seeds):
    for seed in range(seeds * EFFORT):
        run_program(seed, "cpu", most)


def test_random_programs_agree_with_numpy_on_a_device():
    for seed in range(3 * EFFORT):
        run_program(seed, os.environ.get("PLICA_TEST_DEVICE", "opencl"), 60_000)


def test_a_long_loop_of_updates_takes_bounded_memory():
    code = """
import resource, plica
x, y = plica.zeros(1000), plica.zeros(1000)
for i in range(100_000):
    x = plica.roll(x, 1) + 1 if i % 100 == 0 else x + 1
    y += 1
    if i == 10_000: early = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(x[7].item(), y[7].item(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - early < 20_000)
"""
    if "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("AddressSanitizer holds on to freed memory")
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "100000.0 100000.0 True\n", result.stderr
