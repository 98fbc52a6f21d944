"""Choosing the rows on which cut-offs are judged, and totalling them at each score."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bin2sql.counts.personal_values import personal_form
from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import Bin2SqlError, NoRowsError
from bin2sql.fitting.personal import personal_details
from bin2sql.messages import progress, repeated_step
from bin2sql.monitoring.counts import known_target
from bin2sql.naming import ColumnNames, matching
from bin2sql.options import CutoffOptions
from bin2sql.reports.axis import round_steps
from bin2sql.reports.formatting import shown
from bin2sql.scorecards.binned_rows import binned_rows
from bin2sql.scorecards.cutoffs import EVENT, NO_OUTCOME, NON_EVENT, ScoreCells, ScoredRows
from bin2sql.scorecards.points import score_terms
from bin2sql.scorecards.totals import Cells, ModelTerm
from bin2sql.sources.base import MAX_CLASSES, Source, Survey
from bin2sql.sources.targets import class_of
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import DataRecord, Target
from bin2sql.spec.transform import Array, as_array
from bin2sql.spec.values import NUMERIC, ORDERED
from bin2sql.wording import flag
from bin2sql.workflow.holdouts import holdout_obstacle, points_saw_holdout
from bin2sql.workflow.open_rows import OpenRows, Sample, is_recorded_source, open_rows
from bin2sql.workflow.rows import Rows

_MOST_NUMBERS = 20  # that are each a group. A column with more is cut into ranges
_RANGES = 10  # at most, and at round numbers
_LARGEST_AMOUNT = 1e100  # so that no sum overflows
_OUTCOMES = 3


@dataclass(frozen=True)
class CutoffCounter:
    """Totals rows at each score of a spec's card, and by all that they are to be compared by."""

    spec: Binning
    options: CutoffOptions
    by: Sequence[str] = ()
    old: Binning | None = None

    def of_new_rows(self, rows: Rows) -> ScoredRows:
        """The totals of all the rows that the data has."""
        recorded, notes = self.spec.data or DataRecord(), []
        if recorded.holdout and is_recorded_source(rows, recorded) and not rows.where:
            notes.append(
                "All of the data is used, including any rows that the card was fitted on. For the "
                f"spec's holdout alone, give the data as {flag('--development')}."
            )
        with self._open(rows, "new") as opened:
            return self._of_opened(opened, "new", notes)

    def of_fitted_rows(self, rows: Rows) -> ScoredRows:
        """The totals of the spec's holdout, or of its development rows if it has no true one."""
        rows = replace(rows, is_spec_table=True)
        if self.spec.data and self.spec.data.holdout:
            with repeated_step(), self._open(rows, "holdout") as opened:
                if not holdout_obstacle(self.spec, opened.record):
                    return self._of_holdout(opened)
        # Where digests cannot vouch for a holdout, the counts of the other rows still may.
        with repeated_step(), self._open(rows, "development") as opened:
            obstacle = holdout_obstacle(self.spec, opened.record)
            if obstacle or not opened.record.holdout:
                # Another filter may pick rows that the card has never seen.
                sample: Sample = "development" if rows.where is None else "new"
                return self._of_opened(opened, sample, [obstacle] if obstacle else [])
        with repeated_step(), self._open(rows, "holdout") as opened:
            return self._of_holdout(opened)

    def _open(self, rows: Rows, sample: Sample) -> AbstractContextManager[OpenRows]:
        types = (self.old.column_types if self.old else {}) | self.spec.column_types
        return open_rows(rows, self.spec, sample, types, surveyed=self._surveyed)

    def _surveyed(self, names: ColumnNames) -> list[str]:
        return [*filter(None, [self.spec.target.name]), *self._group_columns(names)]

    def _group_columns(self, names: ColumnNames) -> list[str]:
        named = [
            name if name in self.spec.features else names[names.place(name)] for name in self.by
        ]
        return list(dict.fromkeys([*named, *self.spec.protected_columns(names)]))

    def _of_holdout(self, opened: OpenRows) -> ScoredRows:
        notes = []
        if self.old and points_saw_holdout(self.old, self.spec.data):
            notes.append("The old card may have been fitted on these rows, which would flatter it.")
        return self._of_opened(opened, "holdout", notes)

    def _of_opened(self, opened: OpenRows, sample: Sample, notes: Sequence[str]) -> ScoredRows:
        source, record = opened.source, opened.record
        origin = str(replace(record, holdout=None) if sample == "holdout" else record)
        if source.repeats:
            origin += f", counted by {source.repeats}"
        if source.weight:
            origin += f", weighted by {source.weight}"
        scored = self.of_source(source, opened.outline, sample, origin)
        return replace(scored, notes=[*notes, *scored.notes])

    def of_source(self, source: Source, outline: Source, sample: str, origin: str) -> ScoredRows:
        """The totals of a source's rows, in one pass. `outline` tells which values they have."""
        notes: list[str] = []
        outcome = self._outcome(outline, notes)
        groups = self._groups(source.names, outline, notes)
        amounts = [x for x in (self.options.gain, self.options.loss) if isinstance(x, str)]
        # One key holds a row's outcome and, above that, a bit for each amount that it lacks.
        state = [*outcome, *(_gap_term(source, x, _OUTCOMES << i) for i, x in enumerate(amounts))]
        shared = [score_terms(self.spec), state]
        parts = [[_id_term(feature)] for feature, _ in groups.values()]
        if self.old or not parts:
            parts.insert(0, score_terms(self.old) if self.old else [])
        features = [term.feature for terms in (*shared, *parts) for term in terms]
        progress.info("Counting the scores")
        with binned_rows(source, features, Target(weight=source.weight), amounts) as rows:
            totals = rows.breakdowns(shared, parts)
        tables = [self._score_cells(keys, cells, bool(outcome)) for keys, cells in totals]
        cells, by_group = tables[0], tables[len(tables) - len(groups) :]
        if not len(cells.rows):
            which = "rows" if sample == "new" else f"{sample} rows"
            raise Bin2SqlError(f"the data has no {which}.")
        if self.old:
            cells = cells._replace(parts=cells.parts + self.old.require_scorecard().base)
        named = zip(groups.items(), by_group, strict=True)
        compared = {column: (table, names) for (column, (_, names)), table in named}
        return ScoredRows(sample, origin, cells, compared, notes)

    def _outcome(self, outline: Source, notes: list[str]) -> list[ModelTerm]:
        """The term for the rows' outcomes, if they have any. Doubts get a line in `notes`."""
        with repeated_step():
            target = known_target(self.spec.target, outline)
        if target.kind != "binary":
            cause = "the spec has no target with two classes"
            if self.spec.target.kind == "binary":
                cause = f"these rows have no usable {self.spec.target.name}"
            if self.options.gain is not None:
                raise Bin2SqlError(f"profit needs outcomes, and {cause}. Give other data.")
            notes.append(f"Event rates are not measured, as {cause}.")
            return []
        if self.old and self.old.target.name:
            then, now = (replace(spec.target, weight=None) for spec in (self.old, self.spec))
            if then != now:
                notes.append(f"The old card is for {then}, but is judged here on {now}.")
        return [_outcome_term(outline, target)]

    def _groups(
        self, names: ColumnNames, outline: Source, notes: list[str]
    ) -> dict[str, tuple[Feature, dict[int, str]]]:
        """The bins and names of each column's groups. One that has none gets a line in `notes`."""
        groups = {}
        for column in self._group_columns(names):
            try:
                groups[column] = _groups_of(column, outline, self.spec.features.get(column))
            except Bin2SqlError as error:
                if column.casefold() in map(str.casefold, self.by):
                    raise
                notes.append(f"The groups of {column} are not measured: {error}")
        for pattern in self.spec.protected:
            if not matching([pattern], names):
                notes.append(f"The groups of {pattern} are not measured: the data lacks it.")
        return groups

    def _score_cells(self, keys: Array, cells: Cells, has_outcomes: bool) -> ScoreCells:
        points, states, parts = keys
        gaps, outcomes = np.divmod(states, _OUTCOMES)
        if not has_outcomes:
            outcomes = np.full(len(states), NO_OUTCOME)
        scores = points + self.spec.require_scorecard().base
        scored = ScoreCells(scores, outcomes, parts, cells.rows[0], cells.weights[0])
        if self.options.gain is None:
            return scored
        gains, losses = _amounts(self.options, scored, cells, gaps)
        return scored._replace(profits=gains - losses)


