"""Sums of hand-written CASEs, and the scorecard that one of them is."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from sqlglot import exp

from bin2sql.cases.branches import NotRead, varies, without_brackets
from bin2sql.cases.constants import value_of
from bin2sql.cases.findings import as_sql
from bin2sql.cases.lineage import Lineage, logistic_argument
from bin2sql.cases.steps import Case, members
from bin2sql.errors import Bin2SqlError
from bin2sql.importing.case_features import Bins
from bin2sql.spec.feature import BinPoints, Feature, FeaturePoints
from bin2sql.spec.scorecard import MAX_SPAN, Scaling, Scorecard, score_bands

_MOST_DECIMALS = 6


class Term(NamedTuple):
    """A CASE in a sum, by the id of its node, with what COALESCE gives in place of its NULL."""

    case: int
    in_place_of_null: Fraction | None = None


@dataclass
class Sum:
    """Some SQL as a constant plus CASEs, each with a coefficient."""

    constant: Fraction = Fraction(0)
    terms: dict[Term, Fraction] = field(default_factory=dict)
    obstacle: NotRead | None = None  # the first part of the SQL that is not of this form

    def times(self, factor: Fraction | int) -> "Sum":
        terms = {term: coefficient * factor for term, coefficient in self.terms.items()}
        return Sum(self.constant * factor, terms, self.obstacle)

    def add(self, other: "Sum") -> None:
        self.constant += other.constant
        self.obstacle = self.obstacle or other.obstacle
        for term, coefficient in other.terms.items():
            self.terms[term] = self.terms.get(term, 0) + coefficient

    @property
    def cases(self) -> list[int]:
        return list(dict.fromkeys(term.case for term in self.terms))

    @property
    def is_constant(self) -> bool:
        return not self.terms and not self.obstacle


class Total(NamedTuple):
    """A sum of several CASEs in a script."""

    name: str | None
    line: int
    node: exp.Expr
    sum: Sum


class Sums:
    """Reads a script's SQL as sums of CASEs, through any aliases."""

    def __init__(self, lineage: Lineage) -> None:
        self.lineage, self.script = lineage, lineage.script
        self.opened: set[int] = set()  # the ids of the columns whose definitions were read
        self.nodes: dict[int, exp.Case] = {}  # the CASEs that were met, by id
        self._sums: dict[int, Sum] = {}

    def totals(self) -> list[Total]:
        """Each named sum of several CASEs, and each that a logistic or a CASE takes in."""
        totals = []
        for name, node in self.outputs():
            if (log_odds := logistic_argument(node)) is not None:
                totals.append(Total(None, line_of(node), log_odds[0], self.of(log_odds[0])))
            elif isinstance(node, exp.Case):
                try:
                    tested = self.script.read(node).input
                except NotRead:
                    continue
                totals.append(Total(None, line_of(node), tested, self.of(tested)))
            elif not isinstance(node, exp.Column):
                totals.append(Total(name, line_of(node), node, self.of(node)))
        return [total for total in totals if len(total.sum.cases) > 1]

    def outputs(self) -> Iterator[tuple[str, exp.Expr]]:
        """The SQL of each named column, in the order of the text."""
        aliases = [alias for tree in self.script.trees for alias in tree.find_all(exp.Alias)]
        for alias in sorted(aliases, key=line_of):
            yield self.script.restored(alias.alias), without_brackets(alias.this)

    def of(self, node: exp.Expr) -> Sum:
        if id(node) not in self._sums:
            total = self._read(node)
            holder = node.find_ancestor(exp.Alias)
            if holder and holder.meta.get("has_tag"):
                total = replace(total, obstacle=NotRead("is put together by Jinja"))
            self._sums[id(node)] = total
        return self._sums[id(node)]

    def _read(self, node: exp.Expr) -> Sum:
        node = without_brackets(node)
        if isinstance(node, exp.Case):
            node = self.script.original(node)
            self.nodes[id(node)] = node
            return Sum(terms={Term(id(node)): Fraction(1)})
        if isinstance(node, exp.Column) and (definition := self.lineage.definition(node)):
            if (total := self.of(definition)).terms or total.is_constant:
                self.opened.add(id(node))
                return total
        elif isinstance(node, exp.Add | exp.Sub):
            return self._added(node)
        elif isinstance(node, exp.Neg):
            return self.of(node.this).times(Fraction(-1))
        elif isinstance(node, exp.Mul | exp.Div):
            return self._multiplied(node)
        elif isinstance(node, exp.Coalesce) and len(node.expressions) == 1:
            return self._coalesced(node)
        elif isinstance(node, exp.Round | exp.Cast) and varies(node):
            return self._rounded(node)
        elif not varies(node):
            try:
                return Sum(exact(value_of(node, self.script.language.written)))
            except NotRead:
                pass
        return Sum(obstacle=NotRead("has {}, which is neither a CASE nor a constant", node))

    def _added(self, node: exp.Expr) -> Sum:
        parts = []
        while isinstance(node, exp.Add | exp.Sub):  # the chain may be too long to recurse on
            sign = Fraction(-1 if isinstance(node, exp.Sub) else 1)
            parts.append(self.of(node.expression).times(sign))
            node = node.this
        total = Sum()
        for part in [self.of(node), *reversed(parts)]:
            total.add(part)
        return total

    def _multiplied(self, node: exp.Expr) -> Sum:
        left, right = self.of(node.this), self.of(node.expression)
        if isinstance(node, exp.Mul) and (left.is_constant or right.is_constant):
            return right.times(left.constant) if left.is_constant else left.times(right.constant)
        if isinstance(node, exp.Div) and right.is_constant and right.constant:
            quotient = left.times(1 / right.constant)
            may_round = node.args.get("typed") and all(
                self.lineage.is_whole(side) for side in (node.this, node.expression)
            )
            return self._unless_rounded(quotient, 0, node) if may_round else quotient
        obstacle = NotRead("has {}, which is no multiple of a CASE", node)
        return Sum(terms=left.terms | right.terms, obstacle=left.obstacle or obstacle)

    def _coalesced(self, node: exp.Coalesce) -> Sum:
        total, fallback = self.of(node.this), self.of(node.expressions[0])
        if len(total.terms) != 1 or not fallback.is_constant:
            return total  # which is right if it is never NULL, as a card's total must be
        [(term, coefficient)] = total.terms.items()
        if term.in_place_of_null is not None or not coefficient:
            return total
        in_place_of_null = (fallback.constant - total.constant) / coefficient
        return replace(total, terms={Term(term.case, in_place_of_null): coefficient})

    def _rounded(self, node: exp.Expr) -> Sum:
        total = self.of(node.this)
        if not isinstance(node, exp.Cast):
            decimals = node.text("decimals") if node.args.get("decimals") else "0"
        elif node.is_type("double", "float"):
            return total
        elif node.is_type(*exp.DataType.NUMERIC_TYPES):
            decimals = node.to.expressions[1].name if len(node.to.expressions) > 1 else "0"
        else:
            decimals = ""
        if not decimals.isdigit():
            return replace(total, obstacle=NotRead("has {}, which a card cannot do", node))
        return self._unless_rounded(total, min(int(decimals), 30), node)

    def _unless_rounded(self, total: Sum, decimals: int, node: exp.Expr) -> Sum:
        """The sum, with an obstacle if rounding it to some decimals could change it."""
        try:
            amounts = [total.constant]
            for term, coefficient in total.terms.items():
                results = [step.result for step in self.script.read(self.nodes[term.case]).ends]
                amounts += [coefficient * exact(n) for n in results if n is not None]
                amounts.append(coefficient * (term.in_place_of_null or 0))
        except NotRead:
            return total  # that CASE is passed over, and the sum with it
        if all((amount * 10**decimals).denominator == 1 for amount in amounts):
            return total
        obstacle = NotRead("rounds its fractions away, which a card cannot do")
        return replace(total, obstacle=total.obstacle or obstacle)


