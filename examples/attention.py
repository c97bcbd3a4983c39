"""A transformer's block of causal attention, written as for NumPy."""

import math
from typing import Any

import numpy as np
import plica

HEADS = 4


def attention(xp: Any, x: Any, weights: dict[str, Any]) -> Any:
    """`xp` is plica or NumPy."""
    batch, time, width = x.shape
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    normed = centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5)

    # The heads are views, which the products read where they lie.
    packed = xp.reshape(normed @ weights["qkv"].T + weights["bias"], (batch, time, 3, HEADS, -1))
    q, k, v = (packed[:, :, i] for i in range(3))
    scores = xp.einsum("bqhd,bkhd->bhqk", q, k) / math.sqrt(width / HEADS)
    scores = xp.where(xp.arange(time) <= xp.arange(time)[:, None], scores, -math.inf)
    shares = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    mixed = xp.einsum("bhqk,bkhd->bqhd", shares / xp.sum(shares, axis=-1, keepdims=True), v)
    return x + xp.reshape(mixed, x.shape) @ weights["out"].T


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    shapes = {"qkv": (768, 256), "bias": (768,), "out": (256, 256)}
    arrays = {name: rng.standard_normal(shape, np.float32) / 16 for name, shape in shapes.items()}
    plica.save("block.safetensors", arrays)
    tokens = rng.standard_normal((2, 128, 256), np.float32)

    result = attention(plica, plica.asarray(tokens), dict(plica.load("block.safetensors")))
    expected = attention(np, tokens, arrays)
    print(result.shape, "agrees with NumPy:", np.allclose(result, expected, atol=1e-5))
