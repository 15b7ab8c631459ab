"""Fitted models on one other cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gsmodels.arrays import Floats
from gsmodels.baselines.cox import kaplan_meier
from gsmodels.calibration.prediction import Prediction, Predictor
from gsmodels.data.cohort import Cohort
from gsmodels.data.time_units import DAYS_IN
from gsmodels.errors import InputError
from gsmodels.evaluation.random_sets import LARGEST_PANEL, RandomSets
from gsmodels.evaluation.recalibrated import recalibrated
from gsmodels.evaluation.results import Evaluation
from gsmodels.fitted.harmonize import check_enough_patients, harmonized, ranking_only
from gsmodels.fitted.signature import Signature
from gsmodels.fitted.signature_schema import LoggingSchema
from gsmodels.fitted.stand_ins import GeneMatch, match_with_stand_ins, with_stand_ins, z_scores
from gsmodels.overlap.replicates import with_replicates
from gsmodels.overlap.unseen import without_known
from gsmodels.registry import NULL_MODEL
from gsmodels.scoring.factors import Factors
from gsmodels.scoring.heldout import HeldOut
from gsmodels.scoring.records import Results, Role, Split
from gsmodels.scoring.timeline import Timeline, make_timeline
from gsmodels.text.messages import quoted


def own_curve(cohort: Cohort, timeline: Timeline, results: Results) -> Results:
    """The results with the cohort's own Kaplan-Meier curve, for the patients whom the models give curves."""
    null = HeldOut.of(kaplan_meier(cohort).predict(cohort, timeline.grid))
    drawn = np.any([np.isfinite(fold.survival) for (fold,) in results.held_out.values()], axis=0)
    null = replace(null, survival=np.where(drawn, null.survival, np.nan))
    roles = results.roles | {NULL_MODEL: Role(True, "This cohort's own survival curve")}
    return Results(results.held_out | {NULL_MODEL: [null]}, results.failures, roles)


def whole_cohort(cohort: Cohort) -> list[Split]:
    """The one split of a cohort that no model was trained on."""
    return [Split(0, 0, np.array([], dtype=np.int64), np.arange(len(cohort)))]


def _unit(model: Any) -> str | None:
    return getattr(getattr(model, "schema", None), "time_unit", None)


def _panel_size(model: Any) -> int | None:
    size = len(model.schema.genes) if hasattr(model, "schema") else None
    return size if size and size <= LARGEST_PANEL else None


