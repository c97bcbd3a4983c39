"""The public API only grows, and its reference is current."""

import collections
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))
import api
import reference


@pytest.fixture(scope="module")
def current(build):
    return reference.current(build)


def test_no_name_argument_or_flag_has_gone(current):
    forms = collections.defaultdict(list)
    for language, entries in current.items():
        for each in entries:
            forms[language, each.name].append(each.parameters)
    recorded = reference.recorded()
    gone = [
        (language, name, parameters)
        for language, name, parameters in recorded
        if not any(api.serves(each, parameters) for each in forms[language, name])
    ]
    assert gone == []
    new = [
        each.name
        for language, entries in current.items()
        for each in entries
        if (language, each.name, list(each.parameters)) not in recorded
    ]
    assert new == [], "run ./dev reference"


@pytest.mark.parametrize("language", reference.TITLES)
def test_the_reference_is_current(current, language):
    written = (api.ROOT / f"docs/reference/{language}.md").read_text()
    assert written == reference.page(language, current[language]), "run ./dev reference"


@pytest.mark.parametrize(
    ("now", "serves"),
    [
        ("x y=1 * k=0", True),
        ("x=0 y=1 z=2 * j=1 k=0", True),
        ("x y * k=0", False),
        ("x y=2 * k=0", False),
        ("x * k=0", False),
        ("x y=1", False),
        ("y=1 x * k=0", False),
        ("x y=1 * j k=0", False),
    ],
)
def test_only_optional_arguments_may_be_added(now, serves):
    assert api.serves(tuple(now.split()), ["x", "y=1", "*", "k=0"]) == serves
