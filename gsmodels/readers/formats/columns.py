"""Tables that are stored column by column: Parquet files and data frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from gsmodels.arrays import Floats
from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.formats.files import reading, unpacked
from gsmodels.text.cells import as_text, clean


class Columns(Protocol):
    """Named columns of equal length, with any index first.

    Attributes:
        numbered: the first column only counts the rows, as a data frame's default index does.
        size: the bytes that reading all columns would decompress.
    """

    source: str
    names: list[str]
    rows: int
    numbered: bool
    size: int

    def is_numeric(self, at: int) -> bool: ...

    def texts(self, at: int) -> list[str]: ...

    def series(self, at: int, rows: int | None = None) -> pd.Series:
        """A column as it is stored, or its first `rows`."""

    def numbers(self, indices: list[int]) -> Floats:
        """Numeric columns as float32 `[columns, rows]`."""


def cell_texts(values: pd.Series | pd.Index) -> list[str]:
    cells = zip(values.astype(object), pd.isna(values), strict=True)
    return ["" if missing else as_text(value) for value, missing in cells]


class FrameColumns:
    def __init__(self, source: str, frame: pd.DataFrame) -> None:
        if frame.columns.nlevels > 1:
            raise InputError(f"{source} has several levels of column names. Keep one, with `droplevel`.")
        index = frame.index
        self.source, self.rows, self.size = source, len(frame), 0
        self.names = [as_text(name) for name in (*index.names, *frame.columns)]
        self.numbered = isinstance(index, pd.RangeIndex) and not (
            index.name or index.start or index.step != 1
        )
        self._frame, self._levels = frame, index.nlevels
        self._numeric = [False] * index.nlevels + [kind.kind in "fiu" for kind in frame.dtypes]

    def is_numeric(self, at: int) -> bool:
        return self._numeric[at]

    def texts(self, at: int) -> list[str]:
        return cell_texts(self.series(at))

    def series(self, at: int, rows: int | None = None) -> pd.Series:
        if at < self._levels:
            return pd.Series(self._frame.index[:rows].get_level_values(at))
        return self._frame.iloc[:rows, at - self._levels]

    def numbers(self, indices: list[int]) -> Floats:
        part = self._frame.iloc[:, np.subtract(indices, self._levels)]
        with np.errstate(over="ignore"):  # reported later, as an infinity
            return np.asarray(part.to_numpy(np.float32, na_value=np.nan)).T


class _ParquetColumns:
    numbered = False

    def __init__(self, path: Path, file: Any) -> None:
        self._file, self._schema = file, file.schema_arrow
        self.source, self.rows = str(path), file.metadata.num_rows
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        self.size = sum(group.total_byte_size for group in groups)
        limits.check_limit(path, self.size, limits.MAX_BYTES, "bytes decompressed")
        if len(self._schema) != file.metadata.num_columns:
            raise InputError(f"{path} has nested columns. Save it as a plain table.")
        # pandas stores a frame's index last, or only as a range in the metadata.
        stored, index = self._schema.names, (self._schema.pandas_metadata or {}).get("index_columns", [])
        self._order = sorted(range(len(stored)), key=lambda at: stored[at] not in index)
        self.names = [
            "" if stored[at].startswith("__index_level_") else clean(stored[at]) for at in self._order
        ]
        for entry in index:
            if isinstance(entry, dict) and (entry["name"] or entry["start"]):
                self._range = range(entry["start"], entry["stop"], entry["step"])
                self._order, self.names = [-1, *self._order], [as_text(entry["name"]), *self.names]

    def _read(self, indices: list[int]) -> list[Any]:
        stored = [self._order[at] for at in indices]
        return list(self._file.reader.read_all(column_indices=stored, use_threads=False).columns)

    def is_numeric(self, at: int) -> bool:
        if self._order[at] < 0:
            return False
        kind = self._schema.field(self._order[at]).type
        return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind))

    def texts(self, at: int) -> list[str]:
        return list(map(as_text, self._range if self._order[at] < 0 else self._read([at])[0].to_pylist()))

    def series(self, at: int, rows: int | None = None) -> pd.Series:
        if self._order[at] < 0:
            return pd.Series(self._range[:rows])
        return pd.Series(self._read([at])[0][:rows].to_pandas(strings_to_categorical=True))

    def numbers(self, indices: list[int]) -> Floats:
        return np.array([column.cast(pa.float32(), safe=False).to_numpy() for column in self._read(indices)])


@contextmanager
def open_parquet(path: Path) -> Iterator[Columns]:
    from pyarrow.parquet import ParquetFile

    with unpacked(path, limits.MAX_BYTES) as stream, reading(path, pa.ArrowException):
        yield _ParquetColumns(path, ParquetFile(stream))
