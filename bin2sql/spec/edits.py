"""Hand edits to a feature. Each keeps its labels, values and merges with the right bins."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import RARE, Closed, Edge, Grid, Intervals, combinations, key_of, special_id
from bin2sql.spec.values import Value, parse, spell


def merge_bins(feature: Feature, ids: Sequence[int]) -> Feature:
    """Join neighbouring intervals, or any groups, into the first of them."""
    chosen = sorted({_regular(feature, bin_id) for bin_id in ids})
    if len(chosen) < 2:
        raise _refusal(feature, "give at least two different bin ids to merge.")
    first, rest = chosen[0], chosen[1:]
    staying = [bin_id for bin_id in range(feature.size) if bin_id not in rest]
    sources = [chosen if bin_id == first else [bin_id] for bin_id in staying]
    if isinstance(feature.rule, Grid):
        new_id = {old: i for i, olds in enumerate(sources) for old in olds}
        return _rebuilt(feature, sources, combinations=[new_id[old] for old in feature.rule.ids])
    if not isinstance(feature.rule, Intervals):
        groups = feature.groups or ()
        joined = [[value for old in olds for value in groups[old]] for olds in sources]
        return _rebuilt(feature, sources, groups=joined)
    if chosen != list(range(first, chosen[-1] + 1)):
        raise _refusal(feature, f"intervals {listing(chosen)} are not neighbours.")
    edges = feature.rule.edges
    return _recut(feature, sources, edges[:first] + edges[chosen[-1] :])


def split(feature: Feature, at: object, closed: Closed | None = None) -> Feature:
    """Add a cut. What was merged into the split bin stays with its lower part."""
    edges = _edges(feature)
    assert isinstance(feature.rule, Intervals)
    edge = Edge(_value(feature, at), closed or feature.rule.usual_side)
    if edge in edges or (closed is None and edge.cut in feature.rule.cuts):
        raise _refusal(feature, f"there is already a cut at {spell(edge.cut)}.")
    place = bisect_left(edges, edge)
    sources = [[i] for i in (*range(place + 1), *range(place, feature.size))]
    edited = _recut(feature, sources, [*edges[:place], edge, *edges[place:]])
    if edited.labels is None:
        return edited
    labels, defaults = list(edited.labels), edited.default_labels
    for i in (place, place + 1):
        if (label := labels[i]) is not None and not label.endswith(defaults[i]):
            labels[i] = f"{label} {defaults[i]}"
    return replace(edited, labels=tuple(labels))


def move_cut(feature: Feature, place: int, to: object) -> Feature:
    """Change the cut that ends interval `place`. One that passes a neighbour leaves its bins."""
    edges = _edges(feature)
    if place not in range(len(edges)):
        raise _refusal(feature, f"it has {len(edges)} cuts, so none ends bin {place}.")
    edge = Edge(_value(feature, to), edges[place].closed)
    others = edges[:place] + edges[place + 1 :]
    if edge in others or bisect_left(others, edge) != place:
        return split(merge_bins(feature, [place, place + 1]), *edge)
    edges[place] = edge
    return _recut(feature, _same_bins(feature), edges)


def move(feature: Feature, categories: object, to: int | str) -> Feature:
    """Put typed categories in a group. One that looks like a misspelling is refused."""
    _groups(feature)  # which refuses a feature that has none
    several = isinstance(categories, Iterable) and not isinstance(categories, str)
    typed: Any = categories if several else [categories]
    moved = dict.fromkeys(parse(feature.rule.type, category) for category in typed)
    alike = {spell(known).strip().casefold(): known for known in reversed(feature.listed)}
    for category in moved.keys() - feature.listed.keys():
        if (known := alike.get(spell(category).strip().casefold())) is not None:
            raise _refusal(feature, f"it has no category {category!r}. Did you mean {known!r}?")
        notes.warning(f"{feature.name}: {category!r} was not listed, so it is added.")
    return regroup(feature, moved, to)


def regroup(feature: Feature, categories: Iterable[Value], to: int | str) -> Feature:
    """Put categories in a group, in a `"new"` last group, or among the `"rare"`."""
    # The groups are followed by an empty one, which may become the new group, and by the rare.
    parts = (*_groups(feature), (), feature.rare)
    moved = dict.fromkeys(categories)
    if to == "new":
        home = feature.size
    elif to in ("rare", RARE):
        home = feature.size + 1
    else:
        home = _regular(feature, to)
    lists = [
        [value for value in part if place == home or value not in moved]
        for place, part in enumerate(parts)
    ]
    lists[home] = list(dict.fromkeys([*lists[home], *moved]))
    *groups, rare = lists
    kept = [place for place, group in enumerate(groups) if group]
    sources = [[place] if place < feature.size else [] for place in kept]
    return _rebuilt(feature, sources, groups=[groups[place] for place in kept], rare=rare)


def move_combinations(feature: Feature, numbers: Iterable[int], to: int | str) -> Feature:
    """Put some of a cross's combinations, by their numbers, in a bin or in a `"new"` last one."""
    if not isinstance(feature.rule, Grid):
        raise _refusal(feature, "only a cross has combinations.")
    ids = list(feature.rule.ids)
    home = feature.size if to == "new" else _regular(feature, to)
    for number in numbers:
        if number not in range(len(ids)):
            raise _refusal(feature, f"{number!r} is not a combination from 0 to {len(ids) - 1}.")
        ids[number] = home
    return _recombined(feature, ids)


