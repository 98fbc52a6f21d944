"""The type of every term of an expression, and of the columns whose types were not given."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Literal

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.expressions.terms import ARITHMETIC, DATE_PARTS, EQUALITIES, INEQUALITIES, Term
from bin2sql.spec.values import (
    NUMERIC,
    TEMPORAL,
    WIDER,
    Value,
    ValueType,
    as_datetime,
    comparable,
    spell,
)

# What an argument must be: a type, any date or time, the same as the others that it is compared
# with, or the same as the term's result.
Role = ValueType | Literal["time", "compared", "result"]

_EXACT_WHOLE = 2**53
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].+)?")
_ORDERING = (*INEQUALITIES, "between", "least", "greatest")
# The role of each argument, and the type of the result.
_SIGNATURES: dict[str, tuple[Role, ValueType]] = {
    **dict.fromkeys((*ARITHMETIC, "negate", "abs", "floor"), ("number", "number")),
    **dict.fromkeys(("and", "or", "not"), ("boolean", "boolean")),
    **dict.fromkeys((*DATE_PARTS, "date_diff"), ("time", "integer")),
    **dict.fromkeys(("trim", "lower", "upper", "left", "substring"), ("text", "text")),
    **dict.fromkeys(
        (*EQUALITIES, *INEQUALITIES, "between", "in", "is null"), ("compared", "boolean")
    ),
}
_SHOWN = {"negate": "-", "switch": "case"}
_PLURALS = {
    **dict.fromkeys(NUMERIC, "numbers"),
    **dict.fromkeys(("date", "timestamp"), "dates or times with no zone"),
    "timestamptz": "times with a zone",
    "text": "text",
    "boolean": "true or false",
}


def with_types(
    root: Term, declared: Mapping[str, ValueType], result: ValueType | None
) -> tuple[Term, dict[str, ValueType]]:
    """The tree with a type on each term, and the type of each column."""
    typer = _Typer(dict(declared))
    typer.infer_columns(root, result)
    kind = typer.shared_type([root]) or (result if result in TEMPORAL else _fallback([root]))
    typed = typer.typed(root, kind, "the expression")
    if result and not comparable(typed.type or kind, result):
        raise Bin2SqlError(
            f"the expression gives {typed.type} values, but its bins are for {result} values. "
            f"Use `type: {typed.type}`, or change the expression."
        )
    return typed, {name: typer.columns[name] for name in root.column_names()}


def _roles(term: Term) -> list[Role]:
    count = len(term.arguments)
    if term.name in ("left", "substring"):
        return ["text", "number", "number"][:count]  # type: ignore[return-value]
    if term.name in _SIGNATURES:
        return [_SIGNATURES[term.name][0]] * count
    searched: list[Role] = ["boolean", "result"]
    simple: list[Role] = ["compared", "result"]
    if term.name == "case":
        return [*searched * (count // 2), "result"]
    if term.name == "switch":
        return ["compared", *simple * (count // 2 - 1), "result"]
    return ["result"] * count


def _arguments(term: Term, role: Role) -> list[Term]:
    """The arguments of a term that have this role."""
    with_roles = zip(term.arguments, _roles(term), strict=True)
    return [argument for argument, its_role in with_roles if its_role == role]


def _sources(terms: Iterable[Term]) -> list[Term]:
    """The terms whose values these pass on, looking through CASE, COALESCE and the like."""
    sources = []
    for term in terms:
        passed = _arguments(term, "result")
        sources += _sources(passed) if passed else [term]
    return sources


def _texts(terms: Iterable[Term]) -> list[str]:
    literals = (term.value for term in _sources(terms) if term.name == "literal")
    return [value for value in literals if isinstance(value, str)]


def _fallback(terms: Iterable[Term]) -> ValueType:
    """The type of terms that hold only text literals and NULLs."""
    return "text" if _texts(terms) else "number"


@dataclass
class _Typer:
    columns: dict[str, ValueType]

    def infer_columns(self, root: Term, result: ValueType | None) -> None:
        """Type each column from the strongest evidence that there is, and spread that."""
        terms = list(root.walk())
        peers = [_arguments(term, "compared") for term in terms]
        peers += [_arguments(term, "result") for term in terms]
        peers = [group for group in peers if group]

        def assume(group: Sequence[Term], kind: ValueType | None) -> None:
            if self._assign(group, kind):
                while any(self._assign(others, self.shared_type(others)) for others in peers):
                    pass

        for term in terms:
            for kind in ("number", "text", "boolean"):
                assume(_arguments(term, kind), kind)
        for group in peers:
            assume(group, self.shared_type(group))
        assume([root], result)
        for term in terms:
            assume(_arguments(term, "time"), "timestamp")
        for group in peers:
            if texts := _texts(group):
                moments = list(map(_iso_moment, texts))
                assume(group, "text" if None in moments else _widest(map(_literal_type, moments)))
        for name in root.column_names():
            self.columns.setdefault(name, "number")

    def _assign(self, terms: Sequence[Term], kind: ValueType | None) -> bool:
        """Give a type to those of the columns that have none. Return whether there were any."""
        names = [str(term.value) for term in _sources(terms) if term.name == "column"]
        untyped = [name for name in names if name not in self.columns]
        if kind is None or not untyped:
            return False
        self.columns.update(dict.fromkeys(untyped, "number" if kind in NUMERIC else kind))
        return True

    def shared_type(self, terms: Sequence[Term]) -> ValueType | None:
        """The type that terms must share. A literal decides it only if nothing else does."""
        sources = _sources(terms)
        literals = [term for term in sources if term.name == "literal"]
        others = [term for term in sources if term.name != "literal"]
        return _widest(map(self._own_type, others)) or _widest(map(self._own_type, literals))

    def _own_type(self, term: Term) -> ValueType | None:
        if term.name == "column":
            return self.columns.get(str(term.value))
        if term.name == "literal":  # text may yet turn out to be a date
            return None if isinstance(term.value, str) else _literal_type(term.value)
        return _SIGNATURES[term.name][1]

    def typed(self, term: Term, wanted: ValueType, user: str) -> Term:
        """The term with its types. `user` names what needs it to be of the wanted type."""
        if term.name == "literal":
            return _typed_literal(term, wanted, user)
        passes_on = bool(_arguments(term, "result"))
        kind = wanted if passes_on else self._own_type(term) or wanted
        if not comparable(kind, wanted):
            raise _wrong_type(term, kind, _PLURALS[wanted], user)
        if term.name == "column":  # an integer column may hold fractions on another day
            return replace(term, type="number" if kind in NUMERIC else kind)

        compared = _arguments(term, "compared")
        shared = self.shared_type(compared) or _fallback(compared)
        if term.name in _ORDERING and (shared if compared else wanted) == "boolean":
            raise Bin2SqlError(f"{_shown(term)} cannot order true and false. Use and, or or =.")
        # If what is passed on does not suit the user of the result, the error names that user.
        misused = passes_on and not comparable(self.shared_type([term]) or wanted, wanted)
        arguments = []
        for argument, role in zip(term.arguments, _roles(term), strict=True):
            if role == "time":
                role = self.shared_type([argument]) or "timestamp"
                if role not in TEMPORAL:
                    culprit = next(t for t in _sources([argument]) if self._own_type(t) == role)
                    raise _wrong_type(culprit, role, "dates or times", _shown(term))
            if role == "result":
                needed = wanted
            elif role == "compared":
                needed = shared
            else:
                needed = role
            named = user if misused and role == "result" else _shown(term)
            arguments.append(self.typed(argument, needed, named))
        typed = replace(term, arguments=tuple(arguments))
        return replace(typed, type=_result_type(typed, kind))


def _result_type(term: Term, kind: ValueType) -> ValueType | None:
    """The narrowest type that is true of a term whose arguments have theirs."""
    passed = term.arguments[:1] if term.name == "nullif" else _arguments(term, "result")
    if passed:
        return _widest(item.type for item in passed if not item.is_null) or passed[0].type
    if term.name == "floor":
        return "integer"
    if kind == "number" and term.name != "/":
        return _widest(item.type for item in term.arguments)
    return kind


def _widest(kinds: Iterable[ValueType | None]) -> ValueType | None:
    """The first type, or one of the others that holds all of its values."""
    known = [kind for kind in kinds if kind]
    if not known:
        return None
    wider = WIDER.get(known[0])
    return wider if wider in known else known[0]


def _literal_type(value: Value | None) -> ValueType | None:
    if isinstance(value, float):
        return "integer" if value.is_integer() and abs(value) <= _EXACT_WHOLE else "number"
    if isinstance(value, datetime):
        return "timestamptz" if value.tzinfo else "timestamp"
    if isinstance(value, date):
        return "date"
    if isinstance(value, bool):
        return "boolean"
    return None if value is None else "text"


def _typed_literal(term: Term, wanted: ValueType, user: str) -> Term:
    value = term.value
    if value is None:
        return replace(term, type=wanted)
    if wanted in TEMPORAL and isinstance(value, str):
        value = _iso_moment(value) or value
    if wanted == "timestamptz" and isinstance(value, date):
        moment = as_datetime(value)
        value = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    kind = _literal_type(value) or wanted
    if not comparable(kind, wanted):
        raise _wrong_type(term, kind, _PLURALS[wanted], user)
    return replace(term, value=value, type=kind)


def _iso_moment(text: str) -> date | None:
    if not (match := _ISO_DATE.fullmatch(text)):
        return None
    has_time = match[1] is not None
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment.astimezone(UTC)
        return moment if has_time else moment.date()
    except (ValueError, OverflowError):
        return None


def _shown(term: Term) -> str:
    return f"`{_SHOWN.get(term.name, term.name)}`"


def _wrong_type(term: Term, kind: ValueType, needed: str, user: str) -> Bin2SqlError:
    if term.name == "column":
        fault, fix = f"column {term.value!r} holds {kind} values", "Convert the column, or change"
    elif term.name == "literal" and term.value is not None:
        written = repr(term.value) if isinstance(term.value, str) else spell(term.value)
        fault, fix = f"was given {written}", "Change"
    else:
        columns = ", ".join(map(repr, term.column_names())) or "constants"
        fault, fix = f"{_shown(term)} of {columns} gives {kind} values", "Change"
    return Bin2SqlError(f"{user} needs {needed} here, but {fault}. {fix} the expression.")
