import os
import shlex
from pathlib import Path

import pytest
import yaml

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec
from bin2sql.export.dbt.package import dialect_macros
from tests.export.dbt.projects import EXAMPLE, ROOT

KM, REGION = Feature("km", "number", (5.5,)), Feature("region", "text", groups=(("a",), ("b",)))
GENERATE = ["generate", "--dialect", "duckdb", "--emit", "dbt", "-o"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: mine\n")
    return tmp_path


def generate(folder, *features, **options):
    return bin2sql.generate_dbt(Spec.of(features), "duckdb", folder, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("spec", ["bins.yml", "lateness.yml"])
def test_the_examples_committed_files_are_up_to_date(cli, spec):
    cli(*GENERATE, EXAMPLE, "--spec", EXAMPLE / spec, "--check")


def test_the_packages_dialect_facts_are_those_of_the_records():
    path = ROOT / "macros" / "dialect.sql"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(dialect_macros())
    assert path.read_text() == dialect_macros()


def test_the_examples_spec_is_what_its_recipe_gives(cli):
    cli("fit", EXAMPLE / "seeds" / "flights.csv", "--recipe", EXAMPLE / "recipe.yml")
    fitted, kept = (bin2sql.load(place / "bins.yml").features for place in (Path(), EXAMPLE))
    assert [(f.cuts, f.listed) for f in fitted.values()] == [
        (f.cuts, f.listed) for f in kept.values()
    ]


def test_the_hook_fails_until_the_files_are_generated(cli, folder):
    hook, _ = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    check = [*shlex.split(hook["entry"])[1:], *GENERATE[1:], "."]
    Spec.of([KM]).save()
    before = contents(folder)
    assert "bin_km.sql" in cli(*check, status=1).stderr
    assert contents(folder) == before
    cli(*GENERATE, ".")
    cli(*check)


def test_only_changed_files_are_written_and_line_ends_do_not_count(folder):
    generate(folder, KM, REGION)
    path = folder / "macros/bin2sql/bin_region.sql"
    path.write_bytes(windows := path.read_bytes().replace(b"\n", b"\r\n"))
    changed = generate(folder, Feature("km", "number", (6,)), REGION)
    assert "macros/bin2sql/bin_km.sql" in changed
    assert not [name for name in changed if "region" in name]
    assert path.read_bytes() == windows


def test_a_dropped_features_files_go_and_the_users_stay(folder):
    generate(folder, KM, REGION)
    copy, own = folder / "macros/bin2sql/my_region.sql", folder / "models/bin2sql/notes.bin"
    copy.write_bytes((folder / "macros/bin2sql/bin_region.sql").read_bytes())
    own.write_bytes(b"\xff\xfe")
    generate(folder, KM)
    assert [path for path in contents(folder) if "region" in path.name] == [copy]
    assert own.exists()
    assert generate(folder, KM, check=True) == []


def test_a_users_file_is_never_overwritten(folder):
    generate(folder, KM)
    (folder / "models/bin2sql/dim_region_group.sql").write_text("select 'mine'")
    before = contents(folder)
    with pytest.raises(Bin2SqlError, match=r"dim_region_group\.sql was not written by bin2sql"):
        generate(folder, KM, REGION, join_tables=True)
    assert contents(folder) == before


def test_a_second_spec_cannot_replace_the_first(cli, folder):
    Spec.of([KM, REGION]).save("churn/bins.yml")
    Spec.of([KM]).save("fraud/bins.yml")
    cli(*GENERATE, "project", "--spec", "churn/bins.yml")
    before = contents(folder)
    refusal = cli(*GENERATE, "project", "--spec", "fraud/bins.yml", status=2).stderr
    assert "holds the files of churn/bins.yml" in refusal
    with pytest.raises(Bin2SqlError, match="would be lost"):
        generate(folder / "project", Feature("age", "number", (30,)))
    assert contents(folder) == before


def test_a_spec_that_moved_keeps_its_files(cli, folder):
    Spec.of([KM]).save("old.yml")
    cli(*GENERATE, "project", "--spec", "old.yml")
    Path("old.yml").rename("new.yml")
    cli(*GENERATE, "project", "--spec", "new.yml", "--check")
    cli(*GENERATE, "project", "--spec", "new.yml")
    assert "Spec: ../new.yml" in Path("project/macros/bin2sql/bin2sql_runtime.sql").read_text()


def test_a_name_too_long_for_a_file_is_named(folder):
    with pytest.raises(Bin2SqlError, match=r"feature '距距.*shorter name"):
        generate(folder, Feature("距" * 45, "number", (1,)))


def test_a_failure_half_way_changes_nothing(folder):
    generate(folder, KM)
    (folder / "dbt_project.yml").write_text("test-paths: [blocked, tests]")
    (folder / "blocked").write_text("a file where a folder should be")
    before = contents(folder)
    with pytest.raises(Bin2SqlError, match="cannot write"):
        generate(folder, KM, REGION)
    assert contents(folder) == before


def test_files_follow_the_projects_own_folders(folder):
    generate(folder, KM)
    (folder / "dbt_project.yml").write_text(
        "macro-paths: [src/m, macros]\nmodel-paths: [marts, models]\ntest-paths: [checks, tests]"
    )
    generate(folder, KM)
    places = {path.parent.relative_to(folder).as_posix() for path in contents(folder)}
    assert places == {".", "src/m/bin2sql", "marts/bin2sql", "checks/bin2sql"}


@pytest.mark.parametrize(
    "text", ["a: [", "words", "macro-paths: macros", "test-paths: []", "model-paths: ['{{ x }}']"]
)
def test_a_project_file_that_names_no_folder_is_refused(folder, text):
    (folder / "dbt_project.yml").write_text(text)
    with pytest.raises(Bin2SqlError, match=r"dbt_project\.yml"):
        generate(folder, KM)


def test_what_cannot_be_generated_is_refused(folder):
    with pytest.raises(Bin2SqlError, match="would both be called 'a_b'"):
        generate(folder, Feature("a/b", "number", ()), Feature("a b", "number", ()))
    with pytest.raises(Bin2SqlError, match="recount"):
        generate(folder, KM, value="woe")
    with pytest.raises(Bin2SqlError, match="no features"):
        generate(folder)
