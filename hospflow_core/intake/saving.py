"""Profiles that an analyst made by confirming matches. They hold headers and codes, and no row of a file."""

from __future__ import annotations

import re
from dataclasses import MISSING, fields, is_dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import tomli_w

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.matching import is_named
from hospflow_core.intake.names import kind_of
from hospflow_core.intake.profiles import Field, Mapping, Profile, load_profile
from hospflow_core.intake.proposals import Sheet
from hospflow_core.workspace import Workspace


def amended(base: Profile, confirmed: list[tuple[Sheet, list[Mapping]]]) -> tuple[Profile, list[Path]]:
    """The profile with the mappings confirmed for each sheet in place of its own, and the files that it reads."""
    replaced = [mapping for sheet, chosen in confirmed if chosen for mapping in sheet.fitting]
    mappings = [mapping for mapping in base.files if mapping not in replaced]
    for sheet, chosen in confirmed:
        unlike = [other for other, _ in confirmed if kind_of(other.name) != kind_of(sheet.name)]
        mappings += [new for mapping in chosen if (new := _pinned(mapping, sheet, unlike)) not in mappings]
    looked_up = [lookup.file for mapping in mappings for lookup in mapping.lookups]
    paths = [
        sheet.path
        for sheet, chosen in confirmed
        if chosen or sheet.needs_no_mapping or any(is_named(sheet.name, pattern) for pattern in looked_up)
    ]
    return replace(base, files=mappings), list(dict.fromkeys(paths))


def _pinned(mapping: Mapping, sheet: Sheet, unlike: list[Sheet]) -> Mapping:
    """A mapping that fits only files like this one: by their headers, or by name where those do not tell."""
    used = [
        header for field in mapping.columns.values() for header in field.headers if header in sheet.samples
    ]
    needs = list(dict.fromkeys([*mapping.needs, *used]))
    has_constant = not sheet.fitting and any(field.constant for field in mapping.columns.values())
    in_doubt = has_constant or any(other.samples.keys() >= set(needs) for other in unlike)
    return replace(
        mapping, needs=needs, file=kind_of(sheet.name) if in_doubt and mapping.file == "*" else mapping.file
    )


def added_to(workspace: Workspace, name: str, profile: Profile) -> Profile:
    """The profile with the mappings of the one saved under that name, less those that it supersedes."""
    if not (workspace.root / "profiles" / f"{name}.toml").exists():
        return profile
    saved = load_profile(workspace.root, name)
    settings = {key: value for key, value in vars(profile).items() if value and key != "files"}
    for key, value in settings.items():
        if getattr(saved, key) not in (value, "", False) and key not in ("description", "unverified"):
            raise HospFlowError(
                f"The profile {name} has another {key.replace('_', ' ')}, which its other files need. "
                "Save these matches under a new name, or start from that profile to change it."
            )

    def is_superseded(old: Mapping) -> bool:
        return any(
            (new.table, new.file) == (old.table, old.file)
            and (not old.needs or set(old.needs) <= set(new.needs))
            for new in profile.files
        )

    return replace(saved, **settings, files=[*filterfalse(is_superseded, saved.files), *profile.files])


def require_plain_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise HospFlowError("Name the profile with small letters, digits and hyphens, such as nightly.")


def save_profile(workspace: Workspace, name: str, profile: Profile) -> Path:
    require_plain_name(name)
    path = workspace.root / "profiles" / f"{name}.toml"
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(tomli_w.dumps(_written(profile)), encoding="utf-8")
    return draft.replace(path)


def _written(value: Any) -> Any:
    """What the TOML holds: everything that is not at its default."""
    if isinstance(value, list):
        return [_written(item) for item in value]
    if isinstance(value, dict):
        return {key: _written(item) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    defaults = {
        f.name: f.default if f.default_factory is MISSING else f.default_factory() for f in fields(value)
    }
    written = {
        name: _written(getattr(value, name)) for name in defaults if getattr(value, name) != defaults[name]
    }
    if isinstance(value, Field) and (headers := written.pop("headers", None)):
        source = headers[0] if len(headers) == 1 else headers
        return {"from": source} | written if written else source
    return written
