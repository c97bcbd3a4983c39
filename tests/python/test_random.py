import os
import pickle

import numpy as np
import plica
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from plica.random import default_rng

DEVICE = os.environ.get("PLICA_TEST_DEVICE", "opencl")
DRAWS = {
    "uniform": lambda rng, size: rng.random(size),
    "uniform float32": lambda rng, size: rng.random(size, "f4"),
    "normal": lambda rng, size: rng.standard_normal(size),
    "normal float32": lambda rng, size: rng.standard_normal(size, "f4"),
    "dice": lambda rng, size: rng.integers(1, 7, size, "i1"),
    "wide integers": lambda rng, size: rng.integers(-(2**62), 2**63, size),
}


def words(seed, count):
    """SplitMix64, in Python's integers."""

    def mixed(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    return [mixed((mixed(seed) + (i + 1) * 0x9E3779B97F4A7C15) % 2**64) for i in range(count)]


@pytest.mark.parametrize("shape", [(7,), (5001,), (70, 3, 40)])
def test_the_words_are_splitmix64s_whatever_the_shape(shape):
    rng = default_rng(2**63 + 5)
    got = [rng.integers(0, 2**64, size, "u8").ravel().tolist() for size in (shape, 3)]
    assert got[0] + got[1] == words(2**63 + 5, len(got[0]) + 3)


def test_integers_are_the_words_scaled_exactly():
    first = words(1, 200)
    assert default_rng(1).integers(5, 1005, 200).tolist() == [5 + (w * 1000 >> 64) for w in first]
    count = 3 * 2**62
    wide = [(a << 64 | b) * count >> 128 for a, b in zip(first[:100], first[100:], strict=True)]
    assert default_rng(1).integers(0, count, 100, "u8").tolist() == wide


def test_normal_numbers_are_box_and_mullers():
    u, v = (np.array(words(3, 20000), "u8").reshape(2, -1) >> 11) / 2**53
    expected = np.sqrt(-2 * np.log(1 - u)) * np.sin(np.pi * (v - 0.5))
    assert_allclose(default_rng(3).standard_normal(10000), expected, 1e-14)


@pytest.mark.parametrize("name", DRAWS)
def test_the_values_are_the_same_everywhere(name):
    before = plica.num_threads()
    expected = DRAWS[name](default_rng(7), (300, 401)).tobytes()
    plica.set_num_threads(1 if before > 1 else 2)
    try:
        assert DRAWS[name](default_rng(7), (300, 401)).tobytes() == expected
    finally:
        plica.set_num_threads(before)
    assert DRAWS[name](default_rng(7, device=DEVICE), (300, 401)).tobytes() == expected


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_distributions_are_right(dtype):
    rng = default_rng(0)
    for values, model in [
        (rng.uniform(2, 5, 200000, dtype=dtype), scipy.stats.uniform(2, 3)),
        (rng.normal(1, 2, 200000, dtype=dtype), scipy.stats.norm(1, 2)),
    ]:
        assert values.dtype == dtype
        assert scipy.stats.kstest(np.asarray(values), model.cdf).pvalue > 0.001


def test_a_part_of_a_huge_tensor_is_drawn_alone():
    part = default_rng(4).integers(0, 2**64, (2**31, 2**20), "u8")[0, 5:9]
    assert part.tolist() == words(4, 9)[5:]


def test_halves_stay_below_one():
    assert default_rng(0).random(100000, plica.bfloat16).max() < 1


def test_a_generator_goes_on_from_its_pickle_and_permutes():
    rng = default_rng()
    assert sorted(rng.permutation(50).tolist()) == [*range(50)]
    assert_array_equal(
        pickle.loads(pickle.dumps(rng)).permutation(np.eye(9)), rng.permutation(np.eye(9))
    )
    assert rng.normal([0, 100], 1e-9).round().tolist() == [0, 100]
    assert rng.random((0, 3)).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rng: rng.integers(3, 3), ValueError, "empty"),
        (lambda rng: rng.integers(0, 257, 1, "u1"), ValueError, "beyond uint8"),
        (lambda rng: rng.integers(0.5), TypeError, "give integers"),
        (lambda rng: rng.random(1, int), TypeError, "no real float"),
        (lambda _: default_rng(1.5), ValueError, "seed is 1.5"),
    ],
)
def test_faults_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(default_rng(0))
