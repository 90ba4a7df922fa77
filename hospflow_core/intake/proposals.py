"""A first guess at a file's table and columns, for the analyst to confirm. Coded values are never guessed."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hospflow_core.intake.matching import fitting, table_named
from hospflow_core.intake.names import plain, squeezed
from hospflow_core.intake.profiles import STARTERS, Field, Mapping, Profile, load_profile
from hospflow_core.intake.source import Source
from hospflow_core.tables import EXTRA_PREFIX, TABLES, Column, Table, Type

Samples = dict[str, list[str]]  # a few values under each header, as it is written
CLOSE_ENOUGH = 0.5

_ALIKE = """
    id no nr num number key identifier ref
    at on date time datetime dt dttm tm ts instant day when
    stay encounter enc encntr spell hadm csn episode case visit
    admitted admit admission adm admsn arrival in
    discharged discharge disch dc departure out
    patient pat pt person subject mrn
    appointment appt booking
    starts start begin beg
    booked made created
    cancelled canceled cancel cancellation canc
    moved move transfer effective
    occurred event taken collected charted
    recorded entered entry resulted
    ended end stop removed
    written authored
    unit ward department dept
    clinic location
    provider doctor physician clinician prov consultant
    sex gender
    birth dob born
    disposition destination outcome
    status state attendance
    type class category
    service specialty speciality
    payer payor insurance insurer
    minutes duration length
    value result
    phone telephone mobile
"""
_MEANING = {word: line.split()[0] for line in _ALIKE.strip().splitlines() for word in line.split()}
_ALSO = {
    "stay_id": ["admission id"],
    "starts_at": ["appointment at", "visit at", "slot at"],
    "booked_at": ["booking at", "scheduled at"],
    "appointment_id": ["visit id"],
    "disposition": ["discharge disposition", "discharged to"],
    "status": ["appointment status", "outcome"],
    "clinic": ["department"],
    "record_number": ["mrn"],
    "nights": ["length of stay", "los"],
    "birth_date": ["dob"],
}
_CLOCK = re.compile(r"\d\d?[:.]\d\d(:\d\d)?\s*([ap]m)?", re.IGNORECASE)
_DAY = re.compile(r"\w+[-/. ]+\w+[-/., ]+\d+|^\d{5}([.,]\d+)?$|^\d{8}|^\d\d?[a-z]{3}\d", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """One table of an uploaded file."""

    name: str
    path: Path
    samples: Samples = field(default_factory=dict)
    fitting: list[Mapping] = field(default_factory=list)  # the chosen profile's mappings that fit it
    starter: str = ""  # a starter profile that would read it
    needs_no_mapping: bool = False  # FHIR and HL7 say what they hold
    refusal: str = ""


def propose_table(name: str, samples: Samples) -> str | None:
    """The table whose required columns are best covered, where most of them are."""

    def fit(table: Table) -> tuple[float, float]:
        found = propose_mapping(table.name, samples).columns
        required = [column.name for column in table.columns if column.required]
        covered = sum(column in found for column in required) / len(required)
        return covered * (len(found) > 1), len(found) * covered

    fits = {table.name: fit(table) for table in TABLES.values()}
    best = max(fits, key=lambda table: fits[table][1])
    return table_named(name) or (best if fits[best][0] > CLOSE_ENOUGH else None)


def propose_mapping(table: str, samples: Samples) -> Mapping:
    columns, free = TABLES[table].columns, list(samples)
    pairs = [(_likeness(table, column, header), column, header) for column in columns for header in samples]
    pairs = sorted((pair for pair in pairs if pair[0] >= CLOSE_ENOUGH), key=lambda pair: -pair[0])
    found: dict[str, Field] = {}
    for _, column, header in pairs:
        if column.name not in found and header in free and _could_hold(column, samples[header]):
            free.remove(header)
            clocks = [
                h for _, c, h in pairs if c is column and h in free and _all(_CLOCK.fullmatch, samples[h])
            ]
            found[column.name] = Field(
                [header], clock=clocks[0] if clocks and column.type is Type.TIME else ""
            )
    if TABLES[table].takes_extras:
        found |= {plain(header): Field([header]) for header in free if plain(header).startswith(EXTRA_PREFIX)}
    line = next((header for header in free if table == "notes" and "line" in _words(header)), "")
    return Mapping(table, found, line=line)


def _likeness(table: str, column: Column, header: str) -> float:
    if squeezed(header) == squeezed(column.name):
        return 3
    if squeezed(header) in _starters_headers().get((table, column.name), ()):
        return 2
    words = _words(header)
    names = map(_words, [column.name, *_ALSO.get(column.name, [])])
    return max(len(words & own) / len(words | own) for own in names if own) * bool(words - {"id", "at"})


@cache
def _words(name: str) -> frozenset[str]:
    words = plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).split("_")
    return frozenset(
        _MEANING.get(word, word) for word in words if word not in ("of", "the", "hosp", "hospital")
    )


def starter_for(source: Source) -> str:
    return next((name for name, profile in _starters().items() if fitting(source, profile.files)), "")


@cache
def _starters() -> dict[str, Profile]:
    return {path.stem: load_profile(STARTERS, path) for path in sorted(STARTERS.glob("*.toml"))}


@cache
def _starters_headers() -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for profile in _starters().values():
        for mapping in profile.files:
            for column, source in mapping.columns.items():
                found.setdefault((mapping.table, column), set()).update(map(squeezed, source.headers))
    return found


def _could_hold(column: Column, values: list[str]) -> bool:
    if column.type in (Type.TIME, Type.DATE):
        return not values or any(map(_DAY.search, values))
    return column.type is not Type.NUMBER or not values or any(value[-1].isdigit() for value in values)


def _all(test: Callable[[str], object], values: list[str]) -> bool:
    return bool(values) and all(map(test, values))
