"""Which of a source's rows a count takes in, and those rows in their bins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile

from bin2sql.scorecards.numpy_totals import LocalRows
from bin2sql.scorecards.points import score_terms, scores_of
from bin2sql.scorecards.sql_totals import EngineRows
from bin2sql.scorecards.totals import BinnedRows, Cells
from bin2sql.sources.base import Source
from bin2sql.sources.warehouse import EngineSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.transform import Array


@contextmanager
def binned_rows(
    source: Source, features: Sequence[Feature], target: Target, amounts: Sequence[str] = ()
) -> Iterator[BinnedRows]:
    """A source's rows in the features' bins, totalled by its engine or else with numpy.

    `amounts` are columns of numbers to add up too. A value that is not finite counts as 0.
    """
    if isinstance(source, EngineSource):
        yield EngineRows(source, target, amounts)
        return
    with TemporaryFile() as spool:
        yield LocalRows(source, features, target, spool, amounts)


def count_scores(spec: Binning, source: Source, target: Target) -> tuple[Array, Cells]:
    """Each score that some row of a source has, in ascending order, and its rows."""
    with binned_rows(source, [term.feature for term in score_terms(spec)], target) as rows:
        return scores_of(rows, spec)


def has_weightless_rows(source: Source, target: Target) -> bool:
    """Whether some rows have a weight of 0, and so are in no count that is weighted."""
    return target.weight is not None and not source.survey(target.weight).least


def leaves_rows_out(source: Source, target: Target) -> bool:
    """Whether some rows have no target or no weight, and so are in no count against it."""
    no_target = target.name is not None and source.survey(target.name).nulls > 0
    return no_target or has_weightless_rows(source, target)
