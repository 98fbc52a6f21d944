"""Headings, figures and categories as text, the same wherever people read them."""

import math
from collections.abc import Sequence
from typing import Any

from bin2sql.spec.values import Value, spell

_ACRONYMS = {
    "woe": "WoE",
    "iv": "IV",
    "psi": "PSI",
    "auc": "AUC",
    "r2": "R2",
    "gini": "Gini",
    "ks": "KS",
    "vif": "VIF",
    "brier": "Brier",
}
# A key's last word decides its format, so `holdout_rate` is shown as `rate` is.
_SCORES = (*_ACRONYMS, "train", "validation", "std", "margin", "coefficient", "plain", "error")
_SMALL_RATE = 0.001  # under this, two decimals of a percentage would leave one digit or none


def heading(key: str, means: bool = False) -> str:
    """Turn a key into a heading. A key with a space is the user's own words, and stays.

    >>> heading("held_out_iv"), heading("holdout_rate", means=True)
    ('cross-validated IV', 'holdout mean')
    """
    if " " in key:
        return key
    if key == "p_value":
        return "p-value"
    words = {**_ACRONYMS, "rate": "mean"} if means else _ACRONYMS
    plain = key.replace("held_out", "cross-validated")  # "holdout" is for rows that are set aside
    return " ".join(words.get(word, word) for word in plain.split("_"))


def cell(key: str, value: Any, means: bool = False, room: int = 40) -> str:
    """Format a value as the last word of its key calls for."""
    if value is None:
        return ""
    if isinstance(value, list):
        return sample(value, room)
    if key == "category":
        return shown(value)
    if key == "value" and isinstance(value, float):
        return spell(value)
    if isinstance(value, str) or key.endswith("id"):
        return str(value)
    if key == "p_value":
        return "<0.0001" if value < 0.0001 else f"{value:.4f}"
    measure = key if " " in key else key.rpartition("_")[2]
    if measure == "share":
        return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"
    if measure == "rate":
        return figure(value) if means else percentage(value)
    if measure == "ratio":
        return f"{value:.3f}"
    if measure == "spread":
        return figure(value)
    if measure == "z":
        return f"{value:z.1f}"
    if measure in ("correlation", "vif", "profit"):
        return f"{value:z,.2f}"
    if measure in _SCORES:
        return f"{value:z.4f}"
    if isinstance(value, int):
        return f"{value:,}"
    # Weights, and counts that are weighted or shrunk.
    return f"{value:,.1f}" if abs(value) >= 10 or not value else f"{value:.3g}"


def percentage(rate: float) -> str:
    """Format a rate to two decimals, or to three digits if it is small.

    >>> percentage(0.0525), percentage(0.000104), percentage(0)
    ('5.25%', '0.0104%', '0.00%')
    """
    if not 0 < rate < _SMALL_RATE:
        return f"{rate:.2%}"
    return f"{rate:.{min(-math.floor(math.log10(rate)), 10)}%}"


def figure(value: float) -> str:
    """Format a number to about six digits, with no exponent in the usual range."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.6g}"


def shown(value: Value) -> str:
    """Spell a category, in quotes if its ends could not otherwise be seen."""
    text = spell(value)
    plain = text and text == text.strip() and "," not in text and text.isprintable()
    return text if plain else repr(text)


def sample(values: Sequence[Value], room: int) -> str:
    """List as many values as fit in about `room` characters, and say how many more there are."""
    texts: list[str] = []
    for value in values:
        text = shown(value)
        room -= len(text) + 2
        if room < 0 and texts and len(values) > len(texts) + 1:
            return f"{', '.join(texts)} +{len(values) - len(texts):,} more"
        texts.append(text)
    return ", ".join(texts)
