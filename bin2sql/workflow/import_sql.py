"""Making a spec of a script's CASEs, and proving each part against the SQL that it came from."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from bin2sql.cases.audit import Audit, Remark, passed_over
from bin2sql.cases.branches import NotRead, meaning
from bin2sql.cases.constants import value_of
from bin2sql.cases.lineage import Lineage, logistic_argument
from bin2sql.cases.scripts import WrittenCase
from bin2sql.cases.steps import Case, Step
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.importing.case_features import Bins, bins_of
from bin2sql.importing.case_inputs import Inputs
from bin2sql.importing.case_totals import (
    Sums,
    Total,
    bands_of,
    card_of,
    line_of,
    scaling_of,
)
from bin2sql.messages import progress
from bin2sql.parity.original_sql import as_compared, probes_for, require_same, side_by_side
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.score_columns import BAND, MILLION, PROBABILITY
from bin2sql.spec.score_transform import decoded, of_scores, row_scores
from bin2sql.spec.scorecard import Scorecard
from bin2sql.wording import flag

_IGNORE_CASE = ("mysql", "tsql", "fabric", "teradata")  # by their default collations


@dataclass
class Imported:
    """What a script became. `outputs` has the spec's output for each of the script's."""

    spec: Binning
    audit: Audit
    outputs: dict[str, str] = field(default_factory=dict)
    passed_over: list[Remark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    probes: int = 0

    @property
    def remarks(self) -> list[str]:
        """All that the user should hear: what was left out, and the faults that were kept."""
        audit = self.audit
        return list(map(str, [*audit.errors, *self.passed_over, *audit.findings, *self.notes]))


class _Part(NamedTuple):
    """A CASE that has become a feature."""

    feature: Feature
    bins: Bins
    case: Case
    probes: pa.Table


def import_script(lineage: Lineage, file: str | None) -> Imported:
    """The spec that does what a script's CASEs do. Raises if none of them can be imported."""
    importer = _Importer(lineage, file)
    imported = importer.run()
    if imported.spec.features:
        return imported
    causes = [*imported.audit.errors, *imported.passed_over]
    if not causes:
        raise Bin2SqlError(f"{file or 'the SQL'} has no CASE to import.")
    raise Bin2SqlError("\n".join(["nothing can be imported.", *map(str, causes[:20])]))


