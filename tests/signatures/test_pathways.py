"""Pathway tests, and the options of `gsmodels genes`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.errors import InputError
from gsmodels.genes.pathways import GeneAssociations, pathway_table
from gsmodels.readers.gene_sets import read_gene_sets
from gsmodels.reference.gene_sets import GeneSet, shipped_gene_sets


def block_sets(simulation):
    blocks = simulation.blocks.groupby(simulation.blocks).groups
    return [GeneSet(str(block), "blocks", tuple(genes)) for block, genes in blocks.items()]


def stored(cohort, seed=0):
    return GeneAssociations.learn(cohort, seed=seed).rounded()


def test_with_shuffled_outcomes_5_percent_of_correlated_sets_pass():
    simulation, passed, if_independent = gsmodels.simulate(150, 1500, block_size=15, correlation=0.6), [], []
    cohort, sets = simulation.cohort, block_sets(simulation)
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(len(cohort))
        associations = stored(replace(cohort, time=cohort.time[order], event=cohort.event[order]), seed)
        passed.append(pathway_table(associations, sets)["p"] < 0.05)
        z = pd.Series(associations.z, associations.genes)
        if_independent.append(z.groupby(simulation.blocks).sum().abs() / 15**0.5 > 1.96)
    assert 0.035 < np.mean(passed) < 0.065
    assert np.mean(if_independent) > 0.4


def test_planted_sets_are_found_with_their_direction():
    simulation = gsmodels.simulate(400, 600, planted=2, effect=0.8, block_size=10)
    table = pathway_table(stored(simulation.cohort), block_sets(simulation)).set_index("pathway")
    planted = simulation.blocks[simulation.planted[0]].astype(str)
    assert set(table.index[table["q"] < 0.01]) == set(planted)
    assert table["direction"][planted].tolist() == ["risk", "protective"]
    assert table["top_genes"][planted.iloc[0]].split()[0] == simulation.planted[0, 0]


@pytest.mark.parametrize("given", ["covariates", "strata"])
def test_what_a_covariate_or_stratum_explains_is_no_pathway(given):
    simulation = gsmodels.simulate(500, 100, planted=1, effect=1.2, block_size=10)
    cohort, high = simulation.cohort, simulation.risk > 0
    quiet = (simulation.blocks != simulation.blocks[simulation.planted.item()]).to_numpy()
    cohort = replace(cohort, expression=cohort.expression + np.outer(high, quiet).astype(np.float32))
    sets = [each for each in block_sets(simulation) if simulation.planted.item() not in each.genes]
    assert (pathway_table(stored(cohort), sets)["q"] < 0.01).all()
    column = pd.Series(np.where(high, "high", "low"), name="grade", dtype=object)
    adjusted = replace(cohort, **{given: column if given == "strata" else column.to_frame()})
    assert (pathway_table(stored(adjusted), sets)["q"] > 0.05).all()


def test_the_shipped_sets_match_ensembl_ids():
    from gsmodels.reference.dictionary import GENES

    hypoxia = next(each for each in shipped_gene_sets() if each.name == "HALLMARK_HYPOXIA")
    ids = pd.read_csv(GENES, sep="\t", index_col="symbol")["ensembl"][list(hypoxia.genes)].dropna()
    simulation = gsmodels.simulate(100, len(ids))
    values = simulation.cohort.expression - simulation.risk[:, None].astype(np.float32)
    cohort = replace(simulation.cohort, genes=ids.to_numpy(object), expression=values)
    row = pathway_table(stored(cohort), shipped_gene_sets()).set_index("pathway").loc[hypoxia.name]
    assert (row["genes"], row["direction"], row["q"] < 1e-3) == (len(ids), "protective", True)


@pytest.mark.parametrize(
    "text",
    ["a\t\tG1\tG2\nb c\tsee\tG3\tG3\t\n", '\ufeff# sets\r\n"a",,G1,G2\r\n\r\nb c,"x, y",G3,\r\n'],
)
def test_a_gmt_file_is_read_as_saved(text, tmp_path):
    (tmp_path / "mine.gmt").write_bytes(text.encode())
    assert read_gene_sets(tmp_path / "mine.gmt") == (("a", "mine", ("G1", "G2")), ("b c", "mine", ("G3",)))


@pytest.mark.parametrize(
    ("text", "message"),
    [("G1\nG2\n", "line 1 has no genes"), ("a\t\tG1\na\t\tG2\n", "line 2"), ("\n", "no gene sets")],
)
def test_a_bad_gmt_file_is_refused(text, message, tmp_path):
    (tmp_path / "mine.gmt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_sets(tmp_path / "mine.gmt")


def test_a_panels_folder_tests_sets_of_all_genes_as_its_cohort_does(run, case, tmp_path):
    made, sets = case("counts-panel"), tmp_path / "sets.gmt"
    sets.write_text(
        "".join(f"set {n}\t\t" + "\t".join(made.train.genes[4 * n : 4 * n + 4]) + "\n" for n in range(10))
    )
    options = "--table", "pathways", "--gene-sets", sets, "--out", tmp_path / "out.csv"
    run("genes", made.home / "model", *options)
    saved = pd.read_csv(tmp_path / "out.csv", index_col="pathway")
    assert (saved["genes"] == 4).all()
    assert set(saved["direction"][:2]) == {"risk", "protective"}
    assert "takes a cohort" in run("genes", made.folder, *options, ok=False).stderr
    run("genes", made.folder, *options, *made.train_files, "--top", 2)
    assert set(pd.read_csv(tmp_path / "out.csv")["pathway"]) == set(saved.index[:2])
    assert "No gene set has" in run("genes", made.home / "model", *options[:2], *options[4:], ok=False).stderr


def test_top_works_for_every_table(run, case, tmp_path):
    made, out = case("network"), tmp_path / "out.csv"
    command = "genes", made.home / "model", "--top", 3, "--out", out
    run(*command)
    assert pd.read_csv(out)["score"].tolist() == made.model.gene_table["score"][:3].tolist()
    run(*command, "--table", "patients", *made.files)
    assert pd.read_csv(out).shape == (100, 4)
    run(*command, "--table", "strata", *made.files)
    assert pd.read_csv(out)["stratum"].value_counts().max() == 3


@pytest.mark.parametrize(
    "options",
    [
        ("--horizon", 0),
        ("--quartiles",),
        ("--gene-sets", __file__),
        ("--scale", "log"),
        ("--time-unit", "days", "--table", "pathways"),
        ("--time", "t", "--table", "patients", "--expression", __file__),
        ("--quartiles", "--horizon", 5, "--table", "coexpression", "--expression", __file__),
    ],
)
def test_an_option_that_a_table_would_ignore_is_refused(run, case, options, tmp_path):
    refused = run("genes", case("log").home / "model", *options, "--out", tmp_path / "out.csv", ok=False)
    assert f"Error: {options[0]} " in refused.stderr


def test_coarsely_stored_null_scores_hold_their_level_on_noise():
    """Small sets of independent genes are where the rounding weighs most."""
    cohort = gsmodels.simulate(150, 12_000, planted=1, effect=0, block_size=1).cohort
    sets = [GeneSet(str(n), "mine", tuple(genes)) for n, genes in enumerate(cohort.genes.reshape(-1, 4))]
    associations = GeneAssociations.learn(cohort).rounded(compact=True)
    assert associations.step > 1
    assert 0.03 < (pathway_table(associations, sets)["p"] < 0.05).mean() < 0.065
