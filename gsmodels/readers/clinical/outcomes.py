"""Reading follow-up times and events."""

from dataclasses import replace

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.data.dates import check_not_dates
from gsmodels.errors import InputError
from gsmodels.readers.clinical.endpoints import Endpoint
from gsmodels.readers.clinical.matching import Cells, Records
from gsmodels.readers.clinical.outcome_names import DEATH_ENDPOINTS, marks_the_event
from gsmodels.readers.clinical.status import (
    NO_EVENT,
    StatedCodes,
    chosen_levels,
    is_mark,
    level_of,
    meanings_of,
    named_levels,
    other_outcomes,
    unsettled,
)
from gsmodels.text.cells import as_text, is_missing
from gsmodels.text.messages import a_few, counted, quoted

# Missing times are tied to the status if their shares differ by this much, and by three standard errors.
_LOPSIDED = 0.2
_COMPETING = (
    " A death from another cause is a competing event: after it, the event can no longer happen. To censor "
    "such patients, name their value with --censored-value; the curves then ignore the other deaths, and "
    "overstate the chance of the event."
)


def _event_levels(cells: Cells, levels: dict[str, str], name: str, endpoint: str, where: str) -> set[str]:
    """The levels that mark the event, going by their words and the column's name."""
    meanings = meanings_of(name, set(levels.values()))
    unknown = {level for level, meaning in meanings.items() if meaning is None}
    if unknown and meanings.keys() <= {"1", "2"} and marks_the_event(name):
        raise InputError(
            f"{where} is coded 1 and 2. Say which is the event: add --event-value 2 (as in R's survival "
            "package) or --event-value 1."
        )
    if unknown and all(map(is_mark, unknown)):
        raise InputError(
            f"{where}: by its name, {quoted(max(unknown))} may mean censored or the event. "
            f"Add --event-value with the value that marks the event: {a_few(sorted(meanings))}."
        )
    problems = {
        "is not a known spelling of an event or of censoring": unknown,
        "may be the event of another endpoint": unsettled(meanings, endpoint),
    }
    for problem, found in problems.items():
        for at in (at for at, text in enumerate(cells.texts) if levels.get(text) in found):
            raise InputError(
                f"{cells.place(at)}: {quoted(cells.texts[at])} {problem}. Correct it, or add --event-value "
                f"with those of {a_few(sorted(meanings), 8)} that mark the event."
                + _COMPETING
                * (len(meanings) > 2)
            )
    return {level for level, meaning in meanings.items() if meaning not in NO_EVENT}


def read_events(
    records: Records, endpoint: Endpoint, codes: StatedCodes
) -> tuple[Floats, str, tuple[str, ...]]:
    """1 for an event, 0 for censoring and NaN where missing; which values were which; and any caution."""
    cells, name = records.column(endpoint.event), records.table.names[endpoint.event]
    where = f"{records.table.source}, column {quoted(name)}"
    levels = {text: level_of(text) for text in sorted(set(cells.texts)) if text}
    present = set(levels.values())
    # A code that only patients without expression have is no slip in the option.
    listed = present.union(map(level_of, set(records.table.columns[endpoint.event])))
    censored = named_levels(listed, codes.censored, "--censored-value", where) if codes.censored else set()
    if codes.event:
        chosen = chosen_levels(name, present, codes.event, where)
    else:
        open_levels = {text: level for text, level in levels.items() if level not in censored}
        chosen = _event_levels(cells, open_levels, name, endpoint.name, where)
    if both := chosen & censored:
        raise InputError(f"--event-value and --censored-value both name {a_few(sorted(both))}. Keep one.")
    third = other_outcomes(name, present, chosen) if codes.event or censored else set()
    if unsaid := third - censored:
        count = sum(levels.get(text) in unsaid for text in cells.texts)
        raise InputError(
            f"{where} also has {a_few(sorted(unsaid), 8)} ({counted(count, 'patient')}), which would count "
            "as censored. Add to --event-value what marks the event too, add to --censored-value what means "
            f"that nothing happened, and empty the cells whose status is unknown.{_COMPETING}"
        )
    spelling = {level: text for text, level in levels.items()}
    marks = a_few((text for level, text in spelling.items() if level in chosen), 8)
    others = a_few((text for level, text in spelling.items() if level not in chosen), 8)
    reading = f"{marks} is the event" + (f" and {others} is censored" if others else "")
    caution = (
        f"Follow-up with {a_few(sorted(third), 8)} in {quoted(name)} was censored. If that includes deaths "
        "from other causes, the survival curves ignore those deaths, and so overstate the event's chance."
    )
    events = [levels[text] in chosen if text else np.nan for text in cells.texts]
    return np.array(events, dtype=np.float64), reading, (caution,) if third else ()


