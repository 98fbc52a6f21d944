"""Rows that are at hand: a table in memory, or a file. They are binned once, and kept as bytes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from bin2sql.scorecards.totals import BinnedRows, Cells, Model, ModelTerm, Moments, Pair, PairTotals
from bin2sql.sources.base import Source, key_columns
from bin2sql.sources.frame import ColumnSource, parts_in_memory
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.rules import Grid, strides
from bin2sql.spec.score_columns import MAX_LOG_ODDS
from bin2sql.spec.transform import Array, narrow_id_type, per_id

_BLOCK = 1 << 13  # rows whose terms fit the processor's cache


class _Block(NamedTuple):
    places: Array  # for each feature, the place of each row's bin among its keys
    events: Array  # 0 or 1
    weights: Array
    repeats: Array  # how many rows each stands for


class LocalRows(BinnedRows):
    """Rows totalled with numpy. A long file's blocks wait in `spool`, to keep memory level."""

    def __init__(
        self, source: Source, features: Sequence[Feature], target: Target, spool: IO[bytes]
    ) -> None:
        self._line = {feature.bins_digest + feature.name: i for i, feature in enumerate(features)}
        self._spool, self._spooled, self._held = spool, 0, []
        if isinstance(source, ColumnSource):
            self._held = list(_blocks(source, features, target))
            return
        for part in parts_in_memory(source, features, target):
            for block in _blocks(part, features, target):
                self._spooled += 1
                for array in block:
                    np.save(spool, array)

    def _each_block(self) -> Iterator[_Block]:
        yield from self._held
        self._spool.seek(0)
        for _ in range(self._spooled):
            yield _Block(*(np.load(self._spool) for _ in _Block._fields))

    def _places(self, feature: Feature, block: _Block) -> Array:
        """Where each row's bin is among a feature's. A new cross follows from its axes."""
        line = self._line.get(feature.bins_digest + feature.name)
        if line is not None:
            return np.asarray(block.places[line])
        assert isinstance(feature.rule, Grid)
        steps = zip(feature.cross, strides(feature.rule.axes), strict=True)
        numbers = sum(self._places(axis, block).astype(np.intp) * step for axis, step in steps)
        return np.array(feature.rule.ids)[numbers]

    def _with_terms(self, terms: Sequence[ModelTerm]) -> Iterator[tuple[_Block, Array]]:
        """Each block, with a line of ones and then a line for each term."""
        tables = [
            np.array([by_id[i] for i in feature.rule.keys], np.float64) for feature, by_id in terms
        ]
        for block in self._each_block():
            values = np.empty((len(terms) + 1, len(block.events)))
            values[0] = 1
            for term, table, line in zip(terms, tables, values[1:], strict=True):
                table.take(self._places(term.feature, block), out=line, mode="wrap")
            yield block, values

    def moments(self, model: Model) -> Moments:
        size = len(model.coefficients)
        loss, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
        for (_, events, weights, _), values in self._with_terms(model.terms):
            log_odds = model.coefficients @ values
            chance = _chance(log_odds)
            loss -= float(weights @ np.log(np.where(events, chance, 1 - chance)))
            gradient += values @ (weights * (chance - events))
            values *= np.sqrt(weights * chance * (1 - chance))
            hessian += values @ values.T
        return Moments(loss, gradient, hessian)

    def gradient_squares(self, model: Model) -> Array:
        squares = np.zeros((len(model.coefficients),) * 2)
        for (_, events, weights, repeats), values in self._with_terms(model.terms):
            residuals = events - _chance(model.coefficients @ values)
            values *= weights * residuals / np.sqrt(repeats, dtype=np.float64)
            squares += values @ values.T
        return squares

    def grids(self, model: Model, pairs: Sequence[Pair]) -> list[PairTotals]:
        shapes = [(2, len(down.rule.keys), len(across.rule.keys)) for down, across in pairs]
        totals = [np.zeros((4, *shape)) for shape in shapes]
        for block, values in self._with_terms(model.terms):
            chance, weights = _chance(model.coefficients @ values), block.weights
            residuals, curvature = block.events - chance, chance * (1 - chance)
            amounts = block.repeats, weights, weights * residuals, weights * curvature
            for (down, across), shape, total in zip(pairs, shapes, totals, strict=True):
                cells = block.events.astype(np.intp) * shape[1] + self._places(down, block)
                cells = cells * shape[2] + self._places(across, block)
                for amount, total_by_cell in zip(amounts, total, strict=True):
                    total_by_cell += np.bincount(cells, amount, total_by_cell.size).reshape(shape)
        return [PairTotals(Cells(*total[:2]), *total[2:].sum(axis=1)) for total in totals]

    def sums(self, sets: Sequence[Sequence[ModelTerm]]) -> tuple[Array, Cells]:
        ends = np.cumsum([1, *map(len, sets)])
        keys, totals = np.empty((len(sets), 0), np.int64), np.empty((6, 0))
        for block, values in self._with_terms([term for terms in sets for term in terms]):
            new_keys = np.array(
                [values[start:end].sum(axis=0) for start, end in pairwise(ends)], np.int64
            )
            classes = np.array([1 - block.events, block.events])
            amounts = block.repeats, block.weights, block.weights / block.repeats * block.weights
            new_totals = np.vstack([classes * amount for amount in amounts])
            keys, totals = _pooled(np.hstack([keys, new_keys]), np.hstack([totals, new_totals]))
        return keys, Cells(*np.split(totals, 3))


def _chance(log_odds: Array) -> Array:
    """The probability of the event at these log odds."""
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))))


def _pooled(keys: Array, totals: Array) -> tuple[Array, Array]:
    """The distinct columns of `keys`, and the sum of the totals for each."""
    least = keys.min(axis=1, keepdims=True)
    spans = np.ptp(keys, axis=1) + 1
    distinct, cells = np.unique(np.ravel_multi_index(keys - least, spans), return_inverse=True)
    pooled = np.array([np.bincount(cells, line) for line in totals])
    return np.array(np.unravel_index(distinct, spans)) + least, pooled


def _blocks(source: ColumnSource, features: Sequence[Feature], target: Target) -> Iterator[_Block]:
    outcomes = source.outcomes(target)
    classes = outcomes.classes
    if classes is None:  # with no target, every row counts as a non-event
        stored_rows = len(source.column(key_columns(features)[0]))
        classes = np.zeros(stored_rows if outcomes.kept is None else outcomes.kept.sum(), np.uint8)
    rows = len(classes)
    dtype = np.min_scalar_type(max(len(feature.rule.keys) for feature in features))
    places = np.empty((len(features), rows), dtype)
    source.expect(key_columns(features))
    for feature, line in zip(features, places, strict=True):
        ids = source.ids(feature, narrow_id_type(feature.rule))
        if outcomes.kept is not None and len(ids) > rows:
            ids = ids.compress(outcomes.kept)
        line[:] = per_id({key: place for place, key in enumerate(feature.rule.keys)}, ids, dtype)
    repeats = np.ones(rows, np.uint8) if outcomes.repeats is None else outcomes.repeats
    weights = repeats if outcomes.weights is None else outcomes.weights
    for start in range(0, rows, _BLOCK):
        block = slice(start, start + _BLOCK)
        yield _Block(places[:, block], classes[block], weights[block], repeats[block])
