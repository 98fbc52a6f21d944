"""An optbinning `Scorecard`, read without importing the library.

Its table, its `score` and its `predict_proba` do not always agree. We follow `score`.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.importing.binners import optbinning_features, special_sets
from bin2sql.importing.regressions import log_odds_terms
from bin2sql.importing.scorecards import Compared, ExactPoints, Original
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import MISSING, UNSEEN, special_id
from bin2sql.spec.scorecard import Scaling
from bin2sql.spec.transform import Array

_DECIMALS = 8  # of a scaling that is worked out


class _Line(NamedTuple):
    """The original's score is `offset` plus `slope` times the log odds of its second class."""

    offset: float
    slope: float


class _Variable(NamedTuple):
    """A variable's part of the table: its regular bins, its special ones, and then missing."""

    feature: Feature
    binning: Any
    table: Any
    overrides: Mapping[str, Any]  # its `binning_transform_params`


def is_scorecard(model: Any) -> bool:
    return hasattr(model, "binning_process") and hasattr(model, "scaling_method")


def optbinning_card(model: Any, wanted: Mapping[str, float]) -> Original:
    """The card on its own scale, unless it has none or `wanted` has any part of another."""
    if not hasattr(getattr(model, "estimator_", None), "coef_"):
        raise Bin2SqlError("this Scorecard is not fitted. Fit it first.")
    intercept, _ = log_odds_terms(model.estimator_)
    variables = _variables(model)
    line, remarks = _score_line(model, variables, intercept), []

    if model.scaling_method and not wanted:
        scaling, stretch, shift = _own_scaling(model, line), 1.0, 0.0
    else:
        scaling = Scaling(**wanted, reverse=False)
        stretch = -scaling.factor / line.slope
        shift = scaling.offset - stretch * line.offset
        remarks.append(
            f"The original's scores were rescaled, as {shift:.6f} {stretch:+.6f} * score. "
            "Differences are on the new scale."
        )
    if grouped := [variable.feature.name for variable in variables if _unseen_is_missing(variable)]:
        remarks.append(
            f"Unseen categories of {listing(grouped)} get the points of missing values, as in "
            "the original's `score`."
        )
    if misread := [variable.feature.name for variable in variables if _misread_metrics(variable)]:
        remarks.append(
            f"The original's `score` takes a whole-number metric of {listing(misread)} for a "
            "bin's place, unlike its table and `predict_proba`. This card follows `score`."
        )

    def scorer(data: Any) -> Compared:
        names = list(model.binning_process_.variable_names)
        if not hasattr(data, "iloc") or not set(names) <= set(data.columns) or not len(data):
            raise Bin2SqlError(f"`data` must be a pandas DataFrame with rows of {listing(names)}.")
        return Compared(data, shift + stretch * model.score(data))

    names = [variable.feature.name for variable in variables]
    dropped = [
        name for name in map(str, model.binning_process_.variable_names) if name not in names
    ]
    return Original(
        "an optbinning Scorecard",
        shift + stretch * float(model.intercept_),
        [_exact_points(variable, stretch) for variable in variables],
        scaling,
        scorer,
        [variable.feature.name for variable in variables if _has_wrong_sign(variable)],
        dict.fromkeys(dropped, "the original's selection dropped it"),
        remarks,
    )


def _variables(model: Any) -> list[_Variable]:
    process, table, variables = model.binning_process_, model.table("detailed"), []
    for feature in optbinning_features(process, None):
        name = feature.name
        binning = process.get_binned_variable(name)
        overrides = (process.binning_transform_params or {}).get(name, {})
        if "metric" in overrides or not isinstance(binning.cat_unknown, int | None):
            setting = "`metric` of its own" if "metric" in overrides else "fractional `cat_unknown`"
            raise Bin2SqlError(
                f"{name} has a {setting}, with which the original cannot score. Fit it without."
            )
        # Missing values have their own line, even if `user_splits` puts them in a group.
        unmerged = replace(feature, merge={})
        variables.append(_Variable(unmerged, binning, table[table["Variable"] == name], overrides))
    return variables


def _special_lines(variable: _Variable) -> range:
    codes, missing = variable.binning.special_codes, len(variable.table) - 1
    return range(missing - (len(codes) if isinstance(codes, Mapping) else 1), missing)


