"""The matrix in one expression table of any format."""

from collections.abc import Collection

from gsmodels.data.cohort import Scale
from gsmodels.readers.expression.matrix import Matrix
from gsmodels.readers.expression.text_matrix import grid_matrix
from gsmodels.readers.expression.typed_matrix import annotated_matrix, columns_matrix
from gsmodels.readers.formats.annotated import Annotated
from gsmodels.readers.formats.grid import Grid
from gsmodels.readers.formats.opening import Source, open_source
from gsmodels.text.ledger import Ledger


def table_matrix(source: Source, clinical: Collection[str], scale: Scale | None, ledger: Ledger) -> Matrix:
    """`clinical` names columns that aren't genes; `scale` picks among one sample's measures."""
    with open_source(source, "expression") as opened:
        if isinstance(opened, Grid):
            return grid_matrix(opened, clinical, scale, ledger)
        return annotated_matrix(opened) if isinstance(opened, Annotated) else columns_matrix(opened, clinical)