def with_axis(feature: Feature, number: int, axis: Feature) -> Feature:
    """A cross with other cuts on one axis. A new interval takes after the old one where it starts.

    If one cut has only moved between its neighbours, each interval keeps its own bins.
    """
    old_edges, new_edges = _edges(feature.cross[number]), _edges(axis)
    changed = [old for old, new in zip(old_edges, new_edges, strict=False) if old != new]
    if len(old_edges) == len(new_edges) and len(changed) <= 1:
        parents = list(range(axis.size))
    else:
        parents = [0, *(bisect_right(old_edges, edge) for edge in new_edges)]
    parent_of = {bin_id: parents[bin_id] if bin_id >= 0 else bin_id for bin_id in axis.rule.keys}
    axes = list(feature.cross)
    axes[number] = axis
    assert isinstance(feature.rule, Grid)
    ids = []
    for combination in combinations(tuple(part.rule for part in axes)):
        old_combination = list(combination)
        old_combination[number] = parent_of[combination[number]]
        ids.append(feature.rule.by_combination[tuple(old_combination)])
    return _recombined(feature, ids, cross=axes)


def _recombined(feature: Feature, ids: Sequence[int], **axes: Any) -> Feature:
    """A cross whose combinations have these ids, less the gaps that emptied bins leave."""
    new_id = {old: i for i, old in enumerate(sorted(set(ids)))}
    sources = [[old] if old < feature.size else [] for old in new_id]
    return _rebuilt(feature, sources, combinations=[new_id[old] for old in ids], **axes)


def reorder(feature: Feature, ids: Sequence[int]) -> Feature:
    """Renumber groups, or a cross's bins, so that these old ids become 0, 1, 2 and so on."""
    if sorted(ids) != list(range(feature.size)):
        raise _refusal(feature, f"give each id from 0 to {feature.size - 1} once.")
    sources = [[old] for old in ids]
    if isinstance(feature.rule, Grid):
        new_id = {old: i for i, old in enumerate(ids)}
        return _rebuilt(feature, sources, combinations=[new_id[old] for old in feature.rule.ids])
    groups = _groups(feature)
    return _rebuilt(feature, sources, groups=[groups[old] for old in ids])


def send(feature: Feature, which: str, to: int | None) -> Feature:
    """Send `missing`, `rare`, `unseen` or `special_0` values to a bin, or with None undo that."""
    _refuse_cross(feature)
    merge = {key: bin_id for key, bin_id in feature.merge.items() if key != which}
    sent = merge if to is None else {**merge, which: to}
    return _labelled(replace(feature, merge=sent), feature, _same_bins(feature))


