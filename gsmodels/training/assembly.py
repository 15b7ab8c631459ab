"""Joining scaling, the trained network, the linear path and the calibration into one Keras model."""

import keras
from keras import ops

from gsmodels.arrays import Ints
from gsmodels.data.cohort import Cohort
from gsmodels.training.calibration import Calibration
from gsmodels.training.crossfit import CrossFit
from gsmodels.training.familiarity import familiarity_tables
from gsmodels.training.features import CovariateEncoder, GeneFeatures
from gsmodels.training.fitted_layers import Blend, Calibrator, CovariateScaler, GeneScaler


def assemble(
    cohort: Cohort,
    features: GeneFeatures,
    encoder: CovariateEncoder,
    fitted: CrossFit,
    calibration: Calibration,
    own_curve: Ints | None,
) -> keras.Model:
    """A float32 model, whatever the training precision. `FittedModel` describes its inputs and outputs."""
    inputs = {"expression": keras.Input((len(cohort.genes),), name="expression")}
    familiarity = familiarity_tables(cohort.expression, features, fitted.attributions[-1].size)
    tables = features.tables | familiarity | {"columns": fitted.columns}
    genes, seen, familiar = GeneScaler.of(tables, scale=features.scale, name="genes")(inputs["expression"])

    covariates = None
    if encoder.width:
        columns = {
            f"covariate_{place}": keras.Input(
                (), dtype="int32" if "levels" in spec else "float32", name=f"covariate_{place}"
            )
            for place, spec in enumerate(encoder.specs.values())
        }
        inputs |= columns
        covariates = CovariateScaler(list(encoder.specs.values()), name="covariates")(list(columns.values()))
    strata = len(fitted.blend["member_means"])
    if cohort.strata is None:
        stratum = ops.zeros_like(familiar, dtype="int32")
    else:
        stratum = inputs["stratum"] = keras.Input((), dtype="int32", name="stratum")

    network = fitted.recipe.build(len(fitted.columns), encoder.width, strata)
    for variable, weight in zip(network.trainable_variables, fitted.network_weights, strict=True):
        variable.assign(weight)
    available = {"genes": seen, "covariates": covariates, "strata": ops.one_hot(stratum, strata)}
    network_outputs = network({name: available[name] for name in network.input})

    blend = Blend.of(fitted.blend, name="blend")
    score, variance = blend(genes, seen, network_outputs["risk"], stratum, covariates)
    own = {} if own_curve is None else {"own_places": own_curve}
    calibrator = Calibrator.of(calibration.tables | own, name="calibration")
    outputs = calibrator(score, variance, stratum, network_outputs["hazard"] if own else None)
    outputs["in_distribution"] = familiar
    outputs |= {
        "importance": network_outputs[name] for name in ("attention", "importance") if name in network_outputs
    }
    return keras.Model(inputs, outputs, name="gsmodels")
