"""Small tables, as text."""

from pathlib import Path

import pandas as pd


def read_table(path: Path) -> pd.DataFrame:
    """A table's cells as stripped text, with "" for an empty cell."""
    return pd.read_csv(path, sep=None, engine="python", dtype=str, keep_default_na=False)
