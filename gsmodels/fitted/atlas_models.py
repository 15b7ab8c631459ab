"""The atlas's score as a pretrained model: `pancancer`, and `NAME-atlas` for each cancer with a source."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from gsmodels.data.cohort import Patients
from gsmodels.errors import InputError
from gsmodels.fitted.formula import Formula
from gsmodels.fitted.model import FittedModel, Signature
from gsmodels.overlap.prior_patients import PriorPatients
from gsmodels.overlap.sketch import measured
from gsmodels.overlap.unchecked import unchecked_notes
from gsmodels.reference.atlas import FEWEST_GENES
from gsmodels.reference.atlas_file import load_atlas
from gsmodels.registry import PRIOR_MODEL, atlas_model_name


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class AtlasModel(Signature):
    """Weights for standardised genes. They are solved afresh for each cohort that is ranked or scored."""

    def suited_to(self, patients: Patients) -> FittedModel:
        """On the genes that these patients have, and without any source that is found to have seen them."""
        atlas, genes = load_atlas(), measured(patients).genes.tolist()
        if (count := (atlas.rows(genes) >= 0).sum()) < FEWEST_GENES:
            raise InputError(
                f"{self.name} needs {FEWEST_GENES} human genes that it knows, and the cohort has {count}. "
                "Give the whole expression table, and translate any probes with --gene-map."
            )
        _, known, suspected = PriorPatients.of(atlas.sources).find(patients)
        known = atlas.with_linked(known)
        without = atlas.with_linked(suspected) | known
        model = _model(Signature, self.cancer, genes, without)
        reasons = {
            ", as the cohort may have patients from there": known,
            " as a precaution: the cohort's outcomes resemble those there, which can also happen by chance": (
                without - known
            ),
        }
        notes = [
            f"Left {', '.join(sorted(names))} out of {self.name}{why}."
            for why, names in reasons.items()
            if names
        ]
        used = PriorPatients.of(atlas.measuring(genes, without))
        return replace(model, cautions=(*notes, *unchecked_notes(used, patients, self.cancer, refit=False)))


def _model(
    kind: type[Signature], cancer: str | None, genes: Sequence[str], without: Collection[str]
) -> Signature:
    atlas, name = load_atlas(), atlas_model_name(cancer)
    effects = atlas.effects(genes, without)
    if not effects.sources or (cancer and all(source.cancer != cancer for source in effects.sources)):
        raise InputError(
            f"{name} has no source that measures these genes and has seen none of these patients. Use "
            f"another cohort{f', or the model {PRIOR_MODEL}' if cancer else ''}."
        )
    weights = effects.joint @ effects.emphasis(cancer)
    # They add up to 0, so that a sample's overall level has no effect.
    coefficients = (weights - weights.mean()).astype(float) / weights.std() / len(weights)
    table = pd.DataFrame(
        {"gene": atlas.genes[atlas.rows(genes)[effects.columns]], "coefficient": coefficients}
    )
    formula = Formula(table=table.drop_duplicates("gene"), standardized=True, about={"cancer": cancer or ""})
    return kind.of_formula(formula, name, (PriorPatients.of(effects.sources),))


def atlas_model(cancer: str | None) -> Signature:
    """With all of the atlas's genes and sources."""
    if cancer and cancer not in (cancers := load_atlas().cancers):
        raise InputError(
            f"There is no model {atlas_model_name(cancer)}. The atlas has sources for {', '.join(cancers)}. "
            f"For another cancer, use {PRIOR_MODEL}."
        )
    return _model(AtlasModel, cancer, load_atlas().genes.tolist(), ())
