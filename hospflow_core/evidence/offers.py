"""Whether the slots recommended at the scheduler's desk make some groups wait longer."""

import pandas as pd
import sqlalchemy as sa

from hospflow_core.evidence import groups
from hospflow_core.learning.task import Run
from hospflow_core.scheduling.desk.records import slot_offers
from hospflow_core.workspace import work

LARGE_GAP_DAYS = 1
COLUMNS = ["attribute", "group", "offers", "earliest", "added"]


def later_slots(run: Run) -> pd.DataFrame:
    """For each large group, the days to the earliest slot, and the days that the recommendation `added`."""
    asked = sa.select(
        slot_offers.c.patient_id,
        slot_offers.c.days_to_earliest.label("earliest"),
        (slot_offers.c.days_to_recommended - slot_offers.c.days_to_earliest).label("added"),
    ).where(
        slot_offers.c.patient_id.is_not(None),
        slot_offers.c.recorded_at > run.facts.moment - pd.DateOffset(years=1),
    )
    with work.engine(run.workspace).connect() as connection:
        offers = pd.read_sql(asked, connection, dtype={"patient_id": "str"})
    offers["group"] = offers["patient_id"]
    lines, gaps = [], []
    for attribute, group, inside in groups.large_groups(
        groups.attributes(run.facts, offers, "patient_id"), offers["group"]
    ):
        own, rest = offers[inside], offers[~inside]
        lines.append((attribute, group, len(own), own["earliest"].mean(), own["added"].mean()))
        gap, p = groups.mean_gap(own, rest, "added") if groups.is_large(rest["group"]) else (0, 1)
        gaps.append([(p, "Offered later slots than others." if gap >= LARGE_GAP_DAYS else "")])
    return pd.DataFrame(lines, columns=COLUMNS).assign(gap=groups.pointed_out(gaps))
