"""The story in examples/policy, by the commands of its README."""

import re
import shlex
import shutil
from pathlib import Path

import decision_engines
import pandas as pd
from click.testing import CliRunner

import treec
from treec.cli import main

EXAMPLE = Path(__file__).parents[1] / "examples" / "policy"


def test_the_story(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE.parent, tmp_path / "examples")
    monkeypatch.chdir(tmp_path / "examples" / "policy")
    outputs = {}
    for line in re.findall("^treec (.*)", (EXAMPLE / "README.md").read_text(), re.M):
        result = CliRunner().invoke(main, shlex.split(line))
        assert result.exit_code == line.startswith("diff"), result.output
        outputs[line.split()[0]] = result.output
    for path in (path.relative_to(EXAMPLE) for path in EXAMPLE.rglob("*.*")):
        assert path.read_text() == (EXAMPLE / path).read_text(), f"Run the commands of {EXAMPLE}/README.md."
    assert "The amount is too large for a term this long\n  - credit amount is more" in outputs["explain"]

    edited, regrown = treec.load("loans.rules").ir, treec.load("next.rules").ir
    assert regrown.root.arms[0] == edited.root.arms[0]
    assert {leaf.id for leaf in regrown.leaves} & {leaf.id for leaf in edited.leaves} == {"long_and_large"}

    Path("loans.rules").write_text(Path("loans.rules").read_text().replace("10_000", "9000"))
    assert CliRunner().invoke(main, ["build", "--check"]).exit_code == 1


@decision_engines.needed
def test_the_generated_file_runs_in_the_engine():
    frame = pd.read_csv(EXAMPLE.parent / "credit" / "credit_g.csv")
    with decision_engines.jdm() as score:
        results = score((EXAMPLE / "generated" / "loans.jdm.json").read_text(), frame.to_dict("records"))
    assert [result["rule"] for result in results] == treec.load(EXAMPLE / "loans.rules").apply(frame).tolist()
