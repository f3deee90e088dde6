"""Drafts a first spec for a script or a function: its defaults against a tuned variant."""

import ast
import os
import re
from pathlib import Path
from typing import Any

from seedwise.errors import UsageError, suggest
from seedwise.orchestrator.authoring import inputs
from seedwise.orchestrator.authoring.inputs import Definition, Input
from seedwise.orchestrator.provenance.code import parse
from seedwise.search_spaces.importers.dimensions import SEED, UNKNOWN, tidy
from seedwise.search_spaces.importers.draft import Draft
from seedwise.search_spaces.space import MISSING, Params

_STEPS = re.compile(r"((n|num|max)[-_])?(train[-_])?epochs")
_FOLDER = re.compile(r"(checkpoints?|ckpt|save|out|output)[-_](dir|folder)")
_SCALE = re.compile(r"(.*[-_.])?(lr|learning[-_]rate|weight[-_]decay|wd|l1|l2|alpha|C)")
_DROPOUT = re.compile(r"(.*[-_.])?drop(out)?([-_](p|rate|prob))?")
_NOT_TUNED = re.compile(r".*(device|data|log|mode$|split|task|backend|verbos|precision).*")
_NO_SCORE = re.compile(r"(?i)(.*[-_/])?(epoch|step|iter|iteration|lr|time|seconds|seed)")
_HIGHER = re.compile(r"(?i)acc|score|auc|f1|r2|reward|return|bleu|rouge|iou|precision|recall|map")
_LOWER = re.compile(r"(?i)loss|err|mse|mae|perplexity|ppl|nll|wer$|cer$")


def starter(target: str, folder: Path) -> Draft:
    """`target` is train.py or train.py:name, and `folder` is where the spec will be."""
    where, colon, name = target.rpartition(".py:")
    path = Path(f"{where}.py" if colon else target).expanduser()
    if path.suffix != ".py" or not path.is_file():
        raise UsageError(f"{path} is not a Python file. Give one, as in train.py or train.py:fit.")
    tree, draft = parse(path), Draft()
    relative = os.path.relpath(path, folder)
    code: ast.AST = tree
    if colon or not (found := inputs.script_inputs(tree)):
        code, signature = _definition(tree, path, name if colon else None)
        draft.spec["trainable"] = f"{relative}:{code.name}"
        found = inputs.function_inputs(code, signature)
        if isinstance(code, ast.ClassDef):
            draft.spec["steps"] = 10
            draft.comments["steps",] = "how often step() is called"
        if not inputs.takes_params(signature):
            _require_seed(found, draft)
        _fill([entry for entry in found if entry.name != "seed"], draft)
    else:
        _require_seed(found, draft)
        _fill(found, draft)
        draft.spec["command"] = ["python", relative, *_arguments(found, draft)]
    _metric(inputs.reported_names(code), draft)
    draft.spec = {key: value for key, value in draft.spec.items() if value != {}}
    return draft


def _definition(tree: ast.Module, path: Path, name: str | None) -> tuple[Definition, ast.arguments]:
    defined = {
        node.name: (node, signature)
        for node in tree.body
        if isinstance(node, Definition) and (signature := inputs.signature_of(node))
    }
    if name is None:
        fitting = [n for n, (_, signature) in defined.items() if inputs.takes_params(signature)]
        usual = [
            n for n in fitting or defined if n.lower() in ("train", "objective", "fit", "main")
        ]
        name = next(iter(usual or fitting or list(defined) * (len(defined) == 1)), None)
    if name is None:
        message = f"{path} has no argparse or click arguments, and no plain training function."
        raise UsageError(f"{message} Name a function in it, as in {path}:train.")
    if name not in defined:
        cure = suggest(name, defined) if defined else "Define one."
        raise UsageError(f"{path} has no function, or class with step(), named {name!r}. {cure}")
    return defined[name]


def _require_seed(found: list[Input], draft: Draft) -> None:
    if not any(SEED.fullmatch(entry.name) for entry in found):
        draft.note(("seeds",), "it takes no seed. If it sets one itself, make that an argument.")


