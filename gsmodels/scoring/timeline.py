"""The times at which every model's curves are read and scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gsmodels.arrays import Floats, Ints
from gsmodels.calibration.prediction import default_times
from gsmodels.data.cohort import Cohort
from gsmodels.errors import InputError

_GRID_POINTS = 50


@dataclass(frozen=True, eq=False)
class Timeline:
    """Times, in the cohort's unit.

    Attributes:
        times: those reported in `predictions.csv`.
        scored: those of them that the follow-up reaches, ascending.
        grid: where curves are read: all of `times`, and evenly spaced points for the integrated Brier score.
    """

    times: Floats
    scored: Floats
    grid: Floats

    @property
    def span(self) -> tuple[float, float]:
        """The range of the integrated Brier score."""
        return float(self.grid[0]), float(self.scored[-1])

    def indices(self, times: Floats) -> Ints:
        return np.searchsorted(self.grid, times)

    def notes(self) -> list[str]:
        beyond = ", ".join(f"{time:g}" for time in np.setdiff1d(self.times, self.scored))
        return [f"Nothing is scored at {beyond}: the follow-up doesn't reach that far."] if beyond else []


def _default_times(cohort: Cohort, follow_up: float) -> Floats:
    """A fitted model's default times, where there have been events and a tenth are still followed."""
    event_times, usual = cohort.time[cohort.event], np.array(default_times(cohort))
    limit = min(follow_up, float(np.quantile(cohort.time, 0.9)), event_times.max())
    usable = usual[(usual >= event_times.min()) & (usual < limit)]
    return usable if usable.any() else np.array([float(f"{(min(event_times.min(), limit) + limit) / 2:.3g}")])


def make_timeline(cohort: Cohort, times: Sequence[float] | None, follow_up: float) -> Timeline:
    """Plan for models that were all trained on patients followed up to `follow_up`."""
    if not cohort.event.any():
        raise InputError("The cohort has no events, so nothing can be scored. Check the event column.")
    chosen = np.array(times, dtype=np.float64) if times else _default_times(cohort, follow_up)
    scored = np.unique(chosen[(chosen <= follow_up) & (chosen < cohort.time.max())])
    if not scored.any():
        limit = f"{min(follow_up, cohort.time.max()):g} {cohort.time_unit or ''}".strip()
        raise InputError(f"--times needs a time above 0 and below {limit}, where the follow-up ends.")
    even = np.linspace(scored[0] if len(scored) > 1 else 0, scored[-1], _GRID_POINTS)
    return Timeline(chosen, scored, np.union1d(even, chosen))
