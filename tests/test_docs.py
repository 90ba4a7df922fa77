"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from hospflow_core.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.S)


@pytest.mark.slow
def test_the_walk_through_and_the_python_example_run(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HOSPFLOW_")}
    for line in blocks(ROOT / "docs/commands.md", "sh")[0].splitlines():
        command = [sys.executable, "-m", "hospflow_core.cli", *shlex.split(line)[1:]]
        listed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "in use" in listed
    assert pd.read_csv(tmp_path / "coming.csv")["p_no_show"].between(0, 1).sum() > 100
    (example,) = blocks(ROOT / "docs/python.md", "python")
    printed = subprocess.check_output(
        [sys.executable, "-c", example], cwd=tmp_path, env=environment, text=True
    )
    assert "p_no_show" in printed


def test_every_command_and_option_in_the_manual_exists():
    lines = [
        line
        for page in PAGES
        for line in re.findall(
            r"(?:^|[`(]|/)hospflow (?!hospflow)([a-z][^`\n#|)]*)", page.read_text("utf-8"), re.M
        )
    ]
    assert len(lines) > 30
    for line in lines:
        command, words = get_command(app), line.split()
        while hasattr(command, "commands") and words:
            command = command.commands[words.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts} | {"--help"}
        assert set(re.findall(r"(?<!\S)--[a-z0-9-]+", line)) <= options, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), flags=re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
