import itertools
import random

import numpy as np
import plica
import pytest
from plica import Dim, Layout, Reshape, Splice, SymbolicView, View


def test_a_view_tells_one_size_or_stride_and_makes_a_layout():
    view = View((4, 6), (12, 2)).pad([(1, 0), (0, 0)])
    assert (view.dim(0), view.stride(-1)) == (5, 2)
    assert Layout(view).views == [view]
    with pytest.raises(plica.AxisError):
        view.dim(2)


@pytest.mark.parametrize(
    "make", [View, Layout, plica.Transform, lambda shape: plica.zeros(shape).layout]
)
@pytest.mark.parametrize("bools", [[True, False], np.array([True, False])])
def test_bools_say_for_each_axis_whether_it_is_flipped(make, bools):
    assert make((2, 3)).flip(bools) == make((2, 3)).flip(0)
    assert plica.arange(4).reshape(2, 2).flip(bools).tolist() == [[2, 3], [0, 1]]
    with pytest.raises(ValueError, match="bools"):
        make((2, 3)).flip([True])
    with pytest.raises(TypeError, match="bools among axes"):
        make((2, 3)).flip([True, 0])


def test_padding_of_rank_0_is_rebuilt_from_its_parts():
    padding = View((2,)).pad([(1, 0)]).shrink([(0, 1)]).reshape(())
    for view in [padding, View(())]:
        assert View(view.shape, view.strides, view.offset, view.mask) == view
    assert not padding.is_valid(())


def test_splices_simplify_and_interchange():
    steps = [Splice(0, 1, [2, 3]), Splice(3, 1, [7, 11]), Splice(0, 2, [6])]
    assert Reshape([6, 5, 77], steps).simplify().splices == [Splice(2, 1, [7, 11])]
    assert plica.interchange(Reshape.whole([2, 2, 3], [2, 3, 2]), (0, 2, 1)) is None
    a, b, c = map(Dim, "abc")
    axes, reshape = plica.interchange(Reshape.inner([a, b, c], 2, [b * c]), (1, 0))
    assert (axes, reshape.output_shape) == ((1, 2, 0), (b * c, a))
    assert plica.interchange(axes, reshape)[1] == (1, 0)
    assert reshape.inverse().lifted([2]).input_shape == (2, b * c, a)
    assert Reshape.coercion([a], [5]).is_coercion
    assert Reshape.outer([6, 2], 1, [2, 3]).carry([4, 1]) == (1, 1, 1)


def test_index_arithmetic():
    assert (plica.slice_sizes([2, 3, 4]), plica.slice_sizes([])) == ((24, 12, 4, 1), (1,))
    assert plica.flatten_index([1, Dim("j")], [2, Dim("n")]) == Dim("n") + Dim("j")
    assert plica.unflatten_index(7, [2, 4]) == plica.reshape_index([3, 1], [4, 2], [2, 4]) == (1, 3)


def test_a_step_at_a_symbolic_offset_merges_with_a_masked_view():
    p = Dim("p", 1, 99)
    below = SymbolicView((100, 32, 2), (32, 1, 0), 0, [(0, 100), (0, 32), (0, 1)])
    merged = SymbolicView((8, 32), (0, 2), 64 * p).merge(below)
    assert merged == SymbolicView((8, 32), (0, 1), 32 * p)


def test_a_masked_view_takes_a_symbolic_size():
    i = Dim("i", 3, 5)
    mask = [(1, 3), (0, 3), (0, 2)]
    reshaped = SymbolicView((4, 3, 2), (0, 4, 1), 1, mask).reshape((i, 3, 2))
    assert reshaped == SymbolicView((i, 3, 2), (0, 4, 1), 1, mask)


def test_symbolic_merges_over_masks_are_never_wrong():
    merges = 0
    for seed in range(1500):
        rng = random.Random(seed)
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 3))]
        mask = [
            sorted(rng.sample(range(n + 1), 2)) if rng.random() < 0.5 else (0, n) for n in shape
        ]
        below = (shape, [rng.randint(-5, 9) for _ in shape], 50, mask)
        size, stride, scale = (
            rng.randint(1, 4),
            rng.choice([-2, -1, 0, 1, 2, 3, 4]),
            rng.randint(1, 4),
        )
        start = max(-stride, 0) * (size - 1)
        most = (np.prod(shape) - 1 - abs(stride) * (size - 1)) // scale
        if most < 1:
            continue
        p = Dim("p", 0, most)
        merged = SymbolicView([size], [stride], start + scale * p).merge(SymbolicView(*below))
        merges += merged is not None
        for value, i in itertools.product(range(most + 1), range(size)) if merged else []:
            index = plica.unflatten_index(start + scale * value + stride * i, shape)
            begin, end = (bound(each, value) for each in (merged.mask or [(0, size)])[0])
            assert (begin <= i < end) == View(*below).is_valid(index), seed
            if begin <= i < end:
                assert bound(merged.linear_index([i]), value) == View(*below).linear_index(index), (
                    seed
                )
    assert merges > 100


def bound(size, p):
    return size if isinstance(size, int) else size.bind(p=p)
