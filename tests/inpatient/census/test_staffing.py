"""The clockwork hospital has 4, 8 and 4 patients in the 8, 12 and 6 beds of Acute, Ward and Surgery."""

from datetime import date

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.inpatient.census import exported_beds, headline, staffing
from hospflow_core.inpatient.census.exported_beds import Figure
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.published import LOADS, STAFFED
from hospflow_core.inpatient.census.staffing import State
from hospflow_core.inpatient.census.what_if import Scenario, WhatIf
from hospflow_core.intake import import_frames
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role

TONIGHT = pd.Timestamp("2026-03-10")

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("clock")]


@pytest.fixture
def own(ticking, copy_of):
    return copy_of(ticking)


def export(workspace, **tables):
    import_frames(workspace, {name: pd.DataFrame(rows) for name, rows in tables.items()})
    assert not pipeline.update(workspace)


def beds(**figures):
    return [{"unit": unit, "staffed_beds": count} for unit, count in figures.items()]


def states(viewer):
    rows = staffing.corrections(viewer, TONIGHT)
    return list(zip(rows["state"], rows["holds_to"].dt.strftime("%m-%d").fillna(""), strict=True))


def staffed(viewer, unit):
    return Outlook.of(viewer).coming.query("unit == @unit")["staffed"].tolist()


def test_a_correction_holds_on_its_nights_for_everyone_and_can_be_taken_back(own, viewer_of):
    viewer, other = viewer_of(own, Role.ADMINISTRATOR), viewer_of(own, user="sam", units=["Acute"])
    staffing.correct(viewer, "Ward", 5, date(2026, 3, 11), date(2026, 3, 13), "norovirus")
    assert staffed(viewer, "Ward") == [12, 5, 5, 5] + [12] * 10
    assert staffed(viewer_of(own, user="sam", units=["Ward"]), "Ward")[1] == 5
    assert staffed(other, "Ward") == [] and staffing.corrections(other, TONIGHT).empty
    assert headline.sentence(Outlook.of(viewer)).startswith("Ward: likely 3 beds short tomorrow night")
    staffing.correct(viewer, "Ward", None, date(2026, 3, 13), None)
    assert staffed(viewer, "Ward") == [12, 5, 5] + [12] * 11


def test_an_open_ended_correction_lasts_until_the_export_has_a_newer_figure(own, viewer_of):
    viewer = viewer_of(own)
    staffing.correct(viewer, "Ward", 5, date(2026, 3, 11), None)
    import_frames(
        own, {"beds": pd.DataFrame([{"unit": "Ward", "staffed_beds": 14, "from_date": "2026-03-20"}])}
    )
    pipeline.refresh(own, ["census"], quick=True)
    assert staffed(viewer, "Ward") == [12] + [5] * 9 + [14] * 4


@pytest.mark.parametrize(
    ("unit", "beds", "last"),
    [("Ward", -1, None), ("all", 5, None), ("Acute", 5, None), ("Ward", 5, date(2026, 3, 1))],
)
def test_a_bad_correction_is_refused(ticking, viewer_of, unit, beds, last):
    with pytest.raises(HospFlowError):
        staffing.correct(viewer_of(ticking, units=["Ward"]), unit, beds, date(2026, 3, 11), last)


def test_a_case_manager_may_not_correct(ticking, viewer_of):
    with pytest.raises(NotAllowedError):
        staffing.correct(viewer_of(ticking, Role.CASE_MANAGER), "Ward", 5, date(2026, 3, 11), None)


def test_a_colleague_takes_a_correction_back_and_the_one_before_stands_again(own, viewer_of):
    pat, sam = viewer_of(own), viewer_of(own, user="sam")
    staffing.correct(pat, "Ward", 10, date(2026, 3, 10), date(2026, 3, 12))
    staffing.correct(pat, "Ward", 1, date(2026, 3, 10), None)
    assert states(sam) == [(State.IN_FORCE, ""), (State.REPLACED, "03-12")]
    with pytest.raises(NotAllowedError):
        staffing.take_back(viewer_of(own, units=["Acute"]), 2)
    staffing.take_back(sam, 2)
    assert staffed(pat, "Ward") == [10] * 3 + [12] * 11
    assert states(pat) == [(State.TAKEN_BACK, ""), (State.IN_FORCE, "03-12")]


def test_a_correction_yields_to_a_changed_figure_with_no_date_and_not_to_a_repeated_one(own, viewer_of):
    pat, sam = viewer_of(own), viewer_of(own, user="sam")
    staffing.correct(pat, "Ward", 5, date(2026, 3, 10), None)
    staffing.correct(pat, "Acute", 6, date(2026, 3, 10), None)
    staffing.correct(pat, "Surgery", 3, date(2026, 3, 10), date(2026, 3, 11))
    export(own, beds=beds(Ward=14, Acute=8, Surgery=7))
    assert [staffed(sam, unit)[:3] for unit in ("Ward", "Acute", "Surgery")] == [[14] * 3, [6] * 3, [3, 3, 7]]
    assert states(sam) == [(State.IN_FORCE, "03-11"), (State.IN_FORCE, ""), (State.ENDED, "03-09")]
    export(own, beds=beds(Ward=12))  # the figure that was corrected does not bring the correction back
    assert staffed(sam, "Ward") == [12] * 14
    staffing.correct(sam, "Ward", 9, date(2026, 3, 10), None)
    assert staffed(pat, "Ward") == [9] * 14


