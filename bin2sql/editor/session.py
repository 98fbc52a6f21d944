"""A spec that is being edited: opening it, undo and redo, and saving it without losing a change."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from bin2sql.disk import PathLike, absolute_path, exists, read_text, write_text
from bin2sql.editor.count_cache import CountCache
from bin2sql.editor.versions import Version, same_bins, same_feature
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.file import SpecFile
from bin2sql.spec.records import DataRecord
from bin2sql.wording import command
from bin2sql.workflow.jobs import require_predictors
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows
from bin2sql.workflow.spec_updates import merged, target_like

_READ_AHEAD = 24  # features after the open one. A spec of hundreds is counted only as it is seen.


@dataclass(frozen=True)
class UndoStep:
    before: Version
    after: Version
    words: str  # what was done, as the Undo button says it
    run: Hashable = None  # steps of one run, such as a cut's nudges, are undone together


@dataclass
class Session:
    path: Path
    file: SpecFile
    saved: Binning
    cache: CountCache
    rows: DataRecord  # which were counted
    edited: dict[str, Version] = field(default_factory=dict)  # where it differs from `saved`
    done: list[UndoStep] = field(default_factory=list)
    undone: list[UndoStep] = field(default_factory=list)
    revision: int = 0  # rises with each change, so that a page can tell that it is behind
    copy: tuple[int, Path] | None = None  # a revision that was saved to another file
    _as_saved: dict[str, Version] = field(default_factory=dict)

    def as_saved(self, name: str) -> Version:
        """Return the file's bins on the session's rows, which its statistics may not be of."""
        if name not in self._as_saved:
            feature = self.saved.feature(name)
            self._as_saved[name] = Version.of(feature, self.cache.of(feature))
        return self._as_saved[name]

    def current(self, name: str) -> Version:
        return self.edited.get(name) or self.as_saved(name)

    def known(self, name: str) -> Version | None:
        """Return a feature's current version, or None if it has not been counted yet."""
        return self.edited.get(name) or self._as_saved.get(name)

    def read_ahead_of(self, name: str) -> None:
        features = list(self.saved.features.values())
        place = list(self.saved.features).index(name)
        self.cache.read_ahead((features[place + 1 :] + features[:place])[:_READ_AHEAD])

    @property
    def has_unsaved_work(self) -> bool:
        is_copied = self.copy is not None and self.copy[0] == self.revision
        return bool(self.edited) and not is_copied

    @property
    def stale_points(self) -> list[str]:
        """The scorecard's features whose points are not for their bins as they now stand."""
        return self.saved.with_features(v.feature for v in self.edited.values()).stale_points

    def change(self, feature: Feature, words: str, run: Hashable = None) -> bool:
        """Take a new version of a feature, and tell whether it differs from the last."""
        before = self.current(feature.name)
        if same_feature(feature, before.feature):
            return False
        after = Version.of(feature, self.cache.of(feature))
        if run is not None and not self.undone and self.done and self.done[-1].run == run:
            before = self.done.pop().before
        self.done.append(UndoStep(before, after, words, run))
        self.undone.clear()
        self._show(after)
        return True

    def undo(self) -> UndoStep:
        if not self.done:
            raise Bin2SqlError("there is nothing to undo.")
        self.undone.append(step := self.done.pop())
        self._show(step.before)
        return step

    def redo(self) -> UndoStep:
        if not self.undone:
            raise Bin2SqlError("there is nothing to redo.")
        self.done.append(step := self.undone.pop())
        self._show(step.after)
        return step

    def start_from(self, file: SpecFile, saved: Binning) -> None:
        """Go on from a file that was just written. A feature that others changed loses its undo."""
        edited = {name: version.feature for name, version in self.edited.items()}
        mine = {**self.saved.features, **edited}
        kept = {name for name in mine if same_feature(mine[name], saved.features.get(name))}
        self.done = [
            UndoStep(step.before, step.after, step.words)  # with no run, so undo stops at the save
            for step in self.done
            if step.after.feature.name in kept
        ]
        self.undone = [step for step in self.undone if step.after.feature.name in kept]
        self.file, self.saved, self.edited, self._as_saved = file, saved, {}, {}
        self.revision += 1

    def _show(self, version: Version) -> None:
        name = version.feature.name
        if same_feature(version.feature, self.saved.features[name]):
            self.edited.pop(name, None)
        else:
            self.edited[name] = version
        self.revision += 1