@dataclass(frozen=True, eq=False)
class Plan:
    """One cohort, ready to score models on. Making it needs no Keras, and refuses whatever can be refused.

    Attributes:
        cohort: without the patients that any of the models has seen, so that all are scored on the same ones.
        inputs: those patients as each model takes them.
        matches: each panel's genes in the cohort and, when harmonising, every model's.
        failures: why the other models can't be scored here.
        scores: the cohort's z-scores, where any model needs them.
        scaled: the models for which the cohort is harmonised.
    """

    cohort: Cohort
    inputs: dict[str, Cohort]
    matches: dict[str, GeneMatch]
    failures: dict[str, str]
    scores: Floats | None
    scaled: list[str]
    times: Sequence[float] | None

    @classmethod
    def make(
        cls, models: Mapping[str, Any], cohort: Cohort, *, harmonize: bool, times: Sequence[float] | None
    ) -> "Plan":
        """`models` are opened or loaded. `times` are in the first one's unit."""
        unit = next(filter(None, map(_unit, models.values())), None)
        if unit and cohort.time_unit not in (None, unit):
            note = f"Converted the times from {cohort.time_unit} to the model's unit, {unit}."
            time = cohort.time * DAYS_IN[str(cohort.time_unit)] / DAYS_IN[unit]
            cohort = replace(cohort, time=time, time_unit=unit, notes=(*cohort.notes, note))
        failures, unseen, checked = {}, cohort, list[Any]()
        for name, model in models.items():
            records = [record for record in getattr(model, "known", ()) if record not in checked]
            try:
                unseen = without_known(unseen, records, name)
                checked += records
            except InputError as error:
                failures[name] = str(error)
        cohort = with_replicates(unseen)
        usable = {name: model for name, model in models.items() if name not in failures}
        # A signature of standardised genes, such as the pan-cancer score, has no other way to be applied.
        scaled = [
            name for name, model in usable.items() if harmonize or getattr(model, "standardized", False)
        ]
        if scaled:
            check_enough_patients(cohort)
        make_timeline(cohort, times, np.inf)

        matched = [name for name, model in usable.items() if name in scaled or _panel_size(model)]
        scores = z_scores(cohort) if matched else None
        matches = {name: match_with_stand_ins(usable[name], cohort, scores) for name in matched}
        inputs, by_genes = {}, dict[tuple[str, ...], Cohort]()
        for name, model in usable.items():
            try:
                given = cohort if name in matches else _matched(model, cohort, by_genes)
                inputs[name] = _input(model, given, matches.get(name), name in scaled)
            except InputError as error:
                failures[name] = str(error)
        return cls(cohort, inputs, matches, failures, scores, scaled, times)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was done to the cohort, and then for each model."""
        several = len(self.inputs) > 1
        each = (
            f"{name}: {note}" if several else note
            for name, patients in self.inputs.items()
            for note in patients.notes
            if note not in self.cohort.notes and not note.startswith("Converted the times")
        )
        return (*self.cohort.notes, *each)

    def _predict(self, name: str, model: Any, times: Floats) -> Prediction:
        if (unit := _unit(model)) and self.cohort.time_unit:
            times = times * (DAYS_IN[self.cohort.time_unit] / DAYS_IN[unit])
        prediction: Prediction = model.predict(self.inputs[name], times)
        if name in self.scaled:
            return ranking_only(prediction)
        if name in self.matches and self.matches[name].predicted.any():
            # A predicted gene helps the ranking. It mustn't earn a curve that the measured genes don't.
            measured = model.predict(self.cohort, times)
            survival = np.where(np.isnan(measured.survival), np.nan, prediction.survival)
            groups = np.where(measured.risk_group == "", "", prediction.risk_group)
            return replace(
                prediction, survival=survival, risk_group=groups, in_distribution=measured.in_distribution
            )
        return prediction

    def _predict_all(self, models: Mapping[str, Any]) -> tuple[Timeline, dict[str, Prediction]]:
        """The times that every model with curves reaches, and the predictions on their grid."""
        hoped = make_timeline(self.cohort, self.times, np.inf).grid
        probes = np.union1d(np.linspace(0, self.cohort.time.max(), 200), hoped)
        predictions, reach, columns = {}, np.inf, np.searchsorted(probes, hoped)
        for name, model in models.items():
            found = self._predict(name, model, probes)
            reach = min([reach, *probes[np.isfinite(found.survival).any(axis=0)][-1:]])
            curves: dict[str, Any] = {
                key: getattr(found, key)[:, columns] for key in ("survival", "low", "high")
            }
            predictions[name] = replace(found, times=hoped, **curves)
        timeline = make_timeline(self.cohort, self.times, reach)
        if not np.array_equal(timeline.grid, hoped):
            predictions = {name: self._predict(name, model, timeline.grid) for name, model in models.items()}
        return timeline, predictions

    def _gene_risk(self, name: str, model: Any, risk: Floats) -> Floats:
        """The risk from the genes alone: every covariate is missing, and so at its training mean."""
        patients = self.inputs[name]
        if patients.covariates.columns.empty:
            return risk
        unknown = patients.covariates.mask(np.ones(patients.covariates.shape, dtype=bool))
        return np.asarray(model.predict(replace(patients, covariates=unknown), [0.0]).risk)

    def _extras(self, models: Mapping[str, Any], results: Results, seed: int) -> dict[str, pd.DataFrame]:
        genes, coverage, random = [], [], []
        sets = None if self.scores is None else RandomSets.of(self.cohort, self.scores, seed)
        for name, model in models.items():
            (fold,), match = results.held_out[name], self.matches.get(name)
            if (table := getattr(model, "gene_table", None)) is not None:
                genes.append(table[table["selected"]].assign(model=name)[["model", *table.columns]])
            if hasattr(model, "schema"):
                absent = match.absent if match else np.isnan(self.inputs[name].expression).all(axis=0)
                counts = {"genes": absent.size, "absent": absent.sum()}
                counts["from_stand_ins"] = match.predicted.sum() if match else 0
                listed = "; ".join(model.schema.genes[absent]) if _panel_size(model) else ""
                coverage.append({"model": name, **counts, "absent_genes": listed})
            size = _panel_size(model)
            if size and sets and (found := sets.compare(self._gene_risk(name, model, fold.risk), size)):
                random.append({"model": name, **found})
        tables = {
            "genes": pd.concat(genes, ignore_index=True) if genes else pd.DataFrame(),
            "gene_coverage": pd.DataFrame(coverage),
            "random_sets": pd.DataFrame(random),
        }
        return {name: table for name, table in tables.items() if len(table)}

    def evaluate(self, models: Mapping[str, Any], factors: Factors, name: str, seed: int) -> Evaluation:
        """Score the loaded `models`."""
        cohort, scored = replace(self.cohort, notes=self.notes), {key: models[key] for key in self.inputs}
        timeline, predictions = self._predict_all(scored)
        held_out, unlike, notes = {}, dict[int, list[str]](), [*timeline.notes(), *factors.notes()]
        failures = {key: f"was not scored. {reason}" for key, reason in self.failures.items()}
        for key, prediction in predictions.items():
            held_out[key] = [HeldOut.of(prediction, models[key])]
            notes += [f"{key}: {reason}" for reason in prediction.reasons]
            if prediction.in_distribution is not None and (count := (~prediction.in_distribution).sum()):
                unlike.setdefault(count, []).append(key)
        notes += [
            f"{count} of {len(cohort)} samples are unlike the training data of {', '.join(keys)}. Their "
            "risks are scored, but they get no predicted survival or risk group; see `gsmodels recalibrate`."
            for count, keys in unlike.items()
        ]
        roles = {key: Role(False, _description(model), _panel_size(model)) for key, model in models.items()}
        results = own_curve(cohort, timeline, Results(held_out, failures, roles))
        panels = {
            key: pd.DataFrame(match.scores, columns=match.genes).loc[:, ~match.absent]
            for key, match in self.matches.items()
            if key in scored and roles[key].panel_size
        }
        evaluation = Evaluation(
            cohort,
            whole_cohort(cohort),
            timeline,
            results,
            seed,
            [*results.notes(), *notes],
            self._extras(scored, results, seed),
            name=name,
            factors=factors,
            panels=panels,
            harmonized=set(scored) <= set(self.scaled),
        )
        return replace(evaluation, recalibrated=recalibrated(evaluation))


def _description(model: Any) -> str:
    if (options := getattr(model, "options", None)) is None:
        if not isinstance(model, Signature):
            return "Fitted elsewhere"
        return "A formula" + " of genes that are standardised within the cohort" * model.standardized
    return f"{options.name}, fitted elsewhere"


def _matched(model: Any, cohort: Cohort, by_genes: dict[tuple[str, ...], Cohort]) -> Cohort:
    """The cohort with a model's genes. Models of one training cohort share the work, through `by_genes`."""
    if not isinstance(model, Signature) and hasattr(model, "schema") and model.schema.background is None:
        if (genes := tuple(model.schema.genes)) not in by_genes:
            by_genes[genes] = model.schema.match_genes(cohort)
        return by_genes[genes]
    return cohort


