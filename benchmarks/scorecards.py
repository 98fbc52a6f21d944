"""Scorecards beside optbinning's and InterpretML's EBM: `python -m benchmarks.scorecards [FOLDER]`.

FOLDER, or else $BIN2SQL_TABLES, holds the public tables that docs/performance.md lists. Without
it, only those that come with a package are used.
"""

import logging
import os
import sys
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import bin2sql
from benchmarks.public_tables import DEVELOPMENT, OTHERS, from_files, from_package
from benchmarks.tables import wide_table
from benchmarks.timing import faster, race, show

SCALING = {"pdo": 20, "odds": 50, "scorecard_points": 600}
SHAPES = [(10_000, 20), (5_000, 100), (100_000, 300), (1_000_000, 30)]


def theirs(X, y, jobs=None):
    texts = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    process = BinningProcess(list(X), categorical_variables=texts, n_jobs=jobs)
    card = Scorecard(process, LogisticRegression(max_iter=1000), "pdo_odds", SCALING)
    return card.fit(X, y)


def boosted(X, y):
    """An EBM of main terms only, which is a scorecard with hundreds of bins for each column."""
    return ExplainableBoostingClassifier(interactions=0, outer_bags=2, random_state=0).fit(X, y)


def ours(X, y):
    frame = X.assign(outcome=y)
    return bin2sql.scorecard(bin2sql.fit(frame, "outcome"), frame)


def wrong_signs(spec):
    """How many features' points ever fall as their WoE rises."""
    tables = [
        spec.table(name).assign(points=lambda table, own=own: table.id.map(own.by_id))
        for name, own in spec.scorecard.features.items()
        if not spec.feature(name).cross
    ]
    return sum(not table.sort_values("woe").points.is_monotonic_increasing for table in tables)


def cross_validated(X, y):
    """Five-fold means, with the bins fitted again in each fold."""
    found = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        spec, peer, ebm = (fit(X.iloc[train], y[train]) for fit in (ours, theirs, boosted))
        risks = {
            "bin2sql": -spec.transform(X.iloc[test], "score").score,
            "optbinning": -peer.score(X.iloc[test]),
            "EBM": ebm.decision_function(X.iloc[test]),
        }
        found.append(
            {
                **{side: roc_auc_score(y[test], risk) for side, risk in risks.items()},
                "fitted": spec.scorecard.fit.fitted.auc,
                "estimated": spec.scorecard.fit.estimated.auc,
                "features": len(spec.scorecard.features),
                "columns": X.shape[1],
                "wrong": wrong_signs(spec) > 0,
                "their wrong": (peer.estimator_.coef_ > 0).any(),
            }
        )
    return pd.DataFrame(found).mean()


def quality(title, tables):
    found = pd.DataFrame({name: cross_validated(X, y) for name, X, y in tables}).T
    print(found.round(4).to_string(), file=sys.stderr)
    mean, leads = found.mean(), found.bin2sql - found.optbinning
    aucs = f"{mean.bin2sql:.4f} against {mean.optbinning:.4f}; EBM has {mean.EBM:.4f}"
    show(
        f"The default card's lead in AUC over optbinning's, on {len(found)} {title}",
        f"{leads.mean():+.4f} ({aucs})",
        "+0.010 or more",
        leads.mean() >= 0.01,
    )
    worst = f"{leads.min():+.4f} ({leads.idxmin()}); behind on {(leads < 0).sum()}"
    show("Its worst table", worst, "-0.015 or more", leads.min() >= -0.015)
    features = f"{mean.features:.1f} of {mean['columns']:.1f} columns"
    show("Its mean number of features", features, "12 or fewer", mean.features <= 12)
    wrong = f"{mean.wrong:.0%} against {mean['their wrong']:.0%}"
    show("Folds that have a wrong sign", wrong, "none", not mean.wrong)
    errors = [(found[figure] - found.bin2sql).abs().mean() for figure in ("estimated", "fitted")]
    show(
        "Mean error of the estimated AUC, against the fitted rows'",
        "{:.4f} against {:.4f}".format(*errors),
    )


def speed(rows, columns):
    """optbinning can give each core some columns, while bin2sql fits them all on one."""
    X, y = wide_table(rows, columns)
    job = f"Bins and a scorecard on {rows:,} rows × {columns} columns, against optbinning"
    for jobs, cores in ((None, "on one core"), (-1, "on every core")):
        times = race(lambda: ours(X, y), partial(theirs, X, y, jobs))
        faster(f"{job} {cores}", *times, 10)


def scoring_speed():
    X, y = wide_table()
    spec, peer = ours(X, y), theirs(X, y, jobs=-1)
    times = race(lambda: spec.transform(X, "score"), lambda: peer.score(X))
    faster(f"Scoring 1M rows, with {len(spec.scorecard.features)} features in our card", *times, 25)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    folder = sys.argv[1] if sys.argv[1:] else os.environ.get("BIN2SQL_TABLES")
    files = from_files(Path(folder)) if folder else ()
    quality("tables that the defaults were chosen on", chain(files, from_package(DEVELOPMENT)))
    quality("other tables", from_package(OTHERS))
    for shape in SHAPES:
        speed(*shape)
    scoring_speed()
