"""The scope in which work on shared memory fuses."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from plica import _core

P = ParamSpec("P")
R = TypeVar("R")


class _Scope:
    def __enter__(self) -> None:
        _core._enter_fuse()

    def __exit__(self, *exception: object) -> None:
        _core._exit_fuse()

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def fused(*args: P.args, **kwargs: P.kwargs) -> R:
            with self:
                return function(*args, **kwargs)

        return fused


@overload
def fuse() -> _Scope: ...
@overload
def fuse(function: Callable[P, R], /) -> Callable[P, R]: ...
def fuse(function: Callable[..., Any] | None = None, /) -> Any:
    """A `with` block or a decorator, in which work on shared memory stays pending, and fuses.

    The thread promises that such memory, a NumPy array's for example, changes only through plica
    until the scope ends. Tensors that outlive the scope are then made independent of it.

    >>> a = np.arange(3.0)
    >>> with plica.fuse():
    ...     y = (plica.asarray(a) + 1) * 2
    >>> a[:] = 0
    >>> y.tolist()
    [2.0, 4.0, 6.0]
    """
    return _Scope() if function is None else _Scope()(function)
