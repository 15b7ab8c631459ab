"""The categories of a covariate or of the strata."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from gsmodels.arrays import Names
from gsmodels.errors import InputError
from gsmodels.text.cells import as_text, is_missing, level_key
from gsmodels.text.messages import a_few, quoted

Levels = tuple[str, ...]


def as_levels(values: Sequence[object], levels: Levels, what: str, place: Callable[[int], str]) -> Names:
    """The values as the model spells its categories; NaN where missing.

    Args:
        values: one for each sample.
        levels: the model's categories.
        what, place: for an error, `category` or `stratum`, and where the value at an index stands.

    Example:
        >>> as_levels(["MALE", "unknown"], ("female", "male"), "category", str).tolist()
        ['male', nan]
    """
    known = {level_key(level): level for level in levels}
    spelt: dict[object, object] = {level: level for level in levels}
    column = pd.Series(values, dtype=object)
    for value in column.dropna().unique():
        text = as_text(value)
        if value not in spelt and level_key(text) not in known and not is_missing(text):
            option = ", add --unseen-as-missing" if what == "category" else ""
            raise InputError(
                f"{place(int(np.argmax(column == value)))}: the model was not trained on the {what} "
                f"{quoted(text)}. It knows {a_few(levels, 20)}. Correct it{option}, or leave the sample out."
            )
        spelt.setdefault(value, known.get(level_key(text), np.nan))
    return np.asarray(column.map(spelt), dtype=object)
