"""A file as people really save it gives the same rows as the clean one, or a message that names the cause."""

import gzip
import io
import zipfile
from datetime import date, datetime, timedelta

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import read_table
from hospflow_core.intake.profiles import Field, Mapping, Profile

HEADER = "stay_id,patient_id,admitted_at,discharged_at,unit,age"
CLEAN = f"{HEADER}\n007,NA,2024-03-04 14:05,2024-03-15,Médecine,81.5\n008,P2,2024-03-20 00:30,,ICU,\n"
COLUMNS = f"{HEADER},admitted_at_has_clock,discharged_at_has_clock"
EXPECTED = [
    ("007", "NA", "2024-03-04 14:05:00", "2024-03-15 00:00:00", "Médecine", "81.5", "true", "false"),
    ("008", "P2", "2024-03-20 00:30:00", None, "ICU", None, "true", None),
]


def dated(first, second, third):
    return (
        CLEAN.replace("2024-03-04 14:05", first)
        .replace("2024-03-15", second)
        .replace("2024-03-20 00:30", third)
    )


def workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("About").write_row(0, 0, ["Made by the reporting team"])
        sheet = book.add_worksheet("Stays")
        sheet.write_row(0, 0, ["Admissions in March"])
        sheet.write_row(2, 0, HEADER.split(","))
        sheet.write_row(3, 0, ["007", "NA", datetime(2024, 3, 4, 14, 5), date(2024, 3, 15), "Médecine", 81.5])
        sheet.write_row(4, 0, ["008", "P2", datetime(2024, 3, 20, 0, 30), None, "ICU"])
    return content.getvalue()


def parquet():
    rows = pd.read_csv(io.StringIO(CLEAN), dtype={"stay_id": str}, keep_default_na=False, na_values=[""])
    return rows.astype({"admitted_at": "datetime64[ns]", "discharged_at": "datetime64[ns]"}).to_parquet()


FORMS = {
    "clean": CLEAN,
    "windows": dated("04/03/2024 14:05", "15/03/2024", "20/03/2024 00:30")
    .replace(",", ";")
    .replace("81.5", "81,5")
    .replace("\n", "\r\n")
    .encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte order mark and pipes": CLEAN.replace(",", "|").encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(),
    "parquet": parquet(),
    "headers in words": CLEAN.replace(HEADER, " Stay ID ,PatientId,ADMITTED AT,Discharged-At,Unit,AGE"),
    "title and empty rows": "Admissions,March\n\n" + CLEAN.replace("\n008", "\n\n,,,,,\n008"),
    "accents apart, and NaN": CLEAN.replace("é", "e\u0301").replace("ICU,", "ICU,NaN"),
    "null and padding": CLEAN.replace(",,ICU,", ",NULL, ICU\xa0,N/A").replace("007", '="007"'),
    "12-hour clock, short years": dated("3/4/24 2:05 PM", "3/15/24", "3/20/24 12:30 am"),
    "month names": dated("04MAR2024:14:05:00", '"March 15, 2024"', "20-Mar-24 00:30"),
    "compact": dated("202403041405", "20240315", "20240320T003000"),
    "excel serials": dated("45355.586805556", "45366", "45371.020833333"),
    "offsets across the spring change": dated(
        "2024-03-04T14:05:00-05:00", "2024-03-15", "2024-03-20T00:30-04:00"
    ),
    "split date and time": dated("2024-03-04,1405", "2024-03-15", "2024-03-20 00:00:00,0:30").replace(
        "admitted_at", "admitted_date,admitted_time"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_rows_of_the_clean_file(site, form):
    report = site.take("Stays [1].csv", FORMS[form])
    assert site.rows("stays", COLUMNS) == EXPECTED
    assert (report.files[0].read, report.rows_set_aside) == (2, 0)


def test_any_time_survives_any_way_of_writing_it(site):
    orders = {
        "%d/%m/%Y %H:%M": "dmy",
        "%m-%d-%y %I:%M %p": "mdy",
        "%Y.%m.%d %H:%M:%S": "",
        "%a %d %B %Y %H:%M": "",
    }
    times = st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1)).map(
        lambda t: t.replace(second=0, microsecond=0)
    )

    @settings(max_examples=8)
    @given(st.lists(times, min_size=1, max_size=15), st.sampled_from(list(orders)))
    def check(times, form):
        text = "stay_id,moved_at,unit\n" + "".join(f"{n},{time:{form}},A\n" for n, time in enumerate(times))
        rows = read_table(
            site.workspace, site.write("moves.csv", text), "moves", Profile(date_order=orders[form])
        )
        assert rows["moved_at"].tolist() == times

    check()


