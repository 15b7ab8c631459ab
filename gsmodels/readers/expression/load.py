"""From a file's matrix to samples by genes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Scale
from gsmodels.data.gene_ids import gene_keys, locate, plain_ids, undo_dates
from gsmodels.data.specimens import Specimen, from_barcode
from gsmodels.errors import InputError
from gsmodels.readers import headings, limits
from gsmodels.readers.clinical.ids import id_columns, ids_from_files, patient_keys
from gsmodels.readers.clinical.outcome_names import outcome_columns
from gsmodels.readers.expression.any_matrix import table_matrix
from gsmodels.readers.expression.gdc import read_gdc_folder
from gsmodels.readers.expression.matrix import Axis, Matrix
from gsmodels.readers.expression.other_rows import find_controls
from gsmodels.readers.formats.opening import Source, path_of
from gsmodels.readers.formats.tables import Table
from gsmodels.readers.gene_files import GeneMap
from gsmodels.text.cells import Numbers, is_missing_gene, is_number, name_keys
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import quoted

CONTROLS = "Left out {} of controls or other data, not genes"
_NO_ID = frozenset(["", "na", "nan"])
_SUMMARIES = headings.TOTALS | headings.UNASSIGNED


@dataclass(kw_only=True, eq=False)
class Expression:
    """A file's values, `[samples, genes]` in any memory order. What is to be left out is named "".

    Attributes:
        clinical: what the file itself says about its samples.
        mixed: follow-up stands in the same table as the genes, so other columns may be clinical too.
        genes_in: the file's orientation.
    """

    source: str
    values: Floats
    samples: list[str]
    genes: list[str]
    specimens: list[Specimen | None]
    scale: Scale | None
    clinical: Table | None
    mixed: bool = False
    genes_in: Axis = "rows"


def read_matrix(source: Source, clinical: Collection[str], scale: Scale | None, ledger: Ledger) -> Matrix:
    """Read a table or a GDC folder. `clinical` names columns that aren't genes."""
    if (path := path_of(source)) and path.is_dir():
        return read_gdc_folder(path, scale, ledger)
    return table_matrix(source, clinical, scale, ledger)


@dataclass(frozen=True)
class _Known:
    """Ids that are expected along one side of the matrix."""

    keys: set[str]
    spell: Callable[[Sequence[str]], list[str]]

    def share(self, ids: Sequence[str]) -> float:
        if not self.keys:
            return 0.0
        return sum(map(self.keys.__contains__, self.spell(ids))) / max(len(ids), 1)

    def best(self, labels: Table, preferred: Sequence[str]) -> int:
        """The label column with most of these ids. Its name settles a tie."""

        def preference(at: int) -> tuple[int, bool, bool]:
            key, cells = labels.keys[at], labels.columns[at][:200]
            if key in preferred:
                return preferred.index(key), False, False
            return len(preferred), 2 * len(set(cells)) <= len(cells), all(map(is_number, cells[:20]))

        order = sorted(range(len(labels.names)), key=preference)
        # Row numbers, ages and lengths would match numeric ids by chance.
        usable = [at for at in order if at == order[0] or not preference(at)[2]]
        return usable[0] if len(usable) == 1 else max(usable, key=lambda at: self.share(labels.columns[at]))


def _gene_evidence(
    known: _Known, model_genes: Sequence[str], rows: list[str], columns: list[str]
) -> tuple[float, float]:
    """How far each side's ids are known genes. Ids unlike the model's go through the dictionary."""
    shares = known.share(rows), known.share(columns)
    if 2 * max(shares[0] * len(rows), shares[1] * len(columns)) >= len(model_genes):
        return shares
    in_rows, in_columns = (
        float(np.mean(locate(model_genes, list(dict.fromkeys(plain_ids(ids)))) >= 0))
        for ids in (rows, columns)
    )
    return in_rows, in_columns


