"""Holding the module that `--emit python` writes to the transform's answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.parity.compare import Answers, compare, record, row_at
from bin2sql.parity.forms import every_score, of_the_score, python_answers, python_totals
from bin2sql.parity.probes.features import probe_rows
from bin2sql.parity.probes.scorecard import CARD_STORAGE, card_probes
from bin2sql.parity.results import CARD, CheckResult
from bin2sql.spec.binning import Binning
from bin2sql.spec.plan import Plan
from bin2sql.spec.transform import Array
from bin2sql.sql.dialects.duckdb import DUCKDB

Module = Mapping[str, Any]  # its global names


def record_probes(plan: Plan) -> Iterator[tuple[str, str, pa.Table]]:
    """Each feature's probes and then the card's, each after its owner and its type of column."""
    for feature, _ in plan:
        for storage, rows in probe_rows(feature, DUCKDB):
            yield feature.name, storage, rows
    if plan.scoring:
        yield CARD, CARD_STORAGE, card_probes(plan.scoring, DUCKDB).rows


def whole_records(plan: Plan, rows: pa.Table) -> pa.Table:
    """The rows, with NULL in each other column that the plan reads."""
    for name, kind in Binning.of(step.feature for step in plan).column_types.items():
        if name not in rows.column_names:
            rows = rows.append_column(name, pa.nulls(len(rows), ARROW_TYPES[kind]))
    return rows


def expected_outputs(plan: Plan, rows: pa.Table) -> dict[str, Array]:
    """Each of a plan's columns, as the transform gives it."""
    answers = [array for step in plan for array in python_answers(*step, rows)]
    if plan.scoring:
        answers += python_totals(plan.scoring, plan.totals, rows)
    return dict(zip(plan.names, answers, strict=True))


def try_module_probes(module: Module, plan: Plan, result: CheckResult) -> None:
    """Score every probe, and ask for the probability and the band of every score."""
    for owner, storage, rows in record_probes(plan):
        outputs = _scored(module, plan, whole_records(plan, rows))
        record(result, owner, compare(owner, storage, outputs, partial(row_at, rows)))
    if plan.scoring and (totals := of_the_score(plan.totals)):
        rows = every_score(plan.scoring)
        scores = rows[0].to_pylist()
        outputs = [
            Answers(total.name, expected, pa.array(map(module[total.kind.name], scores)))
            for total, expected in zip(
                totals, python_totals(plan.scoring, totals, rows), strict=True
            )
        ]
        record(result, CARD, compare(CARD, "int", outputs, scores.__getitem__))


def try_module_rows(module: Module, plan: Plan, rows: pa.Table, result: CheckResult) -> None:
    """Score some rows of the data. A mismatch counts for the feature whose output it is."""
    answers = {item.column: item for item in _scored(module, plan, rows)}
    owners = {feature.name: [output.name for output in outputs] for feature, outputs in plan}
    owners[CARD] = [total.name for total in plan.totals]
    for owner, names in owners.items():
        if names:
            outputs, each_once = [answers[name] for name in names], np.ones(len(rows), int)
            comparison = compare(owner, "", outputs, partial(row_at, rows), each_once)
            record(result, owner, comparison, each_once)


def _scored(module: Module, plan: Plan, rows: pa.Table) -> Sequence[Answers]:
    expected = expected_outputs(plan, rows)
    score: Callable[[Mapping[str, Any]], Mapping[str, Any]] = module["score"]
    results = list(map(score, rows.to_pylist()))
    return [
        Answers(name, values, pa.array([outputs[name] for outputs in results]))
        for name, values in expected.items()
    ]
