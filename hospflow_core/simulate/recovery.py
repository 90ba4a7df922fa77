"""How a stay runs its course: barriers arise and clear, and then the patient leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, HOUR, Clock
from hospflow_core.simulate.departures import depart
from hospflow_core.simulate.draws import catalogue, expit, happens

PHASES = ("acute", "workup", "setback", "exit")
PART_WAY = (0.1, 0.55)  # of the recovery


@cache
def conditions() -> pd.DataFrame:
    listed = catalogue("conditions")
    return pd.DataFrame(listed["rows"], columns=listed["columns"])


@cache
def tagged(tag: str) -> np.ndarray:
    """Which conditions have the tag."""
    return np.array([tag in tags.split() for tags in conditions()["tags"]])


@cache
def barriers() -> dict[str, dict[str, Any]]:
    listed = catalogue("barriers")
    return {name: entry | {"phase": phase} for phase in PHASES for name, entry in listed[phase].items()}


@dataclass(frozen=True)
class Stays:
    """One row for each stay, and when each barrier (a column) arose and cleared in it."""

    rows: pd.DataFrame
    raised: np.ndarray
    cleared: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.rows[column].to_numpy()

    def about(self, column: str) -> np.ndarray:
        """A column of each stay's condition."""
        return conditions()[column].to_numpy()[self["condition"]]

    def span(self, barrier: str) -> tuple[np.ndarray, np.ndarray]:
        column = list(barriers()).index(barrier)
        return self.raised[:, column].astype(float), self.cleared[:, column].astype(float)

    def has(self, barrier: str, stay: np.ndarray, moment: np.ndarray) -> np.ndarray:
        raised, cleared = self.span(barrier)
        return (raised[stay] <= moment) & (moment < cleared[stay])

    def take(self, which: np.ndarray | slice) -> Self:
        return type(self)(
            self.rows.iloc[which].reset_index(drop=True), self.raised[which], self.cleared[which]
        )

    def retimed(self, rows: pd.DataFrame) -> Self:
        """The same stays with their final times. Barriers are cut to fit between admission and discharge."""
        start = rows["admitted_at"].to_numpy(np.float32)[:, None] + 20
        end = np.fmin(rows["discharged_at"] - 10, np.ceil(rows["ready_at"])).to_numpy(np.float32)[:, None]
        raised, cleared = np.maximum(self.raised, start), np.minimum(self.cleared, end)
        gone = ~(raised < cleared)
        raised[gone] = cleared[gone] = np.nan
        return type(self)(rows, raised, cleared)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            pd.concat([part.rows for part in parts], ignore_index=True),
            np.concatenate([part.raised for part in parts]),
            np.concatenate([part.cleared for part in parts]),
        )


def recover(rng: Generator, clock: Clock, admissions: dict[str, np.ndarray]) -> Stays:
    """Needs each admission's admitted_at, condition, frailty, burden, payer and last_disposition."""
    stay = admissions | _course(rng, admissions)
    stay["disposition"] = _dispositions(rng, stay)
    raised, cleared = _barriers(rng, stay)
    stay["well_at"] = np.fmax(stay["recovered_at"], _latest(cleared[:, ~_is_exit()]))
    cleared[:, _is_exit()] += (stay["well_at"] - stay["began_at"])[:, None].astype(np.float32)
    # A referral may be made at any time until the patient is well, so the early chart often lacks it.
    slowness = (stay["well_at"] - stay["began_at"]) / (PART_WAY[1] * stay["recovery"])
    began = stay["began_at"][:, None]
    raised[:, _is_exit()] = np.floor(began + (raised[:, _is_exit()] - began) * slowness[:, None])
    stay["ready_at"] = np.fmax(stay["well_at"], _latest(cleared))
    stay["ordered_at"], stay["discharged_at"] = depart(rng, clock, stay)
    return Stays(pd.DataFrame(stay), raised, cleared)


def barrier_effects(stays: Stays) -> pd.DataFrame:
    """How much sooner a stay's clinical barriers, or all of them, would clear without each one."""
    effects = []
    for column, (name, barrier) in enumerate(barriers().items()):
        has = ~np.isnan(stays.raised[:, column])
        others = (np.arange(len(barriers())) != column) & (~_is_exit() | (barrier["phase"] == "exit"))
        without = np.fmax(stays["recovered_at"][has], _latest(stays.cleared[has][:, others]))
        added = (stays.cleared[has, column] - without).clip(0).sum() / max(has.sum(), 1) / DAY
        effects.append({"name": name, "kind": barrier["kind"], "share": has.mean(), "days_added": added})
    return pd.DataFrame(effects)


