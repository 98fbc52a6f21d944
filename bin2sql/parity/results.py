"""What a check found."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bin2sql.errors import several
from bin2sql.wording import command, flag

SHOWN = 20  # mismatches kept for each feature, from the probes and again from the data
CARD = "(scorecard)"  # what results call a scorecard's totals, in a feature's place
MODULE = "python"  # what they call the module of `--emit python`, in a dialect's place


@dataclass
class Mismatch:
    """A value on which SQL and Python disagree."""

    feature: str
    column: str  # the output column
    input: Any
    stored_as: str
    python: Any
    sql: Any
    rows: int | None = None  # how many rows of the data hold the value; None for a probe


@dataclass
class FeatureResult:
    """How much of one feature was tried, and how much of that was wrong."""

    probes: int = 0
    rows: int = 0
    wrong_probes: int = 0
    wrong_rows: int = 0


@dataclass
class CheckResult:
    """The outcome of `bin2sql.check`. It is true if nothing was found."""

    dialect: str
    engine: str  # where the SQL ran
    simulated: bool
    features: dict[str, FeatureResult] = field(default_factory=dict)
    mismatches: list[Mismatch] = field(default_factory=list)  # the first few of each feature
    problems: list[str] = field(default_factory=list)  # faults in a file, such as a lost column
    # For `against`: each output's rows, and the commonest ways in which the data differs from it.
    against: dict[str, FeatureResult] = field(default_factory=dict)
    differences: list[Mismatch] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.mismatches or self.problems or self.differences)

    def __bool__(self) -> bool:
        return self.ok

    def total(self, count: str) -> int:
        """The sum over the features of one of a `FeatureResult`'s counts."""
        return sum(getattr(result, count) for result in self.features.values())

    def __str__(self) -> str:
        lines = [*self.problems, self._verdict()]
        if self.simulated and self.features:
            lines.append(
                f"The SQL was translated, so this proves its logic, not how {self.dialect} "
                f"reads it.\nFor that, use {flag('--engine')}, or run "
                f"{command('generate --emit parity')} there."
            )
        for output, tally in self.against.items():
            rows = several(tally.rows, "row")
            if tally.wrong_rows:
                lines.append(
                    f"FAILED: {output} differs from the data's on {tally.wrong_rows:,} of {rows}."
                )
            else:
                lines.append(f"OK: {output} equals the data's on all {rows}.")
        return "\n".join(lines)

    def _verdict(self) -> str:
        """One sentence that says why the check failed, or what it tried."""
        problems = several(len(self.problems), "problem")
        code = "Python module" if self.dialect == MODULE else f"{self.dialect} SQL"
        if not self.features:
            return f"FAILED: {problems} above left no {code} to run."
        tried = several(self.total("probes"), "probe")
        if rows := max(result.rows for result in self.features.values()):
            tried += f" and {several(rows, 'row')}"
        wrong = self.total("wrong_probes") + self.total("wrong_rows")
        how = "simulated on" if self.simulated else "run on"
        subject = f"the {code}" if self.dialect == MODULE else f"{code} {how} {self.engine}"
        outcome = f"{several(wrong, 'mismatch', 'mismatches')} in {tried}, for {subject}."
        if self.problems:
            return f"FAILED: {problems} above. The rest has {outcome}"
        return f"{'FAILED' if self.mismatches else 'OK'}: {outcome}"

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. Inputs are spelled as text, as JSON has no NaN or dates."""
        return {
            "ok": self.ok,
            **asdict(self),
            "mismatches": list(map(_as_json, self.mismatches)),
            "differences": list(map(_as_json, self.differences)),
        }


def _as_json(item: Mismatch) -> dict[str, Any]:
    return {**asdict(item), "input": shown(item.input), "sql": _plain(item.sql)}


def add_mismatches(result: CheckResult, mismatches: Sequence[Mismatch]) -> None:
    """Add to the examples, up to the limit. One that is there already gains the rows."""
    for new in mismatches:
        kept = [
            old
            for old in result.mismatches
            if old.feature == new.feature and (old.rows is None) == (new.rows is None)
        ]
        key = (repr(new.input), new.stored_as)
        same = next((old for old in kept if (repr(old.input), old.stored_as) == key), None)
        if same is None:
            if len(kept) < SHOWN:
                result.mismatches.append(new)
        elif same.rows and new.rows:
            same.rows += new.rows


def shown(value: object) -> str:
    """A value in full, with text in quotes so that spaces can be seen."""
    if isinstance(value, dict):
        return ", ".join(f"{name} = {shown(cell)}" for name, cell in value.items())
    if value is None:
        return "NULL"
    return repr(value) if isinstance(value, str) else str(value)


def _plain(value: Any) -> Any:
    finite = isinstance(value, float) and math.isfinite(value)
    return value if finite or isinstance(value, int | str | None) else str(value)
