"""The day's tables, for a refresh and for each update."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.hourly import published, scoring
from hospflow_core.inpatient.census.hourly.forecast import forecast, once_placed
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.replay import days_to_replay, replay
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.hourly.usual import HOURS, Usual
from hospflow_core.inpatient.census.published import PUBLISHED, RECENT_DAYS
from hospflow_core.inpatient.census.wards import KIND
from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.inpatient.leaving.cases import in_bed_now
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run
from hospflow_core.workspace.results import Result

LONGEST_UNSCORED = 7 * DAY
FEWEST_DAYS = 3  # of scores


def refreshed(run: Run, timeline: Timeline, *, may_replay: bool) -> dict[Result, pd.DataFrame]:
    """Also scores the published forecasts whose time has come. A replay starts the record, and is not repeated."""
    unscored, scores = _unscored(run), _scores(run)
    scores = scores[scores["day"] > timeline.moment - RECENT_DAYS * DAY]
    if may_replay and timeline.has_clocks and scores["day"].nunique() < (1 if run.quick else FEWEST_DAYS):
        scores = pd.concat([scores[scores["source"] == PUBLISHED], replay(run, days_to_replay(run))])
    if len(due := unscored[unscored["at"] <= timeline.moment]):
        happened = scoring.outcomes(timeline, set(due["at"]))
        scores = pd.concat([scores, scoring.score(due, happened, PUBLISHED)])
    scores = scoring.by_day(scores)
    tables = _tables(run, timeline, scores, unscored.drop(due.index))
    return {published.SCORES: scores, published.UNSCORED: unscored.drop(due.index)} | tables


def updated(run: Run, timeline: Timeline) -> dict[Result, pd.DataFrame]:
    return _tables(run, timeline, _scores(run), _unscored(run))


def _tables(
    run: Run, timeline: Timeline, scores: pd.DataFrame, unscored: pd.DataFrame
) -> dict[Result, pd.DataFrame]:
    position = Position.of(timeline)
    tables = {published.POSITION: _position(position), published.WAITING: _waiting(position)}
    if not timeline.has_clocks:
        transfers = _transfers(position, position.destinations[:, None])
        return tables | {published.TRANSFERS: transfers, published.HOURLY: published.empty(published.HOURLY)}
    leaving, usual = _leaving(run), Usual.learn(timeline, run.facts.site)
    hourly = forecast(position, leaving, usual)
    tables[published.TRANSFERS] = _transfers(position, once_placed(position, leaving, usual))
    if not (unscored["made_at"] >= scoring.meeting_of(timeline.moment)).any():
        tables[published.UNSCORED] = pd.concat([unscored, scoring.to_score(hourly, position, scores)])
    factor = scoring.stretch(scores, hourly["scope"])
    stretched = {name: hourly[name] * factor for name in ("sd", "settled_sd")}
    return tables | {published.HOURLY: hourly.assign(**stretched)}


def _scores(run: Run) -> pd.DataFrame:
    rows = run.result(published.SCORES)
    return published.empty(published.SCORES) if rows is None else rows


def _unscored(run: Run) -> pd.DataFrame:
    rows = run.result(published.UNSCORED)
    rows = published.empty(published.UNSCORED) if rows is None else rows
    return rows[rows["made_at"] > run.facts.moment - LONGEST_UNSCORED].reset_index(drop=True)


def _leaving(run: Run) -> pd.DataFrame:
    """The huddle's chances by hour. Where its list is not of this moment, they come from its model."""
    patients = run.result(PATIENTS)
    if patients is not None and "p_by_hour" in patients and (patients["as_of"] == run.facts.moment).all():
        return pd.DataFrame(np.reshape(patients["p_by_hour"].tolist(), (-1, HOURS)), patients["stay_id"])
    if (cases := in_bed_now(run)).empty:
        return pd.DataFrame(np.empty((0, HOURS)), cases["stay_id"])
    return pd.DataFrame(run.model(LeavingModel).outlook(run, cases).by_hour, cases["stay_id"])


def _position(position: Position) -> pd.DataFrame:
    rows, members = position.timeline.places
    is_only_there = position.suitable @ (1 - members) == 0  # by waiting patient and place
    since = position.waiting["since"].to_numpy()
    return rows.assign(
        occupied=(position.count(position.in_bed["unit"]) @ members).astype(int),
        waiting=is_only_there.sum(axis=0),
        waiting_since=np.array(
            [min(since[chosen], default="NaT") for chosen in is_only_there.T], since.dtype
        ),
        moving_out=(position.count(position.waiting["unit"][position.is_moving]) @ members).astype(int),
        needed=position.needed @ members,
        lapsed_requests=position.lapsed,
    )


def _transfers(position: Position, ahead: np.ndarray) -> pd.DataFrame:
    is_moving = position.is_moving
    if not is_moving.any():
        return published.empty(published.TRANSFERS)
    rows = {
        "from_unit": position.waiting["unit"][is_moving].tolist(),
        "queue": (position.destinations.cumsum(axis=0) * position.open_to).sum(axis=1)[is_moving],
        "open_to": list(position.open_to[is_moving]),
        "destinations": list(position.destinations[is_moving]),
        "ahead": [one.ravel() for one in ahead[is_moving]],
    }
    return pd.DataFrame(rows)


def _waiting(position: Position) -> pd.DataFrame:
    wards, waiting, open_to = position.timeline.wards, position.waiting, position.open_to
    keys = [waiting["source"].fillna(""), [one.tobytes() for one in open_to], _unknown_level(position)]
    rows = []
    for (source, _, unknown_level), own in waiting.groupby(keys, sort=False):
        units = open_to[own.index[0]]
        campus, level = (_only(wards[name][units]) for name in KIND)
        asked = own["target_unit"].value_counts()
        rows.append(
            {
                "source": source,
                "campus": campus,
                "level_of_care": unknown_level or level,
                "units": wards.index[units].tolist(),
                "is_one_kind": not unknown_level and bool(level or units.sum() == 1),
                "asked_for": [{"unit": unit, "patients": count} for unit, count in asked.items()],
                "patients": len(own),
                "since": own["since"].min(),
                "queue": position.destinations[: own.index[-1] + 1, units].sum(),
            }
        )
    return pd.DataFrame(rows) if rows else published.empty(published.WAITING)


def _unknown_level(position: Position) -> pd.Series:
    """The level asked for, where no ward is known to have it and none is asked for."""
    wards, waiting = position.timeline.wards, position.waiting
    is_known = waiting["level_of_care"].str.casefold().isin(wards["level_of_care"].str.casefold())
    return waiting["level_of_care"].where(~is_known & (position.suitable.sum(axis=1) > 1)).fillna("")


def _only(values: pd.Series) -> str:
    return values.iloc[0] if values.nunique() == 1 else ""
