"""A logistic regression on a spec's outputs, as points."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.importing.scorecards import Compared, ExactPoints, Original
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import LABEL
from bin2sql.spec.plan import Plan
from bin2sql.spec.records import Label
from bin2sql.spec.scorecard import Scaling
from bin2sql.spec.transform import Array


def log_odds_terms(estimator: Any) -> tuple[float, Array]:
    """The intercept and the coefficients, if they give the log odds of the second class."""
    import pandas as pd

    name = type(estimator).__name__
    if not hasattr(estimator, "coef_"):
        raise Bin2SqlError(f"this {name} is not fitted. Fit it first.")
    if len(classes := getattr(estimator, "classes_", ())) != 2:
        target = f"{len(classes)} classes" if len(classes) else "a continuous target"
        raise Bin2SqlError(
            f"a scorecard needs two classes, and this {name} has {target}. Fit it to two."
        )
    stored = estimator.coef_
    slopes = np.ravel(stored.toarray() if hasattr(stored, "toarray") else stored).astype(float)
    intercept = float(np.ravel(estimator.intercept_)[0])

    # A linear model need not be a logistic one, so try it on two rows.
    rows = np.array([np.zeros(len(slopes)), np.sign(slopes) / max(1, np.abs(slopes).sum())])
    names = getattr(estimator, "feature_names_in_", None)
    expected = 1 / (1 + np.exp(-intercept - rows @ slopes))
    inputs = rows if names is None else pd.DataFrame(rows, columns=names)
    predict = getattr(estimator, "predict_proba", None)
    if not (predict and np.allclose(predict(inputs)[:, 1], expected, atol=1e-6)):
        raise Bin2SqlError(
            f"this {name}'s coefficients are not log odds, as a scorecard's points are. "
            "Use a LogisticRegression."
        )
    return intercept, slopes


def regression_card(
    plan: Plan,
    regression: Any,
    inputs: Callable[[Any], tuple[Any, Any]],
    scaling: Scaling,
    events: tuple[Label | None, Label | None],
) -> Original:
    """Turn a regression that was fitted on a plan's outputs into points for each bin.

    `inputs` gives a table's columns, and the plan's outputs as the regression takes them.
    `events` are the one that the bins were counted for, and the one that the user names.
    """
    intercept, slopes = log_odds_terms(regression)
    slope_of = dict(zip(_input_names(plan, regression), slopes, strict=True))
    classes = regression.classes_.tolist()
    event = _event(classes, *events)
    per_log_odds = -scaling.factor if event == classes[1] else scaling.factor

    features, left_out = [], {}
    for feature, outputs in plan:
        points = dict.fromkeys(feature.rule.keys, 0.0)
        for output in outputs:
            slope = per_log_odds * float(slope_of.get(output.name, 0))
            for bin_id in points:
                points[bin_id] += slope * float(output.by_id[bin_id] or 0)
        if any(points.values()):
            features.append(ExactPoints(feature, points, _rows(feature)))
        else:
            left_out[feature.name] = "the regression gives it no weight"
    if not features:
        raise Bin2SqlError("the regression gives no feature any weight. Fit it with a larger C.")

    def scorer(data: Any) -> Compared:
        columns, values = inputs(data)
        log_odds = regression.decision_function(values)
        return Compared(columns, scaling.offset + per_log_odds * log_odds)

    return Original(
        f"a {type(regression).__name__} with {event} as the event",
        scaling.offset + per_log_odds * intercept,
        features,
        scaling,
        scorer,
        [exact.feature.name for exact in features if _runs_against_rate(exact)],
        left_out,
    )


def _input_names(plan: Plan, regression: Any) -> Sequence[str]:
    """The output that each coefficient is for."""
    if plan.totals or any(output.kind is LABEL or output.may_be_null for output in plan.outputs):
        raise Bin2SqlError(
            "points need a number for each bin. Fit the regression on `woe`, `rate` or `onehot`."
        )
    names = list(getattr(regression, "feature_names_in_", plan.names))
    if others := [name for name in names if name not in plan.names]:
        raise Bin2SqlError(
            f"the regression reads {listing(others)}, which the bins do not give. Fit it on "
            "their output alone."
        )
    if len(names) != regression.n_features_in_:
        raise Bin2SqlError(
            f"the regression reads {regression.n_features_in_} columns, and the bins give "
            f"{len(names)}. Give the bins that it was fitted on."
        )
    return names


def _event(classes: Sequence[Label], counted_for: Label | None, named: Label | None) -> Label:
    """The regression's class that the card is to give the probability of."""
    if counted_for in classes and named not in (None, counted_for):
        raise Bin2SqlError(
            f"the bins have {counted_for!r} as the event, and not {named!r}. Drop `positive`, or "
            "give it to the BinningPipeline."
        )
    event = next((label for label in (named, counted_for) if label is not None), classes[1])
    if event not in classes:
        raise Bin2SqlError(
            f"the event is {event!r}, and the regression's classes are {classes[0]!r} and "
            f"{classes[1]!r}. Name one of those as `positive`."
        )
    return event


def _rows(feature: Feature) -> dict[int, float]:
    bins = feature.counted.bins if feature.counted else ()
    return {item.id: item.weighted_rows for item in bins}


def _runs_against_rate(exact: ExactPoints) -> bool:
    """Whether events get more points than other rows do, on average."""
    counted = exact.feature.counted
    if not counted or counted.target.kind != "binary":
        return False
    events = {item.id: item.events or 0 for item in counted.bins}
    rate = sum(events.values()) / sum(exact.rows.values())
    excess = sum(points * (events[i] - rate * exact.rows[i]) for i, points in exact.points.items())
    return excess / sum(events.values()) > 1e-9
