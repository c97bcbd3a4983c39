"""Draws docs/speed.svg from the tables of docs/performance.md."""

import statistics
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
OURS, THEIRS = "#0b62c4", "#a9b1ba"
# The section whose first table a panel shows, and the libraries in it.
PANELS = {
    "24 layout chains": ("Layout chains from Python", ["NumPy", "PyTorch", "JAX"]),
    "8 loops, compiled by step in the peers": (
        "Whole programs",
        ["NumPy", "PyTorch", "JAX"],
    ),
    "32 tensor contractions": ("Products", ["NumPy", "PyTorch", "TBLIS"]),
}


def table_in(section: str) -> list[dict[str, str]]:
    text = (DOCS / "performance.md").read_text().split(f"\n## {section}\n")[1]
    table = next(block for block in text.split("\n\n") if block.startswith("|"))
    head, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    return [dict(zip(head, row, strict=True)) for row in rows]


def times() -> dict[str, dict[str, float]]:
    """For each panel, the time of each library over plica's."""
    panels = {}
    for title, (section, peers) in PANELS.items():
        means = table_in(section)[-1]
        panels[title] = {peer: float(means[peer]) / float(means["plica"]) for peer in peers}
    leads: dict[str, list[float]] = {}
    for row in table_in("Chunked files"):
        leads.setdefault(row["Peer"], []).append(float(row["s"]) / float(row["plica, s"]))
    panels["Zarr, HDF5 and TIFF files"] = {
        peer: statistics.geometric_mean(each) for peer, each in leads.items()
    }
    return panels


def draw() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plica", "font.size": 9})
    figure, grid = plt.subplots(2, 2, figsize=(8, 3.6), layout="constrained", sharex=True)
    for axes, (title, peers) in zip(grid.flat, times().items(), strict=True):
        ratios = {"plica": 1.0, **peers}
        bars = axes.barh(list(ratios), list(ratios.values()), color=[OURS] + [THEIRS] * len(peers))
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.set_xticks([])
    figure.supxlabel("Time over plica's, as a geometric mean; shorter is faster", fontsize=9)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
