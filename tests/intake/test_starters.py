"""The starters' rules for what vendors' extracts really hold."""

import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files

AT, LATER = "2025-05-01 09:00", "2025-05-02 10:00"


def take(site, profile, **files):
    paths = [site.write(f"{name}.csv", "\n".join(lines) + "\n") for name, lines in files.items()]
    return import_files(site.workspace, paths, profile=profile)


def test_epic_takes_only_stays_in_a_bed_and_slots_that_can_be_booked(site):
    classes = [
        "Inpatient,1,2",
        "Observation,4,3",
        "Outpatient in a Bed,1,2",
        "Hospital Outpatient Surgery,4,3",
    ]
    classes += ["Emergency,4,3", "Inpatient,3.0,2", "Inpatient,2,1", "Swing Bed,1,2"]
    slots = ["0,,,,", "0,,Y,,", "0,,,Lunch,", "0,,,,Y", "1,,,,", "0,1,,,"]
    report = take(
        site,
        "epic",
        hsp=[
            "PAT_ENC_CSN_ID,PAT_ID,HOSP_ADMSN_TIME,ADT_PAT_CLASS_C_NAME,ADMIT_CONF_STAT_C,ADT_PATIENT_STAT_C",
            *(f"{n},Z{n},{AT},{one}" for n, one in enumerate(classes)),
        ],
        open=[
            "DEPARTMENT_NAME,SLOT_BEGIN_TIME,ORG_REG_OPENINGS,APPT_NUMBER,NUM_APTS_SCHEDULED,DAY_HELD_YN,"
            "UNAVAILABLE_RSN_NAME,OUTSIDE_TEMPLATE_YN",
            *(f"Eye,2025-06-01 1{n}:00,1,{one}" for n, one in enumerate(slots)),
        ],
    )
    assert site.column("stays", "stay_id || coalesce(patient_class, '')") == [
        "0inpatient",
        "1observation",
        "2observation",
        "7",
    ]
    assert list(report.files[0].unknown_values.values()) == [{"Swing Bed": 1}]
    assert site.column("slots", "starts_at") == ["2025-06-01 10:00:00"]


def test_epic_orders_end_by_their_status_and_a_cancellation_withdraws_one(site):
    header = "ORDER_PROC_ID,PAT_ENC_CSN_ID,ORDER_INST,DESCRIPTION,ORDER_TYPE_C,ORDER_STATUS_C,RESULT_TIME,DISCON_TIME"
    orders = [
        "PT EVAL,,2,,",
        f"MRI,5,5,{LATER},",
        "CT,5,2,,",
        f"NPO,9,4,,{LATER}",
        "DISCHARGE PATIENT,49,5,,",
    ]
    take(
        site,
        "epic",
        orders=[header, *(f"{n},1,{AT},{one}" for n, one in enumerate(orders))],
        delays=[
            "PAT_ENC_CSN_ID,DELAY_START_DTTM,DELAY_REASON_NAME",
            f"1,{AT},Transport",
            f"1,{AT},Placement",
        ],
    )
    take(site, "epic", orders=[header, f"2,1,{AT},CT,5,4,,{LATER}"])
    assert site.rows("events", "kind, name, value, day(ended_at)") == [
        ("diet", "NPO", None, "2"),
        ("order", "MRI", None, "2"),
        ("order", "PT EVAL", None, None),
        ("order", "discharge order", None, None),
        ("plan", "discharge delay", "Placement", None),
        ("plan", "discharge delay", "Transport", None),
    ]


def test_epic_bed_requests_readiness_and_a_discharge_order_that_was_called_off(site):
    pending = [
        f"3,Emergency,Y,{LATER}",
        "3,PACU,,",
        f"3,ICU Downgrade,N,{LATER}",
        "1,,,",
        "2,,,",
        "1,Elective,,",
    ]
    ready = "PAT_ENC_CSN_ID,MED_READINESS_DTTM,MED_READINESS_YN"
    take(
        site,
        "epic",
        hsp=["PAT_ENC_CSN_ID,PAT_ID,HOSP_ADMSN_TIME,BILL_ATTEND_PROV_ID_PROV_NAME", f"1,Z,{AT},Dr. Oak"],
        pending=[
            "PEND_ID,REQUEST_TIME,PEND_EVENT_TYPE_C,ORIGIN_GROUP_C_NAME,COMPLETED_YN,DELETE_TIME",
            *(f"{n},{AT},{one}" for n, one in enumerate(pending)),
        ],
        ready=[ready, f"1,{AT},Y", f"2,{AT},Y", f"3,{LATER},"],
        orders=[
            "ORDER_PROC_ID,PAT_ENC_CSN_ID,ORDER_INST,DESCRIPTION,ORDER_STATUS_C,DISCON_TIME",
            f"1,1,{AT},Discharge patient,4,{LATER}",
        ],
    )
    take(site, "epic", ready=[ready, f"1,{AT},Y", f"2,{LATER},N"])
    assert site.column("stays", "attending") == ["Dr. Oak"]
    assert site.rows("bed_requests", "request_id, source, day(placed_at), day(cancelled_at)") == [
        ("0", "emergency", "2", None),
        ("1", "recovery", None, None),
        ("2", "step_down", None, "2"),
        ("3", "outside", None, None),
    ]
    assert site.rows("events", "name, stay_id, value, day(ended_at)") == [
        ("discharge order", "1", None, "2"),
        ("medically ready", "1", "yes", None),
    ]


