"""Adding up the month's cases at a refresh."""

from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd

from hospflow_core.learning.task import Run
from hospflow_core.month import cases, measures, published
from hospflow_core.month.avoidable import avoidable_nights
from hospflow_core.month.chart import read_chart
from hospflow_core.month.expected import baseline_months, expected, full_months
from hospflow_core.month.pilot import COMPARED
from hospflow_core.month.published import NO_CAMPUS, PLACES, SUMS
from hospflow_core.readmission.labels import WINDOW_DAYS
from hospflow_core.workspace import Change, results
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result

TABLES = (
    *("stays", "moves", "patients", "events", "notes", "beds", "bed_requests", "abstracts", "appointments"),
    *("codes", "code_groups", "planned_rules"),
)
# What each expectation allows for, in order. A list is a combination.
BY_CODING: list[str | list[str]] = [
    *("coded_as", "severity", "mortality_risk", "admission_type", "age_band"),
    ["coded_as", "severity"],
]
BY_ADMISSION = ["service", "procedure", "patient_class", "admission_type", "age_band"]
FOR_READMISSION = ["service", "admission_type", "age_band", "disposition", "came_back"]
FOR_VISITS = ["clinic", "visit_type", "lead_band"]


def publish_month(change: Change, run: Run, as_of: datetime | None) -> None:
    """Only the last publication is kept, since each holds the whole history."""
    facts = run.facts
    if facts.has("stays") or facts.has("appointments") or cases.has_dated_abstracts(facts):
        main = "stays" if facts.has("stays") else "appointments"
        run = replace(run, facts=facts.at(as_of or facts.fresh_until(main)))
        visits = _visits(replace(run, facts=facts.at(as_of or facts.fresh_until("appointments"))))
        tables = _inpatients(run) | {published.VISITS: visits}
        results.publish(change, published.TASK, run.facts.moment, None, tables, TABLES)
        del change.manifest["publications"][published.TASK][:-1]


def _inpatients(run: Run) -> dict[Result, pd.DataFrame]:
    facts, has_stays = run.facts, run.facts.has("stays")
    campuses = cases.campuses(facts)

    def on_campus(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(campus=rows["unit"].map(campuses).astype("str").fillna(NO_CAMPUS))

    chart = read_chart(run)
    gone = (
        on_campus(cases.discharges(facts, chart[published.ORDERS]))
        if has_stays
        else cases.abstracted_discharges(facts)
    )
    stays = _with_expected_stay(gone, facts.moment)
    charted_from = chart[published.READ].at[0, "complete_from"]
    nights = on_campus(
        avoidable_nights(run, chart[published.READY]).loc[lambda rows: rows["day"] >= charted_from]
    )
    counted = {measures.STAY.key: stays}
    if has_stays:
        placed, followed = on_campus(cases.placements(facts)), _of(gone, "readmitted")
        counted |= {
            measures.BEFORE_NOON.key: _of(gone, "before_noon"),
            measures.ORDER_TO_LEAVING.key: _of(gone, "order_hours"),
            measures.BED_WAIT.key: _of(placed, "hours"),
            measures.AVOIDABLE.key: _per_discharge(nights, gone),
            measures.READMITTED.key: followed.assign(
                expected=expected(followed, FOR_READMISSION, facts.moment)
            ),
            measures.CODED: gone.assign(cases=1, total=gone["coded_as"].notna() * 1.0),
            measures.TIMED_DISCHARGES: _of(gone, "is_timed"),
            measures.TIMED_REQUESTS: _of(placed, "is_timed"),
        }
    about = _about(facts, stays)
    compared = {one.key: counted[one.key] for one in COMPARED if one.key in counted}
    days = _summed(compared, ["day", "unit"])
    return chart | {
        published.INPATIENTS: _summed(counted, ["month", *PLACES]),
        published.DAYS: days[days["day"] >= about["first_month"] + pd.offsets.MonthBegin()],
        published.CAUSES: nights.groupby(["day", *PLACES, "cause"]).size().reset_index(name="bed_days"),
        published.ABOUT: pd.DataFrame([about]),
    }


def _with_expected_stay(gone: pd.DataFrame, through: datetime) -> pd.DataFrame:
    """By its coding where a stay has been coded, and otherwise by what was known at admission."""
    stays = _of(gone, "nights")
    by_coding = expected(stays[stays["coded_as"].notna()], BY_CODING, through)
    return stays.assign(
        expected=by_coding.reindex(stays.index).fillna(expected(stays, BY_ADMISSION, through))
    )


def _visits(run: Run) -> pd.DataFrame:
    kinds = cases.visits(run)
    due = kinds[kinds["cases"] > 0]
    due = due.assign(expected=expected(due, FOR_VISITS, run.facts.moment))
    chance = due["expected"] / due["cases"]
    due["squares"] = due["total"] * (1 - chance) ** 2 + (due["cases"] - due["total"]) * chance**2
    settled = kinds.assign(cases=kinds["cases"] + kinds["unsettled"], total=kinds["cases"])
    return _summed({measures.MISSED.key: due, measures.SETTLED: settled}, ["month", "clinic"])


def _of(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows for which this is known, each as one case."""
    return rows.assign(cases=1, total=rows[column].astype(float)).dropna(subset="total")


def _per_discharge(nights: pd.DataFrame, gone: pd.DataFrame) -> pd.DataFrame:
    """Before the first avoidable night nobody was counting, so those months have no figure, not zero."""
    since = gone[gone["month"] >= nights["month"].min()]
    return pd.concat(
        [nights.assign(cases=0, total=1.0), since[["month", *PLACES]].assign(cases=1, total=0.0)]
    )


def _summed(by_measure: dict[str, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    sums = []
    for measure, rows in by_measure.items():
        rows = rows.reindex(columns=[*keys, *SUMS])
        rows["squares"] = rows["squares"].fillna((rows["total"] - rows["expected"]) ** 2)
        sums.append(rows.groupby(keys, as_index=False).sum(min_count=1).assign(measure=measure))
    types = {keys[0]: "datetime64[us]", **dict.fromkeys(keys[1:], "str"), **dict.fromkeys(SUMS, "float")}
    return pd.concat(sums, ignore_index=True).astype(types)


def _about(facts: Facts, stays: pd.DataFrame) -> dict[str, object]:
    baseline = baseline_months(stays, facts.moment)
    latest = facts.query("SELECT coalesce(max(known_at), $now) FROM stays", now=facts.moment)
    last_admission = latest.iloc[0, 0]
    return {
        "source": "stays" if facts.has("stays") else "abstracts",
        "through": facts.moment,
        "last_followed": (pd.Period(last_admission - timedelta(days=WINDOW_DAYS), "M") - 1).start_time,
        "first_month": full_months(stays, facts.moment).min(),
        "baseline_first": baseline.min(),
        "baseline_last": baseline.max(),
    }
