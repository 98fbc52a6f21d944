"""What a new fit changed in a card: its features, their points and its Gini."""

from dataclasses import dataclass
from typing import Self

from bin2sql.diffs.changes import scaling_text
from bin2sql.errors import listing
from bin2sql.reports.scorecard_tables import SAMPLE_WORDS, measured_sets
from bin2sql.spec.feature import FeaturePoints
from bin2sql.spec.scorecard import Performance, Scorecard

_MOST_NAMED = 5


@dataclass(frozen=True)
class PointsMove:
    """The largest move among a feature's points.

    If its bins have changed, no bin is the same one. Its lowest or highest points are compared.
    """

    feature: str
    subject: str  # a bin's label, or "lowest" or "highest"
    old: int
    new: int

    @property
    def size(self) -> int:
        return abs(self.new - self.old)


@dataclass(frozen=True)
class GiniMove:
    """A sample's Gini under each card, or None where that card was not measured on it."""

    sample: str
    old: float | None
    new: float | None
    other_rows: bool  # whether the two are of different numbers of rows

    @classmethod
    def between(cls, sample: str, old: Performance | None, new: Performance | None) -> Self:
        other_rows = bool(old and new and old.rows != new.rows)
        return cls(sample, old.gini if old else None, new.gini if new else None, other_rows)

    def __str__(self) -> str:
        old, new = ("not measured" if x is None else f"{x:z.4f}" for x in (self.old, self.new))
        caveat = ", on other rows" if self.other_rows else ""
        return f"Gini, {SAMPLE_WORDS[self.sample]}: {old} -> {new}{caveat}."


@dataclass(frozen=True)
class CardChanges:
    """How a card differs from the one that it replaces, which may be stale or written by hand."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    scale: tuple[str, str] | None  # the old and the new one, if they differ
    old_base: int
    new_base: int
    moves: tuple[PointsMove, ...]  # one for each feature whose points moved, the largest first
    ginis: tuple[GiniMove, ...]
    same_points: bool

    @classmethod
    def between(cls, old: Scorecard, new: Scorecard) -> Self:
        in_both = [name for name in new.features if name in old.features]
        moves = [_largest_move(name, old.features[name], new.features[name]) for name in in_both]
        before, after = measured_sets(old), measured_sets(new)
        return cls(
            added=tuple(name for name in new.features if name not in in_both),
            removed=tuple(name for name in old.features if name not in in_both),
            scale=None if _scale(old) == _scale(new) else (_scale(old), _scale(new)),
            old_base=old.base,
            new_base=new.base,
            moves=tuple(sorted((move for move in moves if move.size), key=lambda move: -move.size)),
            ginis=tuple(
                GiniMove.between(sample, before.get(sample), after.get(sample))
                for sample in after | before
            ),
            same_points=old.base == new.base and _points(old) == _points(new),
        )

    def sentences(self) -> list[str]:
        """Say what changed, in a few short lines."""
        sentences = ["The points are the same."] if self.same_points else []
        for verb, names in (("in", self.added), ("out", self.removed)):
            if names:
                sentences.append(f"Features {verb}: {listing(names, len(names))}.")
        if self.scale:
            sentences.append(f"Scale: {self.scale[0]} -> {self.scale[1]}.")
        if self.old_base != self.new_base:
            sentences.append(f"Base: {self.old_base} -> {self.new_base}.")
        sentences += [
            f"Points of {move.feature}, {move.subject}: {move.old} -> {move.new}."
            for move in self.moves[:_MOST_NAMED]
        ]
        return sentences + [str(gini) for gini in self.ginis]


def _scale(card: Scorecard) -> str:
    return (scaling_text(card) or "none") + (", reversed" if card.reverse else "")


def _points(card: Scorecard) -> dict[str, dict[int, int]]:
    return {name: points.by_id for name, points in card.features.items()}


def _largest_move(name: str, old: FeaturePoints, new: FeaturePoints) -> PointsMove:
    # Points that were written by hand have no digest, and are for the bins that the spec has.
    if old.digest in ("", new.digest) and old.by_id.keys() == new.by_id.keys():
        moves = [PointsMove(name, line.label, old.by_id[line.id], line.points) for line in new.bins]
    else:
        moves = [
            PointsMove(name, subject, end(old.by_id.values()), end(new.by_id.values()))
            for subject, end in (("lowest", min), ("highest", max))
        ]
    return max(moves, key=lambda move: move.size)
