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
from gsmodels.data.dates import check_not_dates
from gsmodels.data.time_units import DAYS_IN
from gsmodels.errors import InputError
from gsmodels.evaluation.learners import held_out_by
from gsmodels.evaluation.random_sets import LARGEST_PANEL, RandomSets
from gsmodels.evaluation.recalibrated import recalibrated
from gsmodels.evaluation.results import Evaluation
from gsmodels.fitted.atlas_models import AtlasModel
from gsmodels.fitted.harmonize import check_enough_patients, harmonized
from gsmodels.fitted.model import FittedModel
from gsmodels.fitted.stand_ins import GeneMatch, match_with_stand_ins, with_stand_ins, z_scores
from gsmodels.overlap.records import Record
from gsmodels.overlap.replicates import with_replicates
from gsmodels.overlap.unseen import without_known
from gsmodels.registry import NULL_MODEL, PRIOR_MODEL, SIGNATURE_MODEL
from gsmodels.scoring.factors import Factors, as_names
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


def _panel_size(model: FittedModel) -> int | None:
    return len(model.schema.genes) if len(model.schema.genes) <= LARGEST_PANEL else None


def _role(model: Predictor) -> Role:
    if not isinstance(model, FittedModel):
        return Role(False, "Fitted elsewhere")
    formulas = {
        SIGNATURE_MODEL: "A formula",
        PRIOR_MODEL: f"The atlas's score for {model.cancer or 'all cancers alike'}",
    }
    description = formulas.get(model.options.name, f"{model.options.name}, fitted elsewhere")
    return Role(
        False,
        description,
        _panel_size(model),
        tuple(model.schema.covariates),
        cancer=model.cancer,
        atlas=isinstance(model, AtlasModel),
        lists_patients=model.lists_patients,
    )


@dataclass(frozen=True, eq=False)
class _Applied:
    """A model, and the cohort as it takes it.

    Attributes:
        match: the model's genes in the cohort, for a panel or when harmonising.
        time_factor: turns the cohort's times into the model's unit.
    """

    model: Predictor
    patients: Cohort
    match: GeneMatch | None = None
    time_factor: float = 1.0
    harmonized: bool = False

    @classmethod
    def of(cls, model: FittedModel, cohort: Cohort, harmonize: bool) -> "_Applied":
        schema = model.schema
        schema.check_not_cycles("The cohort", cohort.expression)
        needed = [name for name in schema.covariates if name not in cohort.covariates]
        needed += [schema.strata_column] if schema.strata_column and cohort.strata is None else []
        if needed:
            raise InputError(
                f"The model needs {quoted(needed[0])}, which the clinical table lacks. Add the column."
            )
        if not harmonize and schema.scale and (cohort.scale == "zscore") != (schema.scale == "zscore"):
            raise InputError(
                f"The cohort's values are on the scale {cohort.scale}, and the model's on {schema.scale}; "
                "z-scores convert to no other scale. Add --harmonize or, if the scale was misread, --scale."
            )
        match = match_with_stand_ins(model, cohort) if harmonize or _panel_size(model) else None
        units, patients = (cohort.time_unit, schema.time_unit), replace(cohort, time_unit=None)
        if harmonize:
            model, patients = harmonized(model, patients, match)
        else:
            patients = with_stand_ins(model, patients, match) if match else schema.conform(patients)
        if not model.lists_patients:
            note = (
                f"{model.name} doesn't record all the patients behind it. Its scores are held out only if "
                "none of these patients helped to choose its list of genes or their weights."
            )
            patients = replace(patients, notes=(*patients.notes, note))
        factor = DAYS_IN[units[0]] / DAYS_IN[units[1]] if units[0] and units[1] else 1.0
        return cls(model, patients, match, factor, harmonize)


