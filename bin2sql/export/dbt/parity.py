"""The tests that run each feature's probes through its macros, on the project's own warehouse."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from bin2sql.export.dbt.jinja_text import by_dialect, quoted, slot, template
from bin2sql.export.dbt.macros import macro_case, why_not
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.parity.forms import python_answers
from bin2sql.parity.probes.features import probe_rows
from bin2sql.parity.probes.relation import ProbeRelation
from bin2sql.parity.query import CATEGORIES, probe_labels, probe_names, sql_differs
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import STORED_KINDS, VALUE, Output
from bin2sql.sql import literals
from bin2sql.sql.case import too_large
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.layout import run_on
from bin2sql.sql.names import SOURCE
from bin2sql.templating import render_dbt

# dbt takes about as long to parse one test as three macros, so many features share a test.
_OWN_TESTS, _SHARED_TESTS, _MOST_FEATURES = 10, 5, 100
_NEAR_MISSES = 40  # texts that are almost a category. A few show how a warehouse compares text.
_SHARE_OF_STATEMENT = 0.5  # for our estimate of a test's size, which leaves out the bins' values
_ID, _LABEL = "bin2sql_id", "bin2sql_probe"  # the columns beside the probes


@dataclass(frozen=True)
class _Probed:
    """What a test needs for one feature, as Jinja, and about how long its SQL will be."""

    name: str
    macro: str
    join: str
    column: str
    label: str  # SQL that shows a probe
    kinds: str
    ways: str  # the values of `joined` to try
    expected: str  # a row of values for each bin
    probes: list[tuple[str, str]]  # for each type of column, rows of probes with their bins' ids
    size: int
    outputs: list[Output]


def parity_tests(
    names: SpecNames, items: Mapping[str, DbtFeature], dialects: Sequence[Dialect]
) -> dict[str, str]:
    """Each test's text, by its name."""
    probed = {(name, d.name): _probed(item, d) for name, item in items.items() for d in dialects}

    def fits(batch: Sequence[DbtFeature]) -> bool:
        return all(
            sum(probed[item.feature.name, dialect.name].size for item in batch)
            <= dialect.limits.statement_bytes * _SHARE_OF_STATEMENT
            for dialect in dialects
        )

    def test(batch: Sequence[DbtFeature]) -> str:
        def query(dialect: Dialect) -> str:
            return _query([probed[item.feature.name, dialect.name] for item in batch], dialect)

        references = [item.reference for item in batch if item.dimension]
        return singular_test(names, by_dialect(names, dialects, query), references)

    tests, batches = {}, list(_batches(list(items.values())))
    while batches:
        batch = batches.pop(0)
        if len(batch) > 1 and not fits(batch):
            batches[:0] = [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        else:
            span = f"{batch[0].name}__to__{batch[-1].name}" if len(batch) > 1 else batch[0].name
            tests[names.shared(f"parity_{span}")] = test(batch)
    return tests


def singular_test(names: SpecNames, statement: str, references: Sequence[str]) -> str:
    """A test's file. `references` are the models that its macros read."""
    return render_dbt("test.sql.jinja", names=names, statement=statement, references=references)


def _batches(items: Sequence[DbtFeature]) -> Iterator[Sequence[DbtFeature]]:
    shared = min(math.ceil(len(items) / _SHARED_TESTS), _MOST_FEATURES)
    size = 1 if len(items) <= _OWN_TESTS else shared
    return (items[start : start + size] for start in range(0, len(items), size))


def _query(features: Sequence[_Probed], dialect: Dialect) -> str:
    """Jinja for `feature, stored_as, probe, output_kind, expected, actual` of each mismatch."""

    def as_text(sql: str) -> str:
        return template(dialect.cast(sql, dialect.types["text"]))

    outputs = [output for probed in features for output in probed.outputs]
    with_nulls = {output.kind.name for output in outputs if output.may_be_null}
    has_values = any(output.kind.name == VALUE.name for output in outputs)
    tests = {
        kind.name: sql_differs(kind.name, kind.sql_type, dialect, kind.name in with_nulls)
        for kind in STORED_KINDS
        if has_values or kind is not VALUE
    }
    differs = ",\n".join(f'"{name}": {quoted(test)}' for name, test in tests.items())
    return render_dbt(
        "parity.sql.jinja",
        features=features,
        differs=run_on(differs).split("\n"),
        kind=as_text(f"'{slot('kind')}'"),
        expected=as_text(f"expected_{slot('kind')}"),
        actual=as_text(f"actual_{slot('kind')}"),
        storage=as_text("'" + slot('storage ~ (", joined" if joined else "")') + "'"),
        bin_id=f"{SOURCE}.{_ID}",
        source=SOURCE,
    )


def _probed(item: DbtFeature, dialect: Dialect) -> _Probed:
    feature, text = item.feature, dialect.types["text"]
    kinds = [kind for kind in STORED_KINDS if not why_not(feature, kind, dialect)]
    batches = probe_rows(feature, dialect, most=CATEGORIES)
    probes = [(batch.storage, _probe_source(feature, batch.rows, dialect)) for batch in batches]
    outputs = feature.outputs([kind.name for kind in kinds])
    expected = _expected(feature, outputs, dialect)

    room = dialect.limits.statement_bytes * _SHARE_OF_STATEMENT
    case = math.inf
    if not too_large(feature.rule, dialect):
        results = {bin_id: f"value_of_{bin_id}" for bin_id in feature.rule.keys}
        case = len(macro_case(feature, results, dialect))
    cases = case * len(kinds) * len(probes)
    only_joined = item.has_dimension and cases > room
    if only_joined:
        ways = [True]
    elif item.has_dimension:
        ways = [False, True]
    else:
        ways = [False]
    constants = len(expected) + len(ways) * sum(len(rows) for _, rows in probes)

    label = dialect.cast(f"{SOURCE}.x", text) if _shows_itself(feature) else f"{SOURCE}.{_LABEL}"
    return _Probed(
        name=quoted(dialect.cast(literals.text(feature.name, dialect), text)),
        macro=item.names.qualified(item.macro),
        join=item.names.qualified(item.join_macro) if item.dimension else "none",
        column=quoted(f"{SOURCE}.x") if isinstance(feature.input, str) else "none",
        label=quoted(label),
        kinds=quoted(" ".join(kind.name for kind in kinds)),
        ways=json.dumps(ways),
        expected=quoted(expected),
        probes=[(storage, quoted(rows)) for storage, rows in probes],
        size=constants + (0 if only_joined else int(cases)),
        outputs=outputs,
    )


def _shows_itself(feature: Feature) -> bool:
    """Whether a probe is one value that every engine can cast to text."""
    return isinstance(feature.input, str) and feature.type != "boolean"


def _probe_source(feature: Feature, rows: pa.Table, dialect: Dialect) -> str:
    """A relation of probes, each with the id of the bin that Python gives it."""
    if isinstance(feature.input, str) and feature.type == "text":
        rows = _fewer_near_misses(feature, rows)
    [ids] = python_answers(feature, feature.outputs(), rows)
    relation = ProbeRelation(dialect)
    relation.add_probes(rows.rename_columns(list(probe_names(feature, rows, dialect).values())))
    relation.add(_ID, pa.int32(), ids.tolist())
    if not _shows_itself(feature):
        relation.add_labels(_LABEL, probe_labels(rows))
    return run_on(relation.sql())


def _fewer_near_misses(feature: Feature, rows: pa.Table) -> pa.Table:
    """The probes that are categories, and of the others the first and the last few."""
    others = [i for i, text in enumerate(rows[0].to_pylist()) if text not in feature.listed]
    dropped = set(others[_NEAR_MISSES:-5])  # the last are the empty text, NULL and the like
    return rows.take([place for place in range(len(rows)) if place not in dropped])


def _expected(feature: Feature, outputs: Sequence[Output], dialect: Dialect) -> str:
    """A relation with one row for each bin, which holds its value of each kind."""
    relation = ProbeRelation(dialect)
    for output in outputs:
        values = [output.by_id[feature_bin.id] for feature_bin in feature.bins]
        relation.add_answers(f"expected_{output.kind.name}", output.kind.sql_type, values)
    return run_on(relation.sql())
