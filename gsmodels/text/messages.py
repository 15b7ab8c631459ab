"""Counts and names as a message shows them."""

from collections.abc import Iterable
from itertools import islice


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A cell or a name as a message shows it: short, and without control characters."""
    text = str(text)
    return repr(text if len(text) <= 50 else text[:47] + "...")


def a_few(names: Iterable[object], most: int = 3) -> str:
    """The first few names, for a message."""
    first = [quoted(name) for name in islice(names, most + 1)]
    return ", ".join(first[:most] + ["..."] * (len(first) > most))
