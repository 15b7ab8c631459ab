"""Both papers' protocols end to end, with a few epochs on small simulated cohorts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.papers import gaenet as reproduce_gaenet
from gsmodels.papers import selection as reproduce_selection


@pytest.fixture
def briefly(monkeypatch):
    """Make the command train for a few large steps."""

    def patch(module, name, **smaller):
        protocol, settings = getattr(module, name), {"epochs": 12, "learning_rate": 0.01, **smaller}
        monkeypatch.setattr(
            module,
            name,
            lambda cohort, options, **plan: protocol(cohort, replace(options, settings=settings), **plan),
        )

    return patch


def comparison(folder):
    return pd.read_csv(folder / "comparison.csv", dtype={"paper": str}).set_index(["result", "item"])


def test_gaenet(run, write_cohort, briefly, tmp_path):
    briefly(reproduce_gaenet, "reproduce_gaenet", blocks=1)  # tracing the variants is most of the time
    truth = simulate(200, 24, planted=2, effect=1.2)
    cohort = replace(truth.cohort, genes=np.array(["HILS1", "$\\x^", *truth.cohort.genes[2:]], dtype=object))
    out, plan = tmp_path / "out", ["--repeats", 3, "--ablation-repeats", 2, "--ensemble-sizes", 1]
    result = run("reproduce", "gaenet", *write_cohort(cohort, tmp_path), *plan, "--out", out)

    assert f"Kept the {cohort.event.sum()} patients" in result.stderr
    assert "2.870" in result.stdout and "-0.0314" in result.stdout
    table = comparison(out)
    scores = table.loc[table.index.get_level_values(0) == "Mean C-index", "value"].droplevel(0)
    assert list(scores.index) == ["gaenet", "ridge", "survival-svm", "rsf", "coxnet"]
    assert (scores > 0.6).all()
    splits = pd.read_csv(out / "split_scores.csv").query("model == 'gaenet'")
    assert table.loc[("Median log-rank chi", "gaenet"), "value"] == pytest.approx(
        splits["log_rank_chi"].median()
    )
    assert table.loc[("C-index by ensemble size", "10"), "value"] == pytest.approx(
        splits["c_index"][:2].mean()
    )
    ablations = table.xs("Ablation: change in C-index")
    # Two splits' changes can cancel, so a variant that differs at all has an interval or a value off 0.
    assert len(ablations) == 4 and (ablations[["value", "high"]] != 0).any(axis=1).all()
    top = pd.read_csv(out / "top_genes.csv")["gene"].tolist()
    assert table.loc[("Attention rank among 24 genes", "HILS1"), "value"] == top.index("HILS1") + 1
    assert {p.stem for p in out.glob("figures/*.pdf")} == {
        "split_scores",
        "variants",
        "top_genes",
        "coexpression",
    }


def test_gene_selection(run, write_cohort, briefly, tmp_path):
    briefly(reproduce_selection, "reproduce_selection")
    cohort = simulate(480, 16, planted=2, effect=1.2).cohort
    types = pd.Series(["BRCA", "HNSC", "LGG", "rare"] * 120, name="cancer_type")
    cohort = replace(cohort, strata=types, covariates=pd.DataFrame({"age": np.arange(480.0) % 50}))
    out, plan = tmp_path / "out", ["--covariates", "age", "--repeats", 2, "--panel-size", 5]
    result = run("reproduce", "gene-selection", *write_cohort(cohort, tmp_path), *plan, "--out", out)

    assert "BRCA, HNSC (240 patients) with 5 selected genes" in result.stderr
    table = comparison(out)
    assert table.loc[("Table I: NMTLR, selected genes", "BRCA"), "paper"] == "0.76"
    assert table.loc[("Table II: GIL with clinical", "LGG"), "paper"] == "0.85"
    assert table.loc[("Table II: Cox", "pooled"), "paper"] == "0.73"
    assert pd.isna(table.loc[("Table II: GIL", "rare"), "paper"])
    within = table.xs("within types", level="item")["value"]
    assert len(within) == 9 and (within > 0.6).all()  # four standard errors above chance


def test_a_cohort_that_does_not_suit_the_protocol_is_refused(run, write_cohort, tmp_path):
    files = [*write_cohort(simulate(30, 10).cohort, tmp_path), "--out", tmp_path / "out"]
    assert "at least 25 patients" in run("reproduce", "gaenet", *files, ok=False).stderr
    assert "cancer_type" in run("reproduce", "gene-selection", *files, ok=False).stderr
    assert not (tmp_path / "out").exists()
