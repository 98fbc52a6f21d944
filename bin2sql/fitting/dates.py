"""Knowing a column of dates, whether it is stored as dates, as numbers or as text."""

import re

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.fitting.personal import words_of
from bin2sql.spec.transform import Array
from bin2sql.spec.values import NUMERIC, TEMPORAL

_DATE_WORDS = frozenset({"date", "dt", "datetime", "timestamp", "ts", "epoch", "at", "time"})
_YEAR_WORDS = frozenset({"year", "yr", "vintage"})
_MONTH = r"(0?[1-9]|1[012]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_YEAR = r"(19|20)\d\d"
_DATE_TEXT = re.compile(
    rf"(?i)({_YEAR}[-/. ]?q[1-4]|{_YEAR}[-/.]{_MONTH}([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|(\d\d?[-/ ]?)?{_MONTH}[-/ ]{_YEAR}|\d\d?[a-z]{{3}}{_YEAR})([ T]\d\d?:.*)?"
)
_FIRST_YEAR, _LAST_YEAR = 1800, 2100
_SECONDS = (3e8, 4e9)  # since 1970: from 1979 to 2096
_FEWEST_DATES, _SAMPLED = 3, 200
_MOSTLY = 0.9  # of the distinct values, since a few may be codes for "never"


def holds_dates(counts: Counts, column: str) -> bool:
    """Whether a column's values are points in time, such as 20160622, 2016 or "Jun-2016"."""
    if counts.type in TEMPORAL:
        return True
    values = counts.values[:: len(counts) // _SAMPLED + 1]
    if counts.type == "text":
        return _mostly(np.array([bool(_DATE_TEXT.fullmatch(text)) for text in values], bool))
    if counts.type not in NUMERIC or not len(values) or values[-1] < _FIRST_YEAR:
        return False
    # Nothing, a negative number and the year 9999 all stand for "never".
    values = values[(values > 0) & (values < 1e19) & ~np.isin(values, (9999, 999912, 99991231))]
    if not len(values) or values.max() < _FIRST_YEAR:
        return False
    words = set(words_of(column))
    forms = [_is_month(values), *(_is_day(values // shift) for shift in (1, 10**4, 10**6))]
    if words & _YEAR_WORDS:
        forms.append(_is_year(values))
    if words & _DATE_WORDS:
        forms += [
            (_SECONDS[0] < values / unit) & (values / unit < _SECONDS[1]) for unit in (1, 1e3)
        ]
    return any(map(_mostly, forms))


def _mostly(are_dates: Array) -> bool:
    return bool(are_dates.sum() >= max(_FEWEST_DATES, _MOSTLY * len(are_dates)))


def _is_year(values: Array) -> Array:
    return np.asarray((values >= _FIRST_YEAR) & (values <= _LAST_YEAR))


def _is_month(values: Array) -> Array:
    years, months = np.divmod(values, 100)
    return np.asarray(_is_year(years) & np.isin(months, range(1, 13)))


def _is_day(values: Array) -> Array:
    months, days = np.divmod(values, 100)
    return np.asarray(_is_month(months) & (days >= 1) & (days <= 31))
