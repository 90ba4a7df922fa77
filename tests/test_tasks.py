"""One suite over every task, on the made-up hospital."""

import re
import sys
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hospflow_core import pipeline, renewal
from hospflow_core.evidence.monitoring import monitor
from hospflow_core.evidence.report import reports
from hospflow_core.inpatient.huddle import published, readings
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, numbered
from hospflow_core.tables import TABLES
from hospflow_core.tasks import TASKS, in_order, tables_of, task_named
from hospflow_core.training import Models
from hospflow_core.workspace.facts import END_OF_TIME, Facts
from hospflow_core.workspace.stays import patient_days

DATED = ["no-show", "discharge", "stay", "placement", "census", "readmission"]
COLUMNS = {
    "no-show": ["appointment_id", "p_no_show", "p_late_cancel"],
    "discharge": ["stay_id", "date", "p_discharge"],
    "stay": ["stay_id", "expected_nights", "median_nights", "p10", "p90"],
    "placement": ["stay_id", "as_of", "p_placement", "p_facility", "p_home_care"],
    "census": ["made_on", "date", "unit", "mean", "p10", "p50", "p90"],
    "readmission": ["stay_id", "p_readmit"],
    "case-mix": ["abstract_id", "expected_nights", "median_nights"],
}
CUT = date(2026, 1, 5)
HAPPENED = {
    "stays": "admitted_at",
    "moves": "moved_at",
    "events": "occurred_at",
    "notes": "written_at",
    "appointments": "booked_at",
    "planned_admissions": "booked_at",
}


@pytest.fixture(scope="module")
def tables(exports):
    """The last months of the export, which keeps the many imports here quick."""
    read = {
        file.stem: pd.read_csv(file, dtype=str, keep_default_na=False, na_values=[""])
        for file in exports.glob("*.csv")
    }
    stays = read["stays"][read["stays"]["admitted_at"] >= "2025-08-01"]
    for name, rows in read.items():
        if "stay_id" in rows:
            read[name] = rows[rows["stay_id"].isin(stays["stay_id"]) | rows["stay_id"].isna()]
    read["appointments"] = read["appointments"][read["appointments"]["starts_at"] >= "2025-08-01"]
    return read


@pytest.fixture(scope="module")
def trained(hospital, tables):
    workspace = hospital(**tables)
    pipeline.refresh(workspace, as_of=datetime.combine(CUT, time()), quick=True)
    return workspace


def ready(workspace, as_of=None):
    models = Models(workspace, as_of, quick=True)
    for task in in_order(TASKS.values()):
        models.prepare(task)
    return models.ready


@pytest.fixture(scope="module")
def replaying(trained):
    models = ready(trained)
    return lambda workspace: Run(workspace, workspace.facts(END_OF_TIME), models)


def another_future(tables, moment, random):
    """The same export up to `moment`. After it rows are removed, changed and added, and outcomes differ."""
    changed = dict(tables)

    def after(times):
        return pd.to_datetime(times, format="ISO8601") > moment

    def some(rows):
        return random.random(len(rows)) < 0.5

    def later(count):
        return (moment + pd.to_timedelta(random.integers(1, 9000, count), "min")).strftime("%Y-%m-%d %H:%M")

    for name, column in HAPPENED.items():
        rows = tables[name]
        changed[name] = rows[~(after(rows[column]) & some(rows))].copy()
    stays, events, visits, notes = (changed[name] for name in ("stays", "events", "appointments", "notes"))
    unfinished = after(stays["discharged_at"]) & ~after(stays["admitted_at"])
    stays.loc[unfinished, "discharged_at"] = later(unfinished.sum())
    stays.loc[unfinished, ["disposition", "unit"]] = ["died", "Discharge lounge"]
    events.loc[after(events["ended_at"]), "ended_at"] = None
    events.loc[after(events["occurred_at"]) | after(events["recorded_at"]), "value"] = "999"
    notes.loc[after(notes["written_at"]), "text"] = "Homeless, with delirium. Awaiting placement."
    undecided = after(visits["starts_at"]) & (visits["cancelled_at"].isna() | after(visits["cancelled_at"]))
    visits.loc[undecided, ["status", "cancelled_at"]] = ["no_show", None]
    earlier = events[~after(events["occurred_at"]) & events["stay_id"].isin(stays["stay_id"][unfinished])]
    charted_late = earlier.assign(
        name="Chest tube", kind="device", recorded_at=later(len(earlier)), ended_at=None
    )
    changed["events"] = pd.concat(
        [events, charted_late.drop_duplicates(["stay_id", "occurred_at"]).assign(event_id=None)]
    )
    changed["events"] = changed["events"].drop_duplicates(["stay_id", "occurred_at", "kind", "name"])
    codes = tables["codes"]
    changed["codes"] = codes[~codes["stay_id"].isin(stays["stay_id"][unfinished])]
    weather = tables["weather"]
    changed["weather"] = weather[~after(weather["issued_at"].fillna(weather["date"] + " 23:59"))]
    return changed


