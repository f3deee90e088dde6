"""The errors that seedwise explains to its user. Anything else is a bug and keeps its traceback."""

import difflib
from collections.abc import Iterable


class SeedwiseError(Exception):
    """A problem with one message that says where it is, what was found and what to do."""

    exit_status = 1


class UsageError(SeedwiseError):
    """A call or an input that cannot work as given."""

    exit_status = 2


class SpecError(UsageError):
    """A fault in a spec."""


class DataError(UsageError):
    """A missing or damaged data file."""


class StoreError(SeedwiseError):
    """A store that cannot be read or written."""


class SweepError(SeedwiseError):
    """A sweep that stopped because its runs fail."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The cure for an unknown name, as a sentence: the nearest known name, or else all of them."""
    names = list(known)
    close = difflib.get_close_matches(str(word), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(names)}."


def not_boolean(value: object) -> object:
    """For number fields, as pydantic would read true as 1."""
    if isinstance(value, bool):
        raise ValueError("write a number, not true or false")
    return value
