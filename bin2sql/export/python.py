"""`--emit python`: one module, which needs only the standard library, that scores a record.

Users' text reaches the module only through `_literal`, and their names only through `safe_name`.
"""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from importlib.resources import files

from bin2sql.export.one_record import branches, record_values
from bin2sql.spec.binning import Binning
from bin2sql.spec.expressions.terms import DATE_PARTS, Term
from bin2sql.spec.feature import Combination, Feature
from bin2sql.spec.outputs import ID, ONE_HOT, ById, Output
from bin2sql.spec.plan import Plan, Step
from bin2sql.spec.records import OutputRecord
from bin2sql.spec.rules import Grid
from bin2sql.spec.score_columns import (
    HALF,
    MAX_LOG_ODDS,
    MILLION,
    REASON_COUNT,
    REASONS,
    SCORE,
    Scoring,
    Total,
    band_cuts,
)
from bin2sql.spec.values import ValueType, as_datetime
from bin2sql.sql.layout import filled, indent
from bin2sql.sql.names import safe_name
from bin2sql.templating import render as render_template

_DOCSTRING = '"""Call `score(record)`. This module needs only the standard library."""'
_SHORT_LIST = 70  # characters, up to which a list stays on its line
_READERS: dict[ValueType, str] = {
    "number": "read_number(record, {})",
    "integer": "read_integer(record, {})",
    "text": "read_text(record, {})",
    "boolean": "read_boolean(record, {})",
    "date": "read_time(record, {})",
    "timestamp": "read_time(record, {})",
    "timestamptz": "read_time(record, {}, has_zone=True)",
}
# The functions of an expression that give None if any argument is None.
_STRICT = {
    "+": "operator.add",
    "-": "operator.sub",
    "*": "operator.mul",
    "/": "divide",
    "=": "operator.eq",
    "<>": "operator.ne",
    "<": "operator.lt",
    "<=": "operator.le",
    ">": "operator.gt",
    ">=": "operator.ge",
    "negate": "operator.neg",
    "not": "operator.not_",
    "date_diff": "days_between",
    **{part: f'date_part, "{part}"' for part in DATE_PARTS},
    **{name: name for name in ("abs", "floor", "trim", "lower", "upper", "substring")},
}
# The others have a helper of their own name, but for these.
_RENAMED = {"and": "all_true", "or": "any_true", "in": "among", "is null": "is_null"}
_MODULES = ("math", "operator", "unicodedata")
_IMPORTED = {
    "datetime": ("date", "datetime", "time", "timezone"),
    "decimal": ("Decimal",),
    "numbers": ("Integral", "Real"),
}


def render(spec: Binning, options: OutputRecord) -> str:
    return module_text(spec, options.value)


def module_text(spec: Binning, value: str | Iterable[str]) -> str:
    """The module whose `score` gives these values of the spec."""
    values = record_values(spec, value)
    plan = spec.plan(values)
    names = _identifiers(step.feature.name for step in plan)
    lookups, definitions, outputs = [], [], []
    for step in plan:
        name, fields = names[step.feature.name], _fields(step, plan.scoring)
        lookups.append(f"{', '.join(f'{name}_{key}' for key in fields)} = {name}_bin(record)")
        definitions += _feature_functions(step.feature, name, fields)
        outputs += [(_literal(output.name), _output(output, name)) for output in step.outputs]
    body = render_template(
        "python/module.py.jinja",
        values=_listed(map(_literal, values)),
        lookups=lookups,
        definitions=definitions,
        outputs=outputs + [(_literal(total.name), _total(total)) for total in plan.totals],
        scoring=plan.scoring,
        totals=[total.kind.name for total in plan.totals],
        **_card_variables(plan, names),
    )
    return _with_helpers(body.rstrip())


def _identifiers(features: Iterable[str]) -> dict[str, str]:
    """For each feature, a distinct start for the names of its function and its variables."""
    by_identifier: dict[str, str] = {}
    for feature in features:
        identifier = safe_name(feature)
        if not identifier[0].isalpha():
            identifier = f"feature_{identifier}"
        while identifier in by_identifier:
            identifier += "_2"
        by_identifier[identifier] = feature
    return {feature: identifier for identifier, feature in by_identifier.items()}


def _fields(step: Step, scoring: Scoring | None) -> dict[str, ById]:
    """What a feature's function returns for each id: its outputs, and what the totals need."""
    feature, fields = step.feature, {}
    for output in step.outputs:
        stored = feature.outputs(ID.name)[0] if output.kind is ONE_HOT else output
        fields[stored.kind.name] = stored.by_id
    if scoring and feature.points:
        fields["points"] = feature.points.by_id
        if REASONS in scoring.kinds:
            fields["reason"] = scoring.codes[feature.name]
    return fields


def _output(output: Output, name: str) -> str:
    if output.kind is not ONE_HOT:
        return f"{name}_{output.kind.name}"
    hot = next(bin_id for bin_id, flag in output.by_id.items() if flag)
    return f"int({name}_id == {hot})"


def _total(total: Total) -> str:
    if total.kind is REASONS:
        return f"reasons[{total.place}]"
    return "total" if total.kind is SCORE else f"{total.kind.name}(total)"


