"""The examples in the README and docs/ run, and print what the page shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import treec
from treec.cli import COMMANDS, main
from treec.learn.options import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CREDIT = ROOT / "examples" / "credit"


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def run_console(block):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.M)[1:]:
        command, *shown = entry.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        assert program == "treec", command
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        shows_error = any(line.startswith("Error") for line in shown)
        assert (result.exit_code == 2) == shows_error, f"{command}\n{result.output}"
        printed = [line.strip() for line in result.output.splitlines()]
        for line in map(str.strip, shown):
            assert line in ("", "...") or line in printed, (
                f"{command} does not print {line!r}:\n{result.output}"
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, beside_examples):
    namespace = {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "rules":
            treec.parse(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            run_console(block)


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("examples/*/README.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_page_command_and_option_is_listed():
    readme, manual = PAGES[0].read_text(), "".join(page.read_text() for page in PAGES[1:])
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [command for command in COMMANDS if f"treec {command}" not in manual] == []
    spellings = {name: rf"`{name}\b|--{name.replace('_', '-')}\b" for name in OPTIONS}
    assert [name for name, spelling in spellings.items() if not re.search(spelling, manual)] == []


def test_the_credit_example_is_current(beside_examples, monkeypatch):
    monkeypatch.chdir("examples/credit")
    generated = [path.name for path in CREDIT.glob("credit.*")]
    for name in generated:
        Path(name).unlink()
    run_console(
        "".join(f"$ {line}\n" for line in re.findall("^treec .*", (CREDIT / "run.sh").read_text(), re.M))
    )
    for name in generated:
        assert Path(name).read_text() == (CREDIT / name).read_text(), "Run examples/credit/run.sh."


def test_the_readme_quotes_the_credit_example():
    quoted = re.findall(r"^```(?:text|sql)\n(.*?)^```", PAGES[0].read_text(), re.M | re.S)
    generated = (CREDIT / "credit.rules").read_text() + (CREDIT / "credit.sql").read_text()
    assert len(quoted) == 2
    for block in quoted:
        assert " ".join(block.split()) in " ".join(generated.split())
