"""What-ifs, beside the forecast as it stands."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard import tables, words
from dashboard.beds import brief, fan, nights
from dashboard.tables import Column
from hospflow_core.inpatient.census import headline
from hospflow_core.inpatient.census.outlook import Outlook, read
from hospflow_core.inpatient.census.published import HORIZON, LOADS
from hospflow_core.inpatient.census.what_if import Move, Scenario, WhatIf
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace import results, wording
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.viewer import Viewer


def show(viewer: Viewer, outlook: Outlook) -> None:
    unit = nights.summary(viewer, outlook)
    what_if = WhatIf(outlook, read(viewer, LOADS))
    # Moves belong to one list: a new forecast starts afresh.
    publication = results.current(viewer.workspace, "census")
    moves: list[Move] = st.session_state.setdefault(f"beds-moves-{publication and publication['folder']}", [])
    controls, answer = st.columns([1, 2], gap="medium")
    with controls:
        scenario = _scenario(outlook, unit, tuple(moves))
        _moves(what_if, scenario, moves)
    changed = what_if.under(scenario)
    with answer:
        if scenario == Scenario(unit):
            st.markdown("Try a change. Nothing is stored.")
        else:
            st.markdown(f"**With these changes:** {words.plain(headline.sentence(changed, unit))}")
        as_it_stands = fan.line(outlook.coming[outlook.coming["unit"] == unit], "p50", "As it stands", 2)
        drawn = [*fan.marks(changed, unit, 3, "With changes"), as_it_stands]
        rows = brief.forecast_rows(changed, unit)
        rows["Likely, as it stands"] = brief.forecast_rows(outlook, unit)["Likely"]
        fan.show(drawn, rows, title="Patients by night, with changes", height=255)
        _compare({"As it stands": outlook, "With changes": changed}, unit, outlook.pinch(unit)["night"])


def _compare(cases: dict[str, Outlook], unit: str, night: pd.Timestamp) -> None:
    """Both on the night that the top line speaks of."""
    columns = [
        Column("Forecast", "case", "strong"),
        Column(f"Patients, {wording.day(night)}", "mean", "number", spec=",.1f"),
        Column("Open beds then", "room", "number"),
        Column("Chance of running short then", "overflow", "chance"),
        Column("Nights likely short", "nights_short", "number"),
        Column("Free on the tightest night", "fewest_free", "number", spec="z,.1f"),
        Column("Peak patients", "peak", "number", spec=",.1f"),
    ]
    rows = pd.DataFrame([one.on(unit, night) | {"case": case} for case, one in cases.items()])
    tables.table(rows, tables.filled(rows, columns), title="As it stands and with changes")


def _scenario(outlook: Outlook, unit: str, moves: tuple[Move, ...]) -> Scenario:
    """Each unit keeps its own changes."""
    has_beds = outlook.coming.loc[outlook.coming["unit"] == unit, "staffed"].notna().any()
    beds = st.number_input(
        "Beds to open, or to close (−)",
        -1000,
        1000,
        0,
        key=f"beds-opened-{unit}",
        persist_state="session",
        disabled=not has_beds,
        help=None if has_beds else "Choose a unit that has a figure for its staffed beds.",
    )
    percent = partial(st.slider, min_value=0, step=5, format="%d%%", persist_state="session")
    left, right = st.columns(2)
    with left:
        about = "More unplanned admissions, from now on."
        surge = percent("Surge in arrivals", max_value=100, key=f"beds-surge-{unit}", help=about)
    with right:
        about = "Off every stay, or off what remains of it."
        shorter = percent("Shorter stays", max_value=30, key=f"beds-shorter-{unit}", help=about)
    return Scenario(unit, beds, surge / 100, shorter / 100, moves)


def _moves(what_if: WhatIf, scenario: Scenario, moves: list[Move]) -> None:
    first_night = what_if.outlook.first_night
    if what_if.planned(scenario.unit).empty and not moves:
        elsewhere = (
            " Choose **Whole hospital** to move those of other units." if len(what_if.planned()) else ""
        )
        st.caption(f"No planned admission is listed here for the next {HORIZON} days.{elsewhere}")
        return
    suggested = what_if.suggest(scenario)
    for title, some in (("Moved", moves), ("Suggested, to ease the tightest night", suggested)):
        if some:
            st.markdown(
                f"**{title}**\n" + "".join(f"\n- {words.plain(_said(move, first_night))}" for move in some)
            )
    if not suggested:
        st.caption(
            f"No {'further ' if moves else ''}move of planned admissions would ease the tightest night."
        )
    with st.container(horizontal=True, gap="xsmall"):
        if suggested:
            st.button("Try these", type="primary", on_click=moves.extend, args=[suggested])
        with st.popover("Move others" if suggested else "Move some"):
            _own_move(what_if, scenario, moves)
        if moves:
            st.button("Undo moves", on_click=moves.clear)


def _own_move(what_if: WhatIf, scenario: Scenario, moves: list[Move]) -> None:
    first_night, left = what_if.outlook.first_night, what_if.movable(scenario)
    if not left:
        st.caption("Every listed admission has been moved.")
        return
    origin = st.selectbox(
        "From",
        list(left),
        format_func=lambda key: (
            f"{wording.day(first_night + key[1] * DAY)}, {_ward(key[0])}: {left[key]} listed"
        ),
    )
    days = [day for day in range(HORIZON + 1) if day != origin[1]]
    to_day = st.selectbox(
        "To",
        days,
        min(origin[1], len(days) - 1),
        format_func=lambda day: wording.day(first_night + day * DAY) + " or later" * (day == HORIZON),
    )
    patients = st.number_input("Admissions", 1, left[origin])
    st.button("Move them", on_click=moves.append, args=[Move(*origin, to_day, patients)])


def _said(move: Move, first_night: pd.Timestamp) -> str:
    first, then = (wording.day(first_night + day * DAY) for day in (move.day, move.to_day))
    return f"{_ward(move.ward)}: {move.patients} from {first} to {then}"


def _ward(ward: str) -> str:
    return "Unit not given" if ward == ALL_UNITS else ward
