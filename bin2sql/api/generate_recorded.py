"""Writing or checking several outputs as one step, such as those that a spec records."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bin2sql.api.generate import generated_text
from bin2sql.api.spec import Spec
from bin2sql.disk import (
    portable_path,
    read_start,
    read_text,
    real_path,
    require_other_file,
    require_text_name,
    write_text,
)
from bin2sql.errors import Bin2SqlError
from bin2sql.export.formats import get_format
from bin2sql.export.hand_edits import FileChange, Update, before_merge, carry_out
from bin2sql.export.header import as_file, header_lines, spec_named_in
from bin2sql.messages import notes
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import OutputRecord
from bin2sql.wording import switch


def generate_recorded(*specs: Spec, check: bool = False, force: bool = False) -> list[str]:
    """Write every output that these specs record. If one is refused, none is written.

    Returns the files that were added, changed or removed. With `check` nothing is written, and
    they are the files that would be. A generated file that was edited by hand is an error, unless
    `force` is given.
    """
    require_spec(*specs)
    for spec in specs:
        if not spec.outputs:
            raise Bin2SqlError(
                f"{_called(spec)} records no outputs. Add one with `spec.record_output`."
            )
    outputs = [(spec, output.with_paths(_from_here)) for spec in specs for output in spec.outputs]
    return generate_outputs(outputs, check, force)


def generate_outputs(
    outputs: Sequence[tuple[Spec, OutputRecord]], check: bool, force: bool
) -> list[str]:
    """Write or check each of these outputs of a spec, as `generate_recorded` does."""
    updates, owners = [], dict[Path, str]()
    for spec, output in outputs:
        with _naming(spec, output):
            updates.append(_update(spec, output, force))
        place = real_path(updates[-1].place)
        if place in owners:
            raise Bin2SqlError(
                f"{owners[place]} and {_called(spec)} both have an output at {_from_here(place)}. "
                "Give each output its own path, or in a dbt project give each spec its own `name`."
            )
        owners[place] = _called(spec)
    changed = carry_out(updates, check, force)
    for (spec, output), update in zip(outputs, updates, strict=True):
        if not update.changes:
            is_dbt = output.emit == "dbt"
            subject = f"The dbt files of {_called(spec)} are" if is_dbt else f"{output.to} is"
            notes.info(f"{subject} up to date.")
    return changed


def header_of(output: OutputRecord) -> str | None:
    return None if output.header_file is None else read_text(output.header_file)


def _update(spec: Spec, output: OutputRecord, force: bool) -> Update:
    spec, header = spec.select(output.features), header_of(output)
    if output.emit == "dbt":
        from bin2sql.api.generate_dbt import dbt_update  # loads numpy, which other formats spare

        update = dbt_update(spec, output, header)
        project = Path(str(output.to))
        from_here = [replace(c, name=(project / c.name).as_posix()) for c in update.changes]
        return replace(update, changes=from_here)

    path, comment = str(output.to), get_format(output.emit).comment
    text = as_file(generated_text(spec, output, header), comment, spec.name)
    require_other_file(path, [spec.file.path, output.header_file])
    require_text_name(path)
    old, obstacle = read_start(path).decode("utf-8-sig", "replace"), None
    owner = spec_named_in(before_merge(old), comment)
    if old.strip() and header_lines(before_merge(old), comment) is None:
        obstacle = (
            f"{path} is not an earlier result that bin2sql wrote, or was edited since, and would "
            "be lost. Remove it, or write to another file."
        )
    elif not force and owner not in (None, spec.name):
        obstacle = (
            f"{path} was generated from another spec, named {owner}, whose output would be lost. "
            f"Write to another file, or generate with {switch('--force')} to replace it."
        )

    def write() -> None:
        if text != old:
            write_text(path, text)

    change = FileChange(path, old if old.strip() else None, text)
    return Update([change] if change.is_needed or obstacle else [], write, Path(path), obstacle)


@contextmanager
def _naming(spec: Spec, output: OutputRecord) -> Iterator[None]:
    """If the spec records this output, have an error say so, as the user typed none of it."""
    try:
        yield
    except Bin2SqlError as error:
        if output not in (recorded.with_paths(_from_here) for recorded in spec.outputs):
            raise
        raise Bin2SqlError(f"{_called(spec)}, the output to {output.to}: {error}") from None


def _called(spec: Spec) -> str:
    return _from_here(spec.file.path) if spec.file.path else "the spec"


def _from_here(path: str | Path) -> str:
    """An absolute path as the user would type it."""
    return os.path.expanduser(portable_path(Path(path), real_path(".")))  # noqa: PTH111
