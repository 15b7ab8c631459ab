from typing import Any

import keras
from keras import ops

from gsmodels.losses.base import SurvivalLoss, Tensor, as_columns, case_weights
from gsmodels.losses.scans import running_logsumexp, tie_groups
from gsmodels.losses.targets import ENTRY, EVENT, STRATUM, TIME, WEIGHT


def _efron_correction(share: Tensor, tied: Tensor, tied_weight: Tensor, rows: Tensor) -> Tensor:
    """`mean_D(w) sum_l log(1 - share l / m)` over all ties, their events laid end to end in `rows` slots."""
    ends, slot = ops.cumsum(ops.cast(tied, "int32")), ops.arange(rows, dtype="int32")
    tie = ops.cumsum(ops.segment_sum(ops.ones_like(ends), ends, rows + 1))[:-1]
    by_tie = ops.stack([ops.cast(ends, "float32"), ops.maximum(tied, 1.0), tied_weight])
    tie = ops.minimum(tie, ops.shape(ends)[0] - 1)
    end, size, weight = ops.unstack(ops.take(by_tie, tie, axis=1))
    # Slots past the last event get a fraction of 0.
    fraction = ops.relu(end - 1 - ops.cast(slot, "float32")) / size
    remaining = ops.maximum(1 - fraction[:, None] * ops.take(share, tie, axis=0), 1e-7)
    return ops.sum((weight / size)[:, None] * ops.log(remaining), axis=0)


def cox_loss(y_true: Tensor, scores: Tensor, ties: str = "efron") -> Tensor:
    """The negative log partial likelihood for each event, averaged over the columns of `scores`.

    For the `m` events `D` tied at a time with risk set `R`, and `r = w exp(s)`, Efron's likelihood is

        sum_D w s  -  mean_D(w) sum_{l=0}^{m-1} log(sum_R r - (l / m) sum_D r)

    and Breslow's leaves out the term in `l`. A patient is at risk when `entry < t <= time`.
    """
    width, rows = y_true.shape[1], ops.shape(y_true)[0]
    scores = as_columns(scores)
    scores = scores - ops.stop_gradient(ops.max(scores, axis=0))
    time, event, weight = y_true[:, TIME], y_true[:, EVENT], case_weights(y_true)
    stratum = y_true[:, STRATUM] if width > STRATUM else None
    log_risk = scores
    if width > WEIGHT:
        event, log_risk = (
            event * ops.sign(weight),
            scores + ops.log(ops.where(weight > 0, weight, 1.0))[:, None],
        )
    negligible = ops.stop_gradient(ops.min(log_risk)) - 60
    if width > WEIGHT:
        log_risk = ops.where((weight > 0)[:, None], log_risk, negligible)
    if width > ENTRY:
        time, stratum = ops.concatenate([time, y_true[:, ENTRY]]), ops.concatenate([stratum, stratum])
    groups, count, segments = tie_groups(time, stratum)
    tie = groups[:rows] if width > ENTRY else groups

    def accumulate(group: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each group's largest log risk, each row's risk over that, and the log total down to each group."""
        peak = ops.stop_gradient(ops.maximum(ops.segment_max(log_risk, group, count), negligible))
        relative = ops.exp(log_risk - ops.take(peak, group, axis=0))
        own = peak + ops.log(ops.maximum(ops.segment_sum(relative, group, count), 1e-10))
        return peak, relative, running_logsumexp(own, segments)

    peak, relative, log_total = accumulate(tie)
    if width > ENTRY:
        # Less those who have yet to enter.
        gap = accumulate(groups[rows:])[2] - log_total
        log_total = log_total + ops.log(-ops.expm1(ops.minimum(gap, -1e-15)))
    log_total = ops.cast(log_total, "float32")

    event_weight = event * weight
    tied_weight = ops.segment_sum(event_weight, tie, count)
    total = ops.sum(tied_weight[:, None] * log_total, axis=0) - ops.sum(
        event_weight[:, None] * scores, axis=0
    )
    if ties == "efron":
        share = ops.segment_sum(event[:, None] * relative, tie, count) * ops.exp(
            ops.minimum(peak - log_total, 30.0)
        )
        total = total + _efron_correction(share, ops.segment_sum(event, tie, count), tied_weight, rows)
    events = ops.sum(event_weight)
    return ops.mean(total) / ops.where(events > 0, events, 1.0)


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
