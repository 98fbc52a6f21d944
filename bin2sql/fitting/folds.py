"""Cross-validation folds, dealt from counts so that neither row order nor source matters."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.fitting.search.cells import TOLERANCE, deviations, rates
from bin2sql.sources.base import EXACT_VALUES
from bin2sql.spec.transform import Array

# Up to this many rows of a class are dealt one by one, unless the caller says otherwise.
_FEW_ROWS = 20_000
_SHUFFLED_ROWS = 1 << 21
_BLOCKS = 1 << 16

Fold = tuple[Counts, Counts]  # the rows to train on, and those held out


def folds_of(counts: Counts, wanted: int, weight_spread: Array | None = None) -> list[Fold]:
    """Each fold's counts, with the missing rows dealt too. Too few rows give fewer, or none.

    `weight_spread` is each class's variance of the weights, over their mean squared.
    """
    tally = counts.tally.followed_by(counts.missing) if counts.missing.rows.any() else counts.tally
    if (folds := usable_folds(tally, wanted)) < 2:
        return []

    def part(dealt: Tally) -> Counts:
        dealt = _with_weight_squares(dealt, tally)
        missing = dealt.take(slice(-1, None)) if len(dealt) > len(counts) else counts.missing
        cells = dealt.take(slice(len(counts)))
        return replace(counts, tally=cells, missing=missing).take(cells.rows.sum(axis=0) > 0)

    dealt = dealt_folds(tally, folds, weight_spread, counts.greatest is not None)
    return [(part(training), part(held)) for training, held in dealt]


def dealt_folds(
    tally: Tally,
    folds: int,
    weight_spread: Array | None,
    in_ranges: bool = False,
    few_rows: int = _FEW_ROWS,
) -> list[tuple[Tally, Tally]]:
    """As `deal` gives them, under a seed of the tally's own and with uneven weights kept so."""
    # Under one seed, columns with like counts would all share one deal's luck.
    seed = zlib.crc32(tally.rows.astype("<i8").tobytes())
    dealt = list(deal(tally, folds, seed, in_ranges, weight_spread, few_rows))
    if weight_spread is not None and tally.sums is None:
        return _with_uneven_weights(tally, [held for _, held in dealt], weight_spread, seed)
    return dealt


def _with_weight_squares(part: Tally, whole: Tally) -> Tally:
    """Some of each cell's rows, with weights that are as uneven as those of all its rows."""
    if whole.weight_squares is None:
        return part
    if_equal = replace(whole, weight_squares=None).squared_weights
    spread = whole.weight_squares / np.where(if_equal > 0, if_equal, 1) - 1
    # One row has no spread, and all of them have it in full.
    shown = np.maximum(part.rows - 1, 0) / np.maximum(whole.rows - 1, 1)
    return replace(part, weight_squares=part.squared_weights * (1 + spread * shown))


def _with_uneven_weights(
    tally: Tally, held: list[Tally], spread: Array, seed: int
) -> list[tuple[Tally, Tally]]:
    """The folds, with each cell's weight parted as unevenly as its real rows would part it.

    In even parts, one heavy row would show in every fold, and pass for signal.
    """
    shapes = np.array([fold.rows for fold in held]) / np.maximum(spread, 1e-9)[:, None]
    draws = np.random.default_rng([seed, 1]).gamma(shapes) + 1e-9 * shapes
    parts = tally.weights * draws / np.maximum(draws.sum(axis=0), 1e-300)
    return [
        (
            Tally(tally.rows - fold.rows, np.delete(parts, place, axis=0).sum(axis=0)),
            Tally(fold.rows, parts[place]),
        )
        for place, fold in enumerate(held)
    ]


