"""From a model's raw score to risk, risk group and survival curve.

A model is overconfident about the patients that it was trained on, so all of this is fitted to out-of-fold
scores: a Cox model with the score as its one variable, and a baseline hazard for each stratum.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Bools, Floats, Ints, Names
from gsmodels.calibration.prediction import RISK_GROUPS, Prediction
from gsmodels.console import quiet_libraries
from gsmodels.data.background import evenly_spaced
from gsmodels.errors import InputError
from gsmodels.stats.calibrated import calibrated, survival_at
from gsmodels.stats.groups import UNRELATED, Groups
from gsmodels.stats.risk_sets import OUT_OF_FOLD_EVIDENCE, RiskSets, stratum_means
from gsmodels.text.messages import a_few

_KNOTS = 100
_FOLLOW_UP_KNOTS = 50
_STRATA_AT_ONCE = 64
FEWEST_IN_STRATUM = 10  # fewer patients give neither a baseline hazard nor the thirds that make risk groups
# Log hazard ratios per standard deviation of the score. None is 0 or less, so the ranking is never changed.
_EFFECTS = np.linspace(0.07, 2.4, 120) ** 2
_EFFECT_LOG_PRIOR = np.log(_EFFECTS) / 2 - (_EFFECTS / 1.5) ** 2 / 2  # broad, and thin only near 0
_ODDS_OF_AN_EFFECT = 9  # before the outcomes are seen
PRIOR_EVENTS = 0.5


def prediction_at(
    samples: Names,
    outputs: Mapping[str, Any],
    knots: Floats,
    times: Sequence[float] | Floats,
    *,
    guard: bool = False,
) -> Prediction:
    """Read the outputs of `calibrated` at `times`. `guard` withholds curves out of distribution."""
    shown = outputs["in_distribution"] if guard else outputs["follow_up"] >= 0
    follow_up = np.where(shown, outputs["follow_up"], -1)
    # An interval narrows as events accumulate; its ends must still never rise with time.
    low = np.maximum.accumulate(outputs["hazard_low"], axis=1)
    high = np.minimum.accumulate(outputs["hazard_high"][:, ::-1], axis=1)[:, ::-1]
    times = np.asarray(times, dtype=np.float64)
    curves = [survival_at(np, h, follow_up, knots, times) for h in (outputs["hazard"], high, low)]
    groups = np.where(shown, np.array(RISK_GROUPS, dtype=object)[outputs["risk_group"]], "")
    return Prediction(
        samples,
        outputs["risk"],
        groups,
        times,
        curves[0],
        curves[1],
        curves[2],
        outputs.get("in_distribution"),
    )


@dataclass(frozen=True, eq=False)
class Calibration:
    """The times at which curves are stored, and the float32 tables that `calibrated` reads."""

    knots: Floats
    tables: dict[str, Floats]

    def predict(
        self, samples: Names, scores: Floats, strata: Ints, times: Sequence[float] | Floats
    ) -> Prediction:
        outputs = calibrated(np, self.tables, scores, strata, np.zeros_like(scores))
        return prediction_at(samples, outputs, self.knots, times)


def _knots(time: Floats, event: Bools, follow_up: Floats) -> Floats:
    """Quantiles of the event times, rounded so that they are no patient's own, and the ends of follow-up."""
    quantiles = np.array([float(f"{at:.2g}") for at in np.quantile(time[event], np.linspace(0, 1, _KNOTS))])
    ends = np.unique(follow_up)
    ends = ends[evenly_spaced(len(ends), _FOLLOW_UP_KNOTS)]
    return np.unique(np.r_[0, quantiles[quantiles < ends[-1]], ends].astype(np.float32))


