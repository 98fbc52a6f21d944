"""A session's file: opening it, taking in what others write to it, and saving without a loss."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from bin2sql.disk import PathLike, absolute_path, exists, read_text, write_text
from bin2sql.editor.count_cache import CountCache
from bin2sql.editor.draft import PLACES, counted_spec, lost_reasons, with_reasons, with_versions
from bin2sql.editor.session import Session
from bin2sql.editor.versions import same_bins, same_feature
from bin2sql.editor.worker import Worker
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.file import SpecFile
from bin2sql.wording import command
from bin2sql.workflow.rows import Rows


@contextmanager
def open_session(path: PathLike, rows: Rows) -> Iterator[Session]:
    """A session on the rows that `recount` would use. Unsaved work is kept however it ends.

    Only the first feature is counted here, so that the page opens soon.
    """
    file, worker = SpecFile(), Worker()
    spec = file.read(path)
    spec.require_features()
    path = absolute_path(path)  # as a dbt engine works in its project's folder
    with ExitStack() as stack:

        def open_cache(spec: Binning) -> CountCache:
            return worker.run(lambda: CountCache(rows, spec, worker, stack))

        session = Session(path, file, spec, open_cache(spec), open_cache)
        session.as_saved(next(iter(spec.features)))
        try:
            yield session
        finally:
            if session.has_unsaved_work:
                _save_uncounted(session)


@dataclass(frozen=True)
class Conflict:
    """The file as someone else has left it."""

    file: SpecFile
    theirs: Binning | None  # None where the session's changes cannot join it
    obstacle: str | None = None  # why not
    changed: list[str] = field(default_factory=list)  # the features that differ in it
    by_both: list[str] = field(default_factory=list)  # where the session would overwrite them


def file_stamp(session: Session) -> str:
    """Return a text that changes when the session's file does, and costs next to nothing."""
    try:
        status = session.path.stat()
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def conflict_of(session: Session) -> Conflict | None:
    if not exists(session.path):
        return None
    file, saved = SpecFile(), session.saved
    try:
        if read_text(session.path) == saved.text:
            return None
        theirs = file.read(session.path)
        theirs.require_features()
    except Bin2SqlError as error:
        return Conflict(file, None, str(error))
    if theirs.target != saved.target and (session.edited or session.choices):
        return Conflict(file, None, f"it is now for {theirs.target}, and not for {saved.target}.")
    names = dict.fromkeys([*saved.features, *theirs.features])
    changed = [n for n in names if not same_feature(saved.features.get(n), theirs.features.get(n))]
    clashes = [
        name
        for name, feature in _joined(session, theirs).items()
        if _overwrites(feature, saved.features.get(name), theirs.features.get(name))
    ]
    for choice, text in session.choices.items():
        if choice.in_spec(theirs) not in (text, choice.in_spec(saved)):
            clashes.append(choice.feature)
    return Conflict(file, theirs, None, changed, list(dict.fromkeys(clashes)))


def _joined(session: Session, theirs: Binning) -> dict[str, Feature]:
    """The edited features, with the file's bins or note wherever the session left those alone."""
    joined = {}
    for name, version in session.edited.items():
        mine = version.feature
        old, other = session.saved.features.get(name), theirs.features.get(name)
        if old and other:
            bins = other if same_bins(mine, old) else mine
            note = other.note if mine.note == old.note else mine.note
            mine = replace(bins, note=note, reason=other.reason, reasons=other.reasons)
        joined[name] = mine
    return joined


def _overwrites(joined: Feature, old: Feature | None, other: Feature | None) -> bool:
    """Whether a joined feature undoes anything by which the `other` differs from the `old`."""
    if old is None or other is None:
        return not (same_feature(other, old) or same_feature(other, joined))
    keeps_bins = same_bins(other, old) or same_bins(other, joined)
    return not (keeps_bins and other.note in (old.note, joined.note))


def combine(session: Session, conflict: Conflict) -> None:
    """Go on from the changed file. If the session's changes replace any of its own, it is kept."""
    theirs, cache = conflict.theirs, session.cache
    if theirs is None:
        raise Bin2SqlError(f"your changes cannot join {session.path.name}: {conflict.obstacle}")
    if (theirs.target, theirs.data) != (session.saved.target, session.saved.data):
        cache = session.open_cache(theirs)
    if conflict.by_both:
        kept = _beside(session, "theirs")
        write_text(kept, theirs.text or "")
        notes.warning(f"The other version is kept as {kept.name}.")
    joined = _joined(session, theirs)
    features = {"", *theirs.features, *joined}
    choices = {c: text for c, text in session.choices.items() if c.feature in features}
    session.start_from(conflict.file, theirs, cache, joined, choices)


def save(session: Session, refit: bool = True) -> None:
    """Write the changes to the session's file, which refuses them if it has changed.

    Without a `refit`, the saved card stays, though it may then be stale.
    """
    session.file.write(_finished(session, refit), session.path)
    file = SpecFile()
    unused = {} if refit else {c: t for c, t in session.choices.items() if c.subject != "reason"}
    session.start_from(file, file.read(session.path), session.cache, {}, unused)


def save_copy(session: Session) -> None:
    """Write the session's version to a new file, with statistics if the data can still be read."""
    try:
        spec = _finished(session, refit=True)
    except Bin2SqlError as error:
        notes.warning(f"The copy has no new statistics, as {error}")
        _save_uncounted(session)
    else:
        _write_copy(session, spec)


def _finished(session: Session, refit: bool) -> Binning:
    """The spec with the session's changes, its statistics and its card."""
    cards, draft = session.cards, session.draft
    if refit and draft:
        cards.forget_failures()
        outcome = session.cache.worker.run(
            lambda: cards.outcome(replace(draft, is_for_saving=True))
        )
        if outcome.error:
            raise Bin2SqlError(f"the card cannot be fitted: {outcome.error}")
        spec, remarks = outcome.spec, outcome.notes
    else:
        spec, remarks = counted_spec(session.saved, session.edited.values(), session.cache), ()
    spec = with_reasons(spec, session.choices)
    for remark in (*remarks, *lost_reasons(spec, session.choices)):
        notes.warning(remark)
    return spec


def _save_uncounted(session: Session) -> None:
    """Write the session's version to a new file without counting, so the data is not needed."""
    spec = with_reasons(with_versions(session.saved, session.edited.values()), session.choices)
    _write_copy(session, spec)
    steps = [command("bin2sql recount")]
    if session.draft:
        places = [f" --{PLACES[place]} {name}" for name, place in session.draft.places if place]
        steps.append(command(f"bin2sql scorecard{''.join(places)}"))
    notes.warning(f"The copy needs {' and then '.join(steps)}.")
    for remark in lost_reasons(spec, session.choices):
        notes.warning(remark)


def _write_copy(session: Session, spec: Binning) -> None:
    path = _beside(session, "mine")
    SpecFile.absent(path).write(spec, path)
    session.copy = session.revision, path
    notes.warning(f"Your changes are in {path.name}, and {session.path.name} is as it was.")


def _beside(session: Session, role: str) -> Path:
    """A name such as bins.mine.yml that no file has."""
    path = session.path
    marks = (role if number == 1 else f"{role}-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not exists(name))
