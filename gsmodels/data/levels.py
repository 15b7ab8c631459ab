"""The categories of a covariate or of the strata, however each cohort spells them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Names
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError
from gsmodels.text.cells import Numbers, as_text, is_missing, is_number, level_key
from gsmodels.text.messages import a_few, quoted

Levels = tuple[str, ...]

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
# Only these words may go unsaid: `over 3` is not 3.
_SCHEME = r"(?:(?:who|figo|ajcc|uicc|tnm|ecog|pathologic(?:al)?|histologic(?:al)?|clinical|tumou?r)[ _-]?)*"
_WORD, _GAP = r"stage|grade|g|[cpy]{0,2}[tnm]|(?:sub)?type|class|group|cluster", r"[ _.-]{0,2}"
_RANKED = re.compile(rf"{_SCHEME}(?:(?P<word>{_WORD}){_GAP})?(?P<rank>\d|iv|i{{1,3}})(?P<part>[a-c]\d?)?")
_SYNONYMS = {"m": "male", "f": "female", "y": "yes", "true": "yes", "n": "no", "false": "no"}
_SYNONYMS |= {"pos": "positive", "+": "positive", "neg": "negative", "-": "negative"}
_SYNONYMS |= {"wt": "wildtype", "mut": "mutant", "mutated": "mutant"}


def _parts(text: str) -> tuple[str, str]:
    """What a category is a rank of, if it says, and the rest: `stage` and `3a` for `Stage IIIA`."""
    key = level_key(text)
    if ranked := _RANKED.fullmatch(key):
        word = ranked["word"] or ""
        return "grade" if word == "g" else word, _ROMAN.get(ranked["rank"], ranked["rank"]) + (
            ranked["part"] or ""
        )
    key = re.sub(r"(?<=[^\W\d])[ _-](?=\w)", "", key)
    return "", _SYNONYMS.get(key, key)


def spellings(texts: Iterable[str]) -> dict[str, str]:
    """For each text, the first of them that names the same category.

    A bare `3` is `Stage III` or `T3`, unless both are there.

    Example:
        >>> list(spellings(["Stage III", "3", "iii", "T2", "N2", "2"]).values())
        ['Stage III', 'Stage III', 'Stage III', 'T2', 'N2', '2']
    """
    parts = {text: _parts(text) for text in texts}
    words = defaultdict[str, set[str]](set)
    for word, rest in parts.values():
        words[rest] |= {word} - {""}
    first: dict[tuple[str, str], str] = {}
    return {
        text: first.setdefault((word if len(words[rest]) > 1 else "", rest), text)
        for text, (word, rest) in parts.items()
    }


def _texts(values: Iterable[object]) -> dict[object, str]:
    return {value: as_text(value) for value in pd.Series(list(values), dtype=object).dropna().unique()}


def known_levels(texts: Iterable[str], levels: Levels) -> dict[str, str]:
    """The level that each text names, for those that name one."""
    distinct = list(dict.fromkeys(texts))
    spelt = spellings([*levels, *distinct]) | {level: level for level in levels}
    return {text: spelt[text] for text in distinct if spelt[text] in levels}


def spelling_patterns(levels: Levels) -> list[str]:
    """For each level, the texts that `known_levels` takes for it, as a pattern that JavaScript reads too.

    Example:
        >>> [bool(re.match(pattern, "3.0")) for pattern in spelling_patterns(("Stage II", "Stage III"))]
        [False, True]
    """
    patterns = []
    for level in levels:
        word, rest = _parts(level)
        if _RANKED.fullmatch(level_key(level)):
            ranks = "|".join([rest[0], *(roman for roman, rank in _ROMAN.items() if rank == rest[0])])
            words = {"": _WORD, "grade": "grade|g"}.get(word, word)
            optional = "?" * (known_levels([rest], levels).get(rest) == level)
            pattern = f"{_SCHEME}(?:(?:{words}){_GAP}){optional}(?:{ranks}){rest[1:]}"
        else:
            texts = [rest, *(text for text, meant in _SYNONYMS.items() if meant == rest)]
            pattern = "|".join(re.sub(r"(?<=[^\W\d])(?=\w)", "[ _-]?", re.escape(text)) for text in texts)
        patterns.append(rf"^(?:{pattern})(?:(?<=\d)[.,]0+|\.)?$")
    return patterns


def respelling_notes(column: object, given: Iterable[object], read: Iterable[object]) -> list[str]:
    """A sentence on the values that were read as another spelling, if any were."""
    differing = {(old, new) for old, new in zip(given, read, strict=True) if old != new}
    pairs = {(as_text(old), as_text(new)) for old, new in differing if pd.notna(new)}
    changed = [
        f"{quoted(old)} as {quoted(new)}"
        for old, new in sorted(pairs)
        if old != new and not (is_number(old) and is_number(new))
    ]
    return [f"In {quoted(column)}, read {', '.join(changed)}."] if changed else []


def as_levels(values: Sequence[object], levels: Levels, what: str, place: Callable[[int], str]) -> Names:
    """The values as the model spells its categories; NaN where missing.

    Args:
        values: one for each sample.
        levels: the model's categories.
        what, place: for an error, `category` or `stratum`, and where the value at an index stands.

    Example:
        >>> as_levels(["MALE", "unknown"], ("female", "male"), "category", str).tolist()
        ['male', nan]
    """
    column, texts = pd.Series(values, dtype=object), _texts(values)
    known = known_levels(texts.values(), levels)
    for value, text in texts.items():
        if text not in known and not is_missing(text):
            option = ", add --unseen-as-missing to go without it" if what == "category" else ""
            raise InputError(
                f"{place(int(np.argmax(column == value)))}: the model was not trained on the {what} "
                f"{quoted(text)}. It knows {a_few(levels, 20)}. Write it as one of those{option}, or leave "
                "the sample out."
            )
    return np.asarray(column.map({value: known.get(text, np.nan) for value, text in texts.items()}), object)


def as_numbers(texts: Sequence[str], place: Callable[[int], str], *, semicolons: bool = False) -> Floats:
    """A numeric covariate's values, where a stage or a grade may be written `Stage III` or `G3`."""
    ranks = {text: rest for text in set(texts) for _, rest in [_parts(text)] if re.fullmatch(r"\d", rest)}
    return Numbers(semicolons=semicolons).finite([ranks.get(text, text) for text in texts], place)


def with_common_levels(cohorts: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """The cohorts with each category spelt as in the first that has it, and a note of each change.

    A column of numbers becomes categories if most are categories of another cohort, as 3 is `Stage III`.
    """
    common = dict(cohorts)
    for column in dict.fromkeys(column for cohort in cohorts.values() for column in cohort.covariates):
        given = {
            name: cohort.covariates[column] for name, cohort in cohorts.items() if column in cohort.covariates
        }
        texts = {name: _texts(values) for name, values in given.items()}
        worded = [name for name, values in given.items() if not pd.api.types.is_numeric_dtype(values)]
        levels = {text for name in worded for text in texts[name].values()}
        spelt = spellings(text for name in (*worded, *given) for text in texts[name].values())
        for name, values in given.items():
            own = {value: spelt[text] for value, text in texts[name].items()}
            shared = sum(level in levels for level in own.values())
            if name in worded or 2 * shared > len(own):
                read, cohort = values.map(own).astype(object), common[name]
                common[name] = replace(
                    cohort,
                    covariates=cohort.covariates.assign(**{str(column): read}),
                    notes=(*cohort.notes, *respelling_notes(column, values, read)),
                )
    return common