def _times(records: Records, endpoint: Endpoint, events: Floats) -> tuple[Floats, list[Cells]]:
    """Each patient's time, and the column that gave it."""
    table = records.table
    places = [
        f"{table.source}, column {quoted(table.names[at])}" for at in (endpoint.time, *endpoint.last_seen)
    ]
    for where, at in zip(places, (endpoint.time, *endpoint.last_seen), strict=True):
        check_not_dates(where, (text for text in table.columns[at] if not is_missing(text)))
    sources: list[Cells] = [records.column(endpoint.time), *map(records.largest, endpoint.last_seen)]
    values = np.array([cells.numbers() for cells in sources])
    for where, numbers in zip(places, values, strict=True):  # without any thousands separators
        check_not_dates(where, map(as_text, numbers))
    used = np.zeros(len(events), dtype=np.int64)
    if endpoint.last_seen:
        used = np.where(events == 1, 0, 1 + np.nan_to_num(values[1:], nan=-np.inf).argmax(axis=0))
    return values[used, np.arange(len(events))], [sources[at] for at in used]


def latest_follow_up(records: Records, endpoint: Endpoint, codes: StatedCodes) -> Records:
    """Where the table has a row for each visit, the rows of each patient's last.

    The sign of such a table is a patient who is alive in one row and dead, no earlier, in another. Rows that
    disagree in any other way stay, and are reported when they are read.
    """
    if endpoint.name not in DEATH_ENDPOINTS or all(len(rows) == 1 for rows in records.rows):
        return records
    pairs = [
        (sample, row) for sample, rows in zip(records.samples, records.rows, strict=True) for row in rows
    ]
    visits = replace(records, samples=[sample for sample, _ in pairs], rows=[[row] for _, row in pairs])
    events = read_events(visits, endpoint, codes)[0]
    times = np.nan_to_num(_times(visits, endpoint, events)[0], nan=-np.inf)
    visit = {row: (event, time) for (_, row), event, time in zip(pairs, events, times, strict=True)}
    latest, superseded = [], False
    for rows in records.rows:
        dead, alive = ([row for row in rows if visit[row][0] == status] for status in (1, 0))
        last_alive = max((visit[row][1] for row in alive), default=-np.inf)
        if dead and alive and max(visit[row][1] for row in dead) >= last_alive:
            rows, superseded = dead, True
        elif alive and not dead and not endpoint.last_seen:
            rows = [row for row in alive if visit[row][1] == last_alive]
        latest.append(rows)
    return replace(records, rows=latest) if superseded else records


def _check_gaps(records: Records, endpoint: Endpoint, events: Floats, lacking: Bools, what: str) -> None:
    """Leaving out mostly the censored, or mostly the dead, gives a biased model that looks fine."""
    kinds = ("censored patients", "patients with an event")
    for status in 0, 1:
        own, rest = lacking[events == status], lacking[events == 1 - status]
        if len(own) <= 2 or not own.any():
            continue
        share = lacking[~np.isnan(events)].mean()
        error = np.sqrt(share * (1 - share) * (1 / len(own) + 1 / max(len(rest), 1)))
        if not own.all() and (not len(rest) or own.mean() - rest.mean() < max(_LOPSIDED, 3 * error)):
            continue
        columns = endpoint.last_seen if endpoint.last_seen and not status else (endpoint.time,)
        count = "none" if own.all() else f"only {(~own).sum():,}"
        raise InputError(
            f"{records.table.source}: {count} of the {len(own):,} {kinds[status]} "
            f"{'has' if (~own).sum() < 2 else 'have'} {what} in column "
            f"{a_few(records.table.names[at] for at in columns)}, against {(~rest).sum():,} of the "
            f"{len(rest):,} {kinds[1 - status]}. The rest would give biased survival. Fill the times in, "
            "name a column with everyone's with --time, or delete those rows if the bias is acceptable."
        )


def read_times(records: Records, endpoint: Endpoint, events: Floats, *, lenient: bool) -> Floats:
    """Follow-up times, NaN where missing. A negative time is an error or, if `lenient`, missing."""
    times, sources = _times(records, endpoint, events)
    negative = np.flatnonzero(times < 0)
    if len(negative) and not lenient:
        at = int(negative[0])
        others = f" (as for {len(negative) - 1:,} more)" if len(negative) > 1 else ""
        raise InputError(
            f"{sources[at].place(at)}: the time {times[at]:g} is negative{others}. "
            "Correct it, or empty the cell to leave the patient out."
        )
    times[negative] = np.nan
    _check_gaps(records, endpoint, events, np.isnan(times), "a time")
    if (times > 0).any() and not lenient:
        _check_gaps(records, endpoint, events, ~(times > 0), "a time above 0")
    return times + 0.0  # no negative zero
