"""What follows from all the stored rows together. It is worked out afresh at each import, and never
overwrites the source's words, so it depends on no order and is reversed when its cause goes."""

from __future__ import annotations

from hospflow_core.intake import visits
from hospflow_core.intake.store import VISIT_KEY, Store, same_key, timestamp
from hospflow_core.workspace.facts import literal, resolved_columns

OF_A_STAY = {"moves": "moved_at", "events": "occurred_at", "codes": None, "notes": "written_at"}
MERGED = "merged into another patient"
STAY_WITHDRAWN = "its stay was withdrawn"


def find_merges(patients: Store) -> None:
    """Fill the temporary table `merged` with each replaced `patient_id` and its last `survivor`."""
    linked = f"{patients.everywhere()} WHERE withdrawn IS NULL AND merged_into <> patient_id"
    links = dict(patients.scratch.rows(f"SELECT patient_id, merged_into FROM {linked}"))
    pairs = ["(NULL::VARCHAR, NULL::VARCHAR)"]
    pairs += [f"({literal(old)}, {literal(new)})" for old in links if (new := _survivor(old, links)) != old]
    patients.scratch.database.execute(f"""
        CREATE OR REPLACE TEMP TABLE merged AS
        FROM (VALUES {", ".join(pairs)}) links(patient_id, survivor) WHERE survivor NOTNULL""")


def _survivor(patient: str, links: dict[str, str]) -> str:
    chain = []
    while patient in links and patient not in chain:
        chain.append(patient)
        patient = links[patient]
    return min(chain[chain.index(patient) :]) if patient in chain else patient  # records that name each other


def resolve(stores: dict[str, Store], changed: set[str]) -> None:
    """`changed` names the tables that the import brought."""

    def due(name: str, *reads: str) -> bool:
        return bool(stores[name].parts and changed & {name, *reads})

    if due("patients"):
        _patients(stores["patients"])
    if due("waitlist", "patients"):
        stores["waitlist"].update({"resolved_patient_id": "survivor"}, "LEFT JOIN merged USING (patient_id)")
    if due("appointments", "patients"):
        _visits(stores["appointments"])
    if due("stays", "patients", *OF_A_STAY):
        _stays(stores)
    for name in OF_A_STAY:
        if due(name, "stays") and any(
            part.get("hidden") for part in stores["stays"].parts + stores[name].parts
        ):
            _chart(stores[name], stores["stays"])


def _chart(store: Store, stays: Store) -> None:
    """A stay's rows are withdrawn with it, and return with it."""
    states = f"(SELECT stay_id, withdrawn NOTNULL AS is_withdrawn FROM {stays.rows()})"
    going, returning = (
        store.holding(f"SEMI JOIN (FROM {states} WHERE {theirs}) USING (stay_id) WHERE {own}")
        for theirs, own in (("is_withdrawn", "excluded IS NULL"), ("NOT is_withdrawn", "excluded NOTNULL"))
    )
    excluded = (
        f"CASE WHEN is_withdrawn THEN '{STAY_WITHDRAWN}' WHEN is_withdrawn IS NULL THEN old.excluded END"
    )
    touched = [part for part in store.parts if part in going or part in returning]
    store.rewrite(touched, {"excluded": excluded}, f"LEFT JOIN {states} stay ON stay.stay_id = old.stay_id")


def _mark(store: Store, rows: str) -> None:
    """Give the stored rows these ones' `excluded` and resolved values, and clear those of every other."""
    columns = ["excluded", *(f"resolved_{name}" for name in resolved_columns(store.table))]
    marked = f"FROM {rows} WHERE {' OR '.join(f'{name} NOTNULL' for name in columns)}"
    store.scratch.create("marked", marked)
    join = f"LEFT JOIN marked new ON {same_key(store.table, store.table.stored)}"
    store.update({name: f"new.{name}" for name in columns}, join)


def _patients(store: Store) -> None:
    """The survivor's own row stands for the patient; until it comes, one of those that it replaced.

    A death, or a wish not to be called, on any of the records holds for all.
    """
    rows = f"""(
        SELECT patient_id, survivor AS resolved_patient_id,
               if(row_number() OVER (person ORDER BY survivor NULLS FIRST, patient_id) > 1, '{MERGED}', NULL)
                   AS excluded,
               max(deceased_at) OVER person AS resolved_deceased_at,
               arg_max(deceased_at_has_clock, deceased_at) OVER person AS resolved_deceased_at_has_clock,
               bool_or(do_not_contact) OVER person AS resolved_do_not_contact
        FROM {store.rows()} LEFT JOIN merged USING (patient_id)
        WHERE withdrawn IS NULL AND (survivor NOTNULL OR patient_id IN (SELECT survivor FROM merged))
        WINDOW person AS (PARTITION BY coalesce(survivor, patient_id)))"""
    _mark(store, rows)


