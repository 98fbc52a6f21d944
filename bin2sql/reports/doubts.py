"""What is doubtful about the features that have points, and the flag that removes each."""

import re
from collections.abc import Iterator

from bin2sql.fitting.diagnostics import LATER_DATES, LEAK
from bin2sql.fitting.personal import words_of
from bin2sql.naming import matching
from bin2sql.reports.cautions import too_strong
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, columns_read
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.values import TEMPORAL
from bin2sql.wording import command, flag

_PERSON = "applicant|app|borrower|customer|cust|client|member|person|holder|owner|driver|patient"
_ABOUT_AGE = f"{_PERSON}|in|at|of|years?|yrs?|application|group|band|bin|range|class|current"
# Each trait's pattern is for the words of a column's name, in lower case and with spaces between.
_TRAIT_NAMES = {
    "sex": r"sex|gender|(fe)?male|wom[ae]n|pregnan\w*|maternity",
    "race or origin": r"race|racial|ethnic\w*|hispanic|latino|caste|^(is )?(black|white|asian)$"
    r"|nationality|citizenship|^(is |us )?citizen|foreign( worker|$)|immigra\w*|national origin"
    r"|(native|birth) ?(country|place)|(country|place) of (birth|origin)",
    "marital status": r"marital\w*|(un)?married|marriage|divorced|widow(ed)?|(civil|family) status",
    # A loan, an account and a car have ages too, so any other word makes it no person's.
    "age": rf"^(({_ABOUT_AGE}) ?)*age( ?({_ABOUT_AGE}))*$|dob|birth(date|day|year)?|senior citizen",
    "religion": r"religio\w*",
    "disability": r"disabilit\w*|handicap\w*",
    "sexual orientation": r"sexual\w*",
}
# A column of any name shows a trait if it has at least two of these categories.
_TRAIT_CATEGORIES = {
    "sex": {"male", "female", "man", "woman", "husband", "wife"},
    "marital status": {"married", "unmarried", "divorced", "widowed"},
    "race or origin": {"caucasian", "hispanic", "asian", "african"},
}
_MOST_CATEGORIES = 20


def card_doubts(spec: Binning, card: Scorecard) -> list[str]:
    """A sentence for each likely leak, date and protected trait that has points."""
    features = [spec.features[name] for name in card.features if name in spec.features]
    # A pair has no fit of its own to learn from, but the features that it crosses do.
    axes = [axis.name for feature in features if feature.is_pair for axis in feature.cross]
    names = [feature.name for feature in features if not feature.is_pair]
    examined = [spec.features[n] for n in dict.fromkeys([*names, *axes]) if n in spec.features]
    return list(dict.fromkeys(doubt for feature in examined for doubt in _doubts(feature, spec)))


def _doubts(feature: Feature, spec: Binning) -> Iterator[str]:
    # Only an edit of the spec by hand can rule a column out and leave its points.
    excluded = () if feature.sql or feature.cross else spec.exclude
    if ruled_out := matching([*excluded, *spec.protected], columns_read(feature.input)):
        cause = f"the spec rules out {ruled_out[0]}"
        yield f"{feature.name} has points, but {cause}. Run {command('bin2sql scorecard')}."
        return
    removal = f"To remove it, give {flag('--exclude', repr(feature.name))}."
    # What the fit noted of the column's values holds even if the bins were edited since.
    noted = feature.fit.notes if feature.fit else ()
    if leak := too_strong(feature) or next((note for note in noted if LEAK in note), None):
        yield f"{feature.name} has points, but {leak}. {removal}"
    has_dates = any(part.type in TEMPORAL for part in feature.parts)
    if has_dates or any(LATER_DATES in note for note in noted):
        yield (
            f"{feature.name} has points, but it holds dates, and later ones will all get the same "
            f"points. {removal}"
        )
    for part in feature.parts:
        for column in columns_read(part.input):
            if trait := _trait_by_name(column) or _trait_by_categories(part):
                subject = "it" if column == feature.name else f"its column {column}"
                yield (
                    f"{feature.name} has points, but {subject} seems to tell a person's {trait}, "
                    f"which the law may protect. To remove it, give "
                    f"{flag('--protected', repr(column))}."
                )


def _trait_by_name(column: str) -> str | None:
    words = " ".join(words_of(column))
    traits = (t for t, pattern in _TRAIT_NAMES.items() if re.search(rf"\b({pattern})\b", words))
    return next(traits, None)


def _trait_by_categories(feature: Feature) -> str | None:
    if feature.sql or len(feature.listed) > _MOST_CATEGORIES:
        return None
    words = {word for category in feature.listed for word in words_of(str(category))}
    traits = (trait for trait, usual in _TRAIT_CATEGORIES.items() if len(usual & words) > 1)
    return next(traits, None)
