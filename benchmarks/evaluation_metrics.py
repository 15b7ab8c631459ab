"""Compare our metrics with scikit-survival's and lifelines', in value and in time.

python benchmarks/evaluation_metrics.py
"""

import time
import timeit
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index
from sksurv import metrics
from sksurv.util import Surv

from gsmodels.data.simulate import simulate
from gsmodels.scoring.metrics import Scorer
from gsmodels.scoring.timeline import make_timeline
from gsmodels.stats.concordance import harrell_c
from gsmodels.stats.hazards import cox_coefficient, log_rank_z


def differences(seed: int) -> dict[str, float]:
    """On 500 patients whose times are whole months, some of them 0, and whose risks are often equal."""
    truth = simulate(500, 10, seed=seed)
    # Censorings come a day after their month's events, where scikit-survival's weights are right.
    days, risk = truth.cohort.time // 30 * 30 + ~truth.cohort.event, truth.risk.round(1)
    event, high, one = truth.cohort.event & (days < days.max() - 1), risk > 0, np.zeros(500, dtype=int)
    cohort = replace(truth.cohort, time=days, event=event)
    timeline = make_timeline(cohort, [360, 1800], np.inf)
    survival = truth.survival(timeline.grid)
    ours = Scorer(cohort, timeline).score(np.arange(500), risk, survival)
    sets = [Surv.from_arrays(event, days)] * 2

    def cox(values: np.ndarray) -> float:
        table, exact = (
            pd.DataFrame({"t": days, "e": event, "x": values}),
            {"precision": 1e-12, "r_precision": 1e-15},
        )
        return float(CoxPHFitter().fit(table, "t", "e", fit_options=exact).params_["x"])

    log_rank = logrank_test(days[high], days[~high], event[high], event[~high]).test_statistic
    return {
        "Harrell's C, scikit-survival": ours["c_index"]
        - metrics.concordance_index_censored(event, days, risk)[0],
        "Harrell's C, lifelines": ours["c_index"] - concordance_index(days, -risk, event),
        "Uno's C": ours["uno_c_index"] - metrics.concordance_index_ipcw(*sets, risk, tau=1800)[0],
        "AUC": ours["auc_1800"] - metrics.cumulative_dynamic_auc(*sets, risk, 1800)[1],
        "Brier score": ours["brier_1800"] - metrics.brier_score(*sets, survival[:, -1], 1800)[1][0],
        "integrated Brier score": ours["integrated_brier"]
        - metrics.integrated_brier_score(*sets, survival, timeline.grid),
        "calibration slope": ours["calibration_slope"] - cox(truth.risk),
        "hazard ratio": np.exp(cox_coefficient(days, event, high * 1.0, one)[0]) - np.exp(cox(high)),
        "log-rank chi-square": log_rank_z(days, event, high, one) ** 2 - log_rank,
    }


def milliseconds(call: partial[object]) -> float:
    return 1000 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=5))


def main() -> None:
    print("Largest difference over 20 cohorts")
    print(pd.DataFrame(map(differences, range(20))).abs().max().to_string(float_format="{:.1e}".format))
    print("\nHarrell's C, processor ms")
    for patients in (1_000, 10_000, 100_000):
        truth = simulate(patients, 10)
        days, event = truth.cohort.time, truth.cohort.event
        ours = milliseconds(partial(harrell_c, days, event, truth.risk))
        line = f"{patients:>7,} patients: {ours:6.1f}"
        if patients <= 10_000:  # scikit-survival's is quadratic
            theirs = milliseconds(partial(metrics.concordance_index_censored, event, days, truth.risk))
            line += f"   scikit-survival {theirs:6.1f}, {theirs / ours:.0f} times as long"
        print(line)


if __name__ == "__main__":
    main()
