"""Putting partition columns last in a SELECT, as a dynamic-partition INSERT takes them by place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.names import SOURCE, quote, reported_column, source_column
from bin2sql.sql.stages import Stages
from bin2sql.sql.user_sql import all_selected_names
from bin2sql.wording import flag


@dataclass(frozen=True)
class Partitions:
    """The columns that must end a SELECT. Each is the user's own, or one of our outputs."""

    names: Sequence[str]
    outputs: Sequence[str]
    table: str  # the table or query, as the user typed it
    dialect: Dialect

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise Bin2SqlError(f"{flag('--partition-by')} names a column twice. Give each once.")

    @cached_property
    def _own(self) -> list[str]:
        """Those of the user's columns that move to the end."""
        outputs = {name.casefold() for name in self.outputs}
        return [name for name in self.names if name.casefold() not in outputs]

    @cached_property
    def _listed(self) -> list[str] | None:
        return all_selected_names(self.table, self.dialect) if self._own else None

    @property
    def setting(self) -> str | None:
        """The statement that must run before the SELECT, if there is one."""
        return self.dialect.names.pattern_setting if self._own and not self._listed else None

    def items(self, stages: Stages, columns: Sequence[str]) -> list[str]:
        """What to select, given the named SQL of each output."""
        by_name = {name.casefold(): sql for name, sql in zip(self.outputs, columns, strict=True)}
        if self._listed:
            own = {name.casefold(): reported_column(name, self.dialect) for name in self._listed}
            if absent := [name for name in self._own if name.casefold() not in own]:
                raise unknown("column", absent[0], [*self._listed, *self.outputs])
            star, by_name = [], own | by_name
        else:
            star = [self._star(stages)]
            by_name |= {name.casefold(): source_column(name, self.dialect) for name in self._own}
        last = [by_name.pop(name.casefold()) for name in self.names]
        return [*star, *by_name.values(), *last]

    def require_plain(self, names: Sequence[str]) -> None:
        """Under the setting, a name in quotes can hold no space or foreign letter."""
        odd = [name for name in (*self.names, *names) if not re.fullmatch(r"\w+", name, re.ASCII)]
        if self.setting and odd:
            raise self._cannot(f"beside a name such as {odd[0]!r}")

    def _star(self, stages: Stages) -> str:
        """The user's columns but for the partitions."""
        if not self._own:
            return stages.star
        if self.setting:
            # `?+` never gives back what it took, so a longer name must be tried before its start.
            pattern = "|".join(sorted(self._own, key=len, reverse=True))
            return f"{SOURCE}.`({pattern})?+.+`"
        if not (word := self.dialect.star_except or self.dialect.names.newer_except):
            raise self._cannot("at all")
        hidden = [*stages.hidden, *(quote(name, self.dialect) for name in self._own)]
        return replace(stages, dialect=replace(self.dialect, star_except=word), hidden=hidden).star

    def _cannot(self, when: str) -> Bin2SqlError:
        return Bin2SqlError(
            f"{self.dialect.name} cannot leave a column out of * {when}, so it cannot move "
            f"{self._own[0]!r} to the end. Give {flag('--from')} a query that lists its columns."
        )
