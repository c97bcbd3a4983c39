"""Pictures of small layouts."""

from numpy.typing import ArrayLike

from plica import _core


class _Picture(str):
    def _repr_svg_(self) -> str:
        return str(self)


def to_svg(x: _core.Layout | _core.View | _core.Transform | _core.Tensor | ArrayLike) -> str:
    """A picture of the source's numbered cells and where each lands, which a notebook shows.

    It follows joins, casts, and arithmetic on one tensor, and draws up to 1,024 cells.

    >>> plica.to_svg(plica.zeros((2, 3)).T.pad(1))[:4]
    '<svg'
    """
    return _Picture(_core._to_svg(x))
