"""Named data sets."""

DATASETS = {"breast-gse7390": "198 breast cancers, 76 probes, time to distant metastasis (bundled)"}
