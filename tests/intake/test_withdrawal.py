"""Rows that the source takes back."""

import re
from pathlib import Path

import pytest

from hospflow_core.intake import import_files, undo_import
from hospflow_core.intake.profiles import profile_from

STAYS = "stay_id,patient_id,admitted_at,discharged_at,unit\n"
VISITS = "appointment_id,patient_id,starts_at,status,booked_at,clinic\n"
EVENTS = "stay_id,occurred_at,kind,name,value,status\n"
HISTORY = "".join(f"h{n},h{n},2024-02-{n + 10} 09:00,2024-02-{n + 12} 11:00,North\n" for n in range(8))
IN_BED = {name: f"{name},{name},2024-03-0{day} 10:00,,North\n" for day, name in enumerate("abcd", 1)}


def stays(names, history=HISTORY):
    return STAYS + history + "".join(IN_BED[name] for name in names)


def in_bed(site):
    return [stay for (stay,) in site.rows("stays", "stay_id", "discharged_at IS NULL")]


def declared(extract):
    columns = {name: name for name in STAYS.strip().split(",")}
    return profile_from({"files": [{"table": "stays", "extract": extract, "columns": columns}]})


def test_a_full_extract_withdraws_the_open_stay_that_it_lacks_until_it_returns(site):
    site.write("events.csv", EVENTS + "b,2024-03-02 12:00,vital,Temperature,39,final\n")
    site.write("stays.csv", stays("abc"))
    import_files(site.workspace, [site.folder])
    report = site.take("stays.csv", stays("acd"))
    assert (in_bed(site), site.column("events", "value")) == (["a", "c", "d"], [])
    assert report.tables["stays"].withdrawn == {"no longer in the full extract": 1}
    assert (
        "an earlier import,,stays,,no longer in the full extract,b,"
        in Path(report.set_aside_file).read_text()
    )
    undo_import(site.workspace)
    assert in_bed(site) == ["a", "b", "c"]
    site.take("stays.csv", stays("acd"))
    site.take("stays.csv", stays("abcd"))
    assert (in_bed(site), site.column("events", "value")) == (["a", "b", "c", "d"], ["39"])


@pytest.mark.parametrize(
    "tonight",
    [
        stays("d", history=""),
        stays("") + "d,d,2024-03-04 10:00,2024-03-04 18:00,North\n",
        stays("d").replace("North", "South"),
        STAYS + "h7,h7,2024-02-17 09:00,2024-02-19 15:00,North\n" + IN_BED["a"] + IN_BED["d"],
        re.sub(r",[^,]*,North", "", stays("ad")).replace(",discharged_at,unit", ""),
    ],
    ids=["new rows only", "no open stay", "another unit", "changes that reach far back", "no discharges"],
)
def test_other_files_withdraw_nothing(site, tonight):
    site.take("stays.csv", stays("abc"))
    site.take("stays.csv", tonight)
    assert in_bed(site)[:3] == ["a", "b", "c"]


def test_a_stay_from_before_the_extracts_span_stays(site):
    site.take("stays.csv", stays("abc") + "long,long,2023-11-01 10:00,,North\n")
    site.take("stays.csv", stays("acd"))
    assert in_bed(site) == ["a", "c", "d", "long"]


def test_a_row_that_is_set_aside_is_not_lacking(site):
    site.take("stays.csv", stays("abc"))
    site.take("stays.csv", stays("abcd").replace("2024-03-02 10:00", "soon"))
    assert in_bed(site) == ["a", "b", "c", "d"]


def test_an_extract_of_the_open_and_the_lately_ended_is_full(site):
    old = [f"o{n},o{n},2024-01-{n + 10} 09:00,,North\n" for n in range(8)]
    ended = [f"e{n},e{n},2024-01-{n + 11} 09:00,2024-01-25 09:00,North\n" for n in range(8)]
    site.take("stays.csv", stays("a") + "".join(old + ended))
    site.take("stays.csv", stays("ab") + "".join(old[:3] + old[4:]))
    assert in_bed(site) == ["a", "b", "o0", "o1", "o2", "o4", "o5", "o6", "o7"]


@pytest.mark.parametrize(
    ("extract", "tonight", "left"),
    [("changes", stays("acd"), "abcd"), ("full", stays("ad", history=""), "ad")],
)
def test_a_profile_may_say_which_kind_a_file_is(site, extract, tonight, left):
    site.take("stays.csv", stays("abc"))
    site.take("stays.csv", tonight, profile=declared(extract))
    assert in_bed(site) == list(left)


def test_a_full_extract_withdraws_only_the_coming_visits_of_its_clinics_and_days(site):
    past = "".join(f"h{n},p,2024-02-1{n} 09:00,attended,2024-02-01 09:00,Eye\n" for n in range(6))
    coming = {
        "kept": "2024-03-08 09:00,booked,2024-03-01 09:00,Eye",
        "gone": "2024-03-07 09:00,booked,2024-03-01 09:00,Eye",
        "elsewhere": "2024-03-07 09:00,booked,2024-03-01 09:00,Ear",
        "far": "2024-06-07 09:00,booked,2024-03-01 09:00,Eye",
    }
    site.take("appointments.csv", VISITS + past + "".join(f"{one},p,{row}\n" for one, row in coming.items()))
    site.take("appointments.csv", f"{VISITS}{past}kept,p,{coming['kept']}\n")
    assert site.rows("appointments", "appointment_id", "status = 'booked'") == [
        ("elsewhere",),
        ("far",),
        ("kept",),
    ]


@pytest.mark.parametrize("status", ["entered-in-error", "Entered in Error", "CANCELLED"])
def test_a_fever_in_error_is_withdrawn_by_a_file_that_holds_nothing_else(site, status):
    fever, pulse = "1,2024-03-04 02:00,vital,Temperature,39,", "1,2024-03-04 05:00,vital,Pulse,80,final\n"
    site.take("events.csv", f"{EVENTS}{fever}final\n{pulse}")
    report = site.take("events.csv", f"{EVENTS}{fever}{status}\n")
    assert site.column("events", "name") == ["Pulse"]
    assert report.tables["events"].withdrawn == {"cancelled or entered in error": 1}


def test_a_rule_withdraws_a_stored_row_but_not_one_that_the_same_file_keeps(site):
    columns = {name: name for name in ("stay_id", "moved_at", "unit")}
    entry = {"table": "moves", "columns": columns, "leave_out": {"not an arrival": "type <> 'in'"}}
    profile, header = profile_from({"files": [entry]}), "stay_id,moved_at,unit,type\n"
    site.take("adt.csv", header + "1,2024-03-04 09:00,North,in\n1,2024-03-05 09:00,ICU,in\n", profile=profile)
    rows = "1,2024-03-05 09:00,ICU,undone\n1,2024-03-06 09:00,North,out\n1,2024-03-06 09:00,South,in\n"
    site.take("adt.csv", header + rows, profile=profile)
    assert site.column("moves", "unit") == ["North", "South"]


def test_a_deletion_needs_only_the_id_and_holds_against_a_file_that_comes_late(site):
    header = VISITS.replace("\n", ",deleted\n")
    site.take("appointments.csv", header + "1,p,2024-03-09 09:00,booked,2024-03-01 09:00,Eye,\n")
    site.take(
        "appointments.csv", header + "1,,,,,,Y\n2,,,,,,Y\n3,r,2024-03-09 11:00,booked,2024-03-03 09:00,Eye,\n"
    )
    site.take("appointments.csv", header + "2,q,2024-03-09 10:00,booked,2024-03-02 09:00,Eye,\n")
    assert site.column("appointments", "appointment_id") == ["3"]
