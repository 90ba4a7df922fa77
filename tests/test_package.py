"""The wheel works outside the checkout, and installs the versions that were tested."""

import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_the_pages_the_theme_and_the_data_files(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed := tmp_path / "installed")
    assert {path.name for path in installed.iterdir() if "dist-info" not in path.name} == {
        "dashboard",
        "hospflow_core",
    }
    for package in ("dashboard", "hospflow_core"):
        sources = [file for file in (ROOT / package).rglob("*.*") if "__pycache__" not in file.parts]
        assert not [file for file in sources if not (installed / file.relative_to(ROOT)).exists()]

    code = (
        "from dashboard.navigation import *; print(paths.CONFIG, *(page.file for page in PAGES), sep='\\n')"
    )
    config, *pages = map(
        Path, subprocess.check_output([sys.executable, "-c", code], cwd=installed, text=True).splitlines()
    )
    assert all(installed in file.parents and file.exists() for file in (config, *pages))
    assert not (installed / "dashboard" / "pages").exists()
    options = tomllib.loads(config.read_text(encoding="utf-8"))
    assert options["server"]["address"] == "127.0.0.1"
    assert options["browser"]["gatherUsageStats"] is False
    assert options["client"]["showErrorDetails"] == "none"


def test_whatever_the_manual_installs_is_pinned():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    pinned = {canonicalize_name(pin.name) for pin in pins if not pin.marker or pin.marker.evaluate()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = [(line, "") for line in project["dependencies"] + project["optional-dependencies"]["postgresql"]]
    reached = set()
    for line, extra in wanted:
        need = Requirement(line)
        if not need.marker or need.marker.evaluate({"extra": extra}):
            for own in {"", *need.extras}:
                if (found := (canonicalize_name(need.name), own)) not in reached:
                    reached.add(found)
                    wanted += [(further, own) for further in requires(need.name) or ()]
    assert {name for name, _ in reached} <= pinned

    fetching = re.findall(r"pip (?:install|wheel) (?!--no-index).*", (ROOT / "docs/it.md").read_text("utf-8"))
    assert fetching and all("--constraint requirements.txt" in command for command in fetching)
