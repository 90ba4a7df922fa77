"""Every figure of the month equals an independent count from the export."""

import gzip
import re
import shutil
from datetime import date

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.intake import import_files
from hospflow_core.month import figures, records
from hospflow_core.month.measures import MEASURES
from hospflow_core.workspace import Workspace
from tests.month import recount

COST = 800


@pytest.fixture(scope="module")
def exports(exports, tmp_path_factory):
    """The made-up hospital with only its orders and plans of the chart, since no count can read notes."""
    folder = tmp_path_factory.mktemp("plain")
    for name in ("stays", "moves", "beds", "bed_requests", "abstracts", "appointments"):
        shutil.copy(exports / f"{name}.csv", folder)
    header, *events = (exports / "events.csv").read_text().splitlines()
    kept = [
        line for line in events if re.search("discharge order|medically ready|placement step", line, re.I)
    ]
    (folder / "events.csv").write_text("\n".join([header, *kept]))
    return folder


@pytest.fixture(scope="module")
def viewer(exports, viewer_of, tmp_path_factory):
    import_files(
        workspace := Workspace.create(tmp_path_factory.mktemp("month"), demo=True), [exports], made_up=True
    )
    pipeline.refresh(workspace, ["month"])
    records.set_bed_day_cost(viewer := viewer_of(workspace), COST, "$")
    return viewer


@pytest.fixture(scope="module")
def cases(exports, viewer):
    """By measure, a row for each case."""
    now = figures.about(viewer)["through"]
    stays = recount.read(exports, "stays", "admitted_at", "discharged_at")
    moves = recount.read(exports, "moves", "moved_at")
    events = recount.read(exports, "events", "occurred_at", "ended_at")
    requests = recount.read(exports, "bed_requests", "requested_at", "placed_at")
    visits = recount.read(exports, "appointments", "starts_at", "booked_at", "cancelled_at")
    gone = recount.discharges(stays, moves, recount.read(exports, "abstracts"), now)
    campus = recount.read(exports, "beds").groupby("unit")["campus"].last()
    inpatients = {
        "stay": recount.stay(gone, now),
        "before_noon": recount.before_noon(gone),
        "order_to_leaving": recount.order_to_leaving(gone, events),
        "bed_wait": recount.bed_wait(requests, stays),
        "readmitted": recount.readmitted(gone, stays, now),
    }
    located = {key: rows.assign(campus=rows["unit"].map(campus)) for key, rows in inpatients.items()}
    return located | {"missed": recount.missed(visits, now)}


def assert_same(viewer, measure, by, rows, scope=figures.EVERYWHERE):
    theirs = recount.figures(rows, by)
    ours = figures.shown(viewer, by, scope).query("measure == @measure").set_index(["month", "group"])
    assert len(theirs) > 5
    pd.testing.assert_frame_equal(ours[list(theirs)], theirs, check_dtype=False, check_index_type=False)
    return ours


@pytest.mark.parametrize("measure", sorted(MEASURES.keys() - {"avoidable"}))
def test_each_measure_in_every_month_and_group(viewer, cases, measure):
    for by in ("all", "clinic") if measure == "missed" else ("all", "campus", "unit", "service"):
        ours = assert_same(viewer, measure, by, cases[measure])
        cost = ours["excess"] * COST if measure == "stay" else ours["excess"] * float("nan")
        pd.testing.assert_series_equal(ours["cost"], cost, check_names=False)


