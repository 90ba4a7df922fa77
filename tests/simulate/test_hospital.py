"""The made-up hospital, judged from its files alone wherever that is possible."""

from dataclasses import replace
from datetime import date

import duckdb
import pandas as pd
import pytest

from hospflow_core.errors import HospFlowError
from hospflow_core.simulate import Pilot, Plan, simulate, simulate_stays
from hospflow_core.tables import MISSING_KINDS, TABLES, Type

TODAY = date(2026, 1, 13)
EXPORTED = "TIMESTAMP '2026-01-13 05:30'"
USUAL = Plan(days=365, today=TODAY)
SMALLEST = Plan(beds=10, days=60, today=TODAY)
WRITTEN = [
    name for name in TABLES if name not in ("code_groups", "planned_rules", "scores", "fhir_references")
]
MISSED = "(status = 'no_show')::INT"
LATE = "(status = 'cancelled' AND cancelled_at > starts_at - INTERVAL 24 HOUR)::INT"


class Hospital:
    def __init__(self, folder, plan):
        self.plan, self.truth, self.db = plan, simulate(folder, plan), duckdb.connect()
        for name in WRITTEN:
            rows = self.db.read_csv(str(folder / f"{name}.csv"), all_varchar=True, header=True)
            typed = [
                f'"{column.name}"::{column.type.sql} AS "{column.name}"'
                for column in TABLES[name].columns
                if column.name in rows.columns and not column.keeps_missing_kind
            ]
            rows.select(f"* REPLACE ({', '.join(typed)})").create(name)
        self.db.register("true_stays", self.truth.stays)
        self.db.register("true_visits", self.truth.appointments)
        self.db.execute(f"""CREATE VIEW due AS FROM appointments JOIN true_visits USING (appointment_id)
            WHERE starts_at < {EXPORTED} AND (status IN ('attended', 'no_show') OR {LATE} = 1)""")

    def row(self, sql):
        return self.db.execute(sql).fetchone()

    def one(self, sql):
        return self.row(sql)[0]

    def count(self, rows):
        return self.one(f"SELECT count(*) FROM {rows}")

    def ratio(self, value, rows, group):
        return self.one(
            f"SELECT avg({value}) FILTER ({group}) / avg({value}) FILTER (NOT ({group})) FROM {rows}"
        )


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return Hospital(tmp_path_factory.mktemp("usual"), USUAL)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    plan = replace(
        USUAL, beds=70, storm_effect=0, drift=True, bias=True, leak=True, abstracts=20_000, notes=500
    )
    return Hospital(tmp_path_factory.mktemp("planted"), plan)


@pytest.fixture(scope="module")
def smallest(tmp_path_factory):
    return Hospital(tmp_path_factory.mktemp("smallest"), SMALLEST)


