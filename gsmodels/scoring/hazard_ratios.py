"""The hazard ratio for one standard deviation of a model's risk: alone, adjusted, and in subgroups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gsmodels.arrays import Bools, Floats, Ints
from gsmodels.data.cohort import Cohort
from gsmodels.scoring.factors import Factors
from gsmodels.stats.concordance import pair_influence, pairs_of_each, ratio
from gsmodels.stats.hazards import cox_coefficient
from gsmodels.stats.intervals import Resampling, share_interval, wald
from gsmodels.stats.regression import CoxFit, fit_cox, independent_columns

ALL = "all"
FEWEST_EVENTS = 5  # for a subgroup to get estimates
COLUMNS = [
    *("model", "cohort", "subgroup", "adjusted", "hr", "low", "high", "p", "se", "patients", "events"),
    *("adjusted_for", "lacks", "c_index", "c_low", "c_high", "c_se", "p_likelihood_ratio", "c_clinical"),
    *("c_added", "c_added_low", "c_added_high", "p_proportional_hazards", "p_interaction"),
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


@dataclass(frozen=True, eq=False)
class HazardRatios:
    """Fits the Cox models of one cohort. Each estimate is made in every repeat, and the repeats are combined.

    Attributes:
        test: also test proportional hazards, which needs lifelines even without any factor.
    """

    cohort: Cohort
    factors: Factors
    resampling: Resampling
    test: bool = True
    _fits: dict[bytes, CoxFit] = field(default_factory=dict)

    def _fit(self, part: Risks, variables: Floats, *, test: bool = False) -> CoxFit:
        """Models share the fit of the clinical factors, and a factor that is also a subgroup adds nothing."""
        kept = independent_columns(variables[:, :-1], part.strata)
        variables = variables[:, [*kept, -1]]
        key = b"".join([part.rows.tobytes(), part.strata.tobytes(), variables.tobytes(), bytes([test])])
        if key not in self._fits:
            time, event = self.cohort.time[part.rows], self.cohort.event[part.rows]
            self._fits[key] = fit_cox(time, event, variables, part.strata, test=test)
        return self._fits[key]

    def _concordance(self, part: Risks, risk: Floats) -> tuple[float, Floats]:
        """Harrell's C, and the influence on it of each group of related samples."""
        time, event = self.cohort.time[part.rows], self.cohort.event[part.rows]
        right, pairs = pairs_of_each(time, event, risk, part.strata)
        influence = pair_influence(right, pairs)
        if self.cohort.groups is not None:
            influence = np.bincount(pd.factorize(self.cohort.groups[part.rows])[0], influence).astype(float)
        return float(ratio(right.sum(), pairs.sum())), influence

    def _combined(self, estimates: Sequence[tuple[float, Floats]]) -> tuple[float, float]:
        return self.resampling.combine(*np.array([(value, each @ each) for value, each in estimates]).T)

    def _effect(self, parts: list[Risks], design: Floats, *, test: bool) -> Row:
        found = []
        for part in parts:
            if test or independent_columns(design[part.rows], part.strata):
                fit = self._fit(part, np.c_[design[part.rows], part.risk], test=test)
                found.append((fit.coefficient, fit.variance, fit.proportional))
            else:
                time, event = self.cohort.time[part.rows], self.cohort.event[part.rows]
                found.append((*cox_coefficient(time, event, part.risk, part.strata), np.nan))
        coefficients, variances, proportional = np.array(found).T
        coefficient, variance = self.resampling.combine(coefficients, variances)
        row = dict(zip(("hr", "low", "high", "p"), wald(coefficient, variance).exp(), strict=True))
        return row | {
            "se": np.sqrt(variance),
            "p_proportional_hazards": special.chdtrc(1, proportional.mean()),
        }

    def _ranking(self, parts: list[Risks]) -> Row:
        value, variance = self._combined([self._concordance(part, part.risk) for part in parts])
        found = (*share_interval(value, variance)[:3], np.sqrt(variance))
        return dict(zip(("c_index", "c_low", "c_high", "c_se"), found, strict=True))

    def _added(self, parts: list[Risks], design: Floats) -> Row:
        """What the risk adds to a Cox model of the factors. Both models are fitted to these same patients."""
        statistics, clinical, gains = [], [], []
        for part in parts:
            variables = design[part.rows]
            if not independent_columns(variables, part.strata):
                return {}
            without = self._fit(part, variables)
            both = self._fit(part, np.c_[variables, part.risk], test=self.test)
            if not np.isfinite([without.log_likelihood, both.coefficient]).all():
                return {}
            (old, old_each), (new, new_each) = (self._concordance(part, f.predictor) for f in (without, both))
            statistics.append(2 * (both.log_likelihood - without.log_likelihood))
            clinical.append(old)
            gains.append((new - old, new_each - old_each))
        gain = wald(*self._combined(gains))
        return {
            "p_likelihood_ratio": self.resampling.chi_square_p(np.array(statistics), 1),
            "c_clinical": np.mean(clinical),
            **dict(zip(("c_added", "c_added_low", "c_added_high"), gain, strict=False)),
        }

    def _interaction(self, parts: list[Risks], design: Floats, members: Bools) -> float:
        """The likelihood-ratio test of one hazard ratio against one for each of `[subgroups, patients]`."""
        statistics, freedom = [], 0
        for part in _among(parts, np.asarray(members.any(axis=0))):
            inside = members[:, part.rows].T
            within = Risks(part.rows, part.risk, part.strata * len(members) + inside.argmax(axis=1))
            common = self._fit(within, np.c_[design[part.rows], part.risk])
            separate = self._fit(within, np.c_[design[part.rows], inside * part.risk[:, None]])
            statistics.append(2 * (separate.log_likelihood - common.log_likelihood))
            freedom = max(freedom, separate.terms - common.terms)
        return self.resampling.chi_square_p(np.array(statistics), freedom) if freedom else np.nan

    def _counts(self, parts: list[Risks]) -> Row:
        rows = np.unique(np.concatenate([np.empty(0, int), *(part.rows for part in parts)]))
        return {"patients": len(rows), "events": int(self.cohort.event[rows].sum())}

    def _rows(self, repeats: list[Risks], design: Floats) -> Iterator[Row]:
        """The whole cohort, then each subgroup. The C-index goes with the rows that aren't adjusted."""
        adjusted = bool(design.shape[1])
        whole = {"subgroup": ALL} | self._counts(repeats)
        if whole["events"]:
            whole |= self._effect(repeats, design, test=self.test)
            whole |= self._added(repeats, design) if adjusted else self._ranking(repeats)
        yield whole
        for name in self.factors.present(self.factors.subgroups):
            labels = self.factors.labels(name)
            rows, compared = [], []
            for label in sorted(labels.dropna().unique()):
                parts = _among(repeats, members := (labels == label).to_numpy())
                rows.append(row := {"subgroup": label} | self._counts(parts))
                if row["events"] >= FEWEST_EVENTS:
                    row |= self._effect(parts, design, test=False) | (
                        {} if adjusted else self._ranking(parts)
                    )
                    compared.append(members)
            p = self._interaction(repeats, design, np.array(compared)) if len(compared) > 1 else np.nan
            yield from (row | {"p_interaction": p} for row in rows)

    def table(self, risks: Mapping[str, list[Risks]], cohort: str, unadjusted: Sequence[str]) -> pd.DataFrame:
        """One row a model, subgroup and adjustment. The models in `unadjusted` get no adjusted rows."""
        factors, rows = self.factors, list[Row]()
        for model, repeats in risks.items():
            labels = {"model": model, "cohort": cohort, "adjusted": False, "adjusted_for": "", "lacks": ""}
            rows += [labels | row for row in self._rows(repeats, np.empty((len(self.cohort), 0)))]
            if (used := factors.present(factors.adjust)) and model not in unadjusted:
                design, complete = factors.design()
                # A column of zeros stands for factors that are the same in everyone.
                design = design if design.shape[1] else np.zeros((len(design), 1))
                labels |= {"adjusted": True, "adjusted_for": ", ".join(used)}
                labels |= {"lacks": ", ".join(factors.lacking(factors.adjust))}
                rows += [labels | row for row in self._rows(_among(repeats, complete), design)]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"adjusted": bool})


def _among(repeats: list[Risks], members: Bools) -> list[Risks]:
    kept = [(part, members[part.rows]) for part in repeats]
    return [Risks(part.rows[mask], part.risk[mask], part.strata[mask]) for part, mask in kept if mask.any()]
