"""The options of the commands, as typed records.

Each field is declared once. It is a keyword in Python, a flag of the same name on the command
line and, for `fit`, a key of a recipe. A field that is None is left to the spec.
"""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

Record = TypeVar("Record")

FOLDS = 5
_ALL_COLUMNS = "Also try the columns that are not yet in the spec."
_PROTECTED = (
    "Exclude this column and all that reads it, and compare its groups in `cutoffs`; may repeat."
)


@dataclass(frozen=True)
class Option:
    """How a field of a record is given as text."""

    about: str
    metavar: str | None = None
    kind: type = str  # bool makes it a switch
    choices: tuple[str, ...] = ()
    least: int | None = None  # of a whole number
    repeats: bool = False
    flags: tuple[str, ...] = ()  # where the flag is not just the keyword, with hyphens
    negatable: bool = False  # whether a switch has a --no- form, which clears what was recorded
    in_recipe: bool = True


def option(about: str, metavar: str | None = None, *, default: Any = None, **how: Any) -> Any:
    """Declare a field as an option. `how` holds the other fields of its `Option`."""
    metadata = {"option": Option(about, metavar, **how)}
    return field(default_factory=lambda: copy(default), metadata=metadata)


def options_of(*records: type) -> dict[str, Option]:
    """The options that some records declare, by their keywords."""
    declared = (item for record in records for item in fields(record))
    return {item.name: item.metadata["option"] for item in declared if "option" in item.metadata}


def filled_from(arguments: Mapping[str, Any], record: type[Record]) -> Record:
    """A record of options, from the `locals()` of a function that has a keyword for each field."""
    declared: Any = record
    return record(**{item.name: arguments[item.name] for item in fields(declared)})


@dataclass(frozen=True, kw_only=True)
class RowOptions:
    """Which of a table's rows are meant, and how much each counts. An empty text means none."""

    where: str | None = option("Use only the rows that meet this condition.", "SQL")
    holdout: str | None = option(
        "Set aside the rows that meet this condition, or a share such as 0.3.", "SQL|SHARE"
    )
    key: str | None = option(
        "The column that names a customer or the like. A holdout share keeps their rows together.",
        "COL",
    )
    count: str | None = option("A column that says how many rows each row stands for.", "COL")
    weight: str | None = option("A column of row weights.", "COL")


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How a file is read, where that cannot be seen from the file."""

    encoding: str = option("A text file's encoding.  [default: utf-8]", "NAME", default="utf-8")
    delimiter: str | None = option("A CSV file's separator, tab or spaces.", "CHAR")
    decimal: str | None = option("A CSV file's decimal mark.", choices=(".", ","))
    date_format: str | None = option("How dates are spelled: %d/%m/%Y.", "FORMAT")
    skip: int | None = option("The number of lines above the header.", "N", kind=int, least=0)
    header: bool | None = option(
        "Whether the first line names the columns. If not, they are column1, column2, ...",
        kind=bool,
        negatable=True,
    )
    sheet: str | None = option("An Excel file's sheet.", "NAME")
    types: Mapping[str, Any] = option(
        "Read a file's column as text, number, date and so on; may repeat.",
        "COL=TYPE",
        default={},
        repeats=True,
        flags=("--type",),
    )


@dataclass(frozen=True)
class TargetOptions:
    """What the bins are to predict."""

    target: str | int | None = option("The column to predict.", "COL")
    positive: object = option("The target value that is the event.", "VALUE")
    target_type: str | None = option(
        "The kind of target, if the guess is wrong.", choices=("binary", "multiclass", "continuous")
    )


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How `fit` finds bins, and how it writes them into a spec."""

    exclude: str | Iterable[str] | None = option(
        "Make no feature of this column; takes * and may repeat.", "COL", repeats=True
    )
    protected: str | Iterable[str] | None = option(_PROTECTED, "COL", repeats=True)
    all_columns: bool = option(_ALL_COLUMNS, kind=bool, default=False)
    method: Any = option("The method for features that name none.", "NAME")
    settings: Mapping[str, Any] = field(default_factory=dict)  # which the flag --set fills
    folds: int = option(
        f"The folds that measure cross-validated strength, or 0 for none.  [default: {FOLDS}]",
        "N",
        kind=int,
        default=FOLDS,
    )
    name: str | None = option(
        "A name for the spec, which starts the names of its score columns, tables and dbt files.",
        "NAME",
    )
    force: bool = option(
        "Replace bins that were written or edited by hand.",
        kind=bool,
        default=False,
        in_recipe=False,
    )
    fresh: bool = option(
        "Forget the features' recorded methods and settings.",
        kind=bool,
        default=False,
        in_recipe=False,
    )


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """Which methods `compare` tries, and how it tries them."""

    all_columns: bool = option(_ALL_COLUMNS, kind=bool, default=False)
    methods: Any = option(
        "A method to try; may repeat.  [default: all that suit]",
        "NAME",
        repeats=True,
        flags=("-m", "--method"),
    )
    settings: Mapping[str, Any] = field(default_factory=dict)  # which the flag --set fills
    folds: int = option(f"Cross-validation folds.  [default: {FOLDS}]", kind=int, default=FOLDS)
    joint: bool = option(
        "Also count the columns together, which adds chi2 and the joint inconsistency.",
        kind=bool,
        default=False,
    )
    fresh: bool = option(
        "Ignore the special codes and labels in the spec.", kind=bool, default=False
    )


