"""Reading and saving a spec's file, without ever losing someone else's change to it."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bin2sql.disk import (
    MAX_TEXT_BYTES,
    PathLike,
    exists,
    read_text,
    real_path,
    require_ours,
    write_text,
)
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.io.reading import read_spec
from bin2sql.spec.io.writing import write_json, write_spec
from bin2sql.spec.io.yaml_writing import comments_in
from bin2sql.wording import command

_SPEC_KEYS = [re.compile(rb"""\b%b["']? *:""" % key) for key in (b"version", b"features")]


@dataclass
class SpecFile:
    """Where a spec came from, and what each file held when it was last read or written."""

    path: Path | None = None
    digests: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def absent(cls, path: PathLike) -> Self:
        """For a file that is yet to be written, and that no one else should create meanwhile."""
        return cls(real_path(path), {real_path(path): _digest("")})

    def read(self, path: PathLike) -> Binning:
        if not exists(path):
            raise Bin2SqlError(
                f"there is no spec at {path}. Run {command('bin2sql fit')}, or give its path."
            )
        text = read_text(path)
        self.path = real_path(path)
        self.digests[self.path] = _digest(text)
        try:
            return read_spec(text, self.path.parent)
        except Bin2SqlError as error:
            raise Bin2SqlError(f"{path}: {error}") from None

    def write(self, binning: Binning, path: PathLike, force: bool = False) -> None:
        final = real_path(path)
        was_json = final == self.path and re.match(r'\s*\{\s*"', binning.text or "")
        write = write_json if was_json or final.suffix.lower() == ".json" else write_spec
        text = write(binning, final.parent)
        if len(text.encode()) > MAX_TEXT_BYTES:
            raise Bin2SqlError(
                f"{path} would be over the limit of {MAX_TEXT_BYTES // 10**6} MB, so it was not "
                "written. Fit fewer features, or raise `min_listed` to list fewer categories."
            )
        write_text(path, text, None if force else lambda: self._require_replaceable(path))
        if final == self.path and binning.text:
            _warn_of_lost_comments(binning.text, text)
        self.path = self.path or final
        self.digests[final] = _digest(text)

    def _require_replaceable(self, path: PathLike) -> None:
        known = self.digests.get(real_path(path))
        if known is None:
            require_ours(path, lambda old: all(key.search(old) for key in _SPEC_KEYS), "a spec")
        elif exists(path) and _digest(read_text(path)) != known:
            raise Bin2SqlError(
                f"{path} changed after it was read, so it was left as it is. "
                "Start again from the new file, or save to another."
            )


def _warn_of_lost_comments(old: str, new: str) -> None:
    """A feature's comments go with it, as when a new scorecard leaves it out."""
    if "#" in old and (lost := Counter(comments_in(old)) - Counter(comments_in(new))):
        quoted = listing(map(repr, lost), len(lost))
        notes.warning(f"Dropped these comments, with the lines that they were about: {quoted}.")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
