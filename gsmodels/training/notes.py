"""What a fit tells its user."""

from gsmodels.arrays import Ints
from gsmodels.fitted.options import FitOptions
from gsmodels.training.crossfit import CrossFit
from gsmodels.training.selection import FirstStage


def _shares(fitted: CrossFit) -> str:
    names = {"borrowed": f"borrowed from {fitted.folded.source}"}
    return ", ".join(f"{names.get(name, name)} {share:.0%}" for name, share in fitted.shares.items())


def fit_notes(
    first: FirstStage, fitted: CrossFit, panel: Ints | None, options: FitOptions
) -> tuple[str, ...]:
    """`fitted` is the model that is saved: the first stage's or, with a `panel`, the second's."""
    recipe, cohort, notes = fitted.recipe, first.folded.cohort, []
    if dropped := int((first.features.spread == 0).sum()):
        zeros = f" or are 0 in over {recipe.max_zero_share:.0%} of the patients" * (recipe.max_zero_share < 1)
        notes.append(f"Left out {dropped:,} genes that hardly vary{zeros}.")
    notes += first.notes
    if not recipe.has_network and (options.device == "gpu" or options.precision.startswith("mixed")):
        notes.append(f"{options.name} trains no network, so it ran on the CPU in float32.")
    if recipe.deaths_only:
        notes.append(
            f"The network trained on the {cohort.event.sum():,} patients with an event, and left out "
            f"{(~cohort.event).sum():,} censored patients, as the paper does."
        )
    if panel is not None:
        notes.append(f"Selected a panel of {len(panel)} genes, which are all that the model needs.")
        if closed := first.closed_gates(panel):
            notes.append(f"Too few gates stayed open, so {closed} of those genes had a closed one.")
        for name, words in {"prior": "The prior", "borrowed": first.folded.source}.items():
            if name in first.fit.shares:
                notes.append(f"{words} had {first.fit.shares[name]:.0%} of the score behind that selection.")
    if not recipe.inner_folds:
        notes.append("This recipe has no out-of-fold scores, so its survival curves are overconfident.")
    elif fitted.networks:
        notes.append(
            f"Stopped after epoch {fitted.networks.epochs}, chosen on {recipe.inner_folds} inner folds."
        )
    if fitted.teacher:
        notes.append(
            f"All of the risk is the network's. It was pretrained on a linear score: {_shares(fitted)}."
        )
    elif len(fitted.shares) > 1:
        notes.append(f"Shares of the genes' score: {_shares(fitted)}.")
    return tuple(notes)
