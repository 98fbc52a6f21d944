"""What holds for every method, and `fit` and `recount` themselves."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bin2sql
from bin2sql import Bin2SqlError, DecisionTreeBinner
from bin2sql.fitting.methods.registry import METHODS
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.io.writing import write_spec
from tests.fitting.samples import fit_one, ids, noisy, rows

LEARNERS = [name for name, method in METHODS.items() if method.learns]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, y = noisy(0, 1500, decimals=2)
    return pd.DataFrame(
        {
            "x": np.where(random.random(1500) < 0.05, np.nan, x),
            "count": np.where(random.random(1500) < 0.05, -9, (x + 8).astype(int)),
            "kind": [f"k{int(value)}" for value in x + 8 + y],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta((x * 9).round(), "D"),
            "flag": x + y > 1,
            "y": y,
        }
    ).assign(w=random.uniform(0.2, 4, 1500))


def fit_all(table, method, **options):
    names = ["x", "count", "kind", "day", "flag"]
    settings = {"count.special": [[-9]]}
    return bin2sql.fit(table, "y", names, method=method, settings=settings, **options)


def bins_of(spec):
    return [(feature.cuts, feature.groups, feature.rare) for feature in spec.features.values()]


@pytest.mark.parametrize("method", LEARNERS)
def test_row_order_changes_nothing_and_the_sql_agrees(table, method, tmp_path):
    spec = fit_all(table, method)
    assert write_spec(fit_all(table.sample(frac=1, random_state=1), method)) == write_spec(spec)
    spec.save(tmp_path / "bins.yml")
    assert bin2sql.load(tmp_path / "bins.yml") == spec
    assert bin2sql.check(spec, dialect="duckdb", data=table).ok


@pytest.mark.parametrize("method", LEARNERS)
def test_the_unit_of_weight_changes_nothing(table, method):
    spec = fit_all(table, method, weight="w", folds=0)
    scaled = fit_all(table.assign(w=table.w * 0.01).iloc[::-1], method, weight="w", folds=0)
    assert bins_of(scaled) == bins_of(spec)
    assert np.allclose(scaled.transform(table, "woe"), spec.transform(table, "woe"))
    even = fit_all(table.assign(w=0.1), method, weight="w", folds=0)
    assert bins_of(even) == bins_of(fit_all(table, method, folds=0))


@pytest.mark.parametrize("method", [m for m in LEARNERS if "continuous" in METHODS[m].targets])
def test_a_continuous_targets_order_unit_and_offset_change_nothing(table, method):
    table = table.assign(y=table.y + table.w)
    moved = table.assign(y=table.y * 1e-6 + 5).iloc[::-1]
    assert bins_of(fit_all(moved, method, folds=0)) == bins_of(fit_all(table, method, folds=0))


values = st.sampled_from([np.nan, np.inf, -np.inf, -1e308, 1e308, 0.0, 5e-324, 1.0, 1 + 2e-16, 7.5])


@pytest.mark.parametrize("method", [m for m in LEARNERS if "intervals" in METHODS[m].shapes])
@given(
    st.lists(st.tuples(values, st.integers(0, 1)), max_size=14), st.sampled_from(["left", "right"])
)
def test_any_numbers_fit_and_are_all_counted(method, pairs, closed):
    x, y = map(np.array, zip((np.nan, 0), (np.nan, 1), *pairs, strict=True))
    feature = fit_one(x, y, method, closed=closed)
    assert rows(feature) == [(ids(feature, x) == i).sum() for i in range(feature.size)]
    assert method == "equal_width" or feature.size == 1 or min(rows(feature)) > 0
    assert np.isfinite([item.woe for item in feature.counted.bins]).all()


@pytest.mark.parametrize("method", LEARNERS)
def test_columns_with_nothing_to_bin_get_a_note(method):
    data = {"same": [3] * 6, "none": [None] * 6, "coded": [-9] * 6, "y": [0, 1] * 3}
    spec = bin2sql.fit(data, "y", method=method, settings={"coded.special": [[-9], [-8]]})
    assert spec.transform(data).drop_duplicates().to_numpy().tolist() == [[0, -3, -4]]
    assert all(feature.fit.notes and feature.size <= 1 for feature in spec.features.values())


def test_default_methods(table):
    table = table.assign(many=[f"m{i % 51}" for i in range(1500)], three=np.arange(1500) % 3)

    def methods(target):
        spec = bin2sql.fit(table, target, ["x", "day", "kind", "flag", "many"])
        return [feature.fit.method for feature in spec.features.values()]

    assert methods("y") == methods("w") == ["smooth"] * 5
    # Against three classes, the kinds differ only by chance.
    assert methods("three") == ["tree", "tree", "shrunk_jenks", "jenks", "shrunk_jenks"]
    assert methods(None) == ["quantile", "quantile", *["frequency"] * 3]
    assert fit_one(table["count"], table.y, **{"as": "categories"}).groups


def test_a_parameter_that_the_default_lacks_asks_for_the_method_that_has_it(table):
    def methods(**settings):
        spec = bin2sql.fit(table, "y", ["x", "kind"], settings=settings)
        return [feature.fit.method for feature in spec.features.values()]

    assert methods(max_groups=3) == ["smooth", "jenks"]
    assert methods(min_samples_leaf=0.1) == ["tree", "smooth"]
    assert methods(max_bins=3) == ["smooth", "smooth"]


@pytest.mark.parametrize(("no", "yes"), [(1, 2), ("no", "yes"), (False, True)])
def test_the_event_is_stated_and_rows_without_a_target_are_left_out(no, yes, caplog):
    caplog.set_level(logging.INFO)
    data = pd.DataFrame({"x": [1, 1, 2, 2, 2], "y": [no, no, yes, no, None]})
    spec = bin2sql.fit(data, "y")
    assert (spec.target.positive, spec.feature("x").counted.rows) == (yes, 4)
    assert "1 of 5" in caplog.text
    assert bin2sql.fit(data, "y", positive=no).feature("x").counted.bins[0].rate == 1


def test_unusable_columns_are_left_out_with_the_reason(table, caplog):
    caplog.set_level(logging.INFO)
    serial = np.arange(1500)
    extra = {
        "customerID": [f"{i}-AB" for i in serial],
        "row": serial,
        "loan_id": serial * 37,
        "lists": [[i] for i in serial],
        "x_group": 1,
    }
    spec = bin2sql.fit(table.assign(**extra, income=serial * 41), "y", weight="w", folds=0)
    assert list(spec.features) == ["x", "count", "kind", "day", "flag", "income"]
    assert all(f"Left out {name}: " in caplog.text for name in extra)
    assert caplog.text.count("Left out") == len(extra)


@pytest.mark.parametrize(
    ("features", "keywords", "message"),
    [
        ({"x": "tre"}, {}, "Did you mean 'tree'"),
        ({"x": {"method": "tree", "strategy": "onese"}}, {}, "Did you mean 'one_se'"),
        ({"x": {"method": "tree", "max_bin": 3}}, {}, "Did you mean 'max_bins'"),
        ({"x": {"max_bins": 2.5}}, {}, "max_bins must be a whole number"),
        ({"x": {"min_bins": 5, "max_bins": 4}}, {}, "min_bins .5. is over max_bins"),
        ({"x": {"method": "equal_width", "bins": "sturgis"}}, {}, "Did you mean 'sturges'"),
        ({"x": {"method": "quantile", "bins": 10**9}}, {}, "from 1 to 10,000"),
        ({"x": {"special": [-9]}}, {}, "a list of lists"),
        ({"x": {"labels": ["one"]}}, {}, "one for each bin"),
        ({"x": {"as": "categories"}}, {}, "not as categories"),
        ({"kind": {"cuts": [1]}}, {}, "not as intervals"),
        ({"x": "manual"}, {}, "needs either cuts"),
        ({"x": 5}, {}, "is not a method"),
        ({"x": "jenks"}, {}, "jenks cannot bin.*kmeans"),
        ({"kind": "tree"}, {}, "tree cannot bin.*jenks"),
        (["cuont"], {}, "Did you mean 'count'"),
        (["y"], {}, "already the target"),
        ([], {}, "no column to fit"),
        (["x"], {"settings": {"max_groups": 3}}, "no method in use"),
        (["x"], {"settings": {"z.max_bins": 3}}, "unknown feature 'z'"),
        ({"x": "mdlp"}, {"target": "w"}, "needs a binary or multiclass target"),
        ({"x": "tree"}, {"target": None}, "Give `target`"),
        (["x"], {"weight": "y"}, "one class"),
    ],
)
def test_bad_requests_name_the_fix(table, features, keywords, message):
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.fit(table, features=features, **{"target": "y", **keywords})


def test_one_class_or_no_rows_is_an_error(table):
    for data, target in ((table.assign(y=1), "y"), (table[:0], "y"), (table[:0], None)):
        with pytest.raises(Bin2SqlError, match=r"only the value|no rows"):
            bin2sql.fit(data, target, ["x"])


@pytest.mark.parametrize("dtype", ["category", "Int64", "int64[pyarrow]", "float32"])
def test_dtypes_and_numpy_parameters_survive_saving(table, dtype, tmp_path):
    method = DecisionTreeBinner(max_bins=np.int64(4), special=np.array([[-9]]))
    data = table.astype({"count": dtype})
    spec = bin2sql.fit(data, "y", {"count": method})
    spec.save(tmp_path / "bins.yml")
    assert bin2sql.load(tmp_path / "bins.yml").transform(data).equals(spec.transform(table))
    assert spec == bin2sql.fit(
        table, "y", {"count": {"method": "tree", "max_bins": "4", "special": [["-9"]]}}
    )


def test_special_codes_for_every_column_pass_over_dates_and_booleans(table):
    spec = bin2sql.fit(table.drop(columns="w"), "y", settings={"special": [["-9"]]})
    assert [f.special for f in spec.features.values()] == [((-9,),), ((-9,),), (("-9",),), (), ()]


def test_merge_sends_reserved_bins_elsewhere(table):
    feature = fit_one(table.x, table.y, merge={"missing": 0})
    assert sum(rows(feature)) == 1500


@pytest.mark.parametrize("method", ["equal_width", "tree", "quantile", "optimal", "kmeans"])
def test_statistics_stay_exact_when_a_source_counts_in_ranges(monkeypatch, method):
    exact = FrameSource.count

    def in_ranges(self, requests, target):
        for request, counts in zip(requests, exact(self, requests, target), strict=True):
            apart = counts.values.searchsorted(np.array(request.apart, dtype=float))
            starts = np.unique([*range(0, len(counts), 37), *apart, *apart + 1])
            greatest = counts.values[np.append(starts[1:], len(counts)) - 1]
            tally = counts.tally.runs(starts)
            yield replace(counts, values=counts.values[starts], tally=tally, greatest=greatest)

    monkeypatch.setattr(FrameSource, "count", in_ranges)
    x, y = noisy(0, 3000, decimals=5)
    feature = fit_one(x, y, method)
    assert rows(feature) == np.bincount(ids(feature, x)).tolist()


def test_recount_keeps_bins_and_renews_statistics(table):
    edited = fit_all(table, "quantile", weight="w").split("x", 0.123)
    new = table[:500]
    spec = bin2sql.recount(edited, new)
    assert bins_of(spec) == bins_of(edited)
    assert spec.feature("x").by_hand
    groups = new.assign(events=new.y * new.w).groupby(spec.transform(new).x_group)
    rates = groups.events.sum() / groups.w.sum()
    assert {b.id: b.rate for b in spec.feature("x").counted.bins} == pytest.approx(rates.to_dict())
    assert str(bin2sql.recount(spec, new, "w", weight="").target) == "w"
