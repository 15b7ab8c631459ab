from typing import Any

import keras
from keras import ops

from gsmodels.losses.base import SurvivalLoss, Tensor, as_columns, case_weights
from gsmodels.losses.scans import running_logsumexp
from gsmodels.losses.targets import ENTRY, EVENT, STRATUM, TIME, WEIGHT


def _changes(sorted_values: Tensor) -> Tensor:
    """1 where a value differs from the one before it; 0 in the first row."""
    before = ops.concatenate([sorted_values[:1], sorted_values[:-1]])
    return ops.cast(ops.not_equal(sorted_values, before), "int32")


def cox_loss(y_true: Tensor, scores: Tensor, ties: str = "efron") -> Tensor:
    """The negative log partial likelihood for each event, averaged over the columns of `scores`.

    For the `m` events `D` tied at a time with risk set `R`, and `r = w exp(s)`, Efron's likelihood is

        sum_D w s  -  mean_D(w) sum_{l=0}^{m-1} log(sum_R r - (l / m) sum_D r)

    and Breslow's leaves out the term in `l`. A patient is at risk when `entry < t <= time`.
    """
    width = y_true.shape[1]
    scores = as_columns(scores)
    scores = scores - ops.stop_gradient(ops.max(scores, axis=0))
    time, weight = y_true[:, TIME], case_weights(y_true)
    event = y_true[:, EVENT] * ops.sign(weight)
    stratum = y_true[:, STRATUM] if width > STRATUM else None
    log_risk = scores
    if width > WEIGHT:
        counted = (weight > 0)[:, None]
        log_risk = scores + ops.log(ops.where(counted, weight[:, None], 1.0))
        negligible = ops.stop_gradient(ops.min(log_risk)) - 60
        log_risk = ops.where(counted, log_risk, negligible)
    if width > ENTRY:
        # A second row for each patient, at entry, takes them out of all earlier risk sets.
        nothing = ops.zeros_like(log_risk) + negligible
        log_unentered, log_risk = ops.concatenate([nothing, log_risk]), ops.concatenate([log_risk, nothing])
        time, event = ops.concatenate([time, y_true[:, ENTRY]]), ops.concatenate([event, 0 * event])
        stratum, weight, scores = (ops.concatenate([x, x]) for x in (stratum, weight, scores))

    order = ops.argsort(-time)
    if stratum is not None:
        order = ops.take(order, ops.argsort(ops.take(stratum, order)))
    time, event, weight, scores, log_risk = (
        ops.take(x, order, axis=0) for x in (time, event, weight, scores, log_risk)
    )
    starts, segments = _changes(time), None
    if stratum is not None:
        new_stratum = _changes(ops.take(stratum, order))
        starts, segments = ops.maximum(starts, new_stratum), ops.cumsum(new_stratum)
    tie = ops.cumsum(starts)

    def by_tie(values: Tensor) -> Tensor:
        return ops.segment_sum(values, tie, num_segments=ops.shape(tie)[0])

    last_tied = ops.take(ops.cumsum(by_tie(ops.ones_like(tie))), tie) - 1
    log_total = ops.take(running_logsumexp(log_risk, segments), last_tied, axis=0)
    if width > ENTRY:
        unentered = running_logsumexp(ops.take(log_unentered, order, axis=0), segments)
        gap = ops.take(unentered, last_tied, axis=0) - log_total
        log_total = log_total + ops.log(-ops.expm1(ops.minimum(gap, -1e-15)))
    log_total = ops.cast(log_total, "float32")

    event_weight = event * weight
    if ties == "efron":
        events_so_far = ops.cumsum(event)
        tied = ops.maximum(ops.take(by_tie(event), tie), 1.0)
        fraction = event * (ops.take(events_so_far, last_tied) - events_so_far) / tied
        excess = log_risk - log_total
        share = ops.take(by_tie(event[:, None] * ops.exp(ops.where(excess > 1, 1.0, excess))), tie, axis=0)
        log_total = log_total + ops.log(ops.maximum(1 - fraction[:, None] * share, 1e-7))
        total_weight = event * ops.take(by_tie(event_weight), tie) / tied
    else:
        total_weight = event_weight
    terms = total_weight[:, None] * log_total - event_weight[:, None] * scores
    events = ops.sum(event_weight)
    return ops.mean(ops.sum(terms, axis=0)) / ops.where(events > 0, events, 1.0)


@keras.saving.register_keras_serializable(package="gsmodels")
class CoxPartialLikelihood(SurvivalLoss):
    """The negative Cox log partial likelihood, divided by the (weighted) number of events.

    It takes O(n log n), doesn't depend on row order, and is 0 for a batch without events. Risk sets are
    formed within the batch, so larger batches are closer to the whole cohort's likelihood.

    Args:
        ties: `"efron"` or `"breslow"`.

    Shapes: `y_true` is `[batch, 2 to 5]`: time, event, stratum, weight, entry (see `survival_targets`).
    `y_pred` is the log hazard ratio, `[batch]` or `[batch, 1]`; `[batch, members]` gives their mean loss.

    Example:
        >>> model.compile("adam", CoxPartialLikelihood())
        >>> model.fit(expression, survival_targets(time, event), batch_size=64)
    """

    def __init__(self, ties: str = "efron", name: str | None = None) -> None:
        super().__init__(name)
        if ties not in ("efron", "breslow"):
            raise ValueError(f"`ties` must be 'efron' or 'breslow'. Received: ties={ties!r}")
        self.ties = ties

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return cox_loss(y_true, y_pred, self.ties)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "ties": self.ties}
