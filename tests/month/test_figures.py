"""Thin, late and odd exports."""

import pandas as pd
import pytest

from dashboard import markup
from dashboard.month import toolbar
from hospflow_core import pipeline
from hospflow_core.access.erasure import erase
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.intake import import_frames
from hospflow_core.month import figures, records
from hospflow_core.month.report import Report
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role

MAY, JUNE = pd.Timestamp("2025-05"), pd.Timestamp("2025-06")


def stays():
    """Two discharges a day to 3 July: from North at 10:00 after two nights, and from South at 15:00 after six."""
    days = pd.date_range("2025-01-01", "2025-07-03")
    rows = pd.concat(
        pd.DataFrame({"unit": unit, "nights": nights, "discharged_at": days + pd.Timedelta(hours=hour)})
        for unit, nights, hour in (("North", 2, 10), ("South", 6, 15))
    ).reset_index(drop=True)
    ids = [f"s{row}" for row in rows.index]
    came = rows["discharged_at"] - pd.to_timedelta(rows["nights"], "D")
    rows = rows.assign(stay_id=ids, patient_id=ids, admitted_at=came, day=rows["discharged_at"].dt.date)
    return rows.astype({"admitted_at": "str", "discharged_at": "str", "day": "str"})


def abstracts(rows):
    coded = {"abstract_id": rows["stay_id"], "nights": rows["nights"], "drg": rows["unit"].str[0]}
    return pd.DataFrame(coded | {"discharged_on": rows["day"], "facility": "General"})


@pytest.fixture
def month_of(hospital, viewer_of):
    def build(rows=None, **tables):
        given = {} if rows is None else {"stays": rows.drop(columns=["nights", "day"])}
        pipeline.refresh(workspace := hospital(**given, **tables), ["month"])
        return viewer_of(workspace)

    return build


def expected_by_unit(viewer, month=MAY):
    return Report(viewer, month).groups("unit").set_index("group")["stay_expected"].round().to_dict()


def test_abstracts_give_the_expected_stay_and_a_month_says_what_it_lacks(month_of):
    rows = stays()
    viewer = month_of(rows, abstracts=abstracts(rows[rows["day"] < "2025-06-25"]))
    assert figures.last_finished(viewer) == JUNE
    assert expected_by_unit(viewer) == pytest.approx({"North": 2, "South": 6}, abs=0.5)
    assert Report(viewer, MAY).caveats == []
    coding, follow_up = Report(viewer, JUNE).caveats
    assert "20% of discharges have no abstract" in coding and "those of May" in follow_up
    assert Report(viewer, JUNE).own["provisional"].to_dict() == {
        "before_noon": False,
        "readmitted": False,
        "stay": True,
        "excess": True,
    }
    assert Report(viewer, JUNE).own.loc["readmitted", ["month", "cases"]].tolist() == [MAY, 62]


def test_an_abstract_that_only_shares_a_number_is_not_the_stays(month_of):
    rows = stays()
    viewer = month_of(rows, abstracts=abstracts(rows).assign(abstract_id=rows["stay_id"][::-1].array))
    assert expected_by_unit(viewer) == {"North": 4, "South": 4}
    assert "no abstract bears a stay's number" in Report(viewer, MAY).expectation()


def test_dated_abstracts_alone_give_stays_by_facility(month_of):
    viewer = month_of(abstracts=abstracts(stays()))
    found = Report(viewer, MAY).groups("campus").iloc[0]
    assert found[["group", "stay_cases", "stay_value"]].tolist() == ["General", 62, 4]
    assert found["stay_expected"] == pytest.approx(4, abs=0.05)


def test_a_discharge_lounge_does_not_take_its_patients_stays(month_of):
    rows = stays()
    moves = pd.concat(
        pd.DataFrame({"stay_id": rows["stay_id"], "moved_at": moved_at, "unit": unit})
        for moved_at, unit in (
            (rows["admitted_at"], rows["unit"]),
            (rows["day"] + " 08:00", "Discharge Lounge"),
        )
    )
    found = Report(month_of(rows, moves=moves), MAY).groups("unit").set_index("group")
    assert found["stay_value"].to_dict() == {"North": 2, "South": 6}


