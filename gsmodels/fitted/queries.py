"""What `gsmodels genes` and `explain` ask of a model and, for some tables, of a cohort's files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gsmodels.console import say
from gsmodels.data.cohort import Cohort, Patients
from gsmodels.errors import InputError
from gsmodels.genes.pathways import GeneAssociations, pathway_table
from gsmodels.genes.table import common_genes
from gsmodels.readers.gene_sets import read_gene_sets
from gsmodels.readers.read import read_cohort_for, read_patients
from gsmodels.reference.gene_sets import shipped_gene_sets
from gsmodels.text.messages import a_few

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

_PATIENT_KEYS = ("expression", "clinical", "scale", "gene_map", "genes_in", "unseen_as_missing")
_COEXPRESSED_GENES, _MOST_COEXPRESSED = 20, 1000


def _refuse_given(options: Mapping[str, Any], reason: str) -> None:
    """Refuse the first of these options that has a value, as it would be ignored."""
    for name in (name for name, value in options.items() if value not in (None, False, ())):
        raise InputError(f"--{name.replace('_', '-')} {reason}. Leave it out.")


def select_samples(patients: Patients, samples: Sequence[str]) -> Patients:
    """The patients with these ids, in that order; everyone without any."""
    rows = pd.Index(patients.samples).get_indexer(wanted := list(dict.fromkeys(samples)))
    if absent := [sample for sample, row in zip(wanted, rows, strict=True) if row < 0]:
        raise InputError(f"--samples names {a_few(absent)}, but the samples are {a_few(patients.samples)}.")
    return patients.take(rows) if wanted else patients


def pathways(
    model: FittedModel, cohort: Cohort | None = None, gene_sets: str | Path | None = None
) -> pd.DataFrame:
    """Test gene sets for association with survival, given the model's strata and covariates.

    The result has one row a set, the most significant first: `pathway`, `collection`, `genes`, `direction`,
    `statistic`, `p`, `q`, `top_genes`, and the model's own `selected_genes` in the set.

    Args:
        cohort: the patients to test in, with all their genes. By default, the model's training patients.
        gene_sets: a GMT file. By default, the shipped hallmark and Reactome sets.

    Example:
        >>> _ = Path("sets.gmt").write_text("first\\t\\tG1\\tG2\\tG3\\nsecond\\t\\tG4\\tG5\\tG6\\n")
        >>> signature = gsmodels.Signature.of_table(pd.DataFrame({"gene": ["G5"], "coefficient": [1.0]}))
        >>> table = pathways(signature, gsmodels.simulate(100, 10).cohort, "sets.gmt")
        >>> table.set_index("pathway")["selected_genes"]["second"]
        'G5'
    """
    sets, genes = shipped_gene_sets() if gene_sets is None else read_gene_sets(gene_sets), model.gene_table
    associations = model.associations if cohort is None else GeneAssociations.learn(cohort)
    if associations is None:
        raise InputError(
            "Testing pathways takes a cohort, of which a signature or a model from version 0.1 has no "
            "summary. Add --expression and --clinical, or --dataset."
        )
    return pathway_table(associations, sets, genes["gene"][genes["selected"]].tolist())


def _coexpression(
    model: FittedModel, source: Mapping[str, Any], top: int, horizon: float | None, quartiles: bool
) -> pd.DataFrame:
    from gsmodels.genes.coexpression import coexpression

    if not 2 <= top <= _MOST_COEXPRESSED:
        raise InputError(f"--table coexpression takes a --top from 2 to {_MOST_COEXPRESSED}, not {top}.")
    if quartiles and horizon is not None:
        raise InputError("--quartiles and --horizon each define the two groups. Leave one out.")
    cohort = read_cohort_for(model.schema, **source)
    say(*cohort.notes)
    genes = model.gene_table["gene"]
    best = genes[genes.isin(model.schema.genes)].head(top).tolist()
    return coexpression(cohort, best, horizon, "quartiles" if quartiles else "horizon")


def _gates(model: FittedModel, table: str, source: Mapping[str, Any], top: int | None) -> pd.DataFrame:
    patients: Patients
    if source["dataset"]:
        patients = read_cohort_for(model.schema, **source)
    else:
        others = {name: value for name, value in source.items() if name not in _PATIENT_KEYS}
        _refuse_given(
            others, f"describes a cohort to fit or score, and --table {table} only applies the model"
        )
        patients = read_patients(model.schema, **{key: source[key] for key in _PATIENT_KEYS})
    say(*patients.notes)
    importances = model.importances(patients)
    if table == "patients":
        return (importances[importances.mean().nlargest(top).index] if top else importances).reset_index()
    strata = ["all"] * len(patients) if patients.strata is None else patients.strata.tolist()
    common = common_genes(importances, strata)
    return common.groupby("stratum").head(top) if top else common


def query(
    model: FittedModel,
    table: str,
    source: Mapping[str, Any],
    *,
    top: int | None = None,
    horizon: float | None = None,
    quartiles: bool = False,
    gene_sets: Path | None = None,
) -> pd.DataFrame:
    """One of the tables of `gsmodels genes`. An option that the table would ignore is refused."""
    if table != "coexpression":
        _refuse_given({"horizon": horizon is not None, "quartiles": quartiles}, "is for --table coexpression")
    if table != "pathways":
        _refuse_given({"gene_sets": gene_sets}, "is for --table pathways")
    has_data = bool(source["expression"] or source["dataset"])
    if table == "genes" and has_data:
        raise InputError("The gene table needs no data. Leave it out, or choose another --table.")
    if table not in ("genes", "pathways") and not has_data:
        raise InputError(f"--table {table} needs data. Give --expression (and --clinical), or --dataset.")
    if not has_data:
        _refuse_given(source, "describes data, and there is no --expression or --dataset")

    if table == "genes":
        return model.gene_table[:top]
    if table == "pathways":
        cohort = read_cohort_for(model.schema, own_scale=True, **source) if has_data else None
        say(*cohort.notes if cohort else ())
        return pathways(model, cohort, gene_sets)[:top]
    if table == "coexpression":
        return _coexpression(model, source, top or _COEXPRESSED_GENES, horizon, quartiles)
    return _gates(model, table, source, top)
