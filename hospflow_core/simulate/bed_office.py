"""Who waits for a bed, for how long, and which one they get."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.errors import HospFlowError
from hospflow_core.simulate.clock import DAY, HOUR, Clock, day_of, midnight
from hospflow_core.simulate.departures import hastened
from hospflow_core.simulate.draws import happens, labels
from hospflow_core.simulate.plan import Plan
from hospflow_core.simulate.recovery import Stays, tagged
from hospflow_core.simulate.wards import ICU, Unit, bed_rows, make_blocks, make_units

SPECIALIZED_FROM = 80  # beds; a smaller hospital has only Medicine and Surgery
GENERAL = {"Cardiology": "Medicine", "Orthopedics": "Surgery"}
SOURCES = {"emergency": "emergency", "urgent": "outside", "elective": "recovery"}  # by admission type
# Median hours from a request to the move when a bed is free, and until a hallway bed is given instead
HANDOVER = {"emergency": 2.2, "outside": 3.5, "recovery": 0.9, "step_down": 2.0}
PATIENCE = {"emergency": 20, "outside": 24, "recovery": 4, "step_down": 30}
# Hours that a patient waits before being sent to another unit
LIKE_UNIT, OTHER_WARD, OTHER_CAMPUS = 0.5, 7, 4
CANCELLED_SHARE = 0.05  # of requests from outside the wards
NEVER_CLOSED = 0.02  # of those, by oversight


@dataclass(frozen=True)
class Placed:
    stays: Stays  # as the beds let them run, in order of admission
    moves: pd.DataFrame
    beds: pd.DataFrame
    requests: pd.DataFrame


def place(rng: Generator, plan: Plan, clock: Clock, stays: Stays, people: int) -> Placed:
    """Serves requests in their order. A stay begins when its first bed is ready."""
    legs = _legs(rng, stays, plan.beds)
    units = make_units(clock, (legs["end"] - legs["asked"]).groupby(legs["ward"]).sum(), plan.beds)
    blocks = make_blocks(rng, clock, units)
    legs["home"] = 0
    for ward, rows in legs.groupby("ward").groups.items():
        own = [number for number, unit in enumerate(units) if unit.ward == ward]
        legs.loc[rows, "home"] = rng.choice(own, len(rows))
    pilot_units = _pilot_units(plan, units)
    sooner = hastened(
        rng.spawn(1)[0], plan.pilot, clock, stays.rows, legs.groupby("stay")["latest"].max().to_numpy()
    )
    legs["pilot_end"] = np.minimum(legs["end"], sooner["discharged_at"].to_numpy()[legs["stay"]])

    # Wards come first, because an intensive care bed is held until its patient has a ward bed.
    critical = legs["ward"] == ICU
    on_wards = _moves(legs[~critical], units, blocks, pilot_units)
    stepped_down = legs["stay"].map(on_wards.groupby("stay")["moved_at"].min())
    held = legs.assign(end=stepped_down.fillna(legs["end"]), pilot_end=stepped_down.fillna(legs["pilot_end"]))
    moves = pd.concat([_moves(held[critical], units, blocks, pilot_units), on_wards])
    moves = moves.sort_values("moved_at", kind="stable")
    legs["placed_at"] = moves.groupby("leg")["moved_at"].min()

    rows, by_stay = stays.rows.copy(), moves.groupby("stay")
    gained = by_stay["unit"].last().isin(pilot_units)
    rows.loc[gained, list(sooner)] = sooner[gained]
    rows["expected_at"], rows["admitted_at"] = rows["admitted_at"], by_stay["moved_at"].first()
    rows["nights"] = day_of(rows["discharged_at"]) - day_of(rows["admitted_at"])
    rows["stay_id"] = 7_000_000 + rows["admitted_at"].rank(method="first").astype(int)
    rows[["unit", "bed"]] = moves[moves["moved_at"] <= clock.now].groupby("stay")[["unit", "bed"]].last()
    rows["planned_unit"] = legs.groupby("stay")["home"].first().map(lambda home: units[home].name)
    return Placed(
        stays=stays.retimed(rows).take(np.argsort(rows["stay_id"].to_numpy())),
        moves=moves.join(rows["stay_id"], on="stay"),
        beds=bed_rows(clock, units, blocks, int(day_of(rows["admitted_at"].min()))),
        requests=_requests(rng, clock, legs.join(rows[["stay_id", "patient"]], on="stay"), units, people),
    )


def _legs(rng: Generator, stays: Stays, beds: int) -> pd.DataFrame:
    """Each stay's time in intensive care and on the ward, in the order in which they are asked for."""
    source = stays.rows["admission_type"].map(SOURCES)
    began, discharged = stays["began_at"], stays["discharged_at"]
    asked = np.where(source == "recovery", began, stays["admitted_at"])
    ward = pd.Series(stays.about("ward"))
    critical = stays["critical"] & (beds >= SPECIALIZED_FROM)
    improved = day_of(began + 0.4 * stays["recovery"] + 16 * HOUR) * DAY
    improved = improved + rng.integers(9 * HOUR, 15 * HOUR, len(stays))
    on_ward = np.where(critical, np.where(improved < discharged - 8 * HOUR, improved, discharged), asked)
    # Nobody waits away most of a stay, or misses an operation, or spends the night in recovery.
    limit = np.minimum(
        asked + 0.6 * (np.minimum(stays["well_at"], discharged - 2 * HOUR) - asked), discharged
    )
    limit = np.where(
        tagged("surgery")[stays["condition"]] & (source != "recovery"), began - 1.5 * HOUR, limit
    )
    limit = np.where(source == "recovery", np.minimum(limit, midnight(asked) + DAY - 5), limit)
    legs = pd.concat(
        [
            pd.DataFrame({"ward": ICU, "source": source, "asked": asked, "end": on_ward, "limit": limit}),
            pd.DataFrame(
                {
                    "ward": ward if beds >= SPECIALIZED_FROM else ward.replace(GENERAL),
                    "source": source.mask(critical, "step_down"),
                    "asked": on_ward,
                    "end": discharged,
                    "limit": np.where(critical, np.inf, limit),
                }
            ),
        ]
    ).reset_index(names="stay")
    legs = legs[legs["asked"] < legs["end"]].sort_values("asked", kind="stable", ignore_index=True)
    handover, patience = (
        legs["asked"] + legs["source"].map(hours) * HOUR * rng.lognormal(0, spread, len(legs))
        for hours, spread in ((HANDOVER, 0.6), (PATIENCE, 0.3))
    )
    latest = np.minimum(
        np.minimum(patience, legs["limit"]), legs["asked"] + 0.6 * (legs["end"] - legs["asked"])
    )
    legs["latest"] = np.maximum(np.floor(latest), legs["asked"] + 1)
    legs["earliest"] = np.minimum(np.ceil(handover), legs["latest"])
    return legs


