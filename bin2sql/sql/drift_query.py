"""One query for the PSI and state of each feature, and of the score, against the spec's counts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.spec import drift_limits as stability
from bin2sql.spec.baseline import Baseline, current_card, score_cuts, score_shares
from bin2sql.spec.binning import Binning
from bin2sql.spec.drift_limits import DriftOptions
from bin2sql.spec.expressions.expression import parse_expression
from bin2sql.spec.feature import Feature
from bin2sql.spec.fitted_outcomes import (
    NO_OUTCOMES,
    SAME_RATE,
    FittedOutcomes,
    calibrated_samples,
    feature_outcomes,
    score_outcomes,
)
from bin2sql.spec.measures import PSI_FLOOR, Shares
from bin2sql.spec.records import WATCH_PSI, Target
from bin2sql.spec.rules import MISSING, Groups, Intervals, special_id
from bin2sql.spec.score_columns import PROBABILITY
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.values import TEMPORAL, ValueType, significant
from bin2sql.sql import literals
from bin2sql.sql.conditions import operand
from bin2sql.sql.constant_rows import listed_rows, within_limit
from bin2sql.sql.count_queries import Field
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.expressions.translation import expression_sql
from bin2sql.sql.inputs import Staging
from bin2sql.sql.joins import Binner, Lookup, self_contained
from bin2sql.sql.layout import case, filled, indent
from bin2sql.sql.names import source_column
from bin2sql.sql.scorecard import of_score, score_sql
from bin2sql.sql.select import use_tables
from bin2sql.templating import render
from bin2sql.wording import flag

# Expressions over the date d. Each has the name's digits, but a week's is its Thursday, in days
# since 0001-01-01. That day's year is the week's.
_KEYS = {
    "day": "year(d) * 10000 + month(d) * 100 + day(d)",
    "week": "date_diff('day', DATE '1970-01-01', d) - isodow(d) + 719166",
    "month": "year(d) * 100 + month(d)",
    "quarter": "year(d) * 10 + floor((month(d) + 2) / 3)",
    "year": "year(d)",
}
# After the year's four digits: the text before each further part, and its digits.
_PARTS: dict[str, list[tuple[str, int]]] = {
    "day": [("-", 2), ("-", 2)],
    "week": [("-W", 2)],
    "month": [("-", 2)],
    "quarter": [("-Q", 1)],
    "year": [],
}


@dataclass(frozen=True)
class PeriodSql:
    """The SQL that groups rows by period, and that gives each period its name."""

    key: str  # what rows are grouped by, which the query calls period_key
    steps: dict[str, str]  # named values, each of which may read period_key and those before it
    name: str  # it reads period_key and the steps


def period_sql(column: str, kind: ValueType, every: str | None, dialect: Dialect) -> PeriodSql:
    """Periods as `bin2sql drift` names them, or with no `every` the column's own values."""
    values = source_column(column, dialect)
    if every is None:
        return PeriodSql(values, {}, "period_key")
    key = expression_sql(parse_expression(_KEYS[every], {"d": kind}), dialect, lambda _: values)
    if every == "week":
        steps, number = _week_steps(dialect), "year_week"
    else:
        steps, number = {}, "period_key"
    # A leading 1 keeps the zeros of a year before 1000.
    lead = literals.bigint(10 ** (4 + sum(length for _, length in _PARTS[every])), dialect)
    whole = dialect.cast(f"COALESCE({number}, 0) + {lead}", dialect.types["bigint"])
    steps["digits"] = dialect.cast(whole, dialect.types["text"])
    return PeriodSql(key, steps, _name(every, dialect))


def _week_steps(dialect: Dialect) -> dict[str, str]:
    """From a Thursday's number to its year times 100 plus its week."""

    def quotient(dividend: str, divisor: int) -> str:
        return dialect.counting.floor.format(f"({dividend}) / {literals.double(divisor, dialect)}")

    return {
        "centuries": quotient("4 * period_key + 3", 146_097),
        # With the leap days that centuries skip put back, every four years have 1,461 days.
        "julian_days": f"period_key + centuries - {quotient('centuries', 4)}",
        "past_years": quotient("4 * julian_days + 3", 1_461),
        "year_week": "100 * (past_years + 1) + 1 + "
        + quotient(f"julian_days - {quotient('1461 * past_years', 4)}", 7),
    }


