"""The shared library exports what the public headers declare, and nothing else."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

HEADERS = sorted((Path(__file__).parents[2] / "include/plica").rglob("*.h"))
CODE = re.sub(r"//.*|\[\[.*?\]\]", "", "".join(path.read_text() for path in HEADERS))
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF symbols")


@pytest.fixture(scope="module")
def symbols(build):
    listing = ["nm", "--dynamic", "--demangle", "--defined-only", build / "libplica.so"]
    lines = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line.split(maxsplit=2)[2] for line in lines]


def is_public(symbol):
    """Whether it has only names from the headers, and is no member of a private type."""
    paths = [each.split("::") for each in re.findall(r"\bplica(?:::~?\w+)+", symbol)]
    paths += [[each] for each in re.findall(r">::(\w+)\(", symbol)]
    names = {name.lstrip("~") for path in paths for name in path}
    scopes = {name for path in paths for name in path[:-1]}
    return (
        bool(paths)
        and all(re.search(rf"\b{name}\b", CODE) for name in names)
        and all(
            re.search(rf"(class|struct|namespace) (\w+::)*{each}\b[^;]*{{", CODE) for each in scopes
        )
    )


def test_only_public_names_are_exported(symbols):
    assert [symbol for symbol in symbols if not is_public(symbol)] == []


@pytest.mark.parametrize(
    "symbol",
    [
        "plica::plan::make_plan(plica::plan::Expression)",
        "plica::io::spool()",
        "plica::Source::~Source()",
        "plica::detail::Internals::tensor(plica::Tensor)",
        "std::vector<int>::~vector()",
    ],
)
def test_the_check_knows_a_private_name(symbol):
    assert not is_public(symbol)


def test_every_error_can_be_caught(symbols):
    errors = re.findall(r"class (\w*Error) :", CODE)
    assert "ValueError" in errors
    assert {f"typeinfo for plica::{name}" for name in errors} <= set(symbols)


def test_templates_that_the_library_instantiates_are_exported(symbols):
    """GCC's pragma does not reach them, so each needs an attribute."""
    names = re.findall(r"^template <[^\n]*>\n[^{};]*?(\w+)\([^{};]*\);", CODE, re.MULTILINE)
    assert "flatten_index" in names
    assert [name for name in names if not any(f"::{name}<" in each for each in symbols)] == []


@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.name)
def test_every_header_exports_its_names(header):
    text = header.read_text()
    if "namespace plica" in text:
        assert "#pragma GCC visibility push(default)\nnamespace plica" in text
        assert text.endswith("#pragma GCC visibility pop\n")
