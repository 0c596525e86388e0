"""The errors that users see, and the wording that they share."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the remedy.

    Examples
    --------
    >>> from relpipe import Dataset, InputError
    >>> try:
    ...     Dataset.from_network({"id": [1, 1]})
    ... except InputError as error:
    ...     print(str(error).split(". ")[0])
    column 'id' of the table of 'person' repeats the id 1
    """


class UnknownNameError(InputError):
    """A column, item, key or method does not exist."""


class LimitError(InputError):
    """The input is past a stated limit."""


def examples(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values."""
    shown: list[str] = []
    for value in values:
        if len(shown) == most:
            return ", ".join(shown) + ", ..."
        shown.append(repr(value))
    return ", ".join(shown)


def counted(count: float, singular: str, plural: str) -> str:
    """The count, and the words that agree with it."""
    return f"{count:,} {singular if count == 1 else plural}"


def unknown(kind: str, name: object, known: Iterable[str]) -> UnknownNameError:
    """Make the error for an unknown name, with the nearest known one."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name), known, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {examples(known, 20) or 'none'}."
    return UnknownNameError(f"unknown {kind} {name!r}. {advice}")


def find_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the known name that is meant. Letter case matters only where it tells two names apart."""
    known = list(known)
    if name in known:
        return name
    matches = [candidate for candidate in known if candidate.casefold() == str(name).casefold()]
    if len(matches) != 1:
        raise unknown(kind, name, known)
    return matches[0]


def choose(kind: str, name: str, table: Mapping[str, T]) -> T:
    """Look a name up in a table of methods."""
    return table[find_name(kind, name, table)]
