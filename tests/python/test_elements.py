"""One element is a value of its own, and a row is a view, as in NumPy."""

import operator
import os
import random

import numpy as np
import plica
import pytest

DEVICE = os.environ.get("PLICA_TEST_DEVICE", "opencl")
FORMS = {
    "own": lambda a: plica.asarray(a).copy(),
    "borrowed": plica.asarray,
    "stack": lambda a: plica.asarray(a).reshape(2, -1).copy("F").reshape(a.shape),
    "pending": lambda a: plica.asarray(a).copy() + 0,
    "device": lambda a: plica.asarray(a, device=DEVICE),
}


@pytest.fixture(params=FORMS.values(), ids=FORMS)
def make(request):
    return request.param


def test_an_element_keeps_its_value_and_a_write_to_it_stays_there(make):
    t = make(np.arange(6).reshape(2, 3))
    one = plica.asarray(1)
    elements = [t[1, 1], t[1][1], t[np.int8(1), -2], t[one, one], t[1, 1, ...][()], list(t[1])[1]]
    t[...] = 0
    for element in elements:
        assert (element.shape, element.device, element.item()) == ((), t.device, 4)
        element += 1
    assert not t.any()


def test_an_ellipsis_gives_a_view_and_writes_by_index_arrive(make):
    t = make(np.zeros((2, 3), int))
    view, row = t[0, 0, ...], t[1]
    view += 1
    t[0, 0] += 1
    t[1][1] = 5
    t[1][2] += 7
    t[1] += 1
    assert (t.tolist(), view.item(), row.tolist()) == ([[2, 0, 0], [1, 6, 8]], 2, [1, 6, 8])


def test_elements_swap(make):
    t = make(np.arange(2))
    t[0], t[1] = t[1], t[0]
    assert t.tolist() == [1, 0]


def test_an_element_of_pending_work_computes_nothing_else():
    t = plica.ones(1).expand((2**25, 2**25)) + 1
    assert t[5, -1].item() == 2
    assert t.is_pending


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("shape", [(20,), (20, 3), (10, 2, 2), (2, 1)])
@pytest.mark.parametrize("generator", [random.Random, np.random.RandomState, np.random.default_rng])
def test_a_shuffle_permutes_as_it_does_a_list(make, generator, shape):
    for seed in range(3):
        a = np.arange(np.prod(shape)).reshape(shape)
        expected, t = a.tolist(), make(a)
        first = t[0, ...]
        generator(seed).shuffle(expected)
        generator(seed).shuffle(t)
        assert t.tolist() == expected
        assert first.tolist() == expected[0]


def test_outside_a_shuffle_rows_are_views_as_in_numpy():
    for m in [np.arange(4).reshape(2, 2), plica.arange(4).reshape(2, 2)]:
        assert len(m) == 2
        a, b = m[1], m[0]
        operator.setitem(m, 0, a)
        operator.setitem(m, 1, b)
        assert (m.tolist(), b.tolist()) == ([[2, 3], [2, 3]], [2, 3])
