"""The spec's `output`: where a command's metrics are found."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from seedwise.search_spaces.space import Frozen, Params

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b)"
FILE_KINDS = (".json", ".jsonl", ".csv", ".tsv")


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern.replace("{number}", f"({NUMBER})"))
    except (re.error, OverflowError, RecursionError) as error:
        reason = getattr(error, "msg", error)
        raise ValueError(f"{pattern!r} is no regular expression: {reason}. Correct it") from None


def _patterns(value: Any) -> Any:
    for pattern in value.values() if isinstance(value, dict) else [value] * (value is not None):
        if not isinstance(pattern, str):
            raise ValueError("write a pattern in single quotes, or one for each metric by name")
        found = compiled(pattern)
        if found.groups != 1 and (isinstance(value, dict) or not found.groupindex):
            raise ValueError(
                f"{pattern!r} has {found.groups} groups. Mark the one number to read, as in "
                "'accuracy: {number}', and write other groups as (?:...)"
            )
    return value


class Output(Frozen):
    """With neither key, the command prints one JSON object for each step."""

    regex: Annotated[
        str | dict[str, str] | None,
        BeforeValidator(_patterns),
        Field(description="Such as 'accuracy: {number}', or one pattern for each metric by name."),
    ] = None
    file: Annotated[
        str | None,
        Field(description="A .json, .jsonl, .csv or .tsv file that the command writes."),
    ] = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.regex and self.file:
            raise ValueError("there is both a regex and a file. Keep one")
        if self.file is not None and PurePosixPath(self.file).suffix.lower() not in FILE_KINDS:
            raise ValueError(f"the file's name must end in one of {', '.join(FILE_KINDS)}")
        return self

    def stored(self, metric: str) -> Params:
        """As part of a run's identity, which must say what name a lone group has."""
        if isinstance(self.regex, str) and not compiled(self.regex).groupindex:
            return {"regex": {metric: self.regex}}
        return self.model_dump(exclude_defaults=True)
