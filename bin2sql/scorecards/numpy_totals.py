"""Rows that are at hand: a table in memory, or a file. They are binned once, and kept as bytes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from bin2sql.scorecards.totals import BinnedRows, Cells, Model, ModelTerm, Moments, Pair, PairTotals
from bin2sql.sources.base import Kept, Source, key_columns
from bin2sql.sources.frame import ColumnSource, parts_in_memory
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.rules import Grid, strides
from bin2sql.spec.score_columns import MAX_LOG_ODDS
from bin2sql.spec.transform import Array, narrow_id_type

_BLOCK = 1 << 13  # rows whose terms fit the processor's cache
_SUMMED_BLOCK = 1 << 16  # and rows whose sums do
_MOST_JOINED = 1 << 13  # and entries of a table that does


class _Block(NamedTuple):
    slots: Array  # for each feature, each row's id less the lowest id
    events: Array  # 0 or 1
    weights: Array
    repeats: Array  # how many rows each stands for
    amounts: Array  # a line for each column that is to be added up


class LocalRows(BinnedRows):
    """Rows totalled with numpy. A long file's blocks wait in `spool`, to keep memory level."""

    def __init__(
        self,
        source: Source,
        features: Sequence[Feature],
        target: Target,
        spool: IO[bytes],
        amounts: Sequence[str] = (),
    ) -> None:
        self._line = {feature.bins_digest + feature.name: i for i, feature in enumerate(features)}
        self._spool, self._spooled, self._held = spool, 0, []
        self._all_weigh_one = target.weight is None and source.repeats is None
        self._amounts, self._kept = amounts, source.kept
        if isinstance(source, ColumnSource):
            self._held = [_binned(source, features, target, amounts)]
            return
        for part in parts_in_memory(source, [*features, *amounts], target):
            self._spooled += 1
            for array in _binned(part, features, target, amounts):
                np.save(spool, array)

    def _each_block(self, length: int = _BLOCK) -> Iterator[_Block]:
        self._spool.seek(0)
        spooled = ([np.load(self._spool) for _ in _Block._fields] for _ in range(self._spooled))
        for arrays in chain(self._held, spooled):
            for start in range(0, arrays[0].shape[1], length):
                if self._kept:
                    self._kept.give_way()
                yield _Block(*(array[..., start : start + length] for array in arrays))

    def _slots(self, feature: Feature, block: _Block) -> Array:
        """Each row's id in a feature, less its lowest id. A new cross follows from its axes."""
        line = self._line.get(feature.bins_digest + feature.name)
        if line is not None:
            return np.asarray(block.slots[line])
        assert isinstance(feature.rule, Grid)
        numbers = sum(
            step * _table(ModelTerm(axis, axis.rule.places), np.intp).take(self._slots(axis, block))
            for axis, step in zip(feature.cross, strides(feature.rule.axes), strict=True)
        )
        return np.take(np.array(feature.rule.ids) - min(feature.rule.keys), numbers)

    def _with_terms(self, terms: Sequence[ModelTerm]) -> Iterator[tuple[_Block, Array]]:
        """Each block, with a line of ones and then a line for each term."""
        tables = [_table(term, np.float64) for term in terms]
        space = np.empty((len(terms) + 1, _BLOCK))  # used again, as fresh memory is slow to touch
        for block in self._each_block():
            values = space[:, : len(block.events)]
            values[0] = 1
            for term, table, line in zip(terms, tables, values[1:], strict=True):
                table.take(self._slots(term.feature, block), out=line, mode="wrap")
            yield block, values

    def moments(self, model: Model, whole: bool = True) -> Moments:
        if self._kept and whole and not model.coefficients.any():
            return self._at_even_odds(model.terms, self._kept)
        size = len(model.coefficients) if whole else 1
        loss, gradient, hessian = 0.0, np.zeros(len(model.coefficients)), np.zeros((size, size))
        for (_, events, weights, *_), values in self._with_terms(model.terms):
            chance = _chance(model.coefficients @ values)
            loss -= float(weights @ np.log(np.abs(1 - events - chance)))
            gradient += values @ (weights * (chance - events))
            scaled = values[:size]
            scaled *= np.sqrt(weights * chance * (1 - chance))
            hessian += scaled @ scaled.T
        return Moments(loss, gradient, hessian)

    def _at_even_odds(self, terms: Sequence[ModelTerm], kept: Kept) -> Moments:
        """The moments with no coefficients. Only the products of new terms are added up."""
        keys = [(), *((t.feature.name, t.feature.bins_digest, *t.by_id.values()) for t in terms)]
        new = [place for place, key in enumerate(keys) if key not in kept.terms]
        old = [place for place, key in enumerate(keys) if key in kept.terms]
        gradient, lines = np.zeros(len(keys)), np.zeros((len(new), len(keys)))
        for (_, events, weights, *_), values in self._with_terms(terms):
            gradient += values @ (weights * (0.5 - events))
            lines += (values[new] * weights) @ values.T
        products, last = np.empty((len(keys), len(keys))), [kept.terms[keys[i]] for i in old]
        products[np.ix_(old, old)] = kept.products[np.ix_(last, last)]
        products[new], products[:, new] = lines, lines.T
        kept.terms, kept.products = {key: place for place, key in enumerate(keys)}, products
        return Moments(products[0, 0] * math.log(2), gradient, products / 4)

    def gradient_squares(self, model: Model) -> Array:
        squares = np.zeros((len(model.coefficients),) * 2)
        for (_, events, weights, repeats, _), values in self._with_terms(model.terms):
            residuals = events - _chance(model.coefficients @ values)
            values *= weights * residuals / np.sqrt(repeats, dtype=np.float64)
            squares += values @ values.T
        return squares

    def grids(self, model: Model, pairs: Sequence[Pair]) -> list[PairTotals]:
        slots = [(_bin_slots(down), _bin_slots(across)) for down, across in pairs]
        shapes = [(2, down.max() + 1, across.max() + 1) for down, across in slots]
        totals = [np.zeros((4, *shape)) for shape in shapes]
        for block, values in self._with_terms(model.terms):
            chance, weights = _chance(model.coefficients @ values), block.weights
            residuals, curvature = block.events - chance, chance * (1 - chance)
            amounts = block.repeats, weights, weights * residuals, weights * curvature
            for (down, across), shape, total in zip(pairs, shapes, totals, strict=True):
                cells = block.events.astype(np.intp) * shape[1] + self._slots(down, block)
                cells = cells * shape[2] + self._slots(across, block)
                for amount, total_by_cell in zip(amounts, total, strict=True):
                    total_by_cell += np.bincount(cells, amount, total_by_cell.size).reshape(shape)
        by_bin = [
            total.take(down, axis=-2).take(across, axis=-1)
            for total, (down, across) in zip(totals, slots, strict=True)
        ]
        return [PairTotals(Cells(*total[:2]), *total[2:].sum(axis=1)) for total in by_bin]

    def sums(self, sets: Sequence[Sequence[ModelTerm]]) -> tuple[Array, Cells]:
        # A row's class and its sums are the digits of one number, to which each term adds.
        tables = [[_table(term, np.intp) for term in terms] for terms in sets]
        least = [sum(table.min() for table in of_set) for of_set in tables]
        shape = [1 + sum(np.ptp(table) for table in of_set) for of_set in tables]
        steps = [
            (term.feature, (table - table.min()) * 2 * math.prod(shape[place + 1 :]))
            for place, terms in enumerate(sets)
            for term, table in zip(terms, tables[place], strict=True)
        ]
        numbers, totals = np.empty(0, np.intp), np.empty((3 + len(self._amounts), 0))
        lookups = _joined_lookups(steps)
        for block in self._each_block(_SUMMED_BLOCK):
            cells = block.events.astype(np.intp)
            for (first, *others), table in lookups:
                slots = self._slots(first, block)
                for feature, size in zip(others, table.shape[1:], strict=True):
                    slots = np.multiply(slots, size, dtype=np.uint16) + self._slots(feature, block)
                cells += table.take(slots, mode="wrap")
            if self._all_weigh_one:
                cells, added = _pooled(cells, [None, *block.amounts])
                added = np.vstack([added[0], added[0], added])  # the weights and squares too
            else:
                squares = block.weights / block.repeats * block.weights
                amounts = block.amounts * block.weights
                cells, added = _pooled(cells, [block.repeats, block.weights, squares, *amounts])
            numbers, totals = _pooled(np.append(numbers, cells), np.hstack([totals, added]))
        distinct, places = np.unique(numbers // 2, return_inverse=True)
        by_class = np.zeros((len(totals), 2, len(distinct)))
        by_class[:, numbers % 2, places] = totals
        keys = np.array(np.unravel_index(distinct, shape)) + np.array(least)[:, None]
        return keys, Cells.of(np.concatenate(by_class))


def _joined_lookups(steps: Sequence[tuple[Feature, Array]]) -> list[tuple[list[Feature], Array]]:
    """Tables of the sums of a few features each, as a look-up costs more than joining slots."""
    lookups: list[tuple[list[Feature], Array]] = []
    for feature, table in steps:
        if lookups and lookups[-1][1].size * len(table) <= _MOST_JOINED:
            features, sums = lookups.pop()
            lookups.append(([*features, feature], np.add.outer(sums, table)))
        else:
            lookups.append(([feature], table))
    return lookups


def _bin_slots(feature: Feature) -> Array:
    """The slot of each of a feature's bins, in their order."""
    return np.array(list(feature.rule.keys)) - min(feature.rule.keys)


def _table(term: ModelTerm, dtype: DTypeLike) -> Array:
    """A term's numbers, by slot. A slot that no bin has repeats the first bin's number."""
    ids = term.feature.rule.keys
    first = term.by_id[next(iter(ids))]
    return np.array([term.by_id.get(i, first) for i in range(min(ids), max(ids) + 1)], dtype)


def _chance(log_odds: Array) -> Array:
    """The probability of the event at these log odds."""
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))))