def test_cerner_expected_dates_and_a_discharge_order_that_was_called_off(site):
    take(
        site,
        "cerner",
        encounter=[
            "ENCNTR_ID,PERSON_ID,REG_DT_TM,DISCH_DT_TM,ENCNTR_TYPE_DISP,EST_DEPART_DT_TM,ATTENDING_NAME",
            f"1,1,{AT},,Inpatient,2025-05-06 11:00,Dr. Oak",
            f"2,2,{LATER},,Outpatient,2025-05-02 11:00,Dr. Elm",
        ],
        orders=[
            "ORDER_ID,ENCNTR_ID,ORIG_ORDER_DT_TM,STATUS_DT_TM,ORDER_MNEMONIC,ORDER_STATUS_DISP",
            *(f"{state},1,{AT},{LATER},Discharge Patient,{state}" for state in ("Canceled", "Voided")),
        ],
    )
    assert site.column("stays", "attending") == ["Dr. Oak"]
    assert site.rows("events", "name, stay_id, left(value, 10), day(ended_at)") == [
        ("discharge order", "1", None, "2"),
        ("expected discharge date", "1", "2025-05-06", None),
    ]


def test_nhs_ready_dates_and_waits_in_the_emergency_department(site):
    header = "HOSPITAL_PROVIDER_SPELL_NUMBER,NHS_NUMBER,START_DATE_HOSPITAL_PROVIDER_SPELL,CONSULTANT_CODE,"
    header += "DISCHARGE_READY_DATE_HOSPITAL_PROVIDER_SPELL"
    take(site, "nhs", apc=[header, "1,1,01/05/2025,C1,03/05/2025", "2,2,01/05/2025,C2,02/05/2025"])
    take(
        site,
        "nhs",
        apc=[header, "1,1,01/05/2025,C1,04/05/2025", "2,2,01/05/2025,C2,"],
        ecds=[
            "EMERGENCY_CARE_ATTENDANCE_IDENTIFIER,DECIDED_TO_ADMIT_DATE,DECIDED_TO_ADMIT_TIME,"
            "EMERGENCY_CARE_DEPARTURE_DATE,EMERGENCY_CARE_DEPARTURE_TIME",
            "a,04/05/2025,22:10:00,05/05/2025,03:40:00",
            "b,05/05/2025,01:00:00,,",
            "c,,,05/05/2025,02:00:00",
        ],
    )
    assert site.column("stays", "attending") == ["C1", "C2"]
    assert site.rows("events", "stay_id, name, occurred_at::DATE") == [("1", "medically ready", "2025-05-04")]
    assert site.rows("bed_requests", "request_id, placed_at - requested_at") == [
        ("a", "05:30:00"),
        ("b", None),
    ]


