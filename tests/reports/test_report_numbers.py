"""The report's figures, in both formats, against pandas, scikit-learn and scipy."""

import sqlite3
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import rel_entr
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score, roc_curve
from sklearn.pipeline import make_pipeline

import bin2sql
from tests.reports.reading import Page, Written, drawn_lines
from tests.scorecards.loans import RECIPE, loans

LOANS = loans(3000).assign(years=lambda rows: rows.age + rows.n % 9)
LOANS["bad"] = LOANS.bad.mask(LOANS.n % 50 == 7).astype("Int64")
WHERE, HOLDOUT = "n >= 100", "n % 10 < 3"
FEATURES = {**RECIPE, "years": None, "segment": {"cross": ["age", "secured"]}}
NEW = loans(1200, seed=1).assign(years=lambda rows: rows.age + rows.n % 9)
NEW = NEW.assign(wave=NEW.n % 3 + 1, debt=NEW.debt * np.where(NEW.n % 3 == 1, 3, 1))
AGAINST = {"holdout": "Development against holdout", "new": "Development against new data"}


@dataclass
class Case:
    spec: bin2sql.Spec
    report: Written
    samples: dict  # the rows that count, with their weight w and a column of ids for each feature
    everyone: dict  # the same, with the rows that have no target or no weight, and any score


def split(frame):
    chosen = frame[frame.n >= 100]
    return {"development": chosen[chosen.n % 10 >= 3], "holdout": chosen[chosen.n % 10 < 3]}


def counted(spec, frame):
    ids = spec.transform(frame).rename(columns=lambda name: name.removesuffix("_group"))
    y = frame[spec.target.name] if spec.target.name else 0
    rows = ids.assign(y=y, w=frame.w if spec.target.weight else 1.0).dropna().query("w > 0")
    return rows if spec.target.kind == "multiclass" else rows.astype({"y": float})


def weighed(spec, frame):
    values = spec.transform(frame, ["id", "score"] if spec.scorecard else "id")
    values = values.rename(columns=lambda name: name.removesuffix("_group"))
    return values.assign(w=frame.w if spec.target.weight else 1.0)


def shares_of(rows, key):
    return rows.w.groupby(rows[key].rename("id"), observed=False).sum() / rows.w.sum()


def case_of(folder, frame, target, features, weight=None, card=False, new=None, **options):
    frame.to_parquet(source := folder / "loans.parquet")
    spec = bin2sql.fit(
        source, target, features, weight=weight, where=WHERE, holdout=HOLDOUT, **options
    )
    spec = bin2sql.scorecard(spec, bands=5, keep=["age", "years"]) if card else spec
    frames = split(frame) | ({} if new is None else {"new": new})
    report = Written(folder, spec, new, by=None if new is None else "wave")
    samples = {name: counted(spec, rows) for name, rows in frames.items()}
    return Case(spec, report, samples, {name: weighed(spec, rows) for name, rows in frames.items()})


@pytest.fixture(scope="module", params=[None, "w"], ids=["plain", "weighted"])
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return case_of(folder, LOANS, "bad", FEATURES, request.param, card=True, new=NEW)


def by_bin(rows, name):
    sums = rows.assign(events=rows.y * rows.w).groupby(rows[name].rename("id"))
    table = sums.agg(rows=("w", "size"), weight=("w", "sum"), events=("events", "sum"))
    table = table.assign(share=table.weight / rows.w.sum(), rate=table.events / table.weight)
    sides = [table.weight - table.events, table.events]
    pure = (sides[0] == 0) | (sides[1] == 0)
    half_a_row = pure * rows.w.mean() / 2 / min(side.sum() for side in sides)
    good, bad = (side / side.sum() + half_a_row for side in sides)
    with np.errstate(invalid="ignore"):  # a continuous target has no WoE
        return table.assign(woe=np.log(good / bad), iv=(good - bad) * np.log(good / bad))


def strength(rows, risk):
    auc = roc_auc_score(rows.y, risk, sample_weight=rows.w)
    false, true, _ = roc_curve(rows.y, risk, sample_weight=rows.w)
    return {"auc": auc, "gini": 2 * auc - 1, "ks": np.abs(true - false).max()}


