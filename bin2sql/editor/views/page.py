"""All that the page shows, as JSON. It works out no figure of its own."""

from functools import lru_cache
from math import isclose

import numpy as np

from bin2sql.editor.categories import categories_of
from bin2sql.editor.methods import method_forms
from bin2sql.editor.session import Session
from bin2sql.editor.versions import Version
from bin2sql.editor.views.card import card_summary
from bin2sql.editor.views.chart import groups_chart, intervals_chart
from bin2sql.editor.views.display import Display, Json, measure, name_of
from bin2sql.editor.views.tables import bins_table, categories_table, combinations_table
from bin2sql.errors import Bin2SqlError
from bin2sql.reports.cautions import cautions
from bin2sql.reports.tables import input_text
from bin2sql.spec.constraints import broken_limits, trend_fault
from bin2sql.spec.feature import Feature
from bin2sql.spec.plan import Plan
from bin2sql.spec.records import FitRecord
from bin2sql.sql import select as statements
from bin2sql.sql.dialects.registry import DIALECTS, get_dialect
from bin2sql.workflow.exclusions import why_ruled_out

_MEASURES = {"binary": "IV", "multiclass": "AUC", "continuous": "R²"}
_MOST_SQL = 20_000  # characters
_TRENDS = ("ascending", "descending", "peak", "valley")
_THIN = "A thin bin's rate is shrunk toward the overall rate, and its WoE follows the shrunk one"


def overview(session: Session) -> Json:
    """Describe the spec as a whole, without counting any rows."""
    target, features = session.cache.target, session.features
    strengths = {name: _strength(session, name) for name in features}
    floor = 0.5 if target.kind == "multiclass" else 0.0
    strongest = max((figure - floor for figure in strengths.values() if figure), default=0)
    uncounted = any(feature.counted is None for feature in session.saved.features.values())
    changed = {*session.edited, *(choice.feature for choice in session.choices)}
    card = session.cards.shown(session.draft).spec.scorecard
    return {
        "file": session.path.name,
        "about": f"{target} · {session.cache.record}",
        "classes": list(map(name_of, target.classes)),
        "measure": _MEASURES.get(target.kind),
        "dialects": sorted(DIALECTS),
        "revision": session.revision,
        "unsaved": session.has_unsaved_work,
        "changed": [name or "the scorecard" for name in ("", *features) if name in changed],
        "canSave": bool(changed or uncounted or session.draft),
        "undo": session.done[-1].words if session.done else None,
        "redo": session.undone[-1].words if session.undone else None,
        "card": card_summary(session),
        "features": [
            {
                "name": name,
                "edited": name in changed,
                "inCard": card is not None and name in card.features,
                "strength": "" if figure is None else f"{figure:z.3f}",
                "bar": round(max((figure or 0) - floor, 0) / strongest, 6) if strongest > 0 else 0,
            }
            for name, figure in strengths.items()
        ],
        "leftOut": [
            _left_out(session, name) for name in session.cache.columns if name not in features
        ],
    }


def _left_out(session: Session, column: str) -> Json:
    """Say why a column is no feature, and whether it may become one."""
    ruled_out = why_ruled_out(session.saved, column)
    why = ruled_out or session.saved.left_out.get(column, "the fit was not asked for it")
    return {"name": column, "why": why, "canAdd": not ruled_out}


def _strength(session: Session, name: str) -> float | None:
    """A feature's chief figure, which is the file's until the feature has been opened."""
    if version := session.known(name):
        return next(iter(version.measures.values()), None)
    statistics = session.saved.features[name].counted
    if statistics is None:
        return None
    if statistics.iv is not None:
        return statistics.iv
    return statistics.strength.in_sample if statistics.strength else None


def feature_page(current: Version, saved: Version, display: Display) -> Json:
    """A feature as it stands, beside its saved version. They are one object if it is unedited."""
    feature = current.feature
    unsearched = Display(display.target, display.dialect, of_class=display.of_class)
    page = {
        "name": feature.name,
        "about": _about(feature),
        "note": feature.note or "",
        "dialect": get_dialect(display.dialect).name,
        "measures": _measures(current, saved),
        "approximate": _approximation(current),
        "current": _side(current, unsearched),
        "saved": None if saved is current else _side(saved, unsearched),
        "methods": method_forms(current),
    }
    if feature.cross:
        return page | {"shape": "cross", "grid": combinations_table(current, saved, display)}
    if feature.cuts is not None:
        return page | {
            "shape": "intervals",
            "closed": feature.closed,
            "chart": intervals_chart(current, saved, display),
        }
    categories = categories_of(current)
    return page | {
        "shape": "groups",
        "chart": groups_chart(current, saved, categories, display),
        "categories": categories_table(current, saved, categories, display),
    }


