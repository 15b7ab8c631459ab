"""What a fit tells its user."""

from gsmodels.arrays import Ints
from gsmodels.fitted.options import FitOptions
from gsmodels.training.crossfit import CrossFit
from gsmodels.training.selection import FirstStage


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
    if not recipe.inner_folds:
        notes.append("This recipe has no out-of-fold scores, so its survival curves are overconfident.")
    elif fitted.networks:
        notes.append(
            f"Stopped after epoch {fitted.networks.epochs}, chosen on {recipe.inner_folds} inner folds."
        )
    if fitted.teacher:
        notes.append("The network first learnt to follow a linear score. All of the risk is the network's.")
    score = "the score that chose the panel" if panel is not None else "the genes' score"
    score = "that linear score" if fitted.teacher and panel is None else score
    origins = {"prior": "came from the atlas", "borrowed": f"was borrowed from {first.folded.source}"}
    shares = first.fit.shares
    notes += [f"Of {score}, {shares[name]:.0%} {origins[name]}." for name in origins if name in shares]
    return tuple(notes)
