"""Expression values that come as numbers and not as text: Parquet, data frames and AnnData."""

from collections.abc import Collection
from functools import partial

import numpy as np

from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.expression.matrix import Matrix, split_columns
from gsmodels.readers.formats.annotated import Annotated
from gsmodels.readers.formats.columns import Columns
from gsmodels.readers.formats.tables import Table, sample_table
from gsmodels.text.cells import Numbers, as_text, is_text

_BATCH_CELLS = 4_000_000


def columns_matrix(stored: Columns, clinical: Collection[str]) -> Matrix:
    source, names = stored.source, stored.names
    limits.check_shape(source, stored.rows, len(names) - 1)
    if not stored.rows:
        raise InputError(f"{source} has no rows of expression values. Check it.")
    label_at, value_at = split_columns(
        source, names, lambda at: not stored.is_numeric(at) and is_text(stored.texts(at)[:40]), clinical
    )
    columns = [names[at] for at in value_at]
    values = np.empty((len(value_at), stored.rows), np.float32)
    numeric = [index for index, at in enumerate(value_at) if stored.is_numeric(at)]
    step = 1 + _BATCH_CELLS // stored.rows
    for start in range(0, len(numeric), step):
        batch = numeric[start : start + step]
        values[batch] = stored.numbers([value_at[index] for index in batch])
    for index in sorted(set(range(len(value_at))).difference(numeric)):
        place = partial(Table(source, columns, []).place, column=index)
        with np.errstate(over="ignore"):  # reported later, as an infinity
            values[index] = Numbers().parse(stored.texts(value_at[index]), place)
    labels = Table(source, [names[at] for at in label_at], [stored.texts(at) for at in label_at])
    return Matrix(values=values.T, columns=columns, labels=labels, numbered=stored.numbered)


def annotated_matrix(data: Annotated) -> Matrix:
    names = data.genes.select_dtypes(exclude=["number", "bool"]).rename_axis("gene")
    return Matrix(
        values=data.values().T,
        columns=list(map(as_text, data.samples.index)),
        labels=Table.from_frame(data.source, names),
        genes_in="rows",
        transposed=True,
        clinical=sample_table(data),
    )
