"""Every figure of the month, counted from an export's CSV files by the manual's definitions alone.

It imports nothing of HospFlow's.
"""

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)


def read(folder, name, *times):
    rows = pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False, na_values=[""])
    for column in times:
        rows[f"{column}_timed"] = rows[column].str.len() > 10
        rows[column] = pd.to_datetime(rows[column], format="ISO8601")
    return rows


def month_of(times):
    return times.dt.to_period("M").dt.start_time


def band(values, edges):
    return pd.cut(values.astype(float), [-np.inf, *edges, np.inf], right=False, labels=False)


def expected(rows, factors, now):
    """Each row's expected `total`, from the baseline year without the row's own month."""
    counts = rows["month"].value_counts().sort_index()
    counts = counts[counts.index < pd.Timestamp(now.year, now.month, 1)]
    full = [month for month, count in counts.items() if count >= counts[-12:].median() / 2][1:]
    baseline = [month for month in full if month.year >= full[-1].year - 2][:12]
    levels = [rows.groupby(names, dropna=False).ngroup() for names in factors]
    found = pd.Series(np.nan, rows.index)
    for month in rows["month"].unique():
        train = rows["month"].isin([other for other in baseline if other != month])
        if train.sum() < 100:
            continue
        mean = rows["total"][train].mean()
        guess, prior = pd.Series(mean, rows.index), 20 * max(mean, 1)
        for level in levels:
            seen, due = (side[train].groupby(level[train]).sum() for side in (rows["total"], guess))
            guess *= level.map((seen + prior) / (due + prior)).fillna(1)
        found[rows["month"] == month] = guess * mean / guess[train].mean()
    return found


def discharges(stays, moves, abstracts, now):
    stays = stays.sort_values(["admitted_at", "stay_id"]).reindex(
        columns=[*{*stays, "procedure", "patient_class", "service"}]
    )
    left, came = stays["discharged_at"].dt.normalize(), stays["admitted_at"].dt.normalize()
    stays = stays.assign(
        month=month_of(left),
        nights=(left - came).dt.days,
        age=band(stays["age"], [1, 18, 45, 65, 75, 85]),
        came_back=came - left.groupby(stays["patient_id"]).shift() <= 30 * DAY,
        unit=stays["stay_id"]
        .map(moves.sort_values("moved_at").groupby("stay_id")["unit"].last())
        .astype("str")
        .fillna(stays["unit"]),
        service=stays["service"].fillna("No service given"),
    )
    coding = abstracts.set_index("abstract_id")[["drg", "severity", "mortality_risk"]]
    known = stays["discharged_at"].where(stays["discharged_at_timed"], left + DAY)  # a date, once it is over
    return stays[known <= now].join(coding, on="stay_id")


def stay(gone, now):
    rows = gone.assign(total=gone["nights"])
    plain = [["service"], ["procedure"], ["patient_class"], ["admission_type"], ["age"]]
    coded = [["drg"], ["severity"], ["mortality_risk"], ["admission_type"], ["age"], ["drg", "severity"]]
    by_admission = expected(rows, plain, now)
    if rows["drg"].isna().all():
        return rows.assign(expected=by_admission)
    return rows.assign(expected=expected(rows.dropna(subset="drg"), coded, now).combine_first(by_admission))


def timed_and_alive(gone):
    return gone[gone["discharged_at_timed"] & (gone["disposition"] != "died")]


def before_noon(gone):
    rows = timed_and_alive(gone)
    return rows.assign(total=(rows["discharged_at"].dt.hour < 12).astype(int))


def order_to_leaving(gone, events):
    rows = timed_and_alive(gone).merge(events[events["name"].str.lower() == "discharge order"], on="stay_id")
    rows = rows[~(rows["ended_at"] < rows["discharged_at"]) & (rows["occurred_at"] <= rows["discharged_at"])]
    rows = rows[rows["occurred_at_timed"]].sort_values("occurred_at").drop_duplicates("stay_id", keep="last")
    return rows.assign(total=(rows["discharged_at"] - rows["occurred_at"]).dt.total_seconds() / 3600)


def bed_wait(requests, stays):
    rows = requests[requests["requested_at_timed"] & requests["placed_at_timed"]]
    return rows.assign(
        month=month_of(rows["placed_at"]),
        unit=rows["target_unit"],
        service=rows["stay_id"].map(stays.set_index("stay_id")["service"]).fillna("No service given"),
        total=(rows["placed_at"] - rows["requested_at"]).dt.total_seconds() / 3600,
    )