@settings(max_examples=2)
@given(minutes=st.integers(3 * 1440, 25 * 1440), seed=st.integers(0, 99))
def test_nothing_after_a_moment_changes_a_feature_or_a_prediction_as_of_it(
    hospital, tables, trained, replaying, minutes, seed
):
    moment = pd.Timestamp(CUT) + pd.Timedelta(minutes=minutes)
    other = hospital(**another_future(tables, moment, np.random.default_rng(seed)))
    ours, theirs = replaying(trained), replaying(other)
    for task in map(task_named, DATED):
        last = moment.date() + timedelta(days=10)
        cases = task.past_cases(ours, moment.date() - timedelta(days=2), last)
        cases = numbered(cases[cases["as_of"] <= moment])
        assert len(cases), task.name
        for step in (task.features, task.predict):
            pd.testing.assert_frame_equal(step(theirs, cases), step(ours, cases), obj=task.name)

    # At that very minute, and at hours of the day before it
    eve, times = moment.date() - timedelta(days=1), (time(7), time(11), time(15, 30))
    days = [(moment.date(), moment.time()), *((eve, hour) for hour in times)]
    cases = numbered(pd.concat(patient_days(ours.facts, day, day, hour) for day, hour in days))
    model = ours.model(LeavingModel)
    assert model.daytime.trees and model.day_so_far(ours, cases)["ordered_at"].notna().any()
    mine, other = (model.outlook(run, cases) for run in (ours, theirs))
    np.testing.assert_array_equal(mine.by_hour, other.by_hour)
    np.testing.assert_array_equal(mine.curves.leaves, other.curves.leaves)


def stored(tables):
    return {result: pd.read_parquet(BytesIO(rows.to_parquet(index=False))) for result, rows in tables.items()}


def through_the_day(task, run, *hours):
    """For each of these hours after the morning's publication: its run, and the tables as the updates left them."""
    tables = {}
    for hour in hours:
        run = replace(run, facts=run.facts.at(datetime.combine(CUT, time()) + timedelta(hours=hour)))
        tables |= stored(task.update(replace(run, fresh=tables, changed=())))
        yield run, tables


def test_an_update_gives_the_huddle_what_a_full_publication_would(trained, replaying, monkeypatch):
    task, read, counts = TASKS["discharge"], readings._read, []
    monkeypatch.setattr(readings, "_read", lambda *given: counts.append(len(given[1])) or read(*given))
    for run, tables in through_the_day(task, replaying(trained), 11, 11.5, 24.2):
        full = stored(task.publish(run))
        for result in (published.PATIENTS, published.FINDINGS, published.GONE, published.DEPARTURES):
            pd.testing.assert_frame_equal(tables[result], full[result], obj=result.name)
    _, _, soon_after, everyone, *_ = counts
    assert soon_after < everyone / 2


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("stay", "stay_id unit expected_nights"),
        ("placement", "stay_id unit p_placement need"),
        ("readmission", "stay_id unit bed in_bed discharged_at follow_up"),
        ("no-show", "appointment_id starts_at name phone not_to_call"),
    ],
)
def test_the_other_lists_follow_the_day(trained, replaying, name, columns):
    task, start = TASKS[name], replaying(trained)
    ((run, tables),) = through_the_day(task, start, 16)
    morning, updated, full = (
        rows[columns.split()].sort_values(task.key, ignore_index=True)
        for rows in (start.result(task.served), tables[task.served], stored(task.publish(run))[task.served])
    )
    assert set(morning[task.key]) != set(full[task.key])
    pd.testing.assert_frame_equal(updated, full)
    assert not task.update(replace(run, fresh=tables))


@pytest.mark.parametrize("name", TASKS)
def test_predictions_have_the_documented_columns(trained, name):
    rows = pipeline.predict(trained, name)[COLUMNS[name]]
    assert len(rows)
    assert rows.notna().all().all()
    assert rows.filter(regex="^p_").apply(lambda chances: chances.between(0, 1, "neither")).all().all()
    if "p10" in rows:
        assert (rows["p10"] <= rows["p90"]).all()


@pytest.mark.slow
def test_the_order_of_the_rows_changes_no_number(hospital, tables, trained):
    """Also compares models fresh from training with the same models saved and loaded."""
    shuffled = hospital(**{name: rows.sample(frac=1, random_state=1) for name, rows in tables.items()})
    run = Run(shuffled, shuffled.facts(), ready(shuffled, datetime.combine(CUT, time())))
    for task in map(task_named, TASKS):
        fresh = task.predict(run, task.present_cases(run))
        pd.testing.assert_frame_equal(fresh, pipeline.predict(trained, task.name), obj=task.name, atol=1e-9)


