"""The graphs of an exported model."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gsmodels.fitted.assembly import layers_of
from gsmodels.fitted.contributions import among_all_genes, baseline_risks, contributions
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.parts import forward
from gsmodels.layers.base import Tensor
from gsmodels.layers.fitted import LibrarySize
from gsmodels.serving.request import BACKGROUND, WITH_BACKGROUND, ClinicalInput, clinical_inputs
from gsmodels.stats.calibrated import survival_at


def _indices(text: Tensor, wanted: ClinicalInput, levels: Sequence[str], *, optional: bool) -> Tensor:
    """Each string's index among `levels`, or -1 for an empty `optional` one. Any other is an error."""
    matches = tf.equal(text[:, None], tf.constant(list(levels), tf.string))
    known = tf.reduce_any(matches, axis=1)
    accepted = known | (tf.equal(text, "") & optional)
    message = f"Unknown value for {wanted.name}. The model knows: {', '.join(levels)}. Received:"
    check = tf.debugging.Assert(tf.reduce_all(accepted), [message, tf.boolean_mask(text, ~accepted)])
    with tf.control_dependencies([check]):
        return tf.where(known, tf.argmax(tf.cast(matches, tf.int32), axis=1, output_type=tf.int32), -1)


def signatures(model: FittedModel, times: Sequence[float]) -> tuple[dict[str, Any], list[Any]]:
    """`serving_default`, `explain` and `describe`, and the variables that they read.

    A panel has the first two with background genes too.
    """
    genes, parts, stages = model.schema.genes.tolist(), model.parts, layers_of(model.parts)
    library = LibrarySize.of(parts.library, name="library")
    clinical, encodings = clinical_inputs(model.schema), list(parts.encoder.specs.values())
    specs = [tf.TensorSpec([None, len(genes)], tf.float32, name="expression")]
    specs += [
        tf.TensorSpec([None], tf.float32 if c.levels is None else tf.string, name=c.name) for c in clinical
    ]

    def model_inputs(expression: Tensor, *others: Tensor) -> dict[str, Tensor]:
        values_given, background = others[: len(clinical)], others[len(clinical) :]
        inputs = dict(zip(("expression", BACKGROUND), (expression, *background), strict=False))
        if model.schema.library:
            sizes = library(expression, *background)
            inputs = {name: counts / sizes for name, counts in inputs.items()}
        for index, (wanted, values) in enumerate(zip(clinical, values_given, strict=True)):
            if index == len(encodings):
                inputs["stratum"] = _indices(values, wanted, model.schema.strata, optional=False)
            elif wanted.levels is None:
                inputs[f"covariate_{index}"] = values
            else:
                inputs[f"covariate_{index}"] = _indices(
                    values, wanted, encodings[index]["levels"], optional=True
                )
        return inputs

    def serve(*arguments: Tensor) -> dict[str, Tensor]:
        outputs = forward(keras.ops, parts, stages, model_inputs(*arguments))
        follow_up = tf.where(outputs["in_distribution"], outputs["follow_up"], -1.0)
        survival = survival_at(keras.ops, outputs["hazard"], follow_up, parts.knots, np.array(times))
        return {"risk": outputs["risk"], "survival": survival, "in_distribution": outputs["in_distribution"]}

    baselines = baseline_risks(parts)

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]  # traced once, with background or without
    def explained(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        of_genes, of_covariates = contributions(keras.ops, parts, inputs)
        stratum = inputs.get("stratum", tf.zeros(tf.shape(of_genes)[:1], tf.int32))
        answer = {"attribution": of_genes, "baseline": tf.gather(baselines, stratum)}
        if encodings:
            answer["covariate_attribution"] = of_covariates
        if parts.network and parts.network.has_gate:
            gates = forward(keras.ops, parts, stages, inputs)["importance"]
            answer["importance"] = among_all_genes(keras.ops, parts, gates)
        return answer

    def explain(*arguments: Tensor) -> Any:
        return explained({name: x for name, x in model_inputs(*arguments).items() if name != BACKGROUND})

    def describe() -> dict[str, Tensor]:
        return {"genes": tf.constant(genes), "times": tf.constant(times, tf.float32)}

    functions = {"serving_default": (serve, specs), "explain": (explain, specs), "describe": (describe, [])}
    if model.schema.background is not None:
        more = [
            *specs,
            tf.TensorSpec([None, len(model.schema.background.genes)], tf.float32, name=BACKGROUND),
        ]
        functions |= {name: (functions[plain][0], more) for plain, name in WITH_BACKGROUND.items()}
    graphs = {
        name: tf.function(function, autograph=False).get_concrete_function(*arguments)
        for name, (function, arguments) in functions.items()
    }
    # The bare variables, so that loading needs nothing of Keras.
    variables = {id(each): each for graph in graphs.values() for each in graph.variables}
    return graphs, list(variables.values())
