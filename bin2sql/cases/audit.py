"""Auditing every CASE of some scripts, and the result."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from bin2sql.cases.branches import NotRead, at_any_depth, branches_of, columns_in
from bin2sql.cases.findings import Finding, Inspection, other_column
from bin2sql.cases.lineage import Lineage
from bin2sql.cases.scripts import Script, WrittenCase
from bin2sql.cases.steps import SeveralInputs
from bin2sql.errors import several

_SILENCING = re.compile(r"(?:--|/\*|#)\s*bin2sql:\s*ignore\s+([\w, ]+)")
_FINDING_KEYS = ("kind", "name", "file", "line", "input", "example", "result", "message", "rows")


@dataclass
class Remark:
    """A CASE that was passed over, or SQL that could not be read."""

    file: str | None
    line: int | None
    name: str | None
    reason: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file else f"line {self.line}"
        return f"{place if self.line else self.file}: {self.reason}"


@dataclass
class Audit:
    """The outcome of `bin2sql.audit`. It is true if all the SQL parsed and nothing was found."""

    findings: list[Finding] = field(default_factory=list)
    passed_over: list[Remark] = field(default_factory=list)
    errors: list[Remark] = field(default_factory=list)
    read: int = 0  # CASEs
    silenced: int = 0  # findings and errors
    files: int = 0

    @property
    def ok(self) -> bool:
        return not self.findings and not self.errors

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(map(str, [*self.passed_over, *self.errors, *self.findings, self.verdict]))

    @property
    def verdict(self) -> str:
        counts = [f"{several(len(self.findings), 'finding')} in {several(self.read, 'CASE')}"]
        if self.files > 1:
            counts[0] += f" of {self.files:,} files"
        if self.silenced:
            counts.append(f"{self.silenced:,} silenced")
        if self.passed_over:
            counts.append(f"{several(len(self.passed_over), 'CASE')} passed over")
        if self.errors:
            counts.append(several(len(self.errors), "error"))
        return f"{'OK' if self.ok else 'FAILED'}: {'; '.join(counts)}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            **vars(self),
            "findings": [{key: getattr(f, key) for key in _FINDING_KEYS} for f in self.findings],
            "passed_over": [vars(remark) for remark in self.passed_over],
            "errors": [vars(remark) for remark in self.errors],
        }

    def add(self, lineage: Lineage, file: str | None) -> None:
        """Audit one more script."""
        script = lineage.script
        for line, cause in script.errors:
            if _is_silenced("error", line, script):
                self.silenced += 1
            else:
                self.errors.append(Remark(file, line, None, f"{cause}."))
        pending = script.cases[::-1]
        while pending:
            written = pending.pop()
            try:
                findings = _findings(written, lineage)
            except NotRead as error:
                self.passed_over.append(passed_over(written, script.why(error), file))
                pending += reversed(list(_inner_cases(written)))
                continue
            self.read += 1
            for finding in findings:
                finding.file = file
                if _is_silenced(finding.kind, finding.line, script):
                    self.silenced += 1
                else:
                    self.findings.append(finding)


def passed_over(written: WrittenCase, reason: str, file: str | None) -> Remark:
    sentence = f"passed over {written.name or 'a CASE'}, which {reason}."
    return Remark(file, written.line, written.name, sentence)


def _findings(written: WrittenCase, lineage: Lineage) -> list[Finding]:
    try:
        case = lineage.script.read(written.parsed)
    except SeveralInputs as error:
        if finding := other_column(error.reading, written.name, lineage):
            return [finding]
        raise
    try:
        return Inspection(case, written.name, lineage).findings()
    except RecursionError:
        raise NotRead("has too long a chain of operations") from None


def _inner_cases(written: WrittenCase) -> Iterator[WrittenCase]:
    """The CASEs that are results of one that was passed over, and can be judged by themselves.

    That is not so for one whose columns are tested further out, as not every value reaches it.
    """
    if written.node is None or written.node.meta.get("has_tag"):
        return
    branches = branches_of(written.node)
    tested = {
        name for branch in branches for test in branch.tests for name in columns_in(test.node)
    }
    tested |= columns_in(written.node.this) if written.node.this else set()
    for branch in branches:
        if isinstance(branch.result, exp.Case):
            tests = [test for inner in at_any_depth(branch.inner) for test in inner.tests]
            if not any(tested & columns_in(test.operand) for test in tests):
                line = branch.result.meta.get("case_line", written.line)
                yield WrittenCase(branch.result, line, written.name)


def _is_silenced(kind: str, line: int, script: Script) -> bool:
    """Whether a comment on a line, or alone on the line above, names this kind of finding."""
    *_, above, own = ["", "", *script.lines[max(line - 2, 0) : line]]
    comments = [_SILENCING.search(own), _SILENCING.match(above.lstrip())]
    return any(kind in re.split(r"[, ]+", comment[1]) for comment in comments if comment)
