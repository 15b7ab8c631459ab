"""Which columns of a clinical table hold the follow-up time and the event."""

import re
from dataclasses import dataclass

from gsmodels.errors import InputError
from gsmodels.readers.clinical.outcome_names import (
    DEATH,
    DEATH_ENDPOINTS,
    LAST_SEEN,
    UNITS,
    classify,
    endpoint_of,
    outcome_keys,
)
from gsmodels.readers.clinical.status import endpoint_in_values
from gsmodels.readers.formats.tables import Table
from gsmodels.text.messages import a_few, quoted


@dataclass(frozen=True)
class Endpoint:
    """The indices of an outcome's columns.

    Attributes:
        last_seen: with these, `time` counts for the dead only, as in GDC's tables.
        name: the endpoint, such as `os`; "" if neither the names nor the values say.
        event_named: the user chose the event column.
    """

    time: int
    event: int
    last_seen: tuple[int, ...]
    name: str
    event_named: bool


def _partners(endpoint: str, among: dict[int, str]) -> list[int]:
    """The columns of the same endpoint. Overall survival and the unnamed endpoint stand in for each other."""
    same = [at for at, other in among.items() if other == endpoint]
    return same or [at for at, other in among.items() if {endpoint, other} == {"", "os"}]


def _one(table: Table, keys: list[str], indices: list[int], kind: str) -> int:
    """The one column among those of an endpoint."""
    plain = [at for at in indices if keys[at] == kind] or [at for at in indices if "cens" not in keys[at]]
    indices = plain or indices
    in_days = [at for at in indices if "day" in keys[at]]
    if len(in_days) == 1 and all(keys[at].endswith(UNITS) for at in indices):
        return in_days[0]
    if not indices:
        raise InputError(
            f"{table.source} has no column with a usual name for the {kind}. Name it with --{kind}. "
            f"The columns are {a_few(table.names, 30)}."
        )
    if any(table.columns[at] != table.columns[indices[0]] for at in indices):
        raise InputError(
            f"{table.source} has several columns that may hold the {kind} "
            f"({a_few((table.names[at] for at in indices), 8)}). Choose one with --{kind}."
        )
    return indices[0]


def _only_endpoint(table: Table, times: dict[int, str], events: dict[int, str]) -> list[int]:
    """The time columns of the endpoint to use unasked: overall survival, or the only one there is."""
    complete = {at: endpoint for at, endpoint in times.items() if _partners(endpoint, events)} or times
    usual = {at: endpoint for at, endpoint in complete.items() if endpoint in ("", "os")} or complete
    if len(set(usual.values())) > 1:
        # Older Xena tables have overall survival twice, under two names.
        pairs = {
            (tuple(table.columns[at]), tuple(table.columns[event]))
            for at in usual
            for event in _partners(usual[at], events)
        }
        if len(pairs) != 1:
            names = [table.names[at] for at in usual]
            raise InputError(
                f"{table.source} has more than one endpoint ({a_few(names, 8)}). "
                f"Choose one with --time, such as --time {quoted(names[0])}."
            )
    return list(usual)


def _event_endpoint(table: Table, at: int) -> str:
    return endpoint_of(table.names[at]) or endpoint_in_values(table.names[at], table.columns[at])


def _check_pair(table: Table, time: int, event: int) -> str:
    """Refuse a time and an event of different endpoints. Returns the endpoint that they share."""
    times, events = classify(outcome_keys(table.names))
    of_time, of_event = endpoint_of(table.names[time]), _event_endpoint(table, event)
    different = len(set(re.findall(r"(?m) #(\d+)$", f"{table.names[time]}\n{table.names[event]}"))) > 1
    if of_time and of_event and of_time != of_event:
        deaths = (of_time in DEATH_ENDPOINTS) + (of_event in DEATH_ENDPOINTS)
        # Death from the disease has the time of any death. Studies name one relapse endpoint in many ways.
        different |= deaths == 1 or (
            not deaths and (of_time in events.values() or of_event in times.values())
        )
    if different:
        raise InputError(
            f"{table.source}: the time {quoted(table.names[time])} and the event "
            f"{quoted(table.names[event])} belong to different endpoints. Name one endpoint's pair with "
            "--time and --event. If these are a pair, rename them to time and event."
        )
    return endpoint_of(table.names[event]) or of_time or of_event


