"""What the chart adds to the model of leaving."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers import catalogue, teaching
from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier
from hospflow_core.inpatient.barriers.matching import text_of
from hospflow_core.inpatient.barriers.timeline import HOUR, NEVER, NONE, pick
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.task import Run

BARRIER, MILESTONE, LATEST, TREND = "barrier:", "milestone:", "latest:", "trend:"
LOCAL_VALUE, LOCAL_HOURS = "value_of:", "hours_since:"
COUNT = "open_barriers"

SAMPLED_STAYS, QUICK_STAYS = 6000, 1500  # enough to learn which names a hospital uses
FEWEST_STAYS = 10
MOST_LOCAL_NAMES = 50
CASES_AT_ONCE = 40_000
FRESH = 72 * HOUR
TREND_OVER = 24 * HOUR


class Charting:
    """A barrier is two inputs: (1, 0) while raised, (0, 1) once clear and (0, 0) when not charted.

    One input with NaN for "not charted" would let trees put raised and clear on the same side of a
    split, and clearing the barrier would then change nothing.
    """

    def fit(self, run: Run) -> Self:
        self.catalogue = catalogue.source(run.workspace)
        stays = run.facts.query("SELECT stay_id FROM stays ORDER BY admitted_at DESC, stay_id LIMIT 50000")
        size = QUICK_STAYS if run.quick else SAMPLED_STAYS
        # The hazard's sample holds these stays too, so their notes are read once.
        sample = stays[in_sample(stays["stay_id"], size)]
        self.classifier = teaching.if_needed(run.workspace, run.facts)
        chart = Chart(run.facts, self.rules, sample.assign(as_of=run.facts.moment), {}, self.classifier)
        self.lasting = chart.learn_lasting()
        barriers, measures = list(chart.catalogue.barriers), list(chart.catalogue.measures)
        worded = chart.signals[chart.signals["measure"] == NONE]  # a value in range is an input already
        self.barriers, self.milestones = (
            [barriers[place] for place in sorted(_common(signals, "column"))]
            for signals in (chart.raising, worded)
        )
        medians = chart.readings.groupby("measure")["number"].median()
        self.usual = {measures[place]: medians[place] for place in sorted(_common(chart.readings, "measure"))}
        self.local_names = _common(_unknown_to_rules(chart), "label")[:MOST_LOCAL_NAMES]
        return self

    @property
    def rules(self) -> catalogue.Catalogue:
        return catalogue.parsed(self.catalogue)

    @property
    def directions(self) -> dict[str, int]:
        """Inputs that may only raise (1) or lower (-1) the chance of leaving."""
        lowering = [COUNT, *(BARRIER + key for key in self.barriers)]
        return dict.fromkeys(lowering, -1) | {MILESTONE + key: 1 for key in self.milestones}

    @property
    def has_inputs(self) -> bool:
        return bool(self.milestones or self.usual or self.local_names)

    def inputs(self, run: Run, cases: pd.DataFrame, read: Chart | None = None) -> pd.DataFrame:
        """Row for row, from each case's `stay_id` and `as_of`. `read` is these cases' chart, as of then or later."""
        if not self.has_inputs:
            return pd.DataFrame(index=cases.index)
        if read and read.classifier is self.classifier:
            return self._inputs(read.earlier(cases)).set_axis(cases.index)
        order, parts = np.argsort(pd.factorize(cases["stay_id"])[0], kind="stable"), []
        for rows in np.array_split(order, len(cases) // CASES_AT_ONCE + 1):
            chart = Chart(run.facts, self.rules, cases.iloc[rows], self.lasting, self.classifier)
            parts.append(self._inputs(chart).set_axis(rows))
        return pd.concat(parts).sort_index().set_axis(cases.index)

    def chart(self, run: Run, cases: pd.DataFrame) -> Chart:
        return Chart(run.facts, self.rules, cases, self.lasting, self.reader(run))

    def reader(self, run: Run) -> BarrierClassifier | None:
        """The classifier, or a new one where notes began after training."""
        return self.classifier or teaching.if_needed(run.workspace, run.facts)

    def in_words(self, name: str) -> str:
        """A barrier's or a milestone's input, as the ward reads it."""
        barrier = self.rules.barriers[name.partition(":")[2]]
        return barrier.name if name.startswith(BARRIER) else barrier.milestone

    def label(self, name: str) -> str | None:
        """The same for the analyst; None for any other input."""
        kind = {BARRIER: "Barrier", MILESTONE: "Milestone"}.get(name[: name.find(":") + 1])
        return kind and f"{kind}: {self.in_words(name)}"

    def without(self, inputs: pd.DataFrame, barriers: pd.Series) -> pd.DataFrame:
        """Row for row, the inputs as they would be with that one barrier cleared and its value back to normal."""
        own = pd.Index([name for name in inputs if name in self.directions or name.startswith(LATEST)])
        values, place = inputs[own].to_numpy(np.float32, copy=True), own.get_loc
        for key, rows in barriers.groupby(barriers.to_numpy()).indices.items():
            values[rows, place(COUNT)] -= values[rows, place(BARRIER + key)]
            values[rows, place(BARRIER + key)] = 0
            if key in self.milestones:
                values[rows, place(MILESTONE + key)] = 1
            for measure in {rule.measure for rule in self.rules.barriers[key].raised} & self.usual.keys():
                values[rows, place(LATEST + measure)] = self.usual[measure]
        return pd.concat([inputs.drop(columns=own), pd.DataFrame(values, inputs.index, own)], axis=1)

    def _inputs(self, chart: Chart) -> pd.DataFrame:
        columns = self._barriers(chart) | self._values(chart) | self._local(chart)
        return pd.DataFrame(np.array(list(columns.values()), np.float32).T, columns=list(columns))

    def _barriers(self, chart: Chart) -> dict[str, np.ndarray]:
        places = pd.Index(list(chart.catalogue.barriers)).get_indexer
        raised = chart.raised[:, places(self.barriers)] != NONE
        clear = chart.clear[:, places(self.milestones)] != NONE
        return (
            {COUNT: raised.sum(axis=1)}
            | _named(BARRIER, self.barriers, raised)
            | _named(MILESTONE, self.milestones, clear)
        )

    def _values(self, chart: Chart) -> dict[str, np.ndarray]:
        """Each measure's latest value, and its change from the latest that is a day old."""
        readings = chart.readings.reset_index(drop=True)
        now = readings.assign(column=readings["measure"], until=readings["happened"] + FRESH)
        before = now.assign(
            since=np.maximum(now["since"], now["happened"] + TREND_OVER), until=now["until"] + TREND_OVER
        )
        places = pd.Index(list(chart.catalogue.measures)).get_indexer(list(self.usual))
        latest, earlier = (
            chart.timeline.latest(spans, len(chart.catalogue.measures))[:, places] for spans in (now, before)
        )
        values = pick(readings["number"], latest)
        trends = np.where(latest == earlier, np.nan, values - pick(readings["number"], earlier))
        return _named(LATEST, list(self.usual), values) | _named(TREND, list(self.usual), trends)

    def _local(self, chart: Chart) -> dict[str, np.ndarray]:
        """A number's latest value; for anything else, the hours since it was last charted, unless it has ended."""
        spans = _unknown_to_rules(chart)
        spans = spans.assign(column=pd.Index(self.local_names).get_indexer(spans["label"]))
        rows = chart.timeline.latest(spans[spans["column"] != NONE], len(self.local_names))
        hours = (chart.timeline.now[:, None] - pick(chart.times["happened"], rows)) / HOUR
        is_value = np.array([name.startswith(LOCAL_VALUE) for name in self.local_names], bool)
        return _named("", self.local_names, np.where(is_value, pick(chart.entries["number"], rows), hours))


