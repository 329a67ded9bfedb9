"""The one exception that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import SupportsInt


class InputError(ValueError):
    """A file or a setting cannot be used. The message names the cause and the remedy."""


def name_classes(class_names: Sequence[str], classes: Iterable[SupportsInt]) -> str:
    """Name some classes within a sentence.

    >>> name_classes(["cat", "dog", "frog"], [0, 2])
    "classes 'cat' and 'frog'"
    """
    names = [repr(class_names[int(k)]) for k in classes]
    if len(names) == 1:
        return f"class {names[0]}"
    if len(names) > 6:
        names[5:] = [f"{len(names) - 5} more"]
    return f"classes {', '.join(names[:-1])} and {names[-1]}"


def whole_number(what: str, value: object, least: int, most: int) -> int:
    """Return `value` if it is a whole number in the range; `what` starts the message if not."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{what} is {value!r}. Give a whole number from {least:,} to {most:,}.")
    return int(value)


def number_within(what: str, value: object, least: float, most: float) -> None:
    """Refuse anything but a number in the range; `what` starts the message."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{what} is {value!r}. Give a number from {least:g} to {most:g}.")
