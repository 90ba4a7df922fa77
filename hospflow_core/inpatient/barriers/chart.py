"""Reading the chart: for each case, which barriers are raised, which are clear and which are unknown."""

import copy
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers import signals
from hospflow_core.inpatient.barriers.catalogue import NOTE, Catalogue
from hospflow_core.inpatient.barriers.entries import forms_of, read_entries
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier
from hospflow_core.inpatient.barriers.matching import text_of
from hospflow_core.inpatient.barriers.measures import in_first_unit, measure_of
from hospflow_core.inpatient.barriers.timeline import NEVER, NONE, Timeline, seconds
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.freshness import GRACE

FEWEST_TO_JUDGE = 5


class Chart:
    """`lasting` says which entries run until a charted end, as `learn_lasting` found."""

    def __init__(
        self,
        facts: Facts,
        catalogue: Catalogue,
        cases: pd.DataFrame,
        lasting: dict[str, bool],
        classifier: BarrierClassifier | None = None,
    ) -> None:
        self.catalogue, self.lasting, self.classifier = catalogue, lasting, classifier
        self.timeline = Timeline(cases)
        self._stopped_at = facts.fresh_until("events") + GRACE
        self.events_have_stopped = (cases["as_of"] > self._stopped_at).to_numpy()
        self.entries = read_entries(facts, catalogue, classifier, cases)
        self.forms = forms_of(self.entries)
        self.times = pd.DataFrame(
            {
                "stay": self.timeline.stays.get_indexer(self.entries["stay_id"]),
                "happened": seconds(self.entries["happened"]),
                "since": seconds(self.entries["known_at"]),
                "ended": seconds(self.entries["ended"]),
            }
        )

    def earlier(self, cases: pd.DataFrame) -> Self:
        """The same stays, in the same order, at earlier moments. Nothing is read twice."""
        other = copy.copy(self)
        for name in ("raised", "ever_raised", "clear"):
            vars(other).pop(name, None)
        other.signals, other.readings, other.timeline = self.signals, self.readings, Timeline(cases)
        other.events_have_stopped = (cases["as_of"] > self._stopped_at).to_numpy()
        return other

    @cached_property
    def readings(self) -> pd.DataFrame:
        """By entry, each measured value: its `measure`, by place in the catalogue, and its `number`."""
        keys, numbers = list(self.catalogue.measures), self.entries["number"].to_numpy(float, na_value=np.nan)
        measures, converted = np.full(len(numbers), NONE), np.full(len(numbers), np.nan)
        rows_of = self.entries.groupby("form").indices
        for form, kind, name, words, unit, *_ in self.forms[self.forms["kind"] != NOTE].itertuples():
            if key := measure_of(self.catalogue, kind, text_of(name, ""), unit):
                rows, measure = rows_of[form], self.catalogue.measures[key]
                measures[rows] = keys.index(key)
                converted[rows] = in_first_unit(self.catalogue, measure, unit or words, numbers[rows])
        return self.times.assign(measure=measures, number=converted.round(6))[np.isfinite(converted)]

    @cached_property
    def signals(self) -> pd.DataFrame:
        """What each `entry` says of a barrier: see `signals.in_time`."""
        is_measured = np.isin(self.forms.index, self.entries["form"].to_numpy()[self.readings.index])
        by_form = pd.concat(
            [
                signals.by_words(self.catalogue, self.classifier, self.forms[~is_measured]),
                signals.by_words(self.catalogue, None, self.forms[is_measured]),
            ]
        )
        worded = self.entries[["form"]].reset_index(names="entry").merge(by_form).drop(columns="form")
        said = pd.concat([worded, signals.by_limits(self.catalogue, self.readings)])
        kinds, form = self.forms["kind"], self.entries["form"].to_numpy()
        times = self.times.assign(
            first=seconds(self.entries["first_known_at"]),
            kind=pd.Index(list(self.catalogue.kinds)).get_indexer(kinds)[form],
            is_note=(kinds == NOTE).to_numpy(bool)[form],
            is_diet=(kinds == "diet").to_numpy(bool)[form],
            lasts=self._lasts()[form],
        )
        return signals.in_time(self.catalogue, said, times)

    @cached_property
    def raised(self) -> np.ndarray:
        """For each case and barrier, the latest signal that holds it up, or `NONE`."""
        return self.latest(self.raising)

    @cached_property
    def ever_raised(self) -> np.ndarray:
        return self.latest(self.raising.assign(until=NEVER))

    @cached_property
    def clear(self) -> np.ndarray:
        """For each case and barrier, the latest signal that shows it to be clear. With neither, it is unknown."""
        signals = self.signals
        said = signals.assign(until=signals["until"].mask(signals["is_blank"], NEVER))[~signals["raises"]]
        over = signals[signals["settles"]]
        over = over.assign(since=np.maximum(over["since"], over["until"]), until=NEVER)
        clear = self.latest(pd.concat([said, over]))
        # An old all-clear says nothing once a later order or result has lapsed unanswered.
        happened = np.append(signals["happened"], 0)
        can_age = np.append(~signals["raises"] & ~signals["window"], False)
        stale = can_age[clear] & (happened[self.ever_raised] > happened[clear])
        # With no events coming in, a day without a dose is no news, and what was clear may not be.
        stale |= self.events_have_stopped[:, None] & np.append(~signals["is_note"], False)[clear]
        return np.where(
            (self.raised != NONE) | stale | np.append(signals["is_blank"], False)[clear], NONE, clear
        )

    @property
    def holds_until(self) -> np.ndarray:
        """Where each stay is one case: for each, the second at which a finding may next run out with no news."""
        signals = self.signals[self.signals["raises"] | self.signals.index.isin(self.clear.ravel())]
        stay, soonest = signals["stay"].to_numpy(), np.full(len(self.timeline.now), NEVER)
        for ends in signals[["until", "uncleared"]].to_numpy(np.int64).T:
            np.minimum.at(soonest, stay, np.where(ends > self.timeline.now[stay], ends, NEVER))
        return soonest

    @cached_property
    def raising(self) -> pd.DataFrame:
        return self.signals[self.signals["raises"]]

    def latest(self, spans: pd.DataFrame) -> np.ndarray:
        return self.timeline.latest(spans, len(self.catalogue.barriers))

    @cached_property
    def unread(self) -> pd.DataFrame:
        """The entries that say nothing of any barrier or measure."""
        unread = np.ones(len(self.entries), bool)
        unread[np.concatenate([self.signals["entry"], self.readings.index])] = False
        return self.entries[unread]

    def _lasts(self) -> np.ndarray:
        by_name, by_kind = _lasting_keys(self.forms)
        return np.array(
            [
                self.lasting.get(name, self.lasting.get(kind, False))
                for name, kind in zip(by_name, by_kind, strict=True)
            ],
            bool,
        )

    def learn_lasting(self) -> dict[str, bool]:
        """Which entries this hospital usually gives an end, by name and, for rare names, by kind.

        A course of a drug with no end yet is still running; a single dose with none is long over.
        """
        is_event = (self.forms["kind"] != NOTE).to_numpy(bool)
        counts = self.entries.groupby("form")["ended"].agg(["count", "size"])[is_event]
        totals = pd.concat(counts.groupby(keys).sum() for keys in _lasting_keys(self.forms[is_event]))
        totals = totals[totals["size"] >= FEWEST_TO_JUDGE]
        return (totals["count"] > totals["size"] / 2).to_dict()


def _lasting_keys(forms: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    rows = list(zip(forms["kind"], forms["name"], forms["route"], strict=True))
    return (
        np.array([f"{kind}: {name} {route}" for kind, name, route in rows], object),
        np.array([f"{kind} by a route" if route else kind for kind, _, route in rows], object),
    )
