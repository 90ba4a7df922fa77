"""Who was on which unit, who asked for a bed and who was booked, over the last weeks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import IN_USE
from hospflow_core.inpatient.census.hourly.places import membership, places
from hospflow_core.inpatient.census.settings import BedSettings
from hospflow_core.inpatient.census.wards import Wards
from hospflow_core.inpatient.days import DAY
from hospflow_core.learning.task import Run
from hospflow_core.workspace.stays import NO_UNIT

HOUR = pd.Timedelta(hours=1)
LOOK_BACK = 57 * DAY
NEVER = pd.Timestamp("2200")  # the time of whatever has not happened

# As in `stays.whereabouts`, a stay's own unit stands in until its first move.
_SPELLS = """
    WITH recent AS (
        SELECT stay_id, patient_id, unit, known_at AS admitted, coalesce(discharged_at_known_at, $never) AS gone,
               admission_type IS NOT DISTINCT FROM 'elective' AS elective,
               admitted_at_has_clock AND admitted_at::TIME > '00:00' AS admitted_on_clock,
               coalesce(discharged_at_has_clock AND discharged_at::TIME > '00:00', false) AS left_on_clock
        FROM stays WHERE gone > $first),
    entries AS (
        SELECT stay_id, since, arg_max(unit, moved_at) AS unit FROM (
            SELECT stay_id, greatest(known_at, admitted) AS since, moved_at, moves.unit
            FROM moves JOIN recent USING (stay_id) WHERE since < gone
            UNION ALL SELECT stay_id, admitted, '-infinity', coalesce(unit, $none) FROM recent)
        GROUP BY ALL),
    changes AS (
        FROM entries QUALIFY unit IS DISTINCT FROM lag(unit) OVER (PARTITION BY stay_id ORDER BY since))
    SELECT recent.* EXCLUDE (unit), changes.unit, since,
           coalesce(lead(since) OVER (PARTITION BY stay_id ORDER BY since), gone) AS until
    FROM changes JOIN recent USING (stay_id) ORDER BY admitted, stay_id, since"""

# A request that names no known stay belongs to its patient's stay of that time, if there is one.
_REQUESTS = """
    WITH known AS (SELECT DISTINCT stay_id, patient_id, admitted, gone FROM spells),
    asked AS (FROM bed_requests WHERE known_at > $first),
    own AS (
        SELECT request_id, arg_min(known.stay_id, (admitted, known.stay_id)) AS stay_id
        FROM asked JOIN known USING (patient_id)
        WHERE gone > known_at AND admitted < known_at + INTERVAL 3 DAY GROUP BY request_id)
    SELECT coalesce(known.stay_id, own.stay_id) AS stay_id, coalesce(asked.patient_id, asked.stay_id) AS person,
           source, level_of_care, target_unit, known_at AS since,
           coalesce(placed_at_known_at, $never) AS placed, coalesce(cancelled_at_known_at, $never) AS cancelled
    FROM asked LEFT JOIN known USING (stay_id) LEFT JOIN own USING (request_id) ORDER BY since, request_id"""

_BOOKINGS = """
    SELECT stay_id, unit, planned_for, planned_for_has_clock AND planned_for::TIME > '00:00' AS on_clock,
           known_at AS since, coalesce(stay_id_known_at, $never) AS came,
           coalesce(cancelled_at_known_at, $never) AS cancelled
    FROM planned_admissions WHERE planned_for BETWEEN $first AND $last ORDER BY planned_for, planned_id"""


@dataclass(frozen=True)
class Timeline:
    """As known at `moment`. Each row is known `since` a time, and a time that has not come is `NEVER`.

    A spell is one stay's time on one unit, `until` it moves on or is `gone`. They are in order of admission.
    """

    moment: pd.Timestamp
    spells: pd.DataFrame
    requests: pd.DataFrame
    bookings: pd.DataFrame
    layout: Wards
    lapse: pd.Timedelta  # after which an open request is taken to have been forgotten

    @classmethod
    def read(cls, run: Run, reach: pd.Timedelta = 0 * DAY) -> Timeline:
        """With enough history to forecast from any moment up to `reach` before the present."""
        facts, now, settings = run.facts, pd.Timestamp(run.facts.moment), run.workspace.settings(BedSettings)
        span = {"first": now - reach - LOOK_BACK, "never": NEVER}
        spells = _typed(facts.query(_SPELLS, none=NO_UNIT, **span), "stay_id patient_id unit")
        requests = facts.query(
            _REQUESTS, spells=spells[["stay_id", "patient_id", "admitted", "gone"]], **span
        )
        return cls(
            now,
            spells,
            _typed(requests, "stay_id person source level_of_care target_unit"),
            _typed(facts.query(_BOOKINGS, last=now + 3 * DAY, **span), "stay_id unit"),
            Wards.read(facts, settings.waiting_areas),
            settings.request_lapses_hours * HOUR,
        ).at(now)

    def at(self, moment: pd.Timestamp) -> Timeline:
        """As it would have been read at an earlier moment."""
        first = moment - LOOK_BACK if moment < self.moment else pd.Timestamp("1800")

        def known(rows: pd.DataFrame, dated_by: str, *later: str) -> pd.DataFrame:
            rows = rows[(rows["since"] <= moment) & (rows[dated_by] > first)].reset_index(drop=True)
            return rows.assign(**{name: rows[name].where(rows[name] <= moment, NEVER) for name in later})

        spells = known(self.spells, "gone", "until", "gone")
        requests, bookings = (
            rows.assign(stay_id=rows["stay_id"].where(is_among(rows["stay_id"], spells["stay_id"])))
            for rows in (
                known(self.requests, "since", "placed", "cancelled"),
                known(self.bookings, "planned_for", "came", "cancelled"),
            )
        )
        return replace(self, moment=moment, spells=spells, requests=requests, bookings=bookings)

    @cached_property
    def has_clocks(self) -> bool:
        """Whether most admissions and discharges carry a time of day."""
        ended = self.spells[self.spells["gone"] < NEVER]
        return bool((ended["admitted_on_clock"] & ended["left_on_clock"]).mean() > 0.5)

    @cached_property
    def waiting_areas(self) -> frozenset[str]:
        """Having no unit is one too, where that mostly ends in a move to a ward."""
        areas = self.layout.waiting_areas([*self.spells["unit"].unique(), *self.layout.kinds.index])
        ended = self.spells[(self.spells["unit"] == NO_UNIT) & (self.spells["until"] < NEVER)]
        return areas | {NO_UNIT} if (ended["until"] < ended["gone"]).mean() > 0.5 else areas

    @cached_property
    def wards(self) -> pd.DataFrame:
        """The campus and level of care of each ward that has had a patient lately, or is in `beds`."""
        in_use = self.spells.loc[self.spells["until"] > self.moment - IN_USE, "unit"].unique()
        names = {*in_use, *self.layout.kinds.index}
        return self.layout.kinds_of(sorted(names - self.waiting_areas) or [NO_UNIT])

    @cached_property
    def places(self) -> tuple[pd.DataFrame, np.ndarray]:
        """With their `membership`."""
        rows = places(self.wards)
        return rows, membership(rows)

    @cached_property
    def needs(self) -> pd.DataFrame:
        """The spells on wards, each counted from when its bed was asked for, so that waiting is part of it.

        `stay` numbers the stays and `ward` is a place in `wards`. A stay's spell `is_first`, or a transfer.
        """
        rows = self.spells.assign(ward=self.wards.index.get_indexer(self.spells["unit"]))
        rows = rows[rows["ward"] >= 0].reset_index(drop=True)
        stay = pd.factorize(rows["stay_id"])[0]
        is_first = np.diff(stay, prepend=-1) > 0
        asked = pd.merge_asof(
            self.requests.loc[self.requests["cancelled"] == NEVER, ["stay_id", "since"]].dropna(),
            rows[["stay_id", "since"]].reset_index(names="spell").sort_values("since"),
            on="since",
            by="stay_id",
            direction="forward",
            tolerance=self.lapse,
        )
        earliest = asked.groupby("spell")["since"].min().reindex(rows.index, fill_value=NEVER)
        since = np.minimum(rows["since"].mask(is_first, rows["admitted"]), earliest)
        is_listed = is_among(rows["stay_id"], self.bookings["stay_id"])
        return rows[["stay_id", "ward", "gone"]].assign(
            stay=stay,
            is_first=is_first,
            is_listed=is_listed,
            planned=rows["elective"] | is_listed,
            since=since,
            until=since.shift(-1).mask(np.roll(is_first, -1), rows["gone"]),
        )


def is_among(ids: pd.Series, others: pd.Series) -> np.ndarray:
    """As `isin`, which is slow for many strings. A missing id is among none."""
    return pd.Index(others.dropna().unique()).get_indexer(ids) >= 0


def _typed(rows: pd.DataFrame, texts: str) -> pd.DataFrame:
    """An empty column comes from DuckDB with no type."""
    return rows.astype(dict.fromkeys(texts.split(), "str"))