def _pooled(numbers: Array, amounts: Iterable[Array | None]) -> tuple[Array, Array]:
    """The distinct numbers, and the sum of each amount for them. None stands for 1 each.

    The first amount is never 0.
    """
    if numbers.max() < _SUMMED_BLOCK:  # so few that they need no sort
        distinct = np.arange(numbers.max() + 1)
    else:
        distinct, numbers = np.unique(numbers, return_inverse=True)
    totals = np.array([np.bincount(numbers, amount) for amount in amounts])
    occurring = np.flatnonzero(totals[0])
    return distinct[occurring], totals[:, occurring]


def _binned(
    source: ColumnSource, features: Sequence[Feature], target: Target, amounts: Sequence[str]
) -> _Block:
    outcomes = source.outcomes(target)
    classes = outcomes.classes
    if classes is None:  # with no target, every row counts as a non-event
        stored_rows = len(source.column(key_columns(features)[0]))
        classes = np.zeros(stored_rows if outcomes.kept is None else outcomes.kept.sum(), np.uint8)
    rows = len(classes)
    dtype = np.min_scalar_type(max(_bin_slots(feature).max() for feature in features))
    slots = np.empty((len(features), rows), dtype)
    source.expect(key_columns(features))
    for feature, line in zip(features, slots, strict=True):
        if source.kept:
            source.kept.give_way()
        ids = source.ids(feature, narrow_id_type(feature.rule))
        if outcomes.kept is not None and len(ids) > rows:
            ids = ids.compress(outcomes.kept)
        np.subtract(ids, min(feature.rule.keys), out=line, casting="unsafe")
    repeats = np.ones(rows, np.uint8) if outcomes.repeats is None else outcomes.repeats
    weights = repeats if outcomes.weights is None else outcomes.weights
    summed = np.empty((len(amounts), rows))
    for name, line in zip(amounts, summed, strict=True):
        line[:] = np.nan_to_num(outcomes.of_kept(source.numbers(name)), posinf=0, neginf=0)
    return _Block(slots, classes, weights, repeats, summed)
