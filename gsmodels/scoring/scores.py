"""From held-out predictions to the tables of an evaluation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats, Ints
from gsmodels.calibration.prediction import RISK_GROUPS, survival_column
from gsmodels.data.cohort import Cohort
from gsmodels.registry import CLINICAL_MODEL, NULL_MODEL, PRIOR_MODEL
from gsmodels.scoring.factors import Factors
from gsmodels.scoring.hazard_ratios import CoxModels, Risks, hazard_table, standardized
from gsmodels.scoring.metrics import C_INDEX, INTEGRATED_BRIER, SLOPE, Scorer, at_time, bounds
from gsmodels.scoring.records import Results, Split
from gsmodels.scoring.tested import Measured, Tested
from gsmodels.scoring.timeline import Timeline
from gsmodels.stats.curves import KaplanMeier
from gsmodels.stats.groups import Groups
from gsmodels.stats.hazards import log_rank_z
from gsmodels.stats.intervals import Z95, Estimate, share_interval, wald

BEST_BASELINE, PANEL, CLINICAL, NULL = "best baseline", "panel baseline", "clinical model", "no information"
PRIOR, OTHER_MODEL = "pan-cancer prior", "other model"
# The metrics on which models are compared, and which way is better.
SIGNS = {C_INDEX: 1, INTEGRATED_BRIER: -1}
MOST_WITHHELD = 0.1  # the share of a cohort that may lack a model's curves while they still carry over
_LARGE_GAP = 0.05  # in survival probability


@dataclass(frozen=True, eq=False)
class Scores:
    """Held-out predictions for one cohort, and the tables that follow, each computed when first asked for.

    Attributes:
        splits: models that were fitted elsewhere have one, with no training patients.
        extras: further tables by name, where they were made: `genes`, `gene_stability`, `panel_curve`,
            `gene_coverage` and `random_sets`.
        name: the cohort's, in tables.
        factors: the clinical columns to adjust for and to divide the patients by.
        panels: for each model with a panel, the patients' z-scores of its genes.
        recalibrated: the models whose curves don't carry over to this cohort, with curves that were
            recalibrated here by cross-validation.
        harmonized: each gene was scaled within the cohort.
        gene_list: the file that the cohort's genes were limited to, if any.
    """

    cohort: Cohort
    splits: Sequence[Split]
    timeline: Timeline
    results: Results
    seed: int = 0
    notes: Sequence[str] = ()
    extras: dict[str, pd.DataFrame] = field(default_factory=dict)
    name: str = "cohort"
    factors: Factors = field(default_factory=Factors)
    panels: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    recalibrated: Scores | None = None
    harmonized: bool = False
    gene_list: str | None = None
    _slopes: dict[str, tuple[Floats, Estimate]] = field(default_factory=dict, init=False, repr=False)

    @property
    def external(self) -> bool:
        return not len(self.splits[0].train)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.cohort, self.timeline)

    @cached_property
    def repeats(self) -> list[list[int]]:
        """The indices in `splits` of each repeat's folds."""
        labels = [split.repeat for split in self.splits]
        return [[p for p, label in enumerate(labels) if label == repeat] for repeat in dict.fromkeys(labels)]

    @cached_property
    def tested(self) -> Tested:
        return Tested.of(self.cohort, self.splits)

    def _risk(self, model: str) -> Floats:
        return np.concatenate([fold.risk for fold in self.results.held_out[model]], dtype=np.float64)

    def _survival(self, model: str) -> Floats:
        return np.concatenate([fold.survival for fold in self.results.held_out[model]])

    @cached_property
    def _measured(self) -> dict[str, dict[str, Measured]]:
        measure = self.scorer.measure
        return {
            name: measure(self.tested, self._risk(name), self._survival(name))
            for name in self.results.held_out
        }

    def _slope(self, model: str) -> tuple[Floats, Estimate]:
        if model not in self._slopes:
            self._slopes[model] = self.scorer.slope(self.tested, self._survival(model))
        return self._slopes[model]

    @cached_property
    def scores(self) -> dict[str, pd.DataFrame]:
        """Each model's metrics, one row a split."""
        return {
            name: pd.DataFrame(
                {key: one.values for key, one in found.items()} | {SLOPE: self._slope(name)[0]}
            )
            for name, found in self._measured.items()
        }

    def estimate(self, model: str, metric: str) -> Estimate:
        """A model's score, with its 95% interval."""
        if metric == SLOPE:
            return Estimate(*self._slope(model)[1][:3])
        interval = share_interval if bounds(metric) == (0, 1) else wald
        return Estimate(*interval(*self.tested.summary(self._measured[model][metric]))[:3])

    def difference(self, model: str, reference: str, metric: str) -> Estimate:
        """The model's score minus the reference's, paired by patient."""
        if metric == SLOPE:
            return self.tested.resampling.mean(self._slope(model)[0] - self._slope(reference)[0])
        return wald(
            *self.tested.summary(self._measured[model][metric].minus(self._measured[reference][metric]))
        )

    def own_thirds(self, model: str) -> bool:
        """Whether the risk groups are this cohort's thirds, because the model's own don't fit the cohort.

        They don't if it withholds them from over a tenth, or puts under a tenth in the lowest or highest.
        """
        groups = self.results.held_out[model][0].group
        withheld, low, _, high = np.bincount(groups + 1, minlength=len(RISK_GROUPS) + 1) / len(groups)
        return self.external and bool(withheld > MOST_WITHHELD or min(low, high) < MOST_WITHHELD)

    def _groups(self, model: str, at: int) -> Ints:
        fold = self.results.held_out[model][at]
        if not self.own_thirds(model):
            return fold.group
        by_stratum = pd.Series(fold.risk).groupby(self.scorer.strata[self.splits[at].test])
        above = [fold.risk > by_stratum.transform("quantile", q) for q in (1 / 3, 2 / 3)]
        return np.asarray(np.sum(above, axis=0))

    def pooled(self, model: str, repeat: int = 0) -> tuple[Ints, Ints, Ints, Floats]:
        """One repeat's test patients: their rows in the cohort, splits, risk groups and curves."""
        parts = [
            (self.splits[at].test, np.full(len(fold.risk), at), self._groups(model, at), fold.survival)
            for at in self.repeats[repeat]
            for fold in [self.results.held_out[model][at]]
        ]
        rows, splits, groups, survival = map(np.concatenate, zip(*parts, strict=True))
        return rows, splits, groups, survival

    def band(self, rows: Ints, times: Floats) -> tuple[Floats, Floats]:
        """The 95% interval of the Kaplan-Meier curve of patients whom a model picked."""
        time, event, labels = self.cohort.time[rows], self.cohort.event[rows], self.cohort.groups
        curve, groups = KaplanMeier.of_survival(time, event), Groups(None if labels is None else labels[rows])
        inflation = np.full(len(times), self.tested.resampling.inflation(1))
        if groups.any:
            widened = wald(0, 1, max(groups.freedom(event), 1)).high / Z95
            inflation *= curve.design_effect(time, event, groups, times) * widened**2
        return curve.interval(times, inflation)

    def group_contrast(self, model: str) -> dict[str, Estimate]:
        """The high-risk group against the low, comparing patients within a fold and stratum."""
        tested = self.tested
        groups = np.concatenate([self._groups(model, at) for at in range(len(self.splits))])
        high = groups == len(RISK_GROUPS) - 1
        ends = high | (groups == 0)
        models = CoxModels(tested, np.empty((len(self.cohort), 0)), ends)
        fits = models.fit(high)
        row, roots = models.effect(fits), []
        for repeat in range(len(self.repeats)):
            own = ends & (tested.repeat == repeat)
            compared = tested.time[own], tested.event[own], high[own], tested.strata[own]
            roots.append(log_rank_z(*compared, Groups(tested.patients[own])))
        freedom = min((fit.freedom for fit in fits), default=0)
        root = tested.resampling.pooled(np.array(roots), np.ones(len(roots)), freedom)
        size, half = abs(root.value), root.high - root.value
        return {
            "hazard_ratio": Estimate(*(row.get(column, np.nan) for column in ("hr", "low", "high", "p"))),
            "log_rank_chi2": Estimate(size**2, max(size - half, 0) ** 2, (size + half) ** 2, root.p),
        }

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """Every metric of every model."""
        return {
            name: {metric: self.estimate(name, metric) for metric in scores} | self.group_contrast(name)
            for name, scores in self.scores.items()
        }

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`estimates` as `metrics.csv`. A metric that is undefined for a model has no row."""
        rows = [
            (name, metric, *e[:3]) for name, found in self.estimates.items() for metric, e in found.items()
        ]
        table = pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])
        return table.dropna(subset="value").reset_index(drop=True)

    def worst_gap(self, model: str) -> float | None:
        """The time at which mean predicted survival is furthest from the observed, if it is clearly far."""
        gaps = {t: self.estimates[model][at_time("calibration_gap", t)] for t in self.timeline.scored}
        far = [time for time, gap in gaps.items() if abs(gap.value) > _LARGE_GAP and gap.low * gap.high > 0]
        return max(far, key=lambda time: abs(gaps[time].value), default=None)

    def carries_over(self, model: str) -> bool:
        """Whether the model gives nearly all of the cohort a curve, and those curves aren't clearly off."""
        withheld = np.isnan(self.results.held_out[model][0].survival).all(axis=1).mean()
        slope = self.estimates[model][SLOPE]
        off = self.worst_gap(model) is not None or slope.high < 1 or slope.low > 1
        return bool(withheld <= MOST_WITHHELD and not off)

    def _unit_risk(self, model: str) -> Floats:
        return np.concatenate(
            [
                standardized(fold.risk.astype(float), self.scorer.strata[split.test])
                for split, fold in zip(self.splits, self.results.held_out[model], strict=True)
            ]
        )

    def risks(self, model: str, repeat: int = 0) -> Risks:
        """One repeat's test patients, in the order of `pooled`, with their standardised risks."""
        own = self.tested.repeat == repeat
        return Risks(self.tested.rows[own], self._unit_risk(model)[own], self.tested.strata[own])

    @cached_property
    def hazard_ratios(self) -> pd.DataFrame:
        """`hazard_ratios.csv`: for one standard deviation of each model's risk, alone and adjusted."""
        names = [name for name in self.results.held_out if name != NULL_MODEL]
        risks = {name: (self._risk(name), self._unit_risk(name)) for name in names}
        return hazard_table(self.tested, self.factors, risks, self.name, unadjusted=[CLINICAL_MODEL])

    def best(self, metric: str, *, baseline: bool) -> str | None:
        """The best of the baselines, or of the other models."""
        values = {
            name: SIGNS[metric] * found[metric].value
            for name, found in self.estimates.items()
            if self.results.roles[name].baseline == baseline and np.isfinite(found[metric].value)
        }
        return max(values, key=values.__getitem__, default=None)

    @cached_property
    def panel_baseline(self) -> str | None:
        """A baseline that was held to the panel size."""
        held = (name for name, role in self.results.roles.items() if role.baseline and role.panel_size)
        return next((name for name in held if name in self.scores), None)

    @property
    def atlas_score(self) -> str | None:
        """The yardstick for public knowledge: a cancer's own score, or else that of all cancers."""
        names = [name for name, role in self.results.roles.items() if role.atlas and name in self.scores]
        return min(names, key=lambda name: name == PRIOR_MODEL, default=None)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences from the best, panel, clinical, prior and null baselines, and between models."""
        fixed = {
            PANEL: self.panel_baseline,
            CLINICAL: CLINICAL_MODEL,
            PRIOR: self.atlas_score,
            NULL: NULL_MODEL,
        }
        rows, models = [], [name for name in self.scores if not self.results.roles[name].baseline]
        for metric in SIGNS:
            for against, reference in {BEST_BASELINE: self.best(metric, baseline=True), **fixed}.items():
                if reference in self.scores:
                    rows += [
                        (name, metric, against, reference, *self.difference(name, reference, metric))
                        for name in self.scores
                        if name != reference
                    ]
            rows += [
                (name, metric, OTHER_MODEL, reference, *self.difference(name, reference, metric))
                for name, reference in combinations(models, 2)
            ]
        columns = ["model", "metric", "against", "reference", *Estimate._fields]
        return pd.DataFrame(rows, columns=columns).dropna(subset="value")

    @cached_property
    def fold_metrics(self) -> pd.DataFrame:
        labels = pd.DataFrame([{"repeat": split.repeat, "fold": split.fold} for split in self.splits])
        tables = {name: labels.join(scores) for name, scores in self.scores.items()}
        return pd.concat(tables, names=["model"]).reset_index(level=0).reset_index(drop=True)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every held-out prediction. Another cohort's own Kaplan-Meier curve isn't one."""
        times = self.timeline.times
        tables = [
            pd.DataFrame(
                {"model": name, "repeat": split.repeat, "fold": split.fold}
                | {"sample": self.cohort.samples[split.test], "risk": fold.risk}
                | dict(
                    zip(
                        map(survival_column, times),
                        fold.survival.T[self.timeline.indices(times)],
                        strict=True,
                    )
                )
                | {"risk_group": np.array([*RISK_GROUPS, ""])[fold.group]}
            )
            for name, folds in self.results.held_out.items()
            for split, fold in zip(self.splits, folds, strict=True)
            if not (self.external and name == NULL_MODEL)
        ]
        return pd.concat(tables, ignore_index=True)
