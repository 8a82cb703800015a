"""The tutorial's commands run, and the manual's links and the help's examples lead somewhere."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.tuner.as_a_user import environment, in_process, run
from tuner.commands.catalogue import COMMANDS
from tuner.commands.parser import build_parser
from tuner.spec.options import StudyOptions

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands_of(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [
        words[1:]
        for words in (shlex.split(line, comments=True) for line in lines)
        if words[:1] == ["debias-tune"]
    ]


@pytest.mark.slow
def test_the_tutorial_goes_from_an_audit_to_a_model_that_has_not_learnt_the_shortcut(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    audit, study, *_ = (run(*words, cwd=tmp_path, COLUMNS="80").stdout for words in commands_of(page))
    assert '"lunch"' in audit and '"thriller"' in audit
    assert re.search(r"^balanced .* better$", study, re.M) and max(map(len, study.splitlines())) <= 80
    assert (tmp_path / "runs/reports/reviews/paper.tex").exists()
    (script,) = blocks(page, "python")
    said = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "positive" in said.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    parser = build_parser(lambda name, given: 7)
    assert {parser.main(words, standalone_mode=False) for words in commands_of(page)} <= {7}
    for path, heading in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                path
            )


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses_and_all_its_options(name, capsys):
    shown = in_process(capsys, name, "--help").out
    (example,) = re.findall(r"^  debias-tune (.*)", shown, re.M)
    assert build_parser(lambda *_: 7).main(shlex.split(example), standalone_mode=False) == 7
    flags = [flag for _, _, flag in COMMANDS[name].options.flags(name) if not flag.positional]
    assert len(re.findall(r"^  --\w", shown, re.M)) == len(flags) + 1
    assert not re.search(r"^  [A-Z=.\[\]]+$", shown, re.M), "an argument is listed among the options"
    assert ("Your data:" in shown) or COMMANDS[name].options is not StudyOptions
