"""The module of `--emit python` on one record, beside optbinning's `score`. Needs optbinning."""

import logging
import warnings

import bin2sql
from benchmarks.scorecards import theirs
from benchmarks.tables import wide_table
from benchmarks.timing import faster, race

FEATURES, RECORDS, PEER_RECORDS = 15, 2_000, 20


def main() -> None:
    X, y = wide_table(20_000, FEATURES)
    frame = X.assign(outcome=y)
    spec = bin2sql.scorecard(bin2sql.fit(frame, "outcome", list(X), folds=0), frame, keep=list(X))
    assert len(spec.scorecard.features) == FEATURES
    module: dict = {}
    exec(bin2sql.generate(spec, emit="python"), module)
    score, peer = module["score"], theirs(X, y)

    # Each side is handed its records ready made. Ours also gives the probability, band and reasons.
    records = X.head(RECORDS).to_dict("records")
    frames = [X.iloc[[place]] for place in range(PEER_RECORDS)]
    expected = spec.transform(X.head(RECORDS), "score").score.tolist()
    assert [score(record)["score"] for record in records] == expected
    ours, other = race(lambda: list(map(score, records)), lambda: list(map(peer.score, frames)))
    job = f"The Python module on one record of {FEATURES} features, against optbinning's `score`"
    faster(job, ours / RECORDS, other / PEER_RECORDS, 500)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    main()
