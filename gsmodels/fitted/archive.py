"""The compressed part of a model's folder: what it keeps of many genes, and its records of patients."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.genes.pathways import GeneAssociations
from gsmodels.genes.table import HAZARD_STEP, hazard_ratio_columns

if TYPE_CHECKING:
    from gsmodels.fitted.model import FittedModel

Arrays = dict[str, Any]
_MOST_UNUSED_LISTED = 1000
_ZERO = 0x808080  # keeps the upper bytes of small numbers alike, whatever their sign; 0 stands for NaN
_HUNDREDTH = 0.01


def _packed(values: Any, step: float) -> Any:
    """Whole multiples of `step`, with bytes of the same rank side by side, where they compress best."""
    codes = np.nan_to_num(np.rint(np.asarray(values) / step) + _ZERO).astype("<u4")
    return codes.view(np.uint8).reshape(-1, 4).T.copy()


def _unpacked(planes: Any, step: float) -> Floats:
    codes = planes.T.copy().view("<u4")[:, 0].astype(float)
    return np.where(codes > 0, (codes - _ZERO) * step, np.nan).round(6)


def _json_bytes(value: Any) -> Any:
    text = json.dumps(value, allow_nan=False, default=np.generic.item, separators=(",", ":"))
    return np.frombuffer(text.encode(), np.uint8)


def write_archive(path: Path, arrays: Arrays, bulky: Mapping[str, Any]) -> None:
    """An `.npz` file of the arrays and, as JSON, the `bulky` facts."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in (arrays | {"json": _json_bytes(bulky)}).items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if name == "null" else zipfile.ZIP_LZMA
            with archive.open(entry, "w") as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def read_archive(path: Path) -> tuple[Arrays, dict[str, Any]]:
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    return arrays, json.loads(arrays.pop("json").tobytes())


def pack_genes(model: FittedModel) -> tuple[pd.DataFrame, Arrays]:
    """The rows of the gene table to write as text, and the others and the associations as arrays."""
    table, arrays = model.gene_table, Arrays()
    if (associations := model.associations) is not None:
        arrays = {"z": _packed(associations.z, _HUNDREDTH), **associations.packed_null()}
        if not np.array_equal(associations.genes, np.sort(table["gene"])):
            arrays["associated"] = _json_bytes(associations.genes.tolist())
    in_use = table["gene"].isin(model.schema.genes) | (table.get("selection_frequency", 0) > 0)
    unused = table[np.flatnonzero(in_use)[-1] + 1 :]
    if len(unused) <= _MOST_UNUSED_LISTED:
        return table, arrays
    arrays["genes"] = _json_bytes(unused["gene"].tolist())
    if "hazard_ratio" in unused:
        ratio, low, high = np.log(unused.filter(like="hazard_ratio").to_numpy().T)
        arrays |= {"ratio": _packed(ratio, HAZARD_STEP), "reach": _packed((high - low) / 2, HAZARD_STEP)}
    if "prior_score" in unused:
        arrays["prior_score"] = _packed(unused["prior_score"], _HUNDREDTH)
    return table[: -len(unused)], arrays


def unpack_genes(listed: pd.DataFrame, arrays: Arrays) -> tuple[pd.DataFrame, GeneAssociations | None]:
    """Undo `pack_genes`."""
    table = listed
    if "genes" in arrays:
        columns: Arrays = {
            name: "" if kind.hasobject else kind.type(0) for name, kind in listed.dtypes.items()
        }
        columns["gene"] = json.loads(arrays["genes"].tobytes())
        if "ratio" in arrays:
            columns |= hazard_ratio_columns(
                *(_unpacked(arrays[key], HAZARD_STEP) for key in ("ratio", "reach"))
            )
        if "prior_score" in arrays:
            columns["prior_score"] = _unpacked(arrays["prior_score"], _HUNDREDTH)
        table = pd.concat([listed, pd.DataFrame(columns)], ignore_index=True)
    if "z" not in arrays:
        return table, None
    genes = json.loads(arrays["associated"].tobytes()) if "associated" in arrays else sorted(table["gene"])
    z = _unpacked(arrays["z"], _HUNDREDTH)
    return table, GeneAssociations.of_packed(np.array(genes, dtype=object), z, arrays)