def _baselines(
    sets: RiskSets, strata: Ints, effects: Floats, knots: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Breslow's estimate and its variance at each slope, `[strata, knots, slopes]`, some strata at a time."""
    at_risk, codes = sets.total_at_risk(np.exp(effects[sets.order])), strata[sets.order]
    knot = np.clip(np.searchsorted(knots, sets.time.astype(np.float32)), 1, len(knots) - 1)
    last = np.cumsum(np.bincount(codes)) - 1  # each stratum's shortest follow-up, when all are at risk
    for start in range(0, len(last), _STRATA_AT_ONCE):
        first = 1 / at_risk[last[start : start + _STRATA_AT_ONCE]][:, None]
        rows = np.flatnonzero((codes >= start) & (codes < start + len(first)) & (sets.event[:, 0] > 0))
        mean, variance = np.zeros((2, len(first), len(knots), effects.shape[1]))
        np.add.at(mean, (codes[rows] - start, knot[rows]), 1 / at_risk[rows])
        np.add.at(variance, (codes[rows] - start, knot[rows]), 1 / at_risk[rows] ** 2)
        # Half an event of prior belief keeps a stratum without early deaths from claiming certain survival.
        prior = PRIOR_EVENTS * (knots / knots[-1])[:, None] * first
        yield mean.cumsum(axis=1) + prior, variance.cumsum(axis=1) + prior * first


def calibrate(
    scores: Floats,
    time: Floats,
    event: Bools,
    strata: Ints,
    *,
    intervals: bool = False,
    knots: Floats | None = None,
    evidence: float = OUT_OF_FOLD_EVIDENCE,
    groups: Groups = UNRELATED,
) -> Calibration:
    """Fit to out-of-fold `scores`, higher for shorter survival, on any scale. `strata` are codes from 0.

    The scores of different folds must share their origin with the final model's, for instance by each
    model's having a mean of 0 over all training patients. `intervals` loads TensorFlow Probability; without
    it the bounds are NaN. `evidence` is 1 for the scores of a model that saw none of these patients.
    Samples in `groups` count for less, as far as their outcomes are alike.
    One of several strata gets no curves or risk groups if it has fewer than ten patients.

    Example:
        >>> truth = gsmodels.simulate(300, 10)
        >>> fitted = calibrate(truth.risk, truth.cohort.time, truth.cohort.event, np.zeros(300, dtype=int))
        >>> scores, strata = np.array([-2.0, 2.0]), np.zeros(2, dtype=int)
        >>> fitted.predict(np.array(["a", "b"]), scores, strata, [365]).risk_group.tolist()
        ['low', 'high']
    """
    scores = scores.astype(np.float64)
    centre = stratum_means(scores, strata)
    centred = scores - centre[strata]
    slopes = _EFFECTS / max(centred.std(), 1e-6)
    sets = RiskSets(time, event, strata)
    effects = np.clip(np.outer(centred, slopes), -50, 50)
    excess = sets.residuals(np.zeros((len(time), 1)), np.ones((len(time), 1)))[:, 0]
    repeated = float(np.fmax(groups.design_effect(excess @ excess, excess), 1)) if groups.any else 1.0
    evidence /= repeated
    log_likelihood = evidence * sets.log_likelihood(effects)
    log_posterior = log_likelihood + _EFFECT_LOG_PRIOR
    weights = np.exp(log_posterior - log_posterior.max()) * np.gradient(_EFFECTS)
    weights /= weights.sum()

    follow_up = pd.Series(time).groupby(strata).max().to_numpy()
    knots = _knots(time, event, follow_up) if knots is None else knots
    baselines, uncertainties = [], []
    for mean, variance in _baselines(sets, strata, effects, knots):
        baselines.append(mean @ weights)
        if intervals:
            with quiet_libraries():
                from gsmodels.calibration.posterior import posterior_moments

            uncertainties.append(posterior_moments(slopes, weights, mean, variance * repeated))

    too_small = (np.bincount(strata) < FEWEST_IN_STRATUM) & (len(centre) > 1)
    pooled = RiskSets(time, event, np.zeros_like(strata))
    expected = event - pooled.residuals(np.zeros((len(time), 1)), np.ones((len(time), 1)))[:, 0]
    tables = {
        "centre": centre,
        "slope": weights @ slopes,
        "baseline": np.vstack(baselines),
        # The stratum's own excess of events makes risks comparable between strata.
        "offset": np.log((np.bincount(strata, event) + 0.5) / (np.bincount(strata, expected) + 0.5)),
        "cuts": pd.Series(centred).groupby(strata).quantile([1 / 3, 2 / 3]).to_numpy().reshape(-1, 2),
        "follow_up": np.where(too_small, -1, np.minimum(follow_up, knots[-1])),
    }
    if intervals:
        for name in ("baseline_variance", "covariance"):
            tables[name] = np.vstack([block[name] for block in uncertainties])
        # Keeping the slope positive must not pass for knowing it: without signal, the outcomes say only this.
        unsure = 1 / (evidence * event.sum() * max(centred.var(), 1e-12))
        # Nor may it rule out that the score has no effect at all.
        prior = np.exp(_EFFECT_LOG_PRIOR) * np.gradient(_EFFECTS)
        ratios = log_likelihood - evidence * sets.log_likelihood(np.zeros((len(time), 1)))
        no_effect = 1 / (1 + _ODDS_OF_AN_EFFECT * np.exp(np.minimum(ratios, 50)) @ prior / prior.sum())
        spread = np.maximum(uncertainties[0]["slope_variance"], unsure)
        tables["slope_variance"] = spread + no_effect * (weights @ slopes) ** 2
    else:
        unknown = np.full((len(centre), len(knots)), np.nan)
        tables |= {"slope_variance": np.nan, "baseline_variance": unknown, "covariance": unknown}
    return Calibration(knots, {name: np.asarray(table, dtype=np.float32) for name, table in tables.items()})


def small_strata_notes(strata: Sequence[str], follow_up: Floats) -> tuple[str, ...]:
    """A sentence on the strata that get no curves, if there are any. `strata` are their names, in order."""
    small = [strata[index] for index in np.flatnonzero(follow_up < 0).tolist()]
    if not small:
        return ()
    return (
        f"Patients of {a_few(small)} will get a risk, but no survival or risk group: a stratum needs "
        f"{FEWEST_IN_STRATUM} patients for those. Merge small strata, or make the column a covariate.",
    )


def check_times(times: Sequence[float], knots: Floats) -> None:
    """For an export or a signature, whose times are fixed: refuses one that could never be answered."""
    if late := [time for time in times if not 0 <= time <= knots[-1]]:
        raise InputError(
            f"Time {late[0]:g} is outside the training follow-up, 0 to {knots[-1]:g}. Give other --times."
        )