def usable_folds(tally: Tally, wanted: int) -> int:
    """How many folds can each hold two rows of two classes. Under 2 means none."""
    two_largest_classes = np.sort(tally.rows.sum(axis=1))[-2:]
    return min(wanted, int(two_largest_classes.min()) // 2)


def deal(
    tally: Tally,
    folds: int,
    seed: int,
    in_ranges: bool = False,
    weight_spread: Array | None = None,
    few_rows: int = _FEW_ROWS,
) -> Iterator[tuple[Tally, Tally]]:
    """Each fold's training and held-out totals, cell for cell, stratified by class.

    Where a source might count in ranges, a row's fold depends only on its rank in its class. Exact
    counts and ranges then get the same folds, and so choose the same number of bins.
    """
    random = np.random.default_rng(seed)
    by_rank = in_ranges or len(tally) > EXACT_VALUES
    lines = [_deal_rows(line, folds, random, by_rank, few_rows) for line in tally.rows]
    dealt: Iterable[Array] = map(np.array, zip(*lines, strict=True))
    noise: Iterable[Array | None] = [None] * folds
    if tally.sums is not None:
        dealt = np.array(list(dealt))
        noise = _sampling_noise(tally, dealt[:, 0], random)
        if weight_spread is not None:
            noise = noise * np.sqrt(1 + weight_spread)
    for rows, luck in zip(dealt, noise, strict=True):
        training = _share(tally, tally.rows - rows, None if luck is None else -luck)
        yield training, _share(tally, rows, luck)


def _deal_rows(
    rows: Array, folds: int, random: np.random.Generator, by_rank: bool, few_rows: int
) -> Iterable[Array]:
    """One class's rows in each cell, fold by fold."""
    total, size = int(rows.sum()), len(rows)
    chances = np.full(folds, 1 / folds)  # with so many rows, chance keeps the folds even
    if not by_rank and total > max(few_rows, 10 * size):
        return random.multinomial(rows, chances).T
    if total > _SHUFFLED_ROWS:
        length = total // _BLOCKS + 1
        sizes = np.diff(np.minimum(np.arange(_BLOCKS + 1) * length, total))
        return _from_blocks(rows, random.multinomial(sizes, chances).T, length)
    if by_rank and total > EXACT_VALUES:  # drawing is several times as quick as shuffling
        return _from_hands(rows, random.integers(folds, size=total, dtype=np.uint8), folds)
    hands = np.tile(np.arange(folds, dtype=np.uint8), total // folds + 1)[:total]
    random.shuffle(hands)
    return _from_hands(rows, hands, folds)


def _from_hands(rows: Array, hands: Array, folds: int) -> Iterator[Array]:
    """Each fold's rows in each cell, given the fold of each row in the order of the cells."""
    filled = np.flatnonzero(rows)
    first_rows = (rows.cumsum() - rows)[filled]
    for fold in range(folds):
        dealt = np.zeros(len(rows), dtype=np.int64)
        dealt[filled] = np.add.reduceat(hands == fold, first_rows, dtype=np.int32)
        yield dealt


def _from_blocks(rows: Array, drawn: Array, length: int) -> Iterator[Array]:
    """Each fold's rows in each cell, given its rows in each block of consecutive ranks."""
    block, place = np.divmod(rows.cumsum(), length)
    for in_block, start in zip(drawn, drawn.cumsum(axis=0) - drawn, strict=True):
        so_far = (in_block.cumsum() - in_block)[block] + np.clip(
            place - start[block], 0, in_block[block]
        )
        yield np.diff(so_far, prepend=0)


def _sampling_noise(tally: Tally, dealt: Array, random: np.random.Generator) -> Array:
    """How far each fold's sum strays from its share of the cell's, as real rows' would.

    Without it every fold would agree on a cell's mean, and noise would pass for signal. A cell's
    spread may all come from one outlier, which only one fold would hold. So one row of each cell is
    taken to stand apart from the rest, by as much as gives the cell its variance. That strays as
    much on average as any other rows would.
    """
    rows, weights = tally.rows[0], tally.weights[0]
    row_apart = random.integers(rows)
    dealt_so_far = dealt.cumsum(axis=0)
    holds_it = (dealt_so_far - dealt <= row_apart) & (row_apart < dealt_so_far)
    distance = np.sqrt(deviations(tally) * weights / np.maximum(rows - 1, 1))
    # An outlier pulls its cell's mean to its own side of the overall one.
    is_low = rates(tally) < rates(tally.runs(np.array([0]))) * (1 - TOLERANCE)
    return np.asarray((holds_it - dealt / rows) * np.where(is_low, -distance, distance))


def _share(tally: Tally, rows: Array, luck: Array | None) -> Tally:
    """The totals of some of each cell's rows."""
    if tally.weighted is None and luck is None:
        return Tally(rows)
    share = rows / np.maximum(tally.rows, 1)
    weighted = None if tally.weighted is None else tally.weighted * share
    if tally.sums is None or luck is None:
        return Tally(rows, weighted)
    is_divided = (share[0] > 0) & (share[0] < 1)
    sums = tally.sums * share[0] + np.where(is_divided, luck, 0.0)
    weight = tally.weights[0] * share[0]
    within = deviations(tally) * np.maximum(rows[0] - 1, 0) / np.maximum(tally.rows[0] - 1, 1)
    squares = within + sums**2 / np.where(weight > 0, weight, 1)
    return Tally(rows, weighted, sums, squares, tally.origin)