def _amounts(options: CutoffOptions, scored: ScoreCells, cells: Cells, gaps: Array) -> list[Array]:
    """Each cell's gains on its non-events, and then its losses on its events."""
    sides = [(flag("--gain"), options.gain, NON_EVENT), (flag("--loss"), options.loss, EVENT)]
    amounts, place = [], 0  # among the columns that were totalled
    for option, amount, outcome in sides:
        if not isinstance(amount, str):
            amounts.append(scored.weight_of(outcome) * amount)
            continue
        applies, kind = scored.outcomes == outcome, "events" if outcome == EVENT else "non-events"
        if lacking := scored.rows[applies & (gaps & (1 << place) > 0)].sum():
            raise Bin2SqlError(
                f"column {amount!r}, of {option}, has no finite number for {round(lacking):,} of "
                f"the {kind}. Fill the gaps, or leave those rows out with {flag('--where')}."
            )
        amounts.append(np.where(applies, cells.amounts[place][0], 0.0))
        if outcome == EVENT and amounts[-1].sum() < 0:
            raise Bin2SqlError(
                f"column {amount!r}, of {option}, adds up to less than 0 over the events. Give "
                "each loss as a positive number."
            )
        place += 1
    return amounts


def _gap_term(source: Source, column: str, mark: int) -> ModelTerm:
    """A term that is `mark` for the rows with no usable amount in a column, and otherwise 0."""
    if (kind := source.type_of(column)) not in (*NUMERIC, None):
        raise Bin2SqlError(f"column {column!r} holds {kind} values. An amount must be a number.")
    feature = Feature("amount", "number", (-_LARGEST_AMOUNT, _LARGEST_AMOUNT), column=column)
    return ModelTerm(feature, dict.fromkeys(feature.rule.keys, mark) | {1: 0})


