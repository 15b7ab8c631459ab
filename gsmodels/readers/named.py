"""Loading the named data sets: one bundled with scikit-survival, the others from UCSC Xena."""

import difflib
import os
from pathlib import Path

import numpy as np
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from gsmodels.console import console
from gsmodels.data.origin import EXPRESSION, Origin, tcga_cancer
from gsmodels.errors import InputError
from gsmodels.output import atomic_file
from gsmodels.readers.datasets import BREAST, DATASETS, PANCANCER
from gsmodels.readers.expression.any_matrix import table_matrix
from gsmodels.readers.expression.matrix import Matrix
from gsmodels.readers.formats.files import open_lines
from gsmodels.readers.formats.tables import Table, load_table
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import quoted

_HUB = "https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download"
_PANCANCER_HUB = "https://tcga-pancan-atlas-hub.s3.us-east-1.amazonaws.com/download"
_PANCANCER_FILES = (
    "EB%2B%2BAdjustPANCAN_IlluminaHiSeq_RNASeqV2.geneExp.xena.gz",
    "Survival_SupplementalTable_S1_20171025_xena_sp",
)


class _Bar:
    """A rich task with the part of tqdm's interface that pooch drives."""

    def __init__(self, progress: Progress, description: str) -> None:
        self._progress, self._task = progress, progress.add_task(description, total=None)
        self.total = 0

    def update(self, size: int) -> None:
        self._progress.update(self._task, total=self.total or None, advance=size)

    def reset(self) -> None:
        self._progress.update(self._task, completed=0)

    def close(self) -> None:
        self._progress.refresh()


def _check_table(path: Path) -> None:
    """A proxy's sign-in page or half an archive must not stay in the cache."""
    with open_lines(path) as lines:
        first_lines = [block[0] for block in lines]
    if not first_lines or "\t" not in first_lines[0]:
        raise InputError("the reply is not a table")


def _fetch(url: str, path: Path) -> Path:
    import pooch

    if path.is_file():
        return path
    try:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
        with atomic_file(path) as staged, Progress(*columns, console=console) as progress:
            bar = _Bar(progress, f"Downloading {path.name}")
            pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=60)(url, str(staged), None)
            _check_table(staged)
    except (OSError, InputError) as error:
        raise InputError(
            f"Could not download {url} ({error}). Try again, or fetch it another way and save it as {path}."
        ) from error
    return path


def _xena_files(name: str) -> tuple[Path, Path]:
    import pooch

    code = name.removeprefix("tcga-").upper()
    hub, files = _HUB, (f"TCGA.{code}.sampleMap%2FHiSeqV2.gz", f"survival%2F{code}_survival.txt")
    if name == PANCANCER:
        hub, files = _PANCANCER_HUB, _PANCANCER_FILES
    hub = os.environ.get("GSMODELS_XENA_URL", "").rstrip("/") or hub
    cache = Path(os.environ.get("GSMODELS_CACHE") or pooch.os_cache("gsmodels")).expanduser()
    clinical = _fetch(f"{hub}/{files[1]}", cache / f"{name}-survival.tsv")
    return _fetch(f"{hub}/{files[0]}", cache / f"{name}-expression.tsv.gz"), clinical


def _breast() -> tuple[Matrix, Table]:
    from sksurv.datasets import load_breast_cancer

    features, outcome = load_breast_cancer()
    features.index = [f"patient-{row + 1:03}" for row in range(len(features))]  # the source has no ids
    probes = features.filter(regex=r"^X\d")
    clinical = features.drop(columns=probes.columns).assign(
        dmfs_days=outcome["t.tdm"],
        dmfs_event=outcome["e.tdm"],
    )
    matrix = Matrix(
        values=probes.to_numpy(np.float32).T,
        columns=list(features.index),
        labels=Table(BREAST, ["probe"], [[name.removeprefix("X") for name in probes.columns]]),
        genes_in="rows",
    )
    return matrix, Table.from_frame(BREAST, clinical.rename_axis("sample"))


def dataset_origin(name: str) -> Origin:
    name = name.strip().lower()
    if name == BREAST:
        platform = "Affymetrix HG-U133A microarray"
        return Origin(data=name, cancer="breast cancer", platform=platform, units={"age": "years"})
    if name == PANCANCER:
        cancer, values = "TCGA's cancers together", "log2(1 + batch-corrected normalised count)"
    else:
        cancer, values = tcga_cancer(name.removeprefix("tcga-").upper()), "log2(1 + normalised RSEM count)"
    return Origin(data=name, cancer=cancer, platform="Illumina RNA-seq", units={EXPRESSION: values})


def load_dataset(name: str, ledger: Ledger) -> tuple[Matrix, Table]:
    """A named data set's expression and clinical table. Its values are logged and its times are in days."""
    name = name.strip().lower()
    if name not in DATASETS:
        close = difflib.get_close_matches(name, DATASETS, n=1)
        guess = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"There is no data set {quoted(name)}.{guess} `gsmodels list` shows them all.")
    if name == BREAST:
        matrix, table = _breast()
    else:
        expression, clinical = _xena_files(name)
        matrix, table = table_matrix(expression, (), None, ledger), load_table(clinical)
    matrix.scale = "log"
    return matrix, table
