"""Choosing the score at which rows are accepted."""

from collections.abc import Iterable
from typing import Unpack

from bin2sql.api.spec import Spec
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.options import CutoffOptions, filled_from
from bin2sql.scorecards.cutoffs import Cutoffs, cutoffs_of, require_sound
from bin2sql.spec.binning import require_spec
from bin2sql.spec.feature import stale_card
from bin2sql.spec.scorecard import Scorecard
from bin2sql.wording import flag
from bin2sql.workflow.cutoffs import CutoffCounter
from bin2sql.workflow.exclusions import as_texts
from bin2sql.workflow.rows import Data, NewRowKeywords, Rows


def cutoffs(
    spec: Spec,
    data: Data | None = None,
    *,
    accept: float | None = None,
    at: int | None = None,
    gain: float | str | None = None,
    loss: float | str | None = None,
    base_rate: float | None = None,
    against: Spec | None = None,
    by: str | Iterable[str] = (),
    development: Data | None = None,
    **options: Unpack[NewRowKeywords],
) -> Cutoffs:
    """The share of rows that each cut-off of the spec's card accepts, and their event rate.

    The rows are all those of `data`. Without it they are the spec's holdout, or else the rows that
    it was fitted on. Those come from its recorded source, or from `development` if that is given.

    `accept`, a share, or `at`, a score, chooses one cut-off. `gain` and `loss` are each a number
    or a column, and add the profit. `base_rate` weighs the two classes to that event rate.
    `against` is an older spec, for the swap sets. The groups of the columns in `by`, and of the
    spec's protected columns, are compared at the chosen cut-off.
    """
    card = _current_card(spec)
    choice = filled_from(locals(), CutoffOptions)
    require_sound(choice, card)
    old_card = None
    if against is not None:
        try:
            old_card = _current_card(against)
        except Bin2SqlError as error:
            raise Bin2SqlError(f"cannot use the spec of {flag('--against')}: {error}") from None
        if accept is None and at is None and gain is None:
            raise Bin2SqlError(
                f"{flag('--against')} compares the cards at a cut-off. Give {flag('--accept')} or "
                f"{flag('--at')}."
            )
    if data is not None and development is not None:
        raise Bin2SqlError(
            f"{flag('--development')} stands in for the spec's source. Give it or the data."
        )
    counter = CutoffCounter(spec, choice, as_texts(by), against)
    if data is None:
        scored = counter.of_fitted_rows(Rows.of(development, options, NewRowKeywords))
    else:
        scored = counter.of_new_rows(Rows.of(data, options, NewRowKeywords))
    result = cutoffs_of(scored, card, choice, old_card)
    for note in result.notes:
        notes.warning(note)
    return result


def _current_card(spec: Spec) -> Scorecard:
    require_spec(spec)
    if spec.stale_cause:
        raise stale_card(spec.stale_cause)
    return spec.require_scorecard()