def test_avoidable_days_in_every_month_by_group_and_by_cause(exports, viewer, cases):
    stays = recount.read(exports, "stays", "admitted_at", "discharged_at")
    events = recount.read(exports, "events", "occurred_at", "recorded_at", "ended_at")
    moves, now = recount.read(exports, "moves", "moved_at"), figures.about(viewer)["through"]
    nights = recount.avoidable(stays, moves, events, now)
    nights["campus"] = nights["unit"].map(cases["stay"].groupby("unit")["campus"].first())
    for by in ("all", "campus", "unit", "service"):
        ours = figures.shown(viewer, by).query("measure == 'avoidable'").set_index(["month", "group"])
        enough = recount.figures(cases["stay"], by).loc[nights["month"].min() :].index
        theirs = (
            nights.assign(group=nights.get(by, ""))
            .groupby(["month", "group"])
            .size()
            .reindex(enough, fill_value=0)
        )
        assert theirs.sum() > 500
        assert ours["value"].to_dict() == theirs.to_dict()
        assert ours["cost"].to_dict() == (theirs * COST).to_dict()
    ours = figures.causes(viewer).set_index(["month", "cause"])["bed_days"]
    shown = nights[nights["month"].isin(enough.unique("month"))]
    assert ours.to_dict() == shown.groupby(["month", "cause"]).size().to_dict()


def test_a_viewer_or_a_choice_narrows_the_cases(viewer, viewer_of, cases):
    stays = cases["stay"]
    unit, service = stays[["unit", "service"]].value_counts().index[0]
    own = stays[stays["unit"] == unit]
    assert_same(viewer_of(viewer.workspace, units=[unit]), "stay", "all", own)
    assert_same(viewer, "stay", "all", own[own["service"] == service], figures.Scope(None, unit, service))


def test_a_pilots_figures_before_and_after(viewer, cases):
    live_on, unit = pd.Timestamp(2025, 9, 10), cases["stay"]["unit"].mode()[0]
    records.set_go_live(viewer, [unit], date(2025, 9, 10))
    ours = figures.pilot_comparison(viewer).set_index("measure")
    records.set_go_live(viewer, [unit], None)
    assert len(ours) == 5
    for measure, row in ours.iterrows():
        rows = cases[measure]
        when = rows["placed_at" if measure == "bed_wait" else "discharged_at"]
        rows = rows.assign(base=rows.get("expected", 1), after=when >= live_on, cases=1)[when >= "2025-02-01"]
        sums = rows.groupby(["unit", "after"])[["cases", "total", "base"]].sum().unstack()
        sums = sums[(sums["cases"] >= 20).all(axis=1)]
        levels, others = sums["total"] / sums["base"], sums.index.drop(unit)
        weight = 1 / (1 / sums["base"].loc[others]).sum(axis=1)
        theirs = [*levels.loc[unit], *(weight / weight.sum()) @ levels.loc[others]]
        assert row["pilot_before":"others_after"].tolist() == pytest.approx(theirs), measure
        assert row["change"] == pytest.approx(theirs[1] - theirs[0] - theirs[3] + theirs[2])


@pytest.mark.parametrize("name", ["santiago", "brasilia-a"])
def test_real_stays_that_have_only_dates(hospital, viewer_of, shared_data, tmp_path, name):
    for table, file in (("stays", name), ("moves", f"{name}-moves")):
        if (source := shared_data / f"hospitals/{file}.csv.gz").exists():
            (tmp_path / f"{table}.csv").write_bytes(gzip.decompress(source.read_bytes()))
    import_files(workspace := hospital(), [tmp_path])
    pipeline.refresh(workspace, ["month"])
    viewer = viewer_of(workspace)
    now, stays = (
        figures.about(viewer)["through"],
        recount.read(tmp_path, "stays", "admitted_at", "discharged_at"),
    )
    nothing = pd.DataFrame(
        columns=["stay_id", "moved_at", "unit", "abstract_id", "drg", "severity", "mortality_risk"]
    )
    moves = recount.read(tmp_path, "moves", "moved_at") if name == "santiago" else nothing
    gone = recount.discharges(stays, moves, nothing, now)
    assert set(figures.shown(viewer)["measure"]) == {"stay", "readmitted"}  # no date is taken for midnight
    for measure, rows in (
        ("stay", recount.stay(gone, now)),
        ("readmitted", recount.readmitted(gone, stays, now)),
    ):
        for by in ("all", "unit", "service"):
            assert_same(viewer, measure, by, rows)
