"""A scorecard's macros, which add up the features' own, and the tests of them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from bin2sql.errors import Bin2SqlError
from bin2sql.export.dbt.jinja_text import branches, by_dialect, quoted, refusal, slot, template
from bin2sql.export.dbt.macros import through_macros
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.export.dbt.parity import singular_test
from bin2sql.parity.forms import totals_alone, written_out
from bin2sql.parity.query import card_mismatches, score_mismatches, union_of
from bin2sql.spec.binning import Binning
from bin2sql.spec.outputs import POINTS, Output
from bin2sql.spec.plan import Plan, Step, scoring_of
from bin2sql.spec.score_columns import (
    BAND,
    PROBABILITY,
    REASONS,
    SCORE,
    TOTAL_KINDS,
    Scoring,
    Total,
    TotalKind,
    usual_kinds,
)
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import part_values
from bin2sql.sql.layout import bracketed, run_on
from bin2sql.sql.names import SOURCE, quote, source_column
from bin2sql.sql.reasons import ListRanking, Points, SelectedRanking, TextRanking, ranking
from bin2sql.sql.scorecard import of_score, score_sql, scored_columns
from bin2sql.sql.select import columns
from bin2sql.sql.stages import Stages
from bin2sql.templating import render_dbt

_SHARE_FOR_SQL = 0.25  # of a test's statement, which holds two totals and their probes
_RANKING_NOTES: dict[type, str] = {
    ListRanking: "Each number is a shortfall from a baseline, with the reason in its low bits.",
    TextRanking: "This text has the code of each shortfall, the worst first, padded to one width.",
    SelectedRanking: "Each key is a number that sorts the worst shortfall first, then its code.",
}


@dataclass(frozen=True)
class DbtCard:
    """A card that is not stale, with every total that it can give."""

    scoring: Scoring
    names: SpecNames
    items: Mapping[str, DbtFeature]

    @classmethod
    def of(
        cls, spec: Binning, names: SpecNames, items: Mapping[str, DbtFeature]
    ) -> "DbtCard | None":
        if not (card := spec.scorecard):
            return None
        spec.plan(POINTS.name)  # which refuses a stale card
        return cls(scoring_of(spec.features.values(), card, usual_kinds(card)), names, items)

    def only(self, *kinds: TotalKind) -> Scoring:
        return scoring_of(self.scoring.features, self.scoring.card, kinds)

    @cached_property
    def lacking(self) -> dict[TotalKind, str]:
        """The totals that it cannot give, and why."""
        causes = {}
        for kind in TOTAL_KINDS.values():
            try:
                self.only(kind)
            except Bin2SqlError as error:
                causes[kind] = f"{error} Then generate again."
        return causes

    def fits_inline(self, kind: TotalKind, dialect: Dialect, share: float = 1) -> bool:
        """Whether a total can be had as expressions, in this share of a statement."""
        try:
            sql = columns(totals_alone(self.only(kind)), dialect)
        except Bin2SqlError:
            return False
        return len(sql.encode()) <= dialect.limits.statement_bytes * share


def card_macros(card: DbtCard, dialects: Sequence[Dialect]) -> dict[str, str]:
    """The files of the macros `score` and `scored`, by their names.

    The first is for a reviewer. The second has the SQL that follows from it and from the points.
    """

    def jinja(part: Callable[[DbtCard, Dialect], str]) -> str:
        return by_dialect(card.names, dialects, partial(part, card))

    score = render_dbt(
        "score.sql.jinja",
        names=card.names,
        sum=jinja(_sum),
        totals=jinja(_totals),
        has_probability=PROBABILITY not in card.lacking,
    )
    has_reasons = REASONS not in card.lacking
    ways = [type(ranking(card.scoring, dialect)) for dialect in dialects if has_reasons]
    scored = render_dbt(
        "scored.sql.jinja",
        names=card.names,
        query=jinja(_query),
        values=[kind.name for kind in card.scoring.kinds],
        ranking=jinja(_ranking) if has_reasons else None,
        ranking_note=" ".join(_RANKING_NOTES[way] for way in dict.fromkeys(ways)),
        ranking_takes_key=any(len(_ranked_values(card, dialect)) > 1 for dialect in dialects),
    )
    return {card.names.shared("score"): score, card.names.shared("scored"): scored}


def _points(card: DbtCard, dialect: Dialect) -> list[Points]:
    def call(name: str, value: str) -> str:
        return slot(f'{card.names.qualified(card.items[name].macro)}(value="{value}")')

    return [
        Points(
            feature,
            call(feature.name, POINTS.name),
            part_values(feature, dialect, partial(quote, dialect=dialect)),
            call(feature.name, "id") if card.scoring.has_several_codes(feature.name) else None,
        )
        for feature in card.scoring.features
    ]


def _too_large(card: DbtCard, what: str) -> str:
    return refusal(
        f"{card.names.shared('score')}: {what} is too large for one expression on this warehouse. "
        f"Use {card.names.shared('scored')}()."
    )


def _sum(card: DbtCard, dialect: Dialect) -> str:
    if not card.fits_inline(SCORE, dialect):
        return _too_large(card, "the score")
    points = [term.sql for term in _points(card, dialect)]
    return template(bracketed(score_sql(card.scoring.card, points)))


def _ranked_values(card: DbtCard, dialect: Dialect) -> list[str]:
    """SQL for the values from which the reasons are read, if the card gives reasons."""
    if REASONS in card.lacking:
        return []
    inline = Stages(dialect, enabled=False)
    return list(ranking(card.scoring, dialect).values(_points(card, dialect), inline).values())


def _ranking(card: DbtCard, dialect: Dialect) -> str:
    """The body of `ranked_reasons`. Where there are several values, its `key` picks one."""
    if not card.fits_inline(REASONS, dialect):
        return _too_large(card, "a reason")
    *others, last = (template(run_on(sql)) for sql in _ranked_values(card, dialect))
    by_key = {f"key == {key}": jinja for key, jinja in enumerate(others, 1)}
    return branches(by_key, last) if others else last


def _totals(card: DbtCard, dialect: Dialect) -> str:
    """The body of `score`: a branch for each value."""
    scoring, names, macro = card.scoring, card.names, card.names.shared("score")
    count = len(_ranked_values(card, dialect))
    keys = range(1, count + 1) if count > 1 else [""]
    ranked = [slot(f"{names.call('ranked_reasons')}({key})") for key in keys]
    by_value = {}
    for total in scoring.totals:
        if total.kind is REASONS:
            sql = ranking(scoring, dialect).reasons(ranked)[total.place]
        else:
            sql = of_score(scoring.card, total.kind, slot("score"), dialect)
            sql = sql if total.kind is SCORE else f"({sql})"
        if total.kind is not BAND:  # whose cuts are for a reviewer
            sql = _on_one_line(sql)
        named = slot(f"{quoted(' AS ' + quote(total.name, dialect))} if named")
        by_value[f'value == "{total.kind.columns[total.place]}"'] = template(sql + named)
    if REASONS in scoring.kinds:
        calls = [slot(f'{names.call("score")}("{reason}", true)') for reason in REASONS.columns]
        by_value[f'value == "{REASONS.name}"'] = template(", ".join(calls))
    for kind, why in card.lacking.items():
        values = list(dict.fromkeys([kind.name, *kind.columns]))
        by_value[f"value in {json.dumps(values)}"] = refusal(f"{macro}: {why}")
    return branches(by_value, _unknown(macro, "value", [*TOTAL_KINDS, *REASONS.columns]))


def _on_one_line(sql: str) -> str:
    """SQL that has no comment, without its line breaks. No literal holds one."""
    closed_up = re.sub(r"(?<=[(\[])\n *|\n *(?=[)\]])", "", sql)
    return re.sub(r"\n *", " ", closed_up)


def _query(card: DbtCard, dialect: Dialect) -> str:
    """The body of `scored`: the caller's columns, those of each wanted value, and the stages."""
    macro = card.names.shared("scored")
    steps = (Step(feature, feature.outputs(POINTS.name)) for feature in card.scoring.features)
    plan = Plan(tuple(steps), card.scoring)
    # With `dbt build --empty`, a reference comes with an alias of its own.
    source = f"(SELECT * FROM {slot('relation')}) AS {SOURCE}"
    bins = partial(through_macros, card.items, dialect)
    expressions, stages = scored_columns(plan, dialect, source, bins)

    outputs: list[Output | Total] = [*plan.outputs, *plan.totals]
    named: dict[str, list[str]] = {POINTS.name: [], REASONS.name: []}
    for column, sql in zip(outputs, expressions, strict=True):
        if column.kind is SCORE:
            score = sql
        elif column.kind.name in named:
            named[column.kind.name].append(f"{sql} AS {quote(column.name, dialect)}")
    chosen = {
        f'kind == "{kind}"': template(run_on(", ".join(items)))
        for kind, items in named.items()
        if items
    }
    # The macro `score` gives the other totals, and refuses those that the card lacks.
    from_score = template(slot(f"{card.names.call('score')}(kind, true, score)"))
    chosen[f"kind in {json.dumps(list(TOTAL_KINDS))}"] = from_score
    lines = [
        f"{{% set score %}}{template(run_on(score))}{{% endset -%}}",
        template(run_on(f"SELECT {stages.star}")),
        "{%- for kind in ([value] if value is string else value) %},",
        branches(chosen, _unknown(macro, "kind", [POINTS.name, *TOTAL_KINDS])) + "{% endfor %}",
        template(run_on("\n".join([f"FROM {stages.source}", *stages.joins]))),
    ]
    return "\n".join(lines)


