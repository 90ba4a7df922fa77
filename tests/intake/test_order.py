"""Older facts never replace newer ones, and each table knows how fresh it is."""

from datetime import datetime, timedelta
from itertools import permutations

import pytest

from hospflow_core.intake import import_files, undo_import
from hospflow_core.workspace import freshness

STAYS = "stay_id,patient_id,admitted_at,discharged_at,unit\n"
VISITS = "appointment_id,patient_id,starts_at,status,booked_at\n"
EVENTS = "stay_id,occurred_at,kind,name,value\n"
SLOTS = "slot_id,starts_at,clinic\n"
NIGHTS = [
    STAYS + "a,a,2024-03-01 10:00,,North\nb,b,2024-03-01 20:00,,North\n",
    STAYS
    + "a,a,2024-03-01 10:00,,ICU\nb,b,2024-03-01 20:00,2024-03-02 11:00,North\nc,c,2024-03-02 20:00,,North\n",
    STAYS + "a,a,2024-03-01 10:00,,North\nb,b,2024-03-01 20:00,2024-03-02 11:00,North\n"
    "c,c,2024-03-02 20:00,2024-03-03 12:00,North\nd,d,2024-03-03 20:00,,North\n",
]


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_a_value_that_changes_and_changes_back_ends_right_in_any_order(site, order):
    for night in order:
        site.take("stays.csv", NIGHTS[night])
    assert site.rows("stays", "stay_id, unit", "discharged_at IS NULL") == [("a", "North"), ("d", "North")]


def test_an_old_file_turns_no_attended_visit_into_a_booking_unless_told_to(site):
    old = VISITS + "1,p,2024-03-04 09:00,booked,2024-03-01 09:00\n"
    site.take("appointments.csv", old.replace("booked,", "attended,"))
    report = site.take("appointments.csv", old)
    assert (site.column("appointments", "status"), report.files[0].outdated) == (["attended"], 1)
    assert "--newest" in str(report)
    site.take("appointments.csv", old, newest=True)
    assert site.column("appointments", "status") == ["booked"]


def test_a_file_of_corrections_to_old_rows_is_new(site):
    site.take("stays.csv", NIGHTS[2])
    site.take("stays.csv", STAYS + "b,b,2024-03-01 20:00,2024-03-02 08:00,South\n")
    assert site.rows("stays", "discharged_at, unit", "stay_id = 'b'") == [("2024-03-02 08:00:00", "South")]


def test_updated_at_settles_what_the_rows_cannot(site):
    header = "patient_id,phone,updated_at\n"
    for phone, day in [("new", 5), ("old", 4)]:
        site.take("patients.csv", f"{header}p,{phone},2024-03-0{day} 09:00\n")
    assert site.column("patients", "phone") == ["new"]


def test_an_older_file_still_fills_a_column_that_no_newer_one_had(site):
    site.take("stays.csv", NIGHTS[2])
    site.take("stays.csv", NIGHTS[0].replace("unit", "payer"))
    assert site.rows("stays", "payer, discharged_at::DATE", "stay_id = 'b'") == [("North", "2024-03-02")]


def test_a_mistyped_discharge_does_not_make_later_files_look_old(site):
    site.take("stays.csv", NIGHTS[0] + "x,x,2024-03-01 09:00,2033-03-02 09:00,North\n")
    site.take("stays.csv", NIGHTS[1])
    assert site.rows("stays", "stay_id, unit", "discharged_at IS NULL") == [("a", "ICU"), ("c", "North")]


DATED, COPIED = ("slots_0301.csv", "slots_0302.csv"), ("slots (2).csv", "slots.csv")


@pytest.mark.parametrize(
    ("names", "step", "together"),
    [(DATED, -1, True), (DATED, 1, False), (COPIED, 1, True), (COPIED, -1, True), (COPIED, -1, False)],
)
def test_of_several_nights_only_the_newest_snapshot_counts(site, names, step, together):
    site.take("stays.csv", NIGHTS[1])
    lists = [
        "1,2024-03-01 09:00,Eye\n2,2024-03-05 09:00,Eye\n3,2024-03-06 09:00,Eye\n",
        "3,2024-03-06 09:00,Eye\n",
    ]
    files = [site.write(name, SLOTS + rows) for name, rows in zip(names, lists, strict=True)][::step]
    for paths in [files] if together else zip(files):
        import_files(site.workspace, paths)
    assert site.column("slots", "slot_id") == ["3"]


def test_one_nights_snapshot_may_come_in_pieces(site):
    site.take("slots.csv", SLOTS + "0,2024-03-05 09:00,Eye\n")
    pieces = [site.write(f"slots_{n}.csv", f"{SLOTS}{n},2024-03-0{4 + n} 09:00,Eye\n") for n in (1, 2)]
    import_files(site.workspace, pieces)
    assert site.column("slots", "slot_id") == ["1", "2"]