def add_special(feature: Feature, codes: Iterable[object]) -> Feature:
    """Give some values of a feature with cuts a special bin of their own."""
    _edges(feature)  # which refuses a feature that has none
    return replace(feature, special=[*feature.special, [_value(feature, code) for code in codes]])


def remove_special(feature: Feature, position: int) -> Feature:
    """Let one set of special codes be ordinary values. What was sent to it stands alone again."""
    if position not in range(len(feature.special)):
        raise _refusal(feature, f"it has no special_{position}.")
    kept = [j for j in range(len(feature.special)) if j != position]
    new_key = {f"special_{old}": f"special_{new}" for new, old in enumerate(kept)}
    new_id = {special_id(old): special_id(new) for new, old in enumerate(kept)}
    merge = {
        new_key.get(key, key): new_id.get(bin_id, bin_id)
        for key, bin_id in feature.merge.items()
        if key != f"special_{position}" and bin_id != special_id(position)
    }
    reserved = {
        new_key.get(key, key): names
        for key, names in feature.reserved.items()
        if key != f"special_{position}"
    }
    special = [feature.special[j] for j in kept]
    edited = replace(feature, special=special, merge=merge, reserved=reserved)
    return _labelled(edited, feature, _same_bins(feature))


def set_label(feature: Feature, bin_id: int, label: str) -> Feature:
    """Name one bin, or with an empty text give it back its default label."""
    if key := _reserved_key(feature, bin_id):
        names = {**feature.reserved.get(key, {}), "label": label}
        if not label:
            del names["label"]
        return replace(feature, reserved={**feature.reserved, key: names})
    labels = own_labels(feature)
    labels[_regular(feature, bin_id)] = label
    return _with_own_labels(feature, labels)


def set_value(feature: Feature, bin_id: int, value: object) -> Feature:
    """Change the number of one bin of a feature that has `values`. None is NULL."""
    if key := _reserved_key(feature, bin_id):
        return set_reserved(feature, key, value=value)
    if feature.values is None:
        raise _refusal(feature, "it has no `values`. Add them to the spec.")
    values: list[Any] = list(feature.values)
    values[_regular(feature, bin_id)] = value
    return replace(feature, values=values)


def set_values(feature: Feature, values: Sequence[float | None] | None) -> Feature:
    """Replace `values`. With None, the reserved bins lose theirs too."""
    if values is None:
        return replace(feature, values=None, reserved=without_values(feature.reserved))
    return replace(feature, values=values)


def set_reserved(feature: Feature, key: str, **names: object) -> Feature:
    """Give a reserved bin a `label` or a `value`, and leave the other as it is."""
    entry = {**feature.reserved.get(key, {}), **names}
    return replace(feature, reserved={**feature.reserved, key: entry})


