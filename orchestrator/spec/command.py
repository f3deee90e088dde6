"""A command's placeholders, and the checks that can be made before it is ever started."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence

from seedwise.errors import suggest
from seedwise.orchestrator.spec.arms import Origin
from seedwise.orchestrator.spec.model import Arm, Rules
from seedwise.orchestrator.spec.output import compiled
from seedwise.orchestrator.spec.portable import texts
from seedwise.search_spaces.space import Fixed, Parameter, flatten

# Either {{name}}, which stands for the text {name}, or {name} and {name:style}. Other braces, as
# in JSON, awk or ${VARIABLE}, are text.
PLACEHOLDER = re.compile(
    r"\{(?P<escaped>\{[^{}\s]+\})\}"
    r"|(?<!\$)\{(?P<name>\+{0,2}[^\W\d][\w./@-]*|flags:[^{}\s]*)\}"
)
FLAGS = ("flags", "flags:values", "flags:hydra", "flags:+hydra", "flags:++hydra")
ALL_PARAMS = (*FLAGS, "params_json", "params_file")
RESERVED = ("seed", "steps", "run", "checkpoint_dir", "metrics_file", *ALL_PARAMS)
_SHELL_WORDS = ("|", "||", "&&", ">", ">>", "<", "2>&1")


def placeholders(words: Iterable[str]) -> Iterator[str]:
    return (
        found["name"] for word in words for found in PLACEHOLDER.finditer(word) if found["name"]
    )


def check_commands(arms: Sequence[Arm], origins: dict[str, Origin], rules: Rules) -> None:
    commands = [(arm, origins[arm.key]) for arm in arms if arm.trainable.command]
    document = origins[arms[0].key].document
    if not commands and document.has(("output",)):
        raise document.error(("output",), "only a command has one. Remove it.")
    known = {name for arm, _ in commands for p in arm.space.parameters for name in _names(p)}
    used = {name for arm in arms for name in _used(arm)} if commands else set()
    for command, (arm, origin) in {arm.trainable.command: (arm, o) for arm, o in commands}.items():
        _check_words(command or (), origin, known)
        _check_output(arm, origin, rules)
    for arm, origin in commands:
        _check_parameters(arm, origin, used)


def _check_words(command: Sequence[str], origin: Origin, known: set[str]) -> None:
    document, place = origin.document, origin.own("command")
    for index, word in enumerate(command):
        if "\0" in word:
            raise document.error((*place, index), "an argument cannot hold a NUL. Remove it.")
        if word in _SHELL_WORDS:
            message = f"no shell runs a command, so {word} is passed on as an argument."
            warnings.warn(str(document.error((*place, index), message)), stacklevel=1)
        for name in placeholders([word]):
            if name in FLAGS and word != f"{{{name}}}":
                message = f"{{{name}}} stands for several arguments. Make it an item of its own."
                raise document.error((*place, index), message)
            if name not in known and name not in RESERVED:
                cure = suggest(name, [*sorted(known), *RESERVED])
                message = f"there is no parameter {name!r}. {cure} For text, write {{{{{name}}}}}."
                raise document.error((*place, index), message)


def _check_parameters(arm: Arm, origin: Origin, used: set[str]) -> None:
    document = origin.document
    named, own = set(placeholders(arm.trainable.command or ())), set(_used(arm))
    for parameter in arm.space.parameters:
        name, domain = _dotted(parameter), parameter.domain
        is_clash = name == "seed" or (name in RESERVED and name in named)
        if is_clash and domain != Fixed(value=f"{{{name}}}"):
            cure = "List seeds under `seeds`." if name == "seed" else "Rename the parameter."
            message = f"{{{name}}} is filled in by seedwise. {cure}"
            raise document.error(origin.place(parameter.path), message)
        # A constant may be there for another variant's command.
        if name not in (used if isinstance(domain, Fixed) else own):
            message = f'the command never gets it. Add "--{name}={{{name}}}" or "{{flags}}" to it.'
            raise document.error(origin.place(parameter.path), message)
    values = [dict(parameter.domain) for parameter in arm.space.parameters]
    if not any("{seed}" in text for _, text in texts([arm.trainable.command, values])):
        message = 'it gets no "{seed}", so its runs cannot be repeated, and may all be the same.'
        warnings.warn(str(document.error(origin.own("command"), message)), stacklevel=1)


def _check_output(arm: Arm, origin: Origin, rules: Rules) -> None:
    document, output = origin.document, arm.trainable.output
    if regex := output.get("regex"):
        names = list(compiled(regex).groupindex if isinstance(regex, str) else regex)
        for name in filter(None, (rules.metric, rules.test_metric)):
            if name not in names:
                message = f"it reads {', '.join(names)}, but not {name!r}. Write one pattern for"
                example = f"each metric, as in {{{name}: '{name}: {{number}}'}}."
                raise document.error(("output", "regex"), f"{message} {example}")
    is_given = "metrics_file" in placeholders(arm.trainable.command or ())
    if "file" not in output:
        if is_given:
            message = "{metrics_file} needs a name. Add 'output: {file: metrics.json}'."
            raise document.error(origin.own("command"), message)
        return
    inside = set(placeholders([output["file"]]))
    if unknown := sorted(inside - {"seed", "run", "checkpoint_dir"}):
        message = f"{{{unknown[0]}}} does not work here. Use {{run}} or {{checkpoint_dir}}."
        raise document.error(("output", "file"), message)
    is_own = inside & {"run", "checkpoint_dir"}
    if not is_own and (not is_given or "/" in output["file"]):
        message = (
            "runs would overwrite each other's file. Give just a name here and pass "
            '"{metrics_file}" to the command, or put {run} or {checkpoint_dir} in the path.'
        )
        raise document.error(("output", "file"), message)


def _used(arm: Arm) -> Iterator[str]:
    """The parameters that reach the arm's trainable, or that decide whether others do."""
    named = set(placeholders(arm.trainable.command or ()))
    gets_all = not arm.trainable.command or not named.isdisjoint(ALL_PARAMS)
    for parameter in arm.space.parameters:
        if gets_all or not named.isdisjoint(_names(parameter)):
            yield _dotted(parameter)
            yield from (".".join(condition.path) for condition in parameter.when)


def _dotted(parameter: Parameter) -> str:
    return ".".join(parameter.path)


def _names(parameter: Parameter) -> Iterator[str]:
    """The parameter, the groups that it is in, and the keys of mappings that it can be."""
    yield from (".".join(parameter.path[:depth]) for depth in range(1, len(parameter.path) + 1))
    domain = dict(parameter.domain)
    for option in domain.get("options", [domain.get("value")]):
        if isinstance(option, dict):
            yield from (f"{_dotted(parameter)}.{key}" for key in flatten(option))