def _name(every: str, dialect: Dialect) -> str:
    digits = partial(dialect.functions.substring.format, "digits")
    pieces, skipped = [], 1
    for mark, length in [("", 4), *_PARTS[every]]:
        if mark:
            pieces.append(literals.text(mark, dialect))
        pieces.append(digits(start=skipped + 1, skipped=skipped, length=length))
        skipped += length
    if len(pieces) > 1 and dialect.text.has_concat:
        return f"CONCAT({', '.join(pieces)})"
    return " || ".join(pieces)


_DIGITS = 13


@dataclass(frozen=True)
class _Subject:
    """What the query lists of a feature, or of the score."""

    name: str
    ids: Sequence[int]
    shares: Shares
    risks: Sequence[float]  # each bin's fitted rate or mean
    outcomes: FittedOutcomes | None


def drift_query(
    spec: Binning, dialect: Dialect, source: str, bins: Binner, options: DriftOptions
) -> str:
    """The query that measures drift in one pass over `source`, which is the text to follow FROM.

    Its columns are `feature, psi, row_count, chance_psi, state`. With the option `by`, the `period`
    comes after the feature. With `target`, the outcomes' columns come last.
    """
    baselines = [Baseline.of(feature) for feature in spec.features.values()]
    staging = Staging(dialect)
    lookups = [
        _ids(baseline, dialect, bins, staging, place) for place, baseline in enumerate(baselines, 1)
    ]
    subjects = [
        _Subject(b.feature.name, list(b.rows), b.shares, b.risks, feature_outcomes(b.feature))
        for b in baselines
    ]
    ids = [f"id_{place}" for place in range(1, len(baselines) + 1)]
    branches = filled((f"WHEN {place} THEN {sql}" for place, sql in enumerate(ids, 1)), "")
    deciles = without_psi = None
    risk, probability = "fitted_risk", dialect.cast("NULL", dialect.types["double"])
    if card := current_card(spec):
        place = len(subjects) + 1
        subjects.append(_score_subject(spec))
        points = [_points(baseline, sql) for baseline, sql in zip(baselines, ids, strict=True)]
        score = score_sql(card, [sql for sql in points if sql])
        branches += f"\nWHEN {place} THEN {indent(score).lstrip()}"
        deciles = indent(_decile(score_cuts(spec), place)).lstrip()
        without_psi = None if score_shares(spec) else place
        if spec.target.kind == "binary":
            score_risk = "found" if card.reverse else "-found"
            risk = f"CASE WHEN place = {place} THEN {score_risk} ELSE fitted_risk END"
        if card.scaling:
            tested = _tested_score(card, dialect)
            chance = indent(of_score(card, PROBABILITY, tested, dialect), 4).lstrip()
            probability = f"CASE WHEN place = {place} THEN {chance} END"

    period = None
    if options.by:
        known = spec.column_types.get(options.by)
        kind = known if known and known in TEMPORAL else "timestamp"
        period = period_sql(options.by, kind, options.every, dialect)
    items = [f"1 AS link, {period.key} AS period_key" if period else "1 AS link"]
    items += _role_items(spec, dialect, options)
    items += [f"{lookup.expressions[0]} AS id_{place}" for place, lookup in enumerate(lookups, 1)]
    max_psi, outcomes = options.max_psi, spec.target.kind if options.target else None
    sql = render(
        "sql/drift.sql.jinja",
        items=indent(",\n".join(items), 4),
        source=staging.relation(source),
        joins=[indent(join) for lookup in lookups for join in lookup.joins],
        fence=dialect.counting.fence.format("").strip(),
        ids=indent(branches, 4),
        deciles=deciles,
        without_psi=without_psi,
        period=period,
        repeats=bool(options.count),
        weighted=bool(options.weight),
        has_weight=options.has_weight,
        outcomes=outcomes,
        risk=risk,
        probability=probability,
        subjects=len(subjects),
        features=_subject_rows(subjects, dialect, with_ginis=outcomes == "binary"),
        counts=_bin_rows(subjects, dialect, with_risks=outcomes is not None),
        max_psi=max_psi if isinstance(max_psi, str) else literals.double(max_psi, dialect),
        watch_psi=WATCH_PSI,
        least_share=PSI_FLOOR,
        limits=stability,
        number=lambda value: literals.double(value, dialect),
        text=lambda value: literals.text(value, dialect),
        double=dialect.numbers.to_double.format,
        whole=lambda sql: dialect.cast(sql, dialect.types["bigint"]),
        ln=dialect.numbers.ln.format,
    )
    return within_limit(sql, dialect, use_tables())