def without_values(reserved: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """A feature's `reserved`, with nothing but its labels."""
    return {key: {"label": names["label"]} for key, names in reserved.items() if "label" in names}


def _reserved_key(feature: Feature, bin_id: int) -> str | None:
    return key_of(bin_id) if bin_id in feature.rule.reserved.values() else None


def own_labels(feature: Feature) -> list[str | None]:
    """Each regular bin's label, or an empty text where that is just the default. None is NULL."""
    if feature.labels is None:
        return [""] * feature.size
    defaults = feature.default_labels
    return ["" if label == defaults[i] else label for i, label in enumerate(feature.labels)]


def _edges(feature: Feature) -> list[Edge]:
    _refuse_cross(feature)
    if not isinstance(feature.rule, Intervals):
        raise _refusal(feature, "groups cannot be cut. Move categories to a new group instead.")
    return list(feature.rule.edges)


def _groups(feature: Feature) -> Sequence[Sequence[Value]]:
    _refuse_cross(feature)
    if feature.groups is None:
        raise _refusal(feature, "intervals have no categories to move. Split or merge them.")
    return feature.groups


def _value(feature: Feature, raw: object) -> Any:
    try:
        return parse(feature.rule.type, raw)
    except Bin2SqlError as error:
        raise _refusal(feature, str(error)) from None


def _refuse_cross(feature: Feature) -> None:
    if feature.cross:
        raise _refusal(feature, "a cross's bins can only be merged. Edit its axes in the file.")


def _refusal(feature: Feature, cause: str) -> Bin2SqlError:
    return Bin2SqlError(f"feature {feature.name!r}: {cause}")


def _regular(feature: Feature, bin_id: Any) -> int:
    if bin_id not in range(feature.size):
        raise _refusal(feature, f"{bin_id!r} is not an id from 0 to {feature.size - 1}.")
    return int(bin_id)


def _recut(feature: Feature, sources: Sequence[Sequence[int]], edges: Sequence[Edge]) -> Feature:
    """The feature with these edges. One that is left with none remembers its side."""
    assert isinstance(feature.rule, Intervals)
    closed = [edge.closed for edge in edges] or feature.rule.usual_side
    return _rebuilt(feature, sources, cuts=[edge.cut for edge in edges], closed=closed)


def _rebuilt(feature: Feature, sources: Sequence[Sequence[int]], **bins: Any) -> Feature:
    """The feature with new bins, of which bin i comes from the old bins `sources[i]`."""
    new_id: dict[int, int] = {}
    for bin_id, olds in enumerate(sources):
        for old in olds:
            new_id.setdefault(old, bin_id)  # of a bin that was split, the first part
    for key, bin_id in feature.merge.items():
        if bin_id >= 0 and bin_id not in new_id:
            raise _refusal(feature, f"bin {bin_id} would go, so first send {key} elsewhere.")
    merge = {key: new_id.get(bin_id, bin_id) for key, bin_id in feature.merge.items()}
    values = _values_for(feature, sources)
    rebuilt = replace(feature, merge=merge, labels=None, values=values, **bins)
    return _labelled(rebuilt, feature, sources)


def _values_for(feature: Feature, sources: Sequence[Sequence[int]]) -> list[float | None] | None:
    """Each new bin has the value of its first source, with a warning where that is a choice."""
    if feature.values is None:
        return None
    values = []
    for bin_id, olds in enumerate(sources):
        first, *others = dict.fromkeys(feature.values[old] for old in olds) or [None]
        if not olds:
            notes.warning(f"{feature.name}: the value of the new bin {bin_id} is null. Set it.")
        elif others:
            kept, *lost = ("null" if value is None else spell(value) for value in (first, *others))
            notes.warning(
                f"{feature.name}: bin {bin_id} has the value {kept}, not {listing(lost)}."
            )
        values.append(first)
    return values


def _same_bins(feature: Feature) -> list[list[int]]:
    return [[bin_id] for bin_id in range(feature.size)]


def _labelled(new: Feature, old: Feature, sources: Sequence[Sequence[int]]) -> Feature:
    """New bins with the labels of their sources. A default one follows what its bin now holds."""
    if old.labels is None:
        return new
    named, before, after = own_labels(old), old.default_labels, new.default_labels

    def label(bin_id: int, olds: Sequence[int]) -> str | None:
        if olds and all(named[i] is None for i in olds):
            return None
        joined = " + ".join(dict.fromkeys(filter(None, (named[i] for i in olds))))
        # `split` tells two parts apart by their ranges, which must not outlive their cuts.
        if len(olds) == 1 and old.cuts is not None:
            old_range = f" {before[olds[0]]}"
            if joined.endswith(old_range):
                return f"{joined.removesuffix(old_range)} {after[bin_id]}"
        return joined

    return _with_own_labels(new, [label(bin_id, olds) for bin_id, olds in enumerate(sources)])


def _with_own_labels(feature: Feature, labels: Sequence[str | None]) -> Feature:
    """A spec labels all of a feature's bins or none, so the defaults fill any gaps."""
    defaults = feature.default_labels
    filled = [defaults[i] if label == "" else label for i, label in enumerate(labels)]
    return replace(feature, labels=filled if any(label != "" for label in labels) else None)
