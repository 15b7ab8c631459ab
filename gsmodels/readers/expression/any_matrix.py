"""The matrix in one expression table of any format."""

import re
from collections.abc import Collection

from gsmodels.data.cohort import Scale
from gsmodels.data.cycle_thresholds import ADVICE, check_headings
from gsmodels.errors import InputError
from gsmodels.readers.expression.foreign import refuse_foreign_file
from gsmodels.readers.expression.long_table import long_matrix
from gsmodels.readers.expression.matrix import Matrix
from gsmodels.readers.expression.text_matrix import grid_matrix
from gsmodels.readers.expression.typed_matrix import annotated_matrix, columns_matrix
from gsmodels.readers.formats.annotated import Annotated
from gsmodels.readers.formats.grid import Grid
from gsmodels.readers.formats.opening import Source, open_source, path_of
from gsmodels.text.cells import NotANumberError
from gsmodels.text.ledger import Ledger

_NO_THRESHOLD = re.compile(r": '(?:undetermined|undet\.?|no ?c[tq])' is not", re.IGNORECASE)


def table_matrix(source: Source, clinical: Collection[str], scale: Scale | None, ledger: Ledger) -> Matrix:
    """`clinical` names columns that aren't genes; `scale` picks among one sample's measures."""
    if path := path_of(source):
        refuse_foreign_file(path)
    try:
        with open_source(source, "expression") as opened:
            if isinstance(opened, Annotated):
                return annotated_matrix(opened)
            if matrix := long_matrix(opened, clinical, ledger):
                return matrix
            if isinstance(opened, Grid):
                matrix = grid_matrix(opened, clinical, scale, ledger)
            else:
                matrix = columns_matrix(opened, clinical)
    except NotANumberError as error:
        if not _NO_THRESHOLD.search(str(error)):
            raise
        raise InputError(f"{error} A qPCR instrument writes that among cycle thresholds. {ADVICE}") from error
    check_headings(matrix.labels.source, next(iter(matrix.labels.names), ""), matrix.columns)
    return matrix
