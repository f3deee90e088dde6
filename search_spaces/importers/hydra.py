"""Reads the settings of Hydra's Optuna sweeper, or of its basic one."""

import re
from typing import Any

from seedwise.errors import suggest
from seedwise.search_spaces.importers import dimensions
from seedwise.search_spaces.importers.dimensions import UNKNOWN, number
from seedwise.search_spaces.importers.draft import Draft, ForeignError
from seedwise.search_spaces.importers.hydra_sweeps import dimension
from seedwise.search_spaces.space import MISSING, KeyPath, Params, label, look_up

SWEEPER = ("hydra", "sweeper")
_OPTUNA_KEYS = {"direction", "n_trials", "sampler", "search_space", "study_name"}
_CARRIED = {"_target_", "params", *_OPTUNA_KEYS}
_SAMPLERS = ("gp", "random", "qmc", "cmaes", "nsgaii", "nsgaiii")
_TYPES = ("int", "float", "categorical")


def translate(file: Params, program: str | None, metric: str | None) -> Draft:
    draft = Draft()
    sweeper = _resolved(file["hydra"].get("sweeper"), file)
    if not isinstance(sweeper, dict) or not (sweeper.get("params") or sweeper.get("search_space")):
        raise ForeignError(SWEEPER, "it has no `params`. Give the file that lists what is swept.")
    chosen = _defaults(file, draft)
    sampler = _sampler(sweeper, chosen, draft)
    for key in file:
        if key not in ("defaults", "hydra", "optimized_metric"):
            draft.note((key,), "left out. If the runs need it, add it to params.")
    for key, value in sweeper.items():
        if key not in _CARRIED and value is not None:
            why = "seedwise cannot run it" if key == "custom_search_space" else "it is Hydra's own"
            draft.note((*SWEEPER, key), f"left out: {why}.")
    if isinstance(name := sweeper.get("study_name"), str) and re.fullmatch(r"\w[\w .-]*", name):
        draft.spec["name"] = name
    elif name is not None:
        draft.note((*SWEEPER, "study_name"), "left out: the sweep is named after its spec file.")

    draft.spec["command"] = ["python", dimensions.name_program(draft, program), "{flags:hydra}"]
    dimensions.name_metric(draft, metric or file.get("optimized_metric"), "a return value")
    if isinstance(goal := sweeper.get("direction"), list):
        if len(goal) > 1:
            draft.note((*SWEEPER, "direction"), "a spec has one objective, so this is the first.")
        goal = next(iter(goal), None)
    dimensions.set_goal(draft, goal, (*SWEEPER, "direction"))
    draft.spec["params"] = _params(sweeper, draft, is_grid=sampler == "grid")
    dimensions.take_seed(draft, "{}=")
    if sampler == "grid":
        dimensions.make_grid(draft)
    elif type(trials := sweeper.get("n_trials", 20)) is int:
        draft.spec["budget"] = {"runs": trials}
    else:
        draft.spec["budget"] = {"runs": None}
        draft.missing["budget",] = f"a number of runs in place of {label(trials)}"
    return draft


def _resolved(value: Any, file: Params) -> Any:
    """With the references to plain values of this same file filled in."""
    if isinstance(value, dict):
        return {key: _resolved(item, file) for key, item in value.items()}
    if not isinstance(value, str):
        return value

    def target(reference: re.Match[str]) -> Any:
        found = look_up(file, tuple(reference[1].split(".")))
        is_plain = found is not MISSING and isinstance(found, str | int | float)
        return found if is_plain and len(str(found)) < 200 else reference[0]

    pattern = re.compile(r"\$\{([\w.]+)\}")
    whole = pattern.fullmatch(value)
    return target(whole) if whole else pattern.sub(lambda found: label(target(found)), value)


def _defaults(file: Params, draft: Draft) -> dict[str, str]:
    """What the `defaults` list picks for the sweeper and its sampler."""
    chosen = {}
    for entry in file["defaults"] if isinstance(file.get("defaults"), list) else ():
        key, value = next(iter(entry.items())) if isinstance(entry, dict) and entry else (entry, "")
        if found := re.search(r"hydra/(?:sweeper/)?(sweeper|sampler)$", str(key)):
            chosen[found[1]] = str(value)
        elif key != "_self_":
            draft.note(("defaults",), f"{label(entry)} is not read. Add what it sets by hand.")
    return chosen


def _sampler(sweeper: Params, chosen: dict[str, str], draft: Draft) -> str:
    kind = str(sweeper.get("_target_") or chosen.get("sweeper", "")).lower()
    if kind and "optuna" not in kind and "basic" not in kind:
        raise ForeignError(SWEEPER, f"{kind} cannot be imported. Use a file of the Optuna sweeper.")
    if not kind and not sweeper.keys() & _OPTUNA_KEYS and "interval(" not in str(sweeper):
        draft.note(SWEEPER, "nothing names Optuna, so this is read as Hydra's basic grid.")
        return "grid"
    if "basic" in kind:
        return "grid"
    path = (*SWEEPER, "sampler")
    options = dict(sweeper["sampler"]) if isinstance(sweeper.get("sampler"), dict) else {}
    named = options.pop("_target_", None) or chosen.get("sampler", "tpe")
    name = str(named).rpartition(".")[2].lower().removesuffix("sampler")
    if name in _SAMPLERS:
        draft.spec["sampler"] = name
    elif name != "grid":
        cure = " Add `sampler: tpe` to keep it." * (name == "tpe")
        draft.note(path, f"seedwise's own search takes the place of {name}.{cure}")
    if type(options.get("seed")) is int and options["seed"] >= 0:
        draft.spec["search_seed"] = options.pop("seed")
    if left := [key for key, value in options.items() if value is not None]:
        draft.note(path, f"left out: {', '.join(left)}.")
    return name


def _params(sweeper: Params, draft: Draft, *, is_grid: bool) -> Params:
    params = {}
    for block in ("search_space", "params"):
        if not isinstance(entries := sweeper.get(block) or {}, dict):
            raise ForeignError((*SWEEPER, block), "should be a mapping. Write 'name: sweep' lines.")
        for name, entry in entries.items():
            path = (*SWEEPER, block, name)
            if block == "search_space":
                params[name] = _older(entry, path, draft)
            elif not isinstance(entry, str):
                params[name] = dimensions.constant(entry)
            else:
                try:
                    params[name] = dimension(entry, path, draft, is_grid=is_grid)
                except ValueError as error:
                    params[name] = dict(UNKNOWN)
                    draft.missing["params", name] = f"a dimension in place of {entry}, as {error}"
    return params


def _older(entry: Any, path: KeyPath, draft: Draft) -> Any:
    kind = str(entry.get("type")).lower() if isinstance(entry, dict) else None
    if kind not in _TYPES:
        raise ForeignError(path, f"its type is {kind}. {suggest(kind, _TYPES)}")
    if kind == "categorical":
        if not isinstance(entry.get("choices"), list):
            raise ForeignError(path, "it has no `choices`. List them.")
        return dimensions.options(entry["choices"], path, draft)
    low, high = (number(entry.get(end), (*path, end)) for end in ("low", "high"))
    log, step = entry.get("log") is True, entry.get("step")
    if log and step is not None:
        draft.note((*path, "step"), "left out: the sweeper ignores it on a logarithmic range.")
    step = None if log or step is None else number(step, (*path, "step"))
    return dimensions.span(low, high, path, whole=kind == "int", log=log, step=step)
