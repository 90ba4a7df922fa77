from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hospflow_core.intake import import_files
from hospflow_core.readmission import planned
from hospflow_core.readmission.labels import index_stays
from hospflow_core.tables import TABLES

COLUMNS = ["stay_id", "patient_id", "admitted_at", "discharged_at", "disposition", "admission_type"]
MUCH_LATER = ("later", "somebody else", "2025-01-01 08:00", None, None, "emergency")
FIRST = ("2024-03-01 08:00", "2024-03-05 12:00")

# A patient's stays, and the label of each that is an index stay.
HISTORIES = {
    "never returns": ([FIRST], {0: False}),
    "day 30": ([FIRST, ("2024-04-04 23:00", "2024-04-06 10:00")], {0: True, 1: False}),
    "day 31": ([FIRST, ("2024-04-05 01:00", "2024-04-06 10:00")], {0: False, 1: False}),
    "that evening": ([FIRST, ("2024-03-05 22:00", "2024-03-08 10:00")], {1: False}),
    "next morning": ([FIRST, ("2024-03-06 07:00", "2024-03-08 10:00")], {0: True, 1: False}),
    "across midnight": (
        [(FIRST[0], "2024-03-05 23:55"), ("2024-03-06 00:05", "2024-03-08 10:00")],
        {1: False},
    ),
    "planned, then not": (
        [FIRST, ("2024-03-10 08:00", "2024-03-11 08:00", "home", "elective"), ("2024-03-20 08:00",)],
        {0: False, 1: True},
    ),
    "observed": (
        [FIRST, ("2024-03-10 08:00", "2024-03-11 08:00", "home", "emergency", "observation")],
        {0: False},
    ),
    "observed, then admitted": (
        [
            FIRST,
            ("2024-03-10 08:00", "2024-03-11 08:00", "home", "elective", "observation"),
            ("2024-03-20 08:00",),
        ],
        {0: True},
    ),
    "inside another": ([FIRST, ("2024-03-02 08:00", "2024-03-03 08:00"), ("2024-03-20 08:00",)], {0: True}),
    "same date": ([("2024-03-01", "2024-03-05"), ("2024-03-05", "2024-03-07")], {1: False}),
    "next date": ([("2024-03-01", "2024-03-05"), ("2024-03-06", "2024-03-07")], {0: True, 1: False}),
    "elective": ([FIRST, ("2024-03-15 08:00", "2024-03-16 08:00", "home", "elective")], {0: False, 1: False}),
    "returns and dies": ([FIRST, ("2024-03-15 08:00", "2024-03-16 08:00", "died")], {0: True}),
    "hospice": ([(*FIRST, "hospice")], {}),
    "transfer": ([(*FIRST, "transfer")], {}),
    "against advice": ([(*FIRST, "against_advice")], {}),
    "29 days of follow-up": ([("2024-11-30 08:00", "2024-12-03 08:00")], {}),
}


def labels(facts):
    return index_stays(facts).set_index("stay_id")["readmitted"].to_dict()


@pytest.fixture(scope="module")
def labelled(hospital):
    def row(name, number, admitted, discharged=None, disposition="home", kind="emergency", status=None):
        return f"{name}/{number}", name, admitted, discharged, discharged and disposition, kind, status

    rows = [row(name, number, *one) for name, (own, _) in HISTORIES.items() for number, one in enumerate(own)]
    stays = pd.DataFrame([*rows, (*MUCH_LATER, None)], columns=[*COLUMNS, "patient_class"])
    return labels(hospital(stays=stays).facts())


@pytest.mark.parametrize("name", HISTORIES)
def test_index_stays_and_their_labels(labelled, name):
    own = {int(stay.split("/")[1]): label for stay, label in labelled.items() if stay.startswith(f"{name}/")}
    assert own == HISTORIES[name][1]


@pytest.fixture(scope="module")
def nearly_empty(hospital):
    return hospital(stays=pd.DataFrame([MUCH_LATER], columns=COLUMNS)).facts()


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2000), st.integers(1, 200)), min_size=1, max_size=30)
)
def test_labels_match_a_plain_walk_through_each_patients_stays(nearly_empty, drawn):
    start, hour = datetime(2024, 1, 1, 0, 30), timedelta(hours=1)
    rows = [
        (
            f"s{number:02}",
            f"p{patient}",
            start + at * hour,
            start + (at + long) * hour + timedelta(seconds=number),
        )
        for number, (patient, at, long) in enumerate(drawn)
    ]
    expected, episodes = {}, {}
    for stay, patient, admitted, discharged in sorted(rows, key=lambda row: row[2]):
        last = episodes.get(patient)
        if last and (admitted.date() <= last[0].date() or admitted - last[0] <= hour):
            episodes[patient] = max(last, (discharged, stay))
            continue
        if last:
            expected[last[1]] = (admitted.date() - last[0].date()).days <= 30
        episodes[patient] = discharged, stay
    expected |= {stay: False for _, stay in episodes.values()}
    stays = pd.DataFrame(rows, columns=COLUMNS[:4]).assign(
        admitted_at_has_clock=True, discharged_at_has_clock=True
    )
    stays = stays.assign(**dict.fromkeys(TABLES["stays"].stored.keys() - set(stays)))
    assert labels(nearly_empty.with_rows("stays", stays)) == expected


