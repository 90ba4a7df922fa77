"""Bringing an older manifest up to date. It is done in memory on reading, and saved with the next change."""

from pathlib import PurePosixPath
from typing import Any

_LEAVING = ["stays", "patients", "moves", "events", "notes"]
# What each task's model read in format 1, and what else its publication did.
_TABLES = {
    "no-show": (["appointments", "patients", "weather"], ["slots", "waitlist", "stays", "moves"]),
    "discharge": (_LEAVING, []),
    "stay": (_LEAVING, []),
    "census": ([*_LEAVING, "planned_admissions"], ["beds"]),
    "readmission": (
        ["stays", "patients", "codes", "events", "notes", "code_groups", "planned_rules"],
        ["moves", "appointments", "weather"],
    ),
    "case-mix": (["abstracts"], []),
}


def from_format_1(manifest: dict[str, Any]) -> None:
    """Versions stay listed, with no checksum, so each is rebuilt before it serves. Its evidence is too."""

    def imports_by(moment: str) -> int:
        return sum(entry["imported_at"] <= moment for entry in manifest["imports"])

    for task, versions in manifest["models"].items():
        for version in versions:
            del version["columns"]
            version |= {
                "id": PurePosixPath(version["folder"]).name,
                "checksum": "",
                "fingerprint": {},
                "reason": "Trained by HospFlow 0.1.0.",
                "needs": {},
                **dict.fromkeys(["compared", "rejected", "held"], False),
                "imports": imports_by(version["trained_at"]),
                "tables": sorted(_TABLES[task][0]),
            }
    manifest["publications"] = {
        task: kept for task, kept in manifest["publications"].items() if task in _TABLES
    }
    for task, publications in manifest["publications"].items():
        learned, shown = _TABLES[task]
        for publication in publications:
            publication |= {
                "imports": imports_by(publication["published_at"]),
                "tables": sorted({*learned, *shown}),
            }
    manifest["format"] = 2
