"""The card as it now stands beside the saved one: in brief, for one feature, and in full."""

from dataclasses import replace

from bin2sql.diffs.cards import CardChanges
from bin2sql.editor.cards import Outcome
from bin2sql.editor.draft import NEW_CARD, Choice, lost_reasons, with_reasons, with_versions
from bin2sql.editor.session import Session
from bin2sql.editor.views.display import Json, measure
from bin2sql.reports.axis import Axis
from bin2sql.reports.cutoff_tables import rows_text
from bin2sql.reports.doubts import card_doubts
from bin2sql.reports.formatting import cell
from bin2sql.reports.scorecard_tables import (
    SAMPLE_WORDS,
    band_table,
    card_heading,
    card_table,
    measured_sets,
)
from bin2sql.reports.table_model import Marked, Record, table_of
from bin2sql.scorecards.cutoffs import nearest
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, FeaturePoints
from bin2sql.spec.scorecard import Scorecard, bin_contents

_CURVE_STEPS = 20  # of the share that is accepted


def card_summary(session: Session) -> Json | None:
    """What every page shows of the card, or None if the spec can have none."""
    cards, draft, saved = session.cards, session.draft, session.saved.scorecard
    if saved is None and session.cache.target.kind != "binary":
        return None
    card, outcome = cards.shown(draft).spec.scorecard, cards.outcomes.get(draft)
    is_done = outcome is not None and outcome.error is None
    return {
        "exists": card is not None,
        "follows": session.can_refit,
        "isNew": NEW_CARD in session.choices,
        "isBusy": bool(cards.waiting),
        "isBehind": draft is not None and not is_done,
        "canFit": bool(card or draft) and not (is_done or cards.waiting),
        "problem": _problem(session, outcome),
        "ginis": _ginis(card, saved) if card else [],
        "changes": _changes(card, saved) if card and saved else [],
    }


def _problem(session: Session, outcome: Outcome | None) -> str | None:
    if outcome and outcome.error:
        verb = "fitted" if session.draft else "measured"
        return f"The card cannot be {verb}: {outcome.error} Your changes are still here."
    if session.can_refit or session.saved.scorecard is None:
        return None
    if cause := with_versions(session.saved, session.edited.values()).stale_cause:
        return (
            f"The card is stale, as {cause}. Its points were written, edited or imported, so they "
            "are replaced only if you fit a new card."
        )
    return None


def _ginis(card: Scorecard, saved: Scorecard | None) -> list[Json]:
    """The Gini of each sample, the fairest test first. One of other rows is no yardstick."""
    saved_sets = measured_sets(saved) if saved else {}
    ginis = []
    for sample, figures in reversed(measured_sets(card).items()):
        before = saved_sets.get(sample)
        name = f"{SAMPLE_WORDS[sample].removesuffix(' estimate')} Gini"
        saved_gini = before.gini if before and before.rows == figures.rows else None
        ginis.append(measure(name, figures.gini, saved_gini))
    return ginis


def _changes(card: Scorecard, saved: Scorecard) -> list[str]:
    """The features that came and went, and the largest move of points."""
    changes = CardChanges.between(saved, card)
    if changes.same_points:
        return []
    brief = replace(changes, old_base=card.base, moves=changes.moves[:2], ginis=())
    return [line.replace(" -> ", " → ") for line in brief.sentences()]


def feature_in_card(session: Session, name: str) -> Json:
    """A feature's place in the card, and its points now and as saved."""
    spec = session.cards.shown(session.draft).spec
    feature, saved = session.features.get(name), session.saved.features.get(name)
    points = spec.scorecard.features.get(name) if spec.scorecard else None
    fit = spec.scorecard.fit if spec.scorecard else None
    saved_points = saved.points if saved else None
    return {
        "name": name,
        "place": session.chosen(Choice("place", name)) if feature and session.can_refit else None,
        "isPair": feature is not None and feature.is_pair,
        "why": fit.left_out.get(name) if fit else None,
        "range": _range(points),
        "savedRange": _range(saved_points),
        "points": _by_id(points, feature),
        "savedPoints": _by_id(saved_points, saved),
    }


def _by_id(points: FeaturePoints | None, feature: Feature | None) -> dict[int, int] | None:
    return points.by_id if points and feature and points.fits(feature) else None


def _range(points: FeaturePoints | None) -> str:
    return f"{min(points.by_id.values())} to {max(points.by_id.values())}" if points else ""


