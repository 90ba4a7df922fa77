"""The stay to expect of one planned case."""

from itertools import cycle

import pandas as pd
import streamlit as st

from dashboard import charts, markup
from hospflow_core.inpatient.case_mix import choices
from hospflow_core.inpatient.case_mix.estimate import estimate
from hospflow_core.inpatient.case_mix.published import CHOICES, SUMMARY, title
from hospflow_core.inpatient.census.outlook import read
from hospflow_core.workspace import wording
from hospflow_core.workspace.viewer import Viewer

SMALLEST_REASON = 0.1  # days


def show(viewer: Viewer) -> None:
    form, answer = st.columns([1.35, 1], gap="medium")
    with form:
        case = _case(read(viewer, CHOICES), read(viewer, SUMMARY).at[0, "lead"])
        st.caption(
            "Each starts at its commonest value. Codes are given after discharge, "
            "so this is the stay to expect if the case is coded like this."
        )
    found = estimate(viewer, case)
    reasons = found.attributions[found.attributions.abs() >= SMALLEST_REASON].head(3)
    said = ", ".join(f"{title(name)} {days:+.1f}" for name, days in reasons.items())
    with answer:
        markup.show(
            "sentence.html",
            key="case-mix-estimate",
            sentence=f"About {wording.counted(found.median, 'day')} ({found.low:.0f} to {found.high:.0f}); "
            f"{found.expected:.1f} on average.",
            details=[f"Against a typical {found.base:.1f} days: {said}." if said else ""],
        )
        rows = pd.DataFrame({"Stay": found.chances.index, "Chance": found.chances.map(wording.chance)})
        charts.show(
            [charts.bars("Chance", rows["Stay"], found.chances, labels=rows["Chance"])],
            rows,
            title="Chance of each length of stay",
            y=charts.Axis(percent=True),
            height=270,
        )


def _case(seen: pd.DataFrame, lead: str) -> dict[str, str | None]:
    case: dict[str, str | None] = {}
    if lead:
        groups = choices.leads(seen, lead)
        case[lead] = st.selectbox(
            title(lead),
            list(groups),
            format_func=groups.__getitem__,
            key="case-mix-lead",
            persist_state="session",
        )
    group, cells = case.get(lead), st.columns(3)
    for cell, (name, choice) in zip(cycle(cells), choices.offered(seen, lead, group).items()):
        case[name] = cell.selectbox(
            title(name),
            list(choice.labels),
            list(choice.labels).index(choice.commonest),
            format_func=choice.labels.__getitem__,
            key=f"case-mix-{name}-{group}",
        )
    return case
