"""Every method by name, and the one that a column gets when none is named."""

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import unknown
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.chi_square import Chi2Binner, ChiMergeBinner
from bin2sql.fitting.methods.crosses import CrossMethod, GridCross, OptimalCross
from bin2sql.fitting.methods.entropy import D2Binner, ID3Binner, MantarasBinner, MDLPBinner
from bin2sql.fitting.methods.jenks import JenksBreaksGrouper, ShrunkJenksGrouper, common_categories
from bin2sql.fitting.methods.majority_class import (
    AdaptiveBinner,
    CAIMBinner,
    OneRBinner,
    ZetaBinner,
)
from bin2sql.fitting.methods.optimal import OptimalBinner
from bin2sql.fitting.methods.smooth import SmoothBinner
from bin2sql.fitting.methods.tree import DecisionTreeBinner
from bin2sql.fitting.methods.unsupervised import (
    EqualWidthBinner,
    FrequencyGrouper,
    KMeansBinner,
    ManualBinner,
    QuantileBinner,
)
from bin2sql.fitting.shrinkage import Variances
from bin2sql.spec.records import Target
from bin2sql.spec.values import CATEGORICAL, ORDERED

_CLASSES: tuple[type[Method], ...] = (
    SmoothBinner,
    DecisionTreeBinner,
    OptimalBinner,
    JenksBreaksGrouper,
    ShrunkJenksGrouper,
    QuantileBinner,
    EqualWidthBinner,
    KMeansBinner,
    FrequencyGrouper,
    ManualBinner,
    ChiMergeBinner,
    Chi2Binner,
    MDLPBinner,
    ID3Binner,
    D2Binner,
    MantarasBinner,
    OneRBinner,
    ZetaBinner,
    CAIMBinner,
    AdaptiveBinner,
)
METHODS = {method.name: method for method in _CLASSES}
CROSS_METHODS: dict[str, type[CrossMethod]] = {"grid": GridCross, "optimal": OptimalCross}
# Pooling as rare loses little if it takes at most this many categories, or this share of the rows.
_FEW_RARE, _SLIGHT_SHARE = 10, 0.05


def method_named(name: object) -> type[Method]:
    """`optimal` is the method for one input, until a recipe turns out to be a cross's."""
    known = {**CROSS_METHODS, **METHODS}
    if str(name) not in known:
        raise unknown("method", name, known)
    return known[str(name)]


def default_cross_method(axes: int, target: Target) -> type[CrossMethod]:
    return OptimalCross if axes == 2 and target.kind in OptimalCross.targets else GridCross


def default_method(counts: Counts, as_categories: bool = False) -> type[Method]:
    if counts.target.kind in SmoothBinner.targets:
        return SmoothBinner
    return method_for_any_target(counts, as_categories)


def method_for_any_target(counts: Counts, as_categories: bool = False) -> type[Method]:
    """The default wherever `smooth` does not suit."""
    kind = counts.target.kind
    if counts.type in ORDERED and not (as_categories and counts.type in CATEGORICAL):
        return QuantileBinner if kind == "none" else DecisionTreeBinner
    if kind == "none":
        return FrequencyGrouper
    return ShrunkJenksGrouper if _needs_shrinking(counts.tally) else JenksBreaksGrouper


def _needs_shrinking(tally: Tally) -> bool:
    """Whether plain jenks would pool too much as rare, or take too much chance for signal."""
    common = common_categories(tally, JenksBreaksGrouper.min_samples)
    rows = tally.rows.sum(axis=0)
    if np.count_nonzero(~common) > _FEW_RARE and rows[~common].sum() > _SLIGHT_SHARE * rows.sum():
        return True
    return bool(common.any()) and Variances.of(tally.take(common)).chance_matters
