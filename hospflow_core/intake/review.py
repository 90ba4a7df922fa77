"""What the tables look like after an import, for the analyst to hold against what is known."""

from __future__ import annotations

from datetime import datetime

from hospflow_core.intake.report import Report
from hospflow_core.intake.resolution import OF_A_STAY
from hospflow_core.intake.store import Store, main_time
from hospflow_core.intake.validation import Validated
from hospflow_core.workspace import freshness

CENSUS_DAYS = 90
UNLOCKS = {
    "stays": "the Huddle, Beds and Readmission pages",
    "appointments": "the Scheduler page",
    "events": "barriers and their evidence on the Huddle page",
    "moves": "each patient's unit, day by day, on the Huddle and Beds pages",
    "beds": "staffed beds and shortfalls on the Beds page",
    "planned_admissions": "booked arrivals on the Beds page",
    "abstracts": "observed against expected stays on the Month page",
    "notes": "highlighted notes on the Readmission page",
    "codes": "comorbidities on the Readmission page",
    "patients": "names and phone numbers on every list",
    "slots": "slot suggestions on the Scheduler page",
    "waitlist": "offers for cancelled slots on the Scheduler page",
    "weather": "storm warnings on the Scheduler page",
}


def review(report: Report, files: list[Validated], before: dict[str, str], stores: dict[str, Store]) -> None:
    """Add ranges, the census and notices. `before` holds SQL for the tables that already had rows."""
    for name, summary in report.tables.items():
        store = stores[name]
        if time := main_time(store.table):
            [(summary.first, summary.last)] = store.scratch.rows(
                f"SELECT min({time})::DATE::VARCHAR, max({time})::DATE::VARCHAR FROM {store.shown()}"
            )
    report.unlocks = {name: gain for name, gain in UNLOCKS.items() if not stores[name].count}
    report.notices += _unjoined(files, stores)
    if report.exported:
        exported = datetime.fromisoformat(report.exported)
        if "stays" in report.tables:
            report.census = _census(stores["stays"], exported)
            report.notices += _overlapping(stores["stays"]) + _admitted_after_death(stores)
        if "appointments" in report.tables:
            report.notices += _still_booked(stores["appointments"], exported)
            report.notices += _none_ahead(stores["appointments"])
    if report.tables.keys() & {"stays", "moves", "beds"}:
        report.notices += _units(before, stores)
    for table, reached in freshness.late_feeds(stores["stays"].change.manifest, datetime.min).items():
        report.notices.append(
            f"The {table} files are behind the others: they stop at {reached:%Y-%m-%d %H:%M}."
        )


def _unjoined(files: list[Validated], stores: dict[str, Store]) -> list[str]:
    """Rows of an unknown stay, and any table that mostly fails to find its stays or its patients."""
    notices = []
    for name, store in stores.items():
        if name == "fhir_references":  # says nothing that the other tables do not
            continue
        key, home = ("stay_id", "stays") if name in OF_A_STAY else ("patient_id", "patients")
        brought = [file for file in files if file.table is store.table and key in file.columns]
        if not (brought or store.count) or not (home == "stays" or stores[home].count):
            continue
        if brought and name != home:
            rows = f"({' UNION ALL '.join(f'SELECT {key} FROM {file.kept}' for file in brought)})"
        elif key in store.table.stored and name != home and any(file.table.name == home for file in files):
            rows = f"(SELECT {key} FROM {store.shown()} USING SAMPLE 10000 ROWS (reservoir, 1))"
        else:
            continue
        unknown = f"{rows} ANTI JOIN {stores[home].rows()} USING ({key})"
        if home == "patients":  # a survivor may have no row of its own
            unknown += f" ANTI JOIN {stores[home].shown()} USING ({key})"
        [(total, lost)] = store.scratch.rows(
            f"SELECT (SELECT count({key}) FROM {rows}), (SELECT count({key}) FROM {unknown})"
        )
        if lost and brought and home == "stays":
            notices.append(
                f"Rows of {name} that belong to no known stay: {lost:,}. They are kept, and count once it arrives."
            )
        if lost > total / 2 and stores[home].count:
            notices.append(
                f"Most rows of {name} ({lost / total:.0%}) have a {key} that is not in {home}. "
                "Check that both files use the same kind of id."
            )
    return notices


def _admitted_after_death(stores: dict[str, Store]) -> list[str]:
    count = stores["stays"].scratch.count(f"""{stores["stays"].shown()}
                                           JOIN {stores["patients"].shown()} USING (patient_id)
                                           WHERE discharged_at IS NULL AND deceased_at NOTNULL""")
    notice = f"Patients in a bed whose death is dated before their admission: {count:,}. Check their records."
    return [notice] if count else []


def _census(stays: Store, exported: datetime) -> dict[str, int]:
    last = f"DATE '{exported.date()}'"
    return dict(
        stays.scratch.rows(f"""
            SELECT day::DATE::VARCHAR, count(DISTINCT patient_id)
            FROM generate_series({last} - {CENSUS_DAYS - 1}, {last}, INTERVAL 1 DAY) days(day)
            LEFT JOIN (SELECT patient_id, admitted_at, coalesce(discharged_at::DATE, {last})::TIMESTAMP AS left_on
                       FROM {stays.shown()} WHERE left_on >= {last} - {CENSUS_DAYS})
                   ON admitted_at < day AND day <= left_on
            GROUP BY 1 ORDER BY 1""")
    )


def _overlapping(stays: Store) -> list[str]:
    count = stays.scratch.count(f"""(
        FROM {stays.shown()} QUALIFY admitted_at::DATE < max(discharged_at::DATE) OVER (
            PARTITION BY patient_id ORDER BY admitted_at, discharged_at, stay_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))""")
    notice = (
        f"Stays that begin before the patient's last one ends: {count:,}. Both are kept, and fill one bed."
    )
    return [notice] if count else []


def _still_booked(appointments: Store, exported: datetime) -> list[str]:
    count = appointments.scratch.count(
        f"{appointments.shown()} WHERE status = 'booked' AND starts_at < DATE '{exported.date()}' - 1"
    )
    notice = f"Past visits that are still booked: {count:,}. They count as neither attended nor missed."
    return [notice] if count else []


def _none_ahead(appointments: Store) -> list[str]:
    if appointments.scratch.count(f"{appointments.shown()} WHERE status = 'booked'"):
        return []
    return ["No visit is still booked, so the scheduler has nobody to call. Export the coming visits too."]


def _units(before: dict[str, str], stores: dict[str, Store]) -> list[str]:
    def units(relations: list[str]) -> set[str]:
        sql = " UNION ".join(f"SELECT DISTINCT unit FROM {rows} WHERE unit IS NOT NULL" for rows in relations)
        return {unit for (unit,) in stores["stays"].scratch.rows(sql)} if relations else set()

    used = units([stores[name].shown() for name in ("stays", "moves") if stores[name].count])
    earlier = units([before[name] for name in ("stays", "moves") if name in before])
    staffed = units([stores["beds"].shown()] if stores["beds"].count else [])
    found = {
        "New units, to check for a changed spelling": earlier and used - earlier,
        "Units with patients and no staffed beds": staffed and used - staffed,
        "Units with staffed beds and no patient yet": used and staffed - used,
    }
    return [f"{what}: {', '.join(sorted(names)[:20])}" for what, names in found.items() if names]
