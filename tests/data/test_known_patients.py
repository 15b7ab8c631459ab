from dataclasses import replace

import numpy as np
import pytest

from gsmodels import simulate
from gsmodels.data.known_patients import KnownPatients, without_known
from gsmodels.errors import InputError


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
