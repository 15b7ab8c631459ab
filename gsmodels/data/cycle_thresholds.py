"""Recognising qPCR cycle thresholds, which fall as expression rises and would reverse every ranking."""

import re
from collections.abc import Sequence

import numpy as np

from gsmodels.arrays import Floats
from gsmodels.errors import InputError
from gsmodels.text.messages import quoted

ADVICE = (
    "A higher cycle threshold means less expression, so every ranking would be reversed. Give minus delta "
    "Ct instead, with --scale log: the mean Ct of the sample's reference genes (or of all its genes) minus "
    "the gene's Ct."
)
_PREFIX = r"(?:(?:mean|avg|average|raw|normali[sz]ed|delta|d|\u0394|\u2206)[ _.-]?)*"
_SUFFIX = r"(?:[ _.-]?(?:mean|avg|values?))?"
_HEADING = re.compile(rf"{_PREFIX}C(?:[tqp\u0442]|rt){_SUFFIX}", re.IGNORECASE)
# After a name, CT in capitals may as well be a control or chemotherapy.
_AFTER_A_NAME = re.compile(rf"(?!.*(?i:neg|minus|[ _.(^]-|40-)).+[ _.(](?i:{_PREFIX})C[tq](?i:{_SUFFIX})\)?")
_FEWEST_VALUES = 8
_LAST_CYCLE = 50  # instruments write 999 or 0 for a reaction that never crossed the threshold


def is_ct_heading(name: str) -> bool:
    return _HEADING.fullmatch(name) is not None


def check_headings(source: object, corner: str, columns: Sequence[str]) -> None:
    """Refuse values that their headings call Ct or delta Ct."""
    said = [name for name in columns[:20] if is_ct_heading(name) or _AFTER_A_NAME.fullmatch(name)]
    if is_ct_heading(corner) or 2 * len(said) > len(columns[:20]):
        heading = corner if is_ct_heading(corner) else said[0]
        raise InputError(
            f"{source} holds qPCR cycle thresholds, going by the heading {quoted(heading)}. {ADVICE} "
            "Then change the heading."
        )


def look_like_cycles(values: Floats) -> bool:
    """Whether `[samples, genes]` values are too high for logs, and too alike for unlogged values."""
    sample = values[:: 1 + len(values) // 60, :: 1 + values.shape[1] // 500]
    sample = np.where((sample == 0) | (sample == 999), np.nan, sample)
    present = sample[sample == sample]
    if len(present) < max(_FEWEST_VALUES, sample.size / 4):
        return False
    least, middle, high, most = np.quantile(present, [0.02, 0.5, 0.9, 0.95])
    if not (least > 4 and middle >= 18 and high >= 23 and most <= _LAST_CYCLE):
        return False
    # A gene varies by a few cycles in some 25. Unlogged, it varies by a third or more.
    low, typical, upper = np.nanquantile(sample[:, (sample == sample).any(axis=0)], [0.25, 0.5, 0.75], axis=0)
    return bool(np.median((upper - low) / typical) < 0.22)


def check_not_cycles(source: str, values: Floats) -> None:
    """Refuse values that look like cycle thresholds, whatever scale they are said to be on."""
    if look_like_cycles(values):
        low, high = np.quantile(values[(values > 0) & (values <= _LAST_CYCLE)], [0.05, 0.95])
        raise InputError(
            f"{source} seems to hold qPCR cycle thresholds: its values lie between about {low:.0f} and "
            f"{high:.0f}. {ADVICE} If the values are logged intensities, subtract {low:.0f} from all of them."
        )
