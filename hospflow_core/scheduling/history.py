"""What was known of each patient's other visits at a case's moment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hospflow_core.learning.task import Run, numbered
from hospflow_core.scheduling.outcomes import ATTENDED, LATE_CANCEL, NO_SHOW, outcome

SPAN = np.timedelta64(1096, "D")  # three years
MOST_BOOKINGS = 160  # weekly for three years; it keeps a placeholder id with thousands from being quadratic
CASES_TO_A_LEDGER, CASES_AT_ONCE = 100_000, 25_000  # these bound memory
OUTCOMES = [ATTENDED, NO_SHOW, LATE_CANCEL]
PRIOR_VISITS, PRIOR_RATE = 2, 0.1  # one missed visit out of one is not a rate of 100%
_HASHES = "hash(appointment_id) AS visit, hash(patient_id) AS patient"


def history(run: Run, cases: pd.DataFrame) -> pd.DataFrame:
    """Row for row. A case has `as_of`, `patient_id` and its own `appointment_id`; either id may be null."""
    cases = numbered(cases[["appointment_id", "patient_id", "as_of"]]).astype(
        {"appointment_id": "str", "patient_id": "str"}
    )
    # Ids are compared by their hashes, which are far cheaper to fetch and to sort than text.
    asked = run.facts.query(f"SELECT {_HASHES}, as_of FROM cases ORDER BY case_id", cases=cases)
    shelves = asked["patient"].to_numpy() % (len(cases) // CASES_TO_A_LEDGER + 1)
    parts = []
    for own in (np.flatnonzero(shelves == shelf) for shelf in range(int(shelves.max(initial=0)) + 1)):
        ledger = _Ledger(asked.iloc[own], _visits(run, cases.iloc[own]))
        for part in np.array_split(np.arange(len(own)), len(own) // CASES_AT_ONCE + 1):
            parts.append(ledger.summary(part).set_axis(own[part]))
    rows = pd.concat(parts).sort_index(ignore_index=True)
    return rows.where(cases["patient_id"].notna(), axis=0)


def _visits(run: Run, cases: pd.DataFrame) -> pd.DataFrame:
    return run.facts.query(
        f"""SELECT {_HASHES}, provider, starts_at, known_at, status_known_at,
                   coalesce(list_position({OUTCOMES}, {outcome(run)}) - 1, -1) AS outcome,
                   (starts_at::DATE > booked_at::DATE) IS NOT FALSE AS ahead
            FROM appointments SEMI JOIN cases USING (patient_id) ORDER BY starts_at, appointment_id""",
        cases=cases[["patient_id"]],
    )


@dataclass(frozen=True)
class _Pairs:
    """Cases, each beside some of its patient's visits, in the order of those visits."""

    cases: int
    case: np.ndarray
    visit: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "_Pairs":
        return _Pairs(self.cases, self.case[chosen], self.visit[chosen])

    def count(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.case, weights, self.cases).astype(float)

    def last(self, values: np.ndarray) -> np.ndarray:
        found, is_last = np.full(self.cases, np.nan), np.diff(self.case, append=-1) != 0
        found[self.case[is_last]] = values[is_last]
        return found


