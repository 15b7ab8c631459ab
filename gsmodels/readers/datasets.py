"""The names of the data sets. Importing this loads nothing heavy."""

from gsmodels.reference.tcga import TCGA_COHORTS

BREAST = "breast-gse7390"
PANCANCER = "tcga-pancancer"

DATASETS = {
    BREAST: "198 breast cancers, 76 probes, time to distant metastasis (bundled)",
    **{f"tcga-{code.lower()}": f"TCGA {cancer} (download)" for code, cancer in TCGA_COHORTS.items()},
    PANCANCER: "all 33 TCGA cohorts (download)",
}


def cancer_of_dataset(name: str | None) -> str | None:
    """A data set's cancer, in words or as TCGA's code; None for one of many cancers."""
    name = (name or "").strip().lower()
    return "breast" if name == BREAST else name if name in DATASETS and name != PANCANCER else None
