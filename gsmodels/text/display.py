"""How a model or a result shows itself at a prompt and in a notebook."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """Prints as a few lines. A notebook shows a table under them."""

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n  ".join(self._display()[0])

    def _repr_html_(self) -> str:
        lines, table = self._display()
        return f"<p>{'<br>'.join(map(html.escape, lines))}</p>{table.to_html(index=False, max_cols=12)}"
