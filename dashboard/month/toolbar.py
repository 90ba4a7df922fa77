"""Choosing the month and the part of the hospital, and taking the figures away."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import session, takeaway, units
from dashboard.failures import refusals
from dashboard.month import groups, pilot
from hospflow_core.month import figures, published, records
from hospflow_core.month import report as words
from hospflow_core.month.caveats import with_provisional
from hospflow_core.month.figures import Scope
from hospflow_core.month.report import Report
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.spreadsheets import xlsx_bytes
from hospflow_core.workspace.viewer import Viewer

EVERY = {"campus": "All campuses", "unit": "All units", "service": "All services"}


def show(viewer: Viewer, latest: pd.Timestamp) -> Report:
    with st.container(horizontal=True, vertical_alignment="center"):
        months = figures.months(viewer)
        month = _choice("month", months, months.index(latest), "{:%B %Y}".format)
        report = Report(viewer, month, _scope(viewer))
        st.space("stretch")
        if viewer.may(Permission.PILOT) and not viewer.units and st.button("Cost of a bed-day"):
            _cost_form()
        takeaway.download(viewer, "Workbook", "month.xlsx", lambda: workbook(report))
        where = ", ".join(report.scope.chosen.values()) or units.covered(viewer, None)
        title = f"Patient flow, {report.name}: {where}"
        takeaway.print_button(viewer, "month/brief.html", title, lambda: brief(report), task=published.TASK)
    return report


def brief(report: Report) -> dict[str, Any]:
    viewer = report.viewer
    has_pilot = not viewer.units and len(dates := records.go_lives(viewer))
    groupings = report.groupings()
    by_group = {by: report.groups(by) for by in groupings if by != "clinic"}
    return {
        "report": report,
        "trend": report.trend.set_index(["measure", "month"]).to_dict("index"),
        "verdicts": {row["title"]: row["flags"][0] for row in report.scorecard().to_dict("records")},
        "months": sorted(set(report.trend["month"])),
        "groups": {by: rows.to_dict("records") for by, rows in by_group.items() if len(rows)},
        "columns": groups.columns(report, "unit", pd.concat(by_group.values())) if by_group else [],
        "clinics": "clinic" in groupings and report.groups("clinic").to_dict("records"),
        "hidden": groups.HIDDEN,
        "pilot": has_pilot
        and {
            "sentence": words.pilot_sentence(viewer),
            "about": f"{pilot.went_live(dates)} {pilot.METHOD}",
            "columns": pilot.COMPARISON,
            "rows": words.pilot_table(viewer).to_dict("records"),
        },
        "as_of": figures.about(viewer)["through"],
    }


def workbook(report: Report) -> bytes:
    """Every month of the history, for the part of the hospital that is chosen."""
    viewer, scope, sheets = report.viewer, report.scope, {}
    for by in ("all", *report.groupings()):
        rows = figures.shown(viewer, by, scope)
        sheets["Totals" if by == "all" else f"By {by}"] = with_provisional(viewer, rows, scope)
    sheets["Avoidable days"] = figures.causes(viewer, scope)
    if not viewer.units:
        sheets["Pilot"] = figures.pilot_comparison(viewer)
    return xlsx_bytes(sheets)


def _scope(viewer: Viewer) -> Scope:
    """Each box offers what the ones before it leave."""
    scope = figures.EVERYWHERE
    for place, every in EVERY.items():
        names = sorted(set(scope.within(figures.places(viewer))[place]))
        if len(names) > 1:
            name = _choice(place, ["", *names], 0, lambda name, every=every: name or every)
            scope = replace(scope, **{place: name or None})
    return scope


def _choice(name: str, options: list[Any], default: int, label: Any) -> Any:
    return st.selectbox(
        name.capitalize(),
        options,
        default,
        format_func=label,
        key=f"month-{name}",
        label_visibility="collapsed",
        width=170,  # two fit across a phone
        persist_state="session",
    )


@st.dialog("Cost of a bed-day")
def _cost_form() -> None:
    viewer = session.viewer()
    cost = records.bed_day_cost(viewer)
    st.caption("Ask finance what one day less at the end of a stay saves. Leave it empty to show no money.")
    with st.form("month-cost", border=False):
        amount = st.number_input("Cost", value=cost.amount if cost else None, step=10.0)
        currency = st.text_input(
            "Currency", cost.currency if cost else "", records.LONGEST_CURRENCY, placeholder="$, £ or EUR"
        )
        if st.form_submit_button("Save", type="primary"):
            with refusals():
                records.set_bed_day_cost(viewer, amount, currency)
                st.rerun()
