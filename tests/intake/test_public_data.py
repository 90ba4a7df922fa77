"""The raw public files, against figures from their own documentation or worked out with pandas."""

import pandas as pd
import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files


def test_hdhi(site, shared_data):
    [report] = import_files(site.workspace, [shared_data / "hdhi"], profile="hdhi").files
    assert (report.read, max(report.left_out.values())) == (15_757, 1_358)
    raw = pd.read_csv(shared_data / "hdhi" / "HDHI Admission data.csv", dtype=str, encoding="utf-8-sig")
    expected = set(raw[["SNO", "month year", "DURATION OF STAY"]].itertuples(index=False, name=None))
    stays = site.rows(
        "stays", "stay_id, strftime(admitted_at, '%b-%y'), date_diff('day', admitted_at, discharged_at) + 1"
    )
    assert len(stays) == 14_380 and len(set(stays) - expected) < 5
    assert "duration of intensive unit stay" in report.ignored_columns


def test_vitoria(site, shared_data):
    report = import_files(site.workspace, [shared_data / "vitoria"], profile="vitoria")
    assert (report.tables["appointments"].rows, report.rows_set_aside) == (110_521, 6)
    assert len(site.rows("appointments", "patient_id", "patient_id LIKE '%E-5'")) == 5
    assert site.rows("appointments", "booked_at, starts_at_has_clock", "appointment_id = '5642903'") == [
        ("2016-04-29 18:38:08", "false")
    ]


@pytest.mark.parametrize(
    ("file", "rows", "group"),
    [
        ("2016-first-10000.csv", 10_000, "Asthma"),
        ("2016-random-10000.csv", 10_000, "207"),
        ("2009-2014-kidney-api-headers.csv", 6_906, "ANEURYSM"),
    ],
)
def test_sparcs(site, shared_data, file, rows, group):
    import_files(site.workspace, [shared_data / "sparcs" / file], profile="sparcs")
    assert len(site.column("abstracts", "abstract_id")) == rows
    assert group in site.column("abstracts", "diagnosis_group")
    years = {day[:4] for day in site.column("abstracts", "discharged_on") if day}
    assert (
        years == {"2016-f": {"2016"}, "2016-r": set(), "2009-2": set(map(str, range(2009, 2015)))}[file[:6]]
    )
    assert set(site.column("abstracts", "severity")) >= {"1", "2", "3", "4"}


def test_sparcs_rows_keep_their_made_ids_from_one_import_to_the_next(site):
    content = "Length of Stay,Gender\n120 +,F\n3,M\n3,M\n"
    site.take("a.csv", content, profile="sparcs")
    site.take("b.csv", content, profile="sparcs")
    assert site.column("abstracts", "nights") == ["120.0", "3.0", "3.0"]


def test_noaa(site, shared_data):
    sitka = shared_data / "weather" / "noaa" / "sitka_weather_2021_full.csv"
    with pytest.raises(HospFlowError, match="no column temperature_c"):
        import_files(site.workspace, [sitka])
    import_files(site.workspace, [sitka], profile="noaa")
    # 44 and 40 °F, 0.01 inches and 8.72 mph
    assert site.rows("weather", "date, temperature_c, rain_mm, wind_ms")[0] == (
        "2021-01-01",
        "5.6",
        "0.3",
        "3.9",
    )


def test_cms(site, shared_data):
    import_files(site.workspace, [shared_data / "cms"], profile="cms")
    assert site.rows("code_groups", "system, category", "code = 'I509'") == [("icd10", "108")]
    assert site.rows("planned_rules", "code", "list = 'always_planned_diagnosis'") == [("254",), ("45",)]


def test_mimic_gives_the_same_stays_through_fhir_as_through_csv(site, shared_data, tmp_path):
    other = type(site)(tmp_path / "other")
    hosp, bulk = shared_data / "mimic-iv-demo" / "hosp", shared_data / "fhir" / "mimic-iv-demo"
    names = ("admissions", "patients", "services", "transfers")
    import_files(site.workspace, [hosp / f"{name}.csv.gz" for name in names], profile="mimic-iv")
    import_files(
        other.workspace, [*bulk.glob("MimicEncounter*"), *bulk.glob("MimicPatient*"), *bulk.glob("MimicLoc*")]
    )
    numbers = dict(other.rows("patients", "patient_id, record_number"))
    columns = "patient_id, admitted_at, discharged_at, disposition"
    through_fhir = {(numbers[patient], *rest) for patient, *rest in other.rows("stays", columns)}
    assert through_fhir == set(site.rows("stays", columns)) and len(through_fhir) == 275
    assert other.rows("moves", "moved_at, unit") == site.rows("moves", "moved_at, unit")


def test_mimic_waits_in_the_emergency_department_and_orders_discharges(site, shared_data):
    hosp = shared_data / "mimic-iv-demo" / "hosp"
    names = ("admissions", "patients", "services", "transfers", "poe", "poe_detail")
    import_files(site.workspace, [hosp / f"{name}.csv.gz" for name in names], profile="mimic-iv")
    raw = pd.read_csv(hosp / "admissions.csv.gz", parse_dates=["admittime", "edouttime"])
    waits = (raw["edouttime"] - raw["admittime"])[
        raw["admission_type"] != "EU OBSERVATION"
    ].dt.total_seconds()
    found = site.rows("bed_requests", "request_id, epoch(placed_at - requested_at)")
    assert sorted(float(wait) for _, wait in found) == sorted(waits[waits > 0]) and len(found) > 100
    assert "Emergency Department" not in site.column("moves", "unit")
    ordered = (pd.read_csv(hosp / "poe_detail.csv.gz")["field_value"] == "Discharge Now").sum()
    assert len(site.rows("events", "event_id", "name = 'discharge order'")) == ordered


def test_a_table_that_is_no_export_is_refused_with_the_reason(site, shared_data):
    with pytest.raises(HospFlowError, match="neither its name nor its columns match a table"):
        import_files(site.workspace, [shared_data / "notes" / "negex-sentences.tsv"])
