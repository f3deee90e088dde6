"""Resolves each arm's trainable to its code, and refuses one that cannot work."""

import ast
import hashlib
import inspect
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import seedwise
from seedwise.errors import SpecError, suggest
from seedwise.orchestrator.execution.forms.programs import PYTHON, search_path
from seedwise.orchestrator.execution.forms.python import NEEDS_STEPS
from seedwise.orchestrator.provenance.code import (
    Code,
    import_path,
    installed_root,
    module_files,
    parse,
    scan,
    source_digest,
)
from seedwise.orchestrator.provenance.functions import function_code
from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm, Trainable

_PACKAGE_ROOT = Path(seedwise.__file__).parent.parent
_GPU_FRAMEWORKS = {
    *("torch", "lightning", "pytorch_lightning", "transformers", "accelerate"),
    *("jax", "flax", "tensorflow", "keras", "cupy"),
}


@dataclass(frozen=True)
class Target:
    trainable: Trainable  # with real paths, and a built-in's class in place of its name
    function: Callable[..., Any] | None
    digests: dict[str, str]  # of its code, by portable name
    files: dict[str, str]  # those of the user's files, by the path at which a worker finds them
    packages: frozenset[str]

    @property
    def can_use_gpu(self) -> bool:
        # What a program that is not Python uses cannot be read, and it must not lose the GPU.
        is_unknown = bool(self.trainable.command) and not self.packages
        return is_unknown or bool(self.packages & _GPU_FRAMEWORKS)


def resolve_targets(sweep: Sweep) -> dict[str, Target]:
    """By arm."""
    known: dict[str, Target] = {}
    for arm in sweep.spec.arms:
        if str(arm.trainable) not in known:
            known[str(arm.trainable)] = _resolve(sweep, arm)
    return {arm.key: known[str(arm.trainable)] for arm in sweep.spec.arms}


def _resolve(sweep: Sweep, arm: Arm) -> Target:
    trainable = Trainable(**sweep.stand_ins.real(arm.trainable.model_dump()))
    function = sweep.document.callables.get(trainable.target or "")
    digests = {}
    if builtin := builtin_of(arm):
        files = module_files(builtin.target.partition(":")[0], [_PACKAGE_ROOT])
        code = scan(files, [_PACKAGE_ROOT])
        ours = {str(file.relative_to(_PACKAGE_ROOT)): file for file in code.files}
        digests = {n: source_digest(f) or "" for n, f in ours.items() if "/trainables/" in n}
        return Target(Trainable(target=builtin.target), None, digests, {}, frozenset(code.packages))
    if function:
        if inspect.isclass(function) and arm.steps is None:
            raise sweep.document.error(("steps",), NEEDS_STEPS)
        text, code = function_code(function, sweep.folder)
        digests[str(arm.trainable)] = hashlib.sha256(text.encode()).hexdigest()[:16]
    elif trainable.command:
        code = _command_code(sweep, arm)
    else:
        code = _named_code(sweep, arm)
    paths = {}
    for file in sorted(code.files):
        is_inside = file.is_relative_to(sweep.folder)
        path = str(file.relative_to(sweep.folder) if is_inside else file)
        name = path if is_inside else sweep.stand_ins.name_of(str(file))
        if name in digests:  # two files outside the folder with one name
            name = f"{name} ({import_path(file)[1]})"
        digests[name] = paths[path] = source_digest(file) or ""
    return Target(trainable, function, digests, paths, frozenset(code.packages))


def _named_code(sweep: Sweep, arm: Arm) -> Code:
    def refuse(message: str) -> SpecError:
        return sweep.document.error(sweep.origins[arm.key].own("trainable"), message)

    target = sweep.stand_ins.local(arm.trainable.target)
    where, _, name = target.rpartition(":")
    if not where or not name:
        from seedwise.trainables.catalog import builtins

        if (file := target.rstrip(":")).endswith(".py"):
            raise refuse(f"name a function or class too, as in {file}:train.")
        cure = f"{suggest(target, builtins())} Your own code is named as in train.py:train."
        raise refuse(f"there is no built-in {target!r}. {cure}")
    roots = [sweep.folder]
    if where.endswith(".py"):
        files = [sweep.folder / where]
        if not files[0].is_file():
            raise refuse(f"there is no file {files[0]}. Give its path from the spec's folder.")
        roots = [files[0].parent, import_path(files[0])[0], *roots]
    elif not all(part.isidentifier() for part in where.split(".")):
        raise refuse(f"{where!r} is neither a .py file nor a module. Write it as train.py:train.")
    elif not (files := module_files(where, roots)):
        root = installed_root(where.partition(".")[0])
        if root is None:
            raise refuse(f"there is no module {where!r}. Install it, or put it beside the spec.")
        files = module_files(where, [root])
        if not files:
            return Code(packages={where.partition(".")[0]})
    tree = parse(files[-1])
    defined = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    if not _may_bind(tree, name.partition(".")[0]):
        cure = suggest(name, defined) if defined else "Define a function (params, seed) in it."
        raise refuse(f"{where} has no {name!r}. {cure}")
    if isinstance(defined.get(name), ast.ClassDef) and arm.steps is None:
        raise sweep.document.error(("steps",), NEEDS_STEPS)
    return scan(files, roots)


def _may_bind(tree: ast.Module, name: str) -> bool:
    return any(
        getattr(node, attribute, None) in (name, "*", "__getattr__", "globals")
        for node in ast.walk(tree)
        for attribute in ("name", "asname", "id")
    )


def _command_code(sweep: Sweep, arm: Arm) -> Code:
    def refuse(message: str) -> SpecError:
        return sweep.document.error(sweep.origins[arm.key].own("command"), message)

    program, *arguments = sweep.stand_ins.local(arm.trainable.command)
    path = sweep.folder / program
    found = shutil.which(path if "/" in program else program, path=search_path())
    if program not in PYTHON and "{" not in program and not found:
        if path.is_file():
            how = (
                f"[python, {program}]"
                if path.suffix == ".py"
                else f"./{program.removeprefix('./')}"
            )
            raise refuse(
                f"{program} cannot be run as it is. Write {how}; a program needs chmod +x."
            )
        cure = "Install it, or give its path as in ./run.sh."
        cure = "Put commas between the arguments." if " " in program else cure
        raise refuse(f"there is no program {program!r}. {cure}")
    is_installed = path.name.startswith("python") or str(path.parent) in search_path().split(":")
    files = [path] if found and "/" in program and not is_installed else []
    for before, word in zip([program, *arguments], arguments, strict=False):
        if before == "-m":
            files += module_files(f"{word}.__main__", [sweep.folder])
        elif word.endswith(".py") and not word.startswith("-") and not set(word) & set("{=\n"):
            if os.path.isfile(sweep.folder / word):  # noqa: PTH113  (Path raises for a long name)
                files.append(sweep.folder / word)
            elif before in PYTHON:
                raise refuse(
                    f"there is no file {sweep.folder / word}. Give its path from the spec's folder."
                )
    return scan(files, [*(file.parent for file in files), sweep.folder])
