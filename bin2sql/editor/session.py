"""A spec that is being edited: its changes, undo and redo, and the card that follows them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bin2sql.editor.cards import Cards
from bin2sql.editor.count_cache import CountCache
from bin2sql.editor.draft import NEW_CARD, Choice, Draft
from bin2sql.editor.versions import Version, same_feature, same_terms
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.file import SpecFile

_READ_AHEAD = 24  # features after the open one. A spec of hundreds is counted only as it is seen.


@dataclass(frozen=True)
class UndoStep:
    """A change to a feature, which is None while the spec lacks it, or to a choice's text."""

    subject: str | Choice
    before: Version | str | None
    after: Version | str | None
    words: str  # what was done, as the Undo button says it
    run: Hashable = None  # steps of one run, such as a cut's nudges, are undone together

    @property
    def feature(self) -> str:
        return self.subject if isinstance(self.subject, str) else self.subject.feature


@dataclass
class Session:
    path: Path
    file: SpecFile
    saved: Binning
    cache: CountCache
    open_cache: Callable[[Binning], CountCache]  # for a file that comes to name other rows
    # What differs from `saved`.
    edited: dict[str, Version] = field(default_factory=dict)
    choices: dict[Choice, str] = field(default_factory=dict)
    done: list[UndoStep] = field(default_factory=list)
    undone: list[UndoStep] = field(default_factory=list)
    revision: int = 0  # rises with each change, so that a page can tell that it is behind
    copy: tuple[int, Path] | None = None  # a revision that was saved to another file
    _as_saved: dict[str, Version] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cards = Cards(self.saved, self.cache)

    @property
    def features(self) -> dict[str, Feature]:
        """The features as they now stand, with those that were added at the end."""
        return {**self.saved.features, **{name: v.feature for name, v in self.edited.items()}}

    def as_saved(self, name: str) -> Version:
        """Return the file's bins on the session's rows, which its statistics may not be of."""
        if name not in self._as_saved:
            feature = self.saved.feature(name)
            version = self._counted(feature)
            if version.doubtful_rows:  # the held ranges are from before it had these cuts
                self.cache.count_again(feature)
                version = self._counted(feature)
            self._as_saved[name] = version
        return self._as_saved[name]

    def current(self, name: str) -> Version:
        return self.edited.get(name) or self.as_saved(name)

    def known(self, name: str) -> Version | None:
        """Return a feature's current version, or None if it has not been counted yet."""
        return self.edited.get(name) or self._as_saved.get(name)

    def chosen(self, choice: Choice) -> str:
        return self.choices.get(choice, choice.in_spec(self.saved))

    def read_ahead_of(self, name: str) -> None:
        features = list(self.features.values())
        place = list(self.features).index(name)
        self.cache.read_ahead((features[place + 1 :] + features[:place])[:_READ_AHEAD])

    def do_chore(self) -> bool:
        """Do the next thing that nobody waits for, and tell whether there was any."""
        return self.cards.fit_next() or self.cache.count_ahead()

    @property
    def has_unsaved_work(self) -> bool:
        is_copied = self.copy is not None and self.copy[0] == self.revision
        return bool(self.edited or self.choices) and not is_copied

    @property
    def can_refit(self) -> bool:
        """Whether the card follows the bins. Points that someone wrote or edited do not."""
        card = self.saved.scorecard
        return NEW_CARD in self.choices or bool(card and card.measured)

    @property
    def draft(self) -> Draft | None:
        """The changes to fit a new card for, or None if the saved card is to stay."""
        places = {c.feature: text for c, text in self.choices.items() if c.subject == "place"}
        is_asked_for = places or NEW_CARD in self.choices
        is_stale = self.saved.stale_points or not all(
            feature.counted for feature in self.saved.features.values()
        )
        has_new_terms = any(
            name not in self.saved.features or not same_terms(version, self.as_saved(name))
            for name, version in self.edited.items()
        )
        if self.can_refit and (is_asked_for or is_stale or has_new_terms):
            in_engine = self.cache.dialect is not None  # which is not to be asked again for a save
            return Draft(tuple(self.edited.values()), tuple(places.items()), in_engine)
        return None

    def change(self, feature: Feature, words: str, run: Hashable = None) -> bool:
        """Take a new version of a feature, or a new feature, and tell whether anything differs."""
        before = self.current(feature.name) if feature.name in self.features else None
        if before and same_feature(feature, before.feature):
            return False
        self._do(UndoStep(feature.name, before, self._counted(feature), words, run))
        return True

    def choose(self, choice: Choice, text: str, words: str) -> bool:
        """Set something about the card, and tell whether it was otherwise."""
        before = self.chosen(choice)
        if text != before:
            self._do(UndoStep(choice, before, text, words))
        return text != before

    def revert(self, name: str) -> None:
        """Go back to a feature's saved version, or take out one that was added."""
        saved = self.as_saved(name) if name in self.saved.features else None
        if name in self.edited:
            self._do(UndoStep(name, self.edited[name], saved, "went back to the saved version"))

    def undo(self) -> UndoStep:
        if not self.done:
            raise Bin2SqlError("there is nothing to undo.")
        self.undone.append(step := self.done.pop())
        self._show(step.subject, step.before)
        return step

    def redo(self) -> UndoStep:
        if not self.undone:
            raise Bin2SqlError("there is nothing to redo.")
        self.done.append(step := self.undone.pop())
        self._show(step.subject, step.after)
        return step

    def start_from(
        self,
        file: SpecFile,
        saved: Binning,
        cache: CountCache,
        edited: Mapping[str, Feature],
        choices: Mapping[Choice, str],
    ) -> None:
        """Go on from a file that was just read, with these changes to it.

        A feature that others changed loses its undo, and so does the adding of one.
        """
        versions = [Version.of(feature, cache.of(feature)) for feature in edited.values()]
        for name in edited.keys() & saved.features.keys():
            cache.of(saved.features[name])  # which may fail, and so comes before any change
        before, after = self.features, {**saved.features, **edited}

        def still_holds(step: UndoStep) -> bool:
            is_same = same_feature(before.get(step.feature), after.get(step.feature))
            adds = step.subject == NEW_CARD or None in (step.before, step.after)
            return is_same and not adds and cache is self.cache

        # With no run, undo stops at the save.
        self.done = [replace(step, run=None) for step in self.done if still_holds(step)]
        self.undone = list(filter(still_holds, self.undone))
        self.file, self.saved, self.cache, self.cards = file, saved, cache, Cards(saved, cache)
        self.edited, self.choices, self._as_saved = {}, {}, {}
        for version in versions:
            self._show(version.feature.name, version)
        for choice, text in choices.items():
            self._show(choice, text)
        self.revision += 1

    def _counted(self, feature: Feature) -> Version:
        return Version.of(feature, self.cache.of(feature))

    def _do(self, step: UndoStep) -> None:
        if step.run is not None and not self.undone and self.done and self.done[-1].run == step.run:
            step = replace(step, before=self.done.pop().before)
        self.done.append(step)
        self.undone.clear()
        self._show(step.subject, step.after)

    def _show(self, subject: str | Choice, state: Version | str | None) -> None:
        if isinstance(subject, Choice):
            self.choices[subject] = str(state)
            if state == subject.in_spec(self.saved):
                del self.choices[subject]
        elif isinstance(state, Version) and not same_feature(
            state.feature, self.saved.features.get(subject)
        ):
            self.edited[subject] = state
        else:
            self.edited.pop(subject, None)
            if state is None:  # what was chosen for a feature goes with it
                self.choices = {c: text for c, text in self.choices.items() if c.feature != subject}
        self.revision += 1
