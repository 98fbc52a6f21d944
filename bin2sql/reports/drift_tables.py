"""A drift check's findings as records and sentences, for the terminal and the report."""

from collections.abc import Iterable, Sequence

from bin2sql.errors import listing
from bin2sql.monitoring.results import Drift, FeatureDrift, GradeDrift, ScoreMove
from bin2sql.reports.formatting import percentage
from bin2sql.reports.table_model import Record
from bin2sql.spec.drift_limits import MIN_ROWS, SCORE

_NAMED = 3  # bins or features in a cell
_LEAST_MOVE = 0.05  # points


def drift_table(drift: Drift) -> list[Record]:
    """A record for each feature and period, and then for the score in each period."""
    results = [*drift.results, *drift.scores]
    has_raised_limit = any((result.limit or 0) > drift.max_psi for result in results)
    has_gini = any(result.gini is not None for result in results)
    return [
        {
            "feature": result.feature,
            "period": result.period,
            "rows": result.rows,
            "psi": result.psi,
            "limit": result.limit if has_raised_limit else None,
            "gini": result.gini,
            "fitted_gini": result.expected_gini if has_gini else None,
            "state": state_text(result),
            "bins_responsible": responsible_text(result),
        }
        for result in results
    ]


def state_text(result: FeatureDrift) -> str:
    """All of a result's alarms, or else its state."""
    if not result.alarms:
        return result.state
    return ", ".join(result.alarms) + ("" if result.watched else " (no points)")


def responsible_text(result: FeatureDrift) -> str | None:
    blamed = result.responsible if result.state in ("watch", "shifted") else []
    causes = [f"{item.label}: {item.expected:.1%} to {item.actual:.1%}" for item in blamed[:_NAMED]]
    if len(blamed) > _NAMED:
        causes.append(f"{len(blamed) - _NAMED} more")
    return "; ".join(causes) or None


def period_table(drift: Drift) -> list[Record]:
    """The outcomes and mean score as fitted and in each period. Empty if there are neither."""
    has_outcomes = any(period.known for period in drift.periods)
    if not (has_outcomes or drift.scores) or not any(period.rows for period in drift.periods):
        return []
    partly_known = has_outcomes and any(period.known < period.rows for period in drift.periods)
    fitted: Record = {"period": "fitted", "rows": None, "with_target": None}
    fitted |= {
        "rate": drift.periods[0].expected_rate if has_outcomes else None,
        "predicted_rate": None,
    }
    records: list[Record] = [
        {
            "period": "new" if period.period is None else period.period,
            "rows": period.rows,
            "with_target": period.known if partly_known else None,
            "rate": period.rate,
            "predicted_rate": period.predicted,
        }
        for period in drift.periods
    ]
    for record, score in zip(records, drift.scores, strict=False):
        fitted["mean_score"] = score.expected_mean
        record |= {"mean_score": score.mean, "points_moved_by": moves_text(score.moves)}
    return [fitted, *records]


def grade_table(drift: Drift) -> list[Record]:
    """Each grade's rate against the predicted one. Of several periods, only those that are off."""
    return [
        {
            "grade": grade.grade,
            "period": grade.period,
            "rows": grade.rows,
            "rate": grade.rate,
            "predicted_rate": grade.predicted,
            "state": grade.state,
        }
        for grade in drift.grades
        if len(drift.periods) == 1 or grade.state in ("watch", "miscalibrated")
    ]


def grades_text(grades: Sequence[GradeDrift]) -> str:
    """A sentence on some miscalibrated grades."""
    names = listing(dict.fromkeys(repr(grade.grade) for grade in grades), 5)
    periods = dict.fromkeys(grade.period for grade in grades if grade.period is not None)
    place = f", in period {listing(periods, 5)}" if periods else ""
    return f"The odds are over twice or under half the predicted ones for grade {names}{place}."


def moves_text(moves: Sequence[ScoreMove]) -> str | None:
    seen = [move for move in moves[:_NAMED] if abs(move.points) >= _LEAST_MOVE]
    return ", ".join(f"{move.feature} {move.points:+.1f}" for move in seen) or None


def verdict(drift: Drift) -> list[str]:
    """What failed, what could not be judged, or that all is well."""
    lines = []
    if drift.shifted:
        lines.append(f"PSI is above {drift.max_psi:g} for {_names(drift.shifted)}.")
    if drift.reversed:
        lines.append(f"The outcomes run against the fitted order of {_names(drift.reversed)}.")
    if drift.weakened:
        lines.append(f"The Gini has lost over a third of its value for {_names(drift.weakened)}.")
    if drift.miscalibrated:
        lines.append(_on_calibration(drift))
    if drift.miscalibrated_grades:
        lines.append(grades_text(drift.miscalibrated_grades))
    elif drift.grades and len(drift.periods) > 1:
        lines.append("No grade is miscalibrated in any period.")
    if excused := [result for result in drift.results if result.alarms and not result.watched]:
        lines.append(
            f"The card gives no points to {_names(excused)}. Such a feature fails the run only if "
            "-f names it."
        )
    if not drift.measured:
        return [*lines, _why_not_measured(drift)]

    results = [*drift.results, *drift.scores]
    unclear = [r for r in results if r.state == "unclear" and (r.psi or 0) > drift.max_psi]
    if unclear:
        lines.append(
            f"So few rows could give a PSI above {drift.max_psi:g} by chance, as for "
            f"{_names(unclear)}."
        )
    unmeasured = [result for result in drift.results if result.state == "not measured"]
    if short := dict.fromkeys(result.period for result in unmeasured if result.rows < MIN_ROWS):
        lines.append(f"Not measured, with under {MIN_ROWS} rows: period {listing(short)}.")
    if weightless := dict.fromkeys(r.period for r in unmeasured if r.period not in short):
        lines.append(f"Not measured, as every row weighs 0: period {listing(weightless)}.")
    if drift.ok and not drift.shifted:
        within = _all_within(drift.max_psi, bool(unmeasured))
        lines.append("No shift was found." if unclear else within)
    return lines


def _on_calibration(drift: Drift) -> str:
    """The miscalibrated period whose rate is furthest from the predicted one, and the others."""
    names = {score.period for score in drift.miscalibrated}
    periods = [period for period in drift.periods if period.period in names]
    worst = max(periods, key=lambda period: abs((period.rate or 0) - (period.predicted or 0)))
    side = "over twice" if (worst.rate or 0) > (worst.predicted or 0) else "under half"
    place = "" if worst.period is None else f" in period {worst.period}"
    sentence = (
        f"The odds are {side} those that the score predicts{place}: the rate is "
        f"{percentage(worst.rate or 0)} against {percentage(worst.predicted or 0)}."
    )
    if others := [period.period for period in periods if period is not worst]:
        sentence += f" It is also miscalibrated in period {listing(others, 5)}."
    return sentence


def _all_within(max_psi: float, some_unmeasured: bool) -> str:
    where = " in the others" if some_unmeasured else ""
    return f"PSI is above {max_psi:g} for no feature{where}."


def _why_not_measured(drift: Drift) -> str:
    rows = max(result.rows for result in drift.results)
    if not rows:
        return "Nothing was measured, as the data has no rows."
    if len(drift.periods) > 1:
        return f"Nothing was measured, as no period has {MIN_ROWS} rows. Use longer periods."
    return f"Nothing was measured, as that takes {MIN_ROWS} rows and the data has {rows}."


def _names(results: Iterable[FeatureDrift]) -> str:
    names = dict.fromkeys(result.feature for result in results)
    *others, last = ("the score" if name == SCORE else repr(name) for name in names)
    return f"{', '.join(others)} and {last}" if others else last
