"""Lets einops take tensors. It finds its back ends among the subclasses of its own."""

from __future__ import annotations

from typing import Any

from einops._backends import AbstractBackend

from plica import _core
from plica._einsum import einsum
from plica._standard import isdtype


class Backend(AbstractBackend):
    framework_name = "plica"

    def is_appropriate_type(self, tensor: Any) -> bool:
        return isinstance(tensor, _core.Tensor)

    def is_float_type(self, x: _core.Tensor) -> bool:
        return isdtype(x.dtype, ("real floating", "complex floating"))

    def stack_on_zeroth_dimension(self, tensors: list[_core.Tensor]) -> _core.Tensor:
        return _core.stack(tensors)

    def add_axis(self, x: _core.Tensor, new_position: int) -> _core.Tensor:
        return x.expand_dims(new_position)

    def tile(self, x: _core.Tensor, repeats: tuple[int, ...]) -> _core.Tensor:
        return x.tile(repeats)

    def concat(self, tensors: list[_core.Tensor], axis: int) -> _core.Tensor:
        return _core.concat(tensors, axis)

    def einsum(self, pattern: str, *x: _core.Tensor) -> _core.Tensor:
        return einsum(pattern, *x)