def _pilot_units(plan: Plan, units: list[Unit]) -> set[str]:
    chosen, names = set(plan.pilot.units if plan.pilot else ()), [unit.name for unit in units]
    if unknown := sorted(chosen - set(names)):
        raise HospFlowError(f"This hospital has no unit {unknown[0]}. It has {', '.join(names)}.")
    return chosen


def _moves(
    legs: pd.DataFrame, units: list[Unit], blocks: pd.DataFrame, pilot_units: set[str]
) -> pd.DataFrame:
    """A patient whose unit is full waits, and in time takes a less fitting bed, or a hallway bed."""
    choices = [_choices(unit, units) for unit in units]
    homes = legs["home"].unique()
    to_block = sorted(blocks[blocks["unit"].isin(homes)][["first", "last", "unit"]].to_numpy().tolist())[::-1]
    columns = legs.reset_index()[["index", "stay", "home", "earliest", "latest", "end", "pilot_end"]]
    moves = []
    for leg, stay, home, earliest, latest, end, pilot_end in columns.itertuples(index=False, name=None):
        while to_block and to_block[-1][0] * DAY - 10 * HOUR <= earliest:
            _, last, number = to_block.pop()
            units[number].block(last * DAY)
        unit, start = units[home], earliest
        if unit.next_free > earliest:
            start = unit.next_free
            for delay, other in choices[home]:
                offered = min(earliest + delay, latest)
                if offered >= start:
                    break
                if other.next_free < start and other.next_free <= latest:
                    unit, start = other, max(offered, other.next_free)
        taken = unit.take_in(min(start, latest), pilot_end if unit.name in pilot_units else end)
        moves += [(leg, stay, moment, unit.name, bed) for moment, bed in taken]
    types = {"leg": int, "stay": int, "moved_at": float, "unit": str, "bed": str}
    return pd.DataFrame(moves, columns=list(types)).astype(types)


def _choices(home: Unit, units: list[Unit]) -> list[tuple[float, Unit]]:
    """The other units that can take its patients, each with the minutes that pass before it is asked."""
    choices = [
        (
            HOUR
            * (
                (LIKE_UNIT if unit.ward == home.ward else OTHER_WARD)
                + OTHER_CAMPUS * (unit.campus != home.campus)
            ),
            unit,
        )
        for unit in units
        if unit is not home and (unit.ward == ICU) == (home.ward == ICU)
    ]
    return sorted(choices, key=lambda choice: choice[0])


def _requests(
    rng: Generator, clock: Clock, legs: pd.DataFrame, units: list[Unit], people: int
) -> pd.DataFrame:
    """One for each leg, and some for people who went home or elsewhere before they had a bed."""
    like = legs[happens(rng, CANCELLED_SHARE * legs["source"].isin(["emergency", "outside"]))]
    asked = like["asked"] + rng.integers(-3 * HOUR, 3 * HOUR, len(like))
    cancelled = like[["source", "home"]].assign(
        asked=asked,
        cancelled_at=asked + np.ceil(rng.lognormal(np.log(2.5 * HOUR), 0.7, len(like))),
        patient=rng.choice(np.setdiff1d(np.arange(people), legs["patient"]), len(like), replace=False),
    )
    cancelled["cancelled_at"] = cancelled["cancelled_at"].mask(happens(rng, NEVER_CLOSED, len(like)))
    rows = pd.concat([legs.astype({"stay_id": "Int64"}), cancelled])
    rows = rows[rows["asked"].between(0, clock.now)].sort_values("asked", kind="stable", ignore_index=True)
    has_stay = (rows["source"] == "step_down") | (rows["placed_at"] <= clock.now)
    return rows.assign(
        request_id=labels("R{:07}", rows.index + 1),
        requested_at=rows["asked"],
        stay_id=rows["stay_id"].where(has_stay),
        target_unit=rows["home"].map(lambda home: units[home].name),
        level_of_care=rows["home"].map(lambda home: units[home].level),
    )
