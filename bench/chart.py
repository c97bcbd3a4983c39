"""Draws the speed of each library on each chain."""

from pathlib import Path

import matplotlib.pyplot as plt

STYLES = {
    "plica": ("#0b62c4", "o"),
    "NumPy": ("#d9730d", "s"),
    "PyTorch": ("#b5303f", "^"),
    "JAX": ("#3b8a4f", "D"),
    "Copy limit": ("#222222", "|"),
}


def draw(speeds: dict[str, dict[str, float]], path: Path) -> None:
    """`speeds` has the GB/s of each library and of the fastest plain copy, for each chain."""
    names = sorted(speeds, key=lambda name: speeds[name]["plica"])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plica", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.5, 5.6), layout="constrained")
    for library, (colour, marker) in STYLES.items():
        values = [speeds[name][library] for name in names]
        size = 110 if marker == "|" else 26
        axes.scatter(values, names, s=size, color=colour, marker=marker, label=library, zorder=2)
    axes.set_xlim(left=0)
    axes.set_xlabel("GB/s into a new array; more is faster")
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(STYLES), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
