"""The module of `--emit python`, against answers in plain Python, and `check` on it."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bin2sql import Feature, Spec, check, generate
from bin2sql.export.python import expression_code
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.expressions.expression import parse_expression
from bin2sql.spec.outputs import BIN_KINDS
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.templating import render
from tests.expressions import EVERY_FUNCTION, TYPES, plain, random_expressions, random_rows
from tests.spec.cards import CARD_VALUES, with_card
from tests.sql import computed
from tests.sql.scored import SHARED_CODES, TURNED, computed_card, wide_card, wide_rows, wrong_totals
from tests.sql.specs import STORAGES, awkward_spec, probe_table, spec_of, wrong_answers


def scorer(spec, values=()):
    module = {}
    exec(generate(spec, emit="python", value=values), module)
    return module["score"]


def scored(score, rows):
    return pa.Table.from_pylist([{"n": row["n"], **score(row)} for row in rows.to_pylist()])


def test_awkward_features_get_exact_answers():
    spec = awkward_spec(DUCKDB)
    score = scorer(spec, BIN_KINDS)
    for storage in STORAGES:
        rows = probe_table(spec, DUCKDB, storage)
        assert wrong_answers(spec, BIN_KINDS, rows, scored(score, rows)) == []


@pytest.mark.parametrize("options", [{}, TURNED])
def test_a_card_of_expressions_and_crosses_gets_exact_totals(options):
    spec, rows = computed_card(**options), computed.rows(200)
    assert wrong_totals(spec, rows, scored(scorer(spec, ["id", *CARD_VALUES]), rows)) == []


@pytest.mark.parametrize("spec", SHARED_CODES.values(), ids=SHARED_CODES)
def test_reasons_that_share_a_code_add_up(spec):
    rows = wide_rows(spec, 100)
    answers = scored(scorer(spec), rows)
    assert answers.column_names[1:5] == ["score", "probability", "band", "reason_1"]
    assert wrong_totals(spec, rows, answers) == []


def test_expressions_have_the_values_that_duckdb_gives():
    module = {}
    exec(
        "import math, operator, unicodedata\nfrom datetime import *\nfrom decimal import Decimal\n"
        "from numbers import *\n" + render("python/helpers.py.txt"),
        module,
    )
    rows = random_rows(count=60)
    records = rows.to_pylist()
    for text in [*EVERY_FUNCTION, *(sample.text for sample in random_expressions(0, 80))]:
        expression = parse_expression(text, TYPES)
        compute = eval(f"lambda record: {expression_code(expression.root)}", module)
        expected = evaluate(expression, {name: rows[name] for name in TYPES}).to_pylist()
        assert [plain(compute(record)) for record in records] == list(map(plain, expected)), text


def test_names_and_labels_stay_text():
    texts = ['"""', "\\", "a\nimport os", "a b", "a_b", "1", "class", "score", "\u202e#", "{x}"]
    features = [Feature(text, "text", groups=[[text]], labels=[text]) for text in texts]
    cross = Feature("both", cross=[features[0], features[2]])
    score = scorer(Spec.of([*features, cross]), "label")
    labels = list(score({text: text for text in texts}).values())
    assert labels == [*texts, '""" """ & a\nimport os a\nimport os']


EDGES = Spec.of(
    [
        Feature("x", "number", cuts=[0.7]),
        Feature("big", "integer", cuts=[2**53 + 1]),
        Feature("city", "text", groups=[["7"]]),
        Feature("day", "date", cuts=["2024-03-01"], closed="right"),
        Feature("at", "timestamptz", cuts=["2024-03-01 00:00Z"]),
    ]
)


@pytest.mark.parametrize(
    ("column", "value", "bin_id"),
    [
        ("x", np.float32(0.7), 0),
        ("x", Decimal("0.7"), 1),
        ("x", np.nan, -3),
        ("big", np.float64(2**53), 0),
        ("big", np.int64(2**53 + 1), 1),
        ("day", pd.Timestamp("2024-03-01 00:00:00.000000001"), 0),
        ("day", pd.NaT, -3),
        ("at", datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=1))), 0),
    ],
)
def test_values_of_other_libraries_are_binned_exactly(column, value, bin_id):
    assert (
        scorer(EDGES)(dict.fromkeys(EDGES.features) | {column: value})[f"{column}_group"] == bin_id
    )


def test_a_record_that_would_be_misread_is_an_error():
    score, blank = scorer(EDGES), dict.fromkeys(EDGES.features)
    zoned = datetime(2024, 1, 1, tzinfo=UTC)
    for column, value in [("x", "1"), ("city", 7), ("day", zoned), ("at", date(2024, 1, 1))]:
        with pytest.raises(TypeError, match=f"'{column}' must"):
            score(blank | {column: value})
    with pytest.raises(KeyError, match="city"):
        score({name: None for name in blank if name != "city"})


def test_the_saved_module_runs_on_the_standard_library_alone(cli):
    with_card(spec_of(Feature("größe", "number", cuts=[2]))).save()
    cli("generate", "--emit", "python", "--value", "label", "-o", "card.py")
    program = "import runpy; print(*runpy.run_path('card.py')['score']({'größe': 3}).values())"
    ran = subprocess.run([sys.executable, "-IS", "-c", program], capture_output=True, text=True)
    assert ran.stdout == "[2, inf)\n", ran.stderr


def test_check_proves_the_fresh_module_on_probes_and_rows():
    result = check(computed_card(["burden", "grid"]), data=computed.rows(50), emit="python")
    assert result.ok and "and 50 rows, for the Python module" in str(result)
    assert all(tried.probes for tried in result.features.values())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("value < 1.5", "value <= 1.5", "1.5"),
        ("total < 560", "total < 561", "band"),
        (
            "    if value < 0.5:",
            "    if value == 42:\n        return 0, 'x0'\n    if value < 0.5:",
            "",
        ),
        ("BASE + sum", "BASIS + sum", "NameError"),
    ],
)
def test_check_finds_an_edit_to_a_saved_module(cli, old, new, said):
    wide_card(3).save()
    cli("generate", "--emit", "python", "-o", "card.py")
    text = Path("card.py").read_text()
    Path("card.py").write_text(text + "# Reviewed.\n")
    assert "OK: 0 mismatches" in cli("check", "--python", "card.py").stdout
    Path("card.py").write_text(text.replace(old, new))
    printed = cli("check", "--python", "card.py", status=1).stdout
    assert "is not what the spec gives" in printed and said in printed


def test_check_runs_no_file_that_generate_did_not_write(cli):
    wide_card(1).save()
    Path("other.py").write_text("open('ran', 'w')")
    assert "is not a module that" in cli("check", "--python", "other.py", status=2).stderr
    assert not Path("ran").exists()
    assert "runs no SQL" in cli("check", "--emit", "python", "--dialect", "hive", status=2).stderr
