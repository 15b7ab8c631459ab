"""The account of what a reader decided and left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gsmodels.text.messages import a_few, counted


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
            self.note(f"{sentence.format(counted(len(names), noun))} ({a_few(names)}).")

    def drop(self, reason: str, samples: Iterable[str]) -> None:
        if samples := list(samples):
            self.dropped.append((reason[0].upper() + reason[1:], len(samples)))
            self.note_each("Left out {}: " + reason, "sample", samples)
