"""The patients of a cohort: those with a tumour sample, a clinical record and an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.data.scales import MANY_GENES
from gsmodels.errors import InputError
from gsmodels.readers.clinical.cross_check import check_events
from gsmodels.readers.clinical.endpoints import Endpoint
from gsmodels.readers.clinical.matching import Records, join, one_tumour_each, usable_samples
from gsmodels.readers.clinical.outcome_names import outcome_columns
from gsmodels.readers.clinical.outcomes import latest_follow_up, read_events, read_times
from gsmodels.readers.clinical.status import StatedCodes
from gsmodels.readers.expression.gather import canonical_order
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.formats.tables import Table
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import counted, quoted


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The samples that remain, in canonical order, with their `indices` in the expression file.

    `reading` says which values of the event column were taken for what, and `cautions` what follows
    from that for the curves.
    """

    indices: list[int]
    records: Records
    time: Floats
    event: Bools
    reading: str
    cautions: tuple[str, ...]


def clinical_column(table: Table, name: str, option: str, endpoint: Endpoint, ledger: Ledger) -> int:
    """The column that --covariates or --strata names, unless it is the outcome."""
    at = table.require(name, option)
    if at in (endpoint.time, endpoint.event, *endpoint.last_seen):
        raise InputError(
            f"{table.source}, column {quoted(table.names[at])} is the outcome to predict. "
            f"Leave it out of {option}."
        )
    if at in outcome_columns(table.names):
        ledger.note(f"Warning: {quoted(name)} in {option} is named like an outcome, and may give it away.")
    return at


def _with_values(expression: Expression, ledger: Ledger) -> list[int]:
    indices = usable_samples(expression, ledger)
    highest = np.fmax.reduce(expression.values, axis=1)
    empty = np.isnan(highest)
    if len(expression.genes) >= MANY_GENES:  # a failed library
        for at in np.flatnonzero(highest == 0):
            empty[at] = not (expression.values[at] < 0).any()
    ledger.drop("no expression values", (expression.samples[at] for at in indices if empty[at]))
    return [at for at in indices if not empty[at]]


def read_follow_up(
    expression: Expression,
    table: Table,
    endpoint: Endpoint,
    ledger: Ledger,
    *,
    event_values: Sequence[str],
    censored_values: Sequence[str],
    strata: int | None,
    fewest: int,
    lenient: bool,
) -> FollowUp:
    """Choose the samples and read their outcomes. `lenient` leaves out a negative time instead of failing."""
    indices = one_tumour_each(expression, _with_values(expression, ledger), ledger)
    if not indices:
        raise InputError(f"{expression.source} has no sample with expression values. Check the file.")
    indices = canonical_order(expression.samples, indices)
    records = join(expression, indices, table)
    ledger.drop(
        "not in the clinical table", (s for s, r in zip(records.samples, records.rows, strict=True) if not r)
    )
    matched = [at for at, rows in enumerate(records.rows) if rows]
    records, indices = records.take(matched), [indices[at] for at in matched]
    ids = table.columns[records.id_column]
    unused = set(ids) - {ids[row] for rows in records.rows for row in rows} - {""}
    ledger.note_each("No sample was used for {} of the clinical table", "id", unused)

    codes = StatedCodes(event_values, censored_values)
    latest = latest_follow_up(records, endpoint, codes)
    updated = (
        s for s, old, new in zip(records.samples, records.rows, latest.rows, strict=True) if old != new
    )
    ledger.note_each("Took the latest follow-up of {} with several rows", "sample", updated)
    event, reading, cautions = read_events(latest, endpoint, codes)
    check_events(latest, endpoint, event, ledger, value_stated=bool(event_values))
    time = read_times(latest, endpoint, event, lenient=lenient)
    lacking = {"no event status": np.isnan(event), "no follow-up time": np.isnan(time)}
    if strata is not None:
        lacking["no stratum"] = np.array(records.column(strata).texts) == ""
    keep = np.ones(len(indices), dtype=bool)
    for reason, mask in lacking.items():
        ledger.drop(reason, (records.samples[at] for at in np.flatnonzero(mask & keep)))
        keep &= ~mask

    if keep.sum() < fewest:
        losses = "; ".join(f"{reason.lower()}: {count:,}" for reason, count in ledger.dropped)
        raise InputError(
            f"{expression.source} and {table.source} give too few patients: {keep.sum()} with expression and "
            f"follow-up, where at least {fewest} are needed{f' (left out: {losses})' if losses else ''}. "
            "Add patients, or mend what left them out."
        )
    if not event[keep].any():
        raise InputError(
            f"{table.source}, column {quoted(table.names[endpoint.event])} has no events among the "
            f"{counted(int(keep.sum()), 'patient')}. Name another column with --event, or the value that "
            "marks an event with --event-value."
        )
    if not time[keep].any():
        raise InputError(
            f"{table.source}, column {quoted(table.names[endpoint.time])} is 0 for every patient. "
            "Name another column with --time."
        )
    kept = np.flatnonzero(keep).tolist()
    return FollowUp(
        [indices[at] for at in kept], records.take(kept), time[keep], event[keep] == 1, reading, cautions
    )
