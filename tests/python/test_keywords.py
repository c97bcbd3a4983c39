"""Every argument that the stubs or a signature name can be given by that name."""

import ast
import inspect
import pathlib
import textwrap

import numpy as np
import plica
import pytest

STUBS = pathlib.Path(plica.__file__).with_name("_core.pyi")
pytestmark = pytest.mark.skipif(not STUBS.exists(), reason="this build has no stubs")

RECEIVERS = {
    "Device": lambda: plica.Device("cpu"),
    "Dim": lambda: plica.Dim("n"),
    "Layout": lambda: plica.Layout((2, 2)),
    "Reshape": lambda: plica.Reshape.whole((2, 2), (4,)),
    "Splice": lambda: plica.Splice(0, 1, ()),
    "SymbolicView": lambda: plica.SymbolicView((2, 2)),
    "Tensor": lambda: plica.arange(4).reshape(2, 2),
    "Transform": lambda: plica.Transform((2, 2)),
    "View": lambda: plica.View((2, 2)),
}
# A value for each argument: by its name, or else by the first of these in its annotation.
BY_NAME = {"pattern": "a b -> b a", "reduction": "sum", "name": "cpu", "path": "a.npy"}
BY_TYPE = {
    "Sequence[Splice": [],
    "tuple[float": (0, 1),
    "Literal": "F",
    "Sequence[Tensor": [[1, 2], [3, 4]],
    "ArrayLike": np.eye(2, dtype=int),
    "Sequence[Sequence": [(0, 1), (1, 2)],
    "Sequence": (1, 0),
    "DType": "int64",
    "Device": "cpu",
    **{name: RECEIVERS[name]() for name in ["SymbolicView", "View", "Transform", "Layout"]},
    "Reshape": RECEIVERS["Reshape"](),
    "Tensor": plica.arange(2),
    "bool": True,
    "str": "text",
    "": 1,
}


def definitions():
    """The class or None, and the definition, of every public function."""
    nodes = ast.parse(STUBS.read_text()).body if STUBS.exists() else []
    for name in plica.__all__:
        if inspect.isfunction(function := getattr(plica, name)):
            nodes += ast.parse(textwrap.dedent(inspect.getsource(function))).body
    for node in nodes:
        owner = node.name if isinstance(node, ast.ClassDef) else None
        for each in node.body if owner else [node]:
            if not isinstance(each, ast.FunctionDef) or (owner or "").startswith("_"):
                continue
            named = [a for a in each.args.args + each.args.kwonlyargs if a.arg != "self"]
            if named and (each.name == "__init__" or not each.name.startswith("_")):
                yield pytest.param(owner, each, id=f"{owner or 'plica'}.{each.name}")


def sample(argument):
    annotation = ast.unparse(argument.annotation)
    by_type = next(value for text, value in BY_TYPE.items() if text in annotation)
    return BY_NAME.get(argument.arg, by_type)


@pytest.mark.parametrize(("owner", "definition"), list(definitions()))
def test_an_argument_by_name_is_the_argument_by_position(owner, definition, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(BY_NAME, "count", plica.num_threads())
    signature = definition.args
    fixed, either, keywords = (
        {a.arg: sample(a) for a in group if a.arg != "self"}
        for group in [signature.posonlyargs, signature.args, signature.kwonlyargs]
    )

    def outcome(by_position):
        if definition.name == "__init__":
            function = getattr(plica, owner)
        else:
            function = getattr(RECEIVERS[owner]() if owner else plica, definition.name)
        items = list(either.items())
        values = [*fixed.values(), *(value for _, value in items[:by_position])]
        try:
            result = function(*values, **dict(items[by_position:]), **keywords)
        except Exception as error:  # The samples need not fit together, but must arrive.
            return f"{type(error).__name__}: {error}"
        return type(result) if definition.name.startswith("empty") else repr(result)

    expected = outcome(len(either))
    for refusal in ["incompatible function arguments", "keyword argument", "positional argument"]:
        assert refusal not in str(expected)
    for by_position in range(len(either)):
        assert outcome(by_position) == expected


def test_a_size_may_have_the_name_of_an_argument():
    t = plica.arange(6).reshape(2, 3)
    assert plica.reduce(t, "a b -> a", reduction="sum").tolist() == [3, 12]
    assert plica.reduce(t, "(x y) b -> x", reduction="max", x=1).tolist() == [5]
    assert plica.reduce(t, "a (b reduction) -> a b", "min", reduction=3).tolist() == [[0], [3]]
    for wrong in [(), ("sum", "max"), (1,)]:
        with pytest.raises(TypeError, match="reduction"):
            plica.reduce(t, "a b -> a", *wrong)
