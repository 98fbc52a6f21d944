"""The rectangle search: the exactly best way to cut a grid in two, again and again."""

from dataclasses import dataclass
from functools import cache, reduce
from itertools import chain, combinations

import numpy as np

from bin2sql.fitting.search.cells import TOLERANCE
from bin2sql.spec.transform import Array

Rectangle = tuple[slice, slice]


@dataclass(frozen=True)
class Spans:
    """Every run of neighbouring places along one axis, and every way to cut one in two."""

    starts: Array
    ends: Array
    whole: int  # the span of all places
    # For each cut: the span that is cut, and its two parts. The longest spans come first, and so
    # those that can be cut after one place, after two and so on are each the first so many.
    cut: Array
    before: Array
    after: Array
    cuttable_after: tuple[int, ...]  # those numbers of spans, by which the cuts are in order


@cache
def spans_of(places: int) -> Spans:
    pairs = sorted(combinations(range(places + 1), 2), key=lambda pair: pair[0] - pair[1])
    number = {pair: i for i, pair in enumerate(pairs)}
    by_first_part = [
        [
            (number[start, end], number[start, start + first], number[start + first, end])
            for start, end in pairs
            if start + first < end
        ]
        for first in range(1, places)
    ]
    starts, ends = np.array(pairs).T
    cut, before, after = np.array([*chain(*by_first_part)], dtype=np.intp).reshape(-1, 3).T
    cuttable_after = tuple(map(len, by_first_part))
    return Spans(starts, ends, number[0, places], cut, before, after, cuttable_after)


def rectangle_totals(amounts: Array, down: Spans, across: Spans) -> Array:
    """The total in each rectangle, from amounts whose last two axes are the grid's."""
    for spans in (down, across):
        running = np.cumsum(np.moveaxis(amounts, -2, -1), axis=-1)
        running = np.concatenate([np.zeros_like(running[..., :1]), running], axis=-1)
        amounts = running[..., spans.ends] - running[..., spans.starts]
    return amounts


def best_rectangles(gains: Array, down: Spans, across: Spans, most: int) -> list[Rectangle]:
    """At most this many rectangles that tile the grid with the greatest total gain.

    `gains[i, j]` is that of span i down and span j across, or -inf where it may not be a bin.
    """
    # best[k] holds each rectangle's gain when it is cut into at most k + 1 parts.
    best, cutting_down, cutting_across = [gains], _Cutter(down), _Cutter(across)
    while len(best) < most:
        cut_down = cutting_down.with_one_more_part(best[-1])
        cut_across = cutting_across.with_one_more_part(best[-1].T).T
        best.append(np.maximum(cut_down, cut_across))

    def tiles(extra: int, i: int, j: int) -> list[Rectangle]:
        """The best rectangles for span i down and span j across, in up to `extra` + 1 parts."""
        enough = best[extra][i, j] - TOLERANCE
        while extra and best[extra - 1][i, j] >= enough:  # fewer parts do as well
            extra -= 1
        for first in range(extra):
            second = extra - 1 - first
            for before, after in _parts(down, i):
                if best[first][before, j] + best[second][after, j] >= enough:
                    return tiles(first, before, j) + tiles(second, after, j)
            for before, after in _parts(across, j):
                if best[first][i, before] + best[second][i, after] >= enough:
                    return tiles(first, i, before) + tiles(second, i, after)
        return [(slice(down.starts[i], down.ends[i]), slice(across.starts[j], across.ends[j]))]

    return tiles(len(best) - 1, down.whole, across.whole)


class _Cutter:
    """Finds each next layer of `best`, counting only first cuts along the arrays' first axis."""

    def __init__(self, spans: Spans) -> None:
        self._spans = spans
        # For each layer so far, the gain of the part before each cut and of the part after it.
        self._before: list[Array] = []
        self._after: list[Array] = []

    def with_one_more_part(self, last: Array) -> Array:
        spans, layer = self._spans, last.copy()
        self._before.append(layer.take(spans.before, axis=0))
        self._after.append(layer.take(spans.after, axis=0))
        by_cut = reduce(np.maximum, map(np.add, self._before, reversed(self._after)))
        done = 0
        for count in spans.cuttable_after:
            np.maximum(layer[:count], by_cut[done : done + count], out=layer[:count])
            done += count
        return layer


def _parts(spans: Spans, span: int) -> list[list[int]]:
    """The two spans that each cut of a span leaves."""
    its_cuts = spans.cut == span
    return list(np.column_stack([spans.before[its_cuts], spans.after[its_cuts]]).tolist())
