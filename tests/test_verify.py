"""`treec verify` and the test query: they pass on agreement, and catch each kind of fault."""

import math
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner
from engines import address, on

import treec
from treec.cli import main
from treec.workflow.databases import connect

RULES = """treec 1
model loans
input income: number
input debt: number
input home: category ["own", "rent", "family"]
output status: category ["good", "bad"]
when income <= 32000.5 or income is missing:
  when debt > 700.25:
    R1: status = "bad"
  when debt > 100 and home = "rent":
    R2: status = "bad"
  otherwise:
    R3: status = "good"
when debt <= 50.5:
  R4: status = "bad"
when home = "family" and (debt > 9000 or debt is missing):
  R6: status = "bad"
otherwise:
  R5: status = "good"
"""
MODEL = treec.parse(RULES)
CREDIT = Path(__file__).parents[1] / "examples" / "credit" / "credit_g.csv"


def moved(number, towards):
    return f"{math.nextafter(number, towards)!r}e0"


# Each is (old, new) for the SQL, then for the Python.
FAULTS = {
    "< for <=": (("<= 50.5", "< 50.5"), ("<= 50.5", "< 50.5")),
    ">= for >": (("> 32000.5", ">= 32000.5"), ("> 32000.5", ">= 32000.5")),
    "a dropped NULL test": ((" OR debt_ IS NULL", ""), (" or debt != debt", "")),
    "one ulp up": (("700.25", moved(700.25, 1e9)),) * 2,
    "one ulp down": (("32000.5", moved(32000.5, 0)),) * 2,
    "a changed decision": (("700.25 THEN 'bad'", "700.25 THEN 'good'"), ('"R1", "bad"', '"R1", "good"')),
    "a changed label": (("'rent'", "'Rent'"), ('== "rent"', '== "Rent"')),
    "unseen labels": (
        ("= 'rent'", "NOT IN ('own', 'family')"),
        ('== "rent"', 'not in ("own", "family", None)'),
    ),
}


