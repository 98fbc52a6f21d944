import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bin2sql.counts.tally import Tally
from bin2sql.fitting.folds import deal
from bin2sql.fitting.search.cells import elbow, within_spread
from tests.fitting.samples import fit_one, ids, noisy, rows


def leaves(model, x):
    """Each row's leaf, numbered from the left."""
    thresholds = np.sort(model.tree_.threshold[model.tree_.feature == 0])
    return np.searchsorted(thresholds, x.astype(np.float32))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4, None])
def test_splits_rows_as_scikit_learn_does(seed, weighted, classes):
    # Above a few thousand values the search skips blocks, so cover both sides of that.
    size, decimals = ((600, 1), (12_000, 4))[seed % 2]
    x, y = noisy(seed, size, classes or 2, decimals)
    random = np.random.default_rng(seed)
    y = y if classes else y + random.normal(1000, 1, size)
    weights = random.uniform(0.1, 3, size) if weighted else None
    bins, leaf = 3 + seed % 5, (0.01, 0.07, 1, 25)[seed % 4]
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    model = kind(max_leaf_nodes=bins, min_samples_leaf=leaf).fit(x[:, None], y, weights)

    feature = fit_one(x, y, "tree", weights, min_bins=bins, max_bins=bins, min_samples_leaf=leaf)

    assert (ids(feature, x) == leaves(model, x)).all()
    if classes is None:
        expected = r2_score(y, model.predict(x[:, None]), sample_weight=weights)
    else:
        shares = model.predict_proba(x[:, None])
        areas = [roc_auc_score(y == c, shares[:, c], sample_weight=weights) for c in range(classes)]
        expected = np.mean(areas)
    assert feature.fit.scores[-1].train == pytest.approx(expected, abs=1e-6)


def test_validation_scores_are_those_of_scikit_learn_on_the_same_folds():
    x, y = noisy(3, 2000, decimals=3)
    values, cells = np.unique(x, return_inverse=True)
    tally = Tally(np.array([np.bincount(cells[y == c], minlength=len(values)) for c in (0, 1)]))

    def expand(part):
        return np.repeat(np.tile(values, 2), part.rows.ravel())[:, None], np.repeat(
            [0, 1], part.rows.sum(axis=1)
        )

    folds = [(expand(training), expand(held)) for training, held in deal(tally, 5, 42)]
    assert all(abs(held[1].sum() - y.sum() / 5) < 1 for _, held in folds)
    assert sorted(np.concatenate([held[0][:, 0] for _, held in folds])) == sorted(x)
    for score in fit_one(x, y, "tree").fit.scores:
        model = DecisionTreeClassifier(max_leaf_nodes=score.bins, min_samples_leaf=0.01)
        areas = [roc_auc_score(b[1], model.fit(*a).predict_proba(b[0])[:, 1]) for a, b in folds]
        assert (score.validation, score.std) == pytest.approx(
            (np.mean(areas), np.std(areas)), abs=5e-4
        )


@pytest.mark.parametrize("seed", range(8))
def test_each_strategy_follows_its_rule(seed):
    x, y = noisy(seed, 1500)
    picked = {s: fit_one(x, y, "tree", strategy=s) for s in ("one_se", "cv", "elbow", "train")}
    scores = picked["one_se"].fit.scores
    best = max(scores, key=lambda score: score.validation)
    near = min(s.bins for s in scores if s.validation >= best.validation - best.std)
    gains = np.diff([score.validation for score in scores])
    bends = [s.bins for s, g in zip(scores, gains, strict=False) if g < max(gains.mean() / 2, 1e-3)]
    assert {name: feature.size for name, feature in picked.items()} == {
        "one_se": near,
        "cv": near if best.bins == 7 else best.bins,
        "elbow": [*bends, 7][0],
        "train": max(scores, key=lambda score: score.train).bins,
    }


def test_selection_with_one_size():
    assert elbow(np.array([0.7]), 0.001) == within_spread(np.array([0.7]), np.array([0.1])) == 0


@pytest.mark.parametrize(
    "steps",
    [
        [1700000000, 1700000030, 1700000060],
        [1e-9, 2e-9, 3e-9],
        [20240101, 20240102, 20240103],
        [2**62, 2**62 + 1, 2**62 + 2],
        [-1e308, 0.5, 1e308],
    ],
)
def test_finds_steps_that_float32_loses(steps):
    x = np.repeat(steps, 50)
    assert ids(fit_one(x, np.repeat([0, 1, 0], 50), "tree"), steps).tolist() == [0, 1, 2]


def test_labels_state_small_cuts_in_full():
    feature = fit_one(np.repeat([0.001, 0.002, 0.003], 50), np.repeat([0, 1, 0], 50), "tree")
    assert tuple(item.label for item in feature.bins[:-1]) == (
        "(-inf, 0.0015)",
        "[0.0015, 0.0025)",
        "[0.0025, inf)",
    )


@pytest.mark.parametrize(("events", "said"), [(2, "to cross-validate"), (7, "used 3")])
def test_few_events_mean_fewer_folds_or_none(events, said):
    feature = fit_one(
        np.arange(200) / 7, np.isin(np.arange(200), np.arange(events) * 9 + 100), "tree"
    )
    assert said in feature.fit.notes[0]
    assert all((score.validation is None) == (events == 2) for score in feature.fit.scores)


def test_noise_in_a_continuous_target_is_not_taken_for_signal():
    random = np.random.default_rng(0)
    fits = [
        fit_one(random.integers(30, size=6000), random.normal(size=6000), "tree") for _ in range(12)
    ]
    assert np.mean([feature.size for feature in fits]) < 3.5
    assert np.mean([feature.fit.scores[-1].validation for feature in fits]) < 0


def test_a_low_max_bins_lowers_the_default_min_bins():
    assert len(rows(fit_one(*noisy(0), "tree", max_bins=2))) == 2


@pytest.mark.parametrize("most", [3, 60])
def test_values_and_their_ranges_are_dealt_the_same_folds(most):
    tally = Tally(np.random.default_rng(0).integers(0, most, (2, 120_000)))
    starts = np.arange(0, len(tally), 7)
    pairs = zip(deal(tally, 5, 1), deal(tally.runs(starts), 5, 1, in_ranges=True), strict=True)
    dealt = 0
    for (_, held), (_, ranges) in pairs:
        assert (held.runs(starts).rows == ranges.rows).all()
        assert held.rows.min() >= 0
        assert held.rows.sum() == pytest.approx(tally.rows.sum() / 5, rel=0.005)
        dealt += held.rows
    assert (dealt == tally.rows).all()
