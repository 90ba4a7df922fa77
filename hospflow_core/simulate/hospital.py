"""Runs the made-up hospital and writes its exports."""

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.errors import HospFlowError
from hospflow_core.simulate import admissions, clinics
from hospflow_core.simulate.appointments import Desk
from hospflow_core.simulate.bed_office import Placed, place
from hospflow_core.simulate.chart import event_rows
from hospflow_core.simulate.clock import DAY, Clock
from hospflow_core.simulate.coding import abstract_rows, code_rows
from hospflow_core.simulate.draws import catalogue, pick
from hospflow_core.simulate.export import Export
from hospflow_core.simulate.notes import note_rows
from hospflow_core.simulate.people import attendings, calendar_age, make_people, patient_rows
from hospflow_core.simulate.plan import PLAN_FILE, Plan, Truth
from hospflow_core.simulate.recovery import Stays, barrier_effects
from hospflow_core.simulate.weather import make_weather, weather_rows

DEFAULT_PLAN = Plan()


def simulate(folder: Path, plan: Plan = DEFAULT_PLAN, at: datetime | None = None) -> Truth:
    """Writes `<table>.csv` into the folder, for every table of facts. The same plan gives the same bytes.

    The export is taken at 05:30 on the plan's last day, or `at` any moment up to 05:30 the day after.
    """
    clock = Clock(plan.today or date.today(), plan.days, at)
    if not clock.today * DAY <= clock.now <= clock.horizon:
        raise HospFlowError(f"The export must be on {clock.date(clock.today)}, or by 05:30 the day after.")
    export = Export(folder, clock)
    replace(plan, today=clock.date(clock.today).item()).save(folder / PLAN_FILE)
    # Separate streams, so that a switch for one part leaves the others as they were.
    town, wards, offices, charts = np.random.default_rng(plan.seed).spawn(4)
    people, placed, planned, stays = _write_wards(town, wards, plan, clock, export)
    export.write("events", event_rows(charts, clock, stays))
    export.write("codes", [code_rows(charts, clock, people, stays)])
    export.write("notes", [note_rows(charts, clock, people, stays, plan.notes)])
    visits = _write_clinics(offices, plan, clock, export, people, stays)
    stays = stays.take(stays["admitted_at"] <= clock.now)
    planned = planned[planned["booked_at"] <= clock.now]
    seen = people.index.isin(
        np.concatenate([one["patient"] for one in (stays, visits, placed.requests, planned)])
    )
    export.write("patients", [patient_rows(town, people)[seen | people["waiting"]]])
    return _truth(stays, visits, planned)


def simulate_stays(folder: Path, plan: Plan = DEFAULT_PLAN) -> None:
    """The same hospital's stays, moves, beds, requests, planned admissions and abstracts, and no more."""
    clock = Clock(plan.today or date.today(), plan.days)
    town, wards = np.random.default_rng(plan.seed).spawn(2)
    _write_wards(town, wards, plan, clock, Export(folder, clock))


def _deaths(rng: Generator, people: pd.DataFrame, stays: Stays) -> pd.Series:
    ending = stays.rows[stays.rows["disposition"].isin(["died", "hospice"])].set_index("patient")
    in_hospice = rng.uniform(2, 45, len(ending)) * DAY * (ending["disposition"] == "hospice")
    return (ending["discharged_at"] + in_hospice.round()).reindex(people.index)


def _write_wards(
    town: Generator, rng: Generator, plan: Plan, clock: Clock, export: Export
) -> tuple[pd.DataFrame, Placed, pd.DataFrame, Stays]:
    """Returns the people, their beds, the planned admissions, and the stays that begin by the next morning."""
    days = admissions.WARM_UP_DAYS + plan.days + admissions.DAYS_AHEAD
    people = make_people(town, clock, round(admissions.PEOPLE_PER_BED_DAY * plan.beds * days))
    placed = place(rng, plan, clock, admissions.admit(town, plan, clock, people), len(people))
    people["deceased_at"] = _deaths(town, people, placed.stays)
    export.write("beds", [placed.beds])
    export.write("bed_requests", [placed.requests.join(people["patient_id"], on="patient")])
    planned = admissions.planned_rows(rng, clock, placed.stays).join(people["patient_id"], on="patient")
    export.write("planned_admissions", [planned])
    stays = placed.stays.take(placed.stays["admitted_at"] <= clock.horizon)
    stays.rows["attending"] = attendings(rng, stays.about("service"), stays["admitted_at"], plan.beds)
    stays.rows["facility"] = pick(rng, catalogue("notes")["facility"], len(stays))
    export.write("stays", [_stay_rows(plan, clock, people, stays)])
    export.write("moves", [placed.moves])
    export.write("abstracts", abstract_rows(rng.spawn(1)[0], clock, people, stays, plan.abstracts))
    return people, placed, planned, stays


def _stay_rows(plan: Plan, clock: Clock, people: pd.DataFrame, stays: Stays) -> pd.DataFrame:
    rows = stays.rows.join(people[["patient_id", "sex", "birth_date", "listed_payer"]], on="patient")
    if plan.leak:
        rows["extra_billed_nights"] = rows["nights"]
        rows["extra_review_code"] = np.where(rows["readmitted"], "R", "N")
    return rows.assign(
        disposition=rows["disposition"].where(rows["discharged_at"] <= clock.now),
        patient_class="inpatient",
        age=calendar_age(clock, rows["birth_date"], rows["admitted_at"]),
        service=stays.about("service"),
        procedure=stays.about("name"),
        payer=rows["listed_payer"],
    )


def _write_clinics(
    rng: Generator, plan: Plan, clock: Clock, export: Export, people: pd.DataFrame, stays: Stays
) -> pd.DataFrame:
    """Returns the appointments, and notes each person's provider and whether they are on the wait list."""
    weather = make_weather(rng, clock)
    export.write("weather", [weather_rows(rng, clock, weather)])
    providers = clinics.make_providers(rng, plan.beds)
    panels = clinics.Panels(rng, people, providers)
    slots = clinics.make_slots(rng, clock, providers)
    waitlist = clinics.waitlist_rows(rng, clock, people, panels)
    visits = Desk(rng, plan, clock, people, stays, panels, weather["storm"].to_numpy()).appointments(slots)
    export.write("appointments", [visits])
    export.write("slots", [clinics.open_slots(clock, slots, visits, providers)])
    export.write("waitlist", [waitlist])
    people["primary_provider"] = providers["provider"].to_numpy()[panels.primary]
    people["waiting"] = people["patient_id"].isin(waitlist["patient_id"])
    return visits


def _truth(stays: Stays, visits: pd.DataFrame, planned: pd.DataFrame) -> Truth:
    findings = catalogue("findings")
    return Truth(
        appointments=visits[["appointment_id", "storm", "p_no_show", "p_late_cancel"]],
        stays=stays.rows[["stay_id", "p_readmit", "readmitted", "nights", *findings]].astype(
            {"stay_id": str}
        ),
        planned=planned[["planned_id", "patient_id"]],
        barriers=barrier_effects(stays),
        findings=pd.DataFrame([{"name": name, **entry} for name, entry in findings.items()]),
    )
