"""Rules: how a value gets a bin's id. A rule knows no name, no label and no statistic."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product, repeat
from typing import Any, Literal, NamedTuple

from bin2sql.spec.values import Value, ValueType

RARE, UNSEEN, MISSING = -1, -2, -3
_RESERVED_KEYS = {RARE: "rare", UNSEEN: "unseen", MISSING: "missing"}

Closed = Literal["left", "right"]
Sets = tuple[tuple[Value, ...], ...]


class Edge(NamedTuple):
    """A cut with its closed side: `left` puts the cut itself in the interval above it.

    Edges sort in the order of their intervals. Between the two edges of one cut lies that value.
    """

    cut: Any
    closed: Closed


def edges_of(cuts: Sequence[Value], closed: Closed | Sequence[Closed]) -> tuple[Edge, ...]:
    """Each cut with its side, from one side for all of them or one for each."""
    return tuple(map(Edge, cuts, repeat(closed) if isinstance(closed, str) else closed))


def special_id(position: int) -> int:
    """The id of a special code set."""
    return -4 - position


def key_of(bin_id: int) -> str:
    """What a spec's file calls an id.

    >>> [key_of(bin_id) for bin_id in (2, MISSING, special_id(1))]
    ['2', 'missing', 'special_1']
    """
    if bin_id <= special_id(0):
        return f"special_{special_id(0) - bin_id}"
    return _RESERVED_KEYS.get(bin_id, str(bin_id))


def id_of(key: str) -> int | None:
    """The id that a spec's file means by a key such as `2` or `missing`, if there is one."""
    digits = key.removeprefix("special_")
    if digits.isascii() and digits.isdigit():
        return int(digits) if digits == key else special_id(int(digits))
    return next((bin_id for bin_id, reserved in _RESERVED_KEYS.items() if reserved == key), None)


@dataclass(frozen=True)
class Rule(ABC):
    """Regular bins have the ids from 0. Reserved ones, such as `missing`, have negative ids."""

    type: ValueType
    special: Sets = field(default=(), kw_only=True)
    merge: Mapping[str, int] = field(default_factory=dict, kw_only=True)

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of regular bins."""

    @cached_property
    def reserved(self) -> dict[str, int]:
        """The negative ids, by the keys that `merge` knows them by."""
        special = {f"special_{j}": special_id(j) for j in range(len(self.special))}
        return {"missing": MISSING, **special}

    @cached_property
    def keys(self) -> dict[int, str]:
        """Every id that a value can get, with its key: 0 upward, then the negative ids."""
        regular = {bin_id: str(bin_id) for bin_id in range(self.size)}
        reserved = {bin_id: key for key, bin_id in self.reserved.items() if self._is_used(key)}
        return regular | reserved

    @cached_property
    def places(self) -> dict[int, int]:
        """Where each id stands among `keys`."""
        return dict(zip(self.keys, count()))

    def _is_used(self, key: str) -> bool:
        return key not in self.merge

    def final_id(self, bin_id: int) -> int:
        """The id that a reserved id becomes under `merge`."""
        return self._redirects.get(bin_id, bin_id)

    @cached_property
    def _redirects(self) -> dict[int, int]:
        return {self.reserved[key]: bin_id for key, bin_id in self.merge.items()}

    @cached_property
    def listed(self) -> dict[Value, int]:
        """The final id of every value that the rule names."""
        ids: dict[Value, int] = {}
        for bin_id, values in self._named():
            ids.update(zip(values, repeat(bin_id)))
        return ids

    def _named(self) -> Iterator[tuple[int, tuple[Value, ...]]]:
        """Each set of values that the rule names, after its final id."""
        for position, codes in enumerate(self.special):
            yield self.final_id(special_id(position)), codes


@dataclass(frozen=True)
class Intervals(Rule):
    """The ranges between ascending cuts. The two at the ends are open."""

    cuts: tuple[Value, ...] = ()
    closed: Closed | tuple[Closed, ...] = "left"  # a tuple only if the sides differ

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        return edges_of(self.cuts, self.closed)

    @property
    def has_both_sides(self) -> bool:
        """Whether some cuts are closed on the left and others on the right."""
        return not isinstance(self.closed, str)

    @property
    def usual_side(self) -> Closed:
        """The side that a new cut gets: that of all the cuts, or `left` if they differ."""
        return self.closed if isinstance(self.closed, str) else "left"

    @property
    def size(self) -> int:
        return len(self.cuts) + 1


@dataclass(frozen=True)
class Groups(Rule):
    """Sets of categories. One that is not listed is unseen."""

    groups: Sets = ()
    rare: tuple[Value, ...] = ()

    @property
    def size(self) -> int:
        return len(self.groups)

    @cached_property
    def reserved(self) -> dict[str, int]:
        return {"rare": RARE, "unseen": UNSEEN, **super().reserved}

    def _is_used(self, key: str) -> bool:
        has_rare = bool(self.rare) or RARE in self.merge.values()
        return super()._is_used(key) and (key != "rare" or has_rare)

    def _named(self) -> Iterator[tuple[int, tuple[Value, ...]]]:
        yield from enumerate(self.groups)
        yield self.final_id(RARE), self.rare
        yield from super()._named()


@dataclass(frozen=True)
class Grid(Rule):
    """A bin for each combination of the bins of two or three axes.

    Its values are the combinations' numbers, counted with the last axis changing fastest. Missing
    and the like are bins of the axes, so a grid has no reserved bin of its own.
    """

    axes: tuple[Rule, ...] = ()
    ids: tuple[int, ...] = ()  # by the combination's number

    @cached_property
    def size(self) -> int:
        return max(self.ids) + 1

    @cached_property
    def reserved(self) -> dict[str, int]:
        return {}

    @cached_property
    def by_combination(self) -> dict[tuple[int, ...], int]:
        """The id for each tuple of the axes' ids."""
        return dict(zip(combinations(self.axes), self.ids, strict=True))

    def _named(self) -> Iterator[tuple[int, tuple[Value, ...]]]:
        return ((bin_id, (number,)) for number, bin_id in enumerate(self.ids))


def combinations(axes: tuple[Rule, ...]) -> list[tuple[int, ...]]:
    """Every tuple of the axes' ids, in the order in which they are numbered."""
    return list(product(*(axis.keys for axis in axes)))


def strides(axes: tuple[Rule, ...]) -> list[int]:
    """What one step along each axis adds to a combination's number."""
    sizes = [len(axis.keys) for axis in axes]
    return [math.prod(sizes[place + 1 :]) for place in range(len(sizes))]


def own_bins(axes: tuple[Rule, ...]) -> tuple[int, ...]:
    """Ids that give each combination its own bin. Those of regular bins alone come first."""
    every = combinations(axes)
    regular_first = sorted(every, key=lambda combination: min(combination) < 0)
    id_of = {combination: bin_id for bin_id, combination in enumerate(regular_first)}
    return tuple(id_of[combination] for combination in every)