def _tested_score(card: Scorecard, dialect: Dialect) -> str:
    """SQL for the score, less the shift of a calibrated card if these are its own rows."""
    rows, events, weight = (
        f"SUM({total}) OVER (PARTITION BY place)"
        for total in ("known_rows", "weight_1", "weight_0 + weight_1")
    )
    shift, margin, zero = _doubles([card.shift, SAME_RATE, 0], dialect)
    branches = [
        f"WHEN {rows} = {known}\n  AND ABS({events} - {_doubles([rate], dialect)[0]} * {weight})"
        f"\n  < {margin} * {weight} THEN {shift}"
        for known, rate in calibrated_samples(card)
    ]
    return f"found - COALESCE({case(branches)}, {zero})" if branches else "found"


def _score_subject(spec: Binning) -> _Subject:
    """Where the spec lacks the score's shares, equal ones stand in, and the query drops the PSI."""
    size = len(score_cuts(spec)) + 1
    shares = score_shares(spec) or Shares(np.ones(size), np.ones(size), size)
    return _Subject(stability.SCORE, range(size), shares, [0.0] * size, score_outcomes(spec))


def outcome_type(target: Target) -> ValueType | None:
    """The type that the query takes a target's column for, or None if it cannot judge by it."""
    if target.kind not in ("binary", "continuous"):
        return None
    if isinstance(target.positive, bool):
        return "boolean"
    return "text" if isinstance(target.positive, str) else "number"


def _role_items(spec: Binning, dialect: Dialect, options: DriftOptions) -> Iterator[str]:
    """Each row's count, weight and outcome, as far as the options name their columns."""

    def column(name: str, kind: ValueType = "number") -> Field:
        return Field(source_column(name, dialect), kind, dialect)

    if options.count:
        yield f"{column(options.count).position} AS repeats"
    if options.weight:
        weight, zero = column(options.weight), literals.double(0, dialect)
        yield f"CASE WHEN {weight.finite} > 0 THEN {weight.position} ELSE {zero} END AS row_weight"
    if not options.target:
        return
    if (kind := outcome_type(spec.target)) is None:
        cause = f"{spec.target.name!r} is multiclass" if spec.target.name else "the spec has none"
        raise Bin2SqlError(
            f"drift judges the outcomes of a binary or a continuous target, and {cause}. Leave "
            f"out {flag('--target')}."
        )
    outcome = column(options.target, kind)
    if spec.target.kind == "binary":
        is_event = outcome.equals(spec.target.positive)
        yield f"CASE WHEN {is_event} THEN 1 WHEN {outcome.present} THEN 0 END AS outcome"
    else:  # measured from a fitted mean, so that its squares stay accurate under a large offset
        first = next(iter(spec.features.values())).require_counted("counts")
        origin = literals.double(first.bins[0].rate or 0, dialect)
        yield f"{outcome.finite} - ({origin}) AS outcome"


def _ids(
    baseline: Baseline, dialect: Dialect, bins: Binner, staging: Staging, place: int
) -> Lookup:
    """SQL for the ids before merges. `bins` may join tables, which have only those after."""
    feature, apart = baseline.feature, baseline.bins.feature
    values = staging.values(feature)
    if not baseline.bins.differs:
        return bins(feature, feature.outputs(), values)
    if isinstance(feature.rule, Groups) and not feature.merge.keys() & {"rare", "unseen"}:
        merged = bins(feature, feature.outputs(), values)
        ids = _codes_apart(feature, values[0], merged.expressions[0], dialect)
        return Lookup([ids], merged.joins)
    return self_contained(apart, apart.outputs(), dialect, values, f"unmerged_{place}")


