from dataclasses import replace

import numpy as np
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.errors import InputError
from gsmodels.evaluation.splits import holdout_splits, make_splits, read_splits
from gsmodels.output import write_csv
from gsmodels.scoring.records import splits_table


@pytest.fixture
def cohort():
    return replace(simulate(80, 10).cohort, groups=(np.arange(80) // 2).astype(str).astype(object))


@pytest.mark.parametrize("seed", range(5))
def test_each_repeat_tests_everyone_once_and_keeps_groups_whole(cohort, seed):
    splits = make_splits(cohort, 4, 2, seed)
    for repeat in (splits[:4], splits[4:]):
        assert sorted(np.concatenate([split.test for split in repeat])) == list(range(80))
    assert set(splits[0].test) != set(splits[4].test)
    for split in splits + holdout_splits(cohort, 8, 2, seed, set_aside=1):
        assert not set(cohort.groups[split.train]) & set(cohort.groups[split.test])


def test_holdout_shares(cohort):
    split = holdout_splits(cohort, 8, 1, 0, set_aside=1)[0]
    assert (len(split.train), len(split.test)) == (60, 10)


def test_written_splits_read_back_with_awkward_names(cohort, tmp_path):
    cohort = replace(cohort, samples=np.array(["=A1", "007", "NA", *cohort.samples[3:]], dtype=object))
    splits = make_splits(cohort, 11, 2)
    write_csv(splits_table(splits, cohort).sample(frac=1, random_state=0), tmp_path / "splits.csv")
    found, notes = read_splits(tmp_path / "splits.csv", cohort)
    assert not notes
    assert [(s.repeat, s.fold, *s.test, *s.train) for s in found] == [
        (s.repeat, s.fold, *s.test, *s.train) for s in splits
    ]


def test_unlisted_and_unknown_samples_are_noted(cohort, tmp_path):
    (tmp_path / "s.csv").write_text("sample,repeat,fold\nS1,1,site A\nS2,1,site A\nX9,1,site A\n")
    (split,), notes = read_splits(tmp_path / "s.csv", cohort)
    assert (split.fold, split.test.tolist(), len(split.train)) == ("site A", [0, 1], 78)
    assert "X9" in notes[0] and "78 samples" in notes[1]


def test_a_label_is_the_same_however_its_number_is_written(cohort, tmp_path):
    (tmp_path / "s.csv").write_text("sample;repeat;fold\nS1;1;2\nS2;1.0;2,0\nS3;1E+00;02\nS4;1;2.0\n")
    (split,), _ = read_splits(tmp_path / "s.csv", cohort)
    assert (split.repeat, split.fold, split.test.tolist()) == (1, 2, [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,fold\nS1,0\n", "no column 'repeat'"),
        ("sample,repeat,fold\nS1,0,\nS2,0,1\n", "line 2: sample 'S1' has no fold"),
        ("sample,repeat,fold\nS1,0,NA\nS2,0,1\n", "line 2: sample 'S1' has no fold"),
        ("sample,repeat,fold\nS1,0,1\nS2,0,#DIV/0!\n", "line 3: sample 'S2' has no fold"),
        ("sample,repeat,fold\nS1,0,1\nS2,inf,1\n", "line 3: sample 'S2' has a repeat that is not"),
        ("sample,repeat,fold\nS1,0,0\nS1,0,1\n", "line 3: sample 'S1' is in two folds"),
        ("sample,repeat,fold\nS3,0,0\nS4,0,0\nS1,0,0\nS2,0,1\n", "line 4: sample 'S1' is tested while"),
        ("sample,repeat,fold\nX,0,0\n", "none of the cohort's samples"),
        ("sample,repeat,fold\n" + "".join(f"S{i + 1},0,0\n" for i in range(80)), "Leave some to train on"),
    ],
)
def test_bad_splits_are_refused_with_the_place(cohort, tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=rf"s\.csv.*{message}"):
        read_splits(tmp_path / "s.csv", cohort)