class _Importer:
    def __init__(self, lineage: Lineage, file: str | None) -> None:
        self.lineage, self.script, self.file = lineage, lineage.script, file
        self.inputs, self.sums = Inputs(lineage), Sums(lineage)
        self.result = Imported(Binning({}), Audit())
        self.parts: dict[int, _Part] = {}  # by the id of the CASE's node
        self._lines: dict[str, int] = {}  # of the features, by their names in lower case
        self._tables: dict[tuple[int, str], str] = {}  # that a join takes each column from

    def run(self) -> Imported:
        self.result.audit.add(self.lineage, self.file)
        try:
            totals = self.sums.totals()
        except RecursionError:
            raise Bin2SqlError("the SQL has too long a chain of operations. Split it up.") from None
        # Where several add up the same CASEs, the last that has a name is the finished score.
        totals.sort(key=lambda t: (len(t.sum.cases), not t.sum.obstacle, bool(t.name), t.line))
        in_totals = {case for total in totals for case in total.sum.cases}
        of_totals = [written for written in self.script.cases if self._tests_a_total(written)]
        for written in self.script.cases:
            if written not in of_totals:
                self._add_feature(written, id(written.node) in in_totals)
        bands = self._add_card(totals[::-1], of_totals)
        for written in of_totals:
            if written is not bands:
                self._add_feature(written, is_term=False)
        self.result.passed_over.sort(key=lambda remark: remark.line or 0)
        return self.result

    def _tests_a_total(self, written: WrittenCase) -> bool:
        try:
            return len(self.sums.of(self.script.read(written.parsed).input).cases) > 1
        except NotRead:
            return False

    def _pass_over(self, name: str | None, line: int, error: NotRead) -> None:
        remark = passed_over(WrittenCase(None, line, name), self.script.why(error), self.file)
        self.result.passed_over.append(remark)

    def _add_feature(self, written: WrittenCase, is_term: bool) -> None:
        progress.info(f"Proving {written.name or 'a CASE'}")
        try:
            self.parts[id(written.node)] = self._proved_part(written, is_term)
        except NotRead as error:
            self._pass_over(written.name, written.line, error)
        except Bin2SqlError as error:
            reason = NotRead(f"no spec can hold: {str(error).rstrip('.')}")
            self._pass_over(written.name, written.line, reason)

    def _proved_part(self, written: WrittenCase, is_term: bool) -> _Part:
        node = written.parsed
        case = self.script.read(node)
        if case.computed_results:
            raise NotRead("gives {}, which is not a constant", case.computed_results[0])
        if written.output is None and not is_term:
            raise NotRead(f"is only a part of {'that column' if written.name else 'other SQL'}")
        source = self.inputs.fields(case.input)
        original = self.inputs.inlined(written.output or node)
        bins = bins_of(
            case, self.lineage.is_whole(case.input), self.lineage.may_be_null(case.input)
        )
        if "cuts" in bins.fields:
            bins.fields["cuts"] = as_compared(bins.fields["cuts"], node, self.script.language)
        in_place_of_null = self._fallback(node, written.output)

        def result_of(step: Step) -> Any:
            return in_place_of_null if step.result is None else step.result

        name = written.name if written.output and written.name else self._unused_name(original)
        feature = bins.feature(name, source, result_of)
        spec = self._with(feature, original)
        probes = probes_for(feature, case.pieces.constants, original)
        [output] = feature.outputs("value" if feature.values else "label")
        ids = FrameSource(probes).ids(feature)
        if case.end_of[-1].result is None and not self.lineage.may_be_null(case.input):
            is_present = _is_present(feature, probes)
            probes, ids = probes.filter(pa.array(is_present)), ids[is_present]
        require_same(original, self.script.language, probes, [output.by_id[i] for i in ids])

        self.result.spec = spec
        self.result.probes += len(probes)
        self._lines.setdefault(feature.name.casefold(), written.line)
        if written.output and written.name:
            self.result.outputs[feature.name] = output.name
        self._note_conditions(feature, case, original)
        return _Part(feature, bins, case, probes)

    def _fallback(self, node: exp.Expr, output: exp.Expr | None) -> Any:
        """What a COALESCE around a CASE gives in place of its NULL."""
        while output is not None and node is not output and node.parent is not None:
            node = node.parent
            if isinstance(node, exp.Coalesce) and node.expressions:
                return value_of(node.expressions[0], self.script.language.written)
        return None

    def _unused_name(self, original: exp.Expr) -> str:
        """A name for a CASE that has no alias: that of its column."""
        stem = name = next(original.find_all(exp.Column, bfs=False)).name
        aliases = {str(written.name).casefold() for written in self.script.cases if written.output}
        number = 1
        while name.casefold() in aliases | self._lines.keys():
            number += 1
            name = f"{stem}_{number}"
        return name

    def _with(self, feature: Feature, original: exp.Expr) -> Binning:
        """The spec with one more feature, unless that would take the place of another."""
        spec = self.result.spec
        line = self._lines.get(feature.name.casefold())
        if line and spec.features.get(feature.name) != feature:
            raise NotRead(f"has the name of another CASE, on line {line}")
        for column in original.find_all(exp.Column):
            if joined := column.meta.get("table"):
                select, table = joined
                if self._tables.setdefault((select, column.name.casefold()), table) != table:
                    raise NotRead("reads {}, and another CASE reads that of another table", column)
        return spec.with_features([feature])

    def _note_conditions(self, feature: Feature, case: Case, original: exp.Expr) -> None:
        """Note what must hold of the data for a feature to give what its CASE did."""
        columns = original.find_all(exp.Column)
        if computed := sorted({column.name for column in columns if column.meta["is_computed"]}):
            self.result.notes.append(
                f"{feature.name} reads {listing(computed)} as the SQL computes it, so give the "
                "spec rows that have been through that step."
            )
        if all(test.is_null_test for test in case.comparisons):
            self.result.notes.append(
                f"{feature.name} tests only for NULL, so its input is taken for a number."
            )
        is_exact = any(test.wrapped_as for test in case.comparisons)
        if case.type == "text" and self.script.language.name in _IGNORE_CASE and not is_exact:
            self.result.notes.append(
                f"{feature.name} compares text exactly, where your database may ignore letter "
                f"case and trailing spaces. `check` with {flag('--against')} shows whether any "
                "row differs."
            )

    def _add_card(self, totals: list[Total], of_totals: list[WrittenCase]) -> WrittenCase | None:
        """Make a card of the first total that can be one. The answer is the CASE of its bands."""
        chosen, bands, failed = None, None, list[set[int]]()
        for total in totals:
            cases = set(total.sum.cases)
            try:
                if chosen:
                    raise NotRead(f"is another total than {chosen.name or 'the score'}")
                if any(cases < other for other in failed):
                    raise NotRead("is only a part of a total that was passed over")
                bands = self._add_proved_card(total, of_totals)
                chosen = total
            except NotRead as error:
                is_new = cases not in failed and not (chosen and cases <= set(chosen.sum.cases))
                if total.name or is_new:
                    self._pass_over(total.name or "a total", total.line, error)
                failed.append(cases)
        for name, node in self.sums.outputs():
            argument = logistic_argument(node)
            if argument and self.sums.of(argument[0]).terms and name not in self.result.outputs:
                self._pass_over(name, line_of(node), NotRead("does not follow from a card's score"))
        return bands

    def _add_proved_card(self, total: Total, of_totals: list[WrittenCase]) -> WrittenCase | None:
        if total.sum.obstacle:
            raise total.sum.obstacle
        for case_id in total.sum.cases:
            if case_id not in self.parts:
                line = self.sums.nodes[case_id].meta.get("case_line")
                raise NotRead(f"adds the CASE on line {line}, and that was passed over")
        parts = {case_id: self.parts[case_id] for case_id in total.sum.cases}
        card, scale = card_of(total.sum, {key: part[:3] for key, part in parts.items()})
        progress.info("Proving the scorecard")
        rows = side_by_side([part.probes for part in parts.values()])
        source = FrameSource(rows)
        scores = row_scores(card, {p.feature.name: source.ids(p.feature) for p in parts.values()})
        self._require(total.node, rows, scores / scale, within=1e-3 / scale)
        self.result.probes += len(rows)
        if total.name:
            self.result.outputs[total.name] = "score"
        if scale > 1:
            self.result.notes.append(
                f"Points are whole numbers, so the card's score is {scale:,} times "
                f"the SQL's {total.name or 'total'}."
            )
        card = self._with_probability(card, total, scale, rows, scores)
        if card.scaling is None:
            self.result.notes.append(
                "A higher score is taken for a lower chance of the event. If it is a higher one, "
                "add `reverse: true` under `scorecard`."
            )
        card, bands = self._with_bands(card, total, scale, of_totals)
        self.result.spec = replace(self.result.spec, scorecard=card)
        return bands

    def _require(self, node: exp.Expr, rows: pa.Table, expected: Any, within: float) -> None:
        """Prove a total, whose sum of fractions an engine may round in its last digits."""
        original = self.inputs.inlined(node, self.sums.opened)
        require_same(
            original,
            self.script.language,
            rows,
            expected.tolist(),
            lambda answer, wanted: abs(answer - wanted) <= within,
        )

    def _with_probability(
        self, card: Scorecard, total: Total, scale: int, rows: pa.Table, scores: Any
    ) -> Scorecard:
        for name, node in self.sums.outputs():
            if argument := logistic_argument(node):
                log_odds = self.sums.of(argument[0]).times(argument[1])
                if scaling := scaling_of(log_odds, total.sum, scale):
                    scaled = replace(card, scaling=scaling, reverse=scaling.reverse)
                    for power in node.find_all(exp.Exp):  # which opens the columns of each
                        self.sums.of(power.this)
                    with suppress(NotRead):
                        expected = of_scores(scaled, PROBABILITY, scores)
                        self._require(node, rows, expected, within=1 / MILLION)
                        self.result.outputs[name] = "probability"
                        return scaled
        return card

    def _with_bands(
        self, card: Scorecard, total: Total, scale: int, of_totals: list[WrittenCase]
    ) -> tuple[Scorecard, WrittenCase | None]:
        for written in of_totals:
            case = self.script.read(written.parsed)
            is_of_score = written.name and self.sums.of(case.input) == total.sum
            if written.output and is_of_score and (bands := bands_of(case, card, scale)):
                banded = replace(card, bands=bands)
                scores = np.arange(card.lowest, card.highest + 1)
                totals = pa.array([Decimal(score) / scale for score in scores.tolist()])
                with suppress(NotRead):
                    require_same(
                        _on_column(written.output, case.input, "total"),
                        self.script.language,
                        pa.table({"total": totals}),
                        decoded(of_scores(banded, BAND, scores)).tolist(),
                    )
                    self.result.outputs[str(written.name)] = "band"
                    return banded, written
        return card, None


def _on_column(tree: exp.Expr, tested: exp.Expr, name: str) -> exp.Expr:
    """Some SQL with a column in each place where it has another input."""
    key = meaning(tested)

    def renamed(node: exp.Expr) -> exp.Expr:
        return exp.column(name) if type(node) is type(tested) and meaning(node) == key else node

    return tree.transform(renamed)


def _is_present(feature: Feature, rows: pa.Table) -> Any:
    """For each row, whether a feature's input has a value."""
    unmerged = replace(feature, merge={})
    return FrameSource(rows).ids(unmerged) != unmerged.rule.reserved["missing"]
