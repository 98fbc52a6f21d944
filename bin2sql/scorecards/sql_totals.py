"""Rows that stay in their engine. Each answer is one query.

In the SQL, a row has its terms x0, x1 and so on, y (1 for an event), its weight w, the n rows that
it stands for, and the model's log odds z and probability p.
"""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement, product

import numpy as np

from bin2sql.scorecards.totals import BinnedRows, Cells, Model, ModelTerm, Moments, Pair, PairTotals
from bin2sql.sources.scans import numbers
from bin2sql.sources.sql_source import SqlSource
from bin2sql.spec.outputs import WOE, Output
from bin2sql.spec.records import Target
from bin2sql.spec.score_columns import MAX_LOG_ODDS
from bin2sql.spec.transform import Array
from bin2sql.sql import literals
from bin2sql.sql.constant_rows import select_rows
from bin2sql.sql.layout import query

# PostgreSQL allows 1,664 columns and SQLite 2,000. Past this many, sums are spread over rows.
_MOST_SUMS = 700
_CLASS_TOTALS = ["SUM(n * (1 - y))", "SUM(n * y)", "SUM(w * (1 - y))", "SUM(w * y)"]
_CLASS_SQUARES = ["SUM(w * w / n * (1 - y))", "SUM(w * w / n * y)"]
_RESIDUAL, _CURVATURE = "w * (y - p)", "w * p * (1 - p)"
_SQUARED_RESIDUAL = "w * w / n * (y - p) * (y - p)"


