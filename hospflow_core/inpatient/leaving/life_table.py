"""How often similar stays have ended on each of their days, counted from the weeks before a case.

It counts every stay, however few the trees can be given, and it keeps up with the hospital between trainings.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from hospflow_core.inpatient.leaving.pairs import LONGEST_STAY
from hospflow_core.learning.trailing import TrailingSums, day_numbers, group_codes
from hospflow_core.workspace.facts import Facts, age_on

FIRST_DAYS = np.array([*range(16), 16, 21, 28, 35, 50, 75])  # of each band of days of stay
AGES = [1, 15, 45, 70]
KINDS = ["service", "procedure", "admission_type", "age"]
LONG_RUN_DAYS, RECENT_DAYS = 728, 91
PRIOR_CHANCE = 0.15
PRIOR_DAYS, PRIOR_DISCHARGES = 100, 5  # at which a group's own record counts as much as the wider group's
SIMILAR, OF_PROCEDURE, PACE = "chance_of_similar_stays", "chance_for_the_procedure", "recent_pace"
COLUMNS = {name: [f"{name}@{day}" for day in FIRST_DAYS] for name in (SIMILAR, OF_PROCEDURE, PACE)}

_BANDS = np.arange(len(FIRST_DAYS))
_NEIGHBOURS = np.maximum(0.6 ** np.abs(_BANDS[:, None] - _BANDS), 0.1) - np.eye(len(_BANDS))


def band_of(day_of_stay: np.ndarray) -> np.ndarray:
    return np.searchsorted(FIRST_DAYS[1:], day_of_stay, "right")


def life_table(facts: Facts, stays: pd.DataFrame, today: pd.Series, unused: Collection[str]) -> pd.DataFrame:
    """Row for row of `stays`, which has `KINDS`: `COLUMNS`, as they stood on the Monday of its `today`."""
    asked = _kinds(stays, unused).assign(monday=day_numbers(today) // 7 * 7)
    same = group_codes(asked, asked[:0], list(asked))[0]
    counts = _Counts(facts, asked.iloc[np.unique(same, return_index=True)[1]], today, unused)

    overall = counts.within(_Level(np.array(PRIOR_CHANCE), np.array(0)), [])
    # Services differ far more than their parts do, so their own record is trusted sooner.
    of_service = counts.within(overall, ["service"], prior_days=20)
    of_procedure = counts.within(of_service, ["procedure"])
    of_both = counts.within(of_procedure, ["procedure", "service"])
    pace = np.sqrt(counts.within(of_both, ["procedure", "service"], RECENT_DAYS).chances / of_both.chances)
    similar = (counts.within(of_both, KINDS).chances * pace).clip(0.001, 0.99)
    table = np.hstack([similar, of_procedure.chances, pace], dtype=np.float32)[same]
    return pd.DataFrame(
        table, stays.index, [name for names in COLUMNS.values() for name in names], copy=False
    )


class _Level(NamedTuple):
    """A row for each case's group, a column for each band: the chance of leaving, and the days behind it."""

    chances: np.ndarray
    days: np.ndarray