def test_a_newer_figure_with_no_date_replaces_a_dated_one(own, viewer_of):
    export(own, beds=[{"unit": "Ward", "staffed_beds": 20, "from_date": "2026-03-01"}])
    assert staffed(viewer_of(own), "Ward") == [20] * 14
    export(own, beds=beds(Ward=15))
    assert staffed(viewer_of(own), "Ward") == [15] * 14


def test_a_correction_made_on_a_format_1_forecast_holds_and_then_yields(own, viewer_of):
    file = STAFFED.file(own, results.current(own, "census"))
    pd.read_parquet(file)[["unit", "from_date", "staffed_beds"]].to_parquet(file)
    staffing.correct(viewer_of(own), "Ward", 5, date(2026, 3, 10), None)
    assert staffed(viewer_of(own), "Ward") == [5] * 14
    export(own, beds=beds(Ward=14))
    assert staffed(viewer_of(own), "Ward") == [14] * 14


def test_only_beds_of_one_kind_are_added_up_and_a_new_ward_counts(own, viewer_of):
    viewer = viewer_of(own)
    assert Outlook.of(viewer).coming.query("unit == 'all'")[["staffed", "overflow"]].isna().all(axis=None)
    alike = [row | {"level_of_care": "General"} for row in beds(Ward=2, Acute=4, Surgery=4, Winter=20)]
    export(own, beds=alike)
    outlook = Outlook.of(viewer)
    rows = outlook.unit_table().set_index("unit")
    assert rows.loc[["Winter", "all"], ["staffed", "free"]].to_numpy().tolist() == [[20, 20], [30, 14]]
    assert (
        WhatIf(outlook, viewer.read(LOADS)).under(Scenario("Winter", beds=-5)).on("all", TONIGHT)["staffed"]
        == 25
    )
    assert Outlook.of(viewer_of(own, units=["Winter"])).units == ["Winter"]
    staffing.correct(viewer, "Winter", 0, date(2026, 3, 10), None)
    assert staffed(viewer, "all") == [10] * 14
    export(own, beds=[alike[1] | {"level_of_care": "Intensive"}])
    assert pd.isna(staffed(viewer, "all")).all()


def test_blocked_beds_are_corrected_apart_from_staffed_ones_and_yield_to_the_export(own, viewer_of):
    viewer, today = viewer_of(own, Role.BED_MANAGER), date(2026, 3, 10)

    def room():
        return Outlook.of(viewer).coming.query("unit == 'Ward'")["room"].tolist()[:3]

    staffing.correct(viewer, "Ward", 10, today, date(2026, 3, 11))
    staffing.correct(viewer, "Ward", 3, today, None, figure=Figure.BLOCKED)
    assert (room(), [state for state, _ in states(viewer)]) == ([7, 7, 9], [State.IN_FORCE] * 2)
    with pytest.raises(HospFlowError, match="Ward has 10"):
        staffing.correct(viewer, "Ward", 11, today, None, figure=Figure.BLOCKED)
    export(own, beds=[{"unit": "Ward", "staffed_beds": 12, "blocked_beds": 1}])
    assert room() == [9, 9, 11]


def test_a_ward_long_empty_counts_only_with_a_figure_newer_than_its_last_patient():
    figures = pd.DataFrame(
        [
            ("Closed", None, "2025-01-01", "2025-06-01"),
            ("Reopened", None, "2026-03-01", "2025-06-01"),
            ("New", None, "2025-01-01", None),
        ],
        columns=["unit", "from_date", "changed_on", "last_arrival"],
    ).astype(dict.fromkeys(["from_date", "changed_on", "last_arrival"], "datetime64[us]"))
    assert exported_beds.unchanged_since_last_patient(figures) == {"Closed"}


def test_a_ward_with_no_figure_is_named_and_raises_no_alarm(own, viewer_of):
    file = STAFFED.file(own, results.current(own, "census"))
    pd.read_parquet(file).query("unit != 'Ward'").to_parquet(file)
    viewer = viewer_of(own)
    assert headline.without_figures(Outlook.of(viewer)).startswith("No staffed beds are given for Ward, so")
    assert headline.headline(viewer).figure == "No shortage"


def test_a_late_export_does_not_move_tonight(own, viewer_of, clock):
    viewer = viewer_of(own)
    staffing.correct(viewer, "Acute", 1, date(2026, 3, 10), date(2026, 3, 10))
    staffing.correct(viewer, "Ward", 5, date(2026, 3, 11), date(2026, 3, 11))
    assert headline.sentence(Outlook.of(viewer)).startswith("Acute: likely 3 beds short tonight")
    clock(1)
    said, _, counted, _ = headline.about_nights(viewer, "Ward")
    assert said.startswith("Ward: likely 3 beds short tonight")
    assert counted.startswith("Ward on the night of Mon 9 Mar: 8.")