def exact(number: Any) -> Fraction:
    """A number as it was written, and not as the double that is nearest to it."""
    if type(number) not in (int, float, Decimal) or not math.isfinite(number):
        raise NotRead("adds something that is not a number")
    return Fraction(str(number))


def line_of(node: exp.Expr) -> int:
    return min((part.meta["line"] for part in node.walk() if "line" in part.meta), default=1)


def card_of(total: Sum, parts: Mapping[int, tuple[Feature, Bins, Case]]) -> tuple[Scorecard, int]:
    """The card whose score is a sum times a power of ten, and that power."""
    amounts: dict[str, dict[int, Fraction]] = {}
    for term, coefficient in total.terms.items():
        feature, bins, case = parts[term.case]
        by_id = amounts.setdefault(feature.name, dict.fromkeys(feature.rule.keys, Fraction(0)))
        for bin_id, step in bins.by_id.items():
            result = term.in_place_of_null if step.result is None else exact(step.result)
            if result is None:
                raise NotRead(
                    f"is NULL when {feature.name} is, {_where(case, step.takes)}. A score is "
                    "never NULL, so give that CASE an ELSE"
                )
            by_id[bin_id] += coefficient * result
    every = [total.constant, *(amount for by_id in amounts.values() for amount in by_id.values())]
    scales = (10**decimals for decimals in range(_MOST_DECIMALS + 1))
    scale = next((s for s in scales if all((a * s).denominator == 1 for a in every)), None)
    features = {feature.name: feature for feature, _, _ in parts.values()}
    try:
        if scale is None:
            raise Bin2SqlError("")
        points = {name: _points(features[name], by_id, scale) for name, by_id in amounts.items()}
        return Scorecard(int(total.constant * scale), points), scale
    except Bin2SqlError:
        raise NotRead(
            f"would span over {MAX_SPAN:,} points once they are whole numbers. Round its terms"
        ) from None


