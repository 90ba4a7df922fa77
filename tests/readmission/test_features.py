from datetime import date, datetime

import pandas as pd
import pytest

from hospflow_core.learning.task import numbered
from hospflow_core.readmission.cases import discharges
from hospflow_core.readmission.features import readmission_features
from hospflow_core.readmission.lace import charlson, lace_points
from hospflow_core.workspace.facts import END_OF_TIME


@pytest.fixture(scope="module")
def facts(hospital):
    stays = [
        ("old", "2023-05-01", "2023-05-03", "home"),
        ("recent", "2024-02-01", "2024-02-03", "home"),
        ("own", "2024-03-01", "2024-03-06", "facility"),
        ("next", "2024-03-10", "2024-03-12", "home"),
    ]
    codes = [
        ("old", "icd9", "428.0"),
        ("recent", "icd10", "E11.9"),
        ("recent", "icd10", "E11.22"),
        ("own", "icd10", "C78.0"),
    ]
    notes = [
        ("1", "2024-03-02 09:00", "Second."),
        ("2", "2024-03-01", "First."),
        ("3", "2024-03-06", "That day."),
        ("4", "2024-03-08 09:00", "Late summary."),
    ]
    labs = [("2024-03-02 06:00", "131"), ("2024-03-05 06:00", "128"), ("2024-03-06 06:00", "140")]
    return hospital(
        stays=pd.DataFrame(stays, columns=["stay_id", "admitted_at", "discharged_at", "disposition"]).assign(
            patient_id="p", admission_type="emergency"
        ),
        codes=pd.DataFrame(codes, columns=["stay_id", "system", "code"]),
        notes=pd.DataFrame(notes, columns=["note_id", "written_at", "text"]).assign(stay_id="own"),
        events=pd.DataFrame(labs, columns=["occurred_at", "value"]).assign(
            stay_id="own", kind="lab", name="sodium"
        ),
    ).facts(END_OF_TIME)


def test_a_dated_discharge_sees_its_own_disposition_and_nothing_else_of_that_day(facts):
    cases = numbered(discharges(facts, date(2024, 3, 6), date(2024, 3, 7)))
    seen = readmission_features(facts, cases, ["sodium"]).iloc[0]
    assert seen["notes"] == "First.\x1eSecond."
    assert seen[["disposition", "nights", "lab:sodium"]].tolist() == ["facility", 5, 128]
    assert seen[["stays_12_months", "emergency_stays_6_months", "days_since_last_stay"]].tolist() == [
        2,
        1,
        27,
    ]
    # Heart failure and diabetes with complications: 1 + 2 for Charlson, 2 + 2 for LACE.
    # Its own metastasis is not coded yet.
    assert seen[["charlson", "lace"]].tolist() == [3, 4 + 3 + 5 + 1]


def test_a_patient_in_a_bed_has_no_disposition_yet(facts):
    cases = pd.DataFrame(
        [{"stay_id": "own", "patient_id": "p", "as_of": datetime(2024, 3, 2), "leaving": False}]
    )
    seen = readmission_features(facts, numbered(cases), ["sodium"]).iloc[0]
    assert seen[["notes", "nights"]].tolist() == ["First.", 1]
    assert seen[["disposition", "lab:sodium"]].isna().all()


def test_lace_points_follow_the_published_table():
    stays = [  # nights, admission, emergency visits, diagnoses, and the points for each of these
        (0, "elective", 0, [], 0),
        (3, "urgent", 1, ["F03"], 3 + 3 + 1 + 3),
        (6, None, 0, ["I509", "J449"], 4 + 5),
        (13, "elective", 2, ["K259", "G819"], 5 + 2),
        (1, "elective", 0, ["I252", "E119", "E112"], 1 + 3),
        (14, "emergency", 7, ["C787"], 7 + 3 + 4 + 5),
        *[(0, None, 0, [code], 1) for code in ("I739", "I639", "E119")],
        *[(0, None, 0, [code], 2) for code in ("K703", "N183", "C509")],
        *[(0, None, 0, [code], points) for code, points in (("M069", 3), ("K729", 5), ("B20", 5))],
    ]
    table = pd.DataFrame(
        stays, columns=["nights", "admission_type", "emergency_stays_6_months", "code", "points"]
    )
    diagnoses = table["code"].explode().dropna().rename_axis("case_id").reset_index().assign(system="icd10")
    assert lace_points(table.join(charlson(diagnoses, len(table)))).tolist() == table["points"].tolist()