def _unknown(macro: str, variable: str, choices: Sequence[str]) -> str:
    message = f'"{macro}: unknown value " ~ {variable} ~ ". Choose from: {", ".join(choices)}."'
    return template(slot(f"exceptions.raise_compiler_error({message})"))


def card_tests(card: DbtCard, dialects: Sequence[Dialect]) -> dict[str, str]:
    """Tests, by name, that run probes through each of the two macros."""
    items = [card.items[feature.name] for feature in card.scoring.features]
    joined = [item.reference for item in items if any(map(item.joins_better, dialects))]
    inline = [
        kind
        for kind in card.scoring.kinds
        if kind in (SCORE, REASONS)
        and all(card.fits_inline(kind, dialect, _SHARE_FOR_SQL) for dialect in dialects)
    ]

    def test(sql: Callable[[Dialect], str], references: Sequence[str] = ()) -> str:
        statement = by_dialect(card.names, dialects, lambda d: template(run_on(sql(d))))
        return singular_test(card.names, statement, references)

    return {
        card.names.shared("score_parity"): test(partial(_through_score, card, inline)),
        card.names.shared("scored_parity"): test(partial(_through_scored, card), joined),
    }


def _through_score(card: DbtCard, kinds: Sequence[TotalKind], dialect: Dialect) -> str:
    """The score and reasons on the card's probes, and probability and band on each score."""

    def call(*arguments: str) -> str:
        return slot(f"{card.names.call('score')}({', '.join(arguments)})")

    parts = score_mismatches(
        card.scoring, dialect, lambda kind, score: call(quoted(kind.name), f"score={quoted(score)}")
    )
    if kinds:
        calls = [call(quoted(column)) for kind in kinds for column in kind.columns]
        parts.append(card_mismatches(card.only(*kinds), dialect, written_out(calls, dialect)))
    return union_of(parts, dialect)


def _through_scored(card: DbtCard, dialect: Dialect) -> str:
    def totals(probes: str) -> tuple[list[str], Stages]:
        scored = slot(f"{card.names.call('scored')}({quoted(probes)})")
        names = [source_column(total.name, dialect) for total in card.scoring.totals]
        return names, Stages(dialect, f"(\n{scored}\n) AS {SOURCE}", enabled=False)

    return card_mismatches(card.scoring, dialect, totals)
