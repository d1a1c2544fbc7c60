"""The dbt forms, under dbt itself."""

import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from engines import address

import treec
from treec.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
TEMPLATE_TEXT = """treec 1
model m
input `{{ home }}`: category ["{% own", "#} {#"]
output y: category ["{{ it's }}", "b\\\\"]
when `{{ home }}` = "{% own":
  `{# R1`: y = "{{ it's }}"
otherwise:
  R2: y = "b\\\\"
"""
SOURCES = """version: 2
sources:
  - name: raw
    config: {external_location: "read_csv('homes.csv', header = true)"}
    tables: [{name: homes}]
"""


def test_the_example_is_current():
    result = CliRunner().invoke(main, ["build", "--check", "--config", str(EXAMPLES / "dbt" / "treec.toml")])
    assert result.exit_code == 0, result.output


@pytest.mark.dbt
def test_dbt_builds_the_example_and_a_model_full_of_template_syntax(tmp_path):
    project = shutil.copytree(EXAMPLES, tmp_path / "examples") / "dbt"
    awkward = treec.parse(TEMPLATE_TEXT)
    options = {"source": "raw.homes", "outputs": "prediction,rule,proba"}
    (project / "homes.csv").write_text("{{ home }}\n{% own\n#} {#\n")
    (project / "models/sources.yml").write_text(SOURCES)
    (project / "models/m_scored.sql").write_text(awkward.compile("sql", form="dbt", **options))
    (project / "models/m_scored.yml").write_text(awkward.compile("sql", form="dbt-schema", **options))

    built = subprocess.run([address("dbt"), "build"], cwd=project, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout
    assert "PASS=18 WARN=0" in built.stdout

    with duckdb.connect(project / "credit.duckdb") as connection:
        connection.execute(f"SET file_search_path = '{project}'")
        rules = [rule for (rule,) in connection.execute("SELECT rule FROM decisions ORDER BY id").fetchall()]
        scored = connection.execute("SELECT prediction, rule FROM m_scored").fetchall()
    assert rules == treec.load(project / "credit.rules").apply(EXAMPLES / "credit" / "credit_g.csv").tolist()
    assert scored == [("{{ it's }}", "{# R1"), ("b\\", "R2")]
