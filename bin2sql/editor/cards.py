"""Fitting the card for each draft of a spec, while the user goes on editing."""

import threading
from dataclasses import dataclass, field, replace

from bin2sql.editor.count_cache import CountCache
from bin2sql.editor.draft import Draft
from bin2sql.errors import Bin2SqlError
from bin2sql.masking import safe_message
from bin2sql.messages import gathered_notes, repeated_step
from bin2sql.options import CutoffOptions
from bin2sql.scorecards.cutoffs import Cutoffs, cutoffs_of
from bin2sql.spec.binning import Binning
from bin2sql.wording import on_command_line
from bin2sql.workflow.cutoffs import CutoffCounter
from bin2sql.workflow.holdouts import holdout_obstacle
from bin2sql.workflow.open_rows import Sample


@dataclass(frozen=True)
class Outcome:
    """A spec with its card, or the saved spec and the `error` that kept a draft from having one."""

    spec: Binning
    cutoffs: Cutoffs | None = None
    notes: tuple[str, ...] = ()
    error: str | None = None


@dataclass
class Cards:
    """The cards of one saved spec's drafts. The draft None is the saved spec with its own card."""

    saved: Binning
    cache: CountCache
    wanted: tuple[Draft | None, ...] = ()  # in the order in which the worker is to fit them
    outcomes: dict[Draft | None, Outcome] = field(default_factory=dict)
    _last_shown: Outcome | None = None
    _has_news: threading.Event = field(default_factory=threading.Event)

    def want(self, draft: Draft | None) -> None:
        """Have the worker fit this draft in place of any other, and measure the saved card."""
        wanted = (draft, None) if self.saved.scorecard or draft else ()
        if wanted != self.wanted:
            self.wanted = wanted
            self.cache.worker.wake()

    def shown(self, draft: Draft | None) -> Outcome:
        """Return a draft's card. While it has none, return the last that was shown."""
        outcome = self.outcomes.get(draft)
        if outcome and not outcome.error:
            self._last_shown = outcome
        elif draft is None or self._last_shown is None:
            self._last_shown = Outcome(self.saved)
        return self._last_shown

    def forget_failures(self) -> None:
        for draft, outcome in list(self.outcomes.items()):
            if outcome.error:
                del self.outcomes[draft]

    @property
    def waiting(self) -> list[Draft | None]:
        return [draft for draft in dict.fromkeys(self.wanted) if draft not in self.outcomes]

    def wait(self, seconds: float) -> None:
        """Wait this long at most for a card that is being fitted."""
        self._has_news.clear()
        if self.waiting:
            self._has_news.wait(seconds)

    def fit_next(self) -> bool:
        """Fit the next draft that is wanted, and tell whether there was one."""
        for draft in self.waiting:
            self.outcome(draft)
            return True
        return False

    def outcome(self, draft: Draft | None) -> Outcome:
        """Return a draft's outcome, and first work it out if need be. This is the worker's job."""
        if draft not in self.outcomes:
            try:
                with on_command_line(), gathered_notes() as notes:
                    spec = draft.with_card(self.saved, self.cache) if draft else self.saved
                    outcome = Outcome(spec, self._cutoffs(spec), tuple(notes))
            except Exception as error:  # whatever it is, it must not end the session
                cause = str(error)
                if not isinstance(error, Bin2SqlError):
                    cause = f"{error!r}. If the data has changed, start the editor again."
                outcome = Outcome(self.saved, error=safe_message(cause))
            self.outcomes[draft] = outcome
            self._has_news.set()
        return self.outcomes[draft]

    def _cutoffs(self, spec: Binning) -> Cutoffs | None:
        """The cut-offs on the holdout, or on the fitted rows if no true one is set aside."""
        if spec.scorecard is None or spec.stale_points:
            return None
        record = self.cache.record
        is_tested = record.holdout and not holdout_obstacle(spec, record)
        sample: Sample = "holdout" if is_tested else "development"
        with repeated_step():
            source = self.cache.sample(sample).source
        counter = CutoffCounter(replace(spec, protected=()), CutoffOptions())
        scored = counter.of_source(source, source, sample, str(replace(record, holdout=None)))
        return cutoffs_of(scored, spec.scorecard, counter.options)
