"""The rules that a feature's fields must meet. Each error starts with the key at fault."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Any, get_args

from bin2sql.errors import Bin2SqlError, listing, unknown
from bin2sql.spec.expressions.expression import parse_expression
from bin2sql.spec.labels import LabelStyle
from bin2sql.spec.rules import Closed, edges_of
from bin2sql.spec.values import CATEGORICAL, ORDERED, TYPES, Value, ValueType, parse, spell

MAX_NAME = 250
MAX_BINS = 10_000
MAX_CATEGORIES = 1_000_000
_INT_END = 2**31


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Name the key in any error raised inside."""
    try:
        yield
    except Bin2SqlError as error:
        raise Bin2SqlError(f"`{key}`: {error}") from None


def as_list(raw: object, example: str = "[a, b]") -> list[Any]:
    """Any sequence but text, as a list."""
    if isinstance(raw, str | bytes | Mapping) or not isinstance(raw, Iterable):
        raise Bin2SqlError(f"expected a list, such as {example}, not {raw!r}.")
    return list(raw)


def checked_reasons(reason: object, by_bin: object) -> dict[str, Any]:
    """A feature's `reason` and `reasons`, with every code as text."""
    if not isinstance(by_bin, Mapping):
        raise Bin2SqlError("`reasons` gives a code to each of some bins, as in {missing: R09}.")
    codes = {str(name): _checked_code(code) for name, code in by_bin.items()}
    return {"reason": None if reason is None else _checked_code(reason), "reasons": codes}


def _checked_code(code: object) -> str:
    if not isinstance(code, str | int):
        raise Bin2SqlError(f"a reason is one code, such as R01, and not {code!r}.")
    require_name(str(code), "reason")
    return str(code)


def require_name(name: object, key: str = "name") -> None:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
        raise Bin2SqlError(f"`{key}`: it must be text of 1 to {MAX_NAME} characters. Rename it.")


