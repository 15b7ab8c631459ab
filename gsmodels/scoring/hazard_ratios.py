"""The hazard ratio for one standard deviation of a model's risk: alone, adjusted, and in subgroups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.scoring.factors import Factors
from gsmodels.scoring.tested import Measured, Tested
from gsmodels.stats.intervals import mean_test, share_interval, wald
from gsmodels.stats.regression import CoxFit, CoxRegression
from gsmodels.text.messages import counted

ALL = "all"
FEWEST_EVENTS = 5  # for each term of a subgroup's model
COLUMNS = [
    *("model", "cohort", "subgroup", "adjusted", "hr", "low", "high", "p", "se", "patients", "events"),
    *("adjusted_for", "lacks", "c_index", "c_low", "c_high", "c_se", "p_likelihood_ratio", "c_clinical"),
    *("c_added", "c_added_low", "c_added_high", "p_proportional_hazards", "p_interaction", "reason"),
]
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Risks:
    """One repeat's held-out risks.

    Attributes:
        rows: the patients' indices in the cohort.
        risk: in standard deviations within each fold.
        strata: codes of the fold and stratum, within which patients are compared.
    """

    rows: Ints
    risk: Floats
    strata: Ints


def standardized(risk: Floats, strata: Ints) -> Floats:
    """Risks minus their stratum's mean, over the standard deviation of the result. 0 if they don't vary."""
    codes = np.unique(strata, return_inverse=True)[1]
    centred = risk - (np.bincount(codes, risk) / np.bincount(codes))[codes]
    deviation = np.sqrt(centred @ centred / max(len(risk) - codes.max() - 1, 1))
    return np.asarray(centred / deviation if deviation > 1e-7 * np.abs(risk).max() else 0 * centred)


class CoxModels:
    """The Cox models of some of the tested patients. Each is fitted in every repeat, and those are combined.

    Args:
        design: the variables to adjust for, for the whole cohort.
        kept: which of `tested` to fit. The methods take values for all of them.
        divided: codes of further strata.
    """

    def __init__(self, tested: Tested, design: Floats, kept: Bools, divided: Ints | None = None) -> None:
        self.kept, self.tested = kept, (some := tested.among(kept))
        self._design, self._resampling = design[some.rows], tested.resampling
        strata = some.strata if divided is None else some.strata * (divided.max() + 1) + divided[kept]
        self._repeats = [some.repeat == repeat for repeat in np.unique(some.repeat[some.event])]
        self._regressions = [
            CoxRegression(some.time[own], some.event[own], strata[own], some.patients[own])
            for own in self._repeats
        ]

    def fit(self, variables: Floats) -> list[CoxFit]:
        """With the design first."""
        columns = np.column_stack([self._design, variables[self.kept]])
        return [one.fit(columns[own]) for one, own in zip(self._regressions, self._repeats, strict=True)]

    @cached_property
    def _clinical(self) -> tuple[list[CoxFit], Measured]:
        fits = self.fit(np.empty((len(self.kept), 0)))
        return fits, self._concordance(fits)

    def _concordance(self, fits: list[CoxFit]) -> Measured:
        predictor = np.zeros(len(self._design))
        for fit, own in zip(fits, self._repeats, strict=True):
            predictor[own] = fit.predictor
        return self.tested.concordance(predictor)

    def counts(self) -> Row:
        """Related samples count as one patient."""
        tested = self.tested
        return {"patients": len(np.unique(tested.patients)), "events": tested.count(tested.event)}

    def compared(self) -> Ints:
        """The cohort's rows that are at risk at some event of their stratum, or all if there is no event."""
        tested = self.tested
        first = pd.Series(np.where(tested.event, tested.time, np.inf)).groupby(tested.strata).transform("min")
        return tested.rows[tested.time >= first.to_numpy()] if tested.event.any() else tested.rows

    def effect(self, fits: list[CoxFit]) -> Row:
        """The hazard ratio of the last variable, or why there is none."""
        values = np.array([fit.coefficients[-1] for fit in fits])
        if not len(fits):
            return {"reason": "there are no events"}
        if np.isinf(values).any() and not np.isfinite(values).any():
            return {"reason": "the risk orders the few events perfectly, so the estimate is infinite"}
        if np.isnan(values).all():
            given = " and have the same clinical factors" * bool(self._design.shape[1])
            return {"reason": f"the risk doesn't differ between patients who are at risk together{given}"}
        variances = np.array([fit.variance() for fit in fits])
        found = self._resampling.pooled(values, variances, min(fit.freedom for fit in fits))
        robust = self._resampling.combine(values, np.array([fit.covariance[-1, -1] for fit in fits]))[1]
        return dict(zip(("hr", "low", "high", "p"), found.exp(), strict=True)) | {"se": np.sqrt(robust)}

    def ranking(self, risk: Floats) -> Row:
        value, variance, freedom = self.tested.summary(self.tested.concordance(risk[self.kept]))
        found = (*share_interval(value, variance, freedom)[:3], np.sqrt(variance))
        return dict(zip(("c_index", "c_low", "c_high", "c_se"), found, strict=True))

    def added(self, fits: list[CoxFit]) -> Row:
        """What the risk adds to a Cox model of the factors. Both models are fitted to these same patients."""
        without, clinical = self._clinical
        tests = [fit.likelihood_ratio(smaller) for fit, smaller in zip(fits, without, strict=True)]
        roots = np.sqrt([test.statistic for test in tests]) * np.sign([fit.coefficients[-1] for fit in fits])
        gain = wald(*self.tested.summary(self._concordance(fits).minus(clinical)))
        freedom = min(fit.freedom for fit in fits)
        return {
            "p_likelihood_ratio": self._resampling.pooled(roots, np.ones(len(roots)), freedom).p,
            "c_clinical": self.tested.summary(clinical)[0],
            **dict(zip(("c_added", "c_added_low", "c_added_high"), gain, strict=False)),
        }

    def interaction(self, risk: Floats, members: Bools) -> float:
        """The likelihood-ratio test of one hazard ratio against one for each of `[entries, subgroups]`."""
        common, separate = self.fit(risk), self.fit(np.column_stack([risk, members[:, 1:] * risk[:, None]]))
        tests = [larger.likelihood_ratio(one) for larger, one in zip(separate, common, strict=True)]
        return mean_test(tests, self._resampling.inflation(len(tests))).p