def _visits(store: Store) -> None:
    live = f"(FROM {store.rows()} WHERE withdrawn IS NULL)"
    shared = f"SELECT appointment_id FROM {live} GROUP BY 1 HAVING count(*) > 1"
    rows = f"""(
        SELECT {", ".join(VISIT_KEY)}, survivor AS resolved_patient_id,
               nullif({visits.distinct_id("person")}, appointment_id) AS resolved_appointment_id,
               if(row_number() OVER (PARTITION BY appointment_id, person, starts_at
                                     ORDER BY source_as_of DESC, patient_id) > 1, '{MERGED}', NULL) AS excluded
        FROM (SELECT *, coalesce(survivor, patient_id) AS person FROM {live} LEFT JOIN merged USING (patient_id)
              WHERE survivor NOTNULL OR appointment_id IN ({shared})))"""
    _mark(store, rows)


def _stays(stores: dict[str, Store]) -> None:
    """Death ends a stay. A stay that would count a patient twice, or for ever, is excluded."""
    store, longest = stores["stays"], stores["stays"].scratch.settings.longest_open_stay_days
    store.scratch.database.execute(f"""
        CREATE OR REPLACE TEMP TABLE people_stays AS
        SELECT stay_id, survivor, coalesce(survivor, own.patient_id) AS person, admitted_at, disposition,
               discharged_at IS NULL AND deceased_at::DATE >= admitted_at::DATE AS died,
               if(died, greatest(deceased_at, admitted_at), discharged_at) AS ended_at,
               deceased_at_has_clock, ended_at::DATE > admitted_at::DATE AS overnight
        FROM {store.rows()} own LEFT JOIN merged USING (patient_id)
        LEFT JOIN (SELECT patient_id, deceased_at, deceased_at_has_clock FROM {stores["patients"].shown()}) who
               ON who.patient_id = coalesce(survivor, own.patient_id)
        WHERE withdrawn IS NULL;

        -- Each open stay beside any other of the patient's that may mean it is over.
        CREATE OR REPLACE TEMP TABLE overlapping AS
        SELECT own.stay_id, other.stay_id AS other_id, other.ended_at,
               own.admitted_at, other.admitted_at AS other_admitted_at
        FROM people_stays own JOIN people_stays other ON own.person = other.person AND own.stay_id <> other.stay_id
        WHERE own.ended_at IS NULL AND (other.ended_at IS NULL
            OR other.disposition = 'died' AND other.ended_at >= own.admitted_at
            OR other.overnight AND (other.ended_at >= own.admitted_at + INTERVAL 1 DAY
                                    OR other.admitted_at = own.admitted_at))""")
    rows = f"""(
        WITH charted AS ({_last_charted(stores)}),
             ended AS (
                SELECT overlapping.stay_id, min(CASE
                    WHEN other_admitted_at::DATE > admitted_at::DATE
                        THEN 'discharged_at is empty, though the patient was admitted again later'
                    ELSE 'discharged_at is empty, though another stay of the patient covers the same time' END) AS why
                FROM overlapping LEFT JOIN charted own USING (stay_id)
                LEFT JOIN charted other ON other.stay_id = other_id
                WHERE if(ended_at NOTNULL, coalesce(own.last <= ended_at + INTERVAL 1 DAY, true),
                         (greatest(own.last, admitted_at), admitted_at, overlapping.stay_id)
                         < (greatest(other.last, other_admitted_at), other_admitted_at, other_id))
                GROUP BY 1)
        SELECT stay_id, survivor AS resolved_patient_id, if(died, ended_at, NULL) AS resolved_discharged_at,
               if(died, deceased_at_has_clock, NULL) AS resolved_discharged_at_has_clock,
               if(died, 'died', NULL) AS resolved_disposition, CASE
                   WHEN why NOTNULL THEN why
                   WHEN ended_at IS NULL AND disposition = 'died'
                       THEN 'discharged_at is empty, though the patient died'
                   WHEN ended_at IS NULL AND admitted_at < max(admitted_at) OVER () - INTERVAL {longest} DAY
                       THEN 'discharged_at is still empty after {longest:,} days'
                   WHEN admitted_at::DATE < max(ended_at::DATE) OVER earlier
                        AND ended_at::DATE <= max(ended_at::DATE) OVER earlier
                       THEN 'admitted_at falls within an earlier stay of the same patient' END AS excluded
        FROM people_stays LEFT JOIN ended USING (stay_id)
        WINDOW earlier AS (PARTITION BY person
                           ORDER BY coalesce(died, false), admitted_at, overnight, ended_at DESC, stay_id
                           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))"""
    _mark(store, rows)


def _last_charted(stores: dict[str, Store]) -> str:
    """SQL for when each stay in doubt was last charted on, which shows whether the patient is still there."""
    selects = [f"SELECT NULL::VARCHAR AS stay_id, {timestamp(None)} AS charted"]
    if stores["stays"].scratch.count("overlapping"):
        selects += [
            f"""SELECT stay_id, {time} FROM {stores[name].everywhere()}
                WHERE withdrawn IS NULL AND stay_id IN (SELECT unnest([stay_id, other_id]) FROM overlapping)"""
            for name, time in OF_A_STAY.items()
            if time
        ]
    return f"SELECT stay_id, max(charted) AS last FROM ({' UNION ALL '.join(selects)}) GROUP BY 1"
