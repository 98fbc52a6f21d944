"""Fitting a scorecard."""

from collections.abc import Iterable
from typing import Unpack

from bin2sql.api.spec import Spec
from bin2sql.messages import notes
from bin2sql.options import CardOptions, TargetOptions, filled_from
from bin2sql.reports.doubts import card_doubts
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import Label
from bin2sql.wording import is_on_command_line
from bin2sql.workflow.rows import Data, RowKeywords, Rows
from bin2sql.workflow.scorecard import with_scorecard


def scorecard(
    spec: Spec,
    data: Data | None = None,
    target: str | int | None = None,
    *,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    range: Iterable[int] | str | None = None,
    reverse: bool | None = None,
    base_rate: float | str | None = None,
    keep: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    protected: str | Iterable[str] | None = None,
    max_features: int | None = None,
    max_correlation: float | None = None,
    max_p: float | None = None,
    plain: bool | None = None,
    pairs: int | None = None,
    bands: int | Iterable[int] | None = None,
    grades: Iterable[float] | str | None = None,
    labels: Iterable[str] | None = None,
    positive: Label | None = None,
    force: bool = False,
    **row_keywords: Unpack[RowKeywords],
) -> Spec:
    """The spec with a scorecard: whole points for each bin of the features that earn a place.

    A score of `points` (600) stands for `odds` (50) non-events to one event, and every `pdo` (20)
    points double the odds. Features in `keep` always get points, `max_features` limits how many
    do, and up to `pairs` crosses are added where two features interact. `bands` is how many bands
    of equal size to make (10), or their cuts. What is not given is as it was for the last card.

    `range` is the lowest and the highest score, in place of `points` and `pdo`. With `reverse`, a
    higher score is a higher chance of the event. `base_rate` calibrates the card, so that it is the
    fitted rows' mean probability. `grades` are probabilities at which to cut the bands, and
    `labels` name those from the lowest probability up. An empty text clears any but `reverse`.

    Of two features whose WoE correlate by more than `max_correlation` (0.8), the one that adds less
    is left out. So are features until none has a p-value over `max_p` (1). With `plain`, the points
    come from a regression with no penalty on the features that were chosen. A feature that is ruled
    out by `exclude` or `protected`, which are as `fit` takes them, keeps its bins and gets none.

    The data, its filter, holdout, key and count, the target and the weight default to the spec's.
    Bins stay as they are, unless a new `holdout` means that they must be fitted without its rows.
    Replacing points that were edited by hand needs `force`.
    """
    require_spec(spec)
    options = filled_from(locals(), CardOptions)
    rows = Rows.of(data, row_keywords, RowKeywords)
    scored = with_scorecard(spec, rows, TargetOptions(target, positive), options, force)
    if not is_on_command_line():  # which prints them below the card
        for doubt in card_doubts(scored, scored.require_scorecard()):
            notes.warning(doubt)
    return scored
