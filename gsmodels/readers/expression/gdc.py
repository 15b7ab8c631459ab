"""A download from the Genomic Data Commons: one file a sample, and a sheet that says which is whose."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.data.cohort import Scale
from gsmodels.data.specimens import from_barcode, from_description
from gsmodels.errors import InputError
from gsmodels.readers import limits
from gsmodels.readers.expression.any_matrix import table_matrix
from gsmodels.readers.expression.foreign import refuse_foreign_folder
from gsmodels.readers.expression.matrix import Matrix
from gsmodels.readers.formats.files import plain_name
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.text.cells import name_key
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few

_SHEET = "a GDC sample sheet has it"


def _find_sheet(folder: Path) -> Path:
    for parent in folder, folder.resolve().parent:
        sheets = sorted(
            path for path in parent.glob("[!.~]*") if "samplesheet" in name_key(path.name) and path.is_file()
        )
        if len(sheets) > 1:
            raise InputError(
                f"{parent} has several sample sheets ({a_few(path.name for path in sheets)}). "
                f"Keep only this download's in {folder}."
            )
        if sheets:
            return sheets[0]
    refuse_foreign_folder(folder)
    raise InputError(
        f"{folder} is a folder without a sample sheet. For a GDC download, put the cart's "
        "gdc_sample_sheet file in it; otherwise name the expression file itself."
    )


def _optional(sheet: Table, name: str) -> list[str]:
    at = sheet.find(name)
    return [""] * len(sheet) if at is None else sheet.columns[at]


def _expression_rows(sheet: Table, names: list[str], scale: Scale | None, ledger: Ledger) -> list[int]:
    """The sheet's rows for gene expression. Older downloads have each sample as counts, FPKM and FPKM-UQ."""
    kinds = defaultdict(list)
    for row, data_type in enumerate(_optional(sheet, "Data Type")):
        if name_key(data_type) in ("", "geneexpressionquantification"):
            kinds["".join(re.findall(r"\.(fpkm|fpkm-uq)\.txt", names[row].lower()))].append(row)
    order = ["fpkm", "fpkm-uq", ""] if scale == "tpm" else ["", "fpkm", "fpkm-uq"]
    rows = next((kinds[kind] for kind in order if kinds[kind]), [])
    others = set(names) - {names[row] for row in rows}
    ledger.note_each("Ignored {} of another kind in the sample sheet", "file", others)
    return rows


def _first(cell: str) -> str:
    """A pooled sample lists its parts."""
    return cell.partition(",")[0].strip()


def read_gdc_folder(folder: Path, scale: Scale | None, ledger: Ledger) -> Matrix:
    sheet = load_table(_find_sheet(folder))
    names, samples = (sheet.columns[sheet.require(name, _SHEET)] for name in ("File Name", "Sample ID"))
    on_disk = {}
    for path in sorted(folder.rglob("*")):
        on_disk[path.parent.name, plain_name(path)] = on_disk["", plain_name(path)] = path
    file_ids = _optional(sheet, "File ID")
    listed = _expression_rows(sheet, names, scale, ledger)
    paths, uses = {}, Counter(names)
    for row in listed:
        name = plain_name(Path(names[row]))
        # A name that several rows share can only be told apart by its folder.
        anywhere = on_disk.get(("", name)) if uses[names[row]] == 1 else None
        if found := on_disk.get((file_ids[row], name), anywhere):
            paths[row] = found
    if not paths:
        raise InputError(
            f"{folder} holds none of the expression files that {sheet.source} lists ({a_few(names)}). "
            "Unpack the download into this folder."
        )
    ledger.drop("in the sample sheet, but not downloaded", (samples[r] for r in listed if r not in paths))

    first = None
    for at, path in enumerate(paths.values()):
        one = table_matrix(path, (), scale, ledger if first is None else Ledger())
        if first is None:
            first = one
            limits.check_shape(folder, len(one.values), len(paths))
            values = np.empty((len(paths), len(one.values)), np.float32)
        values[at] = _in_order_of(first, one)

    assert first is not None
    cases = _optional(sheet, "Case ID")
    described = zip(
        *(_optional(sheet, n) for n in ("Sample Type", "Tissue Type", "Tumor Descriptor")), strict=True
    )
    tissues = [" ".join(parts) for parts in described]
    columns = [_first(samples[row]) for row in paths]
    return Matrix(
        values=values.T,
        columns=columns,
        labels=Table(str(folder), first.labels.names, first.labels.columns),
        genes_in="rows",
        scale=first.scale,
        specimens=[
            from_barcode(sample) or from_description(_first(cases[row]) or sample, tissues[row])
            for sample, row in zip(columns, paths, strict=True)
        ],
    )


def _in_order_of(first: Matrix, other: Matrix) -> Floats:
    """Another file's values for the first file's genes."""
    genes, its_genes = first.labels.columns[0], other.labels.columns[0]
    if len(other.columns) != 1:
        raise InputError(f"{other.labels.source} holds more than one sample. Download it again.")
    if its_genes == genes:
        return other.values[:, 0]
    if sorted(genes) != sorted(its_genes):
        raise InputError(
            f"{other.labels.source} and {first.labels.source} list different genes "
            f"({a_few(sorted(set(genes) ^ set(its_genes)))}). One is cut off or from another GDC release: "
            "download them again."
        )
    return other.values[:, 0].take(np.argsort(its_genes)[np.argsort(np.argsort(genes))])
