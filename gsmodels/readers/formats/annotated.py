"""AnnData objects and files: samples in `obs`, genes in `var`, values in `X`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.frames import float_matrix
from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.formats.files import reading, unpacked


@runtime_checkable
class AnnData(Protocol):
    """What is read of `anndata.AnnData`, whose package is optional."""

    obs: Any
    var: Any
    X: Any


@dataclass(frozen=True, eq=False)
class Annotated:
    """Facts about samples and genes. `values` reads their matrix, as float32 `[samples, genes]`."""

    source: str
    samples: pd.DataFrame
    genes: pd.DataFrame
    values: Callable[[], Floats]


def _check_matrix(source: object, shape: tuple[int, int] | None) -> None:
    if shape is None:
        raise InputError(f"{source} has no matrix X. Put the expression values there.")
    limits.check_limit(source, int(shape[0]), limits.MAX_SAMPLES, "samples")
    limits.check_shape(source, *map(int, shape))


def from_anndata(source: str, data: AnnData) -> Annotated:
    _check_matrix(source, getattr(data.X, "shape", None))
    return Annotated(source, data.obs, data.var, lambda: float_matrix(data.X))


@contextmanager
def open_h5ad(path: Path) -> Iterator[Annotated]:
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise InputError(f"Reading {path} needs the package anndata: pip install anndata") from error
    with unpacked(path, limits.MAX_BYTES) as stream, reading(path, KeyError), h5py.File(stream) as file:
        matrix = file.get("X")
        sparse = matrix is not None and "shape" in matrix.attrs
        _check_matrix(path, matrix.attrs["shape"] if sparse else getattr(matrix, "shape", None))
        samples, genes = read_elem(file["obs"]), read_elem(file["var"])
        yield Annotated(
            str(path), samples, genes, lambda: float_matrix(read_elem(matrix) if sparse else matrix)
        )
