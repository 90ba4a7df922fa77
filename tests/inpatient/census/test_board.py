"""The bed meeting of the clockwork hospital, whose day is played forward from 05:30.

Acute is intensive care. Ward and Surgery are general beds. At 11:00 each has 4 patients.
"""

from datetime import date

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.exported_beds import Figure
from hospflow_core.inpatient.census.headline import headline
from hospflow_core.inpatient.census.hourly import published
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.published import LOADS
from hospflow_core.inpatient.census.settings import BedSettings
from hospflow_core.inpatient.huddle import records, today
from hospflow_core.inpatient.huddle.call_weights import WORDS, CallWeights
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.intake import import_frames
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.roles import Role

DAY = date(2026, 3, 10)
LEVELS = {"Acute": "Intensive", "Ward": "General", "Surgery": "General"}


def at(time):
    return pd.Timestamp(f"{DAY} {time}")


def requests(count, level, time="08:00"):
    asked = {"requested_at": at(time), "source": "emergency", "level_of_care": level}
    return [
        asked | {"request_id": f"{level}{number}", "patient_id": f"{level}{number}"}
        for number in range(count)
    ]


@pytest.fixture(autouse=True)
def _eleven(monkeypatch):
    monkeypatch.setattr(Workspace, "_clock", lambda _: at("11:00").to_pydatetime())


@pytest.fixture(scope="module")
def _meeting(ticking, clockwork, copy_of):
    workspace = copy_of(ticking)
    tables = clockwork(now="11:00")
    tables["beds"]["level_of_care"] = tables["beds"]["unit"].map(LEVELS)
    import_frames(
        workspace, tables | {"bed_requests": pd.DataFrame(requests(3, "General")).assign(target_unit="Ward")}
    )
    assert not pipeline.update(workspace)
    return workspace


@pytest.fixture
def meeting(_meeting, copy_of):
    return copy_of(_meeting)


def tell(workspace, **tables):
    import_frames(workspace, {name: pd.DataFrame(rows) for name, rows in tables.items()})
    assert not pipeline.update(workspace)


def free(board, name):
    place = board.places.index[board.places["name"] == name][0]
    return board.hours[(board.hours["place"] == place) & board.hours["at"].isin(board.times)]["free"].tolist()


def test_the_position_keeps_kinds_of_bed_apart(meeting, viewer_of):
    board = BedBoard.of(viewer_of(meeting, Role.ADMINISTRATOR))
    rows = board.kinds.set_index("name")[["staffed", "occupied", "free", "waiting"]]
    assert rows.T.to_dict("list") == {"General": [18, 8, 10, 3], "Intensive": [8, 4, 4, 0]}
    assert board.hospital[["occupied", "waiting"]].tolist() == [12, 3] and pd.isna(board.hospital["free"])
    assert (free(board, "General")[:3], free(board, "Intensive")[:3]) == ([3, 3, 3], [8, 4, 4])
    (queue,) = board.waiting.itertuples()
    assert queue.free == [{"unit": "Ward", "beds": 8}, {"unit": "Surgery", "beds": 2}]
    assert queue.likely_by == at("11:00")


def test_a_unit_sees_its_own_beds_and_its_kinds_total(meeting, viewer_of):
    board = BedBoard.of(viewer_of(meeting, units=["Surgery"]))
    assert board.places["name"].tolist() == ["Surgery", "General", "Whole hospital"]
    assert board.waiting["free"].tolist() == [[{"unit": "Surgery", "beds": 2}]]
    assert BedBoard.of(viewer_of(meeting, units=["Acute"])).waiting.empty


def test_the_headline_names_the_soonest_trouble(meeting, viewer_of):
    viewer = viewer_of(meeting)
    staffing.correct(viewer, "Acute", 1, date(2026, 3, 15), None)
    assert headline(viewer).sentence.startswith("Acute: likely 3 beds short on the night of Sun 15 Mar")
    staffing.correct(viewer, "Ward", 5, DAY, DAY, figure=Figure.BLOCKED)
    assert headline(viewer).sentence.startswith("General: likely 2 beds short by noon")
    staffing.correct(viewer, "Acute", 3, DAY, DAY)
    assert headline(viewer).sentence == "Intensive: 1 bed short now, with 4 patients in 3 open beds."
    staffing.correct(viewer, "Surgery", 4, DAY, DAY)
    said = headline(viewer)
    assert said.sentence == "Intensive: 1 bed short now, with 4 patients in 3 open beds."
    assert said.details == ("Also: General (4 beds short by noon).",)


def test_with_no_levels_a_full_hospital_is_told_so_first(ticking, copy_of, viewer_of):
    viewer = viewer_of(copy_of(ticking))
    for unit, beds in {"Acute": 4, "Ward": 7, "Surgery": 4}.items():
        staffing.correct(viewer, unit, beds, DAY, DAY)
    assert (
        headline(viewer).sentence == "Whole hospital: 1 bed short at 05:30, with 16 patients in 15 open beds."
    )


