"""The account of what a reader decided and left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A cell or a name as a message shows it: short, and without control characters."""
    text = str(text)
    return repr(text if len(text) <= 50 else text[:47] + "...")


def some(names: Iterable[object], most: int = 3) -> str:
    """The first few names, for a message."""
    first = [quoted(name) for name in islice(names, most + 1)]
    return ", ".join(first[:most] + ["..."] * (len(first) > most))


@dataclass
class Ledger:
    """Collects `Cohort.notes`, and the number of samples that each reason dropped."""

    notes: list[str] = field(default_factory=list)
    dropped: list[tuple[str, int]] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def note_each(self, sentence: str, noun: str, names: Iterable[object]) -> None:
        """Note a rule with the count (at `{}`) and the first names that it applied to, if any."""
        if names := sorted(map(str, names)):
            self.note(f"{sentence.format(counted(len(names), noun))} ({some(names)}).")

    def drop(self, reason: str, samples: Iterable[str]) -> None:
        if samples := list(samples):
            self.dropped.append((reason[0].upper() + reason[1:], len(samples)))
            self.note_each("Left out {}: " + reason, "sample", samples)
