"""Reads from Python source what it takes and what it reports. The code is never run."""

import ast
import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from seedwise.orchestrator.execution.forms.python import WHOLE_CONFIG
from seedwise.search_spaces.space import MISSING

Definition = ast.FunctionDef | ast.ClassDef
_REPORTERS = ("dumps", "print", "log", "log_dict", "log_metrics", "report")


@dataclass(frozen=True)
class Input:
    name: str
    default: Any = MISSING  # also where it is computed
    is_required: bool = False
    choices: tuple[Any, ...] = ()
    flag: str | None = None  # as a script spells it; None for a positional argument
    is_switch: bool = False  # takes no value


def script_inputs(tree: ast.Module) -> list[Input]:
    """The arguments that argparse or click would accept, in order."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    found = {}
    for call in sorted(calls, key=lambda call: call.lineno):
        names = [name for argument in call.args if isinstance(name := _literal(argument), str)]
        if _called(call) not in ("add_argument", "option", "argument") or not names:
            continue
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        action = given.get("action")
        if _literal(action) in ("help", "version"):
            continue
        flags = sorted((name for name in names if name.startswith("-")), key=len)
        listed = given.get("choices")
        if isinstance(kind := given.get("type"), ast.Call) and _called(kind) == "Choice":
            listed = next(iter(kind.args), None)
        choices = _literal(listed)
        is_optional = "default" in given or _literal(given.get("nargs")) in ("?", "*")
        name = (flags or names)[-1].lstrip("-")
        found[name] = Input(
            name=name,
            default=_literal(given.get("default")),
            is_required=_literal(given.get("required")) is True or not (flags or is_optional),
            choices=tuple(choices) if isinstance(choices, list) else (),
            flag=flags[-1] if flags else None,
            is_switch=_literal(action) == "store_true" or _literal(given.get("is_flag")) is True,
        )
    return list(found.values())


def signature_of(definition: Definition) -> ast.arguments | None:
    if isinstance(definition, ast.FunctionDef):
        return definition.args
    methods = {node.name: node for node in definition.body if isinstance(node, ast.FunctionDef)}
    if not {"__init__", "step"} <= methods.keys():
        return None
    arguments = copy.copy(methods["__init__"].args)
    arguments.args = arguments.args[1:]  # without self
    return arguments


def takes_params(signature: ast.arguments) -> bool:
    """Whether it is written as (params, seed)."""
    return bool(signature.args) and signature.args[0].arg in WHOLE_CONFIG


def function_inputs(definition: Definition, signature: ast.arguments) -> list[Input]:
    if takes_params(signature):
        found: dict[str, Input] = {}
        for entry in _keys_read(definition, signature.args[0].arg):
            found.setdefault(entry.name, entry)
        return list(found.values())
    padding: list[ast.expr | None] = [None] * len(signature.args)
    defaults = [*padding, *signature.defaults][len(signature.defaults) :] + signature.kw_defaults
    return [
        Input(argument.arg, _literal(default), is_required=default is None)
        for argument, default in zip(signature.args + signature.kwonlyargs, defaults, strict=True)
    ]


def _keys_read(definition: Definition, variable: str) -> Iterator[Input]:
    for node in sorted(ast.walk(definition), key=lambda node: getattr(node, "lineno", 0)):
        match node:
            case ast.Subscript(value=owner, slice=ast.Constant(value=str(key)), ctx=ast.Load()):
                if _last_name(owner) == variable:
                    yield Input(key, is_required=True)
            case ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[first, *rest]):
                if _last_name(owner) == variable and isinstance(name := _literal(first), str):
                    yield Input(name, _literal(next(iter(rest), None)))


def reported_names(code: ast.AST) -> list[str]:
    """The keys of the dicts that are printed, logged, returned or yielded."""
    nodes = list(ast.walk(code))
    assigned = {
        _last_name(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)
    }
    names: list[Any] = []
    for node in sorted(nodes, key=lambda node: getattr(node, "lineno", 0)):
        value = node.value if isinstance(node, ast.Return | ast.Yield) else None
        if isinstance(node, ast.Call) and _called(node) in _REPORTERS and node.args:
            value = node.args[0]
        value = assigned.get(value.id) if isinstance(value, ast.Name) else value
        if isinstance(value, ast.Dict):
            names += map(_literal, value.keys)
        elif isinstance(value, ast.Call) and _called(value) == "dict":
            names += (keyword.arg for keyword in value.keywords)
    return [name for name in dict.fromkeys(names) if isinstance(name, str)]


def _called(call: ast.Call) -> str | None:
    return _last_name(call.func)


def _last_name(node: ast.expr) -> str | None:
    return getattr(node, "attr", getattr(node, "id", None))


def _literal(node: ast.expr | None) -> Any:
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(node) if node else MISSING
        items = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(item, str | int | float | None) for item in items):
            return list(value) if isinstance(value, tuple) else value
    return MISSING