def gini_margin(rows, risk):
    """DeLong's, from every pair of an event and a non-event."""
    events, others = risk[rows.y == 1].to_numpy(), risk[rows.y == 0].to_numpy()
    wins = (np.sign(events[:, None] - others) + 1) / 2
    variance = wins.mean(1).var(ddof=1) / len(events) + wins.mean(0).var(ddof=1) / len(others)
    return 2 * stats.norm.ppf(0.975) * variance**0.5


def frame_of(records, index):
    return pd.DataFrame.from_dict(records, "index").rename_axis(index)


def scored(case, sample):
    rows, card = case.samples[sample], case.spec.scorecard
    score = card.base + sum(rows[name].map(own.by_id) for name, own in card.features.items())
    return rows.assign(score=score, p=(1 / (1 + 50 * 2 ** ((score - 600) / 20))).round(6))


def test_the_source_and_the_sizes(case):
    source = case.report.table("Data", "source", "item").value
    assert (source["source"], source["filter"]) == ("loans.parquet", WHERE)
    assert (source["holdout"], source["event"]) == (HOLDOUT, "bad = 1")
    lacking = {name: rows.bad.isna().sum() for name, rows in split(LOANS).items()}
    sizes = {
        name: {
            "rows": len(rows),
            "events": rows.y @ rows.w,
            "rate": np.average(rows.y, weights=rows.w),
            "other_rows_with_no_target": lacking.get(name) or None,
        }
        for name, rows in case.samples.items()
    }
    case.report.expect("Data", "samples", frame_of(sizes, "sample"))


def test_the_rates_of_a_groups_categories(case):
    rows = case.samples["development"].assign(category=LOANS.region)
    rates = by_bin(rows, "category").rate.groupby(rows.groupby("category").region.first())
    expected = rates.agg(min_rate="min", max_rate="max").rename_axis("id")
    case.report.expect("region", "bins", expected)


def test_each_features_bins(case):
    for name in FEATURES:
        before = by_bin(case.samples["development"], name)
        columns = ["rows", "share", "events", "rate", "woe", "iv"]
        case.report.expect(name, "bins", before[columns])
        totals = before[columns].sum().to_dict() | {"woe": None}
        totals["rate"] = totals["events"] / before.weight.sum()
        case.report.expect(name, "bins", frame_of({"total": totals}, "label"))
        for sample in AGAINST:
            after, everyone = by_bin(case.samples[sample], name), case.everyone[sample]
            after = after.assign(
                rows=everyone[name].value_counts(), share=shares_of(everyone, name)
            )
            both = after[columns[:5]].add_prefix(f"{sample}_").join(before[["rate", "woe"]])
            case.report.expect(name, sample, both)


def test_the_overview_and_the_comparisons(case):
    development = case.samples["development"]
    before = {name: by_bin(development, name) for name in FEATURES}
    overview = {
        name: {"iv": own.iv.sum(), **strength(development, development[name].map(own.rate))}
        for name, own in before.items()
    }
    case.report.expect("Features", "overview", frame_of(overview, "feature"))
    for sample, section in AGAINST.items():
        rows, expected = case.samples[sample], {}
        for name, own in before.items():
            risk = rows[name].map(own.rate).fillna(own.events.sum() / own.weight.sum())
            after = strength(rows, risk) | {"iv": by_bin(rows, name).iv.sum()}
            expected[name] = {key: overview[name][key] for key in ("iv", "gini", "ks")}
            expected[name] |= {f"{sample}_{key}": after[key] for key in ("iv", "gini", "ks")}
            if not case.spec.target.weight:
                expected[name]["margin"] = gini_margin(rows, risk)
        case.report.expect(section, "comparison", frame_of(expected, "feature"))


