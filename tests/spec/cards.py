"""Made-up scorecards with awkward points, and their answers in plain Python."""

import math
import random
from dataclasses import replace
from fractions import Fraction
from itertools import cycle

from bin2sql.spec.feature import BinPoints, FeaturePoints
from bin2sql.spec.scorecard import Scaling, Scorecard, score_bands

CARD_VALUES = ["points", "score", "probability", "band", "reasons"]


def with_card(spec, seed=0, spread=6, names=None, codes=None, bin_codes=(None,), reverse=False):
    """The spec with random points. A small `spread` makes many ties among the reasons.

    The bins take the `bin_codes` in turn.
    """
    draw, features, turns = random.Random(seed), {}, cycle(bin_codes)
    for name in names or spec.features:
        feature = spec.feature(name)
        lines = tuple(
            BinPoints(
                item.id, draw.randint(-spread, spread), item.label, draw.randint(1, 90), next(turns)
            )
            for item in feature.bins
        )
        features[name] = FeaturePoints(lines, (codes or {}).get(name), digest=feature.bins_digest)
    bands = score_bands([545, 550, 551, 560])
    scaling = Scaling(542.57, 50, 11.3) if reverse else Scaling()  # fractions, as a range gives
    return replace(spec, scorecard=Scorecard(550, features, scaling, bands, reverse=reverse))


def exact_totals(spec, ids):
    """One row's score, probability, band and reasons, from its id in each feature."""
    card, shortfalls = spec.scorecard, {}
    score, sign = card.base, -1 if card.reverse else 1
    for name in (name for name in spec.features if name in card.features):
        own = card.features[name]
        [points] = [line.points for line in own.bins if line.id == ids[name]]
        score += points
        mean = Fraction(sum(x.points * x.rows for x in own.bins), sum(x.rows for x in own.bins))
        baseline = math.floor(mean + Fraction(1, 2)) if own.baseline is None else own.baseline
        for line in own.bins:
            code = line.reason or own.reason or name
            shortfall = sign * (baseline - points) if line.id == ids[name] else 0
            shortfalls[code] = shortfalls.get(code, 0) + shortfall
    ranked = sorted(shortfalls, key=shortfalls.get, reverse=True)  # ties keep their order
    reasons = [code for code in ranked if shortfalls[code] > 0] + [None] * 4
    odds = card.scaling.odds * 2 ** (sign * (score - card.scaling.points) / card.scaling.pdo)
    return {
        "score": score,
        "probability": round(1 / (1 + odds), 6),
        "band": card.bands.bins[sum(score >= cut for cut in card.bands.cuts)].label,
        **{f"reason_{place + 1}": reasons[place] for place in range(4)},
    }
