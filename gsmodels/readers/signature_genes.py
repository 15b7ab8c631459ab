"""The genes of a typed signature: which column has them, and which of its rows are something else."""

import re
from collections import Counter

from gsmodels.data.gene_ids import gene_keys, plain_ids, undo_dates
from gsmodels.errors import InputError
from gsmodels.readers import headings
from gsmodels.readers.formats.tables import Table
from gsmodels.reference.dictionary import CLINICAL_TERMS, approved_symbols, are_aliases
from gsmodels.text.cells import is_missing_gene, is_number
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, quoted

_PREFERRED = ("gene", "hugogenesymbol", *headings.SYMBOL, *headings.GENE_ID, "id", "name")
_HALF_OF_A_PAIR = re.compile(r"(?:gene|symbol|irg|lncrna)(?:pair)?[12ab]")
_BETWEEN_TWO = re.compile(r" *(?:[|:*<>/_-]|\bvs\b\.?) *")
_FUNCTION = re.compile(r"[\w.]+\(.+\).*")
_SPLIT_GENE = re.compile(
    r"(.+?)[_. ]?(?:[Hh]igh|[Ll]ow|TRUE|[Yy]es|[Pp]ositive|[Nn]egative|[Mm]ut(?:ant|ated|ation)?)"
)
_MATRIX_NAME = re.compile(r"(?:[\w.]+\(.*\)|[\w.]+\[.*\]|[\w.]+\$|[a-z._]+|X)(?=[A-Z])")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# R joins a factor's name to its level. A short name needs a known level, since many words begin with it.
_LONG_TERMS = "|".join(sorted(term for term in CLINICAL_TERMS if len(term) > 3 or term in ("AGE", "SEX")))
_FACTOR = re.compile(rf"(?:^|[_. ])(?i:{_LONG_TERMS})[a-z]")
_LEVEL = re.compile(r"(.+?)[_. ]?(?:(?:fe)?male|yes|pos(?:itive)?|neg(?:ative)?)", re.IGNORECASE)


def _counts_rows(cells: list[str]) -> bool:
    """Whether the cells are row numbers: all of a run, or those that R kept of a longer table."""
    if not all(map(str.isdecimal, cells)):
        return False
    numbers = sorted(map(int, cells))
    return numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[0] <= 1


def _symbols(names: list[str]) -> list[str | None]:
    return approved_symbols(names, any_species=True)


def _known(names: list[str]) -> int:
    return sum(symbol is not None for symbol in _symbols(names))


def _names(cells: list[str]) -> list[str]:
    """Ids without R's backticks."""
    return plain_ids(["" if is_missing_gene(cell) else cell.replace("`", "") for cell in cells])


def _without_matrix_name(names: list[str], ledger: Ledger) -> list[str]:
    """R calls the terms of `coxph(y ~ x)` xTP53, xMYC and so on."""
    unknown = [name for name, symbol in zip(names, _symbols(names), strict=True) if symbol is None]
    prefixes = Counter(found[0] for name in unknown if (found := _MATRIX_NAME.match(name)))
    for prefix, uses in prefixes.most_common(1):
        bare = {name: name.removeprefix(prefix) for name in unknown if name.startswith(prefix)}
        if uses > 1 and 2 * _known(list(bare.values())) > len(bare):
            ledger.note(f"Read the signature's names without the {quoted(prefix)} that R put before them.")
            return [bare.get(name, name) for name in names]
    return names


def _id_columns(table: Table, coefficients: int) -> dict[int, list[str]]:
    """The columns that may name the genes, the best first. Numbers need a heading that calls them ids."""
    found = {
        at: _names(cells)
        for at, cells in enumerate(table.columns)
        if at != coefficients
        and any(cells)
        and (table.keys[at] in _PREFERRED or len(table.names) == 2 or not any(map(is_number, cells)))
        and not (_counts_rows(cells) and len(table.names) > 2)
    }

    def rank(at: int) -> tuple[bool, bool, int]:
        key = table.keys[at]
        genes = key == "gene" or 2 * _known(found[at]) >= len(table)
        usual = _PREFERRED.index(key) if key in _PREFERRED else len(_PREFERRED)
        return not genes, all(map(is_number, filter(None, found[at]))), usual

    return {at: found[at] for at in sorted(found, key=rank)}


