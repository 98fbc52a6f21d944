"""The steps of `compare`: trying several methods on each feature of a source."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.comparison import Trial, best_of, try_method
from bin2sql.fitting.crosses import fit_cross
from bin2sql.fitting.fit import fit_bins, fits_jointly, require_target, settle_jointly
from bin2sql.fitting.folds import Fold, folds_of
from bin2sql.fitting.joint import Joint
from bin2sql.fitting.methods.base import CLASS_TARGETS, Method
from bin2sql.fitting.methods.crosses import CrossMethod
from bin2sql.fitting.methods.registry import CROSS_METHODS, METHODS, default_cross_method
from bin2sql.fitting.samples import refined
from bin2sql.fitting.screening import Screen
from bin2sql.fitting.settings.choices import Choice, MethodLike, Recipe
from bin2sql.fitting.settings.constraints import CannotHonour
from bin2sql.fitting.settings.recipes import Features, make_recipes, require_used
from bin2sql.fitting.settings.resolve import resolve_cross_method, resolve_method
from bin2sql.messages import notes, progress
from bin2sql.monitoring.baselines import count_all_rows
from bin2sql.options import CompareOptions, TargetOptions
from bin2sql.sources.base import Request, Source
from bin2sql.sources.ranges import RoughCounts, as_engine_counts
from bin2sql.spec.binning import AnySpec
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.transform import bin_ids
from bin2sql.wording import flag, switch
from bin2sql.workflow.counting import count_each, with_exact_counts
from bin2sql.workflow.cross_validation import Validator, require_folds
from bin2sql.workflow.crosses import count_crosses
from bin2sql.workflow.exclusions import require_allowed
from bin2sql.workflow.fit import chosen_features, no_features, single_jobs
from bin2sql.workflow.jobs import Job
from bin2sql.workflow.open_rows import on_rows_of, open_rows
from bin2sql.workflow.recount import recount_features
from bin2sql.workflow.rows import Rows
from bin2sql.workflow.spec_updates import merged, target_like

# Unless a method is named, integers with more values than this are not tried as categories.
_FEW_INTEGERS = 100


def compare_methods(
    spec: AnySpec,
    rows: Rows,
    target_options: TargetOptions,
    features: Features | None,
    options: CompareOptions,
) -> tuple[AnySpec, "Contest"]:
    """A spec of each feature's best bins, and the contest that chose them."""
    if target_options.target is None and spec.target.name is None:
        raise Bin2SqlError(f"comparing needs a target to score against. Give {flag('--target')}.")
    require_folds(options.folds, optional=False)
    blank = type(spec)({}, exclude=spec.exclude, protected=spec.protected)
    all_columns = options.all_columns
    if str(target_options.target or spec.target.name).lower() != str(spec.target.name).lower():
        # The spec's event, weight and choice of features were for another target.
        if features is None and rows.data is not None:
            features, all_columns = (), True
        uncounted = {name: feature.with_statistics(None) for name, feature in spec.features.items()}
        spec = replace(blank, features=uncounted, data=spec.data)
    with open_rows(rows, on_rows_of(spec, features), types={}) as opened:
        source = opened.source
        target = target_like(source, spec, target_options)
        if options.joint and target.kind not in CLASS_TARGETS:
            raise Bin2SqlError(
                f"the joint inconsistency needs a class target. Leave out {switch('--joint')}."
            )
        named, screen = chosen_features(
            source, spec, features, options.settings, target, all_columns
        )
        recipes = make_recipes(named, None, options.settings, spec.features, options.fresh)
        require_allowed(spec, recipes)
        choices = _method_choices(options.methods, target, options.joint)
        contest = Contest(
            source, target, choices, bool(options.methods), options.folds, options.joint
        )
        winners = count_all_rows(source, contest.run(recipes, screen), target)
        return merged(blank, winners, target, opened.record), contest


def _method_choices(
    methods: MethodLike | Sequence[MethodLike], target: Target, joint: bool
) -> dict[str, Choice]:
    """The methods to try, by a label that tells two settings of one method apart."""
    if not methods:
        usable = [m for m in METHODS.values() if m.learns and target.kind in m.targets]
        return {m.name: Choice(m) for m in usable if joint or not fits_jointly(m())}
    choices = {}
    for choice in map(Choice.of, methods if isinstance(methods, list | tuple) else [methods]):
        if choice.method is None:
            raise Bin2SqlError("each of `methods` must name a method, such as tree.")
        require_target(choice.method, target)
        changed = (f"{key}={value}" for key, value in choice.settings.items())
        choices[" ".join([choice.method.name, *changed])] = choice
    return choices