@dataclass(frozen=True)
class Conflict:
    """The file as someone else has left it."""

    file: SpecFile
    theirs: Binning | None  # None where the session's changes cannot join it
    obstacle: str | None  # why not
    changed: list[str]  # the features that they changed, added or removed
    by_both: list[str]


def conflict_of(session: Session) -> Conflict | None:
    if not exists(session.path):
        return None
    file, saved = SpecFile(), session.saved
    try:
        if read_text(session.path) == saved.text:
            return None
        theirs = file.read(session.path)
    except Bin2SqlError as error:
        return Conflict(file, None, str(error), [], [])
    names = dict.fromkeys([*saved.features, *theirs.features])
    changed = [n for n in names if not same_feature(saved.features.get(n), theirs.features.get(n))]
    by_both = [name for name in changed if name in session.edited]
    if theirs.target != saved.target:
        obstacle = f"it is now for {theirs.target}, and not for {saved.target}."
        return Conflict(file, None, obstacle, changed, by_both)
    return Conflict(file, theirs, None, changed, by_both)


def save(session: Session) -> None:
    """Write the changes to the session's file, which refuses them if it has changed."""
    session.file.write(_with_changes(session, session.saved), session.path)
    _start_again(session)


def combine(session: Session, conflict: Conflict) -> None:
    """Write the changes into the changed file. If they replace any of its own, it is kept too."""
    if conflict.theirs is None:
        raise Bin2SqlError(f"your changes cannot join {session.path.name}: {conflict.obstacle}")
    spec = _with_changes(session, conflict.theirs)
    if conflict.by_both:
        kept = _beside(session, "theirs")
        write_text(kept, conflict.theirs.text or "")
        notes.warning(f"The other version is kept as {kept.name}.")
    conflict.file.write(spec, session.path)
    _start_again(session)


def save_copy(session: Session) -> None:
    """Write the session's version to a new file, with statistics if the data can still be read."""
    try:
        spec = _with_changes(session, session.saved)
    except Bin2SqlError as error:
        notes.warning(f"The copy needs {command('bin2sql recount')}, as counting failed: {error}")
        save_draft(session)
    else:
        _write_copy(session, spec)


def save_draft(session: Session) -> None:
    """Write the session's version to a new file without counting, so the data is not needed."""
    _write_copy(session, session.saved.with_features(_changes(session, session.saved).values()))


def _write_copy(session: Session, spec: Binning) -> None:
    path = _beside(session, "mine")
    SpecFile.absent(path).write(spec, path)
    session.copy = session.revision, path
    notes.warning(f"Your changes are in {path.name}, and {session.path.name} is as it was.")


def _changes(session: Session, base: Binning) -> Mapping[str, Feature]:
    """Return the edited features. Only one whose bins are as in `base` keeps its statistics."""
    changes = {}
    for name, version in session.edited.items():
        mine, old = version.feature, base.features.get(name)
        if old is not None and same_bins(mine, old):
            changes[name] = replace(old, note=mine.note)
        else:
            changes[name] = mine.with_statistics(None)
    return changes


def _with_changes(session: Session, base: Binning) -> Binning:
    """The spec with the session's changes, and whatever lacks statistics counted as by recount."""
    cache = session.cache
    spec = base.with_features(_changes(session, base).values())
    uncounted = [
        feature
        for feature in spec.features.values()
        if feature.counted is None or spec.target != cache.target
    ]
    if not uncounted:
        return spec
    return merged(spec, cache.recounted(uncounted), cache.target, session.rows)


def _start_again(session: Session) -> None:
    file = SpecFile()
    session.start_from(file, file.read(session.path))


def _beside(session: Session, role: str) -> Path:
    """A name such as bins.mine.yml that no file has."""
    path = session.path
    marks = (role if number == 1 else f"{role}-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not exists(name))


@contextmanager
def open_session(path: PathLike, rows: Rows) -> Iterator[Session]:
    """A session on the rows that `recount` would use. Unsaved work is kept however it ends.

    Only the first feature is counted here, so that the page opens soon.
    """
    file = SpecFile()
    spec = file.read(path)
    with open_rows(rows, spec) as opened:
        source = opened.source
        target = target_like(source, spec)
        for feature in spec.features.values():
            require_predictors(source, feature.input, target)
        # By its whole path, as a dbt engine works in its project's folder while we may be saving.
        session = Session(
            absolute_path(path), file, spec, CountCache(source, target), opened.record
        )
        session.as_saved(next(iter(spec.features)))
        try:
            yield session
        finally:
            if session.has_unsaved_work:
                save_draft(session)
