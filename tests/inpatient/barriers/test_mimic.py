"""Every patient-day of the MIMIC-IV demo, against plain queries of its raw files."""

from datetime import date

import duckdb
import pytest

from hospflow_core.intake import import_files
from hospflow_core.workspace.facts import END_OF_TIME
from hospflow_core.workspace.stays import patient_days

FILES = [
    "admissions",
    "patients",
    "services",
    "poe",
    "poe_detail",
    "prescriptions",
    "labevents",
    "d_labitems",
]
ORDERS = """SELECT "case" FROM days JOIN poe USING (hadm_id)
            LEFT JOIN poe stop ON stop.poe_id = poe.discontinued_by_poe_id
            WHERE poe.transaction_type <> 'D/C' AND poe.order_subtype = '{}' AND poe.ordertime <= as_of
              AND poe.ordertime > as_of - INTERVAL {} HOUR AND coalesce(stop.ordertime > as_of, true)"""
TUBES = """SELECT "case" FROM days JOIN poe USING (hadm_id) JOIN poe_detail USING (poe_id)
           LEFT JOIN poe stop ON stop.poe_id = poe.discontinued_by_poe_id
           WHERE field_value LIKE '%{}' AND poe.ordertime <= as_of
           QUALIFY row_number() OVER (PARTITION BY "case", field_value ORDER BY poe.ordertime DESC, poe.poe_id DESC) = 1
               AND coalesce(stop.ordertime > as_of, true) AND poe.ordertime > as_of - INTERVAL 21 DAY"""
LAB = """SELECT "case" FROM days JOIN labevents USING (hadm_id)
         WHERE itemid = {} AND storetime <= as_of AND charttime > as_of - INTERVAL 72 HOUR AND valuenum IS NOT NULL
         GROUP BY ALL HAVING arg_max(valuenum, charttime) {}"""
RAW = {
    "urinary_catheter": TUBES.format("Foley"),
    "suction_drain": TUBES.format("Closed suction drain"),
    "chest_tube": TUBES.format("Chest tube"),
    "oxygen": ORDERS.format("Oxygen Therapy", 48),
    "pt_consult": ORDERS.format("Physical Therapy", 48),
    "restraints": ORDERS.format("Restraints", 24),
    "creatinine": LAB.format(50912, "> 2"),
    "platelets": LAB.format(51265, "< 50"),
}


@pytest.fixture(scope="module")
def mimic(shared_data, hospital, read):
    files = {name: shared_data / "mimic-iv-demo" / "hosp" / f"{name}.csv.gz" for name in FILES}
    workspace = hospital()
    import_files(workspace, list(files.values()), profile="mimic-iv")
    days = patient_days(workspace.facts(END_OF_TIME), date(2100, 1, 1), date(2210, 1, 1))
    found = read(workspace, days[["stay_id", "as_of"]])
    raw = duckdb.connect()
    raw.register("days", days.assign(hadm_id=days["stay_id"].astype(int), case=days.index))
    for name in FILES[3:]:
        raw.execute(f"CREATE TABLE {name} AS FROM read_csv(?, sample_size = -1)", [str(files[name])])
    raised = found[found["raised"]].groupby("barrier")["case"].agg(set)
    return raised, lambda sql: {case for (case,) in raw.execute(sql).fetchall()}


@pytest.mark.parametrize("barrier", RAW)
def test_a_barrier_is_raised_on_the_days_that_the_files_say(mimic, barrier):
    raised, days_in = mimic
    assert len(raised[barrier]) > 30
    assert raised[barrier] == days_in(RAW[barrier])


def test_a_running_iv_antibiotic_is_never_missed_and_an_oral_one_never_counts(mimic):
    raised, days_in = mimic
    given = """SELECT "case" FROM days JOIN prescriptions USING (hadm_id) WHERE route LIKE 'IV%' AND starttime <= as_of
               AND regexp_matches(drug, '{}', 'i') AND stoptime > as_of - INTERVAL {} HOUR"""
    running = days_in(given.format("^(vancomycin|cefepime|ceftriaxone|meropenem|piperacillin)", 0))
    possible = days_in(given.format("cef|cin|cillin|penem|cycline|azole|linezolid|aztreonam", 24))
    assert len(running) > 500
    assert running <= raised["iv_antibiotics"] <= possible


def test_fasting_is_raised_only_under_an_open_order(mimic):
    raised, days_in = mimic
    assert len(raised["diet"]) > 100
    assert raised["diet"] <= days_in(ORDERS.format("NPO/Diet for Procedure", 10_000))


def test_a_pressor_shows_while_the_icu_infuses_it_and_no_longer(shared_data, hospital, read):
    folder, workspace = shared_data / "mimic-iv-demo", hospital()
    files = [folder / "hosp" / f"{name}.csv.gz" for name in FILES[:3]]
    files += [folder / "icu" / f"{name}.csv.gz" for name in ("inputevents", "d_items")]
    import_files(workspace, files, profile="mimic-iv")
    days = patient_days(workspace.facts(END_OF_TIME), date(2100, 1, 1), date(2210, 1, 1))
    found = read(workspace, days[["stay_id", "as_of"]])
    raw = duckdb.connect()
    raw.register("days", days.assign(hadm_id=days["stay_id"].astype(int), case=days.index))
    running = raw.execute(
        """SELECT DISTINCT "case" FROM days JOIN read_csv(?) USING (hadm_id) JOIN read_csv(?) USING (itemid)
           WHERE regexp_matches(label, 'ephrine|Vasopressin|Dopamine|Dobutamine|Milrinone')
             AND starttime <= as_of AND as_of < endtime""",
        [str(file) for file in files[-2:]],
    ).fetchall()
    assert len(running) > 50
    assert set(found.query("raised and barrier == 'vasopressors'")["case"]) == {case for (case,) in running}
