"""Makes `inspect.signature` work on the functions of the extension module."""

from __future__ import annotations

import ast
import re
from inspect import Parameter, Signature
from typing import Any

from plica import _core


def _parsed(text: str, defaults: tuple[Any, ...] | None) -> Signature:
    """nanobind numbers the defaults in its text."""
    function = ast.parse(re.sub(r"\\=?(\d+)", r"_[\1]", text) + ": ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    given = function.args

    def parameter(argument: ast.arg, kind: Any, default: ast.expr | None = None) -> Parameter:
        value = Parameter.empty if default is None else eval(ast.unparse(default), {"_": defaults})
        annotation = ast.unparse(argument.annotation) if argument.annotation else Parameter.empty
        return Parameter(argument.arg, kind, default=value, annotation=annotation)

    leading = [(each, Parameter.POSITIONAL_ONLY) for each in given.posonlyargs]
    others = [(each, Parameter.POSITIONAL_OR_KEYWORD) for each in given.args]
    values = [None] * (len(leading) + len(others) - len(given.defaults)) + given.defaults
    parameters = [
        parameter(*each, value) for each, value in zip([*leading, *others], values, strict=True)
    ]
    parameters += [parameter(given.vararg, Parameter.VAR_POSITIONAL)] if given.vararg else []
    for each, value in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        parameters.append(parameter(each, Parameter.KEYWORD_ONLY, value))
    parameters += [parameter(given.kwarg, Parameter.VAR_KEYWORD)] if given.kwarg else []
    result = ast.unparse(function.returns) if function.returns else Signature.empty
    return Signature(parameters, return_annotation=result)


def _signature(function: Any) -> Signature:
    """Of several overloads, it is the first without `*` and `**`, with those of the others."""
    overloads = [_parsed(text, defaults) for text, _, defaults in function.__nb_signature__]
    starred = {
        each.kind: each
        for overload in overloads
        for each in overload.parameters.values()
        if each.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    }
    first = min(
        overloads, key=lambda each: any(p.kind in starred for p in each.parameters.values())
    )
    named = [each for each in first.parameters.values() if each.kind not in starred]
    return first.replace(parameters=sorted([*named, *starred.values()], key=lambda each: each.kind))


def _bound_signature(method: Any) -> Signature:
    whole = _signature(method.__func__)
    return whole.replace(parameters=[*whole.parameters.values()][1:])


_core._give_signature(_core.asarray, property(_signature))
_core._give_signature(_core.Tensor.copy, property(_signature))
_core._give_signature(_core.View(()).flip, property(_bound_signature))
