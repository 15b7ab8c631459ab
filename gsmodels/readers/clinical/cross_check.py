"""Checking the events against the table's other status columns."""

import re
from collections.abc import Iterator

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.errors import InputError
from gsmodels.readers.clinical.endpoints import Endpoint
from gsmodels.readers.clinical.matching import Records
from gsmodels.readers.clinical.outcome_names import (
    DEATH,
    DEATH_ENDPOINTS,
    LIVING,
    classify,
    endpoint_of,
    outcome_keys,
)
from gsmodels.readers.clinical.status import NO_EVENT, endpoint_in_values, level_of, meanings_of
from gsmodels.text.cells import is_missing
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted, quoted

_MOST_LEVELS = 12
# Portals update one status column before another, so a few patients may differ.
_TOLERATED_SHARE = 0.05
_DEATH_DATES = (*DEATH, "dateofdeath", "deathdate", "yearofdeath")


def _status_by_text(name: str, key: str, texts: set[str]) -> dict[str, float]:
    """1 for each text that reports an event, and 0 for each that reports none."""
    if key in _DEATH_DATES:
        return {text: float(not is_missing(text)) for text in texts}
    if len(texts) > _MOST_LEVELS:
        return {}
    levels = {text: level_of(text) for text in texts if not is_missing(text)}
    living = key in LIVING
    meanings = meanings_of("event" if living else name, set(levels.values()))
    if any(meaning is None and level.isdigit() for level, meaning in meanings.items()):
        return {}  # codes other than 0 and 1
    return {
        text: float((meaning in NO_EVENT) == bool(living and meaning in ("event", "censored")))
        for text, level in levels.items()
        if (meaning := meanings[level])
    }


def _other_statuses(records: Records, endpoint: Endpoint) -> Iterator[tuple[str, bool, Floats]]:
    """Each other status column's name, whether it records the same endpoint, and its events."""
    table = records.table
    keys = outcome_keys(table.names)
    usual = classify(keys)[1]
    for at, (name, key) in enumerate(zip(table.names, keys, strict=True)):
        if at in (endpoint.event, endpoint.time) or "other" in key:  # death from other causes competes
            continue
        column = table.columns[at]
        status = _status_by_text(name, key, set(column))
        if len(set(status.values())) < 2:
            continue
        named = endpoint_of(name)
        in_words = endpoint_in_values(name, status) if key not in _DEATH_DATES else ""
        if not (at in usual or in_words == "os" or named in ("os", "dss", endpoint.name or "os")):
            continue
        subject = named or (in_words if at in usual else "")
        whole = key not in _DEATH_DATES and (at in usual or in_words == "os") and not re.search(r"\d", key)
        # A patient with several rows has had the event if any row says so.
        events = [max((status.get(column[row], -1.0) for row in rows), default=-1.0) for rows in records.rows]
        yield name, whole and subject == (endpoint.name or "os"), np.array(events)


def check_events(
    records: Records, endpoint: Endpoint, events: Floats, ledger: Ledger, *, value_stated: bool
) -> None:
    """Stop if another column has the events the other way round, or disagrees on many patients."""
    table = records.table
    where = f"{table.source}, column {quoted(table.names[endpoint.event])}"
    for name, same_endpoint, other in _other_statuses(records, endpoint):
        both = (other >= 0) & ~np.isnan(events)
        ours, theirs = events[both], other[both]
        if len(set(ours)) < 2 or len(set(theirs)) < 2:
            continue
        differing = [records.samples[at] for at in np.flatnonzero(both & (events != other))]
        found = f"{len(differing):,} of {counted(len(ours), 'patient')} ({a_few(differing)})"
        # Where only the first event counts, death and relapse exclude each other, and the user may know it.
        if value_stated and not same_endpoint and endpoint.name not in ("", *DEATH_ENDPOINTS):
            continue
        correlation = np.corrcoef(ours, theirs)[0, 1]
        if correlation < -max(0.3, min(3 / np.sqrt(len(ours)), 0.95)):
            raise InputError(
                f"{where} contradicts the column {quoted(name)} for {found}: the events seem to be the wrong "
                "way round. Give --event-value the value that marks the event, or name another column with "
                f"--event. If it is {quoted(name)} that is wrong, delete it."
            )
        if not (same_endpoint and differing):
            continue
        if len(differing) > max(1, _TOLERATED_SHARE * len(ours)) and not endpoint.event_named:
            raise InputError(
                f"{where} contradicts the column {quoted(name)} for {found}. Correct them, or say which "
                f"column goes with {quoted(table.names[endpoint.time])} by naming it with --event."
            )
        ledger.note(f"The column {quoted(name)} gives another status for {found}, and was not used.")
