"""`Spec`: the bins of a table, with what users do to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

from bin2sql.disk import PathLike, absolute_path
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.masking import masked
from bin2sql.reports import tables
from bin2sql.reports.table_model import Record
from bin2sql.spec import edits as editing
from bin2sql.spec.binning import Binning
from bin2sql.spec.io.file import SpecFile
from bin2sql.spec.io.git import committed_spec
from bin2sql.spec.records import OutputRecord
from bin2sql.spec.rules import Closed
from bin2sql.wording import flag

if TYPE_CHECKING:
    import pandas as pd

    from bin2sql.reports.charts import Chart


@dataclass(frozen=True, repr=False)
class Spec(Binning):
    """Bins for the columns of a table. A spec never changes: each edit returns a new one."""

    # Shared with every spec that is made from this one.
    file: SpecFile = field(default_factory=SpecFile, compare=False, metadata={"saved": False})

    def save(self, path: PathLike = "bins.yml", *, force: bool = False) -> None:
        """Write the spec, whole or not at all. A loaded spec keeps its comments.

        Replacing a file that is no spec, or that changed since it was read, needs `force`.
        """
        self.file.write(self, path, force)

    def transform(self, data: Any, value: str | Iterable[str] = "id") -> Any:
        """The bin columns for each row of a pandas, Polars or Arrow table, as the same kind.

        `value` is `id`, `label`, `woe`, `rate` or `onehot`, or a list of those. With a scorecard
        it may also be `points`, `score`, `probability`, `band` or `reasons`.
        """
        from bin2sql.sources.binned import binned_frame

        return binned_frame(self.plan(value), data)

    def table(self, feature: str) -> "pd.DataFrame":
        """A feature's binning table."""
        return _frame(tables.binning_table(self.feature(feature)))

    def summary(self) -> "pd.DataFrame":
        """A row for each feature, with its strength in sample and in folds, strongest first."""
        features = tables.ranked(self.features.values())
        return _frame(tables.aligned([tables.summary(feature) for feature in features]))

    def points(self) -> "pd.DataFrame":
        """The scorecard as a table, with a row for each bin. A score is its base plus points."""
        from bin2sql.reports.scorecard_tables import card_table

        return _frame(card_table(self, self.require_scorecard()))

    def coefficients(self) -> "pd.DataFrame":
        """A row for each of the scorecard's features, with its `coefficient` and its `vif`.

        `plain`, `std_error` and `p_value` are from the regression with no penalty. A figure that is
        not known, as for points that were edited or imported, is NaN.
        """
        from bin2sql.reports.coefficients import coefficient_table

        table = _frame(coefficient_table(self.require_scorecard()))
        return table.astype(dict.fromkeys(table.columns[1:], float))

    def null_row(self) -> dict[str, Any]:
        """The `score`, `probability` and `band` of a row in which every field is NULL."""
        from bin2sql.reports.scorecard_tables import null_row

        self.plan("points")  # which refuses a card that is stale or absent
        return null_row(self, self.require_scorecard()) or {}

    def mappings(self) -> dict[str, "pd.DataFrame"]:
        """Each feature's whole mapping from intervals or categories to ids."""
        return {name: _frame(tables.mapping_table(f)) for name, f in self.features.items()}

    def plot(self, feature: str) -> "Chart":
        """A chart of bin sizes and rates. A notebook draws it; `.save(path)` writes SVG."""
        from bin2sql.reports.charts import bins_chart

        return bins_chart(self.feature(feature))

    def merge_bins(self, feature: str, *ids: int) -> Self:
        """Join neighbouring intervals, or any groups. Later ids move down."""
        return self.with_features([editing.merge_bins(self.feature(feature), ids)])

    def split(self, feature: str, at: object, closed: Closed | None = None) -> Self:
        """Add a cut, with a `closed` side of its own if one is given. Later ids move up."""
        return self.with_features([editing.split(self.feature(feature), at, closed)])

    def move(self, feature: str, categories: object, to: int | str) -> Self:
        """Move one or several categories to a group's id, to `"rare"` or to a `"new"` group."""
        return self.with_features([editing.move(self.feature(feature), categories, to)])

    def set_labels(self, feature: str, labels: Sequence[str | None] | None) -> Self:
        """Name the intervals or groups, or with None go back to the default labels."""
        unchecked: Any = labels
        return self.with_features([replace(self.feature(feature), labels=unchecked)])

    def set_values(self, feature: str, values: Sequence[float | None] | None) -> Self:
        """Give each interval or group a number, or with None remove all the feature's values."""
        return self.with_features([editing.set_values(self.feature(feature), values)])

    def set_reserved(self, feature: str, which: str, **names: Any) -> Self:
        """Give `missing`, `rare`, `unseen` or `special_0` a `label`, a `value` or both."""
        return self.with_features([editing.set_reserved(self.feature(feature), which, **names)])

    def set_note(self, feature: str, note: str | None) -> Self:
        """Write a feature's note for reviewers, or with None remove it."""
        return self.with_features([replace(self.feature(feature), note=note)])

    def send(self, feature: str, which: str, to: int | None) -> Self:
        """Send `missing`, `rare`, `unseen` or `special_0` values to a bin; None undoes it."""
        return self.with_features([editing.send(self.feature(feature), which, to)])

    def record_output(
        self,
        to: PathLike,
        dialect: str | Iterable[str] | None = None,
        emit: str = "columns",
        value: str | Iterable[str] = (),
        **options: Any,
    ) -> Self:
        """Record an output for `generate_recorded` to write, in place of any other at that path.

        The options are those of `generate` and `generate_dbt`, but the header is a `header_file`,
        and `features` names the only ones to write.
        """
        new = OutputRecord.of(to=to, dialect=dialect, emit=emit, value=value, **options)
        _require_no_password(new)
        by_path = {output.to: output for output in (*self.outputs, new.with_paths(absolute_path))}
        return replace(self, outputs=tuple(by_path.values()))

    def __repr__(self) -> str:
        return f"<Spec of {listing(self.features)}; {self.target}>"

    def _repr_html_(self) -> str:
        from bin2sql.reports.html import notebook_tables

        return notebook_tables(self)


def load(path: PathLike = "bins.yml", *, git: str | None = None) -> Spec:
    """Read and check a spec file, or with `git` that file in a branch, tag or commit."""
    file = SpecFile()
    saved = file.read(path) if git is None else committed_spec(path, git)
    return Spec(**{key.name: getattr(saved, key.name) for key in fields(Binning)}, file=file)


def _require_no_password(output: OutputRecord) -> None:
    """Refuse a query that logs in somewhere. A column called `token` is no reason to."""
    if output.table and output.dialect and masked(output.table) != output.table:
        from bin2sql.sql.dialects.registry import get_dialect
        from bin2sql.sql.user_sql import is_self_contained

        if not is_self_contained(output.table, get_dialect(output.dialect[0]).name, tables=True):
            raise Bin2SqlError(
                f"{flag('--from')} seems to hold a password, which a spec never records. "
                "Put the query in a view, and name that."
            )


def _frame(records: list[Record]) -> "pd.DataFrame":
    import pandas as pd

    # As objects, or integers beside a gap would be rounded to floats.
    exact = ("category", "low", "high")
    return pd.DataFrame(
        {
            key: pd.Series([r[key] for r in records], dtype=object if key in exact else None)
            for key in records[0]
        }
    )
