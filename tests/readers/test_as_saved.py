"""The same table, as people and programs save it, reads the same."""

import csv
import gzip
import io

import numpy as np
import pytest

from gsmodels.errors import InputError
from gsmodels.readers.formats import files
from gsmodels.readers.formats.tables import load_table
from gsmodels.text.cells import Numbers


def saved(rows, rng):
    """The rows as text, with a random choice of habits."""

    def habit(chance=0.3):
        return rng.random() < chance

    separator = str(rng.choice([",", ";", "\t"]))
    if separator == ";" and habit(0.7):
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if habit():
        rows = [[name.swapcase() for name in rows[0]], *rows[1:]]
    if habit():
        rows = [[f" {cell} " if habit() else cell for cell in row] for row in rows]
    if habit():
        rows = [[*row, ""] for row in rows]
    width = len(rows[0])
    for _ in range(rng.integers(3)):
        rows.insert(rng.integers(1, len(rows) + 1), [""] * (width if habit(0.5) else 0))
    if habit():
        padding = [""] * (width - 2) * habit(0.5)
        rows = [["My study, 2024", "", *padding], ["Exported by", "a lab", *padding], [], *rows]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if habit() else csv.QUOTE_MINIMAL
    ending = str(rng.choice(["\n", "\r\n", "\r"]))
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return "\ufeff" * habit() + (text.getvalue().rstrip("\r\n") if habit() else text.getvalue())


def shuffled_rows(frame, rng):
    frame = frame.iloc[rng.permutation(frame.shape[0]), rng.permutation(frame.shape[1])]
    return list(csv.reader(frame.to_csv(na_rep=str(rng.choice(["", "NA", "n/a", "NaN"]))).splitlines()))


@pytest.mark.parametrize("seed", range(150))
def test_any_mix_of_habits_and_any_order_gives_the_same_cohort(make_study, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(files, "_BLOCK", int(rng.choice([30, 400, 100_000])))
    study = make_study(patients=int(rng.integers(10, 70)), seed=seed)
    for gene, sample in rng.integers(6, size=(3, 2)):
        study.expression.iloc[gene, sample] = study.values[sample, gene] = np.nan
    frame = study.expression if seed % 2 else study.expression.T.rename_axis("sample")
    if seed % 3 == 0:
        frame = frame.rename_axis(None)
    ages = rng.normal(60, 9, len(study.samples)).round(1)
    clinical = study.clinical.assign(age=ages).set_index("sample")
    expression = saved(shuffled_rows(frame, rng), rng)
    cohort = study.read(expression, saved(shuffled_rows(clinical, rng), rng), covariates=["age"])
    cohort.samples[:], cohort.genes[:] = (
        [s.upper() for s in cohort.samples],
        [g.upper() for g in cohort.genes],
    )
    study.check(cohort)
    np.testing.assert_array_equal(cohort.covariates["age"], ages)


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(study, seed):
    rng = np.random.default_rng(seed)
    contents = [path.read_bytes() for path in study.files()]
    for _ in range(5):
        damaged = [bytearray(content) for content in contents]
        target = damaged[rng.integers(2)]
        for at in rng.integers(len(target) if seed % 2 else 30, size=rng.integers(1, 5)):
            target[at : at + rng.integers(3)] = bytes([rng.choice(list(b'",;\t\n #!.-x0\0\xff'))])
        try:
            cohort = study.read(*map(bytes, damaged))
        except InputError as error:
            assert ".csv" in str(error)
        else:
            assert cohort.expression.shape == (len(cohort.time), len(cohort.genes))
            assert not np.isinf(cohort.expression).any()


def test_a_compressed_file_cut_anywhere_is_refused(study):
    whole = gzip.compress(study.expression.to_csv().encode())
    for length in range(1, len(whole), 17):
        assert "cut off" in study.refusal(study.write("x.csv.gz", whole[:length]))


@pytest.mark.parametrize(
    ("cells", "semicolons", "expected"),
    [
        (["1,5", "2", "1.234,5"], False, [1.5, 2, 1234.5]),
        (["1,234.5", "1,234", "\u22123"], False, [1234.5, 1234, -3]),
        (["1.234.567", "1.234", "12"], True, [1234567, 1234, 12]),
        (["7,123", "8,456"], True, [7.123, 8.456]),
        (["7.123", "0"], True, [7.123, 0]),
        (["1\xa0234,5", "1e3", "\uff11\uff12", "#N/A", "'--"], True, [1234.5, 1000, 12, np.nan, np.nan]),
    ],
)
def test_numbers(cells, semicolons, expected):
    np.testing.assert_array_equal(Numbers(semicolons=semicolons).parse(cells, str), expected)


@pytest.mark.parametrize("cells", [["883", "1,336"], ["883", "1.336"], ["0", "7,123"]])
def test_a_mark_that_may_be_either_is_refused(cells):
    with pytest.raises(InputError, match=r"cell 1: .* decimals or thousands"):
        Numbers().parse(cells, "cell {}".format)


@pytest.mark.parametrize("bad", ["1,5", "1_0", "0x10", "5%", "1 2", "1.2.3"])
def test_near_numbers_are_refused(bad):
    with pytest.raises(InputError, match=r"cell 2: .* is not a number"):
        Numbers().parse(["0.5", "2.5", bad], "cell {}".format)


def test_totals_units_and_reversed_columns(study):
    frame = study.expression.assign(Mean=8.0)
    frame.loc["Total"] = frame.sum()
    header, body = frame.reset_index().iloc[:, ::-1].to_csv(index=False).split("\n", 1)
    study.check(study.read(f"Tumours{',' * 13}\n{header}\n{'log2,' * 13}\n{body}"))


def test_a_table_keeps_text_as_typed(study):
    path = study.write("t.csv", 'Splits\r\n\r\nsample;fold;\r\n007; 1;\r\nNA;;\r\n;;\r\n\'=A1;"2";\r\n')
    table = load_table(path)
    assert table.names == ["sample", "fold"]
    assert table.columns == [["007", "NA", "=A1"], ["1", "", "2"]]
