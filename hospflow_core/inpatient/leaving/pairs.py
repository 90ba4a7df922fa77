"""What the hazard learns from: pairs of a moment in a stay and a day from then on."""

from datetime import datetime, time

import numpy as np
import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.inpatient.days import DAY, YEAR, years
from hospflow_core.learning.sampling import in_sample, stable_hash
from hospflow_core.learning.task import numbered
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.stays import patient_days

LAST_DAY = 30
HISTORY = 3 * YEAR
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly, so one draw serves all of a moment's days
LONGEST_STAY = 120  # nights; a stay left open by mistake must not outweigh the rest
_MOMENTS = f"1 + least(date_diff('day', admitted_at, coalesce(discharged_at, $now)), {LONGEST_STAY})"


def moments(facts: Facts, cut_off: time, most: int) -> pd.DataFrame:
    """Each stay's admission and its mornings, with how it ended if known. Past `most`, stays are sampled."""
    now = pd.Timestamp(facts.moment)
    stays = facts.query(
        f"""SELECT stay_id, patient_id, admitted_at, discharged_at::DATE AS ended_on,
                   coalesce(disposition = 'died', false) AS died, {_MOMENTS} AS moments
            FROM stays WHERE admitted_at >= $since""",
        since=now - HISTORY,
        now=now,
    )
    stays = stays[in_sample(stays["stay_id"], most, stays.pop("moments").clip(lower=1).to_numpy())]
    if stays["ended_on"].isna().all():
        raise NoHistoryError("No stay had ended in the three years before.")
    mornings = (patient_days(facts, *year, cut_off).merge(stays) for year in years(now - HISTORY, now))
    found = pd.concat([stays.assign(as_of=stays["admitted_at"]), *mornings]).drop_duplicates(
        ["stay_id", "as_of"]
    )
    found = found[(found["as_of"] - found["admitted_at"]).dt.days <= LONGEST_STAY]
    return numbered(found.sort_values(["stay_id", "as_of"]))


def asked(moments: pd.DataFrame, cut: datetime, most: int) -> pd.DataFrame:
    """A sample of the days that each moment's patient began in a bed, and whether the stay `ended` on it.

    Only days that were over by `cut` count, so an open stay is censored there. Each moment's own day is kept,
    and later days fill the sample up to about `most`. Whether a day is sampled depends on the features alone,
    which leaves the hazard unbiased.
    """
    today = moments["as_of"].dt.normalize()
    last_whole_day = pd.Timestamp(cut).normalize() - DAY
    last = moments["ended_on"].fillna(last_whole_day).clip(upper=last_whole_day)
    days = ((last - today).dt.days + 1).clip(0, LAST_DAY + 1).to_numpy(int)
    moment = np.repeat(np.arange(len(moments)), days)
    ahead = np.arange(days.sum()) - (days.cumsum() - days)[moment]
    at_admission = (moments["as_of"] == moments["admitted_at"]).to_numpy()[moment]
    share = np.where(at_admission, 1, 1 / (1 + ahead))
    share[ahead > 0] *= min(1, (most - len(moments)) / max(share[ahead > 0].sum(), 1))
    draw = (stable_hash(moments[["stay_id", "as_of"]], "pair")[moment] + ahead * GOLDEN_RATIO) % 1
    sampled = draw < share
    pairs, ahead = moments.iloc[moment[sampled]].reset_index(drop=True), ahead[sampled]
    date = pairs["as_of"].dt.normalize() + ahead * np.timedelta64(1, "D")
    return pairs.assign(
        days_ahead=ahead,
        ended=date == pairs["ended_on"],
        is_morning=(ahead == 0) & ~at_admission[sampled],
        dated=pairs["admitted_at"],
        matured_at=date + DAY,
    ).drop(columns=["admitted_at", "ended_on"])


def median_nights(facts: Facts) -> dict[str, float]:
    """By procedure, where there are enough stays, and for all stays under ""."""
    medians = facts.query(
        """SELECT if(grouping(procedure) = 1, '', procedure) AS kind,
                  quantile_disc(date_diff('day', admitted_at, discharged_at), 0.5) AS nights
           FROM stays WHERE discharged_at IS NOT NULL GROUP BY ROLLUP (procedure)
           HAVING grouping(procedure) = 1 OR (count(*) >= 10 AND procedure IS NOT NULL) ORDER BY ALL"""
    )
    return dict(zip(medians["kind"], medians["nights"].astype(float), strict=True))
