"""A card's regression as a table and in words, the same in the terminal and in the report."""

from bin2sql.reports.table_model import Record
from bin2sql.scorecards.options import Settings
from bin2sql.spec.scorecard import Scorecard

_FIGURES = ("plain", "std_error", "p_value", "vif")


def coefficient_table(card: Scorecard) -> list[Record]:
    """A line for each feature. Points that were edited or imported have no figures."""
    fit = card.measured
    estimates = {estimate.feature: estimate for estimate in fit.estimates} if fit else {}
    return [
        {
            "feature": name,
            "coefficient": points.coefficient if fit else None,
            **{key: getattr(estimates.get(name), key, None) for key in _FIGURES},
        }
        for name, points in card.features.items()
    ]


def method_sentences(card: Scorecard) -> list[str]:
    """How the card was fitted, and what its errors mean."""
    fit = card.measured
    if fit is None or fit.fitted is None:
        return []
    if not fit.estimates:
        return ["Fitted by logistic regression on WoE."]
    settings = fit.settings
    penalty = "no penalty" if settings.get("plain") else "a penalty for overfit"
    rules = [
        "no wrong sign",
        f"no correlation over {settings.get('max_correlation', Settings.max_correlation)}",
    ]
    if "max_p" in settings:
        rules.append(f"no p-value over {settings['max_p']}")
    if "max_features" in settings:
        rules.append(f"at most {settings['max_features']} features")
    if isinstance(kept := settings.get("keep"), list):
        rules.append(f"points in any case for {', '.join(map(str, kept))}")
    errors = "Sandwich errors" if card.target and card.target.weight else "Errors"
    return [
        f"Fitted by logistic regression on WoE with {penalty}. Rules: {'; '.join(rules)}.",
        f"{errors} and p-values are for the plain coefficients, which have no penalty. They take "
        "the bins as given.",
    ]