def _rows(
    tested: Tested, factors: Factors, risks: Mapping[str, tuple[Floats, Floats]], *, adjusted: bool
) -> Iterator[Row]:
    """The whole cohort, then each subgroup. The C-index goes with the rows that aren't adjusted."""
    design, complete = factors.design() if adjusted else (np.empty((len(tested.cohort), 0)), None)
    usable = np.ones(len(tested.rows), dtype=bool) if complete is None else complete[tested.rows]

    def rows_of(label: str, models: CoxModels) -> Iterator[Row]:
        shared = {"subgroup": label, "adjusted": adjusted, **models.counts()}
        events = shared["events"]
        shared["adjusted_for"] = ", ".join(factors.varying(models.compared()) if adjusted else [])
        shared["lacks"] = ", ".join(factors.not_adjusted() if adjusted else [])
        for model, (risk, unit_risk) in risks.items():
            row = shared | {"model": model, "reason": ""}
            fits = models.fit(unit_risk)
            if label != ALL and events < (needed := FEWEST_EVENTS * max([1, *(fit.terms for fit in fits)])):
                yield row | {"reason": f"there are fewer than {needed} events"}
                continue
            effect = models.effect(fits)
            if label == ALL and "hr" in effect:
                effect["p_proportional_hazards"] = mean_test([fit.proportional_hazards() for fit in fits]).p
                effect |= models.added(fits) if adjusted else {}
                if adjusted and not shared["adjusted_for"]:
                    effect = {"reason": "no factor varies among the patients compared"}
                elif adjusted and np.isnan(effect["p_likelihood_ratio"]):  # Wald's test alone is far off here
                    terms = max(fit.terms for fit in fits)
                    effect = {
                        "reason": f"{counted(events, 'event')}, too few to test a model of {terms} terms"
                    }
            row |= effect
            yield row if adjusted else row | models.ranking(risk)

    yield from rows_of(ALL, CoxModels(tested, design, usable))
    for name in factors.present(factors.subgroups):
        codes, labels = pd.factorize(factors.labels(name), sort=True)
        members = (codes[tested.rows, None] == np.arange(len(labels))) & usable[:, None]
        enough = np.array([tested.count(own & tested.event) >= FEWEST_EVENTS for own in members.T])
        interactions = {}
        if enough.sum() > 1:
            models = CoxModels(tested, design, np.asarray(members[:, enough].any(axis=1)), codes[tested.rows])
            interactions = {
                model: models.interaction(unit, members[:, enough]) for model, (_, unit) in risks.items()
            }
        for label, own in zip(labels, members.T, strict=True):
            for row in rows_of(label, CoxModels(tested, design, own)):
                yield row | {"p_interaction": interactions.get(row["model"], np.nan)}


def hazard_table(
    tested: Tested,
    factors: Factors,
    risks: Mapping[str, tuple[Floats, Floats]],
    cohort: str,
    unadjusted: Sequence[str],
) -> pd.DataFrame:
    """One row a model, subgroup and adjustment.

    Args:
        risks: by model, for each of `tested`: as they are, and in standard deviations within each split.
        unadjusted: models that get no adjusted rows.
    """
    rows = list(_rows(tested, factors, risks, adjusted=False))
    if factors.adjusted_for:
        rows += _rows(tested, factors, {m: r for m, r in risks.items() if m not in unadjusted}, adjusted=True)
    rows.sort(key=lambda row: list(risks).index(row["model"]))
    return pd.DataFrame([row | {"cohort": cohort} for row in rows], columns=COLUMNS)
