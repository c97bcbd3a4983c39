"""Checks that each layer includes only the layers before it, and the front ends only the public
headers. Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each folder of src/, in order, with the public headers that belong to it.
LAYERS = {
    "base": [
        "detail/checked",
        "detail/context",
        "detail/text",
        "dtype",
        "error",
        "scalar",
        "shape",
        "small_vector",
        "version",
    ],
    "layout": ["layout", "view"],
    "symbolic": ["detail/symbolic", "dim", "splice", "transform"],
    "plan": [],
    "runtime": ["detail/hooks", "device"],
    "graph": ["fuse", "subscript", "tensor"],
    "backend": [],
    "schedule": [],
    "ops": [
        "accessor",
        "builders",
        "cuda",
        "detail/dlpack",
        "detail/elementwise",
        "dlpack",
        "manipulation",
        "math",
        "opencl",
        "patterns",
        "products",
        "random",
        "reductions",
        "resize",
        "sorting",
        "statistics",
    ],
    "display": ["drawing", "format"],
    "io": ["archive", "detail/files", "files", "plica"],
}
FRONT_ENDS = ["cli", "examples", "python"]
RANKS = {folder: rank for rank, folder in enumerate(LAYERS)}
HEADER_RANKS = {f"plica/{h}.h": RANKS[folder] for folder, names in LAYERS.items() for h in names}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]', re.MULTILINE)


def rank_of(name: str) -> int | None:
    """The layer of a file, named as an #include names it."""
    return HEADER_RANKS.get(name, RANKS.get(name.split("/")[0]))


def faults_of_layer(name: str, text: str) -> Iterator[str]:
    rank = rank_of(name)
    if rank is None:
        yield "belongs to no layer; add it to LAYERS"
        return
    for bracket, included in INCLUDE.findall(text):
        ours = bracket == '"' or included.startswith("plica/")
        if name.startswith("plica/") and "." in included and not included.startswith("plica/"):
            yield f"is public, but includes {included}"
        elif ours and ((other := rank_of(included)) is None or other > rank):
            yield f"includes {included}, which is not in its own layer or an earlier one"


def faults_of_front_end(root: Path, path: Path) -> Iterator[str]:
    for bracket, included in INCLUDE.findall(path.read_text()):
        is_beside = "/" not in included and (path.parent / included).is_file()
        is_private = ".." in Path(included).parts or (root / "src" / included).is_file()
        if is_private or (bracket == '"' and not is_beside):
            yield f"includes {included}, which is neither public nor beside it"


def cpp_files(folder: Path) -> list[Path]:
    return sorted([*folder.rglob("*.h"), *folder.rglob("*.cpp")])


def faults(root: Path) -> Iterator[str]:
    for folder in (root / "include", root / "src"):
        for path in cpp_files(folder):
            for fault in faults_of_layer(path.relative_to(folder).as_posix(), path.read_text()):
                yield f"{path.relative_to(root)}: {fault}"
    for name in FRONT_ENDS:
        for path in cpp_files(root / name):
            for fault in faults_of_front_end(root, path):
                yield f"{path.relative_to(root)}: {fault}"


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sys.exit("\n".join(faults(tree)) or 0)