def _check_unclaimed(table: Table, named: int, found: int, rivals: list[int], kind: str) -> None:
    """Refuse a column that was found by its usual name, where it may as well go with one of `rivals`."""
    if rivals := [at for at in rivals if table.columns[at] != table.columns[named]]:
        raise InputError(
            f"{table.source}: {quoted(table.names[found])} may go with {quoted(table.names[rivals[0]])} "
            f"and not with {quoted(table.names[named])}. Which column holds the {kind} for "
            f"{quoted(table.names[named])}? Name it with --{kind}. The columns are {a_few(table.names, 30)}."
        )


def _unpaired(own: dict[int, str], partners: dict[int, str]) -> list[int]:
    """Columns of endpoints other than death that have no partner under their own name."""
    return [at for at, name in own.items() if name not in ("", *DEATH_ENDPOINTS, *partners.values())]


def find_endpoint(table: Table, time: str | None, event: str | None) -> Endpoint:
    """The named columns, or the usual ones. Naming one of a usual pair is enough."""
    keys = outcome_keys(table.names)
    times, events = classify(keys)
    time_at = None if time is None else table.require(time, "--time")
    event_at = None if event is None else table.require(event, "--event")
    death = [at for at, key in enumerate(keys) if key in DEATH]
    last_seen = tuple(at for at, key in enumerate(keys) if key in LAST_SEEN)

    if death and last_seen:
        vital = [at for at, key in enumerate(keys) if key == "vitalstatus"]
        unasked = (
            time_at is None
            and not {"", "os"} & set(times.values())
            and (event_at is None or not events.get(event_at))
        )
        if unasked or time_at in (*death, *last_seen):
            if event_at is None:
                event_at = _one(table, keys, vital or _partners("", events), "event")
            name = _check_pair(table, death[0], event_at)
            return Endpoint(death[0], event_at, last_seen, name, event is not None)

    if time_at is None:
        if event_at in events:
            indices = _partners(events[event_at], times)
        elif event_at is None:
            indices = _only_endpoint(table, times, events)
        else:
            indices = _partners(_event_endpoint(table, event_at), times) or list(times)
        time_at = _one(table, keys, indices, "time")
    if event_at is None:
        if time_at in times:
            indices = _partners(times[time_at], events)
        else:
            # Beside a time of unknown meaning, only a column that is plainly its event will do.
            of_time = endpoint_of(table.names[time_at])
            plain = [at for at in events if not events[at] and "vital" not in keys[at]]
            indices = [at for at in events if of_time and _event_endpoint(table, at) == of_time]
            indices = indices or (plain if len(events) == 1 or ("event" in keys and not times) else [])
        event_at = _one(table, keys, indices, "event")
    if time_at == event_at:
        raise InputError(f"{table.source}: --time and --event name the same column. Name two.")

    # A column that names no endpoint goes with the other only if nothing else has a claim on it.
    of_time, of_event = endpoint_of(table.names[time_at]), _event_endpoint(table, event_at)
    if event is None and time_at not in times and not (of_time and of_event):
        _check_unclaimed(table, time_at, event_at, _partners("", times), "event")
    elif event is None and of_time and not of_event:
        _check_unclaimed(table, time_at, event_at, _unpaired(times, events), "event")
    if time is None and not of_time and (of_event or event_at not in events):
        rivals = _unpaired(events, times)
        if of_event not in DEATH_ENDPOINTS:
            rivals += _partners("", events)
        if not (of_event in DEATH_ENDPOINTS and "surv" in keys[time_at]):
            _check_unclaimed(table, event_at, time_at, rivals, "time")
    return Endpoint(time_at, event_at, (), _check_pair(table, time_at, event_at), event is not None)
