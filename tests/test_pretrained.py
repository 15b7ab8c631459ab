"""The pretrained models against what was known before them: tumour biology, and independent cohorts."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import gsmodels
from gsmodels import zoo
from gsmodels.data.cohort import Patients

NAMES = [name for name in zoo.pretrained() if name != "pancancer"]
PANELS = [name for name in NAMES if name.endswith(("-panel", "-sparse-nmtlr"))]
PROLIFERATION = """ASPM AURKA AURKB BIRC5 BUB1 BUB1B CCNA2 CCNB1 CCNB2 CDC20 CDC6 CDK1 CENPF CEP55 FOXM1
KIF20A KIF2C MELK MKI67 MYBL2 NDC80 NUF2 PLK1 PTTG1 RRM2 TOP2A TPX2 TTK UBE2C"""
LYMPHOCYTES = """CCL5 CD2 CD3D CD3E CD3G CD8A CD8B CD19 CD27 CD79A CD247 CTLA4 CXCL9 CXCL13 CXCR3 CXCR6 GZMA
GZMB GZMK IFNG KLRK1 LCK MS4A1 NKG7 PDCD1 PRF1 SH2D1A TIGIT ZAP70"""
# Dividing cells shorten survival in glioma, and infiltrating lymphocytes lengthen it in the other cancers.
BIOLOGY = {"lgg": (PROLIFERATION, 1)} | dict.fromkeys(("blca", "brca", "hnsc", "skcm"), (LYMPHOCYTES, -1))
# No weight or prior has seen these cohorts. Chance gives a C-index of 0.5, give or take 0.04.
INDEPENDENT = {
    "lgg": (("glioma-freije",), 0.62),
    "blca": (("urothelial-imvigor210",), 0.54),
    "skcm": (("melanoma-liu", "melanoma-riaz"), 0.54),
}
load = cache(gsmodels.load)


def with_genes_raised(model, raised):
    """Predictions for the average patient, then for each row of `raised` with those genes 1 SD higher."""
    profile = model.schema.profile
    values = profile.typical + np.vstack([0 * raised[0], raised]) * profile.spread
    samples = np.arange(len(values)).astype(str).astype(object)
    return model.predict(Patients(samples=samples, genes=model.schema.genes, expression=values))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in PANELS])
def test_known_markers_move_the_risk_further_than_random_genes_do(name):
    model, (markers, direction) = load(name), BIOLOGY[name.split("-")[0]]
    marked, rng = np.isin(model.schema.genes, markers.split()), np.random.default_rng(0)
    assert marked.sum() >= 10
    prediction = with_genes_raised(model, np.array([marked, *(rng.permutation(marked) for _ in range(39))]))
    changes = direction * (prediction.risk[1:] - prediction.risk[0])
    assert changes[0] > max(np.quantile(changes[1:], 0.95), 0)
    assert (direction * (prediction.survival[0] - prediction.survival[1]) > 0).all()


@pytest.mark.parametrize("name", PANELS)
def test_a_panels_genes_act_as_they_do_in_the_genome_wide_model(name):
    panel, whole = load(name), load(f"{name.split('-')[0]}-auto")
    effects = whole.gene_table.set_index("gene")["effect"][panel.schema.genes].to_numpy()
    risk = with_genes_raised(panel, np.eye(len(effects))).risk
    assert ((risk[1:] - risk[0]) * effects > 0).mean() >= 0.8


@pytest.mark.parametrize("name", [name for name in NAMES if name.split("-")[0] in INDEPENDENT])
def test_independent_patients_are_ranked_better_than_by_chance(run, real_data, tmp_path, name):
    (cohorts, least), concordances = INDEPENDENT[name.split("-")[0]], []
    for folder in (real_data / cohort for cohort in cohorts):
        expression, out = next(folder.glob("expression.*")), tmp_path / "risks.csv"
        run("predict", name, "--expression", expression, "--harmonize", "--out", out)
        patients = pd.read_csv(out).merge(pd.read_csv(folder / "clinical.csv"), on="sample")
        concordances.append(concordance_index(patients["time"], -patients["risk"], patients["event"]))
    assert np.mean(concordances) > least
