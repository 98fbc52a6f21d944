"""Which columns are worth fitting, when the user names none."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.fitting.personal import personal_details
from bin2sql.messages import notes
from bin2sql.sources.base import Source
from bin2sql.sources.ranges import RoughCounts
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import NO_EVIDENCE, Strength, Target
from bin2sql.spec.transform import as_values
from bin2sql.wording import flag

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|number|index))$|[a-z]I[dD]$")
_ACCOUNT_NAME = re.compile(r"(?i)(num|nbr|nr|no|id|code|ref|acct|account|client|customer)$")
_INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0")
_FRACTION = re.compile(r" *[-+]?\d*[.,]\d+ *")
_FEWEST_MEASURES = 50
_FEWEST_IDS = 20
_ACCOUNT_DIGITS = 6
# Folds share their training rows, so chance passes this in 2 or 3 columns of 100, and not in 1.
SIGNAL_Z = 2.33
# A column's evidence is a log Bayes factor. What it needs lies between these two, and is what gives
# it these odds of being real.
_LEAST_EVIDENCE, _SURE_EVIDENCE, _REAL_ODDS = -0.2, 1.5, 1.5
_ROUNDS = 50
_FEWEST_TO_JUDGE = 30  # rows outside the largest class
_HAND_TYPED = 2000  # more categories than this are codes
_AN_ID = "it looks like an id, with a value for each row"
_CONVERT = (
    "Convert it with pandas.to_numeric(..., errors='coerce'), CAST or {}, or name a method to "
    "group the texts"
)


@dataclass
class Screen:
    """The columns that nobody named, and why some of them are left out."""

    unnamed: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)
    _judged: set[str] = field(default_factory=set)  # those with the rows to show a signal

    def usable_columns(self, source: Source, target: Target, but: Collection[str]) -> list[str]:
        """The columns that could be features, `but` for those with some names."""
        with_roles = filter(None, (target.name, target.weight, source.repeats, source.key))
        places = (place for name in (*with_roles, *but) for place in source.names.places(name))
        taken = {source.names[place] for place in places}
        lowered = Counter(name.lower() for name in source.names)
        usable = []
        for name in dict.fromkeys(source.names):
            if name in taken:
                continue
            if reason := _fault_of_name(name, lowered):
                self._leave_out(name, reason)
            elif self._has_a_type(source, name):
                usable.append(name)
        overfull = source.overfull(usable, target)
        for name in overfull:
            self._leave_out(name, "it has too many categories to count")
        return [name for name in usable if name not in overfull]

    def _has_a_type(self, source: Source, name: str) -> bool:
        try:
            source.type_of(name)
        except Bin2SqlError as error:
            # The error may quote a cell or a path, so the user sees it and the spec does not.
            self.left_out[name] = "its values are not all of one type that can be binned"
            notes.warning(f"Left out {name}: {error}")
            return False
        return True

    def rejects(self, counts: Counts) -> bool:
        """Whether an unnamed column's values show that it makes no feature."""
        name = counts.name
        if name not in self.unnamed:
            if details := personal_details(counts):
                notes.warning(f"{name} seems to hold {details}, which the spec will show.")
            return False
        if _number_as_text(counts):
            reason = f"it holds numbers as text. {_CONVERT}"
            self.left_out[name] = reason.format("--type")  # as typed
            notes.warning(f"Left out {name}: {reason.format(flag('--type'))}.")
        elif _is_identifier(counts):
            self._leave_out(name, _AN_ID)
        elif not self.withholds(counts) and _rows_to_judge_by(counts) >= _FEWEST_TO_JUDGE:
            self._judged.add(name)
        return name in self.left_out

    def withholds(self, counts: Counts) -> bool:
        """Whether a column identifies people or accounts, in which case it is left out."""
        if details := personal_details(counts):
            reason = f"it seems to hold {details}, which a spec would make public"
            self._leave_out(counts.name, reason, warn=True)
        elif counts.type == "text" and _is_identifier(counts):
            self._leave_out(counts.name, _AN_ID, warn=True)
        return counts.name in self.left_out

    def with_signal(
        self, fitted: Mapping[str, Feature], strengths: Mapping[str, Strength], heavy_tails: bool
    ) -> dict[str, Feature]:
        """These features, less the unnamed ones that do no better than chance.

        A feature is judged by its curve's evidence, or else by its z. Under `heavy_tails` only the
        z holds, as it is measured with the target's extremes clipped.
        """
        judged = [fitted[name] for name in strengths if name in self._judged]
        weak = {} if heavy_tails else without_evidence(judged)
        for feature in judged:
            z = strengths[feature.name].z
            if (heavy_tails or feature.curve is None) and z < SIGNAL_Z:
                figures = f"z is {z:z.2f}, under {SIGNAL_Z}"
                weak[feature.name] = f"it shows no cross-validated signal ({figures})"
        if weak and len(weak) == len(fitted):
            notes.warning("No column shows a signal, so all are kept. Check the target.")
            return dict(fitted)
        if names := [name for name in fitted if name in weak]:
            notes.info(f"Left out, with no signal: {listing(names)}.")
            self.left_out |= {name: weak[name] for name in names}
        return {name: feature for name, feature in fitted.items() if name not in self.left_out}

    def _leave_out(self, name: str, reason: str, warn: bool = False) -> None:
        self.left_out[name] = reason
        tell = notes.warning if warn else notes.info
        tell(f"Left out {name}: {reason}.")