def night(site, day, *tables):
    """Hourly admissions and results up to 05:00 on a day of March."""
    hours = [datetime(2024, 3, 1) + timedelta(hours=n) for n in range((day - 1) * 24 + 6)]
    content = {
        "stays": STAYS + "".join(f"{n},{n},{hour},,North\n" for n, hour in enumerate(hours)),
        "events": EVENTS + "".join(f"{n},{hour},lab,Na,140\n" for n, hour in enumerate(hours)),
    }
    return import_files(site.workspace, [site.write(f"{table}.csv", content[table]) for table in tables])


def test_a_table_whose_files_stop_is_as_of_its_last_one(site):
    night(site, 5, "stays", "events")
    report = night(site, 12, "events")
    manifest = site.workspace.manifest()
    assert freshness.as_of(manifest, "stays") == datetime(2024, 3, 5, 5)
    assert freshness.as_of(manifest, "events") == datetime(2024, 3, 12, 5)
    assert freshness.late_feeds(manifest, datetime(2024, 3, 11)) == {"stays": datetime(2024, 3, 5, 5)}
    assert "The stays files are behind the others: they stop at 2024-03-05 05:00." in report.notices
    night(site, 12, "stays")
    assert not freshness.late_feeds(site.workspace.manifest(), datetime(2024, 3, 11))
    undo_import(site.workspace)
    assert freshness.as_of(site.workspace.manifest(), "stays") == datetime(2024, 3, 5, 5)


def test_a_stale_file_that_keeps_coming_is_late_all_the_same(site):
    night(site, 5, "stays", "events")
    stale = site.folder / "stays.csv"
    night(site, 8, "events")
    import_files(site.workspace, [stale, site.folder / "events.csv"])
    assert freshness.as_of(site.workspace.manifest(), "stays") == datetime(2024, 3, 5, 5)


def test_a_quiet_table_that_came_with_the_others_is_as_fresh_as_they(site):
    site.take("appointments.csv", VISITS + "1,p,2024-03-20 09:00,booked,2024-03-01 16:00\n")
    night(site, 4, "stays")
    assert freshness.as_of(site.workspace.manifest(), "appointments") == datetime(2024, 3, 4, 5)


@pytest.mark.parametrize("typo", ["2024-03-02 09:00,2024-03-25 09:00", "2024-04-02 09:00,"])
def test_a_time_weeks_ahead_of_the_rest_does_not_date_its_file(site, typo):
    rows = [f"{day},{day},2024-03-{day:02} 09:00,,North\n" for day in range(1, 12)]
    site.take("stays.csv", STAYS + "".join(rows[:9]) + f"x,x,{typo},North\n")
    site.take("stays.csv", STAYS + "".join(rows) + "x,x,2024-03-02 09:00,2024-03-05 09:00,North\n")
    assert len(site.rows("stays", "stay_id", "discharged_at IS NULL")) == 11


@pytest.mark.parametrize("order", [(0, 1, 0), (1, 0)])
def test_of_files_that_end_together_the_one_with_a_row_in_an_earlier_state_is_older(site, order):
    files = [STAYS + f"a,a,2024-03-01,{left},North\nb,b,2024-03-04,,North\n" for left in ("", "2024-03-04")]
    for number in order:
        site.take("stays.csv", files[number])
    assert site.rows("stays", "stay_id", "discharged_at IS NULL") == [("b",)]


def test_a_small_table_that_is_sent_again_and_again_unchanged_is_late(site):
    visits = "".join(f"{day},p,2024-03-20 09:00,booked,2024-02-{day} 16:00\n" for day in range(20, 30))
    for day in (2, 9):
        site.write("appointments.csv", VISITS + visits)
        night(site, day, "stays")
        import_files(site.workspace, [site.folder])
    assert list(freshness.late_feeds(site.workspace.manifest(), datetime.min)) == ["appointments"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 0)])
def test_a_few_bookings_long_after_the_history_still_date_their_file(site, order):
    past = "".join(f"h{n},p,2024-01-1{n} 09:00,attended,2024-01-02 09:00\n" for n in range(8))
    kept = f"{VISITS}{past}1,p,2024-03-08 09:00,booked,2024-03-01 10:00\n"
    files = [
        kept + "2,q,2024-03-08 10:00,booked,2024-03-01 11:00\n",
        kept + "3,q,2024-03-20 10:00,booked,2024-03-02 11:00\n",
    ]
    for number in order:
        site.take("appointments.csv", files[number])
    assert site.rows("appointments", "appointment_id", "status = 'booked'") == [("1",), ("3",)]
    assert freshness.as_of(site.workspace.manifest(), "appointments") == datetime(2024, 3, 2, 11)