def test_a_step_down_keeps_its_bed_until_one_is_free_and_counts_once(meeting, viewer_of):
    """Two of Acute's four ask for general beds, behind three emergencies. The other two leave it at noon."""
    viewer, tomorrow = viewer_of(meeting), date(2026, 3, 11)
    stays = [{"request_id": stay, "stay_id": stay, "patient_id": stay} for stay in ("0309-0", "0309-1")]
    asked = {"requested_at": at("10:00"), "source": "step_down", "level_of_care": "General"}
    tell(meeting, bed_requests=[stay | asked for stay in stays])

    def needed(when=None):
        """General, then Intensive."""
        board = BedBoard.of(viewer)
        beds = (
            board.hours[board.hours["at"] == when].set_index("place")["mean"]
            if when
            else board.places["needed"]
        )
        assert beds[board.kinds.index].sum() == pytest.approx(beds.iloc[-1])
        return beds[board.kinds.index].round().tolist()

    assert (needed(), needed(at("12:00"))) == ([13, 2], [15, 0])
    staffing.correct(viewer, "Surgery", 4, DAY, DAY)
    staffing.correct(viewer, "Ward", 8, DAY, DAY)  # four free: room for one of them
    assert (needed(), needed(at("12:00"))) == ([12, 3], [14, 1])
    staffing.correct(viewer, "Ward", 4, DAY, DAY)
    staffing.correct(viewer, "Ward", 30, tomorrow, tomorrow)
    assert (needed(), needed(at("12:00"))) == ([11, 4], [13, 2])
    assert needed(pd.Timestamp("2026-03-11 08:00"))[1] == 4  # only this afternoon's admissions
    assert (
        headline(viewer).sentence == "General: 3 beds short now, with 0 free and 5 waiting (2 in other beds)."
    )


def test_those_who_wait_are_told_when_beds_of_their_kind_come_free(meeting, viewer_of):
    """Intensive care has 4 free beds now, and 8 at noon. Free general beds are no use."""
    tell(meeting, bed_requests=requests(6, "Intensive", "09:00") + requests(1, "Burns"))
    rows = BedBoard.of(viewer_of(meeting)).waiting.set_index("level_of_care")
    assert rows.at["Intensive", "likely_by"] == at("12:00")
    assert rows.at["Intensive", "free"] == [{"unit": "Acute", "beds": 4}]
    assert pd.isna(rows.at["Burns", "likely_by"]) and not rows.at["Burns", "is_one_kind"]


def test_the_sites_escalation_levels_apply_now_and_ahead(meeting, viewer_of):
    def set_to(*levels):
        (meeting.root / "settings.toml").write_text(f"[beds]\nescalation = [{', '.join(levels)}]")
        return headline(viewer_of(meeting)).sentence

    amber, red = (
        '{name = "Amber", occupancy_pct = 80}',
        '{name = "Red", hours_waited = 3, level_of_care = "general"}',
    )
    assert set_to(amber).startswith("General: likely Amber by noon, with 15 patients")
    assert (
        set_to(amber, red)
        == "General: Red now, with 8 in 18 open beds, 3 waiting, the longest for 3 h 00 min."
    )
    for mistake in (
        '{name = "Amber"}',
        '{name = "Amber", occupancy_pct = 0.9}',
        '{name = "Amber", wating = 3}',
    ):
        (meeting.root / "settings.toml").write_text(f"[beds]\nescalation = [{mistake}]")
        with pytest.raises(HospFlowError, match=r"\[beds\] escalation"):
            meeting.settings(BedSettings)


def test_the_teams_calls_free_beds_at_once_by_the_huddles_own_number(meeting, viewer_of, monkeypatch):
    viewer, earned = viewer_of(meeting), CallWeights(dict.fromkeys(WORDS, 0.0) | {"called_today": 5.0})
    monkeypatch.setattr(today, "call_weights", lambda _: earned)

    def hospital():
        board = BedBoard.of(viewer)
        tonight = board.hours[board.hours["at"] == at("00:00") + pd.Timedelta(days=1)]
        return board.hospital["expected_out"], tonight["mean"].iloc[-1]

    out, needed = hospital()
    for stay in viewer.read(PATIENTS)["stay_id"]:
        records.call(viewer, stay, DAY)
    out_after, needed_after = hospital()
    assert out_after == today.totals(viewer).expected > out
    assert needed - needed_after == pytest.approx(out_after - out)


def test_admitted_patients_in_the_emergency_department_are_no_ward(meeting, viewer_of):
    """Fourteen come this morning, beside the three who are not admitted yet and the usual 16 at midnight."""
    stays = pd.DataFrame({"stay_id": [f"e{number}" for number in range(14)]})
    admitted = stays.assign(patient_id=stays["stay_id"], admitted_at=at("09:00"), admission_type="emergency")
    import_frames(meeting, {"stays": admitted, "moves": stays.assign(moved_at=at("09:00"), unit="ED")})
    pipeline.refresh(meeting, ["census"], quick=True)
    viewer = viewer_of(meeting)
    board, outlook = BedBoard.of(viewer), Outlook.of(viewer)
    assert outlook.units == sorted(board.wards["unit"]) == ["Acute", "Surgery", "Ward"]
    assert board.hospital[["occupied", "waiting"]].tolist() == [12, 17]
    tonight = (
        viewer.read(LOADS).query("day == 0").groupby("unit")["beds"].agg(lambda nights: nights.str[0].sum())
    )
    assert tonight["all"] == pytest.approx(tonight.drop("all").sum()) == pytest.approx(16 + 14 + 3, abs=1)


def test_each_meetings_forecast_is_kept_until_a_refresh_scores_it_once(meeting, clockwork, monkeypatch):
    def made():
        return results.latest(meeting, published.UNSCORED)["made_at"].dt.strftime("%H:%M").unique().tolist()

    def scored():
        pipeline.refresh(meeting, ["census"], quick=True)
        rows = results.latest(meeting, published.SCORES).query(
            "source == 'published' and scope == 'hospital'"
        )
        return rows.set_index("hour")["forecasts"].to_dict()

    monkeypatch.setattr(Workspace, "_clock", lambda _: at("17:00").to_pydatetime())
    for now in ("11:20", "16:30"):
        tell(meeting, **clockwork(now=now))
    assert made() == ["05:30", "11:00", "16:30"]
    assert scored() == scored() == {12: 2, 16: 2}
    assert (results.latest(meeting, published.UNSCORED)["at"] > at("16:30")).all()
