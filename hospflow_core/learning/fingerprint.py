"""What makes a model, apart from the rows that it learns from. When any of it changes, the model is retrained."""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from hospflow_core.errors import HospFlowError
from hospflow_core.learning.task import Task
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.manifest import Manifest, digest

LIBRARIES = ("duckdb", "keras", "lightgbm", "numpy", "pandas", "scikit-learn", "skops")
CHANGES = {
    "code": "HospFlow has changed.",
    "columns": "A table or column that it reads has come or gone.",
    "settings": "A setting that it depends on has changed.",
} | {library: f"The version of {library} has changed." for library in LIBRARIES}

_ROOT = Path(__file__).parents[2]
_DATA = ("*.toml", "corpus/*.txt")
_IMPORT = re.compile(r"^\s*from (hospflow_core[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def fingerprint(workspace: Workspace, manifest: Manifest, task: Task) -> dict[str, str]:
    parts = [(table, part) for table in task.tables for part in manifest["facts"].get(table, [])]
    columns = sorted({f"{table}.{name}" for table, part in parts for name in part["columns"]})
    return {
        "code": source_digest(task.model.__module__),
        "columns": digest(repr(columns))[:12],
        "settings": _settings(workspace, task),
        **_library_versions(),
    }


def change_between(recorded: dict[str, str], present: dict[str, str]) -> str:
    """The first difference in words, or nothing."""
    changed = (words for part, words in CHANGES.items() if present[part] not in ("", recorded.get(part)))
    return next(changed, "")


def _settings(workspace: Workspace, task: Task) -> str:
    """Empty while they hold a mistake, so that the model stays for the tasks that are built on it."""
    try:
        return digest(repr(task.settings(workspace)))[:12]
    except HospFlowError:
        return ""


@cache
def _library_versions() -> dict[str, str]:
    return {library: metadata.version(library) for library in LIBRARIES}


@cache
def source_digest(module: str) -> str:
    """A digest of the module's source, of all that it imports from this package, and of their data files."""
    sources: dict[Path, str] = {}
    modules = [module]
    for name in modules:
        path = _ROOT.joinpath(*name.split("."))
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if file not in sources and file.exists():
            sources[file] = file.read_text(encoding="utf-8")
            for parent, names in _IMPORT.findall(sources[file]):
                modules += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    data = {
        file for folder in {file.parent for file in sources} for kind in _DATA for file in folder.glob(kind)
    }
    sources |= {file: file.read_text(encoding="utf-8") for file in data}
    return digest("".join(sources[file] for file in sorted(sources)))[:12]
