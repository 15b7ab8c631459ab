"""A quick form of benchmarks/null_levels.py: on noise, p-values and intervals hold their level."""

import runpy
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/null_levels.py"))


def test_each_quantity_holds_its_level_over_all_the_settings():
    settings = [name for name in BENCHMARK["SETTINGS"] if "ridge" not in name]
    found = pd.concat(BENCHMARK["errors"](name, 4) for name in settings)
    assert found.count().min() >= 4
    too_many = stats.binom.sf(found.sum() - 1, found.count(), 0.05) < 1e-3
    assert not found.columns[too_many].tolist()


@pytest.mark.parametrize(("setting", "runs"), [("groups", 40), ("2 left out", 60)])
def test_related_samples_and_cohorts_are_not_taken_for_independent(setting, runs):
    found = BENCHMARK["errors"](setting, runs).filter(regex="hazard ratio|c_index|log-rank|likelihood")
    assert found.mean().mean() < 0.09


def test_a_survival_interval_allows_that_the_score_has_no_effect():
    assert BENCHMARK["errors"]("curves", 300).mean().item() < 0.11
