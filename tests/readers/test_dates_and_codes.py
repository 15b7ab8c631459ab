"""Dates are no follow-up times, and a third status is censored only on the user's word."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.dates import check_not_dates
from gsmodels.data.frames import clinical_from, outcomes_from
from gsmodels.errors import InputError
from gsmodels.readers.read import read_cohort
from gsmodels.report.calculator import needs

DATES = pd.Series(pd.Timestamp("2008-03-17") + pd.to_timedelta(np.arange(12) * 311, "D"))
ORDERS = ["%Y%m%d", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y"]
ORDERS += ["%Y-%m", "%Y%m", "%d%m%Y", "%m%d%Y", "%y%m%d", "%Y-%m-%dT%H:%M:%SZ", "%b-%y"]
SPELLINGS = {order: DATES.dt.strftime(order) for order in ORDERS} | {
    "datetime": DATES,
    "spreadsheet": (DATES - pd.Timestamp("1899-12-30")).dt.days,
    "grouped": DATES.dt.strftime("%Y%m%d").astype(int).map("{:,}".format),
    "R": (DATES - pd.Timestamp("1970-01-01")).dt.days,
    "seconds": DATES.astype("int64") // 10**9,
    "decimal years": DATES.dt.year + DATES.dt.dayofyear / 366,
    "with codes": DATES.dt.year.mask(DATES.index < 2, [0, 9999] * 6),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_are_refused_as_times(study, spelling):
    study.clinical["time"] = SPELLINGS[spelling]
    assert "the time since a start date" in study.refusal(time_unit="days")
    with pytest.raises(InputError, match=r"column 'time' holds (dates|calendar years)"):
        read_cohort(study.expression, study.clinical)


@pytest.mark.parametrize("dates", [DATES.to_numpy(), SPELLINGS["%Y%m%d"].to_numpy(float)])
def test_an_estimators_times_are_no_dates(dates):
    with pytest.raises(InputError, match="The time in y holds dates"):
        outcomes_from(np.rec.fromarrays([np.ones(12, bool), dates]), 12)


@pytest.mark.parametrize("unit", [1 / 365, 1 / 30, 1, 24, 86_400])
def test_follow_up_in_any_unit_is_no_date(unit):
    rng = np.random.default_rng(0)
    for _ in range(30):
        end = rng.choice([2000, 4000, 12_000]) + rng.integers(-40, 40, 60)  # a study's common end
        days = np.minimum(rng.exponential(rng.choice([300, 3000, 6000]), 60).round(), end)
        assert check_not_dates("time", map(str, days * unit)) is None


@pytest.mark.parametrize(
    ("alive", "dead", "other", "censored"),
    [(0, 1, 2, [2]), (0, 2, 1, [1]), (1, 2, 3, [1, 3]), ("Alive", "DOD", "Died of other causes", None)],
)
def test_a_third_status_needs_the_users_word(study, alive, dead, other, censored):
    study.outcomes(time=study.time, status=[alive, dead, dead, other, dead, dead] * 2)
    refusal = study.refusal(event_value=dead)
    assert "competing event" in refusal
    assert "--censored-value" in refusal
    notes = study.check(study.read(event_value=dead, censored_value=censored or other))
    assert "the survival curves ignore those deaths" in notes
    both = study.read(event_value=[dead, other])
    assert both.event.sum() == 10
    assert "ignore" not in " ".join(both.notes)


def test_naming_one_of_two_other_codes_is_not_enough(study):
    study.outcomes(time=study.time, status=[1, 2, 2, 3, 2, 2] * 2)
    assert "also has '3' (2 patients)" in study.refusal(event_value=2, censored_value=1)
    assert "both name '2'" in study.refusal(event_value=2, censored_value=[1, 2, 3])
    assert "never has the value '7'" in study.refusal(event_value=2, censored_value=7)


def test_the_first_refusal_explains_competing_events_and_one_option_settles_it(study):
    study.outcomes(time=study.time, status=[0, 1, 1, 2, 1, 1] * 2)
    assert "competing event" in study.refusal()
    study.check(study.read(censored_value=2))


def test_several_words_for_no_event_need_no_option(study):
    study.outcomes(time=study.time, status=["NED", "DOD", "DOD", "Lost to follow-up", "DOD", "DOD"] * 2)
    assert "ignore" not in study.check(study.read(event_value="DOD"))


@pytest.mark.parametrize("word", ["unknow", "Unkown", "UNKNWON", "[Not Avaliable]", "not_reported", "UNK"])
def test_a_misspelt_missing_word_is_missing_everywhere(study, word):
    study.clinical = study.clinical.assign(stage=["I", "II", word] * 4, age=[50, 61.5, word] * 4)
    from_file = study.read(covariates=["stage", "age"]).covariates
    for found in from_file, clinical_from(study.clinical, ["stage", "age"], None)["covariates"]:
        assert found["stage"].dropna().tolist() == ["I", "II"] * 4
        np.testing.assert_array_equal(found["age"], [50, 61.5, np.nan] * 4)
    study.clinical["event"] = [word, *study.clinical["event"][1:]]
    assert len(study.read()) == 11


def test_the_gene_unk_and_the_category_known_are_not_missing(study):
    study.clinical["primary"] = ["known", "occult"] * 6
    cohort = study.read(covariates="primary", gene_map=pd.Series({"TP53": "UNK"}))
    assert "UNK" in cohort.genes
    assert cohort.covariates["primary"].notna().all()


def test_a_cohort_that_a_program_made_has_no_dates_either(study):
    with pytest.raises(InputError, match="The cohort's time holds dates"):
        gsmodels.fit(replace(study.read(), time=SPELLINGS["spreadsheet"].to_numpy()))


def test_a_model_says_that_its_curves_ignore_the_other_deaths(make_study, monkeypatch):
    monkeypatch.setattr("gsmodels.training.finishing.find_spec", lambda _: None)  # no slow intervals
    study = make_study(patients=36)
    study.outcomes(time=study.time, status=[0, 1, 1, 2, 1, 1] * 6)
    cohort = study.read(censored_value=2)
    model = gsmodels.fit(cohort, gsmodels.FitOptions("ridge-cox"))
    for each in model, model.signature():
        assert "curves ignore those deaths" in " ".join(each.predict(cohort).notes())
    assert "curves ignore those deaths" in needs(model.signature())["Caution"]