@pytest.mark.parametrize("name", DATED)
def test_no_cases_and_one_case_are_scored(trained, replaying, name):
    task, run = task_named(name), replaying(trained)
    cases = task.past_cases(run, CUT, CUT + timedelta(days=1))
    everyone, first = task.predict(run, cases), task.predict(run, cases[:1])
    pd.testing.assert_frame_equal(first, everyone[: len(first)], check_dtype=False)
    assert set(COLUMNS[name]) <= set(task.predict(run, cases[:0]))


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("no-show", "appointments"),
        ("discharge", "stays"),
        ("stay", "stays"),
        ("placement", "stays"),
        ("readmission", "stays"),
        ("case-mix", "abstracts"),
    ],
)
def test_given_rows_are_all_scored_in_their_order_and_never_by_their_outcome(trained, tables, name, table):
    from hospflow_core.notebook import Hospital

    key, hospital = COLUMNS[name][0], Hospital(trained.root)
    rows = tables[table][:5].assign(**{key: list("edcba")})
    rows = rows.assign(**{"service" if "service" in rows else "clinic": "Opened last week"})
    scored = hospital.predict(name, rows)
    assert scored[key].tolist() == list("edcba")
    other_outcome = {"no-show": {"status": "no_show", "cancelled_at": None}, "case-mix": {"nights": "99"}}
    other_outcome["stay"] = other_outcome["placement"] = {"discharged_at": None, "disposition": None}
    if name in other_outcome:
        one = hospital.predict(name, rows[:1]), hospital.predict(name, rows[:1].assign(**other_outcome[name]))
        pd.testing.assert_frame_equal(*one)


def test_required_columns_and_a_short_history_give_the_baselines(hospital, tables):
    workspace = hospital(
        stays=tables["stays"].sort_values("admitted_at")[
            ["stay_id", "patient_id", "admitted_at", "discharged_at"]
        ][:450:22],
        appointments=tables["appointments"].sort_values("starts_at")[
            ["appointment_id", "starts_at", "status"]
        ][:240:4],
        abstracts=tables["abstracts"][["abstract_id", "nights"]][:40],
    )
    outcomes = pipeline.refresh(workspace)
    assert outcomes.keys() == TASKS.keys()
    assert "No stay is known to have ended in a facility" in outcomes.pop("placement")
    assert all("baseline: too little history" in method for method in outcomes.values()), outcomes


@pytest.mark.parametrize("name", DATED)
def test_an_outcome_is_unknown_until_it_has_matured(trained, replaying, name):
    task, run = TASKS[name], replaying(trained)
    rows = task.predict(run, task.past_cases(run, CUT, CUT))
    for outcome in task.outcomes:
        then, now = (
            outcome.observe(Run(trained, trained.facts(when)), rows) for when in (pd.Timestamp(CUT), None)
        )
        assert then["outcome"].isna().all()
        assert len(now) == len(rows) and now["outcome"].mean() >= 0


@pytest.mark.parametrize("name", TASKS)
def test_a_task_reads_only_the_tables_that_it_declares(trained, replaying, monkeypatch, name):
    task, read, query = TASKS[name], set(), Facts.query

    def spy(facts, sql, **given):
        read.update(set(re.findall(r"(?:FROM|JOIN)\s+(\w+)", sql)) & TABLES.keys() - given.keys())
        return query(facts, sql, **given)

    monkeypatch.setattr(Facts, "query", spy)
    task.publish(replace(replaying(trained), facts=trained.facts()))
    assert task.table in read
    assert read <= {*tables_of(task), *task.shows}


def test_the_manuals_new_task_works_with_no_other_change(hospital, tables, viewer_of, monkeypatch):
    manual = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")
    module = ModuleType("hospflow_core.long_stay")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(re.search(r"```python\n(.*?)```", manual, flags=re.S)[1], vars(module))
    monkeypatch.setitem(TASKS, "long-stay", task := module.LongStay())

    workspace = hospital(stays=tables["stays"])
    pipeline.refresh(workspace, ["long-stay"], datetime.combine(CUT, time()), quick=True)
    pipeline.refresh(workspace, ["long-stay"])
    viewer = viewer_of(workspace)
    assert len(workspace.manifest()["models"]["long-stay"]) == 2  # the first was a month old
    assert len(task.served_rows(viewer)) == tables["stays"]["discharged_at"].isna().sum()
    report = reports(viewer)["Long stays"]
    assert set(report.league()["method"]) == {"By service", "Boosted trees"}
    assert len(report.monitored("weeks"))


@pytest.mark.parametrize("name", DATED)
def test_published_predictions_are_followed_and_recent_outcomes_can_test_a_new_model(
    trained, replaying, name
):
    task, models = TASKS[name], Models(trained, ready=dict(replaying(trained).models))
    weeks = monitor(models.run(task), task, models.version(task))[task.outcomes[0]]["weeks"]
    assert weeks["cases"].sum() and weeks["predicted"].gt(0).all()
    cut, model = models.facts.moment - timedelta(days=14), models.ready[name]
    recent = renewal._recent(models, task, (model, model), cut)
    assert recent["dated"].nunique() in range(9, 16)
    assert recent["outcome"].mean() == pytest.approx(recent["new"].mean(), rel=0.5)
