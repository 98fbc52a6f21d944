"""Every file that a spec adds to a dbt project."""

from collections.abc import Sequence

from bin2sql.errors import Bin2SqlError
from bin2sql.export.dbt.drift import drift_model, drift_test
from bin2sql.export.dbt.macros import feature_macros, runtime_macros
from bin2sql.export.dbt.models import bins_model, dimension_models, docs_yaml
from bin2sql.export.dbt.names import SpecNames, dbt_features
from bin2sql.export.dbt.parity import parity_tests
from bin2sql.export.dbt.project import File, Project
from bin2sql.export.dbt.scorecard import DbtCard, card_macros, card_tests
from bin2sql.export.dbt.versions import version_macros
from bin2sql.spec.binning import Binning
from bin2sql.spec.outputs import stored_kinds
from bin2sql.spec.score_columns import TOTAL_KINDS
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.names import quote
from bin2sql.templating import render_dbt

# GitHub and GitLab then fold the probes away in a review.
_NOT_FOR_REVIEW = "*parity*.sql linguist-generated gitlab-generated\n"


def files(
    spec: Binning, project: Project, dialects: Sequence[Dialect], values: Sequence[str]
) -> dict[File, str]:
    """Each file's text.

    A macro gives any value that its feature has. `values` are those that must be there, and that
    the macro for all columns gives unless told otherwise.
    """
    _require_generable(spec, dialects, values)
    dialects = sorted(dialects, key=lambda dialect: dialect.name)
    names = SpecNames(spec.name, project.name)
    items = dbt_features(spec, names, dialects, project.words)
    card = DbtCard.of(spec, names, items)
    kinds = stored_kinds(spec.features.values())
    macros = {
        names.shared("runtime"): runtime_macros(names, dialects, kinds),
        names.shared("version"): version_macros(spec, names, items),
        names.shared("columns"): render_dbt(
            "columns.sql.jinja",
            names=names,
            items=items.values(),
            values=list(values),
            has_values=any(feature.written_values for feature in spec.features.values()),
            totals=list(TOTAL_KINDS) if card else [],
        ),
        **{item.macro: feature_macros(item, dialects, kinds) for item in items.values()},
    }
    models = {
        names.shared("bins"): bins_model(spec, names, dialects),
        names.shared("drift"): drift_model(spec, names, items, dialects),
        **dimension_models(items, dialects),
    }
    tests = {
        names.shared("drift_is_small"): drift_test(spec, names, dialects),
        **parity_tests(names, items, dialects),
    }
    if card:
        macros[names.shared("score")] = card_macros(card, dialects)
        tests |= card_tests(card, dialects)

    by_file = {File("tests", ".gitattributes"): _NOT_FOR_REVIEW}
    for kind in ("macros", "models"):
        docs = docs_yaml(kind, names, list(items.values()), spec.scorecard)
        by_file[File(kind, f"{names.shared(kind)}.yml")] = docs
    for kind, texts in (("macros", macros), ("models", models), ("tests", tests)):
        by_file |= {File(kind, f"{name}.sql"): text for name, text in texts.items()}
    return by_file


def _require_generable(spec: Binning, dialects: Sequence[Dialect], values: Sequence[str]) -> None:
    spec.require_features()
    if not dialects:
        raise Bin2SqlError("dbt files need a dialect. Give at least one.")
    for name in spec.plan(["id", *values]).names:
        for dialect in dialects:
            quote(name, dialect)