@dataclass
class Contest:
    """Methods against each other on one source. `run` fills in the results."""

    source: Source
    target: Target
    choices: Mapping[str, Choice]
    named: bool  # whether the user chose the methods
    folds: int
    joint: bool

    trials: list[Trial] = field(default_factory=list)
    joint_inconsistency: dict[str, int] = field(default_factory=dict)
    _methods: list[Method] = field(default_factory=list)
    _passed_over: set[str] = field(default_factory=set)
    _openable: dict[str, Request] = field(default_factory=dict)  # of those that gave `RoughCounts`
    _fewest_folds: int | None = None

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self.source, self.target, self.folds)

    def run(self, recipes: Sequence[Recipe], screen: Screen) -> list[Feature]:
        """Each feature's best bins, with their statistics."""
        recipes = [replace(recipe, strict=not self.named) for recipe in recipes]
        jobs = single_jobs(self.source, recipes, self.target)
        best = {feature.name: feature for feature in self._singles(jobs, screen)}
        for recipe in recipes:
            if recipe.axes and (cross := self._cross(recipe)):
                best[recipe.name] = cross
        if self._passed_over:
            names = ", ".join(sorted(self._passed_over))
            notes.info(f"Passed over methods that cannot honour the limits: {names}.")
        if not best:
            raise Bin2SqlError("none of these methods suits these columns. See `bin2sql methods`.")
        require_used(recipes[0].shared, self._methods)
        if self._fewest_folds:
            notes.warning(
                f"Too few rows of a class for {self.folds} folds; used {self._fewest_folds}."
            )
        ordered = [best[recipe.name] for recipe in recipes if recipe.name in best]
        uncounted = [feature for feature in ordered if feature.statistics is None]
        recounted = recount_features(self.source, uncounted, self.target, self.folds)
        best |= {feature.name: feature for feature in recounted}
        return self._validator.attached(best[feature.name] for feature in ordered)

    def _singles(self, jobs: Mapping[str, Job], screen: Screen) -> Iterator[Feature]:
        """The best bins of each feature that is no cross."""
        columns = self._count(jobs, screen)
        methods = {
            label: self._suited(choice, jobs, columns) for label, choice in self.choices.items()
        }
        self._methods += [method for by_column in methods.values() for method in by_column.values()]
        together = None
        if columns and (self.joint or any(map(fits_jointly, self._methods))):
            inputs = {name: jobs[name].input for name in columns}
            together = Joint.count(self.source, inputs, self.target)
            for by_column in methods.values():
                waiting = [
                    (method, columns[name])
                    for name, method in by_column.items()
                    if fits_jointly(method)
                ]
                if waiting:
                    by_column.update(settle_jointly(waiting, together))

        fitted: dict[str, list[Feature]] = {label: [] for label in methods}
        for name, counts in columns.items():
            folds, tried = self._folds_of(counts), []
            # The joint inconsistency bins values of its own, which ranges would not show.
            only_for = None if together else counts.values
            draft = partial(fit_bins, quiet=True, explain=False, only_for=only_for)
            for label, by_column in methods.items():
                if name not in by_column:
                    continue
                progress.info(f"Trying {label} on {name}")
                trial, feature = try_method(label, by_column[name], draft, counts, folds)
                tried.append(trial)
                fitted[label].append(feature)
            if tried:
                method = methods[tried[self._record(tried)].method][name]
                yield self._winner(jobs[name], method, counts)
            else:
                notes.warning(f"Left out {name}: none of these methods suits {counts.type} values.")
        if together:
            self.joint_inconsistency = {
                label: _inconsistency(together, features)
                for label, features in fitted.items()
                if features
            }

    def _winner(self, job: Job, method: Method, as_counted: Counts) -> Feature:
        """The best method's bins. Those that cut through a range are left to be counted again."""
        # A method that needs every value might find other bins among them than it was tried with.
        counts = as_counted
        if method.scout and (request := self._openable.get(as_counted.name)):
            [rough] = self.source.count([request], self.target)
            counts = refined(method, rough)
        feature = job.completed(fit_bins(method, counts, quiet=True))
        self._validator.measure(feature, counts, method, as_counted)
        return with_exact_counts(feature, counts)

    def _count(self, jobs: Mapping[str, Job], screen: Screen) -> dict[str, Counts]:
        requests = {}
        for name, job in jobs.items():
            by_method = [job.under(choice).request for choice in self.choices.values()]
            exact = (self.named or bool(job.declared)) and any(
                request.exact for request in by_method
            )
            # There are many fits, so ranges keep each quick.
            requests[name] = replace(by_method[0], exact=exact, rough=not self.joint)
        columns = {}
        for counts in count_each(self.source, list(requests.values()), self.target, screen):
            request = requests[counts.name]
            if isinstance(counts, RoughCounts):
                self._openable[counts.name] = request
            # All the columns' rows would be too much to hold.
            columns[counts.name] = as_engine_counts(counts, request) if request.rough else counts
        if jobs and not columns:
            raise no_features()
        return columns

    def _suited(
        self, choice: Choice, jobs: Mapping[str, Job], columns: Mapping[str, Counts]
    ) -> dict[str, Method]:
        """One method, set up for each column that it suits."""
        methods = {}
        for name, counts in columns.items():
            shapes = choice.method.shapes_for(counts.type) if choice.method else []
            has_many_integers = counts.type == "integer" and len(counts) > _FEW_INTEGERS
            if jobs[name].declared:
                suits = "categories" in shapes
            else:
                suits = "intervals" in shapes or not has_many_integers
            if shapes and (self.named or suits):
                with self._unless_it_lacks_a_limit(choice):
                    methods[name] = resolve_method(jobs[name].under(choice).recipe, counts)
        return methods

    @contextmanager
    def _unless_it_lacks_a_limit(self, choice: Choice) -> Iterator[None]:
        """Pass over a method that cannot honour a limit. One that the user named is refused."""
        try:
            yield
        except CannotHonour:
            if self.named or choice.method is None:
                raise
            self._passed_over.add(choice.method.name)

    def _cross(self, recipe: Recipe) -> Feature | None:
        """A cross's best bins. Its axes are fitted to all rows, and are not cross-validated."""
        usable = ("grid", default_cross_method(len(recipe.axes), self.target).name)
        choices = (
            self.choices if self.named else {name: Choice(CROSS_METHODS[name]) for name in usable}
        )
        methods = {}
        for label, choice in choices.items():
            if choice.method and choice.method.name in usable:
                under_choice = replace(recipe, general=choice)
                with self._unless_it_lacks_a_limit(choice):
                    methods[label] = resolve_cross_method(under_choice, self.target)
        if not methods:
            notes.warning(f"Left out {recipe.name}: none of these methods suits a cross.")
            return None
        jobs = [(recipe, method) for method in methods.values()]
        crosses = list(count_crosses(self.source, jobs, self.target))
        tried = []
        for label, cross in zip(methods, crosses, strict=True):
            progress.info(f"Trying {label} on {recipe.name}")
            self._methods += [cross.method, *cross.axis_methods]

            def fit(
                method: CrossMethod, counts: Counts, axes: Sequence[Feature] = cross.axes
            ) -> Feature:
                return fit_cross(method, axes, counts)

            tried.append(
                try_method(label, cross.method, fit, cross.counts, self._folds_of(cross.counts))
            )
        winner = self._record([trial for trial, _ in tried])
        self._validator.measure_cross(tried[winner][1], crosses[winner])
        return crosses[winner].completed(tried[winner][1])

    def _folds_of(self, counts: Counts) -> list[Fold]:
        dealt = folds_of(counts, self.folds)
        if not dealt:
            raise Bin2SqlError(
                "comparing needs at least 4 rows of each of two classes, to cross-validate. "
                "Use more data."
            )
        if len(dealt) < self.folds:
            self._fewest_folds = len(dealt)
        return dealt

    def _record(self, trials: Sequence[Trial]) -> int:
        """Keep one feature's trials, and give the place of the best."""
        winner = best_of(trials)
        self.trials += [replace(trial, best=place == winner) for place, trial in enumerate(trials)]
        return winner


def _inconsistency(joint: Joint, features: Sequence[Feature]) -> int:
    keys = (joint.key(i, bin_ids(f.rule, joint.columns[f.name])) for i, f in enumerate(features))
    return joint.inconsistency(sum(keys))
