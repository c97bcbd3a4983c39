"""Fused workloads against the Python Array API: name -> (inputs as (shape, dtype), function)."""

from collections.abc import Callable
from typing import Any


def normalize_images(xp: Any, images: Any, mean: Any, std: Any) -> Any:
    planar = xp.permute_dims(xp.astype(images, xp.float32), (0, 3, 1, 2))
    return (planar / 255 - xp.reshape(mean, (3, 1, 1))) / xp.reshape(std, (3, 1, 1))


def add_transposed(xp: Any, a: Any, b: Any) -> Any:
    return 0.5 * (a + xp.permute_dims(b, (1, 0)))


def stencil(xp: Any, u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def bias_gelu(xp: Any, x: Any, bias: Any) -> Any:
    y = x + bias
    return 0.5 * y * (1 + xp.tanh(0.7978845608 * (y + 0.044715 * y * y * y)))


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layer_norm(xp: Any, x: Any, gain: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return gain * centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5)


def column_sums(xp: Any, x: Any) -> Any:
    return xp.sum(x, axis=0)


def channel_means(xp: Any, images: Any) -> Any:
    return xp.mean(xp.astype(images, xp.float32), axis=(1, 2))


def max_pool(xp: Any, x: Any) -> Any:
    n, c, h, w = x.shape
    return xp.max(xp.reshape(x, (n, c, h // 2, 2, w // 2, 2)), axis=(3, 5))


def nearest_centre(xp: Any, points: Any, centres: Any) -> Any:
    gap = points[:, None, :] - centres[None, :, :]
    return xp.min(xp.sum(gap * gap, axis=-1), axis=1)


F32 = "float32"
WORKLOADS: dict[str, tuple[list[tuple[tuple[int, ...], str]], Callable[..., Any]]] = {
    "normalize_images": (
        [((32, 448, 448, 3), "uint8"), ((3,), F32), ((3,), F32)],
        normalize_images,
    ),
    "add_transposed": ([((4096, 4096), F32)] * 2, add_transposed),
    "stencil": ([((3000, 3000), "float64")], stencil),
    "bias_gelu": ([((4096, 4096), F32), ((4096,), F32)], bias_gelu),
    "softmax": ([((16384, 1024), F32)], softmax),
    "layer_norm": ([((16384, 1024), F32), ((1024,), F32)], layer_norm),
    "column_sums": ([((250000, 96), F32)], column_sums),
    "channel_means": ([((256, 224, 224, 3), "uint8")], channel_means),
    "max_pool": ([((24, 64, 112, 112), F32)], max_pool),
    "nearest_centre": ([((40000, 32), F32), ((64, 32), F32)], nearest_centre),
}
