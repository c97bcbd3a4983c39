"""Writes docs/reference. Usage: reference.py BUILD"""

import itertools
import sys
from pathlib import Path

import api
import plica
import plica.dask

TITLES = {"cpp": "C++", "python": "Python"}


def current(build: Path) -> dict[str, list[api.Entry]]:
    package = api.python(build / "python/plica", [*plica.__all__, "open"])
    for module in (plica.dask, plica.fft, plica.linalg, plica.random):
        package += api.submodule(Path(str(module.__file__)), module.__all__)
    return {"cpp": api.cpp(), "python": package}


def page(language: str, entries: list[api.Entry]) -> str:
    text = f"# {TITLES[language]} reference\n\n"
    text += "`./dev reference` generates this page. Every name is in `plica`.\n"
    for group, members in itertools.groupby(entries, lambda each: each.group):
        text += f"\n## {group}\n\n"
        text += "".join(
            f"- `{each.declaration}`{': ' * bool(each.doc)}{each.doc}\n" for each in members
        )
    return text


if __name__ == "__main__":
    for language, entries in current(Path(sys.argv[1])).items():
        (api.ROOT / f"docs/reference/{language}.md").write_text(page(language, entries))
