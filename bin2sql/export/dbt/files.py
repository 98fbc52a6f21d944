"""Every file that a spec adds to a dbt project."""

from collections.abc import Sequence

from bin2sql.errors import Bin2SqlError
from bin2sql.export.dbt.drift import drift_model, drift_test, measures_drift
from bin2sql.export.dbt.macros import feature_macros, runtime_macros, statistics_macros, value_kinds
from bin2sql.export.dbt.models import bins_model, dimension_models, macro_docs, model_docs
from bin2sql.export.dbt.names import SpecNames, dbt_features
from bin2sql.export.dbt.parity import parity_tests
from bin2sql.export.dbt.project import File, Project
from bin2sql.export.dbt.scorecard import DbtCard, card_macros, card_tests
from bin2sql.export.dbt.versions import version_macros
from bin2sql.spec.binning import Binning
from bin2sql.spec.score_columns import TOTAL_KINDS
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.names import quote
from bin2sql.templating import render_dbt

# GitHub and GitLab collapse a file that has these in a review.
_NOT_FOR_REVIEW = "linguist-generated gitlab-generated"


def files(
    spec: Binning,
    project: Project,
    dialects: Sequence[Dialect],
    values: Sequence[str],
    join_tables: bool,
) -> dict[File, str]:
    """Each file's text.

    A macro gives any value that its feature has. `values` are those that must be there, and that
    the macro for all columns gives unless told otherwise.
    """
    _require_generable(spec, dialects, values)
    dialects = sorted(dialects, key=lambda dialect: dialect.name)
    names = SpecNames(spec.name, project.name)
    items = dbt_features(spec, names, dialects, project.words, join_tables)
    card = DbtCard.of(spec, names, items)
    kinds = value_kinds(spec)
    macros = {
        names.shared("runtime"): runtime_macros(names, items.values(), dialects, kinds),
        names.shared("version"): version_macros(spec, names, items),
        names.shared("statistics"): statistics_macros(names, items.values(), dialects),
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
    with_drift = measures_drift(project, names)
    models = {
        names.shared("bins"): bins_model(spec, names, items, dialects),
        names.shared("drift"): drift_model(spec, names, items, dialects, with_drift),
        **dimension_models(items, dialects),
    }
    tests = {
        names.shared("drift_is_small"): drift_test(spec, names, dialects),
        **parity_tests(names, items, dialects),
    }
    if card:
        macros |= card_macros(card, dialects)
        tests |= card_tests(card, dialects)

    by_file = {
        File("macros", names.shared("macros.yml")): macro_docs(spec, names, items.values()),
        File("models", names.shared("models.yml")): model_docs(
            spec, names, items.values(), with_drift
        ),
    }
    for kind, texts in (("macros", macros), ("models", models), ("tests", tests)):
        by_file |= {File(kind, f"{name}.sql"): text for name, text in texts.items()}

    # These only repeat what a reviewer reads in the spec and in the other macros.
    derived = ("macros.yml", "scored.sql", "statistics.sql", "version.sql")
    collapsed = {
        "macros": [names.shared(name) for name in derived],
        "models": [f"{name}.sql" for name in models],
        "tests": ["*parity*.sql"],
    }
    for kind, patterns in collapsed.items():
        lines = [f"{pattern} {_NOT_FOR_REVIEW}\n" for pattern in patterns]
        by_file[File(kind, ".gitattributes")] = "".join(lines)
    return by_file


def _require_generable(spec: Binning, dialects: Sequence[Dialect], values: Sequence[str]) -> None:
    spec.require_features()
    if not dialects:
        raise Bin2SqlError("dbt files need a dialect. Give at least one.")
    for name in spec.plan(["id", *values]).names:
        for dialect in dialects:
            quote(name, dialect)