def broken(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loans.rules").write_text(RULES)
    return lambda *arguments: CliRunner().invoke(
        main, ["verify", "loans.rules", *arguments], catch_exceptions=False
    )


def test_agreement_exits_0(run):
    result = run()
    assert result.exit_code == 0
    assert "reach 6 of 6 rules" in result.output
    assert result.output.count("agrees on all") == 4


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("target", ["duckdb", "sqlite", "python"])
def test_a_broken_file_exits_1(run, tmp_path, target, fault):
    option = "python" if target == "python" else "sql"
    text = MODEL.compile("python") if target == "python" else MODEL.compile("sql", dialect=target)
    (tmp_path / "deployed").write_text(text)
    assert run(f"--{option}", "deployed").exit_code == 0
    (tmp_path / "deployed").write_text(broken(text, *FAULTS[fault][target == "python"]))
    result = run(f"--{option}", "deployed")
    assert result.exit_code == 1
    assert "DIFFERS" in result.output
    assert "and should be" in result.output
    assert "  income " in result.output


def test_the_test_query_catches_each_fault(engine):
    sql = MODEL.compile("sql", dialect=engine.dialect, form="test")
    assert engine.rows(sql) == []
    head, found, rest = sql.partition("AS prediction")
    # The tree is the last thing before its name, and the probes come either before it or after.
    probes, case, tree = (
        head.rpartition("\n    CASE\n") if "\n    CASE\n" in head else head.rpartition("SELECT CASE")
    )
    column = "CAST(t.`debt` AS DOUBLE)" if engine.dialect in ("mysql", "mariadb") else "debt_"
    for (old, new), _ in FAULTS.values():
        assert engine.rows(probes + case + broken(tree, old.replace("debt_", column), new) + found + rest), (
            new
        )


def test_every_change_to_one_test_of_a_trained_tree_is_caught(tmp_path):
    credit = treec.train(CREDIT, "class", max_leaves=15, prune="none")
    head, case, tree = credit.compile("sql", dialect="sqlite").partition("SELECT CASE")
    labels = {f"{i.name}_": i.labels for i in credit.ir.inputs}
    changes = []
    for found in re.finditer(r"WHEN (\w+) (?:[<>]=? ([\d.]+)|IN \(([^)]+))", tree):
        if found[2]:
            changes += [(found.span(2), str(float(found[2]) + step)) for step in (-1, 1)]
        else:
            changes += [(found.span(3), f"{found[3]}, '{label}'") for label in labels[found[1]]]
    frame = pd.read_csv(CREDIT)
    right, caught = credit.predict(frame).tolist(), []
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("data", connection, index=False)
        for (start, end), text in changes:
            (tmp_path / "a.sql").write_text(sql := head + case + tree[:start] + text + tree[end:])
            if [row[-1] for row in connection.execute(sql)] != right:
                caught.append(not treec.verify(credit, sql=tmp_path / "a.sql"))
    assert len(caught) > 10
    assert all(caught)


@pytest.mark.parametrize("form", ["view", "dbt"])
def test_a_deployed_file_may_be_a_view_or_a_dbt_model_saved_on_windows(run, tmp_path, form):
    options = {"ref": "loans"} if form == "dbt" else {"table": "risk.loans"}
    text = MODEL.compile("sql", form=form, outputs="prediction,rule", rename={"rule": "why"}, **options)
    (tmp_path / "a.sql").write_text(text.rstrip() + ";\n", encoding="utf-8-sig", newline="\r\n")
    assert run("--sql", "a.sql", "--rename", "rule=why").exit_code == 0
    (tmp_path / "a.sql").write_text(broken(text, "'R5'", "'R7'"))
    assert 'rule is "R7", and should be "R5"' in run("--sql", "a.sql", "--rename", "rule=why").output


def test_dropped_rows_and_exceptions_are_disagreements(run, tmp_path):
    (tmp_path / "a.sql").write_text(MODEL.compile("sql") + "WHERE income > 0")
    (tmp_path / "a.py").write_text(broken(MODEL.compile("python"), "return _NAN", "return None"))
    result = run("--sql", "a.sql", "--python", "a.py")
    assert "the row was dropped" in result.output
    assert "it raises TypeError" in result.output


def test_rows_of_a_file_are_compared_and_named_by_line(run, tmp_path):
    (tmp_path / "rows.csv").write_text("income,debt,home\n1,2,own\n40000,77,boat\ninf,,\n")
    assert "3 more rows" in run("--data", "rows.csv").output
    assert run("--data", "rows.csv").exit_code == 0
    (tmp_path / "a.sql").write_text(broken(MODEL.compile("sql"), "<= 50.5", "<= 50.5 OR debt_ = 77"))
    assert run("--sql", "a.sql").exit_code == 0
    result = run("--sql", "a.sql", "--data", "rows.csv")
    assert 'line 3, rule R5: prediction is "bad"' in result.output
    assert 'income = 40000, debt = 77, home = "boat"' in result.output


@pytest.fixture(params=["sqlite", "duckdb"])
def stored(request, tmp_path):
    """The URL of a database file with the table "loans"."""
    with closing(
        {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(tmp_path / "bank.db")
    ) as connection:
        connection.execute(
            "CREATE TABLE loans (YEARLY DECIMAL(12, 2), debt REAL, home TEXT, prediction TEXT)"
        )
        connection.execute("INSERT INTO loans VALUES (32000.5, 700.3, 'own', 'x'), (NULL, 101, 'rent', 'y')")
        connection.commit()
    return f"{request.param}:///bank.db"


def test_a_table_is_compared_and_left_untouched(run, stored, tmp_path):
    before = (tmp_path / "bank.db").read_bytes()
    for binding in (["--bind", "income=YEARLY"], ["--bind-sql", "income=CASE WHEN 1 = 1 THEN YEARLY END"]):
        result = run("--db", stored, "--table", "loans", *binding)
        assert result.exit_code == 0
        assert "table loans  agrees on all 2 rows" in result.output
    assert (tmp_path / "bank.db").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "loans"], 'no column "income"'),
        (["--table", "lones"], 'could not read the table "lones"'),
        (["--table", "loans", "--bind", "income=YEARLY", "--bind", "home=YEARLY"], "shares its column"),
        (["--table", "loans", "--bind", "income=YEARLY", "--bind-sql", "home=debt"], "of another type"),
    ],
)
def test_a_table_that_does_not_fit_gives_one_message(run, stored, arguments, message):
    result = run("--db", stored, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


@on("postgres", "mariadb", "mysql", "trino")
def test_a_server_is_reached_by_its_url(engine, run):
    text = "TEXT" if engine.dialect != "trino" else "VARCHAR"
    engine.create("served", {"income": "DECIMAL(12, 2)", "debt": "REAL", "home": text}, [(1, 700.3, "own")])
    result = run("--db", address(engine.dialect).replace("mariadb:", "mysql:"), "--table", "served")
    assert result.exit_code == 0
    assert f"{engine.dialect}, table served  agrees" in result.output


@on("postgres", "mariadb", "mysql")
def test_a_servers_connection_cannot_write(engine):
    engine.create("kept", {"id": "INT"}, [(1,)])
    with (
        connect(address(engine.dialect)) as database,
        pytest.raises(treec.TreecError, match=r"(?i)read.only"),
    ):
        database.query("DELETE FROM kept", "write")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://ann:s3cret@/bank?host={folder}", "Cannot connect to postgresql://ann@/bank"),
        ("postgresql://ann@/bank?host={folder}&password=s3cret", "Cannot connect"),
        ("postgresql://ann:s3c@s3cret@/bank?host={folder}", "Cannot read the database's URL"),
        ("postgresql://ann:s3cret", "Cannot read the database's URL"),
        ("host={folder} password=s3cret", "Cannot read the database's URL"),
        ("postgresq://ann:s3cret@/bank", 'Did you mean "postgres'),
        ("postgresql+nodriver://ann:s3cret@/bank", 'The driver "nodriver" is not installed'),
        ("sqlite:///absent.db", "no such file"),
        ("duckdb:///absent.db", "no such file"),
    ],
)
def test_a_bad_url_gives_one_message_and_never_the_password(run, tmp_path, url, message):
    result = run("--db", url.format(folder=tmp_path))
    assert result.exit_code == 2
    assert message in result.output
    assert "s3cret" not in result.output
    assert len(result.output.splitlines()) == 1
    assert not (tmp_path / "absent.db").exists()


def test_a_missing_driver_names_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert 'extra "duckdb"' in run("--db", "duckdb://").stderr
    result = run()
    assert result.exit_code == 0
    assert "Not checked on duckdb" in result.output


def test_an_engine_that_is_not_built_in_points_to_the_test_query(run):
    assert "--dialect snowflake --form test" in run("--dialect", "snowflake").stderr
