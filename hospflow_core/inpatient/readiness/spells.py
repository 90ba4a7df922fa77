"""From statements to spells of being ready.

The newest statement stands, with two exceptions, since notes are copied forward and can be misread. A sentence is
no newer than a flag or a correction for being written again. And while the record's flag says yes, no note ends it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

import pandas as pd

from hospflow_core.inpatient.readiness.published import NEVER_WAS, NO, YES, Source, Topic


@dataclass
class Spell:
    stay_id: str
    ready_at: datetime
    source: str  # of the statement that began it, as are the next two
    evidence: str
    has_clock: bool
    confirmed_at: datetime  # by the last statement that agreed
    ended_at: datetime | None = None
    doubt: str | None = None  # a later note that disagrees


def spells(statements: pd.DataFrame, ends: pd.Series) -> pd.DataFrame:
    """A row for each `Spell`. `ends` has, by stay, when it ended or else the present moment.

    A discharge order counts once it has stood overnight. Until then the patient is leaving, not waiting.
    """
    rows = statements[statements["topic"] == Topic.READY]
    end = ends.reindex(rows["stay_id"]).set_axis(rows.index).astype("datetime64[us]")
    rows = rows[
        rows["at"] <= end.mask(rows["source"] == Source.ORDER, end.dt.normalize() - pd.Timedelta(1, "us"))
    ]
    # At one moment, a flag's end comes before the next flag, and a person has the last word.
    rows = rows.assign(rank=rows["value"].eq(YES).astype(int).mask(rows["source"] == Source.HAND, 2))
    ordered = rows.sort_values(["stay_id", "at", "rank"], kind="stable").itertuples()
    found = [vars(spell) for _, own in groupby(ordered, attrgetter("stay_id")) for spell in _of_one_stay(own)]
    times = dict.fromkeys(("ready_at", "confirmed_at", "ended_at"), "datetime64[us]")
    kinds = {field.name: "str" for field in fields(Spell)} | times | {"has_clock": "bool"}
    return pd.DataFrame(found, columns=list(kinds)).astype(kinds)


def _of_one_stay(statements: Iterable[Any]) -> list[Spell]:
    found: list[Spell] = []
    first_written: dict[str, dict[str, datetime]] = {YES: {}, NO: {}}
    decided_at, is_flagged = datetime.min, False
    for said in statements:
        current = found[-1] if found and found[-1].ended_at is None else None
        if said.source == Source.NOTE:
            written = first_written[said.value].setdefault(re.sub(r"\W", "", said.evidence.lower()), said.at)
            if said.value == NO:
                first_written[YES].clear()  # after a setback, the same words are a new decision
            if written <= decided_at or (is_flagged and said.value == NO):
                if current:
                    current.doubt = said.evidence if said.value == NO else None
                continue
        else:
            decided_at = said.at
            is_flagged = said.value == YES and (is_flagged or said.source == Source.FLAG)

        if said.value == YES:
            _begin(found, current, said)
        elif current and said.value == NEVER_WAS:
            found.pop()
        elif current:
            current.ended_at = said.at
    return found


def _begin(found: list[Spell], current: Spell | None, said: Any) -> None:
    """A statement that says since when outranks the start of a spell under way, unless a person gave that."""
    is_dated = pd.notna(said.since)
    if current and is_dated and (said.source == Source.HAND or current.source != Source.HAND):
        found.pop()
    elif current or (found and found[-1].ended_at == said.at and not is_dated):
        found[-1].confirmed_at, found[-1].ended_at, found[-1].doubt = said.at, None, None
        return
    start = said.since if is_dated else said.at
    while found and found[-1].ready_at >= start:
        found.pop()
    if found and found[-1].ended_at:
        found[-1].ended_at = min(found[-1].ended_at, start)
    found.append(
        Spell(said.stay_id, start, said.source, said.evidence, said.has_clock and not is_dated, said.at)
    )