def test_correlations_and_variance_inflation(case):
    rows = case.samples["development"]
    woe = pd.DataFrame({name: rows[name].map(by_bin(rows, name).woe) for name in FEATURES})
    covariances = pd.DataFrame(np.cov(woe.T, aweights=rows.w), list(woe), list(woe))
    deviations = np.sqrt(np.diag(covariances))
    expect_correlations(case.report, covariances / np.outer(deviations, deviations))
    used, factors = woe[list(case.spec.scorecard.features)], {}
    for name in used:
        fitted = used.drop(columns=name), used[name], rows.w
        factors[name] = {"vif": 1 / (1 - LinearRegression().fit(*fitted).score(*fitted))}
    case.report.expect("Correlations", "inflation", frame_of(factors, "feature"))
    alike = covariances.age.years / np.sqrt(covariances.age.age * covariances.years.years)
    assert any(f"{alike:.2f}, and both have points" in found for found in case.report.findings)


def expect_correlations(report, expected):
    order = list(report.table("Correlations", "matrix").feature)
    assert sorted(order) == sorted(expected)
    lower = expected.loc[order, order].where(np.tri(len(order), k=-1, dtype=bool)).iloc[:, :-1]
    lower.columns = [str(place + 1) for place in range(len(order) - 1)]
    report.expect("Correlations", "matrix", lower.rename_axis("feature"), rel=1e-7)
    pairs = report.table("Correlations", "pairs")
    listed = [expected[a][b] for a, b in zip(pairs.feature, pairs.other, strict=True)]
    assert list(pairs.correlation) == pytest.approx(listed)
    largest = lower.stack().dropna().abs().nlargest(len(pairs))
    assert list(np.abs(listed)) == pytest.approx(list(largest))


def test_the_cards_performance_and_roc(case):
    curves = case.report.table("Scorecard", "roc_plot")
    lines = drawn_lines(case.report.page.svg("scorecard", "<title>ROC"))
    for sample, line in zip(case.samples, lines, strict=True):
        rows = scored(case, sample)
        expected = {
            "rows": len(rows),
            "rate": np.average(rows.y, weights=rows.w),
            "predicted_rate": np.average(rows.p, weights=rows.w),
            "brier": brier_score_loss(rows.y, rows.p, sample_weight=rows.w),
            **strength(rows, -rows.score),
        }
        if not case.spec.target.weight:
            expected["gini_margin"] = gini_margin(rows, -rows.score)
        case.report.expect("Scorecard", "performance", frame_of({sample: expected}, "sample"))
        *curve, _ = roc_curve(rows.y, -rows.score, sample_weight=rows.w, drop_intermediate=False)
        written = curves[curves.series == sample].iloc[:, 1:].to_numpy(float)
        assert written == pytest.approx(np.transpose(curve))
        assert line == pytest.approx(np.transpose(curve), abs=0.001)
    assert list(case.report.table("Scorecard", "performance")["sample"]) == list(case.samples)


def test_the_cards_bands_calibration_and_points(case):
    card = case.spec.scorecard
    labels = [item.label for item in card.bands.bins if item.id >= 0]
    plotted = case.report.table("Scorecard", "calibration_plot")
    lines = drawn_lines(case.report.page.svg("scorecard", "<title>Calibration"))
    for sample, line in zip(case.samples, lines, strict=True):
        rows = scored(case, sample)
        rows["band"] = pd.cut(rows.score, [0, *card.bands.cuts, 9999], False, labels)
        bands = by_bin(rows, "band").rename_axis("band")
        bands["predicted_rate"] = (rows.p * rows.w).groupby(rows.band).sum() / bands.weight
        bands["cumulative_event_share"] = bands.events.cumsum() / bands.events.sum()
        if not case.spec.target.weight:
            tests = map(stats.binomtest, bands.events.astype(int), bands.rows)
            bands[["low_rate", "high_rate"]] = [t.proportion_ci(method="wilson") for t in tests]
        everyone = case.everyone[sample].query("w > 0")
        everyone["band"] = pd.cut(everyone.score, [0, *card.bands.cuts, 9999], False, labels)
        expected = bands.drop(columns=["weight", "woe", "iv"])
        expected = expected.assign(
            rows=everyone.band.value_counts(), share=shares_of(everyone, "band")
        )
        case.report.expect("Scorecard", f"bands_{sample}", expected)
        points = bands[["predicted_rate", "rate"]].to_numpy()
        assert plotted[plotted.series == sample].iloc[:, 1:].to_numpy(float) == pytest.approx(
            points
        )
        assert line == pytest.approx(points, abs=0.001)

    base, *lines = case.report.table("Scorecard", "points").itertuples()
    rows = scored(case, "development")
    by_hand = base.points + sum((rows[own.feature] == own.id) * own.points for own in lines)
    assert (by_hand == case.spec.transform(LOANS, "score").score[rows.index]).all()
    ranges = {}
    for name, own in card.features.items():
        bins, points = by_bin(rows, name), rows[name].map(own.by_id)
        listed = case.report.table("Scorecard", "points", "id").query(f"feature == '{name}'")
        assert list(listed.rate[bins.index]) == pytest.approx(list(bins.rate))
        assert list(listed.share[bins.index]) == pytest.approx(list(bins.weight / rows.w.sum()))
        case.report.expect(name, "bins", listed[["points"]])
        ranges[name] = {
            "least_points": listed.points.min(),
            "most_points": listed.points.max(),
            "baseline": round(np.average(points, weights=rows.w)),
        }
    case.report.expect("Scorecard", "features", frame_of(ranges, "feature"))