def _refuse_pairs(table: Table, columns: dict[int, list[str]]) -> None:
    """A second column of other genes, or two genes in a cell, makes a score of comparisons or products."""
    (at, names), *others = columns.items()
    symbols = _symbols(names)
    where = None
    for other, cells in others:
        theirs = zip(_symbols(cells), are_aliases(cells), symbols, strict=True)
        differing = sum(bool(their and our and their != our and not alias) for their, alias, our in theirs)
        if 2 * differing > len(names) or all(_HALF_OF_A_PAIR.fullmatch(table.keys[n]) for n in (at, other)):
            both = a_few(table.names[n] for n in (at, other))
            where = f"{table.source}: the columns {both} hold pairs of genes"
    halves = {row: _BETWEEN_TWO.split(name) for row, name in enumerate(names) if symbols[row] is None}
    pairs = [row for row, two in halves.items() if len(two) == 2 and len(set(_symbols(two)) - {None}) == 2]
    # One name with a dash may be a transcript that reads through two genes.
    for row in (row for row in pairs if 2 * len(pairs) > len(names) or not re.search("[-_]", names[row])):
        where = where or f"{table.place(row, at)}: {quoted(names[row])} is a pair of genes"
    if where:
        raise InputError(
            f"{where}. A signature adds up single genes' values, and cannot compare or multiply two. Give "
            "one gene in each row, with its own coefficient."
        )


def _is_clinical(name: str, symbol: str | None) -> bool:
    """Such as `Age`, `ER status` or R's `stageIII` and `sexmale`. The gene that was once called T is TBXT."""
    if symbol is not None or re.search(r"\d{3}", name):  # a gene, or a probe such as M27891_at
        return name == "T"
    words = [word.upper() for at, word in enumerate(_WORDS.findall(name)) if not at or len(word) > 2]
    if level := _LEVEL.fullmatch(name):
        if not _known([level[1]]) and not level[1].isupper():
            return True
        words += [level[1].upper(), *_WORDS.findall(level[1])]
    return bool(_FACTOR.search(name)) or not CLINICAL_TERMS.isdisjoint(words)


def _check_plain(name: str, place: str) -> None:
    split = _SPLIT_GENE.fullmatch(name)
    if (
        _FUNCTION.fullmatch(name)
        or (":" in name.partition("-")[0] and _known(name.split(":")))
        or (split and _known([split[1]]))
    ):
        raise InputError(
            f"{place}: {quoted(name)} is a term made from a gene, not the gene's own logged value. Give the "
            "gene's symbol, with the coefficient for one unit of that value. For standardised genes, add "
            "--harmonize."
        )


def _typed_genes(table: Table, coefficients: int, ledger: Ledger) -> tuple[int, list[str], list[str]]:
    """The genes' column, its genes, and the probes that tell a gene's several rows apart."""
    columns = _id_columns(table, coefficients)
    if not columns:
        raise InputError(f"{table.source} has no column of genes; it has {a_few(table.names, 8)}. Add one.")
    _refuse_pairs(table, columns)
    (at, names), *others = columns.items()
    if others and table.keys[at] != "gene":
        ledger.note(f"Took the signature's genes from its column {quoted(table.names[at])}.")
    spares = [
        cells
        for other, cells in others
        if table.keys[other] in headings.GENE_ID or "probe" in table.keys[other]
    ]
    names = [next(filter(None, row), "") for row in zip(names, *spares, strict=True)]
    names, clinical = undo_dates(_without_matrix_name(names, ledger))[0], []
    for row, (name, symbol) in enumerate(zip(names, _symbols(names), strict=True)):
        if not name:
            cell = quoted(table.columns[at][row])
            raise InputError(f"{table.place(row, at)}: {cell} names no one gene. Type the gene's symbol.")
        if _is_clinical(name, symbol):
            clinical.append(name)
            names[row] = ""
        elif symbol is None:
            _check_plain(name, table.place(row, at))
    if clinical:
        ledger.note(
            f"Left out the signature's clinical terms ({a_few(clinical, 30)}), so the risk is that of its "
            "genes alone. If one is meant as a gene, give its approved symbol."
        )
    probes = [cells for other, cells in others if "probe" in table.keys[other]]
    return at, names, probes[0] if probes else [""] * len(names)


def read_genes(table: Table, coefficients: int, ledger: Ledger) -> list[str]:
    """Each row's gene, or "" for a clinical term. A gene has several rows only for several probes."""
    if {"gene", "inputscale"} <= set(table.keys):  # ours, with the model's genes exactly as it spells them
        at = table.keys.index("gene")
        genes = keys = undo_dates(table.columns[at])[0]
        probes = [""] * len(genes)
    else:
        at, genes, probes = _typed_genes(table, coefficients, ledger)
        keys = gene_keys(genes)
    seen = set()
    for row, key in enumerate(zip(keys, probes, strict=True)):
        if key[0] and key in seen:
            raise InputError(f"{table.place(row, at)}: {quoted(genes[row])} is listed twice. Keep one row.")
        seen.add(key)
    return genes