@dataclass(frozen=True, eq=False)
class Plan:
    """One cohort, ready to score models on. Making it needs no Keras, and refuses whatever can be refused.

    Attributes:
        cohort: without the patients that any of the models has seen, so that all are scored on the same ones.
        inputs: each model that can be scored, with those patients as it takes them.
        failures: why the other models can't be scored here.
    """

    cohort: Cohort
    inputs: dict[str, _Applied]
    failures: dict[str, str]
    roles: dict[str, Role]
    times: Sequence[float] | None

    @classmethod
    def make(
        cls,
        models: Mapping[str, Predictor],
        cohort: Cohort,
        *,
        harmonize: bool,
        times: Sequence[float] | None,
    ) -> "Plan":
        """`times` are in the first model's unit. A user's own kind of model takes the cohort as it is."""
        check_not_dates("The cohort's time", map(str, cohort.time))
        fitted = {name: model for name, model in models.items() if isinstance(model, FittedModel)}
        unit = next(filter(None, (model.schema.time_unit for model in fitted.values())), None)
        if unit and cohort.time_unit not in (None, unit):
            note = f"Converted the times from {cohort.time_unit} to the model's unit, {unit}."
            time = cohort.time * DAYS_IN[str(cohort.time_unit)] / DAYS_IN[unit]
            cohort = replace(cohort, time=time, time_unit=unit, notes=(*cohort.notes, note))
        failures, unseen, checked = {}, cohort, list[Record]()
        for name in fitted:
            try:
                fitted[name] = fitted[name].suited_to(cohort)
                records = [record for record in fitted[name].known if record not in checked]
                unseen = without_known(unseen, records, name, fitted[name].cancer)
                checked += records
            except InputError as error:
                failures[name] = str(error)
        cohort = with_replicates(unseen)
        # A signature of standardised genes, such as the atlas's score, has no other way to be applied.
        scaled = {
            name: harmonize or model.schema.standardized
            for name, model in fitted.items()
            if name not in failures
        }
        if any(scaled.values()):
            check_enough_patients(cohort)
        make_timeline(cohort, times, np.inf)

        inputs = {}
        for name in (name for name in models if name not in failures):
            try:
                inputs[name] = (
                    _Applied.of(fitted[name], cohort, scaled[name])
                    if name in fitted
                    else _Applied(models[name], cohort)
                )
            except InputError as error:
                failures[name] = str(error)
        return cls(cohort, inputs, failures, {name: _role(model) for name, model in models.items()}, times)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was done to the cohort, and then for each model."""
        several = len(self.inputs) > 1
        each = (
            f"{name}: {note}" if several else note
            for name, applied in self.inputs.items()
            for note in applied.patients.notes
            if note not in self.cohort.notes
        )
        return (*self.cohort.notes, *each)

    def _predict(self, name: str, times: Floats) -> Prediction:
        applied = self.inputs[name]
        model, times = applied.model, times * applied.time_factor
        prediction = model.predict(applied.patients, times)
        if not applied.harmonized and applied.match and applied.match.predicted.any():
            # A predicted gene helps the ranking. It mustn't earn a curve that the measured genes don't.
            measured = model.predict(self.cohort, times)
            survival = np.where(np.isnan(measured.survival), np.nan, prediction.survival)
            groups = np.where(measured.risk_group == "", "", prediction.risk_group)
            return replace(
                prediction, survival=survival, risk_group=groups, in_distribution=measured.in_distribution
            )
        return prediction

    def _predict_all(self) -> tuple[Timeline, dict[str, Prediction]]:
        """The times that every model with curves reaches, and the predictions on their grid."""
        hoped = make_timeline(self.cohort, self.times, np.inf).grid
        probes = np.union1d(np.linspace(0, self.cohort.time.max(), 200), hoped)
        predictions, reach, columns = {}, np.inf, np.searchsorted(probes, hoped)
        for name in self.inputs:
            found = self._predict(name, probes)
            reach = min([reach, *probes[np.isfinite(found.survival).any(axis=0)][-1:]])
            curves: dict[str, Any] = {
                key: vars(found)[key][:, columns] for key in ("survival", "low", "high")
            }
            predictions[name] = replace(found, times=hoped, **curves)
        timeline = make_timeline(self.cohort, self.times, reach)
        if not np.array_equal(timeline.grid, hoped):
            predictions = {name: self._predict(name, timeline.grid) for name in self.inputs}
        return timeline, predictions

    def _gene_risk(self, name: str, risk: Floats) -> Floats:
        """The risk from the genes alone: every covariate is missing, and so at its training mean."""
        model, patients = self.inputs[name].model, self.inputs[name].patients
        if patients.covariates.columns.empty:
            return risk
        unknown = patients.covariates.mask(np.ones(patients.covariates.shape, dtype=bool))
        return np.asarray(model.predict(replace(patients, covariates=unknown), [0.0]).risk)

    def _extras(self, results: Results, seed: int) -> dict[str, pd.DataFrame]:
        genes, coverage, random = [], [], []
        any_panel = any(self.roles[name].panel_size for name in self.inputs)
        sets = RandomSets.of(self.cohort, z_scores(self.cohort), seed) if any_panel else None
        for name, applied in self.inputs.items():
            if not isinstance(model := applied.model, FittedModel):
                continue
            (fold,), match, size = results.held_out[name], applied.match, self.roles[name].panel_size
            if (table := model.gene_table)["selected"].any():
                genes.append(table[table["selected"]].assign(model=name)[["model", *table.columns]])
            absent = match.absent if match else np.isnan(applied.patients.expression).all(axis=0)
            counts = {"genes": absent.size, "absent": absent.sum()}
            counts["from_stand_ins"] = match.predicted.sum() if match else 0
            listed = "; ".join(model.schema.genes[absent]) if size else ""
            coverage.append({"model": name, **counts, "absent_genes": listed})
            if size and sets and (found := sets.compare(self._gene_risk(name, fold.risk), size)):
                random.append({"model": name, **found})
        tables = {
            "genes": pd.concat(genes, ignore_index=True) if genes else pd.DataFrame(),
            "gene_coverage": pd.DataFrame(coverage),
            "random_sets": pd.DataFrame(random),
        }
        return {name: table for name, table in tables.items() if len(table)}

    def evaluate(self, adjust: Sequence[str], subgroups: Sequence[str], name: str, seed: int) -> Evaluation:
        """The first model's covariates are always adjusted for, or their effect would pass for the genes'.

        Without `adjust`, so are the other models'.
        """
        roles = list(self.roles.values())[: 1 if adjust else None]
        covariates = [covariate for role in roles for covariate in role.covariates]
        factors = Factors.of(self.cohort, [*as_names(adjust), *covariates], subgroups)
        cohort, (timeline, predictions) = replace(self.cohort, notes=self.notes), self._predict_all()
        held_out, unlike, notes = {}, dict[int, list[str]](), [*timeline.notes(), *factors.notes()]
        failures = {key: f"was not scored. {reason}" for key, reason in self.failures.items()}
        for key, prediction in predictions.items():
            held_out[key] = [held_out_by(self.inputs[key].model, prediction)]
            notes += [f"{key}: {reason}" for reason in prediction.reasons]
            if prediction.in_distribution is not None and (count := (~prediction.in_distribution).sum()):
                unlike.setdefault(count, []).append(key)
        notes += [
            f"{count} of {len(cohort)} samples are unlike the training data of {', '.join(keys)}. Their "
            "risks are scored, but they get no predicted survival or risk group; see `gsmodels recalibrate`."
            for count, keys in unlike.items()
        ]
        results = own_curve(cohort, timeline, Results(held_out, failures, self.roles))
        panels = {
            key: pd.DataFrame(match.scores, columns=match.genes).loc[:, ~match.absent]
            for key, applied in self.inputs.items()
            if (match := applied.match) and self.roles[key].panel_size
        }
        evaluation = Evaluation(
            cohort,
            whole_cohort(cohort),
            timeline,
            results,
            seed,
            [*results.notes(), *notes],
            self._extras(results, seed),
            name=name,
            factors=factors,
            panels=panels,
            harmonized=all(applied.harmonized for applied in self.inputs.values()),
        )
        return replace(evaluation, recalibrated=recalibrated(evaluation))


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
    return plan.evaluate(adjust, subgroups, "cohort", seed)
