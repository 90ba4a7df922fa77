"""Which units are wards, and what kind of bed each has.

The others are waiting areas, such as the emergency department. An admitted patient there still needs a bed.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from hospflow_core.workspace.facts import Facts

KIND = ["campus", "level_of_care"]  # each is empty where the export gives none

_ANNEX = r"(?: (?:hold\w*|board\w*|overflow|majors|minors|resus\w*|main|adults?|\d+))*"
_EMERGENCY = re.compile(
    rf"(?:^| )(?:ed|er|a&e|a & e|a and e|emerg|emergency(?: (?:department|dept|room|care|services?))?){_ANNEX}$"
)
_RECOVERY = re.compile(
    rf"(?:^| )(?:pacu|recovery room|theatre recovery|post ?ana?esthesia care(?: unit)?){_ANNEX}$|^recovery$"
)


def source_of(area: str) -> str | None:
    """The `bed_requests.source` that a name stands for, if it is that of a waiting area."""
    words = " ".join(re.findall(r"[\w&]+", area.casefold().replace("_", " ")))
    return "emergency" if _EMERGENCY.search(words) else "recovery" if _RECOVERY.search(words) else None


@dataclass(frozen=True)
class Wards:
    kinds: pd.DataFrame  # `KIND` by unit, for those in `beds`
    named: frozenset[str] = frozenset()  # waiting areas that the site has listed, in lower case

    @classmethod
    def read(cls, facts: Facts, listed: Iterable[str]) -> Wards:
        """The latest campus and level given for each unit, under one spelling of each."""
        latest = "(coalesce(from_date <= $now::DATE, true), coalesce(from_date, '-infinity'))"
        columns = ", ".join(f"coalesce(arg_max({name}, {latest}), '') AS {name}" for name in KIND)
        kinds = facts.query(f"SELECT unit, {columns} FROM beds GROUP BY unit ORDER BY unit", now=facts.moment)
        kinds = kinds.astype("str").set_index("unit")
        for column in KIND:
            kinds[column] = kinds[column].groupby(kinds[column].str.casefold()).transform("min")
        return cls(kinds, frozenset(name.casefold() for name in listed))

    def waiting_areas(self, units: Iterable[str]) -> frozenset[str]:
        """Those among `units`. A level of care overrules a name, and a hospital has at least one ward."""
        units, levels = set(units), self.kinds["level_of_care"].to_dict()
        areas = {
            unit for unit in units if unit.casefold() in self.named or source_of(levels.get(unit) or unit)
        }
        return frozenset(() if areas == units else areas)

    def kinds_of(self, units: Iterable[str]) -> pd.DataFrame:
        return self.kinds.reindex(pd.Index(list(units), name="unit", dtype="str"), fill_value="")
