"""The generated reference is current."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))
import api
import reference


@pytest.fixture(scope="module")
def current(build):
    return reference.current(build)


@pytest.mark.parametrize("language", reference.TITLES)
def test_the_reference_is_current(current, language):
    written = (api.ROOT / f"docs/reference/{language}.md").read_text()
    assert written == reference.page(language, current[language]), "run ./dev reference"