def _unknown_to_rules(chart: Chart) -> pd.DataFrame:
    """The entries that no rule reads, each with the `label` of the input that it would make."""
    entries = chart.unread
    labels = [
        label
        for kind, name, words, unit, route, *_ in chart.forms.itertuples(index=False)
        for label in (
            f"{LOCAL_HOURS}{text_of(name, words)} ({f'{kind} {route}'.strip()})".lower(),
            f"{LOCAL_VALUE}{text_of(name, '')} ({f'{kind} {unit}'.strip()})".lower(),
        )
    ]
    measured = entries["number"].notna() & entries["kind"].isin(["lab", "vital", "assessment"])
    codes, distinct = pd.factorize(pd.Series(labels, dtype="str"), sort=True)
    label = pd.Categorical.from_codes(codes[2 * entries["form"] + measured], distinct)
    times = chart.times.loc[entries.index]
    return times.assign(
        label=label, until=times["ended"].where(entries["kind"].isin(["order", "device"]), NEVER)
    )


def _common(rows: pd.DataFrame, by: str) -> list:
    """The values of `by` that enough stays have, the commonest first."""
    stays = rows.groupby(by)["stay"].nunique().sort_values(ascending=False, kind="stable")
    return stays.index[stays >= FEWEST_STAYS].tolist()


def _named(prefix: str, names: list[str], columns: np.ndarray) -> dict[str, np.ndarray]:
    return {prefix + name: column for name, column in zip(names, columns.T, strict=True)}
