"""The cases that the month counts: discharges, requests for a bed, and visits."""

import pandas as pd

from hospflow_core.learning.task import Run
from hospflow_core.month.published import NO_CAMPUS, NO_CLINIC, NO_SERVICE
from hospflow_core.readmission.labels import WINDOW_DAYS, index_stays
from hospflow_core.scheduling.outcomes import ATTENDED, outcome
from hospflow_core.workspace.facts import Facts, age_on
from hospflow_core.workspace.stays import NO_UNIT

AGE_BANDS, LEAD_BANDS = [1, 18, 45, 65, 75, 85], [1, 3, 8, 15, 31, 61]  # years, and days booked ahead
_LOUNGE = r"(?i)lounge|(discharge|departure)[ _-]*(suite|holding|waiting|hub|cent(er|re))"
_CODING = "coalesce(drg, diagnosis_group) AS coded_as, severity, mortality_risk"


def discharges(facts: Facts, orders: pd.DataFrame) -> pd.DataFrame:
    """Each stay that has ended, under the unit that it left from. What cannot be known of it is null.

    A discharge lounge is only passed through, so the stay goes to the unit before it.
    An abstract belongs to the stay whose id it bears, provided that it agrees on when that was and how long.
    """
    return facts.query(
        f"""WITH ended AS (
                SELECT *, discharged_at::DATE AS day, discharged_at::DATE - admitted_at::DATE AS nights,
                       disposition IS DISTINCT FROM 'died' AS alive, alive AND discharged_at_has_clock AS timed,
                       coalesce(admitted_at::DATE - lag(discharged_at::DATE) OVER (
                           PARTITION BY patient_id ORDER BY admitted_at, stay_id
                       ) <= {WINDOW_DAYS}, false) AS came_back
                FROM stays QUALIFY discharged_at IS NOT NULL),
            last_moves AS (
                SELECT stay_id, arg_max(unit, moved_at) AS unit FROM moves
                WHERE NOT regexp_matches(unit, $lounge) GROUP BY stay_id)
            SELECT day, date_trunc('month', day) AS month, coalesce(last_moves.unit, ended.unit, $no_unit) AS unit,
                   coalesce(ended.service, $no_service) AS service, ended.nights, procedure, ended.admission_type,
                   patient_class, {_band(age_on("admitted_at"), AGE_BANDS)} AS age_band, disposition, came_back,
                   {_CODING}, if(alive, timed::DOUBLE, NULL) AS is_timed,
                   if(timed, (hour(discharged_at) < 12)::DOUBLE, NULL) AS before_noon,
                   if(timed AND ordered_at <= discharged_at, epoch(discharged_at - ordered_at) / 3600, NULL)
                       AS order_hours,
                   readmitted::DOUBLE AS readmitted
            FROM ended LEFT JOIN last_moves USING (stay_id) LEFT JOIN orders USING (stay_id)
            LEFT JOIN followed USING (stay_id)
            LEFT JOIN (SELECT patient_id, birth_date FROM patients) USING (patient_id)
            LEFT JOIN (SELECT abstract_id, nights, discharged_on, drg, diagnosis_group, severity, mortality_risk
                       FROM abstracts WHERE abstract_id IN (SELECT stay_id FROM stays)) abstract
                   ON abstract_id = ended.stay_id AND coalesce(abs(abstract.nights - ended.nights) <= 1, true)
                  AND coalesce(discharged_on = day, true)
            ORDER BY ended.stay_id""",
        followed=index_stays(facts)[["stay_id", "readmitted"]].astype({"stay_id": "string"}),
        lounge=_LOUNGE,
        orders=orders[["stay_id", "ordered_at"]].astype({"stay_id": "string"}),
        no_unit=NO_UNIT,
        no_service=NO_SERVICE,
    )


def has_dated_abstracts(facts: Facts) -> bool:
    """A source that gives only the year, as SPARCS does, puts them all in one month of it."""
    return bool(facts.query("SELECT count(DISTINCT month(discharged_on)) FROM abstracts").iloc[0, 0] > 1)


def abstracted_discharges(facts: Facts) -> pd.DataFrame:
    """For a site that sends no stays: its dated abstracts, with each facility as a campus."""
    return facts.query(
        f"""SELECT discharged_on AS day, date_trunc('month', day) AS month, coalesce(facility, $no_campus) AS campus,
                   $no_unit AS unit, coalesce(service, $no_service) AS service, nights, procedure_group AS procedure,
                   admission_type, '' AS patient_class, age_group AS age_band, {_CODING}
            FROM abstracts WHERE nights IS NOT NULL AND discharged_on <= $now AND $dated ORDER BY abstract_id""",
        dated=has_dated_abstracts(facts),
        now=facts.moment,
        no_campus=NO_CAMPUS,
        no_unit=NO_UNIT,
        no_service=NO_SERVICE,
    )


def placements(facts: Facts) -> pd.DataFrame:
    """Each request that got a bed, under the unit that it asked for, or else the one that the patient went to."""
    return facts.query(
        """SELECT placed_at::DATE AS day, date_trunc('month', day) AS month,
                  coalesce(target_unit, move.unit, stay.unit, $no_unit) AS unit,
                  coalesce(service, $no_service) AS service,
                  (requested_at_has_clock AND placed_at_has_clock)::DOUBLE AS is_timed,
                  if(is_timed = 1, greatest(epoch(placed_at - requested_at), 0) / 3600, NULL) AS hours
           FROM (FROM bed_requests WHERE placed_at IS NOT NULL) request
           LEFT JOIN (SELECT stay_id, unit, service FROM stays) stay USING (stay_id)
           ASOF LEFT JOIN (FROM moves SEMI JOIN (FROM bed_requests WHERE target_unit IS NULL) USING (stay_id)) move
                       ON move.stay_id = request.stay_id AND move.moved_at <= placed_at""",
        no_unit=NO_UNIT,
        no_service=NO_SERVICE,
    )


def visits(run: Run) -> pd.DataFrame:
    """Past days' visits, counted by kind: those due (`cases`), those missed (`total`) and those still `unsettled`."""
    return run.facts.query(
        f"""SELECT date_trunc('month', starts_at) AS month, coalesce(clinic, $no_clinic) AS clinic, visit_type,
                   {_band("starts_at::DATE - booked_at::DATE", LEAD_BANDS)} AS lead_band,
                   count(outcome) AS cases, count(*) FILTER (outcome <> '{ATTENDED}') AS total,
                   count(*) FILTER (status = 'booked') AS unsettled
            FROM (SELECT *, {outcome(run)} AS outcome FROM appointments WHERE starts_at < $today)
            GROUP BY ALL ORDER BY ALL""",
        today=run.facts.moment.date(),
        no_clinic=NO_CLINIC,
    )


def campuses(facts: Facts) -> pd.Series:
    """By unit, the campus that its newest row of beds names."""
    return facts.query(
        """SELECT unit, arg_max(campus, coalesce(from_date, '-infinity')) AS campus FROM beds
           WHERE campus IS NOT NULL GROUP BY unit"""
    ).set_index("unit")["campus"]


def _band(number: str, edges: list[int]) -> str:
    return " + ".join(f"({number} >= {edge})::INT" for edge in edges)
