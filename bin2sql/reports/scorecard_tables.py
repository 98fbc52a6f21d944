"""A scorecard as tables and sentences, the same in the terminal, the report and the workbook."""

from itertools import groupby

from bin2sql.reports.formatting import figure, percentage, shown
from bin2sql.reports.table_model import Record
from bin2sql.reports.tables import observed_table
from bin2sql.spec.binning import Binning
from bin2sql.spec.score_columns import BAND, PROBABILITY, SCORE, usual_kinds
from bin2sql.spec.scorecard import Performance, Scorecard

_SAME_GINI = 1e-5  # a spec rounds the figures that it records
_ESTIMATED = "held out, estimated"
# What people read for the samples, whose own names are those in JSON.
SAMPLE_WORDS = {"fitted": "fitted", "held out": "holdout", _ESTIMATED: "cross-validated estimate"}


def card_heading(spec: Binning, card: Scorecard) -> str:
    """What a score means, in words."""
    target = card.target or spec.target
    event = (
        f"that {target.name} is {shown(target.positive)}"
        if target.positive is not None
        else "of the event"
    )
    means = "means" if card.scaling or card.reverse else "is taken to mean"
    chance, change = ("higher", "halve") if card.reverse else ("lower", "double")
    scale = "The card has no scaling, so a score stands for no probability."
    if card.scaling:
        points, odds, pdo = map(figure, card.scaling.numbers.values())
        scale = (
            f"At {points} the odds are {odds} to 1 against, and every {pdo} points {change} them."
        )
    return (
        f"A higher score {means} a {chance} chance {event}. A score is {card.base} plus the points "
        f"of its bins, from {card.lowest} to {card.highest}. {scale}"
    )


def base_rate_text(card: Scorecard) -> str | None:
    """Which event rate a calibrated card's figures assume."""
    if card.base_rate is None:
        return None
    rate = percentage(card.base_rate)
    if card.measured:
        calibrated = f"The card is calibrated to an event rate of {rate}, which its probabilities"
        calibrated += " and predicted rates assume."
    else:
        calibrated = f"The card was calibrated to an event rate of {rate}, but was then edited."
    return (
        f"{calibrated} The rows that it was fitted on have their own rate, so compare that with "
        "the uncalibrated one, from before the calibration."
    )


def null_row(spec: Binning, card: Scorecard) -> Record | None:
    """The score, probability and band of a row whose fields are all NULL. A stale card has none."""
    import pyarrow as pa  # these are slow to import, and a spec with no card does without them

    from bin2sql.counts.columns import ARROW_TYPES
    from bin2sql.sources.frame import FrameSource
    from bin2sql.spec.score_transform import decoded, of_scores, row_scores

    if spec.stale_points:
        return None
    nulls = {name: pa.nulls(1, ARROW_TYPES[kind]) for name, kind in spec.column_types.items()}
    row = FrameSource(pa.table(nulls))
    scores = row_scores(card, {name: row.ids(spec.feature(name)) for name in card.features})
    possible = usual_kinds(card)
    return {
        kind.name: decoded(of_scores(card, kind, scores)).item() if kind in possible else None
        for kind in (SCORE, PROBABILITY, BAND)
    }


def null_row_text(spec: Binning, card: Scorecard) -> str | None:
    if (totals := null_row(spec, card)) is None:
        return None
    text = f"A row with every field NULL scores {totals['score']}"
    if totals["probability"] is not None:
        text += f", for a probability of {percentage(totals['probability'])}"
    if totals["band"] is not None:
        text += f", and is in the band {totals['band']!r}"
    return f"{text}."


def card_table(spec: Binning, card: Scorecard) -> list[Record]:
    """A line for each bin of each of the card's features."""
    records = []
    for name, points in card.features.items():
        feature = spec.features.get(name)
        present = feature if feature and points.fits(feature) else None
        observed = {r["id"]: r for r in observed_table(present)} if present else {}
        total = sum(line.rows or 0 for line in points.bins)
        for line in points.bins:
            counts = observed.get(line.id, {})
            records.append(
                {
                    "feature": name,
                    "id": line.id,
                    "label": counts.get("label", line.label),
                    "share": (line.rows or 0) / total if total else None,
                    "rate": counts.get("rate"),
                    "points": line.points,
                    "reason": line.reason or points.reason,
                    "values": counts.get("values"),
                    "merged": counts.get("merged"),
                }
            )
    return records


def measured_sets(card: Scorecard) -> dict[str, Performance]:
    """Return the card's recorded performance by sample, or nothing if it was edited since."""
    fit = card.measured
    sets = (
        {"fitted": fit.fitted, "held out": fit.held_out, _ESTIMATED: fit.estimated} if fit else {}
    )
    return {name: performance for name, performance in sets.items() if performance}


