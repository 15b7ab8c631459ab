"""Numbers and lists as the report writes them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gsmodels.stats.intervals import Estimate

MISSING = "\N{EN DASH}"
Row = Mapping[str, Any]  # of one of the tables of scores


def number(value: float, form: str = ".3f") -> str:
    """A dash for an undefined value, and no minus sign on one that rounds to 0."""
    return format(float(value), re.sub(r"(?=,?\.)", "z", form, count=1)) if np.isfinite(value) else MISSING


def with_interval(estimate: Estimate, form: str = ".3f") -> str:
    """Such as `0.812 (0.770 to 0.854)`."""
    value, low, high = (number(part, form) for part in estimate[:3])
    return f"{value} ({low} to {high})" if np.isfinite(estimate.low) else value


def hazard_ratio(row: Row | None) -> str:
    return with_interval(Estimate(row["hr"], row["low"], row["high"]), ".2f") if row else MISSING


def c_index(row: Row) -> Estimate:
    return Estimate(row["c_index"], row["c_low"], row["c_high"])


def counts(row: Row) -> str:
    return f"{row['patients']:,} ({row['events']:,})"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, ".3f" if p < 0.1 else ".2f")


def p_text(p: float) -> str:
    """Such as `p = 0.012` or `p < 0.001`."""
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def listing(names: Iterable[str], word: str = "and") -> str:
    """Such as `age, grade and sex`."""
    *first, last = [*names] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def grouped(labels: Mapping[str, str]) -> dict[str, list[str]]:
    """The names that have each label, so that a sentence says each thing once."""
    return {label: [name for name in labels if labels[name] == label] for label in labels.values() if label}
