"""A spec records its outputs, so `generate` and `generate --check` need no other flags."""

import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import yaml

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec
from bin2sql.spec.io.schema import json_schema
from tests.editor.driving import editing

JOB = "--dialect hive --emit select --from loans --value label -o jobs/score.hql"
DBT = "--dialect duckdb --emit dbt -o ."
HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


def save(path="bins.yml", name=None):
    features = [Feature("age", "integer", cuts=[18]), Feature("km", "number", cuts=[2.5])]
    replace(Spec.of(features), name=name).save(path)


def rewrite(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def generate(cli):
    Path("dbt_project.yml").write_text("name: mine\n")
    save()
    return lambda line="", status=0: cli("generate", *shlex.split(line), status=status).stderr


def test_saved_outputs_are_written_and_checked_with_no_flags(generate, cli):
    generate(f"{DBT} --save")
    generate(f"{JOB} --save")
    document = yaml.safe_load(Path("bins.yml").read_text())
    assert document["outputs"] == yaml.safe_load("""
      - {emit: dbt, dialect: [duckdb], to: .}
      - {emit: select, dialect: hive, from: loans, value: [label], to: jobs/score.hql}""")
    jsonschema.validate(document, json_schema())
    hook = yaml.safe_load(HOOKS.read_text())[0]["entry"].split()[1:]
    cli(*hook)
    rewrite("bins.yml", "[18]", "[21]")
    before = contents()
    said = cli(*hook, status=1).stderr
    assert "bin_age.sql" in said and "jobs/score.hql" in said and "edited" not in said
    assert contents() == before
    generate()
    assert "< 21" in Path("jobs/score.hql").read_text()
    assert "< 21" in Path("macros/bin2sql/bin_age.sql").read_text()
    cli(*hook)


@pytest.mark.parametrize(
    "line",
    [
        "--dialect hive --emit select --from '${db}.t' --templated --header-file top.sql -f km",
        "--dialect postgres --emit select --from t --join-tables --schema s --prefix ''",
        "--dialect spark --emit drift --from t --by day --every week --max-psi 0.5 --count n",
        """--dialect mysql --emit select --from "SELECT * FROM t WHERE token = '#: {a}'" """,
        "--dialect snowflake --name-case lower --value id --value onehot",
        "--emit python",
    ],
)
def test_a_recorded_output_is_the_one_that_its_flags_gave(generate, cli, line):
    Path("rows.csv").write_text("age,km,y\n" + "".join(f"{n},{n / 9},{n % 2}\n" for n in range(40)))
    cli("recount", "rows.csv", "--target", "y")
    Path("top.sql").write_text("SET x = 1;\n")
    generate(f"{line} -o out.txt --save")
    wanted = contents()
    Path("out.txt").unlink()
    generate()
    assert contents() == wanted


def test_paths_lead_from_the_spec_wherever_the_command_runs(generate):
    save("repo/specs/a.yml")
    Path("repo/top.sql").write_text("SET x = 1;\n")
    generate(
        "--spec repo/specs/a.yml --dialect hive --header-file repo/top.sql -o repo/a.sql --save"
    )
    assert 'header_file: "../top.sql", to: "../a.sql"}' in Path("repo/specs/a.yml").read_text()
    shutil.move("repo", "clone")
    os.chdir("clone/specs")
    generate("--spec a.yml --check")
    rewrite("../top.sql", "1", "2")
    assert "Stale: ../a.sql." in generate("--spec a.yml --check", status=1)


def test_saving_to_a_path_again_replaces_its_record(generate):
    generate(f"{JOB} --save")
    generate("--emit python -o card.py --save")
    rewrite("bins.yml", "card.py}", "card.py}  # for the API")
    assert "records other options for jobs/score.hql" in generate(f"{JOB} --value id")
    generate(f"{JOB} --value id --save")
    assert [output.value for output in bin2sql.load().outputs] == [("label", "id"), ()]
    assert "card.py}  # for the API" in Path("bins.yml").read_text()


def test_outputs_outlive_every_command_that_writes_the_spec(generate, cli):
    rows = "".join(f"{n},{n % 7},{int(n % 10 < n // 30)}\n" for n in range(300))
    Path("rows.csv").write_text("age,km,y\n" + rows)
    Path("more.sql").write_text("SELECT CASE WHEN km < 3 THEN 0 ELSE 1 END AS far FROM t")
    generate(f"{JOB} --save")
    recorded = bin2sql.load().outputs
    for line in [
        "recount rows.csv --target y",
        "fit -f age:quantile --force",
        "compare -f km --method tree --save --force",
        "scorecard",
        "import more.sql --dialect duckdb",
    ]:
        before = Path("bins.yml").read_text()
        cli(*line.split())
        assert Path("bins.yml").read_text() != before
        assert bin2sql.load().outputs == recorded, line
    assert cli("scorecard").stderr.endswith("Next: bin2sql generate\n")
    with editing() as page:
        page.edit("age", "add_cut", at="7")
        page.do("save")
    assert 7 in bin2sql.load().feature("age").cuts
    assert bin2sql.load().outputs == recorded


def test_one_edited_file_stops_every_output_of_every_spec(generate):
    for name in "ab":
        save(f"{name}.yml", name)
        generate(f"--spec {name}.yml --dialect hive -o {name}.sql --save")
    both = "--spec a.yml --spec b.yml"
    generate(f"{both} {DBT} --save")
    rewrite("a.yml", "[18]", "[30]")
    rewrite("b.sql", "< 18", "< 21")
    before = contents()
    stale, _, edited = generate(f"{both} --check", status=1).partition("b.sql was edited by hand")
    assert "a.sql" in stale and "a_bin_age.sql" in stale and "b_bin_age" not in stale
    assert "< 21" in edited
    assert "nothing was written" in generate(both, status=2)
    assert contents() == before
    generate(f"{both} --force")
    assert "< 30" in Path("a.sql").read_text() and "< 18" in Path("b.sql").read_text()
    generate(f"{both} --spec ./a.yml --check")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--check", "bins.yml records no outputs"),
        ("--dialect hive --save", "--save needs a path"),
        (f"{JOB} --save --check", "--check writes nothing"),
        ("--dialect hve -o a.sql --save", "Did you mean 'hive'"),
        ("--dialect hive -o dbt_project.yml --save", "would be lost"),
        ("--spec bins.yml --spec b.yml --dialect hive", "a second --spec needs a path"),
        (f"--spec bins.yml --spec b.yml {JOB} --save", "both have an output at jobs/score.hql"),
        (f"--spec bins.yml --spec b.yml {DBT}", "both have an output at macros/bin2sql"),
        (
            "--dialect duckdb --emit select -o a.sql --save "
            """--from "SELECT * FROM postgres_scan('password=hunter22', 'public', 't')" """,
            "seems to hold a password",
        ),
    ],
)
def test_a_refusal_writes_and_records_nothing(generate, line, message):
    save("b.yml")
    before = contents()
    assert message in generate(line, status=2)
    assert contents() == before


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("{dialect: hive}", "`outputs`: `to` is missing"),
        ("{dialect: hive, form: t, to: b.sql}", "Did you mean 'from'"),
        ("{dialect: hive, templated: maybe, to: b.sql}", "true or false"),
        ("{dialect: hive, features: [kms], to: b.sql}", "the output to b.sql: unknown feature"),
        ("{dialect: hive, value: score, to: b.sql}", "the output to b.sql: the spec has no score"),
        ("{dialect: hive, name_case: big, to: b.sql}", "unknown name case"),
        ("{emit: dbt, dialect: hive, from: t, to: .}", "`--emit dbt` takes no --from"),
        ("{dialect: spark, to: ./a.sql}", "both have an output at a.sql"),
    ],
)
def test_a_mistake_in_a_written_record_is_named(generate, output, message):
    with Path("bins.yml").open("a") as file:
        file.write(f"outputs:\n  - {{dialect: hive, to: a.sql}}\n  - {output}\n")
    assert message in generate(status=2)
    assert not Path("a.sql").exists()


def test_from_python(generate):
    with pytest.raises(Bin2SqlError, match="records no outputs"):
        bin2sql.generate_recorded(bin2sql.load())
    spec = bin2sql.load().record_output(Path("jobs/score.hql"), "hive", "select", table="loans")
    assert bin2sql.generate_recorded(spec, check=True) == ["jobs/score.hql"]
    assert not Path("jobs").exists()
    assert bin2sql.generate_recorded(spec) == ["jobs/score.hql"]
    spec.save()
    assert generate("--check") == "jobs/score.hql is up to date.\n"
