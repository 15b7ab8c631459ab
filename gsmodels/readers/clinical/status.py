"""What the values of a status column mean."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from gsmodels.errors import InputError
from gsmodels.readers.clinical.outcome_names import DEATH_ENDPOINTS, marks_the_event
from gsmodels.text.cells import is_missing, level_key
from gsmodels.text.messages import a_few

Meaning = Literal["death", "other death", "relapse", "event", "alive", "censored"]
_PLAIN_DEATH = "dead|deceased|died|death|expired"
_RELAPSE = "recurred|recurrence|relapsed?|progressed|progression|recurred/progressed"
# Words say what happened whatever their column is called. The first pattern that fits counts.
_WORDS: dict[str, Meaning] = {
    rf"(?:{_PLAIN_DEATH})\b.*\b(?:other|unrelated|free|without|not|non|no)\b.*|doc": "other death",
    rf"(?:{_PLAIN_DEATH})(?:[ ,]+(?:of|from|with|due)\b.*)?|dod": "death",
    _RELAPSE: "relapse",
    "event": "event",
    "alive or dead tumou?r free": "censored",
    r"(?:alive|living)(?:[ ,]+(?:with|without|no|and|disease|tumou?r)\b.*)?|ned|awd": "alive",
    rf"censored|lost(?: to follow.?up)?|ltfu|disease ?free|not? (?:event|{_RELAPSE})": "censored",
}
_MARKS = dict.fromkeys(["1", "true", "t", "yes", "y"], True) | dict.fromkeys(
    ["0", "false", "f", "no", "n"], False
)
NO_EVENT = ("alive", "censored")


@dataclass(frozen=True)
class StatedCodes:
    """The values of --event-value and of --censored-value."""

    event: Sequence[str] = ()
    censored: Sequence[str] = ()


def level_of(text: str) -> str:
    key = level_key(text)
    return f"{float(key):g}" if re.fullmatch(r"\d+\.?\d*e[-+]?\d+", key) else key


def _word(level: str) -> Meaning | None:
    word = level.rpartition(":")[2].strip()  # cBioPortal's 1:DECEASED
    return next((meaning for pattern, meaning in _WORDS.items() if re.fullmatch(pattern, word)), None)


def _legend(name: str) -> dict[str, Meaning]:
    """The codes that a heading explains, as in `Censor (alive=0; dead=1)`."""
    legend: dict[str, Meaning] = {}
    for part in re.split(r"[;,()\[\]]", name):
        sides = [level_of(side) for side in re.split("[=:]", part)]
        for code, word in (sides, sides[::-1]) if len(sides) == 2 else ():
            if meaning := _word(word):
                legend[code] = meaning
    return legend


def stated_meanings(name: str, levels: Iterable[str]) -> dict[str, Meaning | None]:
    """What each level says in words, its own or the heading's."""
    legend = _legend(name)
    meanings = {level: legend.get(level) or _word(level) for level in levels}
    if len(legend) == 1 and len(meanings) == 2 and legend.keys() < meanings.keys():
        (other,), (said,) = meanings.keys() - legend.keys(), legend.values()
        meanings[other] = meanings[other] or ("event" if said in NO_EVENT else "censored")
    return meanings


def meanings_of(name: str, levels: Iterable[str]) -> dict[str, Meaning | None]:
    """The stated meanings, and those of 1 and 0 or yes and no where the name settles their direction."""
    meanings = stated_meanings(name, levels)
    if marks_the_event(name):
        # A yes under `survival status` may well mean that the patient survived.
        doubtful = re.search("surviv|vital", name.lower()) and not re.search("event|de[a]", name.lower())
        for level, meaning in meanings.items():
            mark = level.partition(":")[0].strip()
            if meaning is None and mark in _MARKS and not (doubtful and mark[0] in "yn"):
                meanings[level] = "event" if _MARKS[mark] else "censored"
    return meanings


def endpoint_in_values(name: str, texts: Iterable[str]) -> str:
    """`os` for a column that says who died, `rfs` for one that says who relapsed, and otherwise ""."""
    levels = {level_of(text) for text in set(texts) if not is_missing(text)}
    said = set(stated_meanings(name, levels).values()) if len(levels) <= 12 else set()
    died = bool(said & {"death", "other death"})
    return "" if died == ("relapse" in said) else "os" if died else "rfs"


def is_mark(level: str) -> bool:
    return level in _MARKS


def unsettled(meanings: dict[str, Meaning | None], endpoint: str) -> set[str]:
    """The levels whose words are an event of another endpoint, or may be."""
    said = set(meanings.values())
    foreign: set[Meaning] = {"other death"} if endpoint == "dss" else set()
    if endpoint in DEATH_ENDPOINTS or (not endpoint and said & {"death", "other death"}):
        foreign.add("relapse")
    return {level for level, meaning in meanings.items() if meaning in foreign}


def named_levels(levels: set[str], values: Sequence[str], option: str, where: str) -> set[str]:
    """The levels that an option's values name. Either half of `1:DECEASED` will do."""
    wanted = set(map(level_of, values))
    spellings = {level: {level, *map(str.strip, level.split(":"))} for level in levels}
    if absent := wanted.difference(*spellings.values()):
        raise InputError(
            f"{where} never has the value {a_few(sorted(absent))}. "
            f"Give {option} one of {a_few(sorted(levels), 8)}."
        )
    return {level for level in levels if wanted & spellings[level]}


def chosen_levels(name: str, levels: set[str], event_values: Sequence[str], where: str) -> set[str]:
    """The levels that --event-value picks, unless the column's own words speak against the choice."""
    chosen = named_levels(levels, event_values, "--event-value", where)
    said = stated_meanings(name, levels)
    if all(said[level] in NO_EVENT for level in chosen):
        raise InputError(
            f"{where}: {a_few(sorted(chosen))} means that there was no event. Give --event-value what marks "
            f"the event, among {a_few(sorted(levels - chosen), 8)}."
        )
    return chosen


def other_outcomes(name: str, levels: set[str], events: set[str]) -> set[str]:
    """The levels that are neither the event nor plainly its absence, such as a death from another cause."""
    said, others = stated_meanings(name, levels), levels - events
    marks = {level: _MARKS.get(level.partition(":")[0].strip()) for level in levels}
    zero_is_event = any(marks[level] is False for level in events)
    in_words = all(map(_word, events))
    # Of two codes, the one that isn't the event is its absence.
    if len(others) == 1 and not any(_word(level) or (marks[level] and in_words) for level in others):
        return set()
    return {
        level
        for level in others
        if said[level] not in NO_EVENT and (said[level] or marks[level] is not False or zero_is_event)
    }
