"""What the values of a status column mean."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from gsmodels.errors import InputError
from gsmodels.readers.clinical.outcome_names import DEATH_ENDPOINTS, marks_the_event
from gsmodels.text.cells import is_missing, is_number, level_key
from gsmodels.text.messages import a_few, quoted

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
    rf"censored|disease ?free|not? (?:event|{_RELAPSE})": "censored",
}
_MARKS = dict.fromkeys(["1", "true", "t", "yes", "y"], True) | dict.fromkeys(
    ["0", "false", "f", "no", "n"], False
)
NO_EVENT = ("alive", "censored")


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


def chosen_levels(name: str, levels: set[str], event_values: Sequence[str], where: str) -> set[str]:
    """The levels that --event-value picks, unless the column's own words speak against the choice."""
    wanted = set(map(level_of, event_values))
    spellings = {level: {level, *map(str.strip, level.split(":"))} for level in levels}
    if absent := wanted.difference(*spellings.values()):
        raise InputError(
            f"{where} never has the value {a_few(sorted(absent))}. "
            f"Give --event-value one of {a_few(sorted(levels), 8)}."
        )
    chosen = {level for level in levels if wanted & spellings[level]}
    said = stated_meanings(name, levels)
    if all(said[level] in NO_EVENT for level in chosen):
        raise InputError(
            f"{where}: {a_few(sorted(chosen))} means that there was no event. Give --event-value what marks "
            f"the event, among {a_few(sorted(levels - chosen), 8)}."
        )

    def is_code(level: str) -> bool:
        return is_number(level) or level in _MARKS or len(level) == 1

    def is_plain_death(level: str) -> bool:
        return bool(re.fullmatch(_PLAIN_DEATH, level))

    for level in sorted(levels - chosen):
        if any(map(is_code, chosen)):
            mixed = _word(level) not in (None, *NO_EVENT)
        else:
            mixed = _MARKS.get(level, False) or (is_plain_death(level) and any(map(is_plain_death, chosen)))
        if mixed:
            raise InputError(
                f"{where} also has {quoted(level)}, which looks like an event but would count as censored. "
                "Add it to --event-value, or correct those cells."
            )
    return chosen