def performance_table(card: Scorecard) -> list[Record]:
    return [
        {
            "sample": name,
            "rows": figures.rows,
            "auc": figures.auc,
            "gini": figures.gini,
            "ks": figures.ks,
        }
        for name, figures in measured_sets(card).items()
    ]


def band_table(card: Scorecard) -> list[Record]:
    """Each measured sample's bands: their rows, any share of the weight, and their rates."""
    if not (card.bands and card.fit and card.fit.cuts == card.bands.cuts):
        return []
    labels = {item.id: item.label for item in card.bands.bins}
    records: list[Record] = []
    for name, performance in measured_sets(card).items():
        total = sum(band.weight or 0 for band in performance.bands)
        records += [
            {
                "sample": name,
                "band": labels.get(band.id),
                "rows": band.rows,
                "share": (band.weight or 0) / total if total else None,
                "rate": band.rate,
                "predicted_rate": band.predicted if card.scaling else None,
                "uncalibrated_rate": band.uncalibrated,
            }
            for band in performance.bands
        ]
    return records


def left_out_table(spec: Binning, card: Scorecard) -> list[Record]:
    """The features that have no points, and then the columns that are no features."""
    columns = {name: why for name, why in spec.left_out.items() if name != spec.target.name}
    reasons = {**card.fit.left_out, **columns} if card.fit else {}
    return [{"left out": n, "because": why} for n, why in reasons.items() if n not in card.features]


def recounted_ginis(spec: Binning, card: Scorecard) -> tuple[float, float] | None:
    """Return the card's fitted Gini and its Gini on the rows of a later recount, if they differ."""
    from bin2sql.spec.baseline import score_baseline  # which loads numpy, as --help must not

    fit, distribution = card.measured, score_baseline(spec)
    if fit is None or fit.fitted is None or distribution is None or distribution.gini is None:
        return None
    if abs(distribution.gini - fit.fitted.gini) < _SAME_GINI:
        return None
    return fit.fitted.gini, distribution.gini


def recount_text(fitted_gini: float, recounted_gini: float) -> str:
    return (
        "The card's recorded figures are of the rows that its points were fitted on, where its "
        f"Gini is {fitted_gini:z.4f}. On the rows that the spec has since been recounted on, its "
        f"Gini is {recounted_gini:z.4f}."
    )


def card_remarks(spec: Binning, card: Scorecard) -> list[str]:
    remarks = list(card.fit.notes) if card.fit else []
    remarks += filter(None, [base_rate_text(card), null_row_text(spec, card)])
    if not all(map(_is_shown, card_table(spec, card))):
        remarks.append(
            "A bin that had no rows, such as missing, gives 0 points if it is not shown."
        )
    if cause := spec.stale_cause:
        remarks.append(f"The scorecard is stale: {cause}. Run `bin2sql scorecard`.")
    if ginis := recounted_ginis(spec, card):
        remarks.append(recount_text(*ginis))
    if card.fit and card.fit.fitted and not card.measured:
        remarks.append("The points were edited after they were measured, so no figures are shown.")
    elif (sets := measured_sets(card)) and "held out" not in sets:
        caveat = (
            "The estimate allows for the bins' overfit."
            if _ESTIMATED in sets
            else "Fitted rows flatter a card."
        )
        has_holdout = spec.data and spec.data.holdout
        advice = (
            "The holdout was not measured."
            if has_holdout
            else "To test the card, give --holdout 0.3."
        )
        remarks.append(f"{caveat} {advice}")
    return remarks


def card_tables(spec: Binning, card: Scorecard) -> list[list[Record]]:
    """Return those of a card's tables that have any lines, as people read them."""
    lines = list(filter(_is_shown, card_table(spec, card)))
    every_table = (
        _named_once(lines, "feature"),
        left_out_table(spec, card),
        _in_words(performance_table(card)),
        _named_once(_in_words(band_table(card)), "sample"),
    )
    return [table for table in every_table if table]


def _is_shown(line: Record) -> bool:
    """Whether a line is worth showing, which an empty bin that gives no points is not."""
    return bool(line["points"] or line["merged"] or line["share"] != 0)


def _in_words(records: list[Record]) -> list[Record]:
    return [row | {"sample": SAMPLE_WORDS[row["sample"]]} for row in records]


def _named_once(records: list[Record], key: str) -> list[Record]:
    return [
        {**record, key: "" if place else name}
        for name, same in groupby(records, lambda record: record[key])
        for place, record in enumerate(same)
    ]
