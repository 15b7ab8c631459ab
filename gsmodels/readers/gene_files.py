"""The files of `--genes` and `--gene-map`."""

import re

from gsmodels.data.gene_ids import gene_keys, plain_ids, undo_dates
from gsmodels.errors import InputError
from gsmodels.readers import headings
from gsmodels.readers.formats.opening import Source, path_of
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.text.cells import is_missing_gene
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, counted


def _short_name(source: Source, table: Table) -> str:
    return path.name if (path := path_of(source)) else table.source.replace("The", "the", 1)


def read_gene_list(source: Source, ledger: Ledger) -> list[str]:
    """A plain list, or a table's gene column; of a gene table that gsmodels wrote, the selected genes."""
    table = load_table(source, "gene")
    at = table.first_of((*headings.SYMBOL, *headings.GENE_ID, "id", "name"))
    if at is None and path_of(source) is None:
        genes = table.columns[0]
    elif at is None:
        genes = [table.names[0], *table.columns[0]] if len(table) else table.names
    elif "selected" in table.keys:
        marks = table.columns[table.keys.index("selected")]
        pairs = zip(table.columns[at], marks, strict=True)
        genes = [gene for gene, mark in pairs if mark.lower() in ("true", "1", "yes")]
        ledger.note(f"Took the {len(genes):,} genes that {_short_name(source, table)} marks as selected.")
    else:
        genes = table.columns[at]
    if not any(genes):
        raise InputError(f"{table.source} lists no genes. Write one gene a line.")
    return list(dict.fromkeys(filter(None, undo_dates(plain_ids(genes))[0])))


class GeneMap:
    """Translates ids or probes to genes."""

    def __init__(self, source: Source) -> None:
        table = load_table(source, "gene map")
        self._source, self._name = table.source, _short_name(source, table)
        if len(table.names) < 2:
            raise InputError(f"{table.source} has one column. --gene-map takes two: the id, then its gene.")
        header_is_data = path_of(source) is not None and not headings.ANY_ID.intersection(table.keys)
        self._columns = [
            [name] * header_is_data + column for name, column in zip(table.names, table.columns, strict=True)
        ]
        symbols = table.first_of(headings.SYMBOL)
        target = 1 if symbols is None else symbols
        sources = [at for at, key in enumerate(table.keys) if at < 2 or key in headings.ANY_ID]
        # Pairs of columns, from and to. Symbols that come first may be either.
        self._pairs = [(at, target) for at in sources if at != target] + [(0, 1)] * (target == 0)
        self._keys = {at: gene_keys(self._columns[at]) for at, _ in self._pairs}

    @property
    def known(self) -> set[str]:
        """Keys of the ids that the map can translate."""
        return set().union(*self._keys.values()) - {""}

    def translate(self, ids: list[str], ledger: Ledger) -> list[str]:
        """Each id's gene; "" where the map gives none or several, and the id itself where it isn't listed."""
        keys = gene_keys(ids)
        present = set(keys) - {""}
        source, target = max(self._pairs, key=lambda pair: len(present.intersection(self._keys[pair[0]])))
        genes: dict[str, set[str]] = {}
        for key, cell in zip(self._keys[source], self._columns[target], strict=True):
            if key in present:
                listed = (
                    [] if is_missing_gene(cell) or cell == "---" else re.split(r"\s*(?:///|[,;])\s*", cell)
                )
                genes.setdefault(key, set()).update(filter(None, listed))
        single = {key: min(listed) for key, listed in genes.items() if len(listed) == 1}
        if not single:
            raise InputError(
                f"{self._source} translates none of the expression table's genes. It has ids such as "
                f"{a_few(self._columns[source])}; the table has {a_few(filter(None, ids))}. Check --gene-map."
            )
        pairs = list(zip(ids, keys, strict=True))
        ledger.note(f"Translated {counted(sum(key in single for key in keys), 'id')} with {self._name}.")
        unlisted = (name for name, key in pairs if name and key not in genes)
        ledger.note_each("Kept {} that the gene map doesn't list", "id", unlisted)
        unclear = (name for name, key in pairs if key in genes and key not in single)
        ledger.note_each("Left out {} that the gene map gives no gene, or several", "id", unclear)
        return undo_dates(plain_ids([single.get(key, "") if key in genes else name for name, key in pairs]))[
            0
        ]
