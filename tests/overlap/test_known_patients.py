import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gsmodels import simulate
from gsmodels.errors import InputError
from gsmodels.overlap.known_patients import KnownPatients
from gsmodels.overlap.records import record_from_json
from gsmodels.overlap.unseen import without_known


@pytest.mark.parametrize("genes", [20, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_profiles_are_recognised_under_other_names_rounding_order_and_scale(genes, seed):
    cohort = simulate(400, genes, planted=1, block_size=2, seed=seed).cohort
    known = KnownPatients.learn(cohort.take(np.arange(200)))
    disguised = replace(
        cohort, samples=cohort.samples[::-1], expression=np.round(2**cohort.expression - 1, 1), scale="tpm"
    )
    disguised = disguised.take_genes(np.arange(genes - genes // 10)[::-1])
    np.testing.assert_array_equal(known.recognise(disguised), np.arange(400) < 200)


def test_barcodes_are_recognised_and_plain_ids_are_not():
    first, second = (simulate(30, 20, seed=seed).cohort for seed in (0, 1))
    first.samples[:2] = "TCGA-AB-1234-01A", "TCGA-AB-9999"
    second.samples[5] = "tcga.ab.1234.06"
    known = KnownPatients.learn(first)
    assert "1234" not in "".join(known.barcodes)
    kept = without_known(second, [known], "it")
    assert set(second.samples) - set(kept.samples) == {"tcga.ab.1234.06"}
    assert kept.flow[-1][1] == 1
    with pytest.raises(InputError, match="30 samples that it was trained on"):
        without_known(first, [known], "it")


def stored(patients):
    return record_from_json(json.loads(json.dumps(KnownPatients.learn(patients).to_json(), allow_nan=False)))


@pytest.mark.parametrize("size", [1, 2, 3, 5, 10, 14])
def test_a_panel_of_any_size_knows_its_patients(size):
    cohort = simulate(400, 100, seed=size).cohort
    known = stored(cohort.take(np.arange(200)).take_genes(np.arange(size)))
    found = known.recognise(
        replace(cohort, samples="new " + cohort.samples, expression=cohort.expression.round(2))
    )
    assert found[:200].all()
    assert found[200:].sum() <= 3


@pytest.mark.parametrize("size", [1, 2, 3, 5, 10, 40])
def test_strangers_with_the_same_ids_and_coarse_times_are_not_recognised(size):
    cohort = simulate(600, size, planted=1).cohort
    cohort = replace(cohort, time=np.ceil(cohort.time / 30) * 30, samples=np.tile(cohort.samples[:300], 2))
    assert stored(cohort.take(np.arange(300))).recognise(cohort.take(np.arange(300, 600))).sum() <= 1


def test_the_hashes_of_ids_and_outcomes_are_dropped_from_format_2():
    path = Path(__file__).parents[1] / "formats/2/gaenet-panel/metadata.json"
    old = json.loads(path.read_text())["training_patients"][-1]
    again = json.dumps(record_from_json(old).to_json())
    tags = [tag for record in (old, old["whole"]) for kind in record["tags"].values() for tag in kind]
    assert len(tags) == 400
    assert not any(f'"{tag}"' in again for tag in tags)
