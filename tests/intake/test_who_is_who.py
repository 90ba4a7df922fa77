import random
from datetime import UTC, date, datetime, timedelta
from itertools import permutations
from zoneinfo import ZoneInfo

import pytest

from hospflow_core.access.erasure import erase
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle.records import CALLS
from hospflow_core.intake import import_files, undo_import
from hospflow_core.workspace import merges
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.stays import in_bed, patient_days

STAYS = "stay_id,patient_id,admitted_at,discharged_at\n"
VISITS = "appointment_id,patient_id,starts_at,status,booked_at\n"
EVENTS = "stay_id,occurred_at,kind,name\n"
MERGES = "patient_id,name,merged_into\n"


def open_stays(site):
    return [stay for (stay,) in site.rows("stays", "stay_id", "discharged_at IS NULL")]


def test_merged_patients_become_one_down_a_chain_until_the_link_goes(site):
    site.take("stays.csv", STAYS + "1,a,2024-01-01,2024-01-05\n2,b,2024-02-01,2024-02-05\n3,c,2024-03-01,\n")
    site.take("appointments.csv", VISITS + "1,a,2024-03-09 09:00,booked,2024-03-01\n")
    site.take("patients.csv", MERGES + "a,Old,b\nb,Older,c\nc,Ann,\n")
    assert site.column("stays", "patient_id") + site.column("appointments", "patient_id") == ["c"] * 4
    assert site.rows("patients", "patient_id, name") == [("c", "Ann")]
    site.take("patients.csv", MERGES + "a,Old,\n")
    assert site.column("stays", "patient_id") == ["a", "c", "c"]
    undo_import(site.workspace)
    assert merges.survivors(site.workspace) == {"a": "c", "b": "c"}


def test_records_that_name_each_other_are_one_patient(site):
    site.take("patients.csv", MERGES + "a,Ann,b\nb,Ann,a\n")
    assert site.column("patients", "patient_id") == ["a"]


def test_work_follows_a_merge_and_erasure_reaches_every_id(site, viewer_of):
    site.take("stays.csv", STAYS + "1,old,2024-03-01,\n2,other,2024-03-01,\n")
    pat, sam = viewer_of(site.workspace), viewer_of(site.workspace, user="sam")
    pat.record(
        Permission.HUDDLE_WORK, CALLS, stay_id="1", patient_id="old", unit="North", leaves_on=date(2024, 3, 2)
    )
    site.take("patients.csv", MERGES + "old,Ann,new\nnew,Ann,\n")
    for asked in (CALLS.c.patient_id == "new", CALLS.c.patient_id.in_(["new", "other"])):
        assert sam.records(Permission.HUDDLE, CALLS, asked)["patient_id"].tolist() == ["new"]
    erase(site.workspace, "new", by="pat")
    assert site.column("stays", "patient_id") == ["other"] and sam.records(Permission.HUDDLE, CALLS).empty


def test_an_id_that_a_spreadsheet_respelled_joins_its_twin(site):
    spelled, *others = ['"7,000,031"', "7000031.0", "7.000.031", "7 000 031", '"7000031,00"']
    site.take("stays.csv", STAYS + "7000031,p,2024-03-01,\n")
    site.write("events.csv", EVENTS + "".join(f"{one},2024-03-02,lab,{n}\n" for n, one in enumerate(others)))
    site.write(
        "notes.csv",
        f"note_id,stay_id,written_at,text,line\n1,{spelled},2024-03-02,a,1\n1,{spelled},2024-03-02,b,2\n",
    )
    site.write("stays.csv", f"{STAYS}{spelled},p,2024-03-01,2024-03-03\n")
    import_files(site.workspace, [site.folder])
    assert site.rows("stays", "stay_id, discharged_at::DATE") == [("7000031", "2024-03-03")]
    assert site.rows("notes", "stay_id, text") == [("7000031", "a\nb")]
    assert site.column("events", "stay_id") == ["7000031"] * 4


def test_codes_and_ids_with_no_twin_keep_their_points(site):
    site.take("codes.csv", "stay_id,system,code\n1.458,icd9,250.0\n")
    assert site.rows("codes", "stay_id, code") == [("1.458", "250.0")]


@pytest.mark.parametrize(("first", "then"), [("007", "7"), ("7", "007")])
def test_ids_that_lost_their_zeros_stop_the_import(site, first, then):
    site.take("patients.csv", f"patient_id,name\n{first},Ann\n")
    with pytest.raises(HospFlowError, match=r"stays\.csv: 1 ids in patient_id .* leading zeros"):
        site.take("stays.csv", f"{STAYS}1,{then},2024-03-01,\n")


