"""Probes for a scorecard's totals: rows of all the columns that its features read."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.parity.probes.features import in_reach, probe_rows
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, columns_read
from bin2sql.spec.score_columns import REASON_COUNT, REASONS, Reason, Scoring, band_cuts
from bin2sql.spec.transform import Array, per_id
from bin2sql.spec.values import ValueType
from bin2sql.sql.dialects.dialect import Dialect

CARD_STORAGE = "the types in the spec"
_MIXED_ROWS = 2_000  # tried for features that share columns, to find which bins go together
_MOST_RUNS = 400  # of neighbours in the reasons' order, of which shared codes can have thousands

Choice = list[int]  # a row of each block


class CardProbes(NamedTuple):
    purposes: list[str]  # what each row is there for
    rows: pa.Table


class _Adverse(NamedTuple):
    """A reason, and a bin of each of its features. Together those fall short of its baseline."""

    reason: Reason
    ids: tuple[int, ...]


@dataclass(frozen=True)
class _Block:
    """Features that share columns, and rows of those columns. No two rows have the same bins."""

    rows: pa.Table
    ids: Mapping[str, Array]
    points: Mapping[str, Array]

    @property
    def totals(self) -> Array:
        return np.asarray(sum(self.points.values()))


def card_probes(scoring: Scoring, dialect: Dialect) -> CardProbes:
    """Rows for every bin, for the ends of the score and of each band, and for the reasons' order.

    Where features share a column, those are the ends that its probes reach.
    """
    types = Binning.of(scoring.features).column_types
    blocks = [_block(features, types, dialect) for features in _sharing_columns(scoring.features)]
    wanted = [*_at_scores(scoring, blocks), *_in_every_bin(blocks)]
    if REASONS in scoring.kinds:
        wanted += _with_reasons(scoring, blocks)
    purposes = {tuple(choice): purpose for purpose, choice in reversed(wanted)}
    chosen = list(dict.fromkeys(tuple(choice) for _, choice in wanted))
    columns: dict[str, pa.ChunkedArray] = {}
    for block, places in zip(blocks, zip(*chosen, strict=True), strict=True):
        columns |= {name: block.rows[name].take(list(places)) for name in block.rows.column_names}
    return CardProbes([purposes[choice] for choice in chosen], pa.table(columns))


def _sharing_columns(features: Sequence[Feature]) -> list[list[Feature]]:
    groups: list[tuple[set[str], list[Feature]]] = []
    for feature in features:
        columns, members = set(columns_read(feature.input)), [feature]
        for other in [group for group in groups if group[0] & columns]:
            groups.remove(other)
            columns, members = other[0] | columns, other[1] + members
        groups.append((columns, members))
    return [members for _, members in groups]


def _block(features: Sequence[Feature], types: Mapping[str, ValueType], dialect: Dialect) -> _Block:
    examples = [_examples(feature, types, dialect) for feature in features]
    rows = _mixed(examples) if len(examples) > 1 else examples[0]
    for feature in features:
        rows = in_reach(feature, rows, dialect)
    ids_by_feature = np.array([FrameSource(rows).ids(feature) for feature in features])
    distinct, firsts = np.unique(ids_by_feature, axis=1, return_index=True)
    ids = {feature.name: bin_ids for feature, bin_ids in zip(features, distinct, strict=True)}
    points = {f.name: per_id(f.points.by_id, ids[f.name], np.int64) for f in features if f.points}
    return _Block(rows.take(firsts), ids, points)


def _examples(feature: Feature, types: Mapping[str, ValueType], dialect: Dialect) -> pa.Table:
    """Some rows in each of a feature's bins, with each column in the type that the spec has."""
    tables = []
    for _, rows in probe_rows(feature, dialect):
        ids = FrameSource(rows).ids(feature)
        order = np.argsort(ids, kind="stable")
        _, starts, counts = np.unique(ids[order], return_index=True, return_counts=True)
        # A bin's middle probe is seldom an extreme value, and its first may be its only whole one.
        picked = rows.take(order[np.concatenate([starts + counts // 2, starts])])
        tables.append(pa.table({n: _as_type(types[n], picked[n]) for n in rows.column_names}))
    return pa.concat_tables(table.select(tables[0].column_names) for table in tables)


def _as_type(kind: ValueType, values: pa.ChunkedArray) -> pa.Array:
    """Each value, or one near it that a column of this type holds."""

    def held(value: Any) -> Any:
        if value is None:
            return None
        if kind == "integer":
            return math.floor(value) if -(2**63) <= value < 2**63 else None
        if kind == "date" and isinstance(value, datetime):
            return value.date()
        if kind == "timestamp" and type(value) is date:
            return datetime.combine(value, time())
        return float(value) if kind == "number" else value

    return pa.array(map(held, values.to_pylist()), ARROW_TYPES[kind])


def _mixed(examples: Sequence[pa.Table]) -> pa.Table:
    """Each feature's examples beside chance values of the other columns, then chance alone."""
    chance = np.random.default_rng(0)
    names = dict.fromkeys(name for table in examples for name in table.column_names)
    values = {
        name: pa.concat_tables(t.select([name]) for t in examples if name in t.column_names)[name]
        for name in names
    }

    def drawn(count: int) -> dict[str, pa.ChunkedArray]:
        return {
            name: column.take(chance.integers(len(column), size=count))
            for name, column in values.items()
        }

    tables = [drawn(len(t)) | {name: t[name] for name in t.column_names} for t in examples]
    return pa.concat_tables(map(pa.table, [*tables, drawn(_MIXED_ROWS)]))


def _in_every_bin(blocks: Sequence[_Block]) -> Iterator[tuple[str, Choice]]:
    covers = []
    for block in blocks:
        firsts = [np.unique(ids, return_index=True)[1] for ids in block.ids.values()]
        covers.append(np.unique(np.concatenate(firsts)).tolist())
    for turn in range(max(map(len, covers))):
        # Each block starts elsewhere, so that the rows mix good bins with bad.
        choice = [rows[(turn + start) % len(rows)] for start, rows in enumerate(covers)]
        yield f"mixed bins {turn + 1}", choice


def _at_scores(scoring: Scoring, blocks: Sequence[_Block]) -> Iterator[tuple[str, Choice]]:
    """The lowest and highest scores, and the nearest on each side of each band's cut."""
    # For each block, a row for each amount by which it can beat its own worst.
    gains = [
        {int(gain): row for row, gain in enumerate(block.totals - block.totals.min())}
        for block in blocks
    ]
    lowest = scoring.card.base + sum(int(block.totals.min()) for block in blocks)
    # Bit n of `reached[i]` is set if the first i blocks can gain n between them.
    reached = [1]
    for row_of_gain in gains:
        reached.append(0)
        for gain in row_of_gain:
            reached[-1] |= reached[-2] << gain
    scores = [lowest + n for n, bit in enumerate(reversed(f"{reached[-1]:b}")) if bit == "1"]
    places = [0, len(scores) - 1]
    for cut in band_cuts(scoring.card):
        above = bisect_left(scores, cut)
        places += [place for place in (above - 1, above) if 0 <= place < len(scores)]
    for score in (scores[place] for place in places):
        choice, left = [], score - lowest
        for row_of_gain, before in zip(reversed(gains), reversed(reached[:-1]), strict=True):
            gain = next(
                gain for gain in row_of_gain if gain <= left and before >> (left - gain) & 1
            )
            choice.append(row_of_gain[gain])
            left -= gain
        yield f"a score of {score}", choice[::-1]


def _with_reasons(scoring: Scoring, blocks: Sequence[_Block]) -> Iterator[tuple[str, Choice]]:
    """Rows with no reason up to more than are given, and then with each beside the next in rank."""
    risks, baselines = scoring.card.risks, scoring.baselines
    ranked = [
        _Adverse(reason, reason.sums[total])
        for reason, least, most in scoring.shortfalls
        for total in sorted({least, most}, key=risks, reverse=True)
    ]
    worst = list({item.reason: item for item in reversed(ranked)}.values())
    runs, start = [], 0
    while start < len(ranked):
        runs.append(_of_different_features(ranked[start : start + REASON_COUNT]))
        start += max(len(runs[-1]) - 1, 1)  # runs overlap, so that all neighbours meet
    sets = [worst[:count] for count in range(REASON_COUNT + 2)]
    sets += runs[:: len(runs) // _MOST_RUNS + 1]
    reason_counts = [
        np.asarray(
            sum(risks(points - baselines[name]) > 0 for name, points in block.points.items())
        )
        for block in blocks
    ]
    for wanted in sets:
        bins = [pair for reason, ids in wanted for pair in zip(reason.points, ids, strict=True)]
        choice = []
        for block, reason_count in zip(blocks, reason_counts, strict=True):
            hits = sum(block.ids[name] == bin_id for name, bin_id in bins if name in block.ids)
            # As many of the wanted bins as go together, and then as few other reasons as can be.
            choice.append(int(np.argmax(hits * (len(block.ids) + 1) - reason_count)))
        yield "reasons: " + (", ".join(name for name, _ in bins) or "none"), choice


def _of_different_features(ranked: Sequence[_Adverse]) -> list[_Adverse]:
    """The first of these, up to one that needs a feature which an earlier one has taken."""
    run: list[_Adverse] = []
    for item in ranked:
        if any(item.reason.points.keys() & earlier.reason.points.keys() for earlier in run):
            break
        run.append(item)
    return run