def without_evidence(features: Iterable[Feature]) -> dict[str, str]:
    """The features whose recorded evidence is too weak to tell them from noise, with the reasons.

    Weak evidence counts for more where most columns are real than where most are noise. So the
    share of real ones is estimated from them all, and each must then be likelier real than not.
    """
    evidence = {feature.name: feature.curve.evidence for feature in features if feature.curve}
    factors = np.exp(np.array(list(evidence.values())).clip(-30, 30))
    real_share = 0.5
    for _ in range(_ROUNDS):  # expectation-maximisation, as if one more were real and one noise
        chances = real_share * factors / (real_share * factors + 1 - real_share)
        real_share = (chances.sum() + 1) / (len(factors) + 2)
    needed = math.log(_REAL_ODDS * (1 - real_share) / real_share)
    needed = round(min(max(needed, _LEAST_EVIDENCE), _SURE_EVIDENCE), 1)
    reasons = {}
    for name, value in evidence.items():
        if value == NO_EVIDENCE:
            reasons[name] = "it shows no signal, and makes only one bin"
        elif value < needed:
            reasons[name] = (
                f"it shows no signal (its evidence is {value:z.1f}, under {needed:z.1f})"
            )
    return reasons


def _rows_to_judge_by(counts: Counts) -> int:
    """The rows outside the largest class, or half the rows if the target has no classes."""
    classes = counts.class_rows
    return int(classes.sum() - classes.max() if len(classes) > 1 else classes[0] // 2)


def _fault_of_name(name: str, lowered: Counter[str]) -> str | None:
    if not name.strip():
        return "it has no name"
    if _INDEX_NAME.fullmatch(name):
        return "it is an index that pandas saved"
    if lowered[name.lower()] > 1:
        return "another column has the same name"
    if name.lower().endswith("_group") and name.lower().removesuffix("_group") in lowered:
        return "another column's bins will take its name"
    return None


def require_no_numbers_as_text(counts: Counts) -> None:
    if example := _number_as_text(counts):
        raise Bin2SqlError(
            f"cannot fit {counts.name!r}: it holds numbers as text, such as {example!r}. "
            f"{_CONVERT.format(flag('--type'))}."
        )


def _is_identifier(counts: Counts) -> bool:
    """Whether nearly every row has a text of its own, a serial number or an account number."""
    rows = int(counts.tally.rows.sum())
    if rows < _FEWEST_IDS or counts.type not in ("text", "integer"):
        return False
    if counts.type == "text":
        return len(counts) >= 0.95 * rows
    least, greatest = int(counts.values[0]), int(counts.highs[-1])
    span = greatest - least + 1
    is_named_so = _ID_NAME.search(counts.name) or _ACCOUNT_NAME.search(counts.name)
    if isinstance(counts, RoughCounts) and (is_named_so or 0.95 * rows <= span <= 1.05 * rows):
        counts = counts.exactly()
    # Counts in ranges hide repeats, but rows that outnumber the span must hold some.
    unique = len(counts) == rows if counts.greatest is None else span >= rows
    serial = span <= (1.05 * rows if counts.greatest is None else rows)
    if unique and (serial or _ID_NAME.search(counts.name)):
        return True
    one_length = least > 0 and len(str(least)) == len(str(greatest)) >= _ACCOUNT_DIGITS
    seldom_repeated = unique or len(counts) >= 0.95 * rows
    return one_length and seldom_repeated and bool(_ACCOUNT_NAME.search(counts.name))


def _number_as_text(counts: Counts) -> str | None:
    """An example, if a text column's many values are mostly numbers with fractions."""
    if counts.type != "text" or len(counts) <= _FEWEST_MEASURES:
        return None
    some = counts.values[:: len(counts) // 200 + 1].tolist()
    fractions: list[str] = [text for text in some if _FRACTION.fullmatch(text)]
    return fractions[0] if len(fractions) >= 0.75 * len(some) else None


def note_unseen(feature: Feature, counts: Counts) -> None:
    """Point out categories that the data has and the bins lack."""
    if feature.groups is None or not len(counts):
        return
    values, rows = as_values(counts.type, counts.values), counts.tally.rows.sum(axis=0)
    unseen = rows * [value not in feature.listed for value in values]
    unseen *= counts.listable(feature.min_listed)  # the others are meant to be
    if unseen.any():
        notes.warning(
            f"{feature.name}: {unseen.sum():,} of {rows.sum():,} rows are in categories that the "
            f"spec does not list, such as {values[int(unseen.argmax())]!r}."
        )


def note_near_duplicates(counts: Counts) -> None:
    """Point out categories that are probably one, typed two ways. They stay apart, as in SQL."""
    seen: dict[str, str] = {}
    few = counts.type == "text" and len(counts) <= _HAND_TYPED
    for text in counts.values.tolist() if few else ():
        plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
        if (other := seen.setdefault(plain, text)) != text:
            notes.warning(
                f"{counts.name}: {other!r} and {text!r} look alike, but text must match exactly, "
                "so they are two categories."
            )
            return