def _orientation(matrix: Matrix, evidence: list[tuple[float, float]]) -> Axis:
    """`evidence` has pairs of shares of known ids, which speak for genes in rows and for genes in columns."""
    for rows, columns in evidence:
        if max(rows, columns) > 2 * min(rows, columns):
            return "rows" if rows > columns else "columns"
    if set(matrix.labels.keys) & {*headings.SYMBOL, *headings.GENE_ID}:
        return "rows"
    if any(map(max, evidence)):
        raise InputError(
            f"{matrix.labels.source}: the ids of its rows and of its columns fit equally well. "
            "Add --genes-in rows or --genes-in columns."
        )
    # Nothing matches, which is reported next with examples, so a guess will do.
    if from_barcode(matrix.columns[0]):
        return "rows"
    if set(matrix.labels.keys) & {*headings.SAMPLE, *headings.PATIENT}:
        return "columns"
    return "rows" if len(matrix.labels) > len(matrix.columns) else "columns"


def blank(names: list[str], indices: Collection[int], rule: str, noun: str, ledger: Ledger) -> None:
    ledger.note_each(rule, noun, (names[at] for at in indices))
    for at in indices:
        names[at] = ""


def _places(keys: list[str], wanted: frozenset[str]) -> list[int]:
    return [] if wanted.isdisjoint(keys) else [at for at, key in enumerate(keys) if key in wanted]


def _gene_names(
    ids: list[str], controls: list[int], noun: str, gene_map: GeneMap | None, ledger: Ledger
) -> tuple[list[str], bool]:
    """The genes, with "" for what is none; and whether follow-up stood among them."""
    ids, keys = list(ids), name_keys(ids)
    blank(ids, _places(keys, _NO_ID), "Left out {} without a gene id", noun, ledger)
    blank(ids, _places(keys, _SUMMARIES), "Left out {} of totals or unassigned reads", noun, ledger)
    blank(ids, controls, CONTROLS, noun, ledger)
    outcomes = outcome_columns(ids, keys)
    clinical = outcomes.union(_places(keys, headings.ANNOTATION))
    blank(ids, clinical, "Left out {} of clinical data among the genes", noun, ledger)
    genes, restored, ambiguous = undo_dates(plain_ids(ids))
    ledger.note_each("Restored {} that Excel had turned into dates", "gene symbol", restored)
    ledger.note_each("Left out {} that Excel made of either MARC or MARCH", "date", ambiguous)
    return gene_map.translate(genes, ledger) if gene_map else genes, bool(outcomes)


def _row_ids(labels: Table, at: int) -> list[str]:
    """A column of gene ids, with another id (cBioPortal's Entrez id) where a row's symbol is lost."""
    others = [other for other, key in enumerate(labels.keys) if key in headings.GENE_ID and other != at]
    if not others:
        return labels.columns[at]
    pairs = zip(labels.columns[at], labels.columns[others[0]], strict=True)
    lost = set(undo_dates(labels.columns[at])[2])
    return [spare if is_missing_gene(name) or name in lost else name for name, spare in pairs]


def _check_values(matrix: Matrix, row_ids: list[str]) -> None:
    values, labels = matrix.values, matrix.labels
    if not values.size:
        raise InputError(f"{labels.source} has no expression values. Save it again.")
    if np.isinf(np.fmax.reduce(values, axis=None)) or np.isinf(np.fmin.reduce(values, axis=None)):
        row, column = np.unravel_index(np.isinf(values).argmax(), values.shape)
        raise InputError(
            f"{labels.place(int(row))} ({quoted(row_ids[row])}), column {quoted(matrix.columns[column])}: "
            "the value is infinite or too large. If it is the log of 0, use log2(1 + x); "
            "if it is missing, empty the cell."
        )


