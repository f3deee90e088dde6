"""Fills a command's placeholders. A value is never split, joined or read again for placeholders."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from seedwise.orchestrator.spec.command import FLAGS, PLACEHOLDER, placeholders
from seedwise.orchestrator.spec.portable import at_home
from seedwise.search_spaces.space import Params, flatten, label

# What seedwise fills in, by name. Each is made only if it is asked for.
Given = Mapping[str, Callable[[], object]]
_BARE_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")


def arguments(command: Sequence[str], params: Params, given: Given) -> list[str]:
    values = dict(_by_name(params))
    named = set(placeholders(command))
    words: list[str] = []
    for before, word in zip(["", *command], command, strict=False):
        names = list(placeholders([word]))
        alone = names[0] if names and word == f"{{{names[0]}}}" else None
        if alone in FLAGS:
            words += flags(_without(params, named), alone.partition(":")[2])
        elif any(name not in values and name not in given for name in names):
            # This config lacks the parameter, so the program's own default holds.
            if alone and _BARE_FLAG.fullmatch(before):
                words.pop()
        elif alone and alone not in given and isinstance(values[alone], list):
            words += map(label, values[alone])
        else:
            words.append(filled(word, values, given))
    return words


def filled(word: str, values: Params, given: Given) -> str:
    def value(found: re.Match[str]) -> str:
        name = found["name"]
        return found["escaped"] or label(given[name]() if name in given else values[name])

    flag, equals, rest = word.partition("=")
    return PLACEHOLDER.sub(value, at_home(flag) + equals + at_home(rest))


def flags(params: Params, style: str) -> Iterator[str]:
    if style == "values":  # as W&B's ${args}
        yield from (f"--{name}={value}" for name, value in params.items())
        return
    for name, value in flatten(params).items():
        if style:
            yield f"{style.removesuffix('hydra')}{name}={_for_hydra(value)}"
        elif value is True:
            yield f"--{name}"
        elif isinstance(value, list):
            yield from (f"--{name}", *map(label, value))
        elif value is not None and value is not False:
            yield f"--{name}={label(value)}"


def _for_hydra(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_for_hydra, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_for_hydra(item)}' for key, item in value.items())}}}"
    if not isinstance(value, str):
        return label(value)
    is_word = value.lower() not in ("true", "false", "null", "inf", "nan")
    if is_word and re.fullmatch(r"[A-Za-z_/][\w./-]*", value, re.ASCII):
        return value
    # In Hydra's quotes, backslashes need doubling only before a quote.
    doubled = re.sub(r"(\\+)(?='|\Z)", r"\1\1", value)
    return "'" + doubled.replace("'", "\\'") + "'"


def _by_name(params: Params, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in params.items():
        yield prefix + key, value
        if isinstance(value, dict):
            yield from _by_name(value, f"{prefix}{key}.")


def _without(params: Params, named: set[str], prefix: str = "") -> Params:
    left = {}
    for key, value in params.items():
        is_group = isinstance(value, dict) and value
        rest = _without(value, named, f"{prefix}{key}.") if is_group else value
        if prefix + key not in named and (rest or not is_group):
            left[key] = rest
    return left