@pytest.mark.parametrize(
    ("usual", "other", "unreadable"),
    [
        ("25.03.2024 14:00", "26.3.24 9:05", ["26.03.2024 14:5", "31.02.2024 14:00", "26.03.2024 25:00"]),
        ("3/25/2024 2:00:00 PM", "3/26/2024 9:05:00 AM", ["3/26/2024 13:05:00 PM", "3/26/202 9:05:00 AM"]),
        ("25-MAR-2024 14:00", "26-mar-2024 09:05", ["26-MAX-2024 09:05", "epoch"]),
        ("2024-03-25 14:00:00.000", "2024-03-26 09:05", ["2024-03-26 09:61:00.000"]),
    ],
)
def test_a_columns_usual_form_lets_in_no_more_and_no_less_than_any_other(site, usual, other, unreadable):
    times = [usual, usual, other, *unreadable]
    report = site.take(
        "moves.csv", "stay_id,moved_at,unit\n" + "".join(f"{n},{t},A\n" for n, t in enumerate(times))
    )
    assert site.column("moves", "moved_at") == ["2024-03-25 14:00:00"] * 2 + ["2024-03-26 09:05:00"]
    assert report.files[0].set_aside == {"moved_at is not a date that can be read": len(unreadable)}


def test_a_fraction_of_a_second_keeps_its_size(site):
    site.take("moves.csv", "stay_id,moved_at,unit\n1,2024-03-25 14:00:01.25,A\n")
    assert site.column("moves", "moved_at") == ["2024-03-25 14:00:01.25"]


@pytest.mark.parametrize("time", ["2024-03-25 14:05", "25/03/2024 14:05"])
def test_a_file_that_is_read_in_several_pieces_keeps_its_order(site, time):
    ids = [str(number) for number in range(30_000)]
    text = "stay_id,moved_at,unit,remark\n" + "".join(f"{one},{time},A,{'x' * 600}\n" for one in ids)
    assert read_table(site.workspace, site.write("moves.csv", text), "moves")["stay_id"].tolist() == ids


def test_too_little_memory_is_said_in_words_and_changes_nothing(site):
    site.set("[intake]\nmemory_mb = 4")
    with pytest.raises(HospFlowError, match="more than 4 MB of memory"):
        site.take("stays.csv", CLEAN * 20_000)
    assert not site.workspace.manifest()["facts"]


@pytest.mark.parametrize(
    ("separator", "written"),
    [
        (",", ['"3,200"', "950.5"]),
        (";", ["3.200", "950,5"]),
        (";", ["3 200", "950,5"]),
        ("\t", ["3'200", "950.5"]),
    ],
)
def test_thousands_separators(site, separator, written):
    rows = [("abstract_id", "birth_weight_g"), *zip("ab", written, strict=True)]
    site.take("abstracts.csv", "\n".join(map(separator.join, rows)))
    assert site.column("abstracts", "birth_weight_g") == ["3200.0", "950.5"]


def test_event_values_get_a_decimal_point_and_planned_dates_become_iso(site):
    site.take(
        "events.csv",
        "stay_id;occurred_at;kind;name;value\n1;14/03/2024 08:00;Vital;temperature;37,5\n"
        "1;14/03/2024 09:00;plan;expected discharge date;02/04/2024\n1;14/03/2024 10:00;vital;bp;120/80\n",
    )
    assert site.column("events", "value") == ["120/80", "2024-04-02", "37.5"]