def _points(feature: Feature, amounts: Mapping[int, Fraction], scale: int) -> FeaturePoints:
    lines = (BinPoints(item.id, int(amounts[item.id] * scale), item.label) for item in feature.bins)
    return FeaturePoints(tuple(lines), digest=feature.bins_digest)


def _where(case: Case, pieces: int) -> str:
    if pieces & case.pieces.null:
        return "as for a NULL input"
    if not case.is_ordered:
        return "as for a category that it does not list"
    return f"as for {as_sql(case.pieces.example(next(members(pieces))))}"


def scaling_of(log_odds: Sum, total: Sum, scale: int) -> Scaling | None:
    """The scaling by which a score gives these log odds, if they follow from its total."""
    if log_odds.obstacle or log_odds.terms.keys() != total.terms.keys():
        return None
    slopes = {log_odds.terms[term] / c if c else None for term, c in total.terms.items()}
    slope = slopes.pop()
    if slopes or not slope:
        return None
    even_odds = (total.constant - log_odds.constant / slope) * scale
    return Scaling(float(even_odds), 1, math.log(2) * scale / abs(slope), reverse=slope > 0)


def bands_of(case: Case, card: Scorecard, scale: int) -> Feature | None:
    """The bands that a CASE on the total gives, if it gives text for every possible score."""
    if not case.is_numeric:
        return None
    constants = [exact(constant) * scale for constant in case.pieces.constants]

    def step_at(score: int) -> Any:
        place = bisect_left(constants, score)
        is_constant = constants[place : place + 1] == [score]
        return case.end_of[2 * place + 1 if is_constant else 2 * place]

    nearby = sorted({math.floor(constant) + step for constant in constants for step in (0, 1)})
    possible = [score for score in nearby if card.lowest < score <= card.highest]
    cuts = [score for score in possible if step_at(score) is not step_at(score - 1)]
    labels = [step_at(score).result for score in (card.lowest, *cuts)]
    return score_bands(cuts, labels) if all(isinstance(label, str) for label in labels) else None