class EngineRows(BinnedRows):
    def __init__(self, source: SqlSource, target: Target, amounts: Sequence[str] = ()) -> None:
        self._source, self._target, self._dialect = source, target, source.dialect
        self._amounts = amounts

    def moments(self, model: Model, whole: bool = True) -> Moments:
        return self._moments(model, _CURVATURE, len(model.coefficients) if whole else 1)

    def gradient_squares(self, model: Model) -> Array:
        return self._moments(model, _SQUARED_RESIDUAL, len(model.coefficients)).hessian

    def _moments(self, model: Model, curvature: str, size: int) -> Moments:
        """The moments, with a Hessian of this size in which each row weighs its `curvature`."""
        values, rows = ["1", *(f"x{i}" for i in range(len(model.terms)))], self._predicted(model)
        # A cell of the Hessian is the sum of its line's factor, times a value and the curvature.
        if size * (size + 1) // 2 <= _MOST_SUMS:
            lines, factors, keys = size, values[:size], []
            cells = list(combinations_with_replacement(range(size), 2))
        else:
            # The lines come in parts, one to a group, so each row is repeated for each part.
            lines, keys = max(1, _MOST_SUMS // size), ["part"]
            factors = [_chosen("part", values[line::lines]) for line in range(lines)]
            cells = list(product(range(lines), range(size)))
            rows += self._beside({"part": range(math.ceil(size / lines))})
        scaled = [f"{curvature} * {factor} AS h{line}" for line, factor in enumerate(factors)]
        rows = self._fenced(query(["predicted.*", *keys, *scaled], rows), "scaled")

        likelihood = self._dialect.numbers.ln.format("CASE WHEN y = 1 THEN p ELSE 1 - p END")
        sums = [
            [f"-w * {likelihood}"],
            [f"{_RESIDUAL} * {value}" for value in values],
            [f"h{line} * {values[column]}" for line, column in cells],
        ]
        totals = self._totals(keys, [f"SUM({sql})" for group in sums for sql in group], rows)
        if not len(totals):  # with no rows there is no group
            totals = np.zeros((1, totals.shape[1]))
        ends = np.cumsum([len(keys), *map(len, sums)])[:-1]
        _, loss, residuals, products = np.split(totals, ends, axis=1)
        hessian = _hessian(products, cells, lines, size)
        return Moments(loss[0, 0], -residuals[0], hessian)

    def grids(self, model: Model, pairs: Sequence[Pair]) -> list[PairTotals]:
        features = {feature.name: feature for pair in pairs for feature in pair}
        places = [
            ModelTerm(axis, {key: i for i, key in enumerate(axis.rule.keys)})
            for axis in features.values()
        ]
        values = [f"x{len(model.terms) + i}" for i in range(len(places))]
        order = list(features)
        sides = {
            "pair": range(len(pairs)),
            "down": [order.index(a.name) for a, _ in pairs],
            "across": [order.index(b.name) for _, b in pairs],
        }
        items = ["pair", f"{_chosen('down', values)} AS a", f"{_chosen('across', values)} AS b"]
        rows = self._predicted(model, places) + self._beside(sides)
        keyed = f"(\n{query([*items, 'n', 'w', 'y', 'p'], rows)}\n) AS keyed"
        sums = [*_CLASS_TOTALS, f"SUM({_RESIDUAL})", f"SUM({_CURVATURE})"]
        cell_totals = self._totals(["pair", "a", "b"], sums, keyed)
        grids = []
        for place, (a, b) in enumerate(pairs):
            of_pair = cell_totals[cell_totals[:, 0] == place]
            totals = np.zeros((len(sums), len(a.rule.keys), len(b.rule.keys)))
            totals[:, of_pair[:, 1].astype(int), of_pair[:, 2].astype(int)] = of_pair[:, 3:].T
            grids.append(PairTotals(Cells(totals[:2], totals[2:4]), totals[4], totals[5]))
        return grids

    def sums(self, sets: Sequence[Sequence[ModelTerm]]) -> tuple[Array, Cells]:
        return self.breakdowns(sets[:-1], sets[-1:])[0]

    def breakdowns(
        self, sets: Sequence[Sequence[ModelTerm]], parts: Sequence[Sequence[ModelTerm]]
    ) -> list[tuple[Array, Cells]]:
        terms = [term for term_set in (*sets, *parts) for term in term_set]
        values = iter(f"x{i}" for i in range(len(terms)))
        added = [" + ".join(next(values) for _ in term_set) or "0" for term_set in (*sets, *parts)]
        rows = self._terms(terms)
        if len(parts) > 1:
            rows += self._beside({"part": range(len(parts))})
            added[len(sets) :] = [_chosen("part", added[len(sets) :]), "part"]
        keys = [f"k{i}" for i in range(len(added))]
        amounts = [f"a{i}" for i in range(len(self._amounts))]
        items = [f"{sql} AS {key}" for sql, key in zip(added, keys, strict=True)]
        keyed = f"(\n{query([*items, 'n', 'w', 'y', *amounts], rows)}\n) AS keyed"
        amount_sums = [f"SUM(w * {side} * {a})" for a in amounts for side in ("(1 - y)", "y")]
        totals = self._totals(keys, [*_CLASS_TOTALS, *_CLASS_SQUARES, *amount_sums], keyed).T
        by_part = [totals]
        if len(parts) > 1:
            by_part = [totals[:, totals[len(keys) - 1] == part] for part in range(len(parts))]
        return [
            (lines[: len(sets) + 1].astype(np.int64), Cells.of(lines[len(keys) :]))
            for lines in by_part
        ]

    def _terms(self, terms: Sequence[ModelTerm]) -> str:
        """A relation with each row's terms as x0, x1 and so on, and its n, w and y."""
        outputs = [(f, Output(f"x{i}", WOE, by_id)) for i, (f, by_id) in enumerate(terms)]
        rows = self._source.labelled_rows(outputs, self._target, self._amounts)
        return self._fenced(rows, "terms")

    def _predicted(self, model: Model, others: Sequence[ModelTerm] = ()) -> str:
        """A relation with each row's terms, and the model's log odds z and probability p."""
        intercept, *slopes = (literals.double(c, self._dialect) for c in model.coefficients)
        z = " + ".join([f"({intercept})", *(f"({c}) * x{i}" for i, c in enumerate(slopes))])
        summed = query(["terms.*", f"{z} AS z"], self._terms([*model.terms, *others]))
        items = ["summed.*", f"1 / (1 + EXP(-({self._bounded('z')}))) AS p"]
        return self._fenced(query(items, f"(\n{summed}\n) AS summed"), "predicted")

    def _bounded(self, log_odds: str) -> str:
        """SQL for log odds that are held to where EXP and LN are safe.

        It names them once if it can. StarRocks merges the inner SELECTs, so that each mention is
        a copy of every feature's CASE, and it limits the size of an expression.
        """
        most = literals.double(MAX_LOG_ODDS, self._dialect)
        if extremes := self._dialect.functions.extremes:
            least, greatest = extremes
            return f"{least}({greatest}({log_odds}, -{most}), {most})"
        return (
            f"CASE WHEN {log_odds} > {most} THEN {most} WHEN {log_odds} < -{most} THEN -{most} "
            f"ELSE {log_odds} END"
        )

    def _fenced(self, select: str, alias: str) -> str:
        """A SELECT as a relation that the engine is asked not to merge into the outer query."""
        return f"(\n{self._dialect.counting.fence.format(select)}\n) AS {alias}"

    def _beside(self, columns: dict[str, Sequence[int]]) -> str:
        """A join that repeats each row beside each of some constant rows.

        Those are listed once for each class, as Hive refuses a join with no equality.
        """
        types = dict.fromkeys(["outcome", *columns], self._dialect.types["int"])
        listed = list(zip(*columns.values(), strict=True))
        rows = [tuple(map(str, (outcome, *row))) for outcome in (0, 1) for row in listed]
        return f"\nJOIN (\n{select_rows(self._dialect, types, rows)}\n) AS parts ON outcome = y"

    def _totals(self, keys: Sequence[str], sums: Sequence[str], rows: str) -> Array:
        """The result of a GROUP BY, as a matrix that is sorted by its keys."""
        items = [f"{sql} AS r{place}" for place, sql in enumerate([*keys, *sums])]
        grouping = [f"GROUP BY {', '.join(keys)}"] if keys else []
        table = self._source.engine.query(query(items, rows, grouping))
        matrix = np.column_stack([numbers(column) for column in table.columns]).astype(np.float64)
        if keys:
            key_columns = matrix.T[: len(keys)]
            matrix = matrix[np.lexsort(key_columns[::-1])]  # lexsort goes by its last key first
        return np.nan_to_num(matrix)


def _hessian(parts: Array, cells: Sequence[tuple[int, int]], lines: int, size: int) -> Array:
    """The symmetric matrix, from the totals of these cells in each part of so many lines."""
    matrix = np.zeros((size + lines, size))  # the last part may reach past the last line
    for place, totals in enumerate(parts):
        for (line, column), total in zip(cells, totals, strict=True):
            matrix[place * lines + line, column] = total
    upper = np.triu(matrix[:size])
    return np.asarray(upper + np.triu(upper, 1).T)


def _chosen(key: str, values: Sequence[str]) -> str:
    """SQL for the value whose place is the key, or 0 for the place after the last."""
    branches = " ".join(
        f"WHEN {key} = {place} THEN {sql}" for place, sql in enumerate([*values, "0"])
    )
    return f"CASE {branches} END"