@pytest.mark.parametrize(
    ("content", "question"),
    [
        (dated("04/03/2024", "05/03/2024", "06/03/2024"), "could be day first or month first"),
        (dated("13/03/2024", "2024-03-15", "03/20/2024"), "mix day first and month first"),
        (dated("24-03-04", "24-03-15", "24-03-20"), "may start with the year"),
        (CLEAN.replace(",", ";").replace("81.5", "1,234"), "Which mark starts the decimals"),
    ],
)
def test_what_could_be_read_in_two_ways_is_asked(site, content, question):
    with pytest.raises(HospFlowError, match=question):
        site.take("stays.csv", content)


def test_offsets_become_the_hospitals_time_on_both_nights_when_the_clocks_change(site):
    site.set('[site]\ntime_zone = "America/New_York"')
    site.take(
        "stays.csv",
        "stay_id,patient_id,admitted_at,discharged_at\n"
        "autumn,1,2024-11-03T05:50:00Z,2024-11-03T06:10:00Z\nspring,2,2024-03-10T06:59:00Z,2024-03-10T08:01:00+01:00\n",
    )
    assert site.rows("stays", "stay_id, admitted_at, discharged_at") == [
        ("autumn", "2024-11-03 01:50:00", "2024-11-03 01:50:00"),
        ("spring", "2024-03-10 01:59:00", "2024-03-10 03:01:00"),
    ]


def test_a_files_own_zone_moves_times_and_not_dates(site):
    site.take("stays.csv", CLEAN, profile=Profile(time_zone="UTC", hospital_time_zone="America/Chicago"))
    assert site.rows("stays", "admitted_at, discharged_at")[0] == (
        "2024-03-04 08:05:00",
        "2024-03-15 00:00:00",
    )


def test_a_column_of_midnights_holds_dates(site):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(30)]
    site.take(
        "stays.csv", "stay_id,patient_id,admitted_at\n" + "".join(f"{d},{d},{d} 00:00:00\n" for d in days)
    )
    assert set(site.column("stays", "admitted_at_has_clock")) == {"false"}


def test_a_two_digit_year_of_birth_is_never_in_the_future(site):
    site.take("patients.csv", "patient_id,birth_date\n1,25/12/35\n2,25/12/05\n")
    assert site.column("patients", "birth_date") == ["1935-12-25", "2005-12-25"]


def test_notes_over_several_lines_and_rows(site):
    site.take(
        "notes.csv",
        'note_id,stay_id,written_at,line,text\n1,1,2024-03-04,10,end\n1,1,2024-03-04,2,"said ""no""\n\nthen"\n'
        "2,1,2024-03-05,1,other\n1,1,2024-03-04,10,end\n",
    )
    assert site.column("notes", "text") == ["other", 'said "no"\n\nthen\nend']


@pytest.mark.parametrize(("between", "row"), [("", 3), ("\n", 4)])
def test_an_empty_line_counts_as_a_row_unless_it_is_within_a_note(site, between, row):
    text = f'note_id,stay_id,written_at,text\n1,1,2024-03-04,"a\n\n""b""\r\n\r\nc"\n{between}2,1,never,d\n'
    with pytest.raises(HospFlowError, match=f"row {row}, written_at"):
        read_table(site.workspace, site.write("notes.csv", text), "notes")


def test_notes_that_are_joined_in_several_passes_keep_every_line(site, monkeypatch):
    monkeypatch.setattr("hospflow_core.intake.validation.TEXT_PER_MB", 1)
    rows = [f"{note},1,2024-03-04,{line},{f'{note}{line}' * 200}\n" for line in "21" for note in range(9)]
    site.take("notes.csv", "note_id,stay_id,written_at,line,text\n" + "".join(rows))
    assert site.column("notes", "text") == [f"{f'{note}1' * 200}\n{f'{note}2' * 200}" for note in range(9)]


