"""How many will come to each clinic session. Nothing here names a patient."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import expit, logit
from hospflow_core.learning.holdout import Holdout
from hospflow_core.scheduling.people import ADMITTED, DIED
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import miss
from hospflow_core.workspace.stays import in_bed

SESSION = ["clinic", "provider", "day", "part"]
COLUMNS = [*SESSION, "booked", "in_hospital", "places", "expected", "low", "high", "p_overflow", "attendance"]
KINDS_OF_DAY = np.array([NormalDist().inv_cdf((place + 0.5) / 15) for place in range(15)])


def attendance(chances: np.ndarray, swing: float = 0) -> np.ndarray:
    """The chance that exactly 0, 1, 2, … come. `swing` is the spread of log odds that a whole day shares."""
    count, width = len(chances), 1 << len(chances).bit_length()
    comes = np.zeros((len(KINDS_OF_DAY), width))
    comes[:, :count] = expit(logit(chances) + swing * KINDS_OF_DAY[:, None])
    groups = np.stack([1 - comes, comes], axis=2)
    while groups.shape[1] > 1:  # merged in pairs, so that a day of thousands costs little more than its size
        size = 2 * groups.shape[2] - 1
        spectra = np.fft.rfft(groups, size)
        groups = np.fft.irfft(spectra[:, ::2] * spectra[:, 1::2], size)
    return groups[:, 0, : count + 1].mean(axis=0).clip(0, 1)


def daily_swing(holdout: Holdout | None) -> float:
    """How much more a clinic's days varied, on the later months, than independent patients would."""
    if holdout is None:
        return 0
    later, chance = holdout.rows, holdout.predicted
    parts = pd.DataFrame({"error": later["outcome"] - chance, "variance": chance * (1 - chance)})
    days = parts.groupby([later["clinic"].astype("str").fillna(""), later["dated"]]).sum()
    return float(
        np.sqrt(max((days["error"] ** 2 - days["variance"]).sum(), 0) / (days["variance"] ** 2).sum())
    )


def able_to_come(facts: Facts, visits: pd.DataFrame) -> pd.DataFrame:
    """The visits of the living, with `in_hospital`, and `p_home`: the chance of being out by the visit's day.

    For a patient in a bed, that is the share of the last year's stays, of those as long as theirs so far,
    that had ended alive by then.
    """
    visits = visits[visits["not_to_call"] != DIED]
    visits = visits.assign(in_hospital=visits["not_to_call"] == ADMITTED, p_home=1.0)
    if visits["in_hospital"].any():
        admitted = in_bed(facts).groupby("patient_id")["admitted_at"].max()
        inpatients = visits.loc[visits["in_hospital"], ["patient_id", "starts_at"]]
        chances = facts.query(
            """SELECT place, coalesce(avg((length <= starts_at::DATE - admitted_at AND alive)::INT), 0) AS p_home
               FROM inpatients LEFT JOIN (
                   SELECT discharged_at - admitted_at AS length, disposition IS DISTINCT FROM 'died' AS alive
                   FROM stays WHERE discharged_at > $now - INTERVAL 1 YEAR) ON length > $now - admitted_at
               GROUP BY place""",
            inpatients=inpatients.join(admitted, on="patient_id").reset_index(names="place"),
            now=facts.moment,
        )
        visits.loc[chances["place"], "p_home"] = chances["p_home"].to_numpy()
    return visits


def sessions(visits: pd.DataFrame, slots: pd.DataFrame, swing: float) -> pd.DataFrame:
    """One row for each provider's morning or afternoon; where the export says less, for what it does say."""
    free = _placed(slots[slots["slot_id"].notna()]).groupby(SESSION).size()
    visits = _placed(visits)
    keeps, starts = 1 - miss(visits).to_numpy(), visits["starts_at"].to_numpy()
    comes, in_hospital = keeps * visits["p_home"].to_numpy(), visits["in_hospital"].to_numpy()
    # Two bookings of one provider's time share a place: that session is overbooked already.
    timed = (visits["starts_at_has_clock"] & (visits["provider"] != "")).to_numpy()
    rows = []
    for session, own in visits.groupby(SESSION).indices.items():
        places = (len(set(starts[own])) if timed[own].all() else len(own)) + free.get(session, 0)
        outlook = _outlook(comes[own], keeps[own].mean(), places, swing)
        rows.append((*session, len(own), in_hospital[own].sum(), places, *outlook))
    return known_capacity(pd.DataFrame(rows, columns=COLUMNS).astype({"day": "datetime64[us]"}), slots)


def known_capacity(sessions: pd.DataFrame, slots: pd.DataFrame) -> pd.DataFrame:
    """Without places or overflow past a clinic's last exported slot: bookings alone say nothing of its room."""
    last = slots[slots["slot_id"].notna()].groupby("clinic")["starts_at"].max()
    known = sessions["day"] <= last.reindex(sessions["clinic"]).to_numpy()
    return sessions.assign(**{name: sessions[name].where(known) for name in ("places", "p_overflow")})


def _placed(rows: pd.DataFrame) -> pd.DataFrame:
    half = np.where(rows["starts_at"].dt.hour < 12, "Morning", "Afternoon")
    return rows.assign(
        **{name: rows[name].astype("str").fillna("") for name in ("clinic", "provider")},
        day=rows["starts_at"].dt.normalize(),
        part=np.where(rows["starts_at_has_clock"], half, "All day"),
    )


def _outlook(
    comes: np.ndarray, one_more: float, places: int, swing: float
) -> tuple[float, int, int, float, list[float]]:
    """`one_more` is the chance that a further patient, if booked, would come."""
    spread = attendance(comes, swing)
    low, high = np.searchsorted(spread.cumsum(), [0.1, 0.9])
    overflow = spread[places + 1 :].sum() + one_more * spread[places : places + 1].sum()
    return comes.sum(), low, high, overflow, spread.tolist()