def test_a_date_with_no_time_is_not_midnight(month_of):
    rows = stays()
    rows["discharged_at"] = rows["discharged_at"].mask(rows["unit"] == "North", rows["day"])
    requests = pd.DataFrame(
        {
            "request_id": rows["stay_id"],
            "stay_id": rows["stay_id"],
            "requested_at": rows["admitted_at"].str[:10] + rows["unit"].map({"North": "", "South": " 12:00"}),
            "placed_at": rows["admitted_at"],
        }
    )
    report = Report(month_of(rows, bed_requests=requests), MAY)
    assert report.own.loc[["before_noon", "bed_wait"], ["cases", "value"]].to_numpy().tolist() == [
        [31, 0],
        [31, 3],
    ]
    assert [said[:14] for said in report.caveats] == ["50% of dischar", "50% of bed req"]


def test_a_small_group_is_hidden_everywhere_and_still_counted(month_of):
    rows = stays()
    rows["service"] = (rows["day"].str[-1] == "7").map({True: "Rare", False: "Usual"})
    viewer = month_of(rows)
    assert set(figures.shown(viewer, "service")["group"]) == {"Usual"}
    assert figures.shown(viewer, "all", rare := figures.Scope(service="Rare")).empty
    assert Report(viewer, MAY, rare).sentence() == "May 2025: too few discharges to report on."
    assert Report(viewer, MAY).own.at["stay", "cases"] == 62


def test_the_brief_marks_a_measure_that_is_beyond_chance(month_of):
    viewer = month_of(stays())
    stamp = {"title": "", "printed_at": MAY, "printed_by": "", "made_up": False, "rule_of_thumb": ""}
    for unit, row in (("North", "Average stay, days ▼"), ("South", "Average stay, days ▲")):
        values = toolbar.brief(Report(viewer, MAY, figures.Scope(unit=unit)))
        assert row in markup.render("month/brief.html", **stamp, **values)


def test_there_is_no_money_until_an_administrator_gives_a_cost(month_of, viewer_of):
    viewer, south = month_of(stays()), figures.Scope(unit="South")
    assert figures.figures(viewer)["cost"].isna().all() and "worth" not in Report(viewer, MAY).sentence()
    records.set_bed_day_cost(viewer, 500, "EUR")
    assert Report(viewer, MAY, south).sentence().endswith("62 more bed-days, worth EUR 31,000.")
    for amount in (0, -1, float("nan"), float("inf")):
        with pytest.raises(HospFlowError, match="above 0"):
            records.set_bed_day_cost(viewer, amount, "$")
    with pytest.raises(NotAllowedError):
        figures.figures(viewer_of(viewer.workspace, Role.SCHEDULER))
    records.set_bed_day_cost(viewer, None, "")
    assert figures.figures(viewer)["cost"].isna().all()


def test_a_correction_restates_its_month_and_an_erasure_gets_past_it(month_of):
    viewer = month_of(rows := stays())
    wrong = rows[rows["day"] == "2025-05-10"].drop(columns=["nights", "day"])
    import_frames(viewer.workspace, {"stays": wrong.assign(discharged_at="2025-06-01 09:00")})
    erase(viewer.workspace, "s0", "it")
    pipeline.refresh(viewer.workspace, ["month"])
    assert [Report(viewer, month).own.at["stay", "cases"] for month in (MAY, JUNE)] == [60, 62]
    assert len(viewer.workspace.manifest()["publications"]["month"]) == 1


def test_stays_that_have_not_ended_or_undated_abstracts_make_no_month(month_of):
    assert figures.last_finished(month_of(stays()[:3].drop(columns="discharged_at"))) is None
    undated = month_of(abstracts=abstracts(stays()).drop(columns="discharged_on"))
    assert results.current(undated.workspace, "month") is None
