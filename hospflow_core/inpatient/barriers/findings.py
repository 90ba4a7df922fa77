"""A chart's barriers and milestones with their evidence, for people to read."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.catalogue import NOTE
from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.barriers.timeline import NONE

_PARTS = ("kind", "route", "name", "value", "value_unit")
_VERBS = {"medication": "given", "order": "ordered", "device": "placed"}


def findings(chart: Chart) -> pd.DataFrame:
    """A row for each `case` and `barrier` that is `raised` or clear. What has no row is unknown.

    A clear one is `reached` if it is news: a chart row says so in words, or it was raised earlier in the stay, or a
    note speaks of the move home. Where it has cleared a barrier that would still stand, that has `earlier_evidence`.
    """
    deciding = np.maximum(_newest_evidence(chart), chart.clear)
    cases, columns = np.nonzero(deciding != NONE)
    signals = chart.signals.iloc[deciding[cases, columns]].reset_index(drop=True)
    raised = chart.raised[cases, columns] != NONE
    was_raised = chart.ever_raised[cases, columns] != NONE
    is_move = np.array([one.category == "transition" for one in chart.catalogue.barriers.values()])[columns]
    is_news = was_raised | (
        (signals["measure"] == NONE) & ~signals["is_implied"] & (is_move | ~signals["is_note"])
    )
    found = pd.DataFrame(
        {
            "case": cases,
            "barrier": pd.array(np.array(list(chart.catalogue.barriers), object)[columns], "str"),
            "raised": raised,
            "reached": ~raised & is_news,
        }
    ).join(_described(chart, signals, is_over=signals["raises"] & ~raised))

    uncleared = chart.latest(chart.raising.assign(until=chart.raising["uncleared"]))[cases, columns]
    hidden = np.flatnonzero(~raised & (uncleared != NONE))
    earlier = _described(chart, chart.signals.iloc[uncleared[hidden]].set_axis(hidden), is_over=False)
    earlier = earlier.astype({"has_clock": "boolean"})
    return found.join(earlier.add_prefix("earlier_"))


def _newest_evidence(chart: Chart) -> np.ndarray:
    """What raises each barrier. Of a note's sentences, one that is newly written comes before any copy."""
    by_writing = chart.raising.sort_values("first", kind="stable").reset_index(names="signal")
    newest = np.append(by_writing["signal"], NONE)[chart.latest(by_writing)]
    return np.where(np.append(chart.signals["is_note"], False)[chart.raised], newest, chart.raised)


def _described(chart: Chart, signals: pd.DataFrame, is_over: pd.Series | bool) -> pd.DataFrame:
    entries = chart.entries.iloc[signals["entry"]].set_axis(signals.index)
    has_ended = is_over & (signals["until"] == signals["ended"])
    verbs = entries["kind"].astype(object).map(_VERBS).where(signals["raises"], "").fillna("")
    verbs = verbs.mask(is_over & (verbs == "given"), "last given").mask(has_ended, "ended")
    evidence = map(_evidence, *(entries[part].tolist() for part in _PARTS), verbs.tolist())
    has_clock = entries["ended_at_has_clock"].where(has_ended, entries["occurred_at_has_clock"])
    return entries[["known_at", "first_known_at"]].assign(
        evidence=pd.array(list(evidence), "str"),
        evidence_at=entries["ended_at"].where(has_ended, entries["occurred_at"]),
        has_clock=has_clock.astype(bool),
    )


def _evidence(kind: str, route: str, name: str, value: str, unit: str, verb: str) -> str:
    """Such as "IV cefazolin 2 g given", "Mobility: Assist x1", or a note's own sentence."""
    if kind == NOTE:
        return f"“{name}”"
    is_answer = value[:1].isalpha() or (value and kind == "plan")
    return " ".join(filter(None, (route, f"{name}:" if is_answer else name, value, unit, verb)))
