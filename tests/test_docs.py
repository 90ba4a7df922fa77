"""The manual's examples run, its links lead somewhere, and its reference matches the code."""

import re
import shlex
import tomllib
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from hospflow_core.access.settings import Access
from hospflow_core.cli import app
from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.census.settings import BedSettings
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.intake.profiles import profile_from
from hospflow_core.intake.settings import Intake
from hospflow_core.readmission.settings import ReadmissionSettings
from hospflow_core.scheduling.settings import SchedulingSettings, WeatherSettings
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace, settings
from hospflow_core.workspace.feed import Feed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
SECTIONS = [
    settings.Site,
    Access,
    Intake,
    Feed,
    HuddleSettings,
    BedSettings,
    ReadmissionSettings,
    SchedulingSettings,
    WeatherSettings,
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.S)


@pytest.mark.slow
def test_the_walk_through_and_the_python_example_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HOSPFLOW_WORKSPACE", raising=False)
    for line in blocks(ROOT / "docs/commands.md", "sh")[0].splitlines():
        result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert "in use" in result.stdout
    assert pd.read_csv("coming.csv")["p_no_show"].between(0, 1).sum() > 100
    (example,) = blocks(ROOT / "docs/python.md", "python")
    exec(example, {})
    assert "p_no_show" in capsys.readouterr().out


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


@pytest.mark.parametrize("kind", SECTIONS, ids=lambda kind: kind.section)
def test_every_setting_is_documented_with_its_default(kind, tmp_path):
    page = ROOT / "docs" / {"access": "it.md", "feed": "feed.md"}.get(kind.section, "commands.md")
    manual = "".join(one.read_text("utf-8") for one in (page, ROOT / "docs/api.md")).lower()
    assert [field.name for field in fields(kind) if field.name not in manual] == []

    if kind is not Access:  # whose blocks are all examples
        (block,) = [text for text in blocks(page, "toml") if f"[{kind.section}]\n" in text]
        defaults = re.sub(r"^\[\[.*?\n\n|^[^\n]*# example[^\n]*", "", block, flags=re.M | re.S)
        (tmp_path / settings.FILE).write_text(defaults, encoding="utf-8")
        assert settings.read(tmp_path, kind) == kind()


def test_every_table_is_documented_with_its_columns():
    rows = re.findall(r"^\| `(\w+)` \| (\*\*.*?) \|", (ROOT / "docs/tables.md").read_text("utf-8"), re.M)
    documented = {name: set(re.findall(r"\w+", columns)) for name, columns in rows}
    assert documented == {
        name: {column.name for column in table.columns}
        for name, table in TABLES.items()
        if name != "fhir_references"  # which only a FHIR import fills
    }


def test_the_example_profiles_and_barriers_load(tmp_path):
    for text in [*blocks(ROOT / "docs/profiles.md", "toml"), blocks(ROOT / "docs/feed.md", "toml")[0]]:
        profile = profile_from(tomllib.loads(text))
        assert profile.files or profile.codes
    workspace = Workspace.create(tmp_path / "workspace")
    (example,) = blocks(ROOT / "docs/barriers.md", "toml")
    (workspace.root / "barriers.toml").write_text(example, encoding="utf-8")
    barriers = catalogue.current(workspace).barriers
    assert "blue_folder" in barriers and "magnesium" not in barriers


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), flags=re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
