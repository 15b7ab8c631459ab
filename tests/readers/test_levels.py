"""A category's spellings are one level, within a cohort, between cohorts and for a fitted model."""

import pytest

from gsmodels.data.levels import spellings, with_common_levels
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.preprocessing.pooling import pool
from gsmodels.readers.read import read_patients

TCGA = ["Stage II", "Stage III", "Stage IV"]


def with_stage(study, stages):
    study.clinical["stage"] = list(stages) * (len(study.samples) // len(stages))
    return study.read(covariates="stage")


@pytest.mark.parametrize(
    "same",
    [
        ["Stage III", "III", "stage iii", "3", "3.0", "StageIII", "stage_3", "FIGO stage III"],
        ["G2", "Grade II", "WHO grade 2", "2", "WHO II"],
        ["Stage IIIA", "3a", "IIIa"],
        ["Male", "M"],
        ["wild-type", "WT", "Wild type"],
        ["Positive", "pos", "+"],
    ],
)
def test_spellings_of_one_category(same):
    assert set(spellings(same).values()) == {same[0]}


@pytest.mark.parametrize(
    "different",
    [
        ["Stage III", "Stage IIIA", "Stage II", "Grade III"],
        ["T1", "N1", "1", "pT1"],
        ["ER+", "ER-", "ER"],
        ["1-2", "12", "-1", "1", "1.5", "<1"],
        ["HIV", "H4", "4a", "over 3", "3"],
    ],
)
def test_different_categories_stay_apart(different):
    assert list(spellings(different).values()) == different


def test_one_column_with_several_spellings(study):
    cohort = with_stage(study, ["III", "III", "Stage 3", "II"])
    assert set(cohort.covariates["stage"]) == {"II", "III"}
    assert "In 'stage', read 'Stage 3' as 'III'." in cohort.notes


@pytest.mark.parametrize("unseen_as_missing", [False, True])
@pytest.mark.parametrize(
    ("trained", "given"), [(TCGA, [2, 3, 4]), (TCGA, ["ii", "III", "stage 4"]), ([2, 3, 4], TCGA)]
)
def test_a_model_reads_another_cohorts_spelling_and_says_so(study, trained, given, unseen_as_missing):
    schema = InputSchema.learn(with_stage(study, trained))
    with_stage(study, given)
    patients = read_patients(schema, *study.files(), unseen_as_missing=unseen_as_missing)
    assert patients.covariates["stage"].tolist() == trained * 4
    assert f"'{given[1]}' as '{trained[1]}'" in " ".join(patients.notes)


def test_another_stage_is_still_unseen(study):
    schema = InputSchema.learn(with_stage(study, TCGA))
    with_stage(study, [1, 3])
    with pytest.raises(InputError, match="not trained on the category '1'"):
        read_patients(schema, *study.files())


def test_cohorts_share_the_first_spelling(study):
    stages = {"coded": [2, 3, 4], "tcga": TCGA, "roman": ["II", "III", "IV"], "ages": [3, 50, 70]}
    common = with_common_levels({name: with_stage(study, given) for name, given in stages.items()})
    for name in "coded", "tcga", "roman":
        assert common[name].covariates["stage"].tolist() == TCGA * 4
    assert "'3' as 'Stage III'" in common["coded"].notes[-1]
    assert common["ages"].covariates["stage"].tolist() == [3, 50, 70] * 4


def test_pooled_cohorts_have_one_level_for_each_stage(make_study):
    stages = {"tcga": TCGA, "coded": [2, 3, 4]}
    cohorts = {
        name: with_stage(make_study(seed=len(name), patients=24), given) for name, given in stages.items()
    }
    joined = pool(cohorts, checked=True).cohort
    assert joined.covariates["stage"].tolist() == TCGA * 16
    assert "coded: In 'stage', read '2' as 'Stage II'" in " ".join(joined.notes)
