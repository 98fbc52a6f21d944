"""A spec from hand-written CASE expressions."""

import os
from collections.abc import Mapping

from bin2sql.api.spec import Spec
from bin2sql.cases.scripts import Language
from bin2sql.messages import notes
from bin2sql.spec.values import ValueType
from bin2sql.workflow.audit import read_script
from bin2sql.workflow.import_sql import import_script


def from_sql(
    text: str | os.PathLike[str], dialect: str, *, types: Mapping[str, ValueType] | None = None
) -> Spec:
    """The spec that does exactly what the CASEs in some SQL do, their faults included.

    `text` is the SQL itself, or the `Path` of a file. Each CASE becomes a feature with the name of
    its alias, and a sum of CASEs becomes the scorecard. All are proved against the SQL. What was
    passed over, and what `audit` finds, is logged. `types` may say which columns hold integers or
    dates, so that there are no bins for the fractions between two ranges.

    >>> spec = from_sql("SELECT CASE WHEN age <= 30 THEN 1 ELSE 2 END AS band FROM t", "hive")
    >>> spec.feature("band").cuts, spec.feature("band").closed
    ((30.0,), 'right')
    """
    lineage = read_script(text, Language.named(dialect), types or {})
    imported = import_script(lineage, None if isinstance(text, str) else os.fspath(text))
    for remark in imported.remarks:
        notes.warning(remark)
    return Spec(imported.spec.features, scorecard=imported.spec.scorecard)
