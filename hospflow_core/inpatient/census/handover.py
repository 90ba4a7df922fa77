"""Units that have closed, changed their name or are only waiting areas, and the wards that take their patients."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import IN_USE, History
from hospflow_core.workspace.facts import Facts

BEFORE, AFTER = 56, 28  # the days on each side of a closure that are compared
FEWEST_MISSED, FEWEST_QUIET_DAYS = 10, 3  # before a unit that takes nobody counts as closed
FEWEST_MOVED_TOGETHER = 5
DRIFT = 0.05  # by how much a unit's entries vary from month to month, beyond chance
CLEAR = 2.5  # standard deviations
TINY = 1e-9
PRIOR_PLACINGS = 10
KEPT_DEVIATION = 0.5  # the prior's, for the share of a closed unit's patients that the hospital keeps


@dataclass(frozen=True)
class Handover:
    """`shares` has a row for each of `names` and a column for each of `units`, which are those now in use.

    An open unit keeps all that was its own. A closed one's row is short of 1 by what the hospital has lost.
    """

    names: list[str]
    units: list[str]
    shares: np.ndarray

    @classmethod
    def on(
        cls,
        today: pd.Timestamp,
        history: History,
        units: list[str],
        unstaffed: Collection[str] = (),
        waiting_areas: Collection[str] = (),
    ) -> Handover:
        """From the last year's entries. `unstaffed` units need no quiet spell to count as closed."""
        # A unit may have opened since midnight.
        names = list(dict.fromkeys([*history.units, *units, *sorted(waiting_areas)]))
        shares = np.eye(len(names))
        gone = [name not in units or name in unstaffed for name in history.units]
        for unit, heirs in _closures(history, history.year_to(today), gone):
            if names[unit] not in waiting_areas:
                inherited, shares[:, unit] = np.outer(shares[:, unit], heirs), 0
                shares[:, : len(heirs)] += inherited
        among_units = shares[:, [names.index(unit) for unit in units]]
        for area in map(names.index, waiting_areas):
            placed = _placings(history, today, area, len(names)) @ among_units + TINY
            among_units += np.outer(shares[:, area], placed / placed.sum())
        return cls(names, units, among_units)

    def starting(self, names: np.ndarray) -> np.ndarray:
        """For patients on these units, the chance of each of `units`. One in a waiting area is yet to be placed."""
        is_own = names[:, None] == np.array(self.units)
        return np.where(is_own.any(axis=1, keepdims=True), is_own, self.matrix(names))

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """The rows of `shares` for these names. An unknown name has zeros."""
        rows, nothing = dict(zip(self.names, self.shares, strict=True)), np.zeros(len(self.units))
        return np.reshape([rows.get(name, nothing) for name in names], (-1, len(self.units)))

    def carry(self, counts: np.ndarray) -> np.ndarray:
        """Counts by the history's units, on the last axis, as counts by today's."""
        return counts @ self.shares[: counts.shape[-1]]

    @cached_property
    def among_units(self) -> np.ndarray:
        """Counts those who are still on a closed unit under its successors."""
        return self.matrix(self.units)

    def inheritance(self, names: list[str], sizes: np.ndarray) -> np.ndarray:
        """For each of `units`, weights that average what was learned of `names`, and last of any other unit."""
        weights = self.matrix(names).T * sizes
        weights = np.column_stack([weights, ~weights.any(axis=1)])
        return weights / weights.sum(axis=1, keepdims=True)


def staffed_beds(facts: Facts) -> pd.DataFrame:
    """The export's dated figures. One with no date says nothing of any past morning."""
    return facts.query(
        "SELECT unit, from_date::TIMESTAMP AS since, staffed_beds FROM beds WHERE from_date IS NOT NULL ORDER BY since"
    )


def unstaffed(figures: pd.DataFrame, history: History, today: pd.Timestamp) -> set[str]:
    """Units whose beds have been set to none, and which have taken nobody since that day."""
    if figures.empty:
        return set()
    latest = figures[figures["since"] <= today].drop_duplicates("unit", keep="last")
    none = latest[(latest["staffed_beds"] == 0) & latest["unit"].isin(history.census.columns)]
    entries = pd.DataFrame(history.entries, history.census.index, history.census.columns)
    return {row.unit for row in none.itertuples() if not entries.loc[row.since : today, row.unit][2:].any()}


def _placings(history: History, today: pd.Timestamp, area: int, width: int) -> np.ndarray:
    """By unit, those who came from a waiting area in the last year, and a few more as recent entries have gone."""
    year, lately = history.year_to(today), history.entries[history.year_to(today, today - IN_USE)].sum(axis=0)
    placed = history.transfers_from(area, year.start, year.stop) + PRIOR_PLACINGS * lately / max(
        lately.sum(), 1
    )
    return np.pad(placed, (0, width - len(placed)))


def _closures(history: History, year: slice, gone: list[bool]) -> Iterator[tuple[int, np.ndarray]]:
    """Each closed unit with every unit's share of its patients, in order, since a successor may close in its turn."""
    entries, census = history.entries[year], history.counts[year]
    quiet_since = ((entries > 0) * np.arange(1, len(entries) + 1)[:, None]).max(axis=0, initial=0)
    for unit in np.argsort(quiet_since, kind="stable"):
        if not 0 < (day := quiet_since[unit]) < len(entries):
            continue
        before, since = entries[max(day - BEFORE, 0) : day], entries[day:]
        is_new = ~before[:-1].any(axis=0)
        moved = history.transfers_from(unit, year.start + day, year.stop) * is_new
        all_moved = moved.sum() >= max(FEWEST_MOVED_TOGETHER, census[day - 1, unit] / 2)
        if gone[unit] or (all_moved and not census[-1, unit]) or _fell_silent(unit, before, since):
            # Units that close together are not each other's successors.
            stayed_open = quiet_since >= min(day + FEWEST_QUIET_DAYS, len(entries))
            yield unit, moved / moved.sum() if all_moved else _heirs(before, since[:AFTER], stayed_open)


def _fell_silent(unit: int, before: np.ndarray, since: np.ndarray) -> bool:
    """For too long to be chance, while others took patients, and for longer than a ward that shuts at weekends."""
    missed = before[:, unit].sum() / before.sum() * since.sum()
    longest_pause = np.diff(np.flatnonzero(before[:, unit])).max(initial=0)
    return bool(missed >= FEWEST_MISSED and len(since) >= max(FEWEST_QUIET_DAYS, longest_pause + 2))


def _heirs(before: np.ndarray, after: np.ndarray, stayed_open: np.ndarray) -> np.ndarray:
    """Shares of the entries that have been lost, from each unit's daily entries on each side of a closure."""
    expected = before.mean(axis=0) * len(after)
    gain, variance = after.sum(axis=0) - expected, expected + (DRIFT * expected) ** 2
    lost = max(-gain[~stayed_open].sum(), TINY)
    clear = gain * (stayed_open & (gain > CLEAR * np.sqrt(variance)))
    rest, others = lost - clear.sum(), stayed_open & (clear == 0)
    if clear.any() and rest <= CLEAR * np.sqrt(lost):
        return clear / clear.sum()
    # The rest are taken to be spread over the others by size, until these show that they have not come.
    prior = (KEPT_DEVIATION * rest) ** 2
    kept = rest + (gain[others].sum() - rest) * prior / (prior + variance[others].sum())
    return (clear + np.clip(kept, 0, rest) * expected * others / max(expected[others].sum(), TINY)) / lost