def _check_labels(labels: Table, ids_at: int, expected: _Known) -> None:
    """Refuse a column taken for text, though the model or the clinical table expects values in it."""
    for at, name in enumerate(labels.names):
        if not expected.share([name]):
            continue
        if at != ids_at:
            Numbers().parse(labels.columns[at], partial(labels.place, column=at))
        elif all(map(is_number, labels.columns[at][:20])):
            raise InputError(
                f"{labels.source} has no column of ids: its first, {quoted(name)}, holds values. "
                "Add a first column that names each row."
            )


def orient(
    matrix: Matrix,
    ledger: Ledger,
    *,
    genes_in: Axis | None,
    model_genes: Sequence[str],
    gene_map: GeneMap | None,
    clinical: Table | None,
    named: Collection[str] = (),
) -> Expression:
    """Find which side holds the genes, by the ids that the model, the map and the clinical table know.

    `named` has the clinical columns that the options or the model ask for.
    """
    labels, columns = matrix.labels, matrix.columns
    genes = _Known(gene_map.known if gene_map else set(gene_keys(model_genes)), gene_keys)
    listed = [name for at in id_columns(clinical) for name in clinical.columns[at]] if clinical else []
    samples = _Known(set(patient_keys(listed)) - {""}, patient_keys)
    columns = ids_from_files(columns, samples.share)
    gene_at = genes.best(labels, (*headings.SYMBOL, *headings.GENE_ID, "name", "id"))
    sample_at = samples.best(labels, (*headings.SAMPLE, *headings.PATIENT, "id", "name"))
    evidence = [
        _gene_evidence(genes, () if gene_map else model_genes, labels.columns[gene_at], columns),
        (samples.share(columns), samples.share(labels.columns[sample_at])),
    ]
    mixed = bool(outcome_columns(labels.names) or set(labels.keys) & set(name_keys(list(named))))
    if mixed and not (genes_in or clinical or model_genes):
        genes_in = "columns"  # the rows carry their own follow-up

    if (matrix.genes_in or genes_in or _orientation(matrix, evidence)) == "rows":
        at, values, own = gene_at, matrix.values.T, matrix.clinical
        row_ids = _row_ids(labels, at)
        sample_ids, gene_ids, noun = list(columns), row_ids, "row"
    else:
        at, values, own = sample_at, matrix.values, labels if len(labels.names) > 1 else None
        row_ids = labels.columns[at]
        sample_ids, gene_ids, noun = list(ids_from_files(row_ids, samples.share)), columns, "column"
    if matrix.numbered and at == 0 and (clinical or noun == "row"):
        raise InputError(
            f"{labels.source} has no ids for its rows, and genes and samples are matched by name. "
            "Put the ids in its index, or in a column."
        )
    _check_values(matrix, row_ids)
    limits.check_limit(labels.source, len(sample_ids), limits.MAX_SAMPLES, "samples")
    _check_labels(labels, at, samples if noun == "row" else genes)
    others = [name for other, name in enumerate(labels.names) if other != at and name]
    ledger.note_each("Did not read {} as expression", "column", others)

    if "" in sample_ids:
        nameless = np.flatnonzero(np.array(sample_ids, dtype=object) == "")
        if filled := [int(n) for n in nameless if not np.isnan(values[n]).all()]:
            place = (
                f"{labels.source}, sample column {filled[0] + 1}"
                if noun == "row"
                else labels.place(filled[0])
            )
            raise InputError(f"{place}: there are values but no sample id. Add the id, or delete them.")
    totals = _places(name_keys(sample_ids), headings.TOTALS)
    blank(sample_ids, totals, "Left out {} among the samples", "total", ledger)
    controls = find_controls(gene_ids, labels if noun == "row" else None, model_genes)
    gene_names, among_genes = _gene_names(gene_ids, controls, noun, gene_map, ledger)
    return Expression(
        source=labels.source,
        values=values,
        samples=sample_ids,
        genes=gene_names,
        specimens=matrix.specimens or list(map(from_barcode, sample_ids)),
        scale=matrix.scale,
        clinical=own,
        mixed=among_genes or (mixed and noun == "column"),
        genes_in="rows" if noun == "row" else "columns",
    )
