"""Running a check of the Python module: the one that the spec gives, or a saved one."""

import ast
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bin2sql.disk import PathLike, read_text
from bin2sql.errors import Bin2SqlError
from bin2sql.export.header import COMMENTS, header_lines
from bin2sql.export.python import module_text
from bin2sql.messages import progress
from bin2sql.parity.python_module import try_module_probes, try_module_rows
from bin2sql.parity.results import MODULE, CheckResult
from bin2sql.spec.binning import Binning
from bin2sql.wording import command, flag
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows


def run_python_check(
    spec: Binning, chosen: Binning, rows: Rows, path: PathLike | None, value: str | Iterable[str]
) -> CheckResult:
    """Check the module for the `chosen` part of a spec, or the one that is saved at `path`."""
    if isinstance(rows.data, str) and rows.in_engine:
        raise Bin2SqlError(
            f"a Python module cannot run in an engine. Give {flag('--data')} a file."
        )
    result = CheckResult(MODULE, "Python", simulated=False)
    tree = ast.parse(module_text(chosen, value)) if path is None else _saved_module(path)
    values = _values_of(tree)
    plan = chosen.plan(values)
    if path is not None and ast.dump(tree) != ast.dump(ast.parse(module_text(chosen, values))):
        # Probes lie around the spec's own values, so they could miss a test that was added.
        result.problems.append(f"The code in {path} is not what the spec gives. {_regenerate()}")

    module: dict[str, Any] = {"__name__": "bin2sql_module"}
    try:
        exec(compile(tree, str(path or "<the module>"), "exec"), module)
        progress.info("Probing the module")
        try_module_probes(module, plan, result)
        if rows.data is not None:
            with open_rows(replace(rows, engine=None), spec, "new") as opened:
                for batch in opened.source.batches(plan.columns):
                    try_module_rows(module, plan, batch, result)
    except Bin2SqlError:
        raise
    except Exception as error:
        if not result.problems:  # so the code is our own
            raise
        result.problems.append(f"It stopped with {type(error).__name__}: {error}")
    return result


def _saved_module(path: PathLike) -> ast.Module:
    """The code in a file. One that `generate` did not write is refused, and so never run."""
    text = read_text(path)
    if header_lines(text, COMMENTS["python"]) is None:
        raise Bin2SqlError(
            f"{path} is not a module that {command('generate --emit python')} wrote."
        )
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise Bin2SqlError(f"{path} is not valid Python: {error}. {_regenerate()}") from None


def _values_of(tree: ast.Module) -> list[str]:
    """The choices of `--value` that a module says it was generated with."""
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name("VALUES")], value=ast.List(items)):
                return [str(item.value) for item in items if isinstance(item, ast.Constant)]
    raise Bin2SqlError(f"the module has lost its list of VALUES. {_regenerate()}")


def _regenerate() -> str:
    return f"Generate it again with `{flag('--emit', 'python')}`."
