"""Who came back: an unplanned readmission within 30 days of the end of an episode of care."""

import pandas as pd

from hospflow_core.readmission.planned import planned_stays
from hospflow_core.workspace.facts import Facts

WINDOW_DAYS = 30
NO_INDEX_STAY = ["died", "hospice", "transfer", "against_advice"]

# A stay continues the episode if it begins by the date on which that ends, or within the hour (a new registration
# across midnight), or comes back from a transfer by the next date. An observation stay is no admission.
_EPISODES = """
    WITH ordered AS (
        SELECT *, max({moment: coalesce(discharged_at, 'infinity'), clock: discharged_at_has_clock,
                       transferred: disposition IS NOT DISTINCT FROM 'transfer'}) OVER (
                      PARTITION BY patient_id ORDER BY admitted_at, stay_id
                      ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS last_out
        FROM stays WHERE patient_class IS DISTINCT FROM 'observation'),
    marked AS (
        SELECT *, coalesce(admitted_at::DATE - last_out.transferred::INT > last_out.moment::DATE
                           AND NOT (last_out.clock AND admitted_at_has_clock
                                    AND admitted_at <= last_out.moment + INTERVAL 1 HOUR), true) AS begins
        FROM ordered)
    SELECT *, sum(begins::INT) OVER (PARTITION BY patient_id ORDER BY admitted_at, stay_id) AS episode FROM marked"""


def index_stays(facts: Facts) -> pd.DataFrame:
    """Each stay that ends an episode and has been followed for 30 days, and whether it was `readmitted`.

    As in the CMS measure, only the first return counts: what follows a planned one may be that stay's doing.
    Follow-up runs to the last admission known, since the stays file may end before the other tables do.
    """
    return facts.query(
        f"""WITH episodes AS ({_EPISODES}),
            endings AS (
                SELECT *, discharged_at::DATE + INTERVAL {WINDOW_DAYS + 1} DAY AS matured_at FROM episodes
                QUALIFY row_number() OVER (PARTITION BY patient_id, episode
                                           ORDER BY discharged_at DESC NULLS FIRST, admitted_at DESC, stay_id) = 1),
            returns AS (FROM episodes JOIN ({planned_stays(facts)}) USING (stay_id) WHERE begins AND NOT planned)
            SELECT stay_id, patient_id, admitted_at, discharged_at, matured_at,
                   EXISTS (FROM returns back WHERE back.patient_id = own.patient_id AND back.episode = own.episode + 1
                           AND back.admitted_at < own.matured_at) AS readmitted
            FROM endings own
            WHERE matured_at <= (SELECT max(known_at) FROM stays)
              AND NOT list_contains($excluded, coalesce(disposition, ''))
            ORDER BY discharged_at, stay_id""",
        excluded=NO_INDEX_STAY,
    )
