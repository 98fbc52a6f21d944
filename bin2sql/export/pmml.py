"""`--emit pmml`: a spec's scorecard as a PMML 4.4 Scorecard.

An evaluator gives a Characteristic the points of its first Attribute whose predicate is true.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from decimal import Decimal
from itertools import product
from typing import Any
from xml.etree.ElementTree import Comment, Element, indent, tostring

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.export.one_record import Branch, branches, record_values
from bin2sql.masking import printable
from bin2sql.spec.binning import Binning
from bin2sql.spec.expressions.terms import ARITHMETIC, Term
from bin2sql.spec.feature import Combination, Feature
from bin2sql.spec.records import OutputRecord
from bin2sql.spec.rules import Grid
from bin2sql.spec.score_columns import (
    BAND,
    HALF,
    MAX_LOG_ODDS,
    MILLION,
    PROBABILITY,
    REASONS,
    SCORE,
    TOTAL_KINDS,
    Scoring,
    Total,
)
from bin2sql.spec.scorecard import Scaling
from bin2sql.spec.values import NUMERIC, Value, ValueType, spell
from bin2sql.wording import flag

_TARGET = "bin2sql_total"
# Integers are doubles, so that a column with fractions is binned as everywhere else.
_DATA_TYPES: dict[ValueType, str] = {
    "number": "double",
    "integer": "double",
    "text": "string",
    "boolean": "boolean",
    "date": "date",
}
_NUMBER = {"optype": "continuous", "dataType": "double"}
_TEXT = {"optype": "categorical", "dataType": "string"}
_DOUBLE_EXACT = 2**53
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PLAIN = re.compile(r"\w+([ ./-]\w+)*", re.ASCII)  # text that every evaluator reads from an Array
_ON_BASELINES = (
    " The fraction in a baselineScore only settles ties: reasons with equal shortfalls keep the "
    "card's order, and one with no shortfall is not given. "
)


def render(spec: Binning, options: OutputRecord) -> str:
    spec.require_scorecard()
    values = record_values(spec, options.value)
    if others := [name for name in values if name not in TOTAL_KINDS]:
        raise _refusal(f"give {listing(others)}, as a Scorecard has only its totals")
    scoring = spec.plan([SCORE.name, *values]).scoring
    assert scoring is not None
    columns = Binning.of(scoring.features).column_types
    for name, kind in columns.items():
        if kind not in _DATA_TYPES:
            raise _refusal(f"compare the {kind} column {name!r} to the microsecond")
    root = _element(
        "PMML",
        _element("Header", _element("Application", name="bin2sql")),
        _element(
            "DataDictionary",
            *(_data_field(name, kind) for name, kind in columns.items()),
            _element("DataField", name=_TARGET, **_NUMBER),
        ),
        _scorecard(scoring, columns, spec.name),
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(root)
    lines = tostring(root, encoding="unicode").split("\n")
    return "".join(f"{_with_references(line)}\n" for line in lines)


def _refusal(what: str) -> Bin2SqlError:
    return Bin2SqlError(f"PMML cannot {what}. Use `{flag('--emit', 'python')}`.")


def _element(tag: str, /, *children: Element, text: Value = "", **attributes: Value) -> Element:
    element = Element(tag, {key: spell(value) for key, value in attributes.items()})
    for value in element.attrib.values():
        if character := _NOT_XML.search(value):
            raise _refusal(f"hold the character {character[0]!r} in {value!r}, as it is XML")
    element.extend(children)
    element.text = spell(text) or None
    return element


def _with_references(line: str) -> str:
    """A line of XML in which a reviewer can see every character."""
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else f"&#{ord(char)};" for char in line)


def _data_field(name: str, kind: ValueType) -> Element:
    optype = "categorical" if kind in ("text", "boolean") else "continuous"
    field = _element("DataField", name=name, optype=optype, dataType=_DATA_TYPES[kind])
    if kind in NUMERIC:
        field.append(_element("Value", value="NaN", property="missing"))
    return field


def _scorecard(scoring: Scoring, columns: Iterable[str], name: str | None) -> Element:
    card, has_reasons = scoring.card, REASONS in scoring.kinds
    derived: list[Element] = []
    characteristics = {f.name: _characteristic(f, scoring, derived) for f in scoring.features}
    model = _element(
        "Scorecard",
        _element(
            "MiningSchema",
            *(_element("MiningField", name=column) for column in columns),
            _element("MiningField", name=_TARGET, usageType="target"),
        ),
        _element("Output", *(_output_field(total, scoring) for total in scoring.totals)),
        modelName=name or "scorecard",
        functionName="regression",
        initialScore=card.base,
        useReasonCodes=has_reasons,
        reasonCodeAlgorithm="pointsAbove" if card.reverse else "pointsBelow",
    )
    if derived:
        model.append(_element("LocalTransformations", *derived))
    listed = _element("Characteristics", *characteristics.values())
    if has_reasons:
        listed.extend(_set_baselines(characteristics, scoring))
        model.append(Comment(_ON_BASELINES))
    model.append(listed)
    return model


def _set_baselines(characteristics: Mapping[str, Element], scoring: Scoring) -> list[Element]:
    """Give each characteristic its baseline, and return any others that the reasons need.

    Evaluators differ on tied reasons and on a shortfall of 0. So each code's shortfall is made
    smaller by a fraction of a point, which grows with the code's place. The fraction goes into the
    baseline of a feature whose bins all have that code, or else into a characteristic of 0 points.
    """
    baselines = {name: Decimal(baseline) for name, baseline in scoring.baselines.items()}
    step = Decimal(1).scaleb(-len(str(len(scoring.reasons))) - 1)
    extra = []
    for place, reason in enumerate(scoring.reasons, 1):
        fraction = scoring.card.risks(step * place)
        host = next((name for name in reason.points if not scoring.has_several_codes(name)), None)
        if host is not None:
            baselines[host] += fraction
            continue
        always = _element("Attribute", _element("True"), partialScore=0)
        keys = {"name": f"order of {reason.code}", "baselineScore": f"{fraction:f}"}
        extra.append(_element("Characteristic", always, reasonCode=reason.code, **keys))
    for name, baseline in baselines.items():
        characteristics[name].set("baselineScore", f"{baseline:f}")
    return extra


def _characteristic(feature: Feature, scoring: Scoring, derived: list[Element]) -> Element:
    """A feature's attributes. The fields of any expression are added to `derived`."""
    assert feature.points is not None
    labels = {item.id: item.label for item in feature.bins}
    codes, has_several_codes = scoring.codes[feature.name], scoring.has_several_codes(feature.name)
    fields = [_field(part, feature.name, derived) for part in feature.parts]
    attributes = []
    # In this order, a cross's first true attribute has the first true test of each axis.
    for tests in product(*(branches(part.rule) for part in feature.parts)):
        ids = tuple(test.id for test in tests)
        bin_id = feature.rule.by_combination[ids] if isinstance(feature.rule, Grid) else ids[0]
        attribute = _element(
            "Attribute",
            _element("Extension", name="label", value=printable(labels[bin_id])),
            _compound("and", list(map(_predicate, fields, tests))),
            partialScore=feature.points.by_id[bin_id],
            **({"reasonCode": codes[bin_id]} if has_several_codes else {}),
        )
        attributes.append(attribute)
    shared_code = {} if has_several_codes else {"reasonCode": next(iter(codes.values()))}
    return _element("Characteristic", *attributes, name=feature.name, **shared_code)