def card_page(session: Session) -> Json | None:
    """The whole card, or None if there is none yet."""
    shown, saved = session.cards.shown(session.draft), session.saved
    spec = with_reasons(shown.spec, session.choices)
    if (card := spec.scorecard) is None:
        return None
    old = saved.scorecard
    before = session.cards.outcomes.get(None) if shown.spec is not saved else None
    lines, saved_lines = _lines(spec), _lines(saved)
    # The saved card's features come first, so that no line moves when one comes or goes.
    names = dict.fromkeys([*(old or card).features, *session.features, *card.features])
    features = [
        {
            **feature_in_card(session, name),
            "reason": card.features[name].reason or "" if name in card.features else None,
            "bins": _beside(lines.get(name, []), saved_lines.get(name, [])),
        }
        for name in names
    ]
    sample = "held out" if "held out" in measured_sets(card) else "fitted"
    fit_notes = card.fit.notes if card.fit else ()
    return {
        "about": card_heading(spec, card),
        "sizes": [
            measure("features", len(card.features), len(old.features) if old else None),
            measure("base", card.base, old.base if old else None),
        ],
        "features": features,
        "sample": SAMPLE_WORDS[sample],
        "bands": _bands(card, sample),
        "savedBands": _bands(old, sample) if old and shown.spec is not saved else None,
        "curve": _curve(shown, before),
        "cautions": [
            *shown.notes,
            *lost_reasons(spec, session.choices),
            *card_doubts(spec, card),
            *fit_notes,
        ],
    }


def _lines(spec: Binning) -> dict[str, list[Json]]:
    """The lines of each of a card's features. A stale one's bins hold nothing that is known."""
    if spec.scorecard is None:
        return {}
    current = spec.scorecard.features.keys() - spec.stale_points
    contents = {name: bin_contents(spec.features[name]) for name in current}
    lines: dict[str, list[Json]] = {}
    for record in card_table(spec, spec.scorecard):
        name, bin_id = record["feature"], record["id"]
        points = spec.scorecard.features[name]
        lines.setdefault(name, []).append(
            {
                "holds": contents[name][bin_id] if name in contents else None,
                "label": cell("values", record["values"]) or record["label"],
                "share": cell("share", record["share"]),
                "rate": cell("rate", record["rate"]),
                "points": record["points"],
                "reason": next(line.reason for line in points.bins if line.id == bin_id) or "",
            }
        )
    return lines


def _beside(lines: list[Json], saved_lines: list[Json]) -> list[Json]:
    """Each line with the saved points of its bin, and then the saved bins that are gone."""
    if lines == saved_lines:
        return [{**line, "saved": line["points"]} for line in lines]
    saved = {line["holds"]: line["points"] for line in saved_lines if line["holds"]}
    staying = {line["holds"] for line in lines}
    gone = [line for line in saved_lines if line["holds"] not in staying]
    return [
        *({**line, "saved": saved.get(line["holds"])} for line in lines),
        *({**line, "holds": None, "points": None, "saved": line["points"]} for line in gone),
    ]


def _bands(card: Scorecard, sample: str) -> Json | None:
    records: list[Record] = [
        {
            **{key: row[key] for key in ("band", "rows", "rate")},
            "predicted": Marked(row["predicted_rate"], like="rate"),
        }
        for row in band_table(card)
        if row["sample"] == sample
    ]
    table = table_of(records)
    return {"columns": table.headings, "lines": table.texts} if table.rows else None


def _curve(shown: Outcome, before: Outcome | None) -> Json | None:
    """The event rate among the accepted rows, against the share that is accepted."""
    now, saved = shown.cutoffs, before.cutoffs if before else None
    if now is None or now.rate is None:
        return None
    if saved and saved.sample != now.sample:
        saved = None
    shares = [step / _CURVE_STEPS for step in range(1, _CURVE_STEPS + 1)]
    curves = [[nearest(x.cutoffs, share) for share in shares] for x in (now, saved) if x]
    rates = [cutoff.rate or 0 for curve in curves for cutoff in curve]
    axis = Axis.covering([0, *rates], 0, 100)
    points = [
        [
            {
                "x": round(100 * cutoff.accepted, 1),
                "y": axis.position(cutoff.rate or 0),
                "figures": [
                    cutoff.cutoff,
                    cell("share", cutoff.accepted),
                    cell("rate", cutoff.rate),
                    cell("share", cutoff.events_avoided),
                ],
            }
            for cutoff in curve
        ]
        for curve in curves
    ]
    return {
        "about": rows_text(now, shown.spec.require_scorecard()),
        "ticks": [{"y": y, "text": text} for y, text in axis.marks(percent=True)],
        "now": points[0],
        "saved": points[1] if saved else None,
    }
