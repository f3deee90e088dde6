"""Reads a Weights & Biases sweep file."""

import math
import re
from typing import Any

from seedwise.errors import suggest
from seedwise.search_spaces.importers import dimensions
from seedwise.search_spaces.importers.dimensions import UNKNOWN, number, span, tidy
from seedwise.search_spaces.importers.draft import Draft, ForeignError
from seedwise.search_spaces.space import KeyPath, Params, label

_METHODS = ("grid", "random", "bayes")
_CARRIED = ("method", "parameters", "program", "command", "metric", "early_terminate", "run_cap")
_PARAMETER_KEYS = ("distribution", "value", "values", "min", "max", "q", "mu", "sigma", "a", "b")
_QUANTISED = ("uniform", "log_uniform", "log_uniform_values", "normal", "log_normal", "beta")
_RANGES = (
    *("int_uniform", "inv_log_uniform", "inv_log_uniform_values"),
    *_QUANTISED,
    *(f"q_{name}" for name in _QUANTISED),
)
# Each macro for the parameters: our placeholder, and how it spells one more flag.
_ARGUMENTS = {
    "args": ("{flags:values}", "--{}="),
    "args_no_boolean_flags": ("{flags}", "--{}="),
    "args_no_hyphens": ("{flags:hydra}", "{}="),
    "args_append_hydra": ("{flags:+hydra}", "+{}="),
    "args_override_hydra": ("{flags:++hydra}", "++{}="),
    "args_json": ("{params_json}", None),
    "args_json_file": ("{params_file}", None),
}


def translate(file: Params, program: str | None, metric: str | None) -> Draft:
    draft = Draft()
    if (method := file.get("method")) not in _METHODS:
        raise ForeignError(("method",), f"is {label(method)}. {suggest(method, _METHODS)}")
    for key, value in file.items():
        if key in ("name", "description") and value:
            draft.spec[key] = re.sub(r"[/\\]", "-", str(value)) if key == "name" else str(value)
        elif key not in _CARRIED:
            draft.note((key,), "left out: a spec has no such key.")
    goal = _mapping(file.get("metric") or {}, ("metric",))
    dimensions.name_metric(draft, metric or goal.get("name"), "wandb.log")
    dimensions.set_goal(draft, goal.get("goal") if goal else "nothing", ("metric", "goal"))
    for key in goal.keys() - {"name", "goal"}:
        draft.note(("metric", key), "left out: a search ends when its budget is spent.")
    draft.spec["params"] = _group(file.get("parameters"), ("parameters",), (), method, draft)
    dimensions.take_seed(draft, _command(file, program, draft))
    _search(file, method, draft)
    return draft


def _mapping(value: Any, path: KeyPath) -> Params:
    if not isinstance(value, dict):
        raise ForeignError(path, f"should be a mapping, but is {label(value)}. Correct it.")
    return value


def _group(entries: Any, path: KeyPath, ours: KeyPath, method: str, draft: Draft) -> Params:
    params: Params = {}
    for name, entry in _mapping(entries, path).items():
        here = (*path, name)
        if "parameters" in _mapping(entry, here):
            nested = _group(
                entry["parameters"], (*here, "parameters"), (*ours, name), method, draft
            )
            params |= dimensions.group(nested, here, draft) if nested else {name: {}}
            continue
        for key in entry.keys() - set(_PARAMETER_KEYS):
            why = (
                "the search decides how often a value is tried" if key == "probabilities" else None
            )
            draft.note((*here, key), f"left out: {why or 'W&B has no such key'}.")
        params[name] = _parameter(entry, here, method, draft)
        if params[name] == UNKNOWN:
            draft.missing["params", *ours, name] = f"a dimension in place of {label(entry)}"
    return params


def _parameter(entry: Params, path: KeyPath, method: str, draft: Draft) -> Any:
    kind = entry.get("distribution")
    if "value" in entry and kind in (None, "constant"):
        return dimensions.constant(entry["value"])
    if "values" in entry and kind in (None, "categorical", "categorical_w_probabilities"):
        if not isinstance(entry["values"], list):
            raise ForeignError((*path, "values"), "should be a list. Write it as [a, b].")
        return dimensions.options(entry["values"], path, draft)
    if kind is None and {"min", "max"} <= entry.keys():
        kind = "int_uniform" if type(entry["min"]) is type(entry["max"]) is int else "uniform"
    if kind not in _RANGES or entry.keys() & {"value", "values"}:
        return dict(UNKNOWN)
    is_quantised = kind.startswith("q_")
    q = number(entry.get("q", 1), (*path, "q")) if is_quantised else None
    if "q" in entry and not is_quantised:
        draft.note((*path, "q"), f"left out: it has no effect on {kind}.")
    low, high = _bounds(kind.removeprefix("q_"), entry, path, draft)
    whole, log = kind == "int_uniform" or isinstance(q, int), "log" in kind
    if method == "grid":
        if kind not in ("int_uniform", "q_uniform"):
            raise ForeignError(
                path, f"a grid cannot take {kind}. List values, or search at random."
            )
        values = dimensions.counted(low, high + (q is None), q or 1, path)
        return dimensions.options(values, path, draft)
    if q is not None and q > 0 and low <= high:
        # W&B rounds to the nearest multiple of q, which may lie beyond the bounds.
        first, last = math.floor(tidy(low / q) + 0.5), math.ceil(tidy(high / q) - 0.5)
        if log and first == 0 and low > 0:
            first = 1
            draft.note(path, f"W&B could round to 0, but a logarithmic range begins at {q}.")
        low, high = tidy(first * q), tidy(max(first, last) * q)
    return span(low, high, path, whole=whole, log=log, step=q)


