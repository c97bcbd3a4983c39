"""Reads the public API from the C++ headers and the Python package."""

import ast
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parent.parent
DOXYFILE = """
INPUT = "{root}/include/plica"
OUTPUT_DIRECTORY = "{folder}"
EXCLUDE_SYMBOLS = plica::detail std
EXTRACT_ALL = YES
MACRO_EXPANSION = YES
DISTRIBUTE_GROUP_DOC = NO
SORT_MEMBER_DOCS = NO
AUTOLINK_SUPPORT = NO
GENERATE_XML = YES
GENERATE_HTML = NO
GENERATE_LATEX = NO
"""


@dataclass(frozen=True)
class Entry:
    """A public name."""

    group: str
    name: str
    declaration: str
    doc: str = ""


def text_of(element: ElementTree.Element | None) -> str:
    if element is None:
        return ""
    for code in element.iter("computeroutput"):
        code.text, code.tail = f"`{code.text or ''}", f"`{code.tail or ''}"
    text = " ".join("".join(element.itertext()).split())
    text = re.sub(r" ([&*]+)(?! [0-9])", r"\1 ", text).replace("  ", " ")
    return re.sub(r"(?<=[^<]<) | (?=[>,)])", "", text).strip()


def doc_of(element: ElementTree.Element) -> str:
    return " ".join(
        filter(
            None, (text_of(element.find(f"{each}description")) for each in ["brief", "detailed"])
        )
    )


def cpp_member(scope: str, member: ElementTree.Element) -> Iterator[Entry]:
    name, kind, type_name = (
        member.findtext("name", ""),
        member.get("kind"),
        text_of(member.find("type")),
    )
    rest = text_of(member.find("argsstring"))
    hidden = type_name in ("class", "struct") or "=delete" in rest or name.startswith("~")
    hidden |= "detail::" in rest
    if member.get("prot") != "public" or hidden:
        return
    full = (name if kind == "friend" else f"{scope}::{name}").removeprefix("plica::")
    values = [each.findtext("name", "") for each in member.findall("enumvalue")]
    values = [each for each in values if not each.startswith("PLICA_")]
    initial = text_of(member.find("initializer"))
    declaration = (
        f"{type_name} {full}{rest.replace('=default', '')} {initial * (len(initial) < 40)}"
    )
    if kind == "typedef":
        declaration = f"using {full} = {type_name}{rest}"
    elif kind == "enum":
        declaration = f"enum class {full} {{{', '.join(values)}}}"
    yield Entry(header_of(member), full, declaration.strip(" ="), doc_of(member))


def header_of(element: ElementTree.Element) -> str:
    return "".join(
        f"plica/{Path(each.get('file', '')).name}" for each in element.findall("location")
    )


def line_of(element: ElementTree.Element) -> int:
    return sum(int(each.get("line", 0)) for each in element.findall("location"))


def cpp() -> list[Entry]:
    found: list[tuple[int, Entry]] = []
    with tempfile.TemporaryDirectory() as folder:
        settings = DOXYFILE.format(root=ROOT, folder=folder)
        subprocess.run(["doxygen", "-"], input=settings, text=True, capture_output=True, check=True)
        for path in sorted(Path(folder, "xml").glob("*plica*.xml")):
            for compound in ElementTree.parse(path).findall("compounddef"):
                scope, kind = compound.findtext("compoundname", ""), compound.get("kind")
                if kind == "file" or compound.get("prot") == "private":
                    continue
                if kind != "namespace":
                    name = scope.removeprefix("plica::")
                    found.append(
                        (
                            line_of(compound),
                            Entry(header_of(compound), name, f"{kind} {name}", doc_of(compound)),
                        )
                    )
                for member in compound.iter("memberdef"):
                    found += [(line_of(member), each) for each in cpp_member(scope, member)]
    return [entry for _, entry in sorted(found, key=lambda each: (each[1].group, each[0]))]


def python_entries(node: ast.stmt, scope: str) -> Iterator[Entry]:
    name = getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_")
    # Python has the buffer's methods only from 3.12 on.
    if re.fullmatch("_|_[^_].*|__.*buffer__", name):
        return
    full, group = f"{scope}.{name}".lstrip("."), scope or "Functions"
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield Entry(scope or "Constants", full, full)
        return
    doc = " ".join((ast.get_docstring(node) or "").split(">>>")[0].split())
    if isinstance(node, ast.ClassDef):
        yield Entry(full, full, f"class {full}", doc)
        for each in node.body:
            yield from python_entries(each, full)
    elif any(ast.unparse(each) == "property" for each in node.decorator_list):
        yield Entry(group, full, full, doc)
    elif any(ast.unparse(each).endswith(".setter") for each in node.decorator_list):
        yield Entry(group, f"{full} =", f"{full} = value")
    elif not any(each.arg.startswith("_") for each in node.args.args):
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        listed = re.sub(r"^self(, /)?(, )?", "", ast.unparse(node.args))
        yield Entry(group, full, f"{full}({listed})", doc)


def submodule(file: Path, public: list[str]) -> list[Entry]:
    """What it takes over from the package is listed there."""
    return [
        entry
        for node in ast.parse(file.read_text()).body
        if getattr(node, "name", None) in public
        for entry in python_entries(node, file.stem)
    ]


def python(package: Path, public: list[str]) -> list[Entry]:
    """`public` is the package's `__all__`."""
    modules = re.findall(r"^from plica\.(\w+)", (package / "__init__.py").read_text(), re.MULTILINE)
    files = [package / ("_core.pyi" if each == "_core" else f"{each}.py") for each in modules]
    entries = [
        entry
        for file in files
        for node in ast.parse(file.read_text()).body
        for entry in python_entries(node, "")
        if entry.name.split(".")[0] in public
    ]
    entries += [
        Entry("Constants", name, name) for name in set(public) - {each.name for each in entries}
    ]
    return sorted(entries, key=lambda each: (each.group, each.name))
