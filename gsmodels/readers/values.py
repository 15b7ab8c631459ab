"""The chosen samples' expression values, on a known scale and with one column a gene."""

from pathlib import Path

import numpy as np

from gsmodels.arrays import Floats, Names
from gsmodels.data.cohort import Patients, Scale
from gsmodels.data.cycle_thresholds import check_not_cycles
from gsmodels.data.gene_ids import locate
from gsmodels.data.scales import choose_scale, clip_negatives
from gsmodels.data.schema import InputSchema
from gsmodels.errors import InputError
from gsmodels.readers.expression.gather import (
    canonical_order,
    drop_empty_genes,
    gather,
    merge_duplicates,
    note_missing,
)
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.gene_files import read_gene_list
from gsmodels.readers.sources import File
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted


def _gathered(expression: Expression, indices: list[int]) -> tuple[Names, Names, Floats]:
    """The samples at `indices`, their genes in canonical order, and the values. Frees the file's matrix."""
    named = [at for at, gene in enumerate(expression.genes) if gene]
    if not named:
        raise InputError(f"{expression.source} has no genes with an id. Check the file.")
    columns = canonical_order(expression.genes, named)
    values = gather(expression.values, np.array(indices), np.array(columns))
    expression.values = values[:0].copy()
    samples, genes = np.array(expression.samples, dtype=object), np.array(expression.genes, dtype=object)
    return samples[indices], genes[columns], values


def values_for_training(
    expression: Expression, indices: list[int], stated: Scale | None, gene_list: File | None, ledger: Ledger
) -> Patients:
    samples, genes, values = _gathered(expression, indices)
    genes, values = drop_empty_genes(expression.source, genes, values, ledger)
    check_not_cycles(expression.source, values)
    scale, note = choose_scale(expression.source, values, samples, genes, stated, expression.scale)
    ledger.note(note)
    clip_negatives(values, scale, ledger)
    genes, values = merge_duplicates(genes, values, scale, ledger)
    patients = Patients(samples=samples, genes=genes, expression=values, scale=scale)
    if gene_list is not None:
        listed = read_gene_list(Path(gene_list), ledger)
        columns = locate(listed, genes.tolist())
        if (columns < 0).all():
            raise InputError(
                f"None of the genes in {gene_list} ({a_few(listed)}) is in {expression.source} "
                f"({a_few(genes)}). Use the same kind of id, or translate the table's with --gene-map."
            )
        patients = patients.take_genes(np.unique(columns[columns >= 0]))
        ledger.note(f"Kept the {len(patients.genes):,} of {len(genes):,} genes that --genes lists.")
        absent = (gene for gene, at in zip(listed, columns, strict=True) if at < 0)
        ledger.note_each("The expression table lacks {}", "listed gene", absent)
    note_missing(patients.expression, ledger)
    return patients


def values_for_model(
    expression: Expression, indices: list[int], schema: InputSchema, stated: Scale | None, ledger: Ledger
) -> Patients:
    """The values of the model's genes, checked against the scale that they are taken to be on."""
    if schema.scale is None:
        patients = values_for_training(expression, indices, stated, None, ledger)
        patients = schema.conform_genes(patients, expression.source)
    else:
        scale, (samples, genes, values) = stated or schema.scale, _gathered(expression, indices)
        schema.check_not_cycles(expression.source, values)
        genes, values = merge_duplicates(genes, values, scale, ledger)
        patients = Patients(samples=samples, genes=genes, expression=values, scale=scale)
        patients = schema.match_genes(patients, expression.source)
    ledger.notes += patients.notes
    values = patients.expression
    if (empty := np.isnan(np.fmax.reduce(values, axis=1))).any():
        raise InputError(
            f"{expression.source} has no value for any of the model's genes in "
            f"{counted(int(empty.sum()), 'sample')} ({a_few(patients.samples[empty])}). Delete or mend them."
        )
    if schema.scale is not None:
        schema.profile.check(expression.source, patients.samples, values, scale, stated=stated is not None)
        clip_negatives(values, scale, ledger)
        note_missing(values, ledger)
    return patients
