"""The models and baselines by name. This imports none of them, so listing them is instant."""

# Name -> (module under gsmodels.models, its attribute that maps recipe names to recipes, description).
NETWORKS = {
    "auto": (
        "auto",
        "RECIPES",
        "The default, and the one blend: ridge Cox that starts from the atlas, and any strong effects",
    ),
    "gaenet": (
        "gaenet",
        "RECIPES",
        "Residual networks behind shared gene attention, pretrained on a linear score",
    ),
    "sparse-nmtlr": (
        "sparse_nmtlr",
        "RECIPES",
        "A neural MTLR on a panel that an L1 gate admits, pretrained on a linear score",
    ),
    "gil": (
        "gil",
        "RECIPES",
        "A Cox network behind each patient's own gene gates, pretrained on a linear score",
    ),
    "mtlr": ("sparse_nmtlr", "MTLR_RECIPES", "Linear multi-task logistic regression, without selection"),
    "nmtlr": ("sparse_nmtlr", "NMTLR_RECIPES", "Neural multi-task logistic regression, without selection"),
}
LINEAR_MODELS = ("ridge-cox", "coxnet")
FITTED_MODELS = (*NETWORKS, *LINEAR_MODELS)
DEFAULT_MODEL = "auto"

# Name -> (module under gsmodels.baselines, its function, description). A model that can be held to a number
# of genes has a second function beside it, whose name ends in `_panels`.
SIMPLE_MODELS = {
    "kaplan-meier": (
        "cox",
        "kaplan_meier",
        "One survival curve for all patients, or one for each stratum",
    ),
    "clinical-cox": ("cox", "clinical_cox", "Cox regression on the covariates alone"),
    "pancancer": (
        "prior",
        "pancancer",
        "The atlas's score for all cancers alike: generic tumour aggressiveness",
    ),
    "ridge": ("survival_library", "ridge", "Ridge regression of log time, weighted for censoring"),
    "ridge-cox": ("cox", "ridge_cox", "Cox regression on all genes with a ridge penalty"),
    "coxnet": ("survival_library", "coxnet", "Cox regression with an elastic-net penalty"),
    "rsf": ("survival_library", "random_survival_forest", "Random survival forest"),
    "survival-svm": ("survival_library", "survival_svm", "Linear ranking support vector machine"),
}
BASELINES = {name: entry[2] for name, entry in SIMPLE_MODELS.items()} | {
    name: NETWORKS[name][2] for name in ("mtlr", "nmtlr")
}
SIGNATURE_MODEL = "signature"  # what a model that was read from a formula is called
NULL_MODEL, CLINICAL_MODEL, PRIOR_MODEL = "kaplan-meier", "clinical-cox", "pancancer"
ATLAS_SUFFIX = "-atlas"


def atlas_model_name(cancer: str | None) -> str:
    """The name of the atlas's score alone, as a pretrained model and as a yardstick."""
    return cancer + ATLAS_SUFFIX if cancer else PRIOR_MODEL
