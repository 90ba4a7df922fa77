"""The month by campus, unit, service or clinic."""

import pandas as pd
import streamlit as st

from dashboard import tables
from dashboard.month.overview import TONES
from dashboard.tables import Column
from hospflow_core.inpatient.case_mix.published import FEWEST_SHOWN
from hospflow_core.month.figures import By
from hospflow_core.month.report import Report

HIDDEN = (
    f"A figure that rests on fewer than {FEWEST_SHOWN} cases is left blank, and still counts in the totals."
)


def show(report: Report) -> None:
    if not (groupings := report.groupings()):
        st.info("There is only one campus, unit and service here.")
        return
    by = st.segmented_control(
        "Compare",
        groupings,
        default="unit" if "unit" in groupings else groupings[0],
        required=True,
        format_func="By {}".format,
        key=f"month-by-{'-'.join(groupings)}",
        label_visibility="collapsed",
    )
    rows = report.groups(by)
    if len(rows):
        tables.table(rows, columns(report, by, rows), title=f"The month by {by}", height=400)
    st.caption(" ".join([HIDDEN, *report.caveats]))


def columns(report: Report, by: By, rows: pd.DataFrame) -> list[Column]:
    cost = report.cost.heading if report.cost else ""
    every = [
        Column(by.capitalize(), "group", "strong"),
        Column("Discharges", "stay_cases", "number"),
        Column("Average stay", "stay_value", "number", spec=".1f"),
        Column("Expected", "stay_expected", "number", spec=".1f"),
        Column("Excess days", "stay_excess", "number", spec="+z,.0f"),
        Column(cost, "stay_cost", "number", spec="+z,.0f", minor=True),
        Column("Stay", "stay_verdict", "chips", tones=TONES, spare=True),
        Column("Before noon", "before_noon_value", "number", spec=".0%"),
        Column("Order to leaving, h", "order_to_leaving_value", "number", spec=".1f", minor=True),
        Column("Wait for a bed, h", "bed_wait_value", "number", spec=".1f"),
        Column("Avoidable days", "avoidable_value", "number"),
        Column("Back in 30 days", "readmitted_value", "number", spec=".1%", minor=True),
        Column("Expected back", "readmitted_expected", "number", spec=".1%", minor=True),
        Column("Visits", "missed_cases", "number"),
        Column("Missed", "missed_value", "number", spec=".1%"),
        Column("Expected", "missed_expected", "number", spec=".1%"),
        Column("More than expected", "missed_excess", "number", spec="+z,.0f"),
        Column("Reading", "missed_verdict", "chips", tones=TONES),
    ]
    return tables.filled(rows, every)