def test_a_source_that_has_both_007_and_7_is_believed(site):
    site.take("patients.csv", "patient_id,name\n007,Ann\n7,Bob\n")
    site.take("stays.csv", STAYS + "1,7,2024-03-01,\n")
    assert site.column("stays", "patient_id") == ["7"]


def test_a_table_that_mostly_fails_to_join_is_reported(site):
    site.take("stays.csv", STAYS + "1,MRN1,2024-03-01,\n2,MRN2,2024-03-01,\n3,c,2024-03-01,\n")
    notices = site.take("patients.csv", "patient_id,name\na,Ann\nb,Bob\nc,Cy\n").notices
    assert notices[0].startswith("Most rows of stays (67%) have a patient_id that is not in patients.")


def test_an_id_given_to_another_patient_overwrites_nothing_and_brings_no_chart(site):
    site.take("stays.csv", STAYS + "1,ann,2024-03-01 10:00,\n")
    site.write("stays.csv", STAYS + "1,bob,2024-03-02 10:00,2024-03-04 10:00\n2,cy,2024-03-04 10:00,\n")
    site.write("events.csv", EVENTS + "1,2024-03-03,lab,Bob's\n2,2024-03-04,lab,Cy's\n")
    report = import_files(site.workspace, [site.folder])
    assert site.rows("stays", "stay_id, patient_id, discharged_at") == [("1", "ann", None), ("2", "cy", None)]
    assert site.column("events", "name") == ["Cy's"]
    assert [file.set_aside for file in report.files] == [
        {"stay_id already belongs to another patient": 1}
    ] * 2


def test_a_stay_that_the_source_gives_to_another_record_follows_it(site):
    site.take("stays.csv", STAYS + "1,unknown male,2024-03-01 10:00,\n")
    site.take("stays.csv", STAYS + "1,bob,2024-03-01 10:00,2024-03-04 10:00\n")
    assert site.column("stays", "patient_id") == ["bob"]


def test_a_group_keeps_every_patient_and_erasing_one_leaves_the_rest(site):
    group = VISITS + "".join(f"G,{who},2024-03-09 09:00,booked,2024-03-01\n" for who in "abc")
    site.take("appointments.csv", group)
    assert len(set(site.column("appointments", "appointment_id"))) == 3
    erase(site.workspace, "a", by="pat")
    site.take("appointments.csv", group.replace("booked,", "attended,"))
    assert site.rows("appointments", "patient_id, status") == [("b", "attended"), ("c", "attended")]


def test_a_weekly_series_keeps_every_visit_as_each_is_attended(site):
    visits = [f"S,p,2024-03-{day:02} 09:00,booked,2024-03-01\n" for day in (4, 11, 18)]
    site.take("appointments.csv", VISITS + "".join(visits))
    for visit in visits[:2]:
        site.take("appointments.csv", VISITS + visit.replace("booked", "attended"))
    assert site.rows("appointments", "starts_at::DATE, status") == [
        ("2024-03-04", "attended"),
        ("2024-03-11", "attended"),
        ("2024-03-18", "booked"),
    ]
    assert len(set(site.column("appointments", "appointment_id"))) == 3


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_a_miss_that_is_rebooked_under_its_id_still_happened(site, order):
    nights = [
        "04 09:00,booked,2024-03-01 09:00",
        "04 09:00,no_show,2024-03-01 09:00",
        "20 09:00,booked,2024-03-06 09:00",
    ]
    for night in order:
        site.take("appointments.csv", f"{VISITS}1,p,2024-03-{nights[night]}\n")
    assert site.rows("appointments", "appointment_id, status") == [
        ("1", "booked"),
        ("1~20240304-090000", "no_show"),
    ]


def test_a_moved_visit_is_one_visit_and_keeps_what_the_file_lacks(site):
    site.take("appointments.csv", VISITS + "1,p,2024-03-09 09:00,booked,2024-03-01\n")
    site.take("appointments.csv", "appointment_id,starts_at,status\n1,2024-03-12 10:00,booked\n")
    assert site.rows("appointments", "appointment_id, patient_id, starts_at") == [
        ("1", "p", "2024-03-12 10:00:00")
    ]


