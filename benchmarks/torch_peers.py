"""pycox's DeepSurv, LassoNet and GeneICL, behind the interface of the built-in baselines."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from gsmodels.arrays import Floats
from gsmodels.baselines.cox import Baseline, Design
from gsmodels.calibration.prediction import Prediction
from gsmodels.data.cohort import Cohort, Patients


def deepsurv(train: Cohort, seed: int) -> Baseline:
    """One network for each inner fold, stopped early on it. Their mean is the score."""
    import torchtuples
    from pycox.models import CoxPH

    torch.manual_seed(seed)
    given = Design.of(train, seed, standardize=True)
    folds, encoder = given.folded.folds, given.folded.encoder
    copies = int(np.ceil(np.sqrt(len(train.genes)) / 2))  # so that the genes don't drown the covariates

    def design(patients: Patients) -> Floats:
        return np.hstack(
            [given.features.transform(patients.expression), copies * encoder.transform(patients.covariates)]
        )

    x, y = design(train), np.stack([train.time, train.event]).astype(np.float32)
    models = []
    for fold in range(folds.max() + 1):
        network = torchtuples.practical.MLPVanilla(x.shape[1], [32, 32], 1, dropout=0.3, output_bias=False)
        model, held = (
            CoxPH(network, torchtuples.optim.AdamWR(1e-3, decoupled_weight_decay=0.01)),
            folds == fold,
        )
        stop = torchtuples.callbacks.EarlyStopping(patience=8)
        batch = -(-(~held).sum() // 4) + 1
        validation = x[held], tuple(y[:, held])
        model.fit(x[~held], tuple(y[:, ~held]), int(batch), 100, [stop], False, val_data=validation)
        models.append(model)

    def scores(features: Floats) -> Floats:
        return np.hstack([model.predict(features) for model in models])

    origin = scores(x).mean(axis=0)
    out_of_fold = (scores(x) - origin)[np.arange(len(x)), folds]
    return Baseline.calibrated(lambda p: (scores(design(p)) - origin).mean(axis=1), out_of_fold, train)


@dataclass(frozen=True, eq=False)
class Selecting(Baseline):
    gene_table: pd.DataFrame


def lassonet(train: Cohort, seed: int, size: int = 20) -> Selecting:
    """A LassoNet path, and its first model with at most `size` genes. The panel is filled up to `size` with
    the genes that left the path last."""
    from lassonet import LassoNetCoxRegressor

    given = Design.of(train, seed, standardize=True, folds=0)
    x, y = given.genes.values, np.column_stack([train.time, train.event])
    model = LassoNetCoxRegressor(
        hidden_dims=(32,),
        tie_approximation="breslow",
        path_multiplier=1.05,
        verbose=0,
        random_state=seed,
        torch_seed=seed,
    )
    kept = []

    def keep_first_small(own: LassoNetCoxRegressor, history: list[object]) -> None:
        if not kept and own.model.selected_count() <= size:
            kept.append(own.model.cpu_state_dict())

    model.path(x, y, return_state_dicts=False, callback=keep_first_small)
    order = np.argsort(-model.feature_importances_.numpy(), kind="stable")
    model.load(kept[0] if kept else model.model.cpu_state_dict())
    table = pd.DataFrame(
        {"gene": train.genes[order], "direction": "", "selected": np.arange(len(order)) < size}
    )
    fitted = Baseline.calibrated(
        lambda p: model.predict(given.features.transform(p.expression))[:, 0], model.predict(x)[:, 0], train
    )
    return Selecting(fitted.score, fitted.calibration, fitted.strata, table)


class GeneICL:
    """With its default settings and its own curves. It takes RNA-seq as log(1 + counts per million)."""

    def __init__(self, train: Cohort, seed: int) -> None:
        import geneicl

        self.is_sequenced = np.nanmin(train.expression) == 0 and (train.expression == 0).mean() > 0.005
        self.means = np.nanmean(train.expression, axis=0)
        self.model = geneicl.GeneICL(mode="survival").fit(self._values(train), train.time, event=train.event)

    def _values(self, patients: Patients) -> Floats:
        values = np.where(np.isnan(patients.expression), np.nan_to_num(self.means), patients.expression)
        if not self.is_sequenced:
            return values
        counts = np.exp2(values) - 1
        return np.log1p(1e6 * counts / counts.sum(axis=1, keepdims=True))

    def predict(self, patients: Patients, times: Floats) -> Prediction:
        values, groups = self._values(patients), np.full(len(patients), "", dtype=object)
        survival = self.model.predict_survival_function(values, times)
        unknown = np.full_like(survival, np.nan)
        return Prediction(
            patients.samples, self.model.predict(values), groups, times, survival, unknown, unknown
        )
