"""Checking SQL on values that Python holds: the probes, and the rows of a file or a frame."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bin2sql.counts.columns import ARROW_TYPES, nan_as_null
from bin2sql.messages import progress
from bin2sql.parity.compare import Answers, Comparison, compare, record, row_at
from bin2sql.parity.forms import CardForm, FeatureForms, Form, every_score, on_given_scores
from bin2sql.parity.probes.features import ProbeRows, probe_rows
from bin2sql.parity.probes.scorecard import CARD_STORAGE, card_probes
from bin2sql.parity.results import CheckResult
from bin2sql.parity.runner import Task, run_tasks
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.transform import Array

_SAMPLE = 20_000
_CELLS_AT_ONCE = 1_000_000


def try_probes(features: Sequence[FeatureForms], result: CheckResult) -> None:
    """Run every form of each feature's SQL on its probes."""
    progress.info("Making the probes")
    probes = [
        probe_rows(forms.on_rows.feature, forms.on_rows.dialect, forms.constants)
        for forms in features
    ]
    tasks = []
    for forms, probe_sets in zip(features, probes, strict=True):
        of_own_type = _of_own_type(probe_sets, forms.on_rows.feature)
        tasks += [Task(form, [rows for _, rows in probe_sets]) for form in forms.on_probes]
        tasks += [Task(form, [of_own_type.rows]) for form in forms.on_own_type]
    with closing(run_tasks(tasks)) as answers:
        for forms, probe_sets in zip(features, probes, strict=True):
            progress.info(f"Probing {forms.name}")
            on_every_type = [(form, next(answers)) for form in forms.on_probes]
            on_own_type = [(form, next(answers)[0]) for form in forms.on_own_type]
            of_own_type = _of_own_type(probe_sets, forms.on_rows.feature)
            for turn, probe_set in enumerate(probe_sets):
                answered = [(form, tables[turn]) for form, tables in on_every_type]
                if probe_set is of_own_type:
                    answered += on_own_type
                _judge_probes(answered, probe_set.rows, probe_set.storage, result)


def _of_own_type(probe_sets: Sequence[ProbeRows], feature: Feature) -> ProbeRows:
    """The probes that are stored as the feature's own type, and so reach every bin."""
    for probe_set in probe_sets:
        if probe_set.rows.schema.types == [ARROW_TYPES[feature.rule.type]]:
            return probe_set
    return probe_sets[0]


def try_card_probes(forms: Sequence[CardForm], result: CheckResult) -> None:
    """Run every form of the totals on the card's probes, and what follows from a score on each."""

    def try_on(forms: Sequence[CardForm], probes: pa.Table, storage: str) -> None:
        answers = [tables[0] for tables in run_tasks([Task(form, [probes]) for form in forms])]
        _judge_probes(list(zip(forms, answers, strict=True)), probes, storage, result)

    scoring = forms[0].scoring
    try_on(forms, card_probes(scoring, forms[0].dialect).rows, CARD_STORAGE)
    if on_scores := on_given_scores(forms[0]):
        try_on([on_scores], every_score(scoring), "int")


def _judge_probes(
    answered: Sequence[tuple[Form, pa.Table]], probes: pa.Table, storage: str, result: CheckResult
) -> None:
    """Hold the answers of one feature's forms against Python's. A probe is wrong if any is."""
    comparisons = [_compare_answers(form, probes, answers, storage) for form, answers in answered]
    is_wrong = np.any([comparison.is_wrong for comparison in comparisons], axis=0)
    mismatches = [item for comparison in comparisons for item in comparison.mismatches]
    first_form, _ = answered[0]
    record(result, first_form.name, Comparison(is_wrong, mismatches))


def try_rows(forms: Sequence[Form], batch: pa.Table, result: CheckResult) -> None:
    """Run features' SQL, or a card's, on some rows in memory."""
    at_once = max(1, _CELLS_AT_ONCE // max(len(batch), 1))
    for start in range(0, len(forms), at_once):
        inputs = [(form, *_rows_for(form, batch)) for form in forms[start : start + at_once]]
        answered = list(run_tasks([Task(form, [values]) for form, values, _ in inputs]))
        for (form, values, counts), [answers] in zip(inputs, answered, strict=True):
            storage = ", ".join(dict.fromkeys(map(str, values.schema.types)))
            comparison = _compare_answers(form, values, answers, storage, counts)
            record(result, form.name, comparison, counts)


def _compare_answers(
    form: Form, values: pa.Table, answers: pa.Table, storage: str, counts: Array | None = None
) -> Comparison:
    """Line up a table of answers from `run_tasks` with its values, and compare it with Python's."""
    places = answers.column(0).to_numpy()
    copies = np.bincount(places, minlength=len(values))
    if not np.array_equal(places, np.arange(len(values))):
        answer_rows = np.zeros(len(values), dtype=np.int64)
        answer_rows[places] = np.arange(len(places))
        answers = answers.take(pa.array(answer_rows, mask=copies == 0))  # a lost value gets NULLs
    outputs = list(map(Answers, form.output_names, form.expected(values), answers.columns[1:]))
    return compare(form.name, storage, outputs, partial(row_at, values), counts, copies)


def _rows_for(form: Form, batch: pa.Table) -> tuple[pa.Table, Array]:
    """The values that a form is to run on, and how many rows of the batch each stands for."""
    columns = {}
    for name, kind in Binning.of(form.features).column_types.items():
        blank = nan_as_null(batch[name]).null_count == len(batch)  # then its type says nothing
        columns[name] = pa.nulls(len(batch), ARROW_TYPES[kind]) if blank else batch[name]
    rows, counts = _without_repeats(pa.table(columns))
    for feature in form.features:
        FrameSource(rows.slice(0, 0)).require_fit_for(feature)
    return rows, counts


def _without_repeats(rows: pa.Table) -> tuple[pa.Table, Array]:
    """A column's distinct values and the rows of each, or every row if that would be slow."""
    first, counts = rows.column(0), np.ones(len(rows), dtype=np.int64)
    sample = first.slice(0, _SAMPLE)
    all_different = pa.types.is_floating(first.type) and len(sample.unique()) > len(sample) / 2
    columns = rows.columns
    if len(columns) == 1 and not all_different:
        distinct = pc.value_counts(first)
        columns, counts = [distinct.field("values")], distinct.field("counts").to_numpy()
    plain = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in columns]
    return pa.table(plain, rows.column_names), counts
