"""Reading a spec as git has it, without touching the checkout."""

import os
import subprocess
from pathlib import Path

from bin2sql.disk import PathLike, real_path
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.io.reading import read_spec


class NotInCommit(Bin2SqlError):
    """The commit exists, but has no such file."""


def committed_spec(path: PathLike, ref: str) -> Binning:
    """The spec that a branch, tag or commit has at this path."""
    file = real_path(path)
    folder = next(parent for parent in file.parents if parent.is_dir())  # its own may be gone
    look_up = "rev-parse --verify --quiet --end-of-options"  # as typed
    found = _git(folder, *look_up.split(), f"{ref}^{{tree}}")
    if found.returncode:
        if reason := found.stderr.decode(errors="replace").strip():
            raise Bin2SqlError(f"git cannot read {path} in {ref}: {reason}")
        raise Bin2SqlError(
            f"git knows no branch, tag or commit {ref!r}. In a shallow clone, fetch it first."
        )
    tree, name = found.stdout.decode().strip(), f"./{file.relative_to(folder).as_posix()}"
    # A listing tells a file that is absent from one that a partial clone could not fetch.
    if not _git(folder, "ls-tree", tree, "--", name).stdout:
        raise NotInCommit(f"{ref} has no file {path}. Give the path that the spec had then.")
    blob = _git(folder, "cat-file", "blob", f"{tree}:{name}")
    try:
        if blob.returncode:
            raise Bin2SqlError(blob.stderr.decode(errors="replace").strip())
        return read_spec(blob.stdout.decode("utf-8-sig"), file.parent)
    except (Bin2SqlError, UnicodeDecodeError) as error:
        raise Bin2SqlError(f"{path} in {ref}: {error}") from None


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # A hook may set GIT_DIR, by which git would take the spec's folder for the repository's top.
    settings = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    try:
        command = ["git", "--literal-pathspecs", *arguments]  # as typed
        return subprocess.run(command, cwd=folder, env=settings, capture_output=True, check=False)
    except FileNotFoundError:
        raise Bin2SqlError("git is not installed, or not on the PATH. Install it.") from None
