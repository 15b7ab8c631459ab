"""From a score to risk and survival, given a calibration's tables, in the array library `xp`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.stats.transforms import as_indices

_Z90 = 1.6448536269514722


def calibrated(
    xp: Any, tables: Mapping[str, Any], score: Any, stratum: Any, variance: Any, own_hazard: Any = None
) -> dict[str, Any]:
    """Risk, group, and cumulative hazard with its bounds at the knots, in the array library `xp`.

    `variance` is the score's. `own_hazard` takes the place of the proportional-hazards curve for a model that
    draws its own.
    """

    def of_stratum(name: str) -> Any:
        return xp.take(tables[name], stratum, axis=0)

    centred = (score - of_stratum("centre"))[:, None]
    effect = tables["slope"] * centred
    if own_hazard is None:
        hazard = of_stratum("baseline") * xp.exp(xp.clip(effect, -30.0, 30.0))
    else:
        hazard = xp.pad(xp.take(own_hazard, as_indices(xp, tables["own_places"]), axis=1), [[0, 0], [1, 0]])
    variance = variance[:, None] * tables["slope"] ** 2 + centred**2 * tables["slope_variance"]
    variance = variance + of_stratum("baseline_variance") + 2 * centred * of_stratum("covariance")
    width = xp.exp(_Z90 * xp.sqrt(xp.clip(variance, 0.0, 100.0)))
    return {
        "score": score,
        "risk": effect[:, 0] + of_stratum("offset"),
        "risk_group": xp.sum(xp.where(centred > of_stratum("cuts"), 1, 0), axis=1),
        "hazard": hazard,
        "hazard_low": hazard / width,
        "hazard_high": hazard * width,
        "follow_up": of_stratum("follow_up"),
    }


def survival_at(xp: Any, hazard: Any, follow_up: Any, knots: Floats, times: Floats) -> Any:
    """Survival at `times` from the cumulative `hazard` at `knots`; NaN past each patient's `follow_up`."""
    times = np.asarray(times, dtype=np.float32)
    place = np.interp(times, knots, np.arange(len(knots)))
    weights = np.maximum(1 - np.abs(np.arange(len(knots))[:, None] - place), 0).astype(np.float32)
    return xp.where(follow_up[:, None] >= times, xp.exp(-xp.matmul(hazard, weights)), np.nan)