def _codes_apart(feature: Feature, value: str, merged_id: str, dialect: Dialect) -> str:
    """Special codes and missing values get their own ids, with no list of categories."""
    special = feature.rule.special
    x = operand(Intervals(feature.rule.type, special=special), dialect, value)
    branches = [f"WHEN {x.one_of(codes)} THEN {special_id(j)}" for j, codes in enumerate(special)]
    return x.case([*branches, f"WHEN {x.present} THEN {merged_id}"], str(MISSING))


def _points(baseline: Baseline, id_sql: str) -> str | None:
    """SQL for a feature's points by its id, if it has any."""
    branches = [f"WHEN {bin_id} THEN {points}" for bin_id, points in baseline.points.items()]
    return f"CASE {id_sql} {' '.join(branches)} END" if branches else None


def _decile(cuts: Sequence[int], place: int) -> str:
    """A feature's id as it is, and in place of a score the number of its interval."""
    branches = [f"WHEN place < {place} THEN found"]
    branches += [f"WHEN found < {cut} THEN {i}" for i, cut in enumerate(cuts)]
    return case([*branches, f"WHEN place = {place} THEN {len(cuts)}"])


def _subject_rows(subjects: Sequence[_Subject], dialect: Dialect, with_ginis: bool) -> str:
    rows = []
    for place, subject in enumerate(subjects, 1):
        shares = [max(share, PSI_FLOOR) for share in subject.shares.shares.tolist() if share]
        psi_if_empty = sum((share - PSI_FLOOR) * math.log(share / PSI_FLOOR) for share in shares)
        total, size = subject.shares.weights.sum(), subject.shares.size
        figures = [total, size, subject.shares.rows / size, psi_if_empty]
        if with_ginis:
            fitted = subject.outcomes or NO_OUTCOMES
            figures += [
                fitted.fair_gini,
                fitted.fair_variance,
                fitted.variance,
                fitted.row_variance,
            ]
        name = literals.text(subject.name, dialect)
        rows.append((str(place), "1", name, str(len(shares)), *_doubles(figures, dialect)))
    kinds = {"feature_place": "int", "link": "int", "feature": "text", "fitted_bins": "int"}
    doubles = ["fitted_total", "fitted_rows", "fitted_unevenness", "psi_if_empty"]
    if with_ginis:
        doubles += ["fair_gini", "fair_variance", "fitted_variance", "row_variance"]
    return _listed(kinds | dict.fromkeys(doubles, "double"), rows, dialect)


def _bin_rows(subjects: Sequence[_Subject], dialect: Dialect, with_risks: bool) -> str:
    rows = []
    for place, subject in enumerate(subjects, 1):
        _, risk_ranks = np.unique(subject.risks, return_inverse=True)
        lines = zip(
            subject.ids, subject.shares.weights, subject.shares.sizes, risk_ranks, strict=True
        )
        for bin_id, weight, size, risk_rank in lines:
            row = [str(place), str(bin_id), *_doubles([weight, size], dialect)]
            rows.append([*row, str(risk_rank)] if with_risks else row)
    kinds = {
        "bin_place": "int",
        "bin_id": "int",
        "fitted_weight": "double",
        "fitted_size": "double",
    }
    if with_risks:
        kinds["fitted_risk"] = "int"
    return _listed(kinds, rows, dialect)


def _doubles(figures: Sequence[float], dialect: Dialect) -> list[str]:
    """Rounded literals, whose text does not depend on the machine's logarithm or order of sums."""
    return [literals.double(significant(figure, _DIGITS), dialect) for figure in figures]


def _listed(kinds: dict[str, str], rows: Sequence[Sequence[str]], dialect: Dialect) -> str:
    types = {name: dialect.types[kind] for name, kind in kinds.items()}
    return listed_rows(dialect, types, rows, in_runs=True)
