"""Naming the files that are given as expression and are something else."""

import re
from pathlib import Path

from gsmodels.data.cycle_thresholds import ADVICE
from gsmodels.errors import InputError
from gsmodels.readers.formats.files import first_bytes, format_of, plain_name

_TABLE = "a table of genes by samples"
_NO_EXPRESSION = (
    f"--expression takes {_TABLE}. To use a mutation or a copy number, make it a column of the clinical "
    "table and name it in --covariates."
)
_NORMALISE = "Normalise all the arrays together, as with {} in R, and save " + _TABLE + "."
# What each is, with its name endings, a pattern of its first lines, and what to do.
_LAYOUTS: dict[str, tuple[str, str, str]] = {
    "a NanoString RCC file, with one sample's raw counts": (
        ".rcc",
        r"\A\W*<Header>|^<Code_Summary>",
        f"Export all the samples from nSolver as {_TABLE}.",
    ),
    "a qPCR instrument's export, with a row for each well": (
        ".eds .rdml .pcrd .ixo",
        r"^(?=.*\b(?:Well|Pos)\b)(?=.*\b(?:Target|Detector|Fluor|Reporter|Name)\b).*\bC[TtQqp\u0442]\b"
        r"|^\W*Block Type\b",
        f"Average the replicate wells, and save {_TABLE}. {ADVICE}",
    ),
    "a MAF file of mutations": (
        ".maf",
        r"^(?=.*Variant_Classification).*Tumor_Sample_Barcode",
        _NO_EXPRESSION,
    ),
    "a VCF file of variants": (".vcf .bcf", r"\A##fileformat=VCF|^#CHROM\tPOS\t", _NO_EXPRESSION),
    "a file of copy-number segments": (".seg", r"\b(?:seg\.mean|Segment_Mean)\b", _NO_EXPRESSION),
    "a Matrix Market file, which names no genes or samples": (
        ".mtx",
        r"\A%%MatrixMarket",
        f"Join it with its lists of features and barcodes, and save {_TABLE} or an .h5ad file.",
    ),
    "an Affymetrix file of one array": (".cel .chp", r"\A\[CEL\]", _NORMALISE.format("oligo's rma")),
    "an Illumina file of one array": (".idat", r"\AIDAT", _NORMALISE.format("limma")),
    "a scanner's file of one array": (".gpr", r"\AATF\s|^FEPARAMS\t", _NORMALISE.format("limma")),
    "a GEO SOFT file": (".soft", r"\A\^(?:DATABASE|SERIES|SAMPLE) =", "Download GEO's series matrix file."),
    "a file of sequencing reads": (
        ".fastq .fq .bam .sam .cram .sra",
        r"\A@.*\n[ACGTN]+\r?\n\+|\A@HD\t",
        f"Count each gene's reads, as with Salmon or featureCounts, and give {_TABLE}.",
    ),
    "a file of gene annotations": (".gtf .gff .gff3", r"\A##gff-version", f"--expression takes {_TABLE}."),
    "an HDF5 file": (".h5 .hdf5 .loom .gctx .h5seurat", "", f"Save it as an .h5ad file, or as {_TABLE}."),
    "another program's own file": (
        ".sav .dta .sas7bdat .mat .npy .npz .pkl .pickle .feather .json .pdf .docx",
        "",
        f"Save {_TABLE} as CSV.",
    ),
}
_START_LINES = 60
_LINE_START = 600  # characters, enough for a MAF file's first headings


def _by_name(path: Path) -> str | None:
    suffix = plain_name(path).suffix.lower()
    return next((kind for kind, (endings, _, _) in _LAYOUTS.items() if suffix in endings.split()), None)


def _by_content(path: Path) -> str | None:
    lines = first_bytes(path, 1 << 13).decode(errors="replace").split("\n")[:_START_LINES]
    start = "\n".join(line[:_LINE_START] for line in lines if not line.startswith(("!", '"!')))
    return next(
        (kind for kind, (_, sign, _) in _LAYOUTS.items() if sign and re.search(sign, start, re.M)), None
    )


def refuse_foreign_file(path: Path) -> None:
    if kind := _by_name(path) or (format_of(path) == "text" and _by_content(path)):
        raise InputError(f"{path} is {kind}. gsmodels doesn't read it. {_LAYOUTS[kind][2]}")


def refuse_foreign_folder(folder: Path) -> None:
    for path in sorted(folder.iterdir()):
        if kind := _by_name(path):
            raise InputError(
                f"{folder} is a folder in which {path.name} is {kind}. gsmodels doesn't read it. "
                f"{_LAYOUTS[kind][2]}"
            )