def file_remark(session: Session, name: str) -> str | None:
    """Return a warning if the file's statistics are not those that the page shows."""
    if name not in session.saved.features:
        return "This column is not in the file yet. Saving adds it."
    saved = session.as_saved(name)
    in_file, here = session.saved.features[name].counted, saved.statistics
    if in_file is None:
        return "The file has no statistics for these bins. Saving counts them."
    pairs = list(zip(in_file.bins, here.bins, strict=True))
    same_rows = all(abs(one.rows - other.rows) <= saved.doubtful_rows for one, other in pairs)
    same_rates = all(isclose(one.rate or 0, other.rate or 0, abs_tol=1e-9) for one, other in pairs)
    if same_rows and (same_rates or saved.doubtful_rows):
        return None
    return (
        f"The file's statistics are of other rows ({in_file.rows:,} of them). All that you see "
        f"is counted on these {here.rows:,}, and a feature that you change is saved so."
    )


def _about(feature: Feature) -> str:
    origin = "written by hand"
    if feature.fit:
        origin = f"fitted by {feature.fit.method}"
        if feature.by_hand:
            origin += ", then edited"
    read = "" if feature.input == feature.name else input_text(feature)
    kind = "timestamptz, in UTC" if feature.type == "timestamptz" else feature.type
    return " · ".join(filter(None, (kind, read, origin)))


def _measures(current: Version, saved: Version) -> list[Json]:
    now = {**current.measures, "bins": current.feature.size}
    before = {**saved.measures, "bins": saved.feature.size}
    return [measure(name, figure, before[name]) for name, figure in now.items()]


def _approximation(version: Version) -> str | None:
    if not (rows := version.doubtful_rows):
        return None
    return (
        f"Approximate: this feature was counted in narrow ranges, so up to {rows:,} of its "
        f"{version.statistics.rows:,} rows may belong in another bin. Saving counts it exactly."
    )


@lru_cache(maxsize=4)  # the saved version is shown with every change
def _side(version: Version, display: Display) -> Json:
    feature = version.feature
    fit_notes = feature.fit.notes if feature.fit and not feature.by_hand else ()
    has_thin_bins = version.shrunk and not np.array_equal(*version.shrunk)
    trend = _trend(feature)
    is_bent = trend == "uneven" or (trend is not None and trend_fault(feature) is not None)
    return {
        "table": bins_table(version, display),
        "trend": trend,
        "againstTrend": _against_trend(version) if is_bent else [],
        "broken": broken_limits(feature),
        "cautions": cautions(feature),
        "notes": [*fit_notes, *([_THIN] if has_thin_bins else [])],
        "isShrunk": version.has_shrunk_categories,
        "sql": _sql(feature, display.dialect),
    }


def _trend(feature: Feature) -> str | None:
    """How the rate runs over intervals, whether or not a limit holds it to that."""
    kind = feature.require_counted("rates").target.kind
    if feature.cuts is None or kind not in ("binary", "continuous"):
        return None
    held_to = {trend: feature.with_fit(FitRecord("", {"trend": trend})) for trend in _TRENDS}
    met = [trend for trend in _TRENDS if trend_fault(held_to[trend]) is None]
    if len(met) == len(_TRENDS):
        return "flat"
    return met[0] if met else "uneven"


def _against_trend(version: Version) -> list[int]:
    """The intervals whose rate moves the wrong way from the one before.

    The right way is that of the recorded trend, or else that of a line through the rates.
    """
    feature = version.feature
    filled = [item for item in version.statistics.bins[: feature.size] if item.rows]
    ids, rates, weights = np.array([(b.id, b.rate, b.weighted_rows) for b in filled]).T
    slope = np.cov(ids, rates, aweights=weights, bias=True)[0, 1]
    recorded = feature.fit.parameters.get("trend") if feature.fit else None
    rises = recorded == "ascending" or (recorded != "descending" and slope > 0)
    changes = np.diff(rates) if rises else -np.diff(rates)
    return [int(bin_id) for bin_id in ids[1:][changes < 0]]


def _sql(feature: Feature, dialect: str) -> str:
    """Return the CASE for a feature's ids, labels and values, or a comment on why there is none."""
    known = get_dialect(dialect)
    written = {"label": feature.written_labels, "value": feature.written_values}
    values = ["id", *(kind for kind, by_id in written.items() if by_id)]
    try:
        sql = statements.columns(Plan.of([feature], values), known).rstrip()
    except Bin2SqlError as error:
        return f"-- {error}"
    if len(sql) <= _MOST_SQL:
        return sql
    return f"{sql[:_MOST_SQL]}\n-- Cut short. `bin2sql generate` gives all of it."
