"""Samples that the clinical table itself calls normal tissue, as GEO's characteristics do."""

import re

from gsmodels.data.specimens import NORMAL, Specimen, from_description, says_normal, says_tumour
from gsmodels.readers.clinical.matching import best_join
from gsmodels.readers.expression.load import Expression
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import is_missing
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import quoted

_TISSUE_NAME = re.compile(
    r"(?:samples?)?(?:tissue(?:type|source|status|group|class)?|(?:sample|specimen)(?:type|class)"
    r"|source(?:name)?|diseasestate|tumou?rdescriptor)(?:ch1)?(?:samples|\d)?"
)
# `non-malignant disease` is a cause of death, and `adjacent organ` a stage.
_OTHER_TOPIC = re.compile("death|died|cause|disease|histor|margin|node|organ|invasi|extension", re.IGNORECASE)
_HINT = re.compile("normal|adjacent|healthy|non|peri|para|uninvolved")


def _normal_values(key: str, column: list[str]) -> set[str]:
    """The values of a column that mark a sample as no tumour.

    `normal` is also a karyotype, a subtype and a blood result. So the column must be named for the tissue,
    or else call most other samples tumours.
    """
    named = _TISSUE_NAME.fullmatch(key)
    if not (named or _HINT.search("\n".join(set(column)).lower())):
        return set()
    values = {value for value in set(column) if not is_missing(value)}
    if named:
        if {value.upper() for value in values} == {"N", "T"}:
            return {"N", "n"}
        normal = {value for value in values if not from_description("", value).is_tumour}
        if any(value.lower() == "case" for value in values):  # a case-control study's controls are patients
            normal = set(filter(says_normal, normal))
    else:
        normal = {value for value in values if says_normal(value)}
        others = [value for value in column if value in values and value not in normal]
        if _OTHER_TOPIC.search(" ".join([key, *normal])) or sum(map(says_tumour, others)) < 0.9 * len(others):
            return set()
    return normal if normal != values else set()


def mark_normal_tissue(expression: Expression, table: Table, ledger: Ledger) -> None:
    """Record in `expression.specimens` the samples that are no tumours. A barcode's own code comes first."""
    unknown = [at for at, found in enumerate(expression.specimens) if not (found and found.code)]
    if not unknown:
        return
    marks = {at: _normal_values(key, table.columns[at]) for at, key in enumerate(table.keys)}
    if not any(marks.values()) or (records := best_join(expression, unknown, table)) is None:
        return
    for column, normal in marks.items():
        texts = table.columns[column]
        pairs = zip(unknown, records.rows, strict=True)
        if found := [at for at, rows in pairs if rows and all(texts[row] in normal for row in rows)]:
            ledger.note(f"The column {quoted(table.names[column])} says which samples are no tumours.")
            for at in found:
                expression.specimens[at] = Specimen(expression.samples[at], NORMAL)