def test_a_bins_chart_draws_the_rates(case):
    svg = case.report.page.svg("f-burden", "Bins of burden")
    ticks = [t for t in svg.findall("text") if t.get("text-anchor") == "middle"]
    pixels = [float(t.get("x")) for t in ticks]
    scale = np.poly1d(np.polyfit(pixels, [float(t.text[:-1]) / 100 for t in ticks], 1))
    rates = {name: by_bin(rows, "burden").rate for name, rows in case.samples.items()}
    for item, row in zip(case.spec.feature("burden").bins, svg.findall("g"), strict=True):
        marks = [path.get("d")[1:].split()[0] for path in row.findall("path")]
        drawn = scale(np.array([row.find("circle").get("cx"), *marks], float))
        assert drawn == pytest.approx([own[item.id] for own in rates.values()], abs=0.001)


def psi_table(before, after, sample):
    shares = [labels.value_counts(normalize=True) for labels in (before, after)]
    table = pd.concat(shares, axis=1, keys=["share", f"{sample}_share"]).fillna(0)
    old, new = table.clip(lower=0.0001).to_numpy().T
    return table.assign(psi=rel_entr(old, new) + rel_entr(new, old)).rename_axis("label")


def test_psi_by_bin_sees_through_a_merge(tmp_path):
    features = {"age": "quantile", "income": {"cuts": [20_000], "merge": {"missing": 0}}}
    before, after = loans(1000), NEW.assign(income=NEW.income.mask(NEW.n % 5 < 2))
    spec = bin2sql.fit(before, "bad", features, folds=0)
    report = Written(tmp_path, spec, after)
    ages = [spec.transform(rows, "label").age_label.astype(str) for rows in (before, after)]
    report.expect("age", "new", psi_table(*ages, "new"))
    labels = ["(-inf, 20000)", "[20000, inf)"]
    cut = [pd.cut(rows.income, [-9, 20_000, 1e9], False, labels) for rows in (before, after)]
    expected = psi_table(*(own.astype(object).fillna("missing") for own in cut), "new")
    report.expect("income", "new_psi", expected)
    [unstable] = report.table("Drift", "unstable").itertuples()
    assert (unstable.feature, unstable.state) == ("income", "shifted")
    assert unstable.bins_responsible.startswith(f"missing: {before.income.isna().mean():.1%} to")