def _input(model: Any, cohort: Cohort, match: GeneMatch | None, harmonize: bool) -> Cohort:
    if not hasattr(model, "schema"):
        return cohort
    schema = model.schema
    needed = [name for name in schema.covariates if name not in cohort.covariates]
    needed += [schema.strata_column] if schema.strata_column and cohort.strata is None else []
    if needed:
        raise InputError(
            f"The model needs {quoted(needed[0])}, which the clinical table lacks. Add the column."
        )
    if harmonize:
        return harmonized(model, cohort, match)
    if (cohort.scale == "zscore") != (schema.scale == "zscore") and not isinstance(schema, LoggingSchema):
        raise InputError(
            f"The cohort's values are on the scale {cohort.scale}, and the model's on {schema.scale}; "
            "z-scores convert to no other scale. Add --harmonize or, if the scale was misread, --scale."
        )
    conformed: Cohort = with_stand_ins(model, cohort, match) if match else schema.conform(cohort)
    return conformed


def evaluate_model(
    model: Predictor,
    cohort: Cohort,
    *,
    name: str = "model",
    times: Sequence[float] | None = None,
    seed: int = 0,
    adjust: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    harmonize: bool = False,
) -> Evaluation:
    """Score one model on patients that it never saw. `validate` takes several models and cohorts.

    Args:
        model: anything with `predict(patients, times)`. Its training patients, if it knows any, are left out.
        name: the model's, in the tables.
        times: when to score, in the model's unit.
        seed: draws the random gene sets and the folds of a recalibration.
        adjust, subgroups: columns among the cohort's covariates.
        harmonize: scale each gene within the cohort.

    Example:
        >>> from gsmodels.baselines.cox import ridge_cox
        >>> cohort = gsmodels.simulate(300, 20).cohort
        >>> train, test = cohort.take(np.arange(200)), cohort.take(np.arange(200, 300))
        >>> evaluation = evaluate_model(ridge_cox(train), test)
        >>> bool(evaluation.hazard_ratios["low"].item() > 1)
        True
    """
    plan = Plan.make({name: model}, cohort, harmonize=harmonize, times=times)
    if plan.failures:
        raise InputError(plan.failures[name])
    return plan.evaluate({name: model}, Factors.of(plan.cohort, adjust, subgroups), "cohort", seed)