def _outcome_term(outline: Source, target: Target) -> ModelTerm:
    """A term that tells events from non-events, and both from the rows with no outcome."""
    survey = outline.survey(str(target.name))
    feature = _bin_for_each_value(str(target.name), survey)
    outcomes = {place: class_of(target, value) for place, value in enumerate(survey.distinct)}
    return ModelTerm(feature, dict.fromkeys(feature.rule.keys, NO_OUTCOME) | outcomes)


def _id_term(feature: Feature) -> ModelTerm:
    return ModelTerm(feature, {bin_id: bin_id for bin_id in feature.rule.keys})


def _bin_for_each_value(column: str, survey: Survey) -> Feature:
    """A feature whose ids are the places of a column's distinct values."""
    assert survey.type
    if survey.type in ORDERED:
        return Feature("values", survey.type, cuts=survey.distinct[1:], column=column)
    return Feature("values", survey.type, groups=[[v] for v in survey.distinct], column=column)


def _groups_of(
    column: str, outline: Source, fitted: Feature | None
) -> tuple[Feature, dict[int, str]]:
    """A feature that parts the rows into a column's groups, and each group's name by its id.

    A spec's `fitted` feature of that name gives the groups if the values are too many to list.
    """
    if fitted and not outline.names.places(column):
        return _with_labels(fitted)
    survey = outline.survey(column)
    values = survey.distinct
    if not survey.rows:
        raise NoRowsError
    if not values:
        raise Bin2SqlError(f"column {column!r} has no values.")
    if len(values) > (_MOST_NUMBERS if survey.type in NUMERIC else MAX_CLASSES):
        return _with_labels(fitted if fitted and fitted.size > 1 else _round_ranges(column, survey))
    if math.inf in values:  # which no cut can set apart
        raise Bin2SqlError(f"column {column!r} holds an infinity. Replace it with a code.")
    if details := _personal_details(column, survey):
        raise Bin2SqlError(f"column {column!r} holds {details}. Compare by another column.")
    feature, names = _with_labels(_bin_for_each_value(column, survey))
    for place, value in enumerate(values):
        is_personal = isinstance(value, str) and personal_form(value)
        names[place] = "(withheld)" if is_personal else shown(value)
    return feature, names


def _round_ranges(column: str, survey: Survey) -> Feature:
    """Ranges of equal width for a column of many values, which have to be finite numbers."""
    ends: list[Any] = [survey.least, survey.greatest]
    if len(survey.distinct) <= MAX_CLASSES:  # a code such as an age of 999 must not set the width
        outlying = len(survey.distinct) // _MOST_NUMBERS
        ends = [survey.distinct[outlying], survey.distinct[-1 - outlying]]
    if survey.type not in NUMERIC or not math.isfinite(ends[1] - ends[0]):
        raise Bin2SqlError(
            f"column {column!r} has too many values to compare. Fit it as a feature, whose bins "
            "are then the groups."
        )
    return Feature("ranges", "number", round_steps(ends[0], ends[1], _RANGES), column=column)


def _with_labels(feature: Feature) -> tuple[Feature, dict[int, str]]:
    return feature, {item.id: item.label for item in feature.bins}


def _personal_details(column: str, survey: Survey) -> str | None:
    """What a column holds if that identifies people, judged by its name and its values alone."""
    assert survey.type
    values, one_each = as_array(survey.type, survey.distinct), np.ones((1, len(survey.distinct)))
    no_rows = Tally(np.zeros((1, 1)))
    return personal_details(Counts(column, survey.type, Target(), values, Tally(one_each), no_rows))