def planned_flags(workspace):
    facts = workspace.facts(datetime(2300, 1, 1))
    return facts.query(planned.planned_stays(facts)).set_index("stay_id")["planned"].to_dict()


def test_the_cms_algorithm_overrules_the_admission_type(hospital):
    coded = {  # its type, its diagnoses from the principal down, its procedure, and whether it is planned
        "chemotherapy": ("emergency", ["Z51.11"], None, True),
        "chemotherapy second": ("elective", ["A41.9", "Z51.11"], None, False),
        "transplant with sepsis": ("emergency", ["A41.9"], "0TY00Z0", True),
        "new hip": ("emergency", ["M16.11", "A41.9"], "0SR9019", True),
        "new hip with sepsis": ("elective", ["A41.9"], "0SR9019", False),
        "listed by its code": ("urgent", ["M16.11"], "0270046", True),
        "nothing planned": ("elective", ["M16.11"], None, False),
        "newer sepsis": ("elective", ["A41.99"], "0SR9019", False),
        "unmapped emergency": ("emergency", ["U07.1"], "0SR9019", False),
        "unmapped elective": ("elective", ["U09.9"], "0SR9019", True),
        "unmapped procedure": ("elective", ["M16.11"], "XW033E5", True),
        "not yet coded": ("elective", [], None, True),
    }
    codes = [
        {"stay_id": name, "system": system, "code": code, "rank": rank}
        for name, (_, diagnoses, procedure, _) in coded.items()
        for system, own in (("icd10", diagnoses), ("icd10pcs", filter(None, [procedure])))
        for rank, code in enumerate(own, 1)
    ]
    groups = [
        ("icd10", "Z5111", "45"),
        ("icd10", "A419", "2"),
        ("icd10", "M1611", "105"),
        ("icd10pcs", "0TY00Z0", "105"),
        ("icd10pcs", "0SR9019", "153"),
    ]
    rules = [
        ("always_planned_diagnosis", "ccs", "45"),
        ("always_planned_procedure", "ccs", "105"),
        ("potentially_planned_procedure", "ccs", "153"),
        ("potentially_planned_procedure", "icd10pcs", "0270046"),
        ("acute_diagnosis", "ccs", "2"),
    ]
    workspace = hospital(
        stays=pd.DataFrame(
            [(name, name, *FIRST, "home", one[0]) for name, one in coded.items()], columns=COLUMNS
        ),
        codes=codes,
        code_groups=pd.DataFrame(groups, columns=["system", "code", "category"]),
        planned_rules=pd.DataFrame(rules, columns=["list", "system", "code"]),
    )
    assert planned.definition(workspace.facts()) == planned.CMS
    assert planned_flags(workspace) == {name: one[3] for name, one in coded.items()}


def test_the_cms_algorithm_on_mimic_matches_one_worked_from_the_raw_files(hospital, shared_data):
    def column(file):
        return set(pd.read_csv(shared_data / f"cms/{file}.csv", dtype=str).iloc[:, 0])

    def coded(file, kind):
        rows = pd.read_csv(shared_data / f"mimic-iv-demo/hosp/{file}_icd.csv.gz", dtype=str)
        maps = {v: pd.read_csv(shared_data / f"cms/CCS_{kind}{v}_map.csv", dtype=str) for v in ("9", "10")}
        ccs = {
            (v, code): name[2:] for v, pairs in maps.items() for code, name in pairs.iloc[:, :2].to_numpy()
        }
        return rows.assign(
            ccs=[ccs.get(pair) for pair in zip(rows["icd_version"], rows["icd_code"], strict=True)]
        )

    def listed(rows, categories, codes=None):
        by_code = (rows["icd_version"] == "10") & rows["icd_code"].isin(column(codes) if codes else [])
        return set(rows.loc[rows["ccs"].isin(column(categories)) | by_code, "hadm_id"])

    principal, procedures = coded("diagnoses", "dx").query("seq_num == '1'"), coded("procedures", "pr")
    expected = (
        listed(principal, "always_planned_ccs_diagnosis_category")
        | listed(procedures, "always_planned_ccs_procedure_category")
        | listed(procedures, "potentially_planned_ccs_procedure_category", "potentially_planned_icd_10_pcs")
        - listed(principal, "acute_diagnosis_ccs", "acute_diagnosis_icd_10_cm")
    )
    workspace = hospital()
    files = [
        shared_data / f"mimic-iv-demo/hosp/{name}.csv.gz"
        for name in ("patients", "admissions", "services", "diagnoses_icd", "procedures_icd")
    ]
    import_files(workspace, files, profile="mimic-iv")
    import_files(workspace, [shared_data / "cms"], profile="cms")
    flags = planned_flags(workspace)
    assert len(flags) == 275 and len(expected) > 20
    assert {stay for stay, flag in flags.items() if flag} == expected
