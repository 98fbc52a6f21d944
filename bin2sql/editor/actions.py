"""Answering the page: each request does one thing to the session, and gets the whole new state."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from bin2sql.editor import saving
from bin2sql.editor.draft import NEW_CARD, PLACES, Choice, card_options
from bin2sql.editor.edits import edited
from bin2sql.editor.request import PageRequest
from bin2sql.editor.session import Session
from bin2sql.editor.versions import Version
from bin2sql.editor.views.card import card_page, feature_in_card
from bin2sql.editor.views.display import Display, Json, sentence
from bin2sql.editor.views.page import feature_page, file_remark, overview
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.messages import gathered_notes
from bin2sql.spec.validation import require_name
from bin2sql.wording import on_command_line
from bin2sql.workflow.exclusions import as_texts, ruled_out_features, why_ruled_out

_LONGEST_POLL = 0.5  # seconds
_NO_CHANGE = {"said": "That changes nothing."}


@dataclass
class Editor:
    session: Session
    dialect: str
    closed: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    # What stood for the file and the session's text at the last look, and whether they differed.
    _file_seen: tuple[object, bool] = (None, False)

    def answer(self, action: str, request: PageRequest) -> Json:
        """Do an action and return the new state, with any refusal under `error`."""
        if action == "poll":  # which holds up no other request
            self.session.cards.wait(_LONGEST_POLL)
            return {"stamp": self._stamp()}
        session, worker = self.session, self.session.cache.worker
        with self._lock, worker.answering(), on_command_line(), gathered_notes() as messages:
            answer: Json = {"name": None}
            try:
                if action not in _ACTIONS:
                    raise unknown("action", action, _ACTIONS)
                answer |= _ACTIONS[action](self, request)
            except Bin2SqlError as error:
                prefix = f"feature {request.fields.get('feature')!r}: "
                answer["error"] = sentence(str(error).removeprefix(prefix))
            if session.cache.dialect is None:  # a warehouse is queried only on request
                session.cards.want(session.draft)
            stamp = self._stamp()  # before the state, so that the page misses no news
            state = {**overview(session), "stamp": stamp, "fileChanged": self._file_differs()}
            answer |= self._feature(answer.pop("name"), answer.pop("trial", None), request)
            if request.fields.get("onCard"):
                answer["card"] = card_page(session)
            return {**answer, "overview": state, "notes": messages}

    def _stamp(self) -> str:
        """A text that changes whenever a page has something new to show."""
        session = self.session
        return f"{session.revision} {len(session.cards.waiting)} {saving.file_stamp(session)}"

    def _file_differs(self) -> bool:
        stamp = saving.file_stamp(self.session), self.session.saved.text
        if stamp != self._file_seen[0]:
            self._file_seen = stamp, saving.conflict_of(self.session) is not None
        return self._file_seen[1]

    def _feature(self, name: str | None, trial: Version | None, request: PageRequest) -> Json:
        session, features = self.session, self.session.features
        names = (name, str(request.fields.get("feature")), *features)
        name = next(name for name in names if name and name in features)
        try:
            display = Display.of(request.part("outlook"), session.cache.target, self.dialect)
            current = trial or session.current(name)
            saved = session.as_saved(name) if name in session.saved.features else current
            page = feature_page(current, saved, display)
            page |= {"remark": file_remark(session, name), "card": feature_in_card(session, name)}
            page["isNew"] = name not in session.saved.features
        except Bin2SqlError as error:
            page = {"name": name, "problem": sentence(str(error))}
        session.read_ahead_of(name)
        return {"feature": page}

    def view(self, _: PageRequest) -> Json:
        """A file that has changed is loaded, unless the session has changes of its own."""
        if self._file_differs() and not (self.session.edited or self.session.choices):
            return self.load(_)
        return {}

    def load(self, _: PageRequest) -> Json:
        """Go on from the file as it now is, with any changes that the session has."""
        if conflict := saving.conflict_of(self.session):
            if conflict.obstacle:
                raise Bin2SqlError(f"the changed file cannot be loaded: {conflict.obstacle}")
            saving.combine(self.session, conflict)
        return {"said": f"Loaded {self.session.path.name}, which had changed."}

    def preview(self, request: PageRequest) -> Json:
        """Show an edit without making it, as while a cut is dragged."""
        feature, _ = edited(self._version(request), request.part("edit"))
        return {"trial": Version.of(feature, self.session.cache.of(feature))}

    def edit(self, request: PageRequest) -> Json:
        edit = request.part("edit")
        feature, words = edited(self._version(request), edit)
        is_nudge = edit.get("kind", str) == "nudge_cut"
        run = (feature.name, edit.get("cut", int)) if is_nudge else None
        return _said(words) if self.session.change(feature, words, run) else _NO_CHANGE

    def add(self, request: PageRequest) -> Json:
        """Fit a column that is no feature yet."""
        session, column = self.session, request.get("column", str)
        if column not in session.cache.columns or column.lower() in map(
            str.lower, session.features
        ):
            raise Bin2SqlError(f"{column!r} is no column that can be added. Reload the page.")
        if cause := why_ruled_out(session.saved, column):
            raise Bin2SqlError(f"{column!r} cannot be added: {cause}.")
        session.change(session.cache.fitted(column), words := f"added {column}")
        return {"name": column, **_said(words)}

    def place(self, request: PageRequest) -> Json:
        """Put a feature in the card, take it out, or leave that to the fit."""
        session, name, place = self.session, request.get("of", str), request.get("to", str)
        if name not in session.features or place not in ("", *PLACES) or not session.can_refit:
            raise Bin2SqlError(f"{name!r} cannot be given that place. Reload the page.")
        if place == "in":
            others = as_texts(card_options(session.saved, {name: place}).exclude)
            spec = session.saved.with_features(session.features.values())
            if cause := ruled_out_features(spec, others).get(name):
                raise Bin2SqlError(f"{name!r} cannot have points: {cause}.")
        words = {"in": f"put {name} in the card", "out": f"took {name} out of the card"}
        return self._choose(
            Choice("place", name), place, words.get(place, f"left {name} to the fit")
        )

    def reason(self, request: PageRequest) -> Json:
        name, code = request.get("of", str), request.get("text", str).strip()
        if code:
            require_name(code, "reason")
        choice = Choice("reason", name, request.optional("holds", str) or "")
        return self._choose(choice, code, f"{'wrote' if code else 'removed'} a reason of {name}")

    def new_card(self, request: PageRequest) -> Json:
        answer = self._choose(NEW_CARD, "yes", "asked for a new card")
        return answer | self.fit_card(request)

    def fit_card(self, _: PageRequest) -> Json:
        """Start a fit that waits to be asked for, or that has failed."""
        self.session.cards.forget_failures()
        self.session.cards.want(self.session.draft)
        return {}

    def _choose(self, choice: Choice, text: str, words: str) -> Json:
        return _said(words) if self.session.choose(choice, text, words) else _NO_CHANGE

    def undo(self, _: PageRequest) -> Json:
        step = self.session.undo()
        return {"name": step.feature, "said": f"Undone: {step.words}."}

    def redo(self, _: PageRequest) -> Json:
        step = self.session.redo()
        return {"name": step.feature, "said": f"Redone: {step.words}."}

    def revert(self, request: PageRequest) -> Json:
        self.session.revert(self._version(request).feature.name)
        return {"said": "Back to the saved version."}

    def save(self, request: PageRequest) -> Json:
        """A file that has changed is left alone, unless the page asks to `combine` with it."""
        session = self.session
        if conflict := saving.conflict_of(session):
            if not request.optional("combine", bool):
                features = {"changed": conflict.changed, "byBoth": conflict.by_both}
                return {"conflict": {**features, "obstacle": conflict.obstacle}}
            saving.combine(session, conflict)
        refit = session.draft is not None and not request.optional("binsAlone", bool)
        saving.save(session, refit)
        with_card = ", with its new card" if refit else ""
        return {"saved": True, "said": f"Saved {session.path.name}{with_card}."}

    def save_copy(self, _: PageRequest) -> Json:
        saving.save_copy(self.session)
        return {"saved": True}

    def close(self, request: PageRequest) -> Json:
        if self.session.has_unsaved_work and not request.optional("discard", bool):
            raise Bin2SqlError("there are unsaved changes. Save them or discard them.")
        self.session.edited.clear()
        self.session.choices.clear()
        return {"closed": True}

    def _version(self, request: PageRequest) -> Version:
        """The feature to change. Ids that a page took from an older state would hit other bins."""
        if request.get("revision", int) != self.session.revision:
            raise Bin2SqlError("the bins were changed elsewhere. This is how they are now.")
        return self.session.current(request.get("feature", str))


_ACTIONS: dict[str, Callable[[Editor, PageRequest], Json]] = {
    "view": Editor.view,
    "load": Editor.load,
    "preview": Editor.preview,
    "edit": Editor.edit,
    "add": Editor.add,
    "place": Editor.place,
    "reason": Editor.reason,
    "new_card": Editor.new_card,
    "fit_card": Editor.fit_card,
    "undo": Editor.undo,
    "redo": Editor.redo,
    "revert": Editor.revert,
    "save": Editor.save,
    "save_copy": Editor.save_copy,
    "close": Editor.close,
}


def _said(words: str) -> Json:
    return {"said": sentence(f"{words}.")}
