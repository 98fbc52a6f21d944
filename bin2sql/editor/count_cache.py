"""Keeping the rows open, counting each feature once, and holding its counts for every change."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from typing import Any, cast

from bin2sql.counts.tally import Counts
from bin2sql.editor.versions import same_bins
from bin2sql.editor.worker import Worker
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.screening import Screen
from bin2sql.fitting.settings.recipes import make_recipes
from bin2sql.messages import repeated_step
from bin2sql.options import FOLDS
from bin2sql.sources.base import Kept, Request, Source
from bin2sql.sources.frame import ColumnSource
from bin2sql.sources.ranges import as_engine_counts
from bin2sql.sources.warehouse import EngineSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Combination, Feature
from bin2sql.spec.records import Target
from bin2sql.workflow.counting import count_each
from bin2sql.workflow.fit import fit_recipes
from bin2sql.workflow.jobs import require_predictors
from bin2sql.workflow.open_rows import OpenRows, Sample, open_rows
from bin2sql.workflow.recount import recount_features
from bin2sql.workflow.rows import Rows
from bin2sql.workflow.spec_updates import target_like


class CountCache:
    """The rows that `recount` would use for a spec, and the counts that they have given.

    The rows stay open until the `stack` closes. Only the `worker` reads them.
    """

    def __init__(self, rows: Rows, spec: Binning, worker: Worker, stack: ExitStack) -> None:
        self.rows, self.worker, self._spec, self._stack = rows, worker, spec, stack
        self._samples: dict[Sample, OpenRows] = {}
        opened = self.sample("development")
        self._source = source = opened.source
        self.target, self.record = target_like(source, spec), opened.record
        for feature in spec.features.values():
            require_predictors(source, feature.input, self.target)
        self.dialect = None  # that of the engine, if the rows are in one
        if isinstance(source, EngineSource):
            self.dialect = source.dialect.name
            if not rows.is_lazy_table:  # the holdout is read through the same connection
                self.rows = replace(opened.rows, engine=source.engine)
        roles = (self.target.name, self.target.weight, source.repeats, source.key)
        taken = {source.resolve(name) for name in roles if name}
        self.columns = [name for name in source.names if name not in taken]
        self._counts: dict[Hashable, Counts] = {}
        self._recounted: dict[str, Feature] = {}
        self._ahead: list[Feature] = []

    def sample(self, sample: Sample) -> OpenRows:
        """Return the development rows or the holdout, which are opened the first time."""
        if sample not in self._samples:
            opened = self._stack.enter_context(open_rows(self.rows, self._spec, sample))
            opened.source.kept = Kept(self.worker.give_way)
            self._samples[sample] = opened
        return self._samples[sample]

    def opener(
        self, _rows: Rows, _spec: Binning, sample: Sample
    ) -> AbstractContextManager[OpenRows]:
        """Stand in for `open_rows`, with the rows that are already open."""
        return nullcontext(self.sample(sample))

    def of(self, feature: Feature) -> Counts:
        key = _key(Request.of(feature))
        if key not in self._counts:
            self.worker.run(lambda: self._count(self._uncounted([feature])))
        return self._counts[key]

    def count_again(self, feature: Feature) -> None:
        """Replace a feature's ranges by ones that fit its cuts, if the data can still be read."""
        with suppress(Bin2SqlError):
            self.worker.run(lambda: self._count([feature]))

    def read_ahead(self, features: Sequence[Feature]) -> None:
        """Count these next, whenever nothing else is wanted."""
        self._ahead = list(features)

    def count_ahead(self) -> bool:
        """Count the next of those features, and tell whether there were any."""
        in_one_scan = getattr(self._source, "together", 1)
        waiting = self._uncounted(self._ahead)
        self._ahead = waiting[in_one_scan:]
        with suppress(Bin2SqlError):  # which is told when the feature is opened
            self._count(waiting[:in_one_scan])
            if waiting and self._spec.scorecard and isinstance(self._source, ColumnSource):
                self._source.ids(waiting[0])  # which the first refit then has at hand
        return bool(waiting)

    def fitted(self, column: str) -> Feature:
        """The feature that `fit -f` gives for a column."""

        def fit() -> Feature:
            recipes = make_recipes({column: None}, None, {}, {})
            with repeated_step():  # the page shows the notes that the fit records
                return fit_recipes(self._source, recipes, self.target, Screen(), folds=0)[0]

        return self.worker.run(fit)

    def recounted(self, features: Sequence[Feature]) -> list[Feature]:
        """The features as `recount` gives them, from the held counts as far as those are exact."""
        source, done = cast(Source, _CachedSource(self._source, self._counts)), self._recounted

        def recount() -> list[Feature]:
            new = [f for f in features if not (f.name in done and same_bins(f, done[f.name]))]
            with repeated_step():  # the page has shown its notes
                done.update((f.name, f) for f in recount_features(source, new, self.target, FOLDS))
            return [f.with_statistics(done[f.name].statistics) for f in features]

        return self.worker.run(recount)

    def _uncounted(self, features: Sequence[Feature]) -> list[Feature]:
        return [feature for feature in features if _key(Request.of(feature)) not in self._counts]

    def _count(self, features: Sequence[Feature]) -> None:
        requests = [Request.of(feature) for feature in features]
        counted = count_each(self._source, requests, self.target)
        for request, counts in zip(requests, counted, strict=True):
            self._counts[_key(request)] = as_engine_counts(counts, request)


class _CachedSource:
    """Stands in for a source, and answers from held counts where those are not in ranges."""

    def __init__(self, source: Source, held: dict[Hashable, Counts]) -> None:
        self._source, self._counts = source, held

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def count(self, requests: Sequence[Request], target: Target) -> Iterator[Counts]:
        pairs = [(request, self._exact(request, target)) for request in requests]
        uncached = [request for request, cached in pairs if cached is None]
        fresh = self._source.count(uncached, target) if uncached else iter(())
        for _, cached in pairs:
            yield next(fresh) if cached is None else cached

    def _exact(self, request: Request, target: Target) -> Counts | None:
        counts = self._counts.get(_key(request))
        usable = counts is not None and counts.greatest is None and counts.target == target
        return counts if usable else None


def _key(request: Request) -> Hashable:
    """Identify the input that a request counts, whatever cuts or groups it is counted for."""
    source = request.input
    if isinstance(source, Combination):
        return request.name, *(axis.bins_digest for axis in source.axes)
    if isinstance(source, str):
        return request.name, request.exact, source
    return request.name, request.exact, source.canonical, *source.columns.items()