def checked_bins(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A feature's cuts, groups, rare and special, as tuples of its type, and its closed sides."""
    kind = entries["type"]
    if kind == "cross":
        raise Bin2SqlError("`type` is missing. Add it, or for a cross give its axes as `cross`.")
    with under_key("type"):
        if kind not in TYPES:
            raise unknown("type", kind, TYPES)
    if (entries["cuts"] is None) == (entries["groups"] is None):
        raise Bin2SqlError("`cuts` or `groups`: give exactly one of them.")
    if entries["combinations"] is not None:
        raise Bin2SqlError("`combinations`: only a feature with `cross` has them.")

    fields: dict[str, Any] = {}
    for key, reader in _READERS.items():
        with under_key(key):
            fields[key] = None if entries[key] is None else reader(kind, entries[key])
    _check_shape(fields)
    with under_key("closed"):
        fields["closed"] = _closed(entries["closed"], fields["cuts"])
    with under_key("cuts"):
        _check_order(fields["cuts"] or (), fields["closed"])
    _check_listed(fields)
    return fields


def checked_input(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A feature's `input`, and the keys that it comes from."""
    name, column, sql, types = (entries[key] for key in ("name", "column", "sql", "columns"))
    if sql is None:
        if types:
            raise Bin2SqlError(
                "`columns`: it gives the types that `sql` reads. Did you mean `column`?"
            )
        require_name(name if column is None else column, "column")
        return {"input": column or name, "column": None if column == name else column}
    if column is not None:
        raise Bin2SqlError("`column` or `sql`: give only one of them.")
    with under_key("columns"):
        if not isinstance(types, Mapping):
            raise Bin2SqlError("expected a mapping, such as {opened: date}.")
        for kind in types.values():
            if kind not in TYPES:
                raise unknown("type", kind, TYPES)
    with under_key("sql"):
        expression = parse_expression(str(sql), types, entries["type"])
    return {"input": expression, "sql": str(sql), "columns": {k: str(v) for k, v in types.items()}}


def checked_names(entries: Mapping[str, Any], size: int, reserved: Iterable[str]) -> dict[str, Any]:
    """A feature's `labels`, `values` and `reserved`. In each of them, None stands for NULL."""
    style = entries["label_style"]
    if style not in get_args(LabelStyle):
        raise Bin2SqlError(f"`label_style`: {unknown('style', style, get_args(LabelStyle))}")
    fields: dict[str, Any] = {}
    with under_key("reserved"):
        fields["reserved"] = _reserved(entries["reserved"], list(reserved))
    for name, read in _NAME_READERS.items():
        key = f"{name}s"
        with under_key(key):
            items = None if entries[key] is None else tuple(map(read, as_list(entries[key])))
            if items is not None and len(items) != size:
                raise Bin2SqlError(
                    f"there are {len(items)} for {size} bins. Give one for each bin."
                )
        fields[key] = items
    if fields["values"] is None and any("value" in names for names in fields["reserved"].values()):
        raise Bin2SqlError("`reserved`: a `value` needs `values` for the other bins. Add them.")
    return fields


def _label(raw: object) -> Value | None:
    if raw is None:
        return None
    return parse("text", spell(raw) if isinstance(raw, int | float) else raw)


def _bin_value(raw: object) -> float | None:
    """A number of `values`, as an int if SQL's INTEGER holds it."""
    if raw is None:
        return None
    number: Any = parse("number", raw)
    return int(number) if number.is_integer() and abs(number) < _INT_END else float(number)


_NAME_READERS: dict[str, Callable[[object], object]] = {"label": _label, "value": _bin_value}


def _reserved(raw: object, keys: list[str]) -> dict[str, dict[str, Any]]:
    if not isinstance(raw, Mapping) or not all(isinstance(item, Mapping) for item in raw.values()):
        raise Bin2SqlError("expected a mapping, such as {missing: {label: Unknown, value: 0}}.")
    for key, names in raw.items():
        if not keys:
            raise Bin2SqlError("a cross has none of its own. Move it to an axis.")
        if key not in keys:
            raise unknown("reserved bin", key, keys)
        for name in names:
            if name not in _NAME_READERS:
                raise unknown("key", name, _NAME_READERS)
    return {
        key: {
            name: read(raw[key][name]) for name, read in _NAME_READERS.items() if name in raw[key]
        }
        for key in keys
        if raw.get(key)
    }


def checked_merge(merge: object, size: int, reserved: Mapping[str, int]) -> dict[str, int]:
    """`merge` with whole-number ids, each of a bin that exists and stays where it is."""
    with under_key("merge"):
        if not isinstance(merge, Mapping):
            raise Bin2SqlError("expected a mapping, such as {missing: 0}.")
        checked = {}
        staying = [bin_id for key, bin_id in reserved.items() if key not in merge]
        ids = {str(bin_id): bin_id for bin_id in (*range(size), *staying)} if merge else {}
        for key, raw in merge.items():
            if key not in reserved:
                raise unknown("bin to merge", key, reserved)
            if str(raw) not in ids:
                raise Bin2SqlError(f"{key} cannot go to {raw!r}. Use an id among {listing(ids)}.")
            checked[key] = ids[str(raw)]
        return checked


def _values(kind: ValueType, raw: object) -> tuple[Value, ...]:
    items = as_list(raw)
    # There may be very many, so the plainest are taken all at once, as `parse` would leave them.
    types = set(map(type, items))
    if kind == "text" and types == {str} and "".join(items).isascii():
        return tuple(items)
    if kind == "number" and types == {float} and math.isfinite(sum(items)):
        return tuple([item + 0.0 for item in items])
    return tuple([parse(kind, item) for item in items])


def _sets(kind: ValueType, raw: object) -> tuple[tuple[Value, ...], ...]:
    example = "[[a, b], [c]] (a list of lists)"
    sets = tuple(_values(kind, as_list(item, example)) for item in as_list(raw, example))
    if () in sets:
        raise Bin2SqlError(f"list {sets.index(())} is empty. Remove it or give it a value.")
    return sets


def _cuts(kind: ValueType, raw: object) -> tuple[Value, ...]:
    if kind not in ORDERED:
        raise Bin2SqlError(f"{kind} values have no order to cut. Use `groups`.")
    edges = as_list(raw, "[5.5, 15.5]")
    # The end intervals are open anyway, so edges written for pandas.cut mean the same.
    if edges and str(edges[0]).lower() in ("-inf", "-.inf", "-infinity"):
        edges = edges[1:]
    if edges and str(edges[-1]).lower().removeprefix("+") in ("inf", ".inf", "infinity"):
        edges = edges[:-1]
    return _values(kind, edges)


def _closed(raw: object, cuts: tuple[Value, ...] | None) -> Any:
    """One side for all the cuts, or a tuple with one for each if they differ."""
    sides = [raw] if isinstance(raw, str) else as_list(raw, "[left, right]")
    for side in sides:
        if side not in get_args(Closed):
            raise unknown("side", side, get_args(Closed))
    if cuts is None and raw != "left":
        raise Bin2SqlError("groups have no closed side. Remove the key.")
    if not isinstance(raw, str) and len(sides) != len(cuts or ()):
        raise Bin2SqlError(
            f"there are {len(sides)} for {len(cuts or ())} cuts. Give one for each cut, or one "
            "word for all."
        )
    if len(set(sides)) > 1:
        return tuple(map(str, sides))
    return str(sides[0]) if sides else "left"


def _check_order(cuts: tuple[Value, ...], closed: Any) -> None:
    for low, high in pairwise(edges_of(cuts, closed)):
        if low >= high:
            problem = f"{spell(high.cut)} follows {spell(low.cut)}. Cuts must strictly ascend."
            if low.cut == high.cut:
                problem += " For a bin of that one value, close the two `left` and then `right`."
            raise Bin2SqlError(problem)


def _groups(kind: ValueType, raw: object) -> tuple[tuple[Value, ...], ...]:
    if kind not in CATEGORICAL:
        raise Bin2SqlError(f"only {listing(CATEGORICAL)} values can be grouped. Use `cuts`.")
    return _sets(kind, raw)


_READERS: dict[str, Callable[[ValueType, object], object]] = {
    "cuts": _cuts,
    "groups": _groups,
    "rare": _values,
    "special": _sets,
}


def _check_shape(fields: Mapping[str, Any]) -> None:
    grouped = fields["cuts"] is None
    size = len(fields["groups"]) if grouped else len(fields["cuts"]) + 1
    if size > MAX_BINS:
        key = "groups" if grouped else "cuts"
        raise Bin2SqlError(f"`{key}`: {size:,} bins are over the limit of {MAX_BINS:,}.")
    if fields["rare"] and not grouped:
        raise Bin2SqlError("`rare`: only a feature with `groups` has rare categories.")


def _check_listed(fields: Mapping[str, Any]) -> None:
    places = {
        "groups": list(chain(*fields["groups"] or ())),
        "rare": fields["rare"],
        "special": list(chain(*fields["special"])),
    }
    listed = list(chain(*places.values()))
    if len(listed) > MAX_CATEGORIES:
        raise Bin2SqlError(
            f"`groups`: {len(listed):,} categories are over the limit of {MAX_CATEGORIES:,}."
        )
    if len(set(listed)) < len(listed):
        twice = Counter(listed).most_common(1)[0][0]
        keys = " and ".join(f"`{key}`" for key, values in places.items() if twice in values)
        raise Bin2SqlError(f"{keys}: {spell(twice)!r} is listed twice. Keep it in one place.")