def test_cerner_keeps_observation_stays_and_the_present_version_of_the_chart(site):
    stays = [f"Inpatient,{LATER},1", "Observation,,1", "Emergency,,1", f"Inpatient,{AT},0"]
    orders = [
        "Consult to Cardiology,Ordered,",
        "Chest XR,Completed,",
        "CT Head,Canceled,",
        "cefazolin,Ordered,Pharmacy",
    ]
    results = ["1,Potassium Level,9.9,2025-05-01,Auth", "1,Potassium Level,4.1,2100-12-31,Modified"]
    results += ["2,Temperature Oral,38.5,31-DEC-2100,Auth", "3,Heart Rate,200,2100-12-31,In Error"]
    take(
        site,
        "cerner",
        encounter=[
            "ENCNTR_ID,PERSON_ID,REG_DT_TM,ENCNTR_TYPE_DISP,INPATIENT_ADMIT_DT_TM,ACTIVE_IND",
            *(f"{n},{n},{AT},{one}" for n, one in enumerate(stays)),
        ],
        places=[
            "ENCNTR_LOC_HIST_ID,ENCNTR_ID,BEG_EFFECTIVE_DT_TM,LOC_NURSE_UNIT_DISP,ACTIVE_IND",
            f"1,0,{AT},A,1",
            f"2,0,{LATER},B,0",
        ],
        orders=[
            "ORDER_ID,ENCNTR_ID,ORIG_ORDER_DT_TM,STATUS_DT_TM,ORDER_MNEMONIC,ORDER_STATUS_DISP,CATALOG_TYPE_DISP",
            *(f"{n},0,{AT},{LATER},{one}" for n, one in enumerate(orders)),
        ],
        results=[
            "ENCNTR_ID,EVENT_END_DT_TM,EVENT_ID,EVENT_DISP,RESULT_VAL,VALID_UNTIL_DT_TM,RESULT_STATUS_DISP",
            *(f"0,{AT},{one}" for one in results),
        ],
        doses=[
            "ENCNTR_ID,EVENT_ID,EVENT_DISP,ADMIN_START_DT_TM,ADMIN_DOSAGE,ADMIN_ROUTE_DISP",
            f"0,9,cefazolin,{AT},2,IV Push",
        ],
        blobs=[
            "ENCNTR_ID,EVENT_ID,EVENT_END_DT_TM,BLOB_SEQ_NUM,NOTE_TEXT",
            f"0,8,{AT},2,bed.",
            f"0,8,{AT},1,Awaiting",
        ],
    )
    assert site.rows("stays", "stay_id, day(admitted_at), patient_class") == [
        ("0", "2", "inpatient"),
        ("1", "1", "observation"),
    ]
    assert (site.column("moves", "unit"), site.column("notes", "text")) == (["A"], ["Awaiting bed."])
    assert site.rows("events", "kind, name, value, day(ended_at)") == [
        ("lab", "Potassium Level", "4.1", None),
        ("medication", "cefazolin", "2", None),
        ("order", "Chest XR", None, "2"),
        ("order", "Consult to Cardiology", None, None),
        ("vital", "Temperature Oral", "38.5", None),
    ]


def test_nhs_discharges_and_day_cases(site):
    spells = {"06,19,1": "against_advice", "7.0,51,1.0": "against_advice", "5,79,1": "died", "1,40,4": "home"}
    spells |= {f"1,{code},1": "transfer" for code in (30, 48, 84.0, 89)} | {"1,19,2": None, "1,19,3": None}
    header = "HOSPITAL_PROVIDER_SPELL_NUMBER,NHS_NUMBER,START_DATE_HOSPITAL_PROVIDER_SPELL,"
    header += (
        "DISCHARGE_DATE_HOSPITAL_PROVIDER_SPELL,DISCHARGE_METHOD,DISCHARGE_DESTINATION,PATIENT_CLASSIFICATION"
    )
    take(site, "nhs", apc=[header, *(f"{n},{n},01/05/2025,02/05/2025,{one}" for n, one in enumerate(spells))])
    assert [ended for _, ended in site.rows("stays", "stay_id, disposition")] == list(
        filter(None, spells.values())
    )
    assert site.rows("stays", "stay_id", "patient_class = 'observation'") == [("3",)]


def test_cms_reads_ahrqs_own_files(site):
    old = [
        "NOTE: a title",
        "'ICD-9-CM CODE','CCS CATEGORY','CCS CATEGORY DESCRIPTION'",
        "'     ','0    ',\"No code\"",
    ]
    take(
        site,
        "cms",
        ccs_dx_icd10cm_2019_1=[
            "'ICD-10-CM CODE','CCS CATEGORY','ICD-10-CM CODE DESCRIPTION'",
            "'A419','2',\"Sepsis, other\"",
        ],
        ccs_pr_icd10pcs_2020_1=["'ICD-10-PCS CODE','CCS CATEGORY'", "'0FT44ZZ','84'"],
        **{
            "$dxref 2015": [*old, "'0389 ','2    ','Sepsis'"],
            "$prref 2015": [*old, "'0389','9    ','Spine'"],
        },
    )
    assert site.rows("code_groups", "system, code, category") == [
        ("icd10", "A419", "2"),
        ("icd10pcs", "0FT44ZZ", "84"),
        ("icd9", "0389", "2"),
        ("icd9pcs", "0389", "9"),
    ]


NOAA = "STATION,DATE,AWND,PRCP,SNOW,TMAX,TMIN"


@pytest.mark.parametrize(
    "day", ["10,0.50,2.0,50,32", "4.5,12.7,51.0,10.0,0.0,metric", "4.5,12.7,51,10.1,-0.1", "45,127,51,100,0"]
)
def test_noaa_in_any_units_gives_rain_without_the_melted_snow(site, day):
    take(site, "noaa", daily=[NOAA + ",UNITS" * day.endswith("metric"), f"X,2021-01-01,{day}"])
    assert site.rows("weather", "temperature_c, rain_mm, snow_cm, wind_ms") == [("5.0", "7.6", "5.1", "4.5")]


def test_noaa_asks_where_the_units_cannot_be_told(site):
    with pytest.raises(HospFlowError, match="Add a column UNITS"):
        take(site, "noaa", daily=[NOAA, "X,2021-01-01,4.0,0.0,0.0,14.0,10.0"])
