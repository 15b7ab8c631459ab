"""Telling calendar dates from lengths of follow-up."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gsmodels.errors import InputError
from gsmodels.text.messages import a_few

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WRITTEN = re.compile(
    r"(?:\d{4}|\d\d?)([-/.]) ?\d\d?\1 ?(?:\d{4}|\d\d?)(?:[ T].*)?"
    r"|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}\u5e74.*"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th|\.)?[-/ ]?)?{_MONTH}[-/ ]?\d.*",
    re.IGNORECASE,
)
_DIGIT_ORDERS = {"%d%m%Y": 8, "%m%d%Y": 8, "%y%m%d": 6, "%d%m%y": 6, "%m%d%y": 6}
_PLAIN = re.compile(r"[0-9]{1,30}(?:\.[0-9]*)?(?:e\+[0-9]{2})?")
_CODE = re.compile(r"9{3,}(?:\.0)?")  # for an unknown date
_LONGEST_FOLLOW_UP = 10_000  # in days, 27 years
_NEARLY_ALL = 0.9


def _kind(texts: list[str]) -> str | None:
    """What kind of dates these distinct texts are, if any."""
    plain = [text for text in texts if _PLAIN.fullmatch(text)]
    if 2 * sum(bool(_WRITTEN.fullmatch(text)) for text in {*texts} - {*plain}) > len(texts):
        return "dates"
    numbers = np.array(plain, dtype=float)
    numbers = numbers[numbers > 0]
    if len(numbers) < 3:
        return None
    if np.mean((numbers >= 1950) & (numbers <= 2050)) >= _NEARLY_ALL:
        return "calendar years"
    if np.mean(numbers > _LONGEST_FOLLOW_UP) < _NEARLY_ALL:
        return None
    # Follow-up starts at 0 in any unit. Dates, as 43625 or as 20190609, lie far from it.
    early, late = np.quantile(numbers, [1 - _NEARLY_ALL, _NEARLY_ALL])
    if early > late / 2:
        return "dates" if early > 100_000 else "dates, as the day numbers of a spreadsheet or of R"
    for order, width in _DIGIT_ORDERS.items():
        dates = pd.to_datetime([f"{number:0{width}.0f}" for number in numbers], format=order, errors="coerce")
        if np.mean(dates.notna()) >= _NEARLY_ALL:
            return "dates"
    return None


def check_not_dates(where: str, texts: Iterable[str]) -> None:
    """Refuse a column of times that holds dates. Distinct values count, so a common end of study doesn't."""
    distinct = [text for text in dict.fromkeys(texts) if text and not _CODE.fullmatch(text)]
    if kind := _kind(distinct):
        raise InputError(
            f"{where} holds {kind} ({a_few(distinct)}), not lengths of follow-up. Give the time since a "
            "start date, such as the diagnosis: subtract that date from the date of the event or of the "
            "last contact, and use the number of days."
        )
