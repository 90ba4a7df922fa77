"""Who books each slot, and whether they come."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clinics import ANNUAL, NEW, RETURN, SAME_DAY, Panels, with_providers
from hospflow_core.simulate.clock import DAY, HOUR, Clock, day_of, midnight
from hospflow_core.simulate.draws import happens, labels, pick
from hospflow_core.simulate.people import YEAR, age_at, calendar_age
from hospflow_core.simulate.plan import Plan
from hospflow_core.simulate.recovery import Stays

AFTER_DISCHARGE = "Hospital follow-up"
MEDIAN_LEAD_DAYS = {NEW: 24, RETURN: 18, ANNUAL: 35, SAME_DAY: 0.5}
BIASED_RACE = "Black"


@dataclass(frozen=True)
class Desk:
    rng: Generator
    plan: Plan
    clock: Clock
    people: pd.DataFrame
    stays: Stays
    panels: Panels
    storms: np.ndarray  # by day

    def appointments(self, slots: pd.DataFrame) -> pd.DataFrame:
        """Every booking, with the status that it has at the export."""
        follow_ups = self._follow_ups(slots)
        taken = happens(self.rng, 0.9, len(slots)) & ~slots["slot"].isin(follow_ups["slot"])
        first = self._outcomes(pd.concat([follow_ups, self._bookings(slots[taken])], ignore_index=True))
        visits = pd.concat([first, self._outcomes(self._refills(slots, first))], ignore_index=True)
        visits = visits[~visits.assign(day=day_of(visits["starts_at"])).duplicated(["patient", "day"])]
        visits = visits[visits["booked_at"] <= self.clock.now]
        visits = visits.sort_values("booked_at", kind="stable", ignore_index=True)
        if self.plan.leak:
            visits["extra_arrival_code"] = np.where(visits["status"] == "attended", "A", "X")
        undecided = visits["cancelled_at"].fillna(visits["starts_at"]) > self.clock.now
        patients = self.people[["patient_id", "sex", "listed_payer"]].rename(
            columns={"listed_payer": "payer"}
        )
        return visits.join(patients, on="patient").assign(
            appointment_id=labels("A{:08}", visits.index + 1),
            age=calendar_age(
                self.clock, self.people["birth_date"].iloc[visits["patient"]], visits["starts_at"]
            ),
            status=visits["status"].mask(undecided, "booked"),
            provider_years=(
                visits["provider_years"] - (self.clock.morning - visits["starts_at"]) // YEAR
            ).clip(0),
        )

    def _bookings(self, slots: pd.DataFrame) -> pd.DataFrame:
        starts = slots["starts_at"].to_numpy()
        lead = self.rng.lognormal(np.log(slots["visit_type"].map(MEDIAN_LEAD_DAYS).to_numpy(float)), 0.85)
        booked = self.clock.office_hours(self.rng, day_of(starts) - lead.clip(0, 180).astype(int))
        that_morning = midnight(starts) + self.rng.integers(7 * HOUR, 8 * HOUR - 10, len(starts))
        return slots.assign(
            patient=self.panels.patients_for(self.rng, slots["who"].to_numpy()),
            booked_at=np.where(booked < starts - 20, booked, that_morning),
        )

    def _follow_ups(self, slots: pd.DataFrame) -> pd.DataFrame:
        """Booked from the ward, with the patient's own provider, for one to three weeks after discharge."""
        goes_home = np.isin(self.stays["disposition"], ["home", "home_care", "facility"])
        stays = self.stays.take(happens(self.rng, 0.72 * goes_home))
        discharged, count = stays["discharged_at"], len(stays)
        ahead = self.rng.uniform(HOUR, 3 * DAY, count)
        wanted = pd.DataFrame(
            {
                "patient": stays["patient"],
                "who": self.panels.primary[stays["patient"]],
                "booked_at": np.maximum(discharged - ahead, stays["admitted_at"] + HOUR).round(),
                "from": midnight(discharged) + self.rng.integers(5, 15, count) * DAY,
            }
        )
        returns = slots[slots["visit_type"] == RETURN]
        found = []
        for who, asks in wanted.groupby("who"):
            own = returns[returns["who"] == who]
            at = own["starts_at"].searchsorted(asks["from"]) + self.rng.integers(30, size=len(asks))
            asks = asks[at < len(own)]
            booked = {name: asks[name].to_numpy() for name in ("patient", "booked_at")}
            found.append(own.iloc[at[at < len(own)]].assign(**booked))
        return pd.concat(found).drop_duplicates("slot").assign(visit_type=AFTER_DISCHARGE)

    def _refills(self, slots: pd.DataFrame, visits: pd.DataFrame) -> pd.DataFrame:
        """Most slots that are given up in good time go to somebody else."""
        freed = visits[(visits["status"] == "cancelled") & happens(self.rng, 0.7, len(visits))]
        given_up, starts = freed["cancelled_at"].to_numpy(), freed["starts_at"].to_numpy()
        day = day_of(given_up + (starts - given_up) * self.rng.uniform(0.2, 1, len(freed)))
        booked = self.clock.office_hours(self.rng, day)
        refills = self._bookings(slots.iloc[freed["slot"]]).assign(booked_at=booked)
        return refills[(given_up < booked) & (booked < starts - HOUR)]

    def _outcomes(self, bookings: pd.DataFrame) -> pd.DataFrame:
        rng, count = self.rng, len(bookings)
        visits = with_providers(bookings, self.panels.providers)
        starts, booked = visits["starts_at"].to_numpy(), visits["booked_at"].to_numpy()
        remote = pick(rng, {"In person": 80, "Video": 14, "Phone": 6}, count)
        visits["mode"] = np.where(visits["visit_type"].isin([NEW, ANNUAL]), "In person", remote)
        visits["age"] = age_at(self.people, visits["patient"].to_numpy(), starts)
        visits["storm"] = np.isin(day_of(starts), np.flatnonzero(self.storms))
        visits["p_no_show"], visits["p_late_cancel"] = self._risks(visits)

        luck, lead = rng.random(count), starts - booked
        in_good_time = booked + (lead - DAY) * rng.beta(1.6, 1, count)
        late = starts - np.minimum(lead, DAY - 1) * rng.uniform(0.02, 0.98, count)
        unable_from = self._unable_from(visits)
        fates = [  # the first that applies: to which visits, their status, and when they were cancelled
            (happens(rng, 0.03 * (lead > 3 * DAY)), "clinic_cancelled", in_good_time),
            (happens(rng, 0.11 * (lead > 3 * DAY)), "cancelled", in_good_time),
            (~np.isnan(unable_from), "clinic_cancelled", np.maximum(unable_from, starts - 16 * HOUR)),
            (luck < visits["p_no_show"], "no_show", np.nan),
            (luck > 1 - visits["p_late_cancel"], "cancelled", late),
        ]
        applies, statuses, moments = zip(*fates, strict=True)
        visits["status"] = np.select(applies, statuses, "attended")
        visits["cancelled_at"] = np.maximum(np.floor(np.select(applies, moments, np.nan)), booked + 1)
        return visits[~(self.people["deceased_at"].to_numpy()[visits["patient"]] <= booked)]

    def _unable_from(self, visits: pd.DataFrame) -> np.ndarray:
        """Since when each patient has been dead or in a hospital bed, at the time of the visit."""
        asked = visits[["patient", "starts_at"]].reset_index(drop=True).sort_values("starts_at")
        stays = self.stays.rows[["patient", "admitted_at", "discharged_at"]]
        last = pd.merge_asof(asked, stays, left_on="starts_at", right_on="admitted_at", by="patient")
        in_bed = last["admitted_at"].where(last["discharged_at"] > last["starts_at"]).set_axis(asked.index)
        died = self.people["deceased_at"].to_numpy()[visits["patient"]]
        return np.where(died < visits["starts_at"], died, in_bed.sort_index())

    def _risks(self, visits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        patient, starts = visits["patient"].to_numpy(), visits["starts_at"].to_numpy()
        traits = ["forgetful", "busy", "frailty", "deprivation_index", "distance_km", "payer", "race"]
        person = self.people[traits].iloc[patient].set_axis(visits.index)
        lead = np.log1p((starts - visits["booked_at"]) / DAY) - np.log(15)
        hour, weekday = starts % DAY / HOUR, self.clock.weekday(day_of(starts))
        travels = visits["mode"] == "In person"
        journey = (np.log1p(person["distance_km"]) - 2.4) * travels
        storm = self.plan.storm_effect * visits["storm"] * travels
        no_show = (
            -3.05
            + 0.85 * person["forgetful"]
            + 0.42 * lead
            - 0.016 * (visits["age"] - 62)
            + 0.011 * (person["deprivation_index"] - 48)
            + 0.5 * person["payer"].isin(["Medicaid", "Self-pay"])
            + 0.35 * (visits["visit_type"] == NEW)
            - 0.3 * self.panels.is_own(patient, visits["who"].to_numpy())
            + 0.4 * (hour < 9)
            + 0.22 * (weekday == 0)
            + 0.25 * travels
            + 0.12 * journey
            + 0.8 * storm
            + visits["clinic_effect"]
            + self.plan.bias * 0.9 * (person["race"] == BIASED_RACE)
            + self.plan.drift
            * (starts / self.clock.morning)
            * np.where(visits["clinic_number"] == 0, 1.5, 0.4)
        )
        late_cancel = (
            -3.35
            + 0.65 * person["busy"]
            + 0.2 * lead
            + 0.2 * person["frailty"]
            + 0.45 * (hour >= 15)
            + 0.4 * (weekday == 4)
            + 0.35 * travels
            + 0.3 * journey
            + 1.2 * storm
        )
        odds = np.exp([no_show, late_cancel])
        return tuple(odds / (1 + odds.sum(axis=0)))
