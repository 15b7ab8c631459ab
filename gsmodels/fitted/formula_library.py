"""How a signature of some genes' counts tells a sample's library size, as its model does."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.data.background_schema import BackgroundSchema
from gsmodels.data.profile import Profile
from gsmodels.data.schema import InputSchema

# A signature file's columns for a size from its own genes, and the tables of `library_sizes` in them.
DEPTH_COLUMNS = {
    "depth_root": "own_roots",
    "depth_log": "centre",
    "depth_slope": "slopes",
    "depth_intercept": "intercept",
}
FEWEST_LIBRARY_GENES = 10


def depth_columns(schema: InputSchema) -> dict[str, Floats]:
    """Empty for a model that needs no other genes."""
    tables = schema.library
    return {name: tables[key] + np.zeros(len(schema.genes)) for name, key in DEPTH_COLUMNS.items() if tables}


def library_genes(schema: InputSchema) -> pd.DataFrame | None:
    """The genes that tell the size where a file has them, and their mean square roots in training."""
    if schema.background is None or not schema.library:
        return None
    genes = np.r_[schema.genes, schema.background.genes]
    return pd.DataFrame({"gene": genes, "root": schema.library["roots"].astype(float)}).query("root > 0")


def background_of(table: pd.DataFrame, library: pd.DataFrame | None) -> BackgroundSchema | None:
    """Undo `depth_columns` and `library_genes`, for a signature's table of genes."""
    if "depth_root" not in table:
        return None
    roots = pd.Series(dtype=float) if library is None else library.set_index("gene")["root"]
    others = roots.drop(table["gene"], errors="ignore")
    tables = {key: table[name].to_numpy() for name, key in DEPTH_COLUMNS.items()}
    tables["roots"] = np.r_[roots.reindex(table["gene"], fill_value=0), others]
    tables["intercept"] = tables["intercept"][0]
    tables["fewest"] = np.clip(len(others), 1, FEWEST_LIBRARY_GENES)
    typical = np.log2(1 + others.to_numpy() ** 2)
    profile = Profile("counts", typical, np.ones(len(others)), 0.0, 2.0 ** typical.max(initial=0), False)
    tables = {name: np.asarray(values, dtype=np.float32) for name, values in tables.items()}
    return BackgroundSchema(others.index.to_numpy(object), profile, np.zeros(0, dtype=np.int64), tables)