def _table_lines(variable: _Variable) -> dict[int, int]:
    """Where each of our bins is in the table. Unseen categories are nowhere."""
    feature, special = variable.feature, _special_lines(variable)
    if feature.size != special.start:
        raise Bin2SqlError(f"{feature.name} has a bin that no value can be in. Fit it without.")
    lines = {bin_id: bin_id for bin_id in range(feature.size)} | {MISSING: special.stop}
    theirs = special_sets(variable.binning.special_codes)
    for position, codes in enumerate(feature.special):
        place = next(place for place, listed in enumerate(theirs) if codes[0] in listed)
        lines[special_id(position)] = special[place]
    return lines


def _misread_metrics(variable: _Variable) -> dict[int, int]:
    """The bins for which `score` looks up another line than their own, and that line."""
    special_ids = map(special_id, range(len(variable.feature.special)))
    metrics = dict.fromkeys(special_ids, variable.overrides.get("metric_special"))
    metrics[MISSING] = variable.overrides.get("metric_missing")
    return {bin_id: metric for bin_id, metric in metrics.items() if isinstance(metric, int)}


def _unseen_is_missing(variable: _Variable) -> bool:
    return variable.feature.groups is not None and variable.binning.cat_unknown is None


def _exact_points(variable: _Variable, stretch: float) -> ExactPoints:
    points, counts = variable.table["Points"].tolist(), variable.table["Count"].tolist()
    lines = _table_lines(variable)
    scored = lines | _misread_metrics(variable)
    if variable.feature.groups is not None:
        scored[UNSEEN] = -1 if _unseen_is_missing(variable) else variable.binning.cat_unknown
    if not all(-len(points) <= line < len(points) for line in scored.values()):
        raise Bin2SqlError(
            f"{variable.feature.name} has a `cat_unknown` or a metric with which the original "
            "cannot score. Fit it without."
        )
    return ExactPoints(
        variable.feature,
        {bin_id: stretch * points[line] for bin_id, line in scored.items()},
        {bin_id: counts[lines[bin_id]] if bin_id in lines else 0 for bin_id in scored},
    )


def _has_wrong_sign(variable: _Variable) -> bool:
    """WoE falls as the rate rises, so a sound coefficient is below 0. One bin has no direction."""
    return bool(
        variable.table["Coefficient"].iloc[0] > 0 and variable.table["WoE"].abs().max() > 1e-9
    )


def _log_odds(model: Any, variable: _Variable) -> Array:
    """What each line of the table adds to the log odds."""
    woe = variable.table["WoE"].to_numpy(float, copy=True)
    for key, lines in (
        ("metric_special", list(_special_lines(variable))),
        ("metric_missing", [-1]),
    ):
        metric = variable.overrides.get(key, getattr(model, f"_{key}"))
        if metric != "empirical":
            woe[lines] = metric
    return np.asarray(woe * variable.table["Coefficient"].to_numpy(float))


def _score_line(model: Any, variables: list[_Variable], intercept: float) -> _Line:
    params, reverse = model.scaling_method_params, model.reverse_scorecard
    if model.scaling_method is None:
        return _Line(-intercept, 1)  # its score leaves the intercept out
    if model.scaling_method == "pdo_odds":
        scaling = Scaling(params["scorecard_points"], params["odds"], params["pdo"])
        if reverse:  # which turns the points round, but not the intercept
            return _Line(scaling.offset - 2 * scaling.factor * intercept, scaling.factor)
        return _Line(scaling.offset, -scaling.factor)
    terms = [_log_odds(model, variable) for variable in variables]
    least = intercept + sum(float(term.min()) for term in terms)
    most = intercept + sum(float(term.max()) for term in terms)
    if least == most or params["min"] == params["max"]:
        raise Bin2SqlError("this Scorecard gives every row the same score. Fit another.")
    first, last = (params["min"], params["max"]) if reverse else (params["max"], params["min"])
    slope = (last - first) / (most - least)
    return _Line(first - slope * least, slope)


def _own_scaling(model: Any, line: _Line) -> Scaling:
    """The scaling under which the original's scores give its probabilities."""
    factor, odds = -line.slope, model.scaling_method_params.get("odds", 1)
    points, pdo = line.offset + factor * math.log(odds), abs(factor) * math.log(2)
    return Scaling(round(points, _DECIMALS), odds, round(pdo, _DECIMALS), reverse=factor < 0)
