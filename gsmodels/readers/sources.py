"""Opening the expression and clinical files that the options name."""

from collections.abc import Sequence
from pathlib import Path

from gsmodels.data.cohort import Scale
from gsmodels.errors import InputError
from gsmodels.readers.clinical.table import load_clinical
from gsmodels.readers.clinical.tissue import mark_normal_tissue
from gsmodels.readers.expression.load import Expression, orient, read_matrix
from gsmodels.readers.expression.matrix import Axis
from gsmodels.readers.formats.files import format_of
from gsmodels.readers.formats.opening import Source, path_of
from gsmodels.readers.formats.tables import Table
from gsmodels.readers.gene_files import GeneMap
from gsmodels.readers.named import load_dataset
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import quoted

File = Path | str


def _is_one_table(expression: Source, clinical: Source | None) -> bool:
    path, other = path_of(expression), path_of(clinical)
    if path and other:  # a workbook can hold both, on two sheets
        return path.resolve() == other.resolve() and format_of(path) != "xlsx"
    return clinical is expression


def open_sources(
    ledger: Ledger,
    *,
    expression: Source | None,
    clinical: Source | None,
    dataset: str | None = None,
    gene_map: Source | None,
    genes_in: Axis | None,
    scale: Scale | None,
    model_genes: Sequence[str],
    clinical_columns: Sequence[str],
) -> tuple[Expression, Table | None]:
    """The expression values, and the clinical table: without one, what the expression file says itself."""
    if genes_in not in (None, "rows", "columns"):
        raise InputError(f"--genes-in must be rows or columns; got {quoted(genes_in)}.")
    if (dataset is None) == (expression is None) or (dataset is not None and clinical is not None):
        raise InputError("Give either --expression and --clinical, or --dataset.")
    translator = None if gene_map is None else GeneMap(gene_map)
    table: Table | None
    if expression is None:
        matrix, table = load_dataset(str(dataset), ledger)
    else:
        table = None
        if clinical is not None and not _is_one_table(expression, clinical):
            table = load_clinical(clinical, clinical_columns, ledger)
        matrix = read_matrix(expression, clinical_columns if table is None else (), scale, ledger)
    settled = "columns" if matrix.transposed else matrix.genes_in
    if genes_in and (dataset or settled not in (None, genes_in)):
        raise InputError(
            "The format of this expression data settles where its genes are. Leave out --genes-in."
        )
    found = orient(
        matrix,
        ledger,
        genes_in=genes_in,
        model_genes=model_genes,
        gene_map=translator,
        clinical=table,
        named=clinical_columns,
    )
    table = found.clinical if table is None else table
    if table is not None:
        mark_normal_tissue(found, table, ledger)
    return found, table