def test_an_open_stay_beside_another_of_the_patients(site):
    cases = {  # the other stay, when the first was last charted on, and which of them is left open
        "day case": ("2024-03-03 09:00,2024-03-03 11:00", "", "ward"),
        "closed twin": ("2024-03-01 10:00,2024-03-02 09:00", "", ""),
        "near twin": ("2024-03-01 10:20,2024-03-04 09:00", "", ""),
        "from emergency": ("2024-02-29 20:00,2024-03-01 12:00", "", "ward"),
        "readmitted": ("2024-03-03 09:00,", "", "other"),
        "in endoscopy": ("2024-03-03 09:00,", "2024-03-03 12:00", "ward"),
        "still charted on": ("2024-03-02 09:00,2024-03-03 09:00", "2024-03-05 06:00", "ward"),
    }
    stays, events = STAYS, EVENTS
    for who, (other, charted, _) in cases.items():
        stays += f"{who} ward,{who},2024-03-01 10:00,\n{who} other,{who},{other}\n"
        events += f"{who} ward,{charted},vital,Pulse\n" * bool(charted)
    import_files(site.workspace, [site.write("stays.csv", stays), site.write("events.csv", events)])
    assert open_stays(site) == sorted(f"{who} {left}" for who, (*_, left) in cases.items() if left)


def test_a_death_ends_the_stay_unless_it_is_taken_back(site):
    site.take("stays.csv", STAYS + "1,p,2024-03-01 10:00,\n")
    site.take("patients.csv", "patient_id,deceased_at\np,2024-03-03 04:00\n")
    assert site.rows("stays", "discharged_at, disposition") == [("2024-03-03 04:00:00", "died")]
    site.take("patients.csv", "patient_id,deceased_at\np,\n")
    assert open_stays(site) == ["1"]


def test_overlapping_stays_fill_one_bed(site):
    report = site.take(
        "stays.csv",
        STAYS
        + "1,p,2024-03-01 10:00,2024-03-05 10:00\n2,p,2024-03-03 10:00,2024-03-08 10:00\n3,q,2024-03-09 10:00,\n",
    )
    facts = site.workspace.facts()
    assert report.census["2024-03-04"] == len(in_bed(facts.at(datetime(2024, 3, 4)))) == 1
    assert len(patient_days(facts, date(2024, 3, 1), date(2024, 3, 9), beds=True)) == 7


@pytest.mark.parametrize(("settings", "written_in"), [("", "America/New_York"), ("America/New_York", "UTC")])
def test_moves_around_autumns_repeated_hour_keep_their_order(site, settings, written_in):
    site.set(f'[site]\ntime_zone = "{settings}"' * bool(settings))
    minutes = sorted({100, 160, *random.Random(3).sample(range(240), 20)})  # the first two are both 01:40
    moments = [datetime(2024, 11, 3, 4, tzinfo=UTC) + timedelta(minutes=minute) for minute in minutes]
    rows = [
        f"1,{moment.astimezone(ZoneInfo(written_in)).isoformat()},U{n:02}\n"
        for n, moment in enumerate(moments)
    ]
    site.take("moves.csv", "stay_id,moved_at,unit\n" + "".join(reversed(rows)))
    assert [unit for _, unit in site.rows("moves", "moved_at, unit")] == [
        f"U{n:02}" for n in range(len(rows))
    ]


def test_a_unit_that_changes_with_no_move_is_followed_until_the_move_comes(site):
    header, moves = (
        "stay_id,patient_id,admitted_at,unit\n",
        "stay_id,moved_at,unit\n1,2024-03-01 10:00,North\n",
    )
    site.write("moves.csv", moves)
    site.write("stays.csv", header + "1,p,2024-03-01 10:00,North\n")
    import_files(site.workspace, [site.folder])
    report = site.take("stays.csv", header + "1,p,2024-03-01 10:00,ICU\n2,q,2024-03-03 05:00,North\n")
    assert in_bed(site.workspace.facts())["unit"].tolist() == ["ICU", "North"]
    assert report.notices[0].startswith("Patients whose unit changed in stays, with no move: 1.")
    site.take("moves.csv", moves + "1,2024-03-02 14:00,ICU\n")
    assert site.column("moves", "moved_at") == ["2024-03-01 10:00:00", "2024-03-02 14:00:00"]


def test_a_death_on_the_replaced_record_empties_the_bed(site):
    site.take("stays.csv", STAYS + "1,new,2024-03-01 10:00,\n")
    site.take(
        "patients.csv",
        "patient_id,deceased_at,do_not_contact,merged_into\nold,2024-03-03,yes,new\nnew,,no,\n",
    )
    assert open_stays(site) == []
    assert site.rows("patients", "patient_id, deceased_at::DATE, do_not_contact") == [
        ("new", "2024-03-03", "true")
    ]


def test_the_repeated_hour_keeps_its_order_across_files(site):
    site.set('[site]\ntime_zone = "America/New_York"')
    for move in ("01:40-04:00,North", "01:10-05:00,ICU"):
        site.take("moves.csv", f"stay_id,moved_at,unit\n1,2024-11-03T{move}\n")
    assert [unit for _, unit in site.rows("moves", "moved_at, unit")] == ["North", "ICU"]
