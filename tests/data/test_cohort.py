"""`Patients` and `Cohort` as users make them by hand."""

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels import Cohort, InputError

GIVEN = {
    "samples": ["a", "b", "c"],
    "genes": ["TP53", "EGFR"],
    "expression": [[7, 9], [6, 8], [5, np.nan]],
    "time": [10, 20, 30],
    "event": [1, 0, 1],
}


def test_events_of_0_and_1_score_as_booleans_do():
    made = gsmodels.simulate(120, 10, planted=2, effect=1).cohort
    typed = Cohort(**vars(made) | {"event": made.event.astype(int).tolist(), "genes": list(made.genes)})
    ours, theirs = (gsmodels.cross_validate(each, ["ridge-cox"], repeats=1).metrics for each in (typed, made))
    pd.testing.assert_frame_equal(ours, theirs)


def test_tables_that_are_indexed_by_sample_are_matched_by_name():
    backwards = pd.DataFrame(
        {"age": [70, 60, 50], "site": pd.Categorical([2, 1, 1]), "days": [30, 20, 10]}, ["c", "b", "a"]
    )
    expression = pd.DataFrame({"EGFR": [3, 2, 1], "TP53": [6, 5, 4]}, backwards.index)
    given = {"covariates": backwards[["age", "site"]], "strata": backwards["site"], "time": backwards["days"]}
    cohort = Cohort(**GIVEN | given | {"expression": expression})
    assert cohort.covariates.to_dict("list") == {"age": [50.0, 60.0, 70.0], "site": ["1", "1", "2"]}
    assert (cohort.strata.tolist(), cohort.time.tolist()) == (["1", "1", "2"], [10, 20, 30])
    assert cohort.expression.tolist() == [[4, 1], [5, 2], [6, 3]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"event": [1, 2, 1]}, "`event` must be True or 1"),
        ({"event": ["dead", "alive", "dead"]}, "`event` must be True or 1"),
        ({"event": [1, np.nan, 0]}, "`event` must be True or 1"),
        ({"event": [1, 0]}, "one value for each of 3"),
        ({"time": [10, -1, 30]}, "is not for 'b'"),
        ({"time": [10, np.nan, 30]}, "is not for 'b'"),
        ({"time": pd.to_datetime(["2020-01-01"] * 3)}, "dates"),
        ({"expression": [[7, 6, 5], [9, 8, 7]]}, "a row for each of 3"),
        ({"expression": [[7, 9], [6, np.inf], [5, 7]]}, "infinite"),
        ({"expression": [[7, 9], [6, "high"], [5, 7]]}, "must hold numbers"),
        ({"genes": ["TP53", "TP53"]}, "'TP53' twice"),
        ({"samples": ["a", None, "c"]}, "missing"),
        ({"scale": "ct"}, "`scale` must be one of"),
        ({"time_unit": "hours"}, "`time_unit` must be one of"),
        ({"covariates": pd.DataFrame({"age": [50, 60]})}, "one value for each of 3"),
        ({"strata": ["x", None, "y"]}, "is missing for 'b'"),
        ({"groups": ["x", "y"]}, "one value for each of 3"),
    ],
)
def test_what_cannot_be_a_cohort_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        Cohort(**GIVEN | change)


def test_times_are_one_number_or_several_and_counts_are_not_negative():
    signature = gsmodels.Signature.of_table(pd.DataFrame({"gene": ["TP53"], "coefficient": [0.5]}))
    assert signature.predict(Cohort(**GIVEN), 365).times.tolist() == [365]
    for times in ["a"], [-1], [np.nan]:
        with pytest.raises(InputError, match="`times` must"):
            signature.predict(Cohort(**GIVEN), times)
    negative = Cohort(**GIVEN | {"expression": [[7, 9], [-6, 8], [5, 7]], "scale": "tpm"})
    for use in signature.predict, gsmodels.fit:
        with pytest.raises(InputError, match="negative values"):
            use(negative)
    assert list(Cohort(**GIVEN, covariates=np.ones((3, 1))).covariates) == ["0"]