def _field(part: Feature, owner: str, derived: list[Element]) -> str:
    """The name of the field that a feature, or an axis of the `owner`, bins."""
    rule, source = part.rule, part.input
    numbers: list[Any] = [*(part.cuts or ()), *rule.listed]
    if rule.type == "integer" and any(abs(number) >= _DOUBLE_EXACT for number in numbers):
        raise _refusal(f"tell apart the integers of {owner!r} from 2**53 up")
    if isinstance(source, str):
        return source
    assert not isinstance(source, Combination)
    if source.type != "number":
        raise _refusal(f"work out the expression of {owner!r}, as it gives {source.type} values")
    return _derived_field(source.root, owner, derived)


def _predicate(field: str, test: Branch) -> Element:
    def simple(operator: str, **value: Value) -> Element:
        return _element("SimplePredicate", field=field, operator=operator, **value)

    if test.is_missing:
        return simple("isMissing")
    if test.values:
        plain = [v for v in test.values if isinstance(v, str) and _PLAIN.fullmatch(v)]
        in_array = dict.fromkeys(plain if len(plain) > 1 else ())
        choices = [simple("equal", value=v) for v in test.values if v not in in_array]
        if in_array:
            array = _element("Array", type="string", text=" ".join(f'"{v}"' for v in in_array))
            choices.append(
                _element("SimpleSetPredicate", array, field=field, booleanOperator="isIn")
            )
        return _compound("or", choices)
    bounds = []
    if low := test.low:
        bounds.append(
            simple("greaterOrEqual" if low.closed == "left" else "greaterThan", value=low.cut)
        )
    if high := test.high:
        bounds.append(
            simple("lessThan" if high.closed == "left" else "lessOrEqual", value=high.cut)
        )
    return _compound("and", bounds or [simple("isNotMissing")])