class _Counts:
    """The days that stays began in a bed, and those on which they left alive."""

    def __init__(self, facts: Facts, asked: pd.DataFrame, today: pd.Series, unused: Collection[str]) -> None:
        stays = _stays(facts, today)
        self.asked, self.kinds = asked, _kinds(stays, unused)
        days = stays["days"].to_numpy(int)
        stay = np.repeat(np.arange(len(stays)), days)
        day_of_stay = np.arange(days.sum()) - (days.cumsum() - days)[stay]
        band, day = band_of(day_of_stay), day_numbers(stays["admitted_at"])[stay] + day_of_stay
        count, left = stays["stays"].to_numpy()[stay], day_of_stay == stays["left_on"].to_numpy(int)[stay]

        # Days that lie on the same side of every span's edges are added up first, which leaves far fewer rows.
        edges = np.unique(asked[["monday"]].to_numpy() - [0, RECENT_DAYS, LONG_RUN_DAYS])
        kind = group_codes(self.kinds, asked[:0], KINDS)[0][stay]
        cell, cells = pd.factorize((kind * len(_BANDS) + band) * (len(edges) + 1) + np.digitize(day, edges))
        one_of = np.empty(len(cells), int)
        one_of[cell] = np.arange(len(cell))
        self.stay, self.band, self.day = stay[one_of], band[one_of], day[one_of]
        self.values = np.column_stack([np.bincount(cell, count), np.bincount(cell, count * left)])

    def within(
        self, wider: _Level, by: list[str], span: int = LONG_RUN_DAYS, prior_days: int = PRIOR_DAYS
    ) -> _Level:
        """With few days, a chance takes after the wider group's, scaled by how they compare in neighbouring bands."""
        past, asked = group_codes(self.kinds, self.asked, by)
        sums = TrailingSums(past[self.stay] * len(_BANDS) + self.band, self.day, self.values)
        cells = asked[:, None] * len(_BANDS) + _BANDS
        days, left = sums.before(cells, self.asked[["monday"]].to_numpy(), span)
        # A group that is all of the wider one has been counted already.
        is_new = (days != wider.days).any(axis=1, keepdims=True)
        seen, due = (counts @ _NEIGHBOURS + PRIOR_DISCHARGES for counts in (left, days * wider.chances))
        prior = (wider.chances * seen / due).clip(max=0.99)
        return _Level(
            np.where(is_new, (left + prior_days * prior) / (days + prior_days), wider.chances), days
        )


def _stays(facts: Facts, today: pd.Series) -> pd.DataFrame:
    """How many `stays` there were of each kind, date and length. An open one goes on for a week past the export.

    Where only one week is asked about, the stays that lie wholly within one span are given its first date. That
    changes no count, and leaves far fewer rows.
    """
    youngest = " ".join(f"WHEN years >= {age} THEN {age}" for age in reversed([0, *AGES]))
    return facts.query(
        f"""WITH asked AS (
                SELECT date_trunc('week', $last::TIMESTAMP)::DATE AS monday, monday <= $first::TIMESTAMP AS is_one_week,
                       monday - {RECENT_DAYS} AS recent, monday - {LONG_RUN_DAYS} AS long_run),
            own AS (
                SELECT admitted_at::DATE AS began, service, procedure, admission_type, {age_on("admitted_at")} AS years,
                       date_diff('day', admitted_at, coalesce(discharged_at, $fresh + INTERVAL 7 DAY)) AS nights,
                       greatest(least(nights, {LONGEST_STAY}) + 1, 0)::INT AS days,
                       if(discharged_at IS NULL OR disposition = 'died', -1, nights) AS left_on
                FROM stays LEFT JOIN patients USING (patient_id)
                WHERE admitted_at BETWEEN $first::TIMESTAMP - INTERVAL {LONG_RUN_DAYS + LONGEST_STAY + 7} DAY
                                      AND $last::TIMESTAMP)
            SELECT CASE WHEN is_one_week AND began >= recent AND began + days <= monday THEN recent
                        WHEN is_one_week AND began >= long_run AND began + days <= recent THEN long_run
                        ELSE began END AS admitted_at,
                   service, procedure, admission_type, CASE {youngest} WHEN years < 0 THEN 0 END AS age, days, left_on,
                   count(*) AS stays
            FROM own, asked GROUP BY ALL""",
        fresh=facts.fresh_until("stays"),
        first=today.min() if len(today) else None,
        last=today.max() if len(today) else None,
    )


def _kinds(stays: pd.DataFrame, unused: Collection[str]) -> pd.DataFrame:
    ages = np.digitize(stays["age"].to_numpy(float, na_value=np.nan), [*AGES, np.inf])
    kinds = stays[KINDS].assign(age=ages).assign(**dict.fromkeys(set(KINDS) & set(unused)))
    # Stays with no procedure are no group: each takes after its service.
    return kinds.assign(procedure=kinds["procedure"].astype("str").fillna(kinds["service"].astype("str")))
