"""What the stored files hold. Files of a release are never written again, so this may only grow."""

import ml_dtypes
import numpy as np
import plica

SMALL_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMPY_TYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
TYPES = NUMPY_TYPES + SMALL_FLOATS
PROTOCOLS = range(6)
METADATA = {"step": "1200", "empty": "", "größe": 'a "quoted"\nline, 雪'}


def array(name):
    """Six values of the type, with its extremes."""
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    if name == "bool":
        values = [True, False, False, True, True, False]
    elif name in INTEGERS:
        values = [0, 1, 2, 100, np.iinfo(dtype).min, np.iinfo(dtype).max]
    else:
        limits = ml_dtypes.finfo(dtype)
        values = [-0.0, 1.5, -3, np.nan, float(limits.max), float(limits.smallest_subnormal)]
        if dtype.kind == "c":
            values = [complex(value, i) for i, value in enumerate(values)]
    return np.array(values, dtype).reshape(2, 3)


def arrays(types):
    odd = {"scalar": np.array(2.5), "none": np.zeros((0, 3), "int16"), "a/b.ü": np.arange(4, 9)}
    return {name: array(name) for name in types} | odd


def in_both_orders():
    return [np.array(a, order=order) for a in arrays(TYPES).values() for order in "CF"]


def objects():
    """Types, a device, every operation of a Dim, and every step of a transform."""
    n, m = plica.Dim("n", min=1, max=50), plica.Dim("m")
    split = plica.Transform("b (h p) -> b p h", p=2)
    moves = plica.Transform([n, 2 * m]).pad([(1, 1), (0, 0)]).window(1, 2, 3).flip([0]).diagonal()
    return [
        *(getattr(plica, name) for name in TYPES),
        plica.Device("cpu"),
        n,
        (2 * m * (n % 3) + n // 4 + 1) / (2 * m),
        *moves.shape,
        plica.Transform("c ... -> ... c r", r=2),
        split,
        split.inverse(),
        split.batched(1),
        plica.Transform([n, 6]).then(split),
        moves,
        plica.Transform([n, 1]).expand([n, 8]).shrink([(0, 1), (1, 7)]).step([1, 2]),
    ]


# The members of each archive, and the options that it was saved with.
SAFETENSORS = arrays([name for name in TYPES if name != "complex128"])
ARCHIVES = {
    "stored.npz": (arrays([*NUMPY_TYPES, "bfloat16"]), {}),
    "deflated.npz": (arrays([*NUMPY_TYPES, "bfloat16"]), {"compress": True}),
    "columns.npz": (arrays(["float8_e5m2"]), {"order": "F"}),
    "single.safetensors": (SAFETENSORS, {}),
    "sharded.safetensors": (SAFETENSORS, {"shard_size": 160}),
}
