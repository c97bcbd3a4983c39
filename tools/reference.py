"""Writes docs/reference, and adds to the record of the public API. Usage: reference.py BUILD"""

import itertools
import json
import sys
from pathlib import Path

import api
import plica

RECORD = api.ROOT / "tests/package/api.jsonl"
TITLES = {"cpp": "C++", "python": "Python"}


def current(build: Path) -> dict[str, list[api.Entry]]:
    package = api.python(build / "python/plica", plica.__all__)
    return {"cpp": api.cpp(), "python": package, "command": api.command(build / "plica")}


def page(language: str, entries: list[api.Entry]) -> str:
    text = f"# {TITLES[language]} reference\n\n"
    text += "`./dev reference` generates this page. Every name is in `plica`.\n"
    for group, members in itertools.groupby(entries, lambda each: each.group):
        text += f"\n## {group}\n\n"
        text += "".join(
            f"- `{each.declaration}`{': ' * bool(each.doc)}{each.doc}\n" for each in members
        )
    return text


def recorded() -> list[tuple[str, str, list[str]]]:
    """The language, the name and the parameters of all that has ever been public."""
    return [
        (language, name, rest)
        for language, name, *rest in map(json.loads, RECORD.read_text().splitlines())
    ]


if __name__ == "__main__":
    lines = set(RECORD.read_text().splitlines())
    for language, entries in current(Path(sys.argv[1])).items():
        lines |= {json.dumps([language, each.name, *each.parameters]) for each in entries}
        if language in TITLES:
            (api.ROOT / f"docs/reference/{language}.md").write_text(page(language, entries))
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