@dataclass(frozen=True, kw_only=True)
class CardOptions:
    """How `scorecard` chooses features and scales their points."""

    points: float | None = option("The score that stands for --odds.  [default: 600]", kind=float)
    odds: float | None = option(
        "The non-events for each event at that score.  [default: 50]", kind=float
    )
    pdo: float | None = option("The points that double the odds.  [default: 20]", kind=float)
    range: Iterable[int] | str | None = option(
        "Choose the scale so that these are the lowest and the highest score.", "LOW,HIGH"
    )
    reverse: bool | None = option(
        "Make a higher score a higher chance of the event.", kind=bool, negatable=True
    )
    base_rate: float | str | None = option(
        "Calibrate the card, so that the fitted rows' mean probability is P.", "P"
    )
    keep: str | Iterable[str] | None = option(
        "Always give this feature points; may repeat.", "FEATURE", repeats=True
    )
    exclude: str | Iterable[str] | None = option(
        "Give no points to this column or feature; takes * and may repeat.", "COL", repeats=True
    )
    protected: str | Iterable[str] | None = option(_PROTECTED, "COL", repeats=True)
    max_features: int | None = option("The most features to give points to.", "N", kind=int)
    max_correlation: float | None = option(
        "Of two features whose WoE correlate more, leave out the one that adds less.  "
        "[default: 0.8]",
        "R",
        kind=float,
    )
    max_p: float | None = option(
        "Leave out features until none has a larger p-value.  [default: 1]", "P", kind=float
    )
    plain: bool | None = option(
        "Fit the chosen features by the textbook regression, with no penalty.",
        kind=bool,
        negatable=True,
    )
    pairs: int | None = option("Add up to N crosses of two features.", "N", kind=int)
    bands: int | Iterable[int] | None = option(
        "How many bands of equal size, or their cuts, as in 560,600.  [default: 10]", "N|CUTS"
    )
    grades: Iterable[float] | str | None = option(
        "Cut the bands at these probabilities, as in 0.01,0.05.", "P1,P2,..."
    )
    labels: Iterable[str] | None = option(
        "The grades' labels, from the lowest probability up.", "A,B,..."
    )


@dataclass(frozen=True, kw_only=True)
class CutoffOptions:
    """How `cutoffs` chooses a cut-off, and what it takes each row to be worth."""

    accept: float | None = option(
        "Choose the cut-off that comes nearest to accepting this share.", "SHARE", kind=float
    )
    at: int | None = option("Choose this score as the cut-off.", "SCORE", kind=int)
    gain: float | str | None = option("The gain on an accepted non-event.", "NUMBER|COL")
    loss: float | str | None = option("The loss on an accepted event.", "NUMBER|COL")
    base_rate: float | None = option(
        "Weigh the rows to this event rate, as for an oversampled table.", "P", kind=float
    )


FIT_RECORDS = (TargetOptions, RowOptions, FitOptions)


def as_items(value: Any) -> list[Any]:
    """The items of an option that takes a list. A text or a number is one, and None is none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def is_number(value: object) -> bool:
    """Whether an option's value is a finite number. True and False are not."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
