"""What a column's name says: whether it is a time or an event, of which endpoint, and which way round."""

import re
from collections.abc import Sequence
from itertools import product

from gsmodels.text.cells import name_keys, substitute

# Names are looked up as `name_key` spells them. Each belongs to an endpoint; "" is the unnamed one.
_STEMS = {stem: stem for stem in ("os", "dss", "pfi", "pfs", "dfi", "dfs", "rfs", "efs", "dmfs", "mfs")}
_SPELT_OUT = {"overallsurvival": "os", "progressionfreesurvival": "pfs", "diseasefreesurvival": "dfs"}
_SPELT_OUT |= {"relapsefreesurvival": "rfs", "recurrencefreesurvival": "rfs", "eventfreesurvival": "efs"}
_SPELT_OUT |= {"diseasespecificsurvival": "dss"}
_STEMS |= _SPELT_OUT
UNITS = tuple(
    prefix + unit + s for unit in ("day", "week", "month", "year") for prefix in ("", "in") for s in ("s", "")
)
_UNNAMED_TIMES = ("time", "survivaltime", "survtime", "futime", "followuptime", "timetoevent", "duration")

_TIMES = {name + unit: "" for name, unit in product((*_UNNAMED_TIMES, "survival", "followup"), ["", *UNITS])}
_TIMES |= dict.fromkeys(["days", "months", "years"], "")
_TIMES |= {
    stem + word + unit: endpoint
    for (stem, endpoint), word, unit in product(_STEMS.items(), ("time", ""), ["", *UNITS])
    if word or unit
}
_CENSORING = ("censored", "censor", "cens", "censoring", "censorship", "iscensored")
_EVENTS = dict.fromkeys(("event", "status", "vitalstatus", "survivalstatus", "eventstatus", "fustat"), "")
_EVENTS |= dict.fromkeys(("dead", "death", "died", "deceased", "deathevent", "observed", *_CENSORING), "")
_EVENTS |= {"followupstatus": ""} | {
    stem + word: endpoint
    for (stem, endpoint), word in product(
        _STEMS.items(), ("event", "status", "ind", "indicator", *_CENSORING)
    )
}
DEATH = ("daystodeath", "deathdaysto")
LAST_SEEN = ("daystolastfollowup", "lastcontactdaysto", "daystofollowup", "daystolastknownalive")
_ALL = {*_TIMES, *_EVENTS, *_STEMS, *DEATH, *LAST_SEEN}

# Columns that say who lives, and others that tell the same by a name too rare to be chosen unasked.
LIVING = frozenset(map("".join, product(("", "is", "still"), ("alive", "living", "survived", "survivor"))))
OTHER_STATUSES = LIVING | frozenset(
    map(
        "".join,
        product(("", "is"), ("dead", "death", "died", "deceased", "mortality"), ("", "flag", "status")),
    )
)

DEATH_ENDPOINTS = ("os", "dss")
_CANCER = "(?:cancer|disease|tumou?r)"
# The endpoint of any other name, by its words. The first that fits counts.
_SUBJECTS = {
    r"progress": "pfs",
    r"relaps|recur": "rfs",
    r"metasta": "mfs",
    r"disease ?free|new tumou?r": "dfs",
    r"event ?free": "efs",
    rf"specific ?(?:surv|mort)|cause of|(?:death|died|dead).*{_CANCER}|{_CANCER}.*death": "dss",
    r"death|\bdead|\bdied|decease|vital|mortality|\balive|\bliving|overall ?surv": "os",
}
_REVERSING = re.compile(r"cens|alive|living|survived|survivor|free(?! ?survival)|\b(?:no|non|not|without)\b")
_HAPPENING = re.compile(
    r"event|\bevt?\b|\bdelta\b|dead|death|died|decease|mortality|relaps|recur|progress|metasta|fail"
)
# The table's name in GDC, Xena and Firehose; a legend in brackets; the number of a repeated GEO key.
_ADDITIONS = re.compile(
    r"(?im)^(?:demographic|diagnoses|follow_ups|patient)\.|\.(?:demographic|diagnoses|follow_ups)$"
    r"|[(\[][^()\[\]\n]*[=:][^()\[\]\n]*[)\]]| #\d+$|:ch1$"
)


def _bare(names: Sequence[str]) -> list[str]:
    return substitute(names, lambda text: _ADDITIONS.sub("", text) if re.search(r"[.=:#]", text) else text)


def outcome_keys(names: Sequence[str]) -> list[str]:
    """Keys of column names, without what a portal or a legend adds to them."""
    return name_keys(_bare(names))


def classify(keys: Sequence[str]) -> tuple[dict[int, str], dict[int, str]]:
    """The time columns and the event columns with a usual name, each with its endpoint."""
    known = {at: key for at, key in enumerate(keys) if key in _ALL}
    times = {at: _TIMES[key] for at, key in known.items() if key in _TIMES}
    events = {at: _EVENTS[key] for at, key in known.items() if key in _EVENTS}
    # A bare `OS` is the event beside `OS.time`, and the time beside `_OS_IND`. A bare EFS is a gene.
    for at, endpoint in ((at, _STEMS[key]) for at, key in known.items() if key in _STEMS):
        if endpoint in times.values():
            events[at] = endpoint
        elif endpoint in events.values() or (endpoint == "os" and events and not times):
            times[at] = endpoint
        elif endpoint == "os" and times and not events:
            events[at] = endpoint
    return times, events


def outcome_columns(names: Sequence[str], keys: Sequence[str] | None = None) -> set[int]:
    """The indices of all usual names of an outcome. Their `name_keys` save time on a long list."""
    if keys is None or re.search(r"[=:#]|demographic|diagnoses", "".join(names)):
        keys = outcome_keys(names)
    if _ALL.isdisjoint(keys):
        return set()
    times, events = classify(keys)
    return {*times, *events, *(at for at, key in enumerate(keys) if key in DEATH or key in LAST_SEEN)}


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _bare([name])[0])
    return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))


def endpoint_of(name: str) -> str:
    """The endpoint that a name speaks of, such as `rfs` for `time_to_recurrence`; "" if it names none."""
    key, words = outcome_keys([name])[0], _words(name)
    if usual := _TIMES.get(key) or _EVENTS.get(key) or _STEMS.get(key):
        return usual
    stems = [_STEMS[word] for word in words.split() if word in _STEMS]
    subjects = [endpoint for pattern, endpoint in _SUBJECTS.items() if re.search(pattern, words)]
    return next(iter(stems + subjects), "")


def marks_the_event(name: str) -> bool:
    """Whether the name settles that 1, true or yes is the event.

    It must name what happened, or be a usual status. `overall_survival` and `in_remission` do neither.
    """
    key, words = outcome_keys([name])[0], _words(name)
    if _REVERSING.search(words) or "=" in name:
        return False
    if key in _EVENTS or key in _STEMS.keys() - _SPELT_OUT.keys():
        return True
    if re.search(r"\b(?:status|stat|ind|indicator)\b", words) and endpoint_of(name):
        return True
    return bool(_HAPPENING.search(re.sub(r"\w+ ?free ?survival", "", words)))