def test_headers_in_any_script_can_be_mapped(site):
    columns = {"patient_id": Field(["Номер пациента"]), "name": Field(["姓名"])}
    site.take("a.csv", "姓名,НОМЕР ПАЦИЕНТА\nAnn,7\n", profile=Profile(files=[Mapping("patients", columns)]))
    assert site.rows("patients", "patient_id, name") == [("7", "Ann")]


def test_a_first_row_of_several_lines_under_a_title(site):
    site.take("notes.csv", 'March\nnote_id,stay_id,written_at,text\n1,1,2024-03-04,"one\ntwo"\n')
    assert site.column("notes", "text") == ["one\ntwo"]


def test_odd_ids_stay_text(site):
    site.take("patients.csv", "patient_id\n9377952927E-5\n12E4\n1.50\n")
    assert site.column("patients", "patient_id") == ["1.50", "12E4", "9377952927E-5"]


def swollen_workbook():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2_000_000))
    return content.getvalue()


def stray_cell():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER.split(","))
        sheet.write("XFD900000", "x")
    return content.getvalue()


REFUSED = {
    "spans more than 20,000,000 cells": stray_cell(),
    "Excel has rounded the ids in patient_id": CLEAN.replace("P2", "1.2E+14"),
    "has no column admitted_at": CLEAN.replace("admitted_at", "arrived"),
    "two columns are called Unit": CLEAN.replace("age", "Unit"),
    "it is empty": "",
    "stops in the middle of a row": CLEAN[:-12],
    "quotation mark that is not closed": CLEAN + '009,P3,2024-03-21,,"IC',
    "cut short or damaged": gzip.compress(CLEAN.encode())[:-9],
    "it is cut short or damaged": parquet()[:-9],
    "not a whole Excel workbook": workbook()[:-99],
    "none of its rows can be used: row 2, admitted_at is not a date": dated("soon", "", "2024-02-30"),
    "over the limit of 1 MB. Split it by date": CLEAN * 10_000,
    "unpacks to over the limit of 2 MB": gzip.compress(CLEAN.encode() * 20_000),
    "unpacks to over the limit of 1 MB": swollen_workbook(),
    "more than 1,000 columns": HEADER + ",x" * 1000,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_file_that_cannot_be_used_is_refused_and_changes_nothing(site, reason):
    site.set("[intake]\nmax_file_mb = 1\nmax_unpacked_mb = 2\nmax_workbook_mb = 1")
    before = site.workspace.manifest()
    with pytest.raises(HospFlowError, match=f"stays.csv: .*{reason}") as refusal:
        site.take("stays.csv", REFUSED[reason])
    assert site.workspace.manifest() == before
    assert "Médecine" not in str(refusal.value)


def test_a_note_over_the_limit_is_set_aside(site):
    site.set("[intake]\nmax_note_characters = 5")
    report = site.take(
        "notes.csv", "note_id,stay_id,written_at,text\n1,1,2024-03-04,short\n2,1,2024-03-04,longer\n"
    )
    assert report.files[0].set_aside == {"text is over the limit of 5 characters": 1}


@pytest.mark.parametrize("written", ["{}T00:00:00Z", "{} 00:00:00+00:00"])
def test_dates_written_as_midnight_utc_keep_their_day_in_any_zone(site, written):
    site.set('[site]\ntime_zone = "America/Sao_Paulo"')
    days = [f"2024-03-{day:02}" for day in range(1, 25)]
    rows = "".join(f"{day},{day},{written.format(day)},{day}T18:00:00Z\n" for day in days)
    site.take("stays.csv", "stay_id,patient_id,admitted_at,discharged_at\n" + rows)
    stored = site.rows("stays", "admitted_at::DATE, admitted_at_has_clock, discharged_at")
    assert stored == [(day, "false", f"{day} 15:00:00") for day in days]