def _compound(operator: str, predicates: Sequence[Element]) -> Element:
    if len(predicates) == 1:
        return predicates[0]
    return _element("CompoundPredicate", *predicates, booleanOperator=operator)


def _derived_field(term: Term, owner: str, derived: list[Element]) -> str:
    """Add a field for a term of an expression, after those for its parts, and return its name."""
    if term.name == "column":
        return str(term.value)
    if term.name not in (*ARITHMETIC, "negate", "abs", "coalesce"):
        part = "null" if term.is_null else term.name
        raise _refusal(f"work out `{part}` in the expression of {owner!r}")
    operands = [
        _constant(argument.value)
        if isinstance(argument.value, float)
        else _element("FieldRef", field=_derived_field(argument, owner, derived))
        for argument in term.arguments
    ]
    name, operation = f"bin2sql_term_{len(derived) + 1}", _operation(term.name, operands)
    derived.append(_element("DerivedField", operation, name=name, **_NUMBER))
    return name


def _operation(name: str, operands: Sequence[Element]) -> Element:
    """Arithmetic in which a missing operand, a division by zero or a NaN gives a missing value."""
    last = operands[-1]
    if name == "coalesce":
        for operand in reversed(operands[:-1]):
            last = _apply("if", _apply("isNotMissing", operand), operand, last)
        return last
    if name == "negate":
        return _apply("*", _constant(-1), last)
    operation = _apply(name, *operands, invalidValueTreatment="asMissing")
    if name == "/":
        operation = _apply(
            "if", _apply("greaterThan", _apply("abs", last), _constant(0)), operation
        )
    # JPMML-Evaluator stops at the `abs` of a missing value.
    return (
        _apply("if", _apply("isNotMissing", last), operation) if name in ("/", "abs") else operation
    )


def _apply(function: str, *arguments: Element, **attributes: Value) -> Element:
    # An element that stood in two places could be indented for only one of them.
    return _element("Apply", *map(deepcopy, arguments), function=function, **attributes)


def _constant(number: float) -> Element:
    return _element("Constant", dataType="double", text=number)


def _output_field(total: Total, scoring: Scoring) -> Element:
    card, score = scoring.card, scoring.totals[0].name
    number, text = ({"name": total.name, **types} for types in (_NUMBER, _TEXT))
    if total.kind is SCORE:
        return _element("OutputField", feature="predictedValue", **number)
    if total.kind is PROBABILITY:
        probability = _probability(card.require_scaling(), score)
        return _element("OutputField", probability, feature="transformedValue", **number)
    if total.kind is BAND and card.bands:
        return _element("OutputField", _band(card.bands, score), feature="transformedValue", **text)
    return _element("OutputField", feature="reasonCode", rank=total.place + 1, **text)


def _probability(scaling: Scaling, score: str) -> Element:
    """The probability at a score, by the same steps as in Python and SQL."""
    above = _apply("-", _element("FieldRef", field=score), _constant(scaling.offset))
    log_odds = _apply("/", above, _constant(scaling.factor))
    odds = _apply("exp", _apply("min", log_odds, _constant(MAX_LOG_ODDS)))
    exact = _apply("/", _constant(1), _apply("+", _constant(1), odds))
    millionths = _apply("+", _apply("*", exact, _constant(MILLION)), _constant(HALF))
    return _apply("/", _apply("floor", millionths), _constant(MILLION))


def _band(bands: Feature, score: str) -> Element:
    discretize = _element("Discretize", field=score)
    for test in branches(bands.rule):
        if not test.is_missing:
            margins = {"leftMargin": test.low, "rightMargin": test.high}
            cuts = {key: edge.cut for key, edge in margins.items() if edge}
            interval = _element("Interval", closure="closedOpen", **cuts)
            discretize.append(
                _element("DiscretizeBin", interval, binValue=bands.bins[test.id].label)
            )
    return discretize
