"""Profiles: how one system's files become canonical tables. Each is a TOML file, and only data."""

from __future__ import annotations

import codecs
import tomllib
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import formulas
from hospflow_core.intake.names import plain
from hospflow_core.tables import EXTRA_PREFIX, TABLES, UPDATED_AT

STARTERS = Path(__file__).with_name("starters")
FULL, CHANGES = "full", "changes"
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Field:
    """Where one canonical column comes from."""

    headers: list[str] = field(default_factory=list)  # the first that has a value
    clock: str = ""  # the header of a separate time of day
    constant: str = ""
    formula: str = ""
    fingerprint: bool = False  # an id made from the row's own cells
    values: dict[str, str] = field(default_factory=dict)  # "" stands for no value
    latest: bool = False  # every row takes the file's latest time, for facts that it does not date


@dataclass(frozen=True)
class Lookup:
    """Another of the imported files, whose columns a mapping may read as `<prefix>_<column>`."""

    file: str
    prefix: str
    on: dict[str, str]  # this file's column, and the other file's
    where: str = ""
    first_by: str = ""  # which of several matching rows is taken


@dataclass(frozen=True)
class Mapping:
    """How one kind of file fills one table."""

    table: str
    columns: dict[str, Field]
    file: str = "*"  # a pattern for the file's plain name, without its endings
    needs: list[str] = field(default_factory=list)  # headers that mark this kind of file
    leave_out: dict[str, str] = field(default_factory=dict)  # a reason, and the formula of the rows it covers
    stop_if: dict[str, str] = field(default_factory=dict)  # likewise, but one such row refuses the file
    lookups: list[Lookup] = field(default_factory=list)
    derive: dict[str, str] = field(default_factory=dict)  # named formulas, which later ones may read
    extract: str = ""  # "full" or "changes"; by default, told by how much of the stored table a file repeats
    line: str = ""  # the header that numbers the rows of a note
    line_break: str = "\n"

    def makes(self, name: str) -> bool:
        """Whether a name is of a derived or looked-up column, and not of the file's own."""
        prefixes = tuple(f"{plain(lookup.prefix)}_" for lookup in self.lookups)
        return plain(name) in map(plain, self.derive) or plain(name).startswith(prefixes)


@dataclass(frozen=True)
class Profile:
    description: str = ""
    unverified: bool = False  # never checked against a live system
    date_order: str = ""
    decimal_mark: str = ""
    time_zone: str = ""  # of the times that carry no offset; by default, the hospital's
    hospital_time_zone: str = ""  # where the site's settings name none
    encoding: str = ""
    files: list[Mapping] = field(default_factory=list)
    codes: dict[str, dict[str, str]] = field(default_factory=dict)  # FHIR's or HL7's, by element
    hl7: dict[str, str] = field(default_factory=dict)  # where in a message a value stands


ProfileName = Profile | Path | str | None  # a profile, its file, its name, or none


def profile_files(root: Path) -> dict[str, Path]:
    """Every profile by name. The workspace's own come before starters of the same name."""
    return {
        path.stem: path for folder in (STARTERS, root / "profiles") for path in sorted(folder.glob("*.toml"))
    }


def load_profile(root: Path, name: ProfileName) -> Profile:
    if name is None or isinstance(name, Profile):
        return name or Profile()
    known = profile_files(root)
    path = known.get(str(name), Path(name))
    if not path.is_file():
        raise HospFlowError(f"There is no profile {name}. Name a TOML file, or one of {', '.join(known)}.")
    try:
        return profile_from(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (HospFlowError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HospFlowError(f"Profile {path.name}: {error}") from None


def profile_from(written: dict[str, Any]) -> Profile:
    """A profile from what its TOML holds."""
    values = _checked(Profile, written, "the top")
    profile = replace(Profile(**values), files=[_mapping(entry) for entry in values.get("files", [])])
    for element, meanings in profile.codes.items():
        if not isinstance(meanings, dict) or not all(isinstance(one, str) for one in meanings.values()):
            raise HospFlowError(f'codes.{element} must pair codes with meanings, as in "3" = "inpatient".')
    if profile.date_order not in ("", *DATE_ORDERS):
        raise HospFlowError(f"date_order must be one of {', '.join(DATE_ORDERS)}.")
    if profile.decimal_mark not in ("", ".", ","):
        raise HospFlowError('decimal_mark must be "." or ",".')
    try:
        ZoneInfo(profile.time_zone or "UTC"), ZoneInfo(profile.hospital_time_zone or "UTC")
        "".encode(codecs.lookup(profile.encoding or "utf-8").name)
    except (ZoneInfoNotFoundError, LookupError, ValueError, OSError):
        raise HospFlowError("time_zone must be like Europe/London, and encoding like cp1250.") from None
    return profile


def _mapping(written: object) -> Mapping:
    values = _checked(Mapping, written, "[[files]]")
    if (table := TABLES.get(values["table"])) is None:
        raise HospFlowError(f"{values['table']} is no table. Use {', '.join(TABLES)}.")
    columns = {name: _field(name, entry) for name, entry in values["columns"].items()}
    own = [column.name for column in (*table.columns, UPDATED_AT)]
    for name in columns:
        if name not in own and not (
            table.takes_extras and name.startswith(EXTRA_PREFIX) and name == plain(name)
        ):
            raise HospFlowError(f"{table.name} has no column {name}. It has {', '.join(own)}.")
    lookups = [Lookup(**_checked(Lookup, entry, "lookups")) for entry in values.get("lookups", [])]
    mapping = replace(Mapping(**values), columns=columns, lookups=lookups)
    if mapping.extract not in ("", FULL, CHANGES):
        raise HospFlowError(f'extract must be "{FULL}" or "{CHANGES}".')
    used = [*mapping.leave_out.values(), *mapping.derive.values(), *(f.formula for f in columns.values())]
    used += mapping.stop_if.values()
    for formula in filter(
        None, used + [text for lookup in lookups for text in (lookup.where, lookup.first_by)]
    ):
        formulas.inputs(formula)
    return mapping


def _field(name: str, written: object) -> Field:
    entry = dict(written) if isinstance(written, dict) else {"from": written}
    if (headers := entry.pop("from", None)) is not None:
        entry["headers"] = headers if isinstance(headers, list) else [headers]
    made = Field(**_checked(Field, entry, name))
    if sum(map(bool, (made.headers, made.constant, made.formula, made.fingerprint))) != 1:
        raise HospFlowError(f"{name} needs exactly one of from, constant, formula and fingerprint.")
    return made


T = TypeVar("T", Profile, Mapping, Lookup, Field)
_KINDS = {"str": (str, "text in quotes"), "bool": (bool, "true or false"), "list": (list, "a list")}


def _checked(kind: type[T], written: object, place: str) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise HospFlowError(f"{place} must be a table of settings.")
    declared = {entry.name: entry for entry in fields(kind)}
    for name, entry in declared.items():
        if name not in written and entry.default is MISSING and entry.default_factory is MISSING:
            raise HospFlowError(f"{place} lacks {name}.")
    for name, value in written.items():
        if name not in declared:
            raise HospFlowError(f"{name} means nothing at {place}. Use {', '.join(declared)}.")
        annotation = str(declared[name].type)
        expected, words = _KINDS.get(annotation.partition("[")[0], (dict, "a table"))
        if not isinstance(value, expected):
            raise HospFlowError(f"{name} at {place} must be {words}.")
        inside: Any = value.values() if isinstance(value, dict) else value
        if annotation.endswith("str]") and not all(isinstance(item, str) for item in inside):
            raise HospFlowError(f"{name} at {place} must hold text in quotes.")
    return written
