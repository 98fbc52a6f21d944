"""Answering the page: each request does one thing to the session, and gets the whole new state."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bin2sql.editor import session as saving
from bin2sql.editor.edits import edited
from bin2sql.editor.request import PageRequest
from bin2sql.editor.session import Session
from bin2sql.editor.versions import Version
from bin2sql.editor.views.display import Display, Json
from bin2sql.editor.views.page import feature_page, file_remark, overview
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.messages import notes
from bin2sql.wording import on_command_line


@dataclass
class Editor:
    session: Session
    dialect: str
    closed: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, action: str, request: PageRequest) -> Json:
        """Do an action and return the new state, with any refusal under `error`."""
        with self._lock, on_command_line(), _gathered_notes() as messages:
            answer: Json = {"name": None}
            try:
                if action not in _ACTIONS:
                    raise unknown("action", action, _ACTIONS)
                answer |= _ACTIONS[action](self, request)
            except Bin2SqlError as error:
                prefix = f"feature {request.fields.get('feature')!r}: "
                answer["error"] = _sentence(str(error).removeprefix(prefix))
            answer |= self._feature(answer.pop("name"), answer.pop("trial", None), request)
            return {**answer, "overview": overview(self.session), "notes": messages}

    def _feature(self, name: str | None, trial: Version | None, request: PageRequest) -> Json:
        session, features = self.session, self.session.saved.features
        name = name or str(request.fields.get("feature"))
        if name not in features:
            name = next(iter(features))
        try:
            display = Display.of(request.part("outlook"), session.cache.target, self.dialect)
            page = feature_page(trial or session.current(name), session.as_saved(name), display)
            page["remark"] = file_remark(session, name)
        except Bin2SqlError as error:
            page = {"name": name, "problem": _sentence(str(error))}
        session.read_ahead_of(name)
        return {"feature": page}

    def view(self, _: PageRequest) -> Json:
        return {}

    def preview(self, request: PageRequest) -> Json:
        """Show an edit without making it, as while a cut is dragged."""
        feature, _ = edited(self._version(request), request.part("edit"))
        return {"trial": Version.of(feature, self.session.cache.of(feature))}

    def edit(self, request: PageRequest) -> Json:
        edit = request.part("edit")
        feature, words = edited(self._version(request), edit)
        is_nudge = edit.get("kind", str) == "nudge_cut"
        run = (feature.name, edit.get("cut", int)) if is_nudge else None
        if not self.session.change(feature, words, run):
            return {"said": "That changes nothing."}
        return {"said": _sentence(f"{words}.")}

    def undo(self, _: PageRequest) -> Json:
        step = self.session.undo()
        return {"name": step.after.feature.name, "said": f"Undone: {step.words}."}

    def redo(self, _: PageRequest) -> Json:
        step = self.session.redo()
        return {"name": step.after.feature.name, "said": f"Redone: {step.words}."}

    def revert(self, request: PageRequest) -> Json:
        name = self._version(request).feature.name
        self.session.change(self.session.as_saved(name).feature, "went back to the saved version")
        return {"said": "Back to the saved version."}

    def save(self, request: PageRequest) -> Json:
        """A file that has changed is left alone, unless the page asks to `combine` with it."""
        conflict = saving.conflict_of(self.session)
        if conflict is None:
            saving.save(self.session)
        elif request.optional("combine", bool):
            saving.combine(self.session, conflict)
        else:
            features = {"changed": conflict.changed, "byBoth": conflict.by_both}
            return {"conflict": {**features, "obstacle": conflict.obstacle}}
        return {"saved": True, "said": f"Saved {self.session.path.name}."}

    def save_copy(self, _: PageRequest) -> Json:
        saving.save_copy(self.session)
        return {"saved": True}

    def close(self, request: PageRequest) -> Json:
        if self.session.has_unsaved_work and not request.optional("discard", bool):
            raise Bin2SqlError("there are unsaved changes. Save them or discard them.")
        self.session.edited.clear()
        return {"closed": True}

    def _version(self, request: PageRequest) -> Version:
        """The feature to change. Ids that a page took from an older state would hit other bins."""
        if request.get("revision", int) != self.session.revision:
            raise Bin2SqlError("another tab has changed the bins. This is how they are now.")
        return self.session.current(request.get("feature", str))


_ACTIONS: dict[str, Callable[[Editor, PageRequest], Json]] = {
    "view": Editor.view,
    "preview": Editor.preview,
    "edit": Editor.edit,
    "undo": Editor.undo,
    "redo": Editor.redo,
    "revert": Editor.revert,
    "save": Editor.save,
    "save_copy": Editor.save_copy,
    "close": Editor.close,
}


def _sentence(message: str) -> str:
    return message[:1].upper() + message[1:]


@contextmanager
def _gathered_notes() -> Iterator[list[str]]:
    """Gather this thread's notes for the page, in place of the terminal."""
    thread, messages = threading.get_ident(), list[str]()

    def gather(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    notes.addFilter(gather)
    try:
        yield messages
    finally:
        notes.removeFilter(gather)
