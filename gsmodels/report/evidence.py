"""What may be called shown, once the number of models and cohorts is allowed for."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy import special

from gsmodels.readers.cohort_list import POOLED
from gsmodels.report.wording import Row
from gsmodels.scoring.hazard_ratios import ALL
from gsmodels.stats.intervals import Estimate

FEWEST_EVENTS = 10  # for an estimate to be judged or quoted
Key = TypeVar("Key")
METHOD = (
    "A model is called prognostic only if its hazard ratio's test is passed after Holm's correction. When "
    "adjusted, the likelihood-ratio test must be passed too; when not, the C-index's interval must exclude "
    "0.5. The first model's tests share a one-sided error rate of 2.5%, and all other models' share another. "
    f"A result from fewer than {FEWEST_EVENTS} events is not judged by itself. The verdict's other tests "
    "also have Holm's correction. The p-values and intervals that are printed do not."
)


def holm(p: Mapping[Key, float], level: float = 0.05) -> list[Key]:
    """The tests that are passed, with a chance of at most `level` that any is passed falsely.

    Example:
        >>> holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": np.nan})
        ['a']
    """
    order = sorted((key for key in p if np.isfinite(p[key])), key=p.__getitem__)
    failed = (at for at, key in enumerate(order) if p[key] * (len(order) - at) >= level)
    passed = order[: next(failed, None)]
    return [key for key in p if key in passed]


def p_against(estimate: Estimate, null: float, freedom: float = np.inf) -> float:
    """The two-sided p-value that a symmetric 95% interval implies for the value `null`."""
    error = (estimate.high - estimate.low) / (2 * special.stdtrit(freedom, 0.975))
    return float(2 * special.stdtr(freedom, -abs(estimate.value - null) / error)) if error > 0 else np.nan


def cautious_p(row: Row) -> float:
    """The largest two-sided p-value of the tests behind a row of `hazard_ratios`."""
    p = float(np.fmax(row["p"], row["p_likelihood_ratio"]))
    if row["cohort"] == POOLED:
        with np.errstate(divide="ignore"):  # two cohorts can leave an interval that reaches 0
            wider = np.log([row["hr"], row["hartung_knapp_low"], row["hartung_knapp_high"]])
        p = max(p_against(Estimate(*wider), 0, row["cohorts"] - 1), p)
    return p


def _one_sided(row: Row, *, harm: bool) -> float:
    disagrees = row["c_low"] <= 0.5 if harm else row["c_high"] >= 0.5
    return cautious_p(row) / 2 if (row["hr"] > 1) == harm and not disagrees else 1


class Evidence:
    """What the rows of `hazard_ratios` show.

    Attributes:
        rows: those of whole cohorts, by model, cohort and whether they are adjusted.
        judged: those of them with a test, and enough events for it.
        shown: the keys of those in which a higher risk clearly means an earlier event.
        backwards: the cohorts in which the lead's risk clearly runs the other way. A cross-validation has
            none, since on noise it is biased that way.
        reversed: those in which it does so after adjustment.
    """

    def __init__(self, rows: Sequence[Row], lead: str, *, external: bool) -> None:
        self.subgroups = [row for row in rows if row["subgroup"] != ALL]
        whole = (
            row for row in rows if row["subgroup"] == ALL and (row["adjusted_for"] or not row["adjusted"])
        )
        self.rows = {(row["model"], row["cohort"], row["adjusted"]): row for row in whole}
        self.judged = {
            k: r for k, r in self.rows.items() if r["events"] >= FEWEST_EVENTS and np.isfinite(r["p"])
        }
        own = {key: _one_sided(row, harm=True) for key, row in self.judged.items() if key[0] == lead}
        # The lead's result doesn't depend on what it is compared with. All other claims share a second 2.5%.
        rest = {
            key: _one_sided(row, harm=key not in own)
            for key, row in self.judged.items()
            if key not in own or (external and key[1] != POOLED)
        }
        passed = holm(rest, 0.025)
        self.shown = {*holm(own, 0.025), *(key for key in passed if key not in own)}
        self.backwards = [key[1] for key in passed if key in own and not key[2]]
        self.reversed = [key[1] for key in passed if key in own and key[2]]

    def factors(self, model: str, cohort: str) -> list[str]:
        """Those for which the model's hazard ratio was really adjusted."""
        row = self.judged.get((model, cohort, True))
        return row["adjusted_for"].split(", ") if row else []

    def decisive(self, model: str, cohort: str) -> tuple[str, str, bool]:
        """The key of the adjusted row where there is one to judge, and otherwise of the other."""
        return model, cohort, (model, cohort, True) in self.judged

    def prognostic(self, model: str) -> bool:
        """Whether it is shown anywhere. Without that, the verdict makes no further claim for a model."""
        return any(key[0] == model for key in self.shown)
