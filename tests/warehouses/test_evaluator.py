"""PMML against the 4.4 schema, and on JPMML-Evaluator, which shares no code with bin2sql."""

import os
import re
from dataclasses import replace
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import jpmml_evaluator
import pytest
from jpmml_evaluator.py4j import Py4JBackend
from lxml import etree
from py4j.java_gateway import JavaGateway

from bin2sql import Feature, generate
from bin2sql.export.one_record import record_values
from bin2sql.parity.python_module import expected_outputs, record_probes, whole_records
from bin2sql.spec.scorecard import score_bands
from tests.awkward import STRINGS
from tests.spec.cards import with_card
from tests.sql import computed
from tests.sql.scored import CODES, LABELS, SHARED_CODES, TURNED, wide_card
from tests.sql.specs import HARD_DOUBLES, spec_of

JARS = sorted(Path(jpmml_evaluator.__file__).parent.glob("*/*.jar"))
MARKUP = ['<a b="c">&amp;]]>', "<!-- x -->", '\\" "', "tab\tand\r\nbreaks", "\x85\u2028", "NaN"]
TEXTS = [text for text in STRINGS if not re.search("[\0-\b\v\f\x0e-\x1f]", text)] + MARKUP
AWKWARD = spec_of(
    Feature('<a b="c">', "number", cuts=HARD_DOUBLES, special=[[-9], [-8, -7.5]]),
    Feature("signs", "number", cuts=[0, 0, 5], closed=["left", "right", "right"]),
    Feature("zero", "number", cuts=[], special=[[0]], merge={"missing": -4}),
    Feature("whole", "integer", cuts=[6, 2**53 - 1], closed="right"),
    Feature("code", "integer", groups=[[0, 1], [3]], rare=[5], merge={"unseen": -1}),
    Feature(
        "距离", "text", groups=[TEXTS[0::4], TEXTS[1::4]], rare=TEXTS[2::4], special=[TEXTS[3::4]]
    ),
    Feature("flag", "boolean", groups=[[True], [False]]),
    Feature("day", "date", cuts=["2024-02-29", "2024-12-31"], special=[["1900-01-01"]]),
    Feature("sum", "number", cuts=[-1, 0.3], sql="coalesce(-a * 2 + abs(b), b - a, 0.5)"),
    *(computed.SPEC.feature(name) for name in ("burden", "grid", "joined", "three")),
)


def awkward_card(**options):
    spec = with_card(AWKWARD, codes=CODES | {"signs": MARKUP[0], "day": MARKUP[3]}, **options)
    bands = score_bands(spec.scorecard.bands.cuts, LABELS)
    return replace(spec, scorecard=replace(spec.scorecard, bands=bands), name="risk")


CARDS = {
    "awkward": (awkward_card(), ()),
    "reversed": (awkward_card(**TURNED), ()),
    "no reasons": (wide_card(3, spread=2000), ["probability"]),
    **{name: (SHARED_CODES[name], ()) for name in ("some", "all", "unshared")},
}


@pytest.fixture(scope="module")
def backend():
    gateway = JavaGateway.launch_gateway(
        classpath=os.pathsep.join(map(str, JARS)),
        javaopts=["-XX:TieredStopAtLevel=1"],
        die_on_exit=True,
    )
    yield Py4JBackend(gateway)
    gateway.shutdown()


@pytest.fixture(scope="module")
def schema():
    [jar] = [path for path in JARS if re.fullmatch(r"pmml-model-[\d.]+\.jar", path.name)]
    with ZipFile(jar) as archive:
        document = etree.fromstring(archive.read("pmml.xsd"))
    assert document.get("targetNamespace") == "http://www.dmg.org/PMML-4_4"
    return etree.XMLSchema(document)


@pytest.mark.parametrize(("spec", "values"), CARDS.values(), ids=CARDS)
def test_pmml_is_valid_and_gives_our_totals_on_every_probe(backend, schema, spec, values):
    document = generate(spec, emit="pmml", value=values).encode()
    schema.assertValid(etree.fromstring(document))
    evaluator = jpmml_evaluator.make_evaluator(document, backend)
    plan, wrong, tried = spec.plan(["score", *record_values(spec, values)]), [], 0
    for _, storage, probes in record_probes(plan):
        if "timestamp" in storage:  # PMML's `date` has no time of day
            continue
        rows = whole_records(plan, probes)
        cells = [[_plain(value) for value in column.to_pylist()] for column in rows.columns]
        arguments = {"columns": rows.column_names, "data": cells}
        results = jpmml_evaluator.PythonEvaluatorUtil.evaluateAll(
            backend, evaluator.javaEvaluator, arguments, None, 1
        )
        assert not results["errors"], set(results["errors"])
        by_name = dict(zip(results["columns"], results["data"], strict=True))
        for name, expected in expected_outputs(plan, rows).items():
            answers = zip(probes.to_pylist(), expected.tolist(), by_name[name], strict=True)
            wrong += [(name, *answer) for answer in answers if answer[1] != answer[2]]
        tried += len(rows)
    assert tried > 100 and wrong == []


def _plain(value):
    """A value in a form that reaches Java as it is."""
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, bool | str | None) else float(value)