def _card_variables(plan: Plan, names: Mapping[str, str]) -> dict[str, object]:
    """What the template needs for a scorecard's totals."""
    if (scoring := plan.scoring) is None:
        return {}
    card, codes, shortfalls = scoring.card, [], []
    if REASONS in scoring.kinds:
        codes = [reason.code for reason in scoring.reasons]
        for feature, baseline in scoring.baselines.items():
            points = f"{names[feature]}_points"
            shortfall = f"{points} - {baseline}" if card.reverse else f"{baseline} - {points}"
            shortfalls.append(f"shortfalls[{names[feature]}_reason] += {shortfall}")
    bands = card.bands.bins[: card.bands.size] if card.bands else ()
    return {
        "card": card,
        "points": _listed(f"{names[feature.name]}_points" for feature in scoring.features),
        "codes": _listed(map(_literal, codes)),
        "shortfalls": shortfalls,
        "reason_count": REASON_COUNT,
        "band_cuts": band_cuts(card),
        "bands": [_literal(band.label) for band in bands],
        "max_log_odds": MAX_LOG_ODDS,
        "million": int(MILLION),
        "half": HALF,
    }


def _feature_functions(feature: Feature, name: str, fields: Mapping[str, ById]) -> list[str]:
    """The function that gives the `fields` of a record's bin, and any that it calls."""

    def result(bin_id: int) -> str:
        return ", ".join(_literal(by_id[bin_id]) for by_id in fields.values())

    *others, last = fields
    about = f"Return the bin's {', '.join(others)}{' and ' if others else ''}{last}."
    if not isinstance(feature.rule, Grid):
        return [_function(f"{name}_bin", about, _ladder(feature, result))]
    labels = {item.id: item.label for item in feature.bins}
    rows = [
        f"{ids}: {f'({result(bin_id)})' if others else result(bin_id)},"
        f"  # {_literal(labels[bin_id])[1:-1]}"
        for ids, bin_id in feature.rule.by_combination.items()
    ]
    table = f"{name.upper()}_BINS"
    axes = {f"{name}_axis_{place}": axis for place, axis in enumerate(feature.cross, 1)}
    lookup = f"return {table}[{', '.join(f'{axis}(record)' for axis in axes)}]"
    return [
        _function(f"{name}_bin", about, [lookup]),
        f"{table} = {{  # by the id on each axis\n" + indent("\n".join(rows), 4) + "\n}",
        *(
            _function(function, "Return the id on this axis.", _ladder(axis, str))
            for function, axis in axes.items()
        ),
    ]


def _function(name: str, about: str, lines: Sequence[str]) -> str:
    return f"def {name}(record):\n" + indent("\n".join([f'"""{about}"""', *lines]), 4)


def _ladder(feature: Feature, result: Callable[[int], str]) -> list[str]:
    """The statements that read an input and return the `result` for its id."""
    source = feature.input
    assert not isinstance(source, Combination)
    if isinstance(source, str):
        lines = [f"value = {_READERS[feature.rule.type].format(_literal(source))}"]
    else:
        code = expression_code(source.root)
        lines = [f"# {_literal(' '.join(source.text.split()))[1:-1]}", f"value = {code}"]
    *tested, last = branches(feature.rule)
    for branch in tested:
        if branch.is_missing:
            test = "is None"
        elif branch.high:
            test = f"{'<' if branch.high.closed == 'left' else '<='} {_literal(branch.high.cut)}"
        else:
            test = f"in {_listed(map(_literal, branch.values), '{}')}"
        lines += [f"if value {test}:", f"    return {result(branch.id)}"]
    note = "  # unseen" if feature.cuts is None else ""
    return [*lines, f"return {result(last.id)}{note}"]


def expression_code(root: Term) -> str:
    """Python for an expression's value in `record`."""
    return f"call(within_bigint, {_term(root)})" if root.type == "integer" else _term(root)


def _term(term: Term) -> str:
    assert term.type is not None
    if term.name == "column":
        return _READERS[term.type].format(_literal(term.value))
    if term.name == "literal":
        return _literal(term.value)
    name, arguments = term.name, list(map(_term, term.arguments))
    if name == "case":
        pairs = zip(arguments[:-1:2], arguments[1::2], strict=True)
        choices = "".join(f"{result} if {test} else " for test, result in pairs)
        return f"({choices}{arguments[-1]})"
    if name == "left":
        name, arguments = "substring", [arguments[0], "1", arguments[1]]
    if name in _STRICT:
        return f"call({_STRICT[name]}, {', '.join(arguments)})"
    return f"{_RENAMED.get(name, name)}({', '.join(arguments)})"


def _literal(value: object) -> str:
    """A value as Python, on one line. A date is its midnight, as `read_time` gives it."""
    if isinstance(value, date):
        moment = as_datetime(value)
        spelled = repr(moment.replace(tzinfo=None, fold=0)).removeprefix("datetime.")
        return f"{spelled[:-1]}, tzinfo=timezone.utc)" if moment.tzinfo else spelled
    if isinstance(value, str) and '"' not in value:
        return f'"{repr(value)[1:-1]}"'
    return repr(value) if isinstance(value, str) else str(value)


def _listed(items: Iterable[str], brackets: str = "[]") -> str:
    lines = filled(items)
    if len(lines) > _SHORT_LIST:
        lines = f"\n{indent(lines, 4)},\n"
    return brackets[0] + lines + brackets[1]


def _with_helpers(body: str) -> str:
    """The whole module: the body, the helpers that it calls, and the imports for both."""
    source = (files("bin2sql") / "templates/python/helpers.py.txt").read_text()
    used = _names_in(body)
    helpers: list[str] = []
    for helper in reversed(source.strip().split("\n\n\n")):  # each calls only earlier ones
        if helper.removeprefix("def ").partition("(")[0] in used:
            helpers.insert(0, helper)
            used |= _names_in(helper)
    imports = [f"import {module}" for module in _MODULES if module in used]
    for module, members in _IMPORTED.items():
        if wanted := [member for member in members if member in used]:
            imports.append(f"from {module} import {', '.join(wanted)}")
    top = filter(None, (_DOCSTRING, "\n".join(imports), body))
    return "\n\n\n".join(["\n\n".join(top), *helpers]) + "\n"


def _names_in(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