@pytest.fixture(params=["usual", "smallest"])
def hospital(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("name", WRITTEN)
def test_a_table_keeps_to_its_declaration(hospital, name):
    table, present = TABLES[name], hospital.db.table(name).columns
    assert hospital.count(name) == hospital.count(f"(SELECT DISTINCT {', '.join(table.key)} FROM {name})") > 0
    for column in map(table.__getitem__, present):
        faults = [f'"{column.name}" IS NULL'] if column.required else ["false"]
        if column.choices:
            faults.append(f'"{column.name}" NOT IN {column.choices}')
        if column.bounds:
            faults.append(f'try_cast("{column.name}" AS DOUBLE) NOT BETWEEN %s AND %s' % column.bounds)
        if column.type is Type.TIME and column.name not in ("starts_at", "planned_for"):
            faults.append(f"{column.name} > {EXPORTED}")
        for owner, key in (("stays", "stay_id"), ("patients", "patient_id")):
            if column.name == key:
                faults.append(f"{key} NOT IN (SELECT {key} FROM {owner})")
        assert hospital.count(f"{name} WHERE {' OR '.join(faults)}") == 0, column.name


IMPOSSIBLE = {
    "a disposition without a discharge": "stays WHERE (discharged_at IS NULL) <> (disposition IS NULL)",
    "a discharge before admission": "stays WHERE discharged_at <= admitted_at",
    "overlapping stays": """stays a JOIN stays b USING (patient_id) WHERE a.stay_id < b.stay_id
        AND b.admitted_at < coalesce(a.discharged_at, 'infinity')""",
    "admission after death": "stays JOIN patients USING (patient_id) WHERE admitted_at > deceased_at",
    "charting outside the stay": """events JOIN stays USING (stay_id) WHERE occurred_at < admitted_at
        OR greatest(occurred_at, ended_at) > discharged_at OR ended_at < occurred_at""",
    "a note before admission": "notes JOIN stays USING (stay_id) WHERE written_at < admitted_at",
    "an unfilled blank": "notes WHERE text LIKE '%{%'",
    "codes before discharge": """codes JOIN stays USING (stay_id)
        WHERE recorded_at < coalesce(discharged_at, 'infinity')""",
    "moves that disagree with the stay": """stays LEFT JOIN (SELECT stay_id, min(moved_at) AS came,
        arg_max(unit, moved_at) AS last_unit FROM moves GROUP BY 1) USING (stay_id)
        WHERE (came, last_unit) IS DISTINCT FROM (admitted_at, unit)""",
    "a shared bed": """(SELECT *, lead(moved_at) OVER (PARTITION BY bed ORDER BY moved_at) AS next_in,
        coalesce(lead(moved_at) OVER (PARTITION BY stay_id ORDER BY moved_at), discharged_at, 'infinity') AS out
        FROM moves JOIN (SELECT stay_id, discharged_at FROM stays) USING (stay_id)) WHERE next_in < out""",
    "a request that ends before it is made, or twice": """bed_requests
        WHERE least(placed_at, cancelled_at) <= requested_at OR placed_at NOT NULL AND cancelled_at NOT NULL""",
    "a placing that is no move": """bed_requests r ANTI JOIN moves m ON m.stay_id = r.stay_id AND moved_at = placed_at
        WHERE placed_at NOT NULL""",
    "a stay for someone still waiting": """bed_requests
        WHERE placed_at IS NULL AND (stay_id IS NULL) = (source = 'step_down')""",
    "a request for a level that its unit lacks": """bed_requests r JOIN beds b ON unit = target_unit
        WHERE r.level_of_care <> b.level_of_care""",
    "two discharge orders at once": """events a JOIN events b USING (stay_id, name) WHERE name = 'discharge order'
        AND a.occurred_at < b.occurred_at AND b.occurred_at < coalesce(a.ended_at, 'infinity')""",
    "a double booking": """appointments a JOIN appointments b USING (provider, starts_at)
        WHERE a.appointment_id < b.appointment_id AND b.booked_at < coalesce(a.cancelled_at, 'infinity')""",
    "an open slot that is held": "slots JOIN appointments USING (provider, starts_at) WHERE status = 'booked'",
    "a visit's times out of order": """appointments
        WHERE booked_at >= starts_at OR cancelled_at NOT BETWEEN booked_at AND starts_at""",
    "a status that does not fit its times": f"""appointments
        WHERE (status LIKE '%cancelled') <> (cancelled_at IS NOT NULL)
        OR (cancelled_at IS NULL AND (status = 'booked') <> (starts_at > {EXPORTED}))""",
    "a visit from a hospital bed": """appointments JOIN stays USING (patient_id)
        WHERE status = 'attended' AND starts_at > admitted_at AND starts_at < discharged_at""",
}


@pytest.mark.parametrize("what", IMPOSSIBLE)
def test_nothing_impossible_happens(hospital, what):
    assert hospital.count(IMPOSSIBLE[what]) == 0


def test_the_same_plan_gives_the_same_bytes_and_another_seed_does_not(tmp_path):
    def files(name, seed):
        simulate(tmp_path / name, replace(SMALLEST, seed=seed))
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert files("first", 1) == files("again", 1) != files("other", 2)


def test_wards_are_nearly_full_and_a_fifth_leave_each_day(usual):
    midnights = """(SELECT day, count(*) AS census, count_if(discharged_at::DATE = day) AS leaving
        FROM range(DATE '2025-01-14', DATE '2026-01-13', INTERVAL 1 DAY) t(day)
        JOIN stays ON admitted_at <= day AND coalesce(discharged_at, 'infinity') > day GROUP BY day)"""
    assert 0.86 < usual.one(f"SELECT avg(census) FROM {midnights}") / USUAL.beds < 0.94
    assert 0.17 < usual.one(f"SELECT sum(leaving) / sum(census) FROM {midnights}") < 0.23
    assert usual.ratio("leaving", midnights, "isodow(day) > 5") < 0.92
    assert usual.ratio("census", midnights, "month(day) IN (12, 1, 2)") > 1
    assert usual.count("stays WHERE discharged_at > admitted_at + INTERVAL 21 DAY") > 20


def test_readmissions_follow_their_true_risk_and_the_findings(usual):
    returns = """(SELECT *, coalesce(lead(admitted_at) OVER (PARTITION BY patient_id ORDER BY admitted_at)
        <= discharged_at + INTERVAL 30 DAY, false)::INT AS back FROM stays JOIN true_stays USING (stay_id)
        QUALIFY discharged_at < DATE '2025-12-10' AND disposition NOT IN ('died', 'hospice'))"""
    seen, true = usual.row(f"SELECT avg(back), avg(p_readmit) FROM {returns}")
    assert 0.12 < seen < 0.16
    assert seen == pytest.approx(true, abs=0.015)
    assert usual.ratio("back", returns, "nonadherence") > 1.6
    assert 0.75 < usual.ratio("back", returns, "heartburn") < 1.25


def test_notes_affirm_only_the_patients_own_findings(usual):
    own = "SELECT avg(alcohol::INT) FROM notes JOIN true_stays USING (stay_id) WHERE text LIKE '%{} heavy alcohol%'"
    assert [usual.one(own.format(words)) for words in ("Reports", "Denies", "Mother had")] == [1, 0, 0]


def test_two_in_five_summaries_are_late(usual):
    summaries = "notes JOIN stays USING (stay_id) WHERE note_type = 'Discharge summary'"
    assert 0.37 < usual.one(f"SELECT avg((written_at > discharged_at)::INT) FROM {summaries}") < 0.45


def test_the_local_order_holds_patients_back(usual):
    ordered = "stay_id IN (SELECT stay_id FROM events WHERE name = 'Blue Folder review')"
    assert usual.ratio("nights", "true_stays", ordered) > 1.2
    assert usual.truth.barriers.set_index("name").loc["Blue Folder review", "days_added"] > 1


def test_visits_are_missed_at_their_true_rates(usual):
    for outcome, risk in ((MISSED, "p_no_show"), (LATE, "p_late_cancel")):
        seen, true = usual.row(f"SELECT avg({outcome}), avg({risk}) FROM due")
        assert 0.055 < seen < 0.085
        assert seen == pytest.approx(true, abs=0.005)


def test_the_coming_weeks_hold_work_for_every_page(usual):
    assert usual.count(f"planned_admissions WHERE planned_for > {EXPORTED} + INTERVAL 14 DAY") > 10
    assert usual.count(f"weather WHERE date > {EXPORTED} AND snow_cm > 10") == 1
    gaps = "slots JOIN appointments USING (provider, starts_at)"
    assert usual.count(f"{gaps} WHERE cancelled_at > {EXPORTED} - INTERVAL 1 DAY") > 2
    assert usual.count("appointments WHERE visit_type = 'Hospital follow-up' AND status = 'booked'") > 50
    for kind in MISSING_KINDS:
        assert usual.count(f"patients WHERE distance_km = '{kind.replace('_', ' ')}'") > 0


@pytest.mark.parametrize(
    ("group", "in_usual", "in_planted"),
    [
        ("storm", (1.3, 2.5), (0.75, 1.25)),
        ("patient_id IN (SELECT patient_id FROM patients WHERE race = 'Black')", (0.8, 1.2), (1.5, 3)),
        ("clinic LIKE 'Riverside Family%' AND starts_at > DATE '2025-10-01'", (0.6, 1.4), (1.6, 4)),
    ],
)
def test_an_effect_is_there_only_when_planted(usual, planted, group, in_usual, in_planted):
    for hospital, (low, high) in ((usual, in_usual), (planted, in_planted)):
        assert low < hospital.ratio(MISSED, "due", group) < high


def test_a_leak_gives_the_outcome_away(planted):
    assert planted.count("due WHERE (extra_arrival_code = 'A') <> (status = 'attended')") == 0
    nights = "date_diff('day', admitted_at, discharged_at)"
    assert planted.count(f"stays WHERE extra_billed_nights::INT <> {nights}") == 0


def test_every_drg_is_treated_by_more_than_one_service(usual):
    assert usual.count("(SELECT drg FROM abstracts GROUP BY drg HAVING count(DISTINCT service) = 1)") == 0


def test_abstracts_match_the_stays_and_counts_are_as_asked(usual, planted):
    matching = """abstracts JOIN stays ON abstract_id = stay_id
        WHERE nights = date_diff('day', admitted_at, discharged_at)"""
    coded = usual.count("stays WHERE discharged_at < DATE '2026-01-09'")
    assert (
        usual.count(f"{matching} AND discharged_on = discharged_at::DATE")
        == usual.count("abstracts")
        == coded
    )
    assert (planted.count("abstracts"), planted.count("notes")) == (20_000, 500)


def test_discharges_are_ordered_on_rounds_and_happen_in_the_afternoon(usual):
    assert 0.12 < usual.one("SELECT avg((hour(discharged_at) < 12)::INT) FROM stays") < 0.25
    orders = "events JOIN stays USING (stay_id) WHERE name = 'discharge order'"
    hours = "epoch(discharged_at - occurred_at) / 3600"
    assert 10 <= usual.one(f"SELECT median(hour(occurred_at)) FROM {orders}") <= 12
    assert 2 < usual.one(f"SELECT median({hours}) FROM {orders} AND ended_at = discharged_at") < 4
    assert 0.02 < usual.one(f"SELECT avg((ended_at < discharged_at)::INT) FROM {orders}") < 0.08
    assert usual.ratio(hours, f"{orders} AND ended_at = discharged_at", "disposition = 'facility'") > 1.15


def test_waits_grow_when_the_hospital_is_full(usual):
    waits = """(SELECT epoch(placed_at - requested_at) AS wait, (SELECT count(*) FROM stays
            WHERE admitted_at <= requested_at AND coalesce(discharged_at, 'infinity') > requested_at) AS census
        FROM bed_requests WHERE source = 'emergency' AND placed_at NOT NULL)"""
    assert usual.ratio("wait", waits, "census > 110") > 1.4
    assert (
        0.03
        < usual.one("SELECT avg((cancelled_at NOT NULL)::INT) FROM bed_requests WHERE source = 'emergency'")
        < 0.07
    )
    assert usual.row("SELECT count(DISTINCT campus), count(DISTINCT level_of_care) FROM beds") == (2, 3)


def test_a_busy_morning_has_boarders_blocked_beds_and_patients_who_are_ready(tmp_path):
    busy = Hospital(tmp_path, replace(USUAL, days=60, notes=10, busy=True))
    assert (
        busy.count("bed_requests WHERE source = 'emergency' AND coalesce(placed_at, cancelled_at) IS NULL")
        >= 8
    )
    now = f"(SELECT arg_max(blocked_beds, from_date) AS beds FROM beds WHERE from_date < {EXPORTED} GROUP BY unit)"
    assert 2 <= busy.one(f"SELECT sum(beds) FROM {now}") <= 10
    plans = """(SELECT name, arg_max(value, occurred_at) AS said FROM events JOIN stays USING (stay_id)
        WHERE kind = 'plan' AND discharged_at IS NULL GROUP BY stay_id, name)"""
    assert busy.count(f"{plans} WHERE name = 'medically ready' AND said = 'yes'") >= 5
    assert busy.count(
        f"{plans} WHERE name = 'authorisation expires' AND said IN ('2026-01-13', '2026-01-14')"
    )


def test_plans_are_charted_for_most_placements_and_are_sometimes_wrong(usual):
    placed = """(SELECT disposition, bool_or(name = 'placement step') AS has_steps,
            arg_min(value, occurred_at) FILTER (name = 'discharge destination') AS first_guess
        FROM stays JOIN events USING (stay_id) WHERE disposition = 'facility' GROUP BY stay_id, disposition)"""
    assert 0.8 < usual.one(f"SELECT avg(has_steps::INT) FROM {placed}") < 0.95
    assert 0.1 < usual.one(f"SELECT avg((first_guess LIKE 'home%')::INT) FROM {placed}") < 0.45


def test_who_went_to_a_facility_before_is_likely_to_again(usual):
    returns = """(SELECT *, lag(disposition) OVER (PARTITION BY patient_id ORDER BY admitted_at) AS last FROM stays)
        WHERE disposition NOT NULL"""
    assert usual.ratio("(disposition = 'facility')::INT", returns, "last = 'facility'") > 2.5
    assert usual.ratio("(disposition = 'facility')::INT", returns, "age >= 80") > 1.5


def test_a_pilot_shortens_stays_on_its_units_from_its_day(tmp_path):
    pilot = Pilot(("3 West Medicine", "3 East Medicine"), date(2025, 6, 1), days_saved=0.6)
    stays = []
    for plan in (USUAL, replace(USUAL, pilot=pilot)):
        simulate_stays(tmp_path, plan)
        rows = pd.read_csv(tmp_path / "stays.csv", parse_dates=["admitted_at", "discharged_at"]).dropna()
        stays.append(rows.set_index(["patient_id", rows.groupby("patient_id").cumcount()]))
    usual, piloted = stays
    saved = (usual["discharged_at"] - piloted["discharged_at"]).dropna().dt.total_seconds() / 86_400
    gains = piloted["unit"].isin(pilot.units) & (piloted["discharged_at"] >= "2025-06-01")
    assert saved[gains.reindex(saved.index)].mean() == pytest.approx(0.6 + 1 / 24, abs=0.1)
    assert not saved[~gains.reindex(saved.index)].any()
    with pytest.raises(HospFlowError, match=r"no unit 9 North\. It has .*3 West Medicine"):
        simulate_stays(tmp_path, replace(USUAL, pilot=replace(pilot, units=("9 North",))))
