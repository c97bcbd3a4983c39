"""Tensors whose layout operations are free, and fuse with arithmetic into one pass.

>>> frames = np.zeros((8, 48, 64, 3), np.uint8)
>>> planar = plica.asarray(frames).flip(2).pad([(0, 0), (8, 8), (8, 8), (0, 0)]).permute(0, 3, 1, 2)
>>> np.asarray(planar.copy()).shape
(8, 3, 64, 80)
"""

from contextlib import suppress as _suppress
from math import e, inf, nan, pi

from plica import _core, _numpy_names, _sets, _signatures, _standard, fft, linalg, random  # noqa: F401
from plica._core import *  # noqa: F403
from plica._drawing import to_svg
from plica._einsum import einsum
from plica._files import Archive, load, save
from plica._files import open as open  # Not in __all__, where it would hide the built-in.
from plica._fuse import fuse
from plica._numpy import ascontiguousarray, copyto
from plica._numpy_names import *  # noqa: F403
from plica._sets import *  # noqa: F403
from plica._standard import *  # noqa: F403

with _suppress(ImportError):
    from plica import _einops  # noqa: F401

bool = _core._bool
lib = _numpy_names.lib
newaxis = None
__version__: str = _core._version()
__array_api_version__ = "2025.12"
__array_namespace_info__ = _standard.NamespaceInfo

__all__ = ["ascontiguousarray", "bool", "copyto", "e", "inf", "nan", "newaxis", "pi"]
__all__ += ["Archive", "einsum", "fuse", "load", "save", "to_svg"]
__all__ += _numpy_names.__all__
__all__ += _sets.__all__
__all__ += _standard.__all__
__all__ += [name for name in dir(_core) if not name.startswith("_")]
