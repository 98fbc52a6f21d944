"""What a pull request shows of the generated files."""

import difflib
import re
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import jinja2
import pandas as pd
import pytest
from jinja2 import nodes

import bin2sql
from bin2sql import Feature, Spec
from bin2sql.export.dbt.names import VARIABLES
from tests.export.dbt.named_suite import RISK, WORDS
from tests.export.dbt.projects import EXAMPLE

VERSION_FILE = "macros/bin2sql/bin2sql_version.sql"


@pytest.fixture(scope="module")
def sample():
    flights = pd.read_csv(EXAMPLE / "seeds" / "flights.csv", parse_dates=["flight_date"])
    return flights.assign(weekday=flights.flight_date.dt.day_name())


def lines(spec, folder, dialect="duckdb", **options):
    folder.mkdir(exist_ok=True)
    (folder / "dbt_project.yml").write_text("name: mine\n")
    bin2sql.generate_dbt(spec, dialect, folder, **options)
    paths = (path for path in folder.glob("*/bin2sql/**/*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text().splitlines() for path in paths}


def macros_and_models(files):
    return {name: own for name, own in files.items() if not name.startswith("tests/")}


def to_review(files):
    """Those that no .gitattributes collapses."""
    attributes = (own[1:] for name, own in files.items() if name.endswith(".gitattributes"))
    patterns = [line.split()[0] for own in attributes for line in own]
    return {
        name: own
        for name, own in macros_and_models(files).items()
        if not any(fnmatch(Path(name).name, pattern) for pattern in patterns)
    }


@pytest.fixture(scope="module")
def card(sample):
    features = ["distance", "hour", "month", "weekday", "carrier", "origin"]
    earlier = sample[sample.index % 10 > 0]
    spec = bin2sql.fit(earlier, "late", features)
    return bin2sql.scorecard(spec, earlier, keep=list(spec.features), bands=4)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark"])
def test_a_card_takes_60_lines_a_feature_and_a_refit_60_in_all(sample, card, tmp_path, dialect):
    before = lines(card, tmp_path, dialect)
    assert sum(map(len, macros_and_models(before).values())) <= 60 * len(card.features)

    # The table has grown since the card was fitted, so every feature's WoE and rates move too.
    for name in ("hour", "carrier"):
        refitted = bin2sql.scorecard(bin2sql.fit(sample, "late", [name], into=card), sample)
        after = lines(refitted, tmp_path, dialect)
        changed = {
            path: [line for line in difflib.ndiff(own, after[path]) if line[0] in "+-"]
            for path, own in to_review(before).items()
        }
        assert changed[f"macros/bin2sql/bin_{name}.sql"]
        assert sum(map(len, changed.values())) <= 60


def test_a_bins_condition_label_and_points_stand_on_one_line(card, tmp_path):
    macro = lines(card, tmp_path)["macros/bin2sql/bin_hour.sql"]
    hour, points = card.feature("hour"), card.scorecard.features["hour"].by_id
    for item, cut in zip(hour.bins, hour.cuts, strict=False):
        start = f"  WHEN {{{{ column }}}} < {cut} THEN {{{{ bin.format({item.id}, "
        [line] = [line for line in macro if line.startswith(start)]
        assert line.removeprefix(start) == f"\"'{item.label}'\", {points[item.id]}) }}}}"


def test_a_small_feature_has_a_dimension_model_only_where_it_is_wanted(tmp_path):
    def grouped(name, count):
        return Feature(name, "text", groups=[list(map(str, range(count)))])

    def dimensions(features, dialect="duckdb", **options):
        files = lines(Spec.of(features), tmp_path, dialect, **options)
        joins = re.findall(r"macro bin2sql_join_(\w+)", str(files))
        assert sorted(re.findall(r"dim_(\w+)_group", str(list(files)))) == sorted(joins)
        return sorted(joins)

    features = [grouped(name, 2) for name in "abc"] + [grouped("mid", 51), grouped("large", 201)]
    assert dimensions(features) == ["large", "mid"]  # DuckDB joins faster from 51 categories
    assert dimensions(features, "postgres") == ["large"]
    assert dimensions(features, join_tables=True) == ["a", "b", "c", "large", "mid"]
    assert dimensions([*features, *(grouped(f"f{i}", 51) for i in range(49))]) == ["large"]
    (tmp_path / "models" / "mine.sql").write_text("select * from {{ ref('dim_a_group') }}")
    (tmp_path / "snapshots").mkdir()
    (tmp_path / "snapshots" / "mine.sql").write_text("select * from t {{ bin2sql_join_b() }}")
    assert dimensions(features, "postgres") == ["a", "b", "large"]


def test_a_version_follows_its_outputs_and_nothing_else(sample, tmp_path_factory):
    spec = bin2sql.scorecard(bin2sql.fit(sample, "late", ["hour", "carrier"]), sample, bands=3)

    def versions(own, dialect="duckdb"):
        text = str(lines(own, tmp_path_factory.mktemp("versions"), dialect)[VERSION_FILE])
        named = dict(re.findall(r'"(\w+)": \(?"(h[0-9a-f]{15})"', text))
        return named | {"whole": re.search(r'else "(h[0-9a-f]{15})"', text)[1]}

    def changed(own, **options):
        new = versions(own, **options)
        return {name for name, version in usual.items() if new[name] != version}

    def with_card(**changes):
        return replace(spec, scorecard=replace(spec.scorecard, **changes))

    usual, card, totals = versions(spec), spec.scorecard, {"score", "probability", "band"}
    noted = spec.with_features([replace(spec.feature("hour"), note="looked at")])
    assert changed(noted, dialect="spark") == set()
    labels = list("abcdefgh")[: spec.feature("carrier").size]
    assert changed(spec.set_labels("carrier", labels)) == {"carrier", "label", "whole"}
    assert changed(bin2sql.recount(spec, sample[:9000])) == {
        "hour",
        "carrier",
        "woe",
        "rate",
        "whole",
    }
    assert changed(with_card(base=1)) == {*totals, "whole"}
    assert changed(with_card(scaling=replace(card.scaling, pdo=40))) == {"probability", "whole"}
    coded = {**card.features, "hour": replace(card.features["hour"], reason="H1")}
    assert changed(with_card(features=coded)) == {"reasons", "whole"}
    assert "score" not in changed(bin2sql.fit(sample, "late", ["origin"], into=spec))


def test_the_scores_version_follows_the_points_of_each_value_and_not_its_bin(tmp_path_factory):
    def version(case):
        spec = bin2sql.from_sql(
            f"SELECT 9 + {case} + CASE WHEN z < 1 THEN 1 ELSE 2 END AS score FROM t", "duckdb"
        )
        text = str(lines(spec, tmp_path_factory.mktemp("versions"))[VERSION_FILE])
        return re.search(r'"score": "(\w+)"', text)[1]

    same = [
        "CASE WHEN x < 5 THEN 1 WHEN x >= 5 THEN 2 ELSE 0 END",
        "CASE WHEN x < 3 THEN 1 WHEN x < 5 THEN 1 WHEN x >= 5 THEN 2 ELSE 0 END",
    ]
    regrouped = [
        "CASE WHEN x = 'a' THEN 1 WHEN x = 'b' THEN 2 ELSE 0 END",
        "CASE WHEN x = 'b' THEN 2 WHEN x = 'a' THEN 1 WHEN x = 'c' THEN 0 ELSE 0 END",
    ]
    others = [
        "CASE WHEN x < 6 THEN 1 WHEN x >= 6 THEN 2 ELSE 0 END",
        "CASE WHEN x <= 5 THEN 1 WHEN x > 5 THEN 2 ELSE 0 END",
        "CASE WHEN x < 5 THEN 1 WHEN x >= 5 THEN 3 ELSE 0 END",
        "CASE WHEN x < 5 THEN 1 WHEN x >= 5 THEN 2 ELSE 1 END",
        "CASE WHEN y < 5 THEN 1 WHEN y >= 5 THEN 2 ELSE 0 END",
        "CASE WHEN x = 'b' THEN 1 WHEN x = 'a' THEN 2 ELSE 0 END",
        "CASE WHEN x = 'a' THEN 1 WHEN x = 'b' THEN 2 WHEN x IS NULL THEN 0 ELSE 4 END",
    ]
    assert len(set(map(version, same))) == len(set(map(version, regrouped))) == 1
    assert len(set(map(version, [same[0], regrouped[0], *others]))) == 2 + len(others)


def test_no_variable_of_ours_can_hide_the_projects_name(tmp_path):
    blocks = re.compile(r"(?<=\{% )(end)?test\b")
    found = set()
    for spec in (RISK, WORDS):
        for name, own in lines(spec, tmp_path).items():
            if name.endswith(".sql"):
                text = blocks.sub(r"\1macro", "\n".join(own))
                tree = jinja2.Environment(extensions=["jinja2.ext.do"]).parse(text)
                found |= {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    assert {"bin", "column", "kind"} < found <= VARIABLES