class _Ledger:
    """The visits of these cases' patients, as arrays."""

    def __init__(self, cases: pd.DataFrame, visits: pd.DataFrame) -> None:
        self.starts_at, self.settled_at = visits["starts_at"].to_numpy(), visits["status_known_at"].to_numpy()
        self.booked_at, self.ahead = visits["known_at"].to_numpy(), visits["ahead"].to_numpy()
        self.outcome = visits["outcome"].to_numpy()
        self.provider, self.providers = pd.factorize(visits["provider"].astype("str"))
        self.as_of = cases["as_of"].to_numpy("datetime64[us]")
        self.own, self.id = cases["visit"].to_numpy(), visits["visit"].to_numpy()

        # Sorted by patient and booking, the visits that a case knows of are one run of places.
        asker, patient = np.split(
            pd.factorize(np.append(cases["patient"], visits["patient"]))[0], [len(cases)]
        )
        moments = np.unique(np.append(self.as_of, self.booked_at).view(np.int64), return_inverse=True)[1]
        keys = patient * len(moments) + moments[len(cases) :]
        self.by_booking = np.argsort(keys, kind="stable")
        keys, floor = keys[self.by_booking], asker * len(moments)
        self.end = np.searchsorted(keys, floor + moments[: len(cases)], side="right")
        self.start = np.maximum(np.searchsorted(keys, floor), self.end - MOST_BOOKINGS)

    def summary(self, part: np.ndarray) -> pd.DataFrame:
        known = self._known(part)
        as_of, starts_at = self.as_of[part][known.case], self.starts_at[known.visit]
        settled = self.settled_at[known.visit] <= as_of
        coming = ~settled & (starts_at >= as_of.astype("datetime64[D]"))
        counts = settled & (self.outcome[known.visit] >= 0) & (starts_at > as_of - SPAN)
        past = known[counts]
        attended = past[self.outcome[past.visit] == OUTCOMES.index(ATTENDED)]
        return pd.DataFrame(
            self._outcomes(past)
            | self._continuity(attended[self.provider[attended.visit] >= 0])
            | {
                "days_since_visit": past.last(((as_of - starts_at) // np.timedelta64(1, "D"))[counts]),
                "first_visit": (attended.count() == 0).astype(float),
                "coming_visits": known.count(coming),
                "booked_together": known.count(as_of - self.booked_at[known.visit] < np.timedelta64(1, "h")),
            }
        )

    def _known(self, part: np.ndarray) -> _Pairs:
        sizes = self.end[part] - self.start[part]
        case = np.repeat(np.arange(len(part)), sizes)
        visit = self.by_booking[np.arange(len(case)) + np.repeat(self.end[part] - sizes.cumsum(), sizes)]
        pairs = _Pairs(len(part), *np.divmod(np.sort(case * len(self.id) + visit), max(len(self.id), 1)))
        return pairs[self.id[pairs.visit] != self.own[part][pairs.case]]

    def _outcomes(self, past: _Pairs) -> dict[str, object]:
        outcomes, visits, ahead = self.outcome[past.visit], past.count(), self.ahead[past.visit]
        missed, late = (outcomes == OUTCOMES.index(name) for name in (NO_SHOW, LATE_CANCEL))
        return {
            "past_visits": visits,
            "past_no_shows": past.count(missed),
            "past_late_cancels": past.count(late),
            "no_show_rate": _rate(past.count(missed), visits),
            "late_cancel_rate": _rate(past.count(late), visits),
            "no_show_rate_ahead": _rate(past.count(missed & ahead), past.count(ahead)),
            "last_outcome": _named(pd.Index(OUTCOMES), past.last(outcomes)),
        }

    def _continuity(self, attended: _Pairs) -> dict[str, object]:
        provider, visits, width = self.provider[attended.visit], attended.count(), len(self.providers) + 1
        keys, first, seen = np.unique(attended.case * width + provider, return_index=True, return_counts=True)
        order = np.lexsort((first, seen, keys // width))  # a tie goes to the provider who was met later
        by_use, seen = _Pairs(attended.cases, *np.divmod(keys[order], width)), seen[order]
        repeats = (np.diff(provider, prepend=-1) == 0) & (np.diff(attended.case, prepend=-1) == 0)
        visits[visits < 2] = np.nan  # one visit has no continuity to measure
        return {
            "upc": by_use.last(seen) / visits,
            "coci": (by_use.count(seen**2) - visits) / (visits * (visits - 1)),
            "secoc": attended.count(repeats) / (visits - 1),
            "usual_provider": _named(self.providers, by_use.last(by_use.visit)),
        }


def _rate(events: np.ndarray, visits: np.ndarray) -> np.ndarray:
    return (events + PRIOR_VISITS * PRIOR_RATE) / (visits + PRIOR_VISITS)


def _named(names: pd.Index, places: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return names.array.take(np.nan_to_num(places, nan=-1).astype(int), allow_fill=True)


def _of_a_new_patient() -> dict[str, object]:
    moment = np.datetime64("2000-01-01", "us")
    case = pd.DataFrame({"visit": [0], "patient": 0, "as_of": moment})
    times = dict.fromkeys(["starts_at", "known_at", "status_known_at"], moment)
    no_visits = case.assign(provider="", outcome=0, ahead=False, **times)[:0]
    return _Ledger(case, no_visits).summary(np.arange(1)).iloc[0].to_dict()


NO_HISTORY = _of_a_new_patient()