def _fill(found: list[Input], draft: Draft) -> None:
    params: Params = {}
    tuned: Params = {}
    seed = min((e.name for e in found if SEED.fullmatch(e.name)), key=len, default=None)
    for entry in found:
        name, default = entry.name, entry.default
        if name == seed:
            params[name] = "{seed}"
        elif _STEPS.fullmatch(name) and type(default) is int and default > 0:
            draft.spec["steps"], params[name] = default, "{steps}"
        elif _FOLDER.fullmatch(name):
            params[name] = "{checkpoint_dir}"
        elif dimension := _dimension(entry):
            tuned[name] = dimension
            if default not in (MISSING, None) or entry.is_required:
                params[name] = entry.choices[0] if default in (MISSING, None) else default
        elif entry.is_required:
            params[name] = dict(UNKNOWN)
            draft.missing["params", name] = "a value, or a range such as {uniform: [0, 1]}"
        elif entry.is_switch:
            params[name] = False
        elif type(default) in (int, float):
            params[name] = default
    draft.spec["params"] = params
    if tuned:
        draft.spec |= {"budget": {"runs": 10}, "variants": {"default": {}, "tuned": tuned}}
        draft.note(("variants", "tuned"), "the ranges are guesses around the defaults. Edit them.")
    else:
        draft.note(("params",), "nothing is searched yet. Give one a range, or add `variants`.")


def _dimension(entry: Input) -> Any:
    default = entry.default
    if len(set(entry.choices)) > 1 and not _NOT_TUNED.fullmatch(entry.name):
        return {"choice": list(dict.fromkeys(entry.choices))}
    if type(default) is float and default > 0 and _SCALE.fullmatch(entry.name):
        return {"loguniform": [tidy(default / 10), tidy(default * 10)]}
    if type(default) is float and _DROPOUT.fullmatch(entry.name):
        return {"uniform": [0.0, max(0.5, default)]}
    return None


def _arguments(found: list[Input], draft: Draft) -> list[str]:
    """What "{flags}" would spell wrongly is named, and what seedwise fills in moves here."""
    params, tuned = draft.spec["params"], draft.spec.get("variants", {}).get("tuned", {})
    words, has_flags = [], False
    for entry in (entry for entry in found if entry.name in params | tuned):
        value = f"{{{entry.name}}}"
        if params.get(entry.name) in ("{seed}", "{steps}", "{checkpoint_dir}"):
            value = params.pop(entry.name)
        elif entry.flag == f"--{entry.name}":
            has_flags = True
            continue
        elif entry.is_switch:
            del params[entry.name]
            continue
        if entry.flag and entry.flag.startswith("--"):
            words.append(f"{entry.flag}={value}")
        else:
            words += [entry.flag, value] if entry.flag else [value]
    return [*words, "{flags}"] if has_flags else words


def _metric(names: list[str], draft: Draft) -> None:
    scores = [name for name in names if not _NO_SCORE.fullmatch(name)]
    scores.sort(
        key=lambda name: (
            "test" in name.lower(),
            not re.search(r"(?i)val|dev", name),
            "train" in name.lower(),
            not _HIGHER.search(name),
        )
    )
    metric = draft.spec["metric"] = next(iter(scores), None)
    goal = "minimize" if _LOWER.search(metric or "") else "maximize"
    draft.spec["goal"] = (
        goal if _LOWER.search(metric or "") or _HIGHER.search(metric or "") else None
    )
    if metric is None:
        how = 'print(json.dumps({"accuracy": value}))' if "command" in draft.spec else "a return"
        draft.missing["metric",] = f"a name for the score that it reports through {how}"
    if draft.spec["goal"] is None:
        draft.missing["goal",] = "maximize or minimize"
    else:
        draft.note(("metric",), f"to {goal} {metric} is a guess from the names in the code.")
    if metric and (twin := re.sub(r"e?val(id(ation)?)?|dev", "test", metric)) in scores[1:]:
        draft.spec["test_metric"] = twin