def test_drift_overall_and_by_period(case):
    """PSI is of the weight of all rows, whether or not they have a target."""

    def psi(before, after, key="burden"):
        old, new = (
            own.fillna(0).clip(lower=1e-4)
            for own in shares_of(before, key).align(shares_of(after, key))
        )
        return ((new - old) * np.log(new / old)).sum()

    def mean_score(rows):
        return np.average(rows.score, weights=rows.w)

    found = case.everyone
    before, waves = found["development"], found["new"].groupby(NEW.wave.astype(str))
    periods = {wave: {"psi": psi(before, rows)} for wave, rows in waves}
    known, rates = case.samples["new"], by_bin(case.samples["development"], "burden").rate
    outcomes = {}
    for wave, rows in scored(case, "new").groupby(NEW.wave.astype(str)[known.index]):
        periods[wave]["gini"] = strength(rows, rows.burden.map(rates))["gini"]
        outcomes[wave] = {
            "rate": np.average(rows.y, weights=rows.w),
            "predicted_rate": np.average(rows.p, weights=rows.w),
            "score_gini": strength(rows, -rows.score)["gini"],
            "mean_score": mean_score(waves.get_group(wave)),
        }
    case.report.expect("burden", "periods", frame_of(periods, "period"))
    case.report.expect("Drift", "periods", frame_of(outcomes, "period"))
    plotted = case.report.table("Drift", "rate_plot").rate
    lines = frame_of(outcomes, "period")[["rate", "predicted_rate"]]
    assert list(plotted) == pytest.approx(list(lines.melt().value))
    drawn = case.report.table("burden", "psi_plot").PSI
    assert list(drawn) == pytest.approx([own["psi"] for own in periods.values()])

    overall = {f"{n}_psi": psi(before, found[n]) for n in AGAINST}
    overall["worst_psi"] = periods["2"]["psi"]
    case.report.expect("Features", "overview", frame_of({"burden": overall}, "feature"))
    assert case.report.table("Features", "overview", "feature").worst_period["burden"] == "2"
    marks = case.report.page.marks["Features", "overview"].worst_psi
    assert list(case.report.table("Features", "overview").feature[marks == "alert"]) == ["burden"]
    shift = f"alert | burden | It has shifted, with a PSI of {periods['2']['psi']:.3f} in period 2 "
    assert any(finding.startswith(shift) for finding in case.report.findings)

    cuts = [0, *case.spec.scorecard.distribution.cuts, 9999]
    deciles = {
        name: rows.assign(decile=pd.cut(rows.score, cuts, right=False))
        for name, rows in found.items()
    }
    score = {
        name: {
            "psi": psi(deciles["development"], deciles[name], "decile"),
            "mean": mean_score(found[name]),
        }
        for name in AGAINST
    }
    case.report.expect("Drift", "score", frame_of(score, "sample"))


def test_every_source_gives_the_same_report(case, tmp_path, monkeypatch):
    for kind in ("long file", "duckdb") if case.spec.target.weight else ("frame", "sqlite"):
        require_the_same(case, kind, tmp_path, monkeypatch)


def require_the_same(case, engine, tmp_path, monkeypatch):
    options = {"development": LOANS, "data": NEW}
    if engine == "long file":
        monkeypatch.setattr("bin2sql.workflow.open_source.SHORT_FILE_ROWS", 10)
        options["development"] = None
    elif engine != "frame":
        connection = duckdb.connect() if engine == "duckdb" else sqlite3.connect(":memory:")
        for name, frame in {"loans": LOANS, "recent": NEW}.items():
            connection.register(name, frame) if engine == "duckdb" else frame.to_sql(
                name, connection
            )
        options = {"development": "loans", "data": "recent", "engine": connection}
    bin2sql.report(case.spec, tmp_path / "a.html", by="wave", **options)
    found = Page((tmp_path / "a.html").read_text()).tables
    assert found.keys() == case.report.page.tables.keys()
    for key in found.keys() - {("Data", "source")}:
        pd.testing.assert_frame_equal(found[key], case.report.page.tables[key], obj=str(key))