def _is_exit() -> np.ndarray:
    return np.array([barrier["phase"] == "exit" for barrier in barriers().values()])


def _latest(moments: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(moments, axis=1)


def _course(rng: Generator, stay: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    condition, count = stay["condition"], len(stay["condition"])
    acuity = rng.normal(size=count)
    slowness = 0.42 * acuity + 0.12 * stay["frailty"] + 0.04 * stay["burden"] - 0.5
    recovery = conditions()["days"].to_numpy()[condition] * np.exp(slowness) * DAY
    hours_to_surgery = np.where(
        tagged("elective")[condition], rng.uniform(3, 6, count), rng.uniform(4, 18, count)
    )
    began = stay["admitted_at"] + np.where(tagged("surgery")[condition], hours_to_surgery * HOUR, 30).round()
    setback = happens(rng, expit(-2.7 + 0.5 * acuity + 0.3 * stay["frailty"]))
    return {
        "acuity": acuity,
        "began_at": began,
        "recovery": recovery,
        "recovered_at": began + recovery * rng.lognormal(-0.2, 0.45, count),  # the part that nobody charts
        "setback_at": np.where(setback, began + recovery * rng.uniform(0.3, 0.6, count), np.nan),
        "setback_lasts": rng.lognormal(np.log(8 * DAY), 0.8, count),
        "critical": happens(rng, expit(-2.2 + 0.9 * acuity + 2.6 * tagged("critical")[condition])),
    }


def _dispositions(rng: Generator, stay: dict[str, np.ndarray]) -> np.ndarray:
    frailty, condition = stay["frailty"], stay["condition"]
    unplanned = ~tagged("elective")[condition]
    grave = 0.6 * frailty + 0.5 * stay["acuity"] + 0.12 * stay["burden"] + 2 * unplanned
    needy = 0.9 * frailty + 0.35 * stay["acuity"] + 1.4 * tagged("rehab")[condition]
    needy += 0.3 * unplanned - 0.9 * (stay["payer"] == "Self-pay") - 0.2
    last = stay["last_disposition"]
    chances = {
        "died": expit(grave - 6.5 + 0.8 * stay["critical"]),
        "hospice": expit(grave - 6.6),
        "transfer": 0.015 * unplanned,
        "against_advice": 0.012 * unplanned * (frailty < 0.5) + 0.2 * (last == "against_advice"),
        "facility": expit(needy - 2.2 + 1.8 * (last == "facility") + 0.5 * (last == "home_care")),
        "home_care": expit(0.6 * needy - 1.3 + 1.2 * np.isin(last, ["home_care", "facility"])),
    }
    return np.select([happens(rng, chance) for chance in chances.values()], list(chances), "home")


def _barriers(rng: Generator, stay: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    count = len(stay["condition"])
    managed = np.isin(stay["payer"], ["Medicare Advantage", "Commercial", "Medicaid"])
    tags = {name: stay["disposition"] == name for name in ("home", "home_care", "facility", "hospice")}
    tags |= {
        "all": np.ones(count, dtype=bool),
        "frail": stay["frailty"] > 0.9,
        "setback": ~np.isnan(stay["setback_at"]),
        "managed": managed & tags["facility"],
    }
    raised, cleared = np.full((2, count, len(barriers())), np.nan, dtype=np.float32)
    for column, barrier in enumerate(barriers().values()):
        chances = [
            chance * (tags[tag] if tag in tags else tagged(tag)[stay["condition"]])
            for tag, chance in barrier["chance"].items()
        ]
        has = np.flatnonzero(happens(rng, np.max(chances, axis=0)))
        raised[has, column], cleared[has, column] = np.round(_span(rng, barrier, stay, has))
    return raised, cleared


def _span(
    rng: Generator, barrier: dict[str, Any], stay: dict[str, np.ndarray], has: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    began, recovery, count = stay["began_at"][has], stay["recovery"][has], len(has)
    soon = rng.uniform(0, 90, count)
    part_way = began + recovery * rng.uniform(*PART_WAY, count)
    match barrier["phase"]:
        case "acute":
            start, scale = began + soon, recovery * rng.lognormal(0, 0.22, count)
        case "setback":
            start, scale = stay["setback_at"][has] + soon, stay["setback_lasts"][has]
        case "workup":
            start, scale = part_way, rng.lognormal(np.log(DAY), 0.45, count)
        case _:  # counted from `began_at` until it is known when the patient is well
            return part_way, began + barrier["lasts"] * rng.lognormal(np.log(0.85 * DAY), 1.05, count)
    return start, start + barrier["lasts"] * scale + 30
