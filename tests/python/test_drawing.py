"""Pictures of layouts."""

from xml.etree import ElementTree

import numpy as np
import plica
import pytest

SVG = "{http://www.w3.org/2000/svg}"


def cells(svg):
    """The label and the colour of the source's cells, and of the result's."""
    parts, fill = {}, None
    for each in ElementTree.fromstring(svg):
        if each.tag == SVG + "rect":
            fill = each.get("fill")
        elif each.get("text-anchor") is None:
            part = parts.setdefault(each.text.split()[0], [])
        else:
            part.append((each.text, fill))
    return parts.get("source", []), parts["result"]


@pytest.mark.parametrize(
    "chain",
    [
        lambda t: t.T.reshape(2, 6)[:, ::2],
        lambda t: t.pad([(1, 0), (0, 2)], value=-1).flip(1).window(0, 2),
        lambda t: t.pad(2, "reflect").roll(1, 0).astype("f4") * 1,
        lambda t: plica.stack([t, t.flip()], 1).tile((1, 2, 1)),
        lambda t: plica.maximum(t.T, t.T) + plica.zeros(3, t.dtype),
        lambda t: t[0].flip().expand(2, 4) * 1,
        lambda t: t[1, 2, ...],
        lambda t: t[:0],
    ],
)
def test_each_cell_shows_where_it_came_from(chain):
    t = chain(plica.asarray(np.arange(12).reshape(3, 4)))
    source, result = cells(plica.to_svg(t))
    assert [-1 if label == "·" else int(label) for label, _ in result] == np.ravel(t).tolist()
    assert {each for each in result if each[0] != "·"} == {
        each for each in source if each[1] != "white"
    }


def test_several_sources_get_letters():
    _, result = cells(plica.to_svg(plica.concat([plica.zeros(2), plica.zeros(1)])))
    assert [label for label, _ in result] == ["a0", "a1", "b0"]


def test_what_cannot_be_followed_is_not_called_a_source():
    assert ">computed<" in plica.to_svg(plica.zeros((2, 3)).roll(1)[:, [2, 0]])
    assert ">computed<" in plica.to_svg(plica.zeros((2, 3)).flip()[:, [2, 0]].roll(1).sum(0))


def test_notebooks_draw_what_is_small_and_known():
    for small in [plica.View((2,)), plica.Layout((2,)), plica.Transform((2,))]:
        assert [label for label, _ in cells(small.pad([(1, 0)])._repr_svg_())[1]] == ["·", "0", "1"]
        assert plica.to_svg(small) == small._repr_svg_()
    assert plica.to_svg([1])._repr_svg_().startswith("<svg")
    for other in [plica.Layout((2000,)), plica.Layout((2,), (5000,)), plica.Transform("a -> a")]:
        assert other._repr_svg_() is None
    with pytest.raises(ValueError, match="1024 cells"):
        plica.to_svg(np.zeros(2000))


def test_the_command_draws_the_same(command, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((2, 3)))
    drawn = command("explain", "a.npy", "--permute", "1,0", "--pad", "1,0", "--svg")
    assert drawn == plica.to_svg(plica.zeros((2, 3)).T.pad([(1, 1), (0, 0)]))
