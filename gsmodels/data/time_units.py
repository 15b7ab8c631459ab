"""The unit of follow-up times."""

import re

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.errors import InputError
from gsmodels.text.messages import quoted

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_LONGEST_IN_MONTHS = 600
# Cancers differ in follow-up by up to about this factor; neighbouring units differ by 7 or more.
_PLAINLY_DIFFERENT = 5


def find_unit(source: str, column: str, stated: str | None, times: Floats) -> tuple[str | None, str]:
    """The unit of a time column, and words for the summary that say how it is known."""
    if stated is not None and stated not in DAYS_IN:
        raise InputError(f"--time-unit must be one of {', '.join(DAYS_IN)}; got {quoted(stated)}.")
    named = {unit + "s" for unit in re.findall("day|week|month|year", column.lower())}
    if stated and named - {stated}:
        raise InputError(
            f"{source}: --time-unit says {stated}, but the column is called {quoted(column)}. The option "
            "gives the unit of this file's times: leave it out, or rename the column."
        )
    if unit := stated or (named.pop() if len(named) == 1 else None):
        return unit, f"in {unit}"
    # Distinct times, and several of them: a typing error or a code such as 999 must not decide.
    distinct = np.unique(times)
    if (distinct > _LONGEST_IN_MONTHS).sum() >= 3 and follow_up(distinct) > 0.6 * _LONGEST_IN_MONTHS:
        return "days", "in days, going by its size; --time-unit overrides"
    return None, "in an unknown unit; --time-unit records it"


def follow_up(times: Floats) -> float:
    """A cohort's long follow-up, which depends more on the unit than on the cancer."""
    return float(np.quantile(times, 0.9))


def check_same_unit(
    source: str, times: Floats, unit: str | None, model_follow_up: float, model_unit: str | None
) -> str:
    """Where a unit is unknown, refuse times that plainly aren't in the model's. Returns a note."""
    ours, theirs = follow_up(times), model_follow_up
    if max(ours, theirs) > _PLAINLY_DIFFERENT * min(ours, theirs):
        remedy = (
            "Add --time-unit with this cohort's unit, and the times are converted."
            if model_unit
            else "The model doesn't know its unit: fit it again with --time-unit, and give that option here."
        )
        raise InputError(
            f"{source}: the times seem to be in another unit than the model's. Nine in ten are below "
            f"{ours:.4g} {unit or '(unit unknown)'}, against {theirs:.4g} {model_unit or '(unit unknown)'} "
            f"in training. {remedy}"
        )
    return "Took the times to be in the model's unit, as they are of like size; --time-unit makes sure."