def _bounds(kind: str, entry: Params, path: KeyPath, draft: Draft) -> tuple[float, float]:
    if kind == "beta":
        draft.note(path, "a spec has no beta distribution, so this is uniform from 0 to 1.")
        return 0, 1
    if kind.endswith("normal"):
        mu = number(entry.get("mu", 0), (*path, "mu"))
        sigma = number(entry.get("sigma", 1), (*path, "sigma"))
        draft.note(path, f"a spec has no {kind} distribution, so this is the range mu ± 2 sigma.")
        low, high = tidy(mu - 2 * sigma), tidy(mu + 2 * sigma)
    else:
        low, high = (number(entry.get(end), (*path, end)) for end in ("min", "max"))
    if kind == "inv_log_uniform":
        low, high = -high, -low
    if kind not in ("log_uniform", "inv_log_uniform", "log_normal"):
        return low, high
    if max(abs(low), abs(high)) > 690:
        message = f"{kind} takes natural logarithms. For the values themselves, use {kind}_values."
        raise ForeignError(path, message)
    low, high = tidy(math.exp(low)), tidy(math.exp(high))
    if kind != "log_normal":
        draft.note(path, f"{kind} takes logarithms, so the range is {low:.4g} to {high:.4g}.")
    return low, high


def _command(file: Params, program: str | None, draft: Draft) -> str | None:
    """Returns how the command spells a flag."""
    written = file.get("command") or ["${interpreter}", "${program}", "${args}"]
    if not isinstance(written, list):
        raise ForeignError(("command",), "should be a list. Write one argument on each line.")
    used: list[str] = []

    def expand(macro: re.Match[str]) -> str:
        if (name := macro[1]) in _ARGUMENTS:
            used.append(name)
            return _ARGUMENTS[name][0]
        if name == "program":
            return dimensions.name_program(draft, program or file.get("program"))
        if name != "interpreter":
            draft.missing["command",] = f"a value for {macro[0]}, which seedwise does not fill in"
        return "python" if name == "interpreter" else macro[0]

    words = [re.sub(r"\$\{([^}]*)\}", expand, str(word)) for word in written if word != "${env}"]
    if written[0] == "${env}" and words and "=" in words[0]:
        words.insert(0, "env")  # it sets a variable
    if not used:
        used.append("args")
        words.append(_ARGUMENTS["args"][0])
        draft.note(("command",), "it passed no parameters, so {flags:values} was added.")
    draft.spec["command"] = words
    draft.note(("command",), "wandb.config is not filled. The program must read its arguments.")
    if used[0] not in ("args", "args_json", "args_json_file"):
        text = f"{_ARGUMENTS[used[0]][0]} spells lists, groups and null in its own way"
        draft.note(("command",), f"{text}: see docs/commands.md if you have any.")
    return _ARGUMENTS[used[0]][1]


def _search(file: Params, method: str, draft: Draft) -> None:
    if method == "grid":
        dimensions.make_grid(draft)
        for key in sorted(file.keys() & {"run_cap", "early_terminate"}):
            draft.note((key,), "left out: every cell of a grid is trained in full.")
        return
    if method == "random":
        draft.spec["sampler"] = "random"
        draft.comments["sampler",] = "remove this line for seedwise's own search"
    if "run_cap" in file:
        draft.spec["budget"] = {"runs": int(number(file["run_cap"], ("run_cap",)))}
    else:
        draft.spec["budget"] = {"runs": 20}
        draft.note(("run_cap",), "not stated, so the budget is the default of 20 runs.")
    path = ("early_terminate",)
    stopping = _mapping(file.get(path[0]) or {}, path)
    if not stopping:
        draft.note(path, "not stated, but seedwise stops runs that lag unless `early_stop: false`.")
        return
    known = {
        k: number(v, (*path, k))
        for k, v in stopping.items()
        if k in ("min_iter", "max_iter", "s", "eta")
    }
    first = known.get("min_iter", 1)
    if "min_iter" not in known and {"max_iter", "s"} <= known.keys():
        first = known["max_iter"] * max(known.get("eta", 3), 1) ** -abs(known["s"])
    draft.spec["min_steps"] = max(int(tidy(first)), 1)
    draft.note(path, "its first check became `min_steps`; seedwise chooses the later ones itself.")
