"""Build the atlas that ships with gsmodels.

Usage: python scripts/build_atlas.py REFERENCE_FOLDER COHORTS_FOLDER

The cohorts become sources as those of `gsmodels atlas` do. OncoLnc's z-scores add 21 TCGA cancers. Where a
cohort has the same patients as one of those, the two become one source.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gsmodels.data.cohort import Cohort
from gsmodels.data.gene_ids import locate
from gsmodels.readers.read import read_cohort
from gsmodels.reference.atlas import Atlas, AtlasSource
from gsmodels.reference.atlas_file import BUILT_IN, save_atlas
from gsmodels.reference.cancers import cancer_name
from gsmodels.reference.dictionary import approved_symbols
from gsmodels.training.atlas import summarise

DEATH, TCGA = "death", "TCGA Research Network"
# Patients and deaths, roughly: OncoLnc's table of scores doesn't give them, and they only weigh the sources.
ONCOLNC = {
    **{"BLCA": (400, 175), "BRCA": (1000, 135), "CESC": (260, 60), "COAD": (440, 85), "ESCA": (140, 60)},
    **{"GBM": (150, 120), "HNSC": (500, 205), "KIRC": (520, 165), "KIRP": (280, 45), "LAML": (150, 90)},
    **{"LGG": (510, 125), "LIHC": (360, 125), "LUAD": (490, 175), "LUSC": (490, 170), "OV": (290, 175)},
    **{"PAAD": (170, 90), "READ": (160, 20), "SARC": (260, 100), "SKCM": (460, 215), "STAD": (380, 145)},
    "UCEC": (540, 90),
}
TCGA_COHORTS = (
    *("ACC", "BLCA", "BRCA", "CESC", "CHOL", "DLBC", "ESCA", "HNSC", "LGG"),
    *("LIHC", "MESO", "OV", "PAAD", "PRAD", "READ", "SKCM", "UCS", "UVM"),
)
OTHER_COHORTS = {
    "bladder-gse1827": (DEATH, "GSE1827, in curatedBladderData (Artistic-2.0)"),
    "breast-nki": (DEATH, "van de Vijver et al. 2002, in SurvSet and cancerdata (GPL)"),
    "breast-taxane": ("distant relapse", "GSE16446 and GSE25066, in biospear (GPL-2)"),
    "colon-gse24549": ("recurrence or death", "GSE24549, in curatedCRCData (Artistic-2.0)"),
    "lung-beer": (DEATH, "Beer et al. 2002, in pensim (GPL)"),
    "lymphoma-chop": (DEATH, "GSE10846, in bujar (GPL-2)"),
    "ovary-emtab386": (DEATH, "Bentink et al. 2012, in MetaGxData (Artistic-2.0)"),
    "ovary-gse19829": (DEATH, "GSE19829, in curatedOvarianData (Artistic-2.0)"),
    "ovary-gse51088": (DEATH, "GSE51088, in curatedOvarianData (Artistic-2.0)"),
    "pancreas-pcsi": (DEATH, "ICGC PACA-CA, in PDATK (MIT)"),
}
SAME_TUMOUR = 8.0  # in deviations of the correlations between two cohorts' patients
MOST_OF_THEM = 0.8  # of OncoLnc's deaths, for a cohort's scores to count as much as OncoLnc's


def oncolnc(reference: Path) -> Atlas:
    path = reference / "tcga-survival-z.tsv.gz"
    table = pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False, na_values="")
    table.index = pd.Index(approved_symbols(table.index.tolist()), dtype=object)
    table = table[table.index.notna() & ~table.index.duplicated()]
    table = (table - table.mean()).fillna(0).astype(np.float32)  # a gene too faint to test has no effect
    credit, none = f"{TCGA}; OncoLnc (Anaya 2016; MIT)", np.zeros((0, len(table)), dtype=np.float32)
    sources = (
        AtlasSource(code, cancer_name(code), DEATH, *sizes, credit, table[code].to_numpy(), none)
        for code, sizes in ONCOLNC.items()
    )
    return Atlas(table.index, tuple(sources))


def merged(published: AtlasSource, own: AtlasSource) -> AtlasSource:
    """Two analyses of the same patients."""
    z, larger = published.z, max(own, published, key=lambda source: source.patients)
    if own.events >= MOST_OF_THEM * published.events:
        z = (z + own.z) / np.maximum(np.count_nonzero([z, own.z], axis=0), 1)
    return replace(own, z=z, patients=larger.patients, events=larger.events, credit=published.credit)


def read(name: str, data: Path, published: Atlas) -> Cohort:
    """With the atlas's genes alone, so that its record rests on those."""
    folder = data / (f"tcga-{name.lower()}" if name.isupper() else name)
    cohort = read_cohort(folder / "expression.tsv.gz", folder / "clinical.csv", cancer=name.split("-")[0])
    known = np.flatnonzero(published.rows(cohort.genes.tolist()) >= 0)
    return replace(cohort.take_genes(known), background=None)


def also_measured_in(other: Cohort, cohort: Cohort) -> np.ndarray:
    """The tumours of `cohort` that `other` has too, perhaps on another platform.

    With both tables at hand, this finds more of them than a record does. It compares what is left of the
    profiles without each cohort's main programmes, which different patients share.
    """
    columns = locate(cohort.genes.tolist(), other.genes.tolist())
    parts = []
    for values in cohort.expression[:, columns >= 0], other.expression[:, columns[columns >= 0]]:
        values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)
        main = np.linalg.eigh(values @ values.T)[1][:, -10:]
        values -= main @ (main.T @ values)
        parts.append(values / np.linalg.norm(values, axis=1, keepdims=True))
    correlations = parts[0] @ parts[1].T
    alike, partners = correlations.max(axis=1) > SAME_TUMOUR * correlations.std(), correlations.argmax(axis=1)
    # Tumours of a rare kind are as alike, so some pair must also have died at the same time.
    same_death = (
        cohort.event & other.event[partners] & np.isclose(cohort.time, other.time[partners], rtol=0.02)
    )
    return alike & (alike & same_death).any()


def main(reference: Path, data: Path) -> None:
    described = dict.fromkeys(TCGA_COHORTS, (DEATH, TCGA)) | {"PRAD": ("progression", TCGA)} | OTHER_COHORTS
    published = oncolnc(reference)
    cohorts = {name: read(name, data, published) for name in described}
    summaries = []
    for index, (name, cohort) in enumerate(cohorts.items()):
        earlier = [other for other in list(cohorts)[:index] if cohorts[other].cancer == cohort.cancer]
        shared = {
            other: rows for other in earlier if (rows := also_measured_in(cohorts[other], cohort)).any()
        }
        kept = np.flatnonzero(~np.any([np.zeros(len(cohort), dtype=bool), *shared.values()], axis=0))
        print(name, *(f"leaves {rows.sum()} patients to {other}" for other, rows in shared.items()))
        summary = summarise(cohort.take(kept), name, *described[name])
        summaries.append(replace(summary, sources=(replace(summary.sources[0], also_in=list(shared)),)))
    sources = {source.name: source for source in published.sources}
    for own in Atlas.joined(summaries, published.genes).sources:
        sources[own.name] = merged(sources[own.name], own) if own.name in sources else own
    ordered = sorted(sources.values(), key=lambda source: (source.cancer, source.name))
    save_atlas(Atlas(published.genes, tuple(ordered)), BUILT_IN)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
