"""Each team's queue, for the next day or for the weekend."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from dashboard import live, markup, tables
from dashboard.delays import panel, parts
from dashboard.tables import Column
from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.delays import queues
from hospflow_core.inpatient.delays.queues import Effect
from hospflow_core.inpatient.huddle import tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace import wording

EVERY_TEAM = "All teams"
_EXPORTED = [
    "team",
    *parts.WHO,
    "to_do",
    "effect",
    "other_teams",
    "being_treated",
    "leaves_on",
    "ready_since",
]


def show(board: Board) -> None:
    own = tasks.team_of(board.viewer)
    _show(board, "Team queues", queues.queues(board.viewer), "by tomorrow", own, is_first_by_default=True)


def show_weekend(board: Board) -> None:
    sunday = queues.weekend_ends(board)
    advice = f"Ask what can be finished by 16:00 {wording.day(sunday - 2 * DAY, board.today)}."
    rows = queues.weekend(board.viewer)
    _show(
        board, "Weekend", rows, f"by {wording.day(sunday)}", None, advice * (board.today <= sunday - 2 * DAY)
    )


def _show(
    board: Board,
    title: str,
    rows: pd.DataFrame,
    by_when: str,
    own: str | None,
    advice: str = "",
    is_first_by_default: bool = False,
) -> None:
    key = f"delays-team-{title}"
    with parts.toolbar():
        unit = parts.unit_of(board)
        rows = parts.on_unit(rows, unit)
        teams = _teams(rows, own)
        if st.session_state.get(key) not in teams["team"].tolist():
            st.session_state[key] = own or teams["team"].iloc[int(is_first_by_default and len(teams) > 1)]
        team = st.session_state[key]
        headline = _headline(rows, by_when)
        st.markdown(f"{headline} {advice}", width="stretch")
        rows = _described(board, rows if team == EVERY_TEAM else rows[rows["team"] == team])
        name = title if team == EVERY_TEAM else f"{title}: {team}"
        parts.take_away(
            board, "queue", name, unit, rows, _EXPORTED, teams=teams["team"].tolist(), by_when=by_when
        )

    choice, listing = st.columns([27, 73])
    with choice:
        counts = [
            Column(words, effect, "number", spare=effect not in (Effect.FREES, Effect.SHARED))
            for effect, words in _COUNTED.items()
            if teams[effect].any()
        ]
        teams = live.steady(f"teams {title} {unit}", teams, "team").assign(dropped=False)
        tables.worklist(teams, [Column("Team", "team"), *counts], title="Teams", ids="team", key=key)
    with listing:
        rows = live.steady(f"{name} {unit}", rows, "id")
        if rows.empty:
            st.info(
                "Nothing is charted as waiting for this team." if own else "No work is charted as waiting."
            )
            return
        tables.worklist(
            rows.assign(items=_items(board, rows)),
            _COLUMNS if team == EVERY_TEAM else _COLUMNS[1:],
            title=", ".join(filter(None, [name, unit])),
            ids="id",
            key=f"delays-queue-{title}",
            on_action=panel.on_action,
            pickable=False,
        )


_COUNTED = {
    Effect.FREES: "Frees a bed",
    Effect.SHARED: "With others",
    Effect.UNCHARTED: "Not known",
    Effect.CLEAR: "Review",
    Effect.LATER: "Later",
}
_COLUMNS = [
    Column("Team", "team", minor=True),
    parts.PATIENT,
    Column("To do", "items", "rendered"),
    Column("Leaving", "leaving", "tight", below="whose", sort_by="leaves_on", spare=True),
    Column("Once done", "outcome", "chips", below="remaining", sort_by="rank", tones={"Frees a bed": "good"}),
]


def _headline(rows: pd.DataFrame, by_when: str) -> str:
    frees, shared, uncharted = (
        rows["stay_id"][rows["effect"] == one].nunique()
        for one in (Effect.FREES, Effect.SHARED, Effect.UNCHARTED)
    )
    others = f", and {shared:,} on more than that" * bool(shared)
    said = f"Ready or due out {by_when}: **{frees:,} waiting on one team only**{others}."
    return said + f" For {uncharted:,}, the next step is not charted." * bool(uncharted)


def _teams(rows: pd.DataFrame, own: str | None) -> pd.DataFrame:
    """The first row counts each patient once."""
    counts = queues.by_team(rows)
    counts = counts.reindex(list(dict.fromkeys(filter(None, [EVERY_TEAM, *counts.index, own]))), fill_value=0)
    counts.loc[EVERY_TEAM] = [rows["stay_id"][rows["effect"] == effect].nunique() for effect in Effect]
    return counts.rename_axis("team").reset_index()


def _described(board: Board, rows: pd.DataFrame) -> pd.DataFrame:
    remaining = [
        ", ".join([*others, *(["still being treated"] if treated else [])])
        for others, treated in zip(rows["other_teams"], rows["being_treated"], strict=True)
    ]
    return parts.leaving(board, parts.placed(rows)).assign(
        id=rows["stay_id"] + " " + rows["team"],
        outcome=rows["effect"].str.capitalize(),
        remaining=[words and f"Also: {words}" for words in remaining],
    )


def _items(board: Board, rows: pd.DataFrame) -> list[str]:
    """What was ticked off today stays in its row, so that it can be undone."""
    done: dict[str, list[dict]] = {}
    for one in dicts(
        queues.done_today(board)[["stay_id", "team", "barrier", "label", "known_at", "author", "recorded_at"]]
    ):
        done.setdefault(f"{one['stay_id']} {one['team']}", []).append(one)
    return [
        _cell(board.today, _frozen([] if dropped else work), _frozen(done.get(key, [])))
        for key, work, dropped in zip(rows["id"], rows["work"], rows["dropped"], strict=True)
    ]


def _frozen(items: list[dict]) -> tuple:
    return tuple(tuple(one.items()) for one in items)


@lru_cache(maxsize=4096)  # a click changes one cell of several hundred
def _cell(today: pd.Timestamp, work: tuple, done: tuple) -> str:
    return markup.render("delays/work.html", today=today, work=map(dict, work), done=map(dict, done))
