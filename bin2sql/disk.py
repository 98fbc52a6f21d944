"""Reading text files, and writing files whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bin2sql.errors import Bin2SqlError

PathLike = str | os.PathLike[str]
DATABASE_SUFFIXES = (".duckdb", ".ddb", ".sqlite", ".sqlite3", ".db")
DBT_PROJECT_FILE = "dbt_project.yml"
MAX_TEXT_BYTES = 200_000_000
_URL = re.compile(r"\w\w:/")  # one letter would be a drive


def read_text(path: PathLike) -> str:
    """A UTF-8 file's text, with or without a byte-order mark."""
    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise Bin2SqlError(f"{path} is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
        return Path(path).read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Bin2SqlError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Bin2SqlError(f"cannot read {path}: {error.strerror}.") from None


def exists(path: PathLike) -> bool:
    """Unlike pathlib's, this takes any text, such as a long query."""
    return os.path.exists(path)  # noqa: PTH110


def real_path(path: PathLike) -> Path:
    """The one absolute name of a file, whatever links lead to it."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def absolute_path(path: PathLike) -> Path:
    """`real_path`, except that a link keeps its own name, as it may later lead elsewhere."""
    folder, name = os.path.split(os.path.normpath(os.path.expanduser(path)))  # noqa: PTH111
    return real_path(folder) / name if name.strip(".") else real_path(path)


def portable_path(path: Path, folder: Path) -> str:
    """How a file in `folder` names `path`, so that it serves in any checkout and names no user."""
    home = real_path("~")
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    related = path.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(path, folder) if related else path).as_posix()


def require_other_file(output: PathLike, inputs: Iterable[object]) -> None:
    """Refuse to write over a file that is being read."""
    paths = [path for path in inputs if isinstance(path, str | os.PathLike) and exists(path)]
    if exists(output) and any(map(Path(output).samefile, paths)):
        raise Bin2SqlError(f"{output} is an input, and would be lost. Write to another file.")


def require_text_name(output: PathLike) -> None:
    """Refuse to write text under a name that promises a table."""
    if Path(output).suffix.lower() in (*DATABASE_SUFFIXES, ".parquet", ".xlsx", ".csv"):
        raise Bin2SqlError(f"{output} names a data file, but this result is text. Name another.")


def read_start(path: PathLike) -> bytes:
    """As much of a file as a text file may hold, or nothing if there is no such file."""
    file_path = real_path(path)
    if not exists(file_path) or not file_path.is_file():
        return b""
    try:
        with file_path.open("rb") as file:
            return file.read(MAX_TEXT_BYTES)
    except OSError as error:
        raise Bin2SqlError(f"cannot read {path}: {error.strerror}.") from None


def require_ours(path: PathLike, is_ours: Callable[[bytes], object], what: str) -> None:
    """Refuse to replace a file unless it is empty, or its bytes show that bin2sql wrote it."""
    content = read_start(path)
    if content.strip() and not is_ours(content):
        raise Bin2SqlError(
            f"{path} is not {what} that bin2sql wrote, or was edited since, and would be lost. "
            "Remove it, or write to another file."
        )


@contextmanager
def replacing(path: PathLike, last_check: Callable[[], None] | None = None) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block succeeds.

    No other process of ours can replace the file between `last_check` and the replacement.
    """
    if _URL.search(os.fspath(path)):
        raise Bin2SqlError(f"cannot write {path}: it is a URL. Give a file name.")
    final = real_path(path)
    if os.path.lexists(final) and not final.is_file():
        raise Bin2SqlError(f"cannot write {path}: it is not a regular file. Give a file name.")
    scratch = final.with_name(f".{os.urandom(4).hex()}.{final.name[-50:]}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if final.exists():
                shutil.copymode(final, scratch)
            with ExitStack() as stack:
                if last_check:
                    stack.enter_context(_locked(final.parent))
                    last_check()
                scratch.replace(final)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise Bin2SqlError(f"cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that is gone after the block, even one that Ctrl-C cuts short.

    `TemporaryDirectory` makes its folder before it arranges the removal, and an interrupt between
    the two leaves it behind.
    """
    folder = Path(tempfile.gettempdir(), f"bin2sql-{os.urandom(16).hex()}")
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold a folder's advisory lock, where the system has one. It leaves no file behind."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):  # Windows, and some network file systems
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def write_text(path: PathLike, text: str, last_check: Callable[[], None] | None = None) -> None:
    """Write UTF-8 text atomically, with its line ends as they are."""
    with replacing(path, last_check) as scratch:
        scratch.write_bytes(text.encode())