def readmitted(gone, stays, now):
    """A stay that the next one continues is not the end of care, and only the first return counts."""
    stays = stays.sort_values(["admitted_at", "stay_id"])
    following = stays.groupby("patient_id")[["admitted_at", "admission_type"]].shift(-1)
    back_at, kind = (following[name].reindex(gone.index) for name in following)
    left = gone["discharged_at"].dt.normalize()
    gap = (back_at.dt.normalize() - left).dt.days
    continued = (gap <= 0) | (back_at - gone["discharged_at"] <= pd.Timedelta(hours=1)) & gone[
        "discharged_at_timed"
    ]
    last = stays["admitted_at"].mask(~stays["admitted_at_timed"], stays["admitted_at"] + DAY).max()
    counted = ~continued & (left + 31 * DAY <= last)
    counted &= ~gone["disposition"].isin(["died", "hospice", "transfer", "against_advice"])
    rows = gone.assign(total=((gap <= 30) & (kind != "elective")).astype(int))[counted]
    factors = [["service"], ["admission_type"], ["age"], ["disposition"], ["came_back"]]
    return rows.assign(expected=expected(rows, factors, now))


def missed(visits, now):
    late = (visits["status"] == "cancelled") & (visits["starts_at"] - visits["cancelled_at"] < DAY)
    rows = visits.assign(
        month=month_of(visits["starts_at"]),
        total=(late | (visits["status"] == "no_show")).astype(int),
        lead=band(
            (visits["starts_at"].dt.normalize() - visits["booked_at"].dt.normalize()).dt.days,
            [1, 3, 8, 15, 31, 61],
        ),
    )
    rows = rows[
        ((rows["total"] == 1) | (rows["status"] == "attended")) & (rows["starts_at"] < now.normalize())
    ]
    return rows.assign(expected=expected(rows, [["clinic"], ["visit_type"], ["lead"]], now))


def waiting_for(steps, needs_approval):
    """The step after the last one reached."""
    after = {
        "referred": "Waiting for a facility",
        "accepted": "Waiting for the payer" if needs_approval else "Move to home or a facility",
    }
    return after.get(steps[-1], "Waiting for transport") if steps else "No reason found"


def avoidable(stays, moves, events, now):
    """Each midnight after a flag of "ready", or from the second after a discharge order that stands."""
    found, stays = [], stays.set_index("stay_id")
    for stay_id, own in events.sort_values("occurred_at", kind="stable").groupby("stay_id"):
        left, service = stays.at[stay_id, "discharged_at"], stays.at[stay_id, "service"]
        chart, approved = list(own.itertuples()), (own["value"] == "authorised").any()
        for midnight in pd.date_range(chart[0].occurred_at.ceil("D"), now if pd.isna(left) else left):
            counts_from, steps = None, []
            for entry in chart:
                name = entry.name.lower()
                if entry.occurred_at >= midnight:
                    break
                if name == "placement step":
                    steps.append(entry.value)
                elif name == "medically ready":
                    counts_from = (counts_from or entry.occurred_at) if entry.value == "yes" else None
                elif pd.isna(entry.ended_at) or entry.ended_at >= left:
                    counts_from = counts_from or entry.occurred_at + DAY
            if counts_from and counts_from < midnight:
                found.append((stay_id, midnight, service, waiting_for(steps, approved)))
    rows = pd.DataFrame(found, columns=["stay_id", "moved_at", "service", "cause"]).sort_values("moved_at")
    rows = pd.merge_asof(rows, moves.sort_values("moved_at"), on="moved_at", by="stay_id")
    return rows.assign(month=month_of(rows["moved_at"] - DAY))


def figures(rows, by):
    """By month and group, those with at least 20 cases."""
    rows = rows.assign(group=rows.get(by, ""), expected=rows.get("expected", np.nan))
    found = []
    for (month, group), own in rows.groupby(["month", "group"]):
        total, due, cases = own["total"].sum(), own["expected"].sum(min_count=1), len(own)
        variance = max(cases * (own["total"] - own["expected"]).var(ddof=0), due * (1 - due / cases))
        margin = 1.96 * variance**0.5 / due
        found.append(
            {"month": month, "group": group, "cases": cases, "total": total, "value": total / cases}
            | {"expected": due / cases, "ratio": total / due, "excess": total - due}
            | {"low": np.maximum(total / due - margin, 0), "high": total / due + margin}
        )
    return pd.DataFrame(found).query("cases >= 20").set_index(["month", "group"])