def test_a_continuous_target(tmp_path):
    """With no folds, so that there is no cross-validated figure to rank by."""
    frame = LOANS.assign(spend=1e9 + LOANS.debt + 40 * LOANS.age + 3000 * LOANS.noise)
    names = ["region", "age", "debt", "years"]
    features = dict.fromkeys(names, "quantile") | {"region": "jenks"}
    case = case_of(tmp_path, frame, "spend", features, "w", folds=0)
    rows, held = case.samples.values()
    means = {name: by_bin(rows, name).rate for name in names}
    predicted = pd.DataFrame({name: rows[name].map(means[name]) for name in names})
    covariances = pd.DataFrame(np.cov(predicted.T, aweights=rows.w, ddof=0), names, names)
    spread = pd.Series(np.sqrt(np.diag(covariances)), names)
    expected = {
        name: {
            "r2": r2_score(rows.y, predicted[name], sample_weight=rows.w),
            "holdout_r2": r2_score(held.y, held[name].map(means[name]), sample_weight=held.w),
        }
        for name in names
    }
    expected = frame_of(expected, "feature")
    case.report.expect(AGAINST["holdout"], "comparison", expected, rel=1e-5)
    case.report.expect("Features", "overview", expected[["r2"]].assign(spread=spread), rel=1e-5)
    order = list(case.report.table("Features", "overview").feature)
    assert order == list(expected.r2.sort_values(ascending=False).index)
    assert 'aria-sort="descending"><button' in case.report.page.html
    expect_correlations(case.report, covariances / np.outer(spread, spread))
    case.report.expect("debt", "holdout", by_bin(held, "debt")[["rate"]].add_prefix("holdout_"))


@pytest.mark.parametrize("target", ["grade", None])
def test_several_classes_or_no_target(tmp_path, target):
    grades = pd.cut(LOANS.age + 20 * LOANS.noise, [-99, 35, 60, 999], labels=list("abc"))
    frame = LOANS.assign(grade=grades.astype(str).mask(LOANS.n % 41 == 0))
    features = {"region": None, "debt": "quantile", "years": "quantile", "age": "quantile"}
    case = case_of(tmp_path, frame, target, features, None if target else "w", folds=0)
    rows, held = case.samples.values()

    def cramer(a, b):
        table = pd.crosstab(rows[a], rows[b], 2 * rows.w, aggfunc="sum").fillna(0).astype(int)
        return stats.contingency.association(table)

    pairs = {a: {b: cramer(a, b) for b in features} for a in features}
    expect_correlations(case.report, pd.DataFrame(pairs))
    shares = shares_of(case.everyone["holdout"], "age").to_frame("holdout_share")
    case.report.expect("age", "holdout", shares)
    if not target:
        return
    expected = {}
    for name in features:
        chances = pd.crosstab(rows[name], rows.y, normalize="index")
        areas = [roc_auc_score(s.y, chances.loc[s[name]], multi_class="ovr") for s in (rows, held)]
        expected[name] = dict(zip(("auc", "holdout_auc"), areas, strict=True))
    expected = frame_of(expected, "feature")
    case.report.expect(AGAINST["holdout"], "comparison", expected)
    order = case.report.table("Features", "overview").feature
    assert list(order) == list(expected.auc.sort_values(ascending=False).index)
    classes = pd.crosstab(held.age, held.y).add_prefix("holdout class ").rename_axis("id")
    case.report.expect("age", "holdout", classes)


def test_an_imported_card_is_measured_on_its_own_points(tmp_path):
    frame = LOANS.dropna(subset="bad").astype({"bad": int})
    columns = ["age", "debt", "region"]
    bins = bin2sql.BinningPipeline(value="woe")
    pipeline = make_pipeline(bins, LogisticRegression()).fit(frame[columns], frame.bad)
    spec = bin2sql.from_pipeline(pipeline)
    frame = frame.rename(columns={"bad": spec.target.name})
    report = Written(tmp_path, spec, development=frame)
    score = spec.transform(frame, "score").score
    expected = strength(counted(spec, frame), -score)
    report.expect("Scorecard", "performance", frame_of({"development": expected}, "sample"))
    shares = report.table("Scorecard", "bands_development").share[:-1]
    assert list(shares) == pytest.approx([0.1] * 10, abs=0.07)
    assert "imported" in report.table("Manual edits", "edits", "feature").change["the scorecard"]

    bare = [replace(feature, statistics=None, fit=None) for feature in spec.features.values()]
    report = Written(tmp_path, replace(bin2sql.Spec.of(bare), scorecard=spec.scorecard), frame)
    assert "the spec has no target" in report.page.sentences["Scorecard"]
    assert report.table("Scorecard", "bands_new", "band").rows["total"] == len(frame)
