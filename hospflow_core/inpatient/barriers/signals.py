"""What each entry says of a barrier, and for how long.

A signal is a span of time that starts when its entry became known and stops when its end did. So whether it holds
at a moment depends on nothing that was charted after that moment.
"""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers import matching
from hospflow_core.inpatient.barriers.catalogue import FOREVER, NOTE, Catalogue
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier
from hospflow_core.inpatient.barriers.sentences import read_texts
from hospflow_core.inpatient.barriers.timeline import HOUR, NEVER, NONE
from hospflow_core.tables import DESTINATION

IN_PROSE = ("assessment", "plan")  # kinds of entry that the classifier reads where no rule does
_SAID = {"form": int, "rule": int, "raises": bool}


def by_words(catalogue: Catalogue, classifier: BarrierClassifier | None, forms: pd.DataFrame) -> pd.DataFrame:
    """For each `form`, the `rule`s that read it, and whether each `raises` its barrier."""
    said, unread = [], {}
    for form, kind, name, words, _, route, rule, raises in forms.itertuples():
        found = [(rule, raises)] if kind == NOTE else matching.verdicts(catalogue, kind, name, words, route)
        said += [(form, *verdict) for verdict in found]
        if kind in IN_PROSE and not found and (words or kind == "plan") and name.lower() != DESTINATION:
            unread[form] = matching.text_of(name, words)
    if classifier:
        by_form = zip(unread, read_texts(catalogue, classifier, unread.values()), strict=True)
        said += [(form, one.rule, one.raises) for form, own in by_form for one in own]
    return pd.DataFrame(said, columns=list(_SAID)).astype(_SAID).drop_duplicates()


def by_limits(catalogue: Catalogue, readings: pd.DataFrame) -> pd.DataFrame:
    """Likewise for each `entry` that holds a measured value."""
    limits = [(raises, rule.below, rule.above) for _, raises, rule in catalogue.rules]
    rules = pd.DataFrame(limits, columns=["raising", "below", "above"]).join(_rules(catalogue)["measure"])
    values = readings[["measure", "number"]].reset_index(names="entry").merge(rules.reset_index(names="rule"))
    outside = (values["number"] < values["below"]) | (values["number"] > values["above"])
    return values[["entry", "rule"]].assign(raises=outside == values["raising"])


def in_time(catalogue: Catalogue, said: pd.DataFrame, times: pd.DataFrame) -> pd.DataFrame:
    """Each signal with its barrier's `column`, and `until` when it holds, or would hold if left `uncleared`.

    `times` has a row for each entry, with its `kind` by place in the catalogue and whether it `lasts` to a charted
    end. A signal `settles` if its end is news: a dose that is past or a device that is out, but no lapsed order.
    """
    said = said.sort_values(["entry", "rule"], ignore_index=True)
    tables = ((times, "entry"), (_rules(catalogue), "rule"))
    signals = pd.concat(
        [said, *(table.iloc[said[by]].reset_index(drop=True) for table, by in tables)], axis=1
    )
    signals = _with_those_settled(catalogue, signals)
    raises, lasts, ended, window = (signals[name] for name in ("raises", "lasts", "ended", "window"))
    of_kind = np.array(
        [*((kind.hours, kind.longest_hours) for kind in catalogue.kinds.values()), (FOREVER,) * 2]
    )
    hours, longest = of_kind[signals["kind"]].T
    hours = signals["hours"].fillna(pd.Series(hours).where(raises | (signals["measure"] != NONE), FOREVER))
    lapses = _after(signals["happened"], hours)
    gives_up = np.maximum(_after(signals["happened"], signals["longest"].fillna(pd.Series(longest))), lapses)

    runs = np.minimum(ended, np.where(lasts, gives_up, lapses))
    is_fixed = window & ~signals["continuous"]  # holds whatever is charted next
    uncleared = np.where(is_fixed, np.where(lasts, np.maximum(runs, lapses), lapses), runs)
    until = np.where(is_fixed, uncleared, np.minimum(uncleared, _cleared_at(signals)))
    is_past = window & (~lasts | (ended <= gives_up) | (gives_up == lapses))
    has_ended = (until == ended) & ~signals["is_diet"]  # the end of one diet says nothing of the next
    return signals.assign(
        until=np.where(raises, until, lapses),
        uncleared=uncleared,
        settles=raises & (signals["measure"] == NONE) & (is_past | has_ended),
        is_blank=~raises & (hours == 0),  # replaces what was known, and says nothing
    )


def _rules(catalogue: Catalogue) -> pd.DataFrame:
    barriers, measures = list(catalogue.barriers), ["", *catalogue.measures]
    return pd.DataFrame(
        {
            "column": barriers.index(barrier),
            "measure": measures.index(rule.measure) - 1,
            "hours": rule.within_hours or rule.hours,
            "longest": rule.longest_hours,
            "window": bool(rule.within_hours),
            "continuous": rule.continuous,
        }
        for barrier, _, rule in catalogue.rules
    ).astype({"hours": float, "longest": float})


def _after(moments: pd.Series, hours: pd.Series) -> pd.Series:
    return moments + np.minimum(hours * HOUR, NEVER).astype(np.int64)


def _with_those_settled(catalogue: Catalogue, signals: pd.DataFrame) -> pd.DataFrame:
    """A bed that is found also settles the advice to find one."""
    keys, is_worded = list(catalogue.barriers), signals["measure"] == NONE
    copies = [
        signals[
            is_worded
            & (signals["column"] == keys.index(label[1:]))
            & (signals["raises"] == (label[0] == "+"))
        ].assign(column=column, raises=False, is_implied=True)
        for column, barrier in enumerate(catalogue.barriers.values())
        for label in barrier.settled_by.split()
        if label[1:] in keys
    ]
    signals = signals.assign(is_implied=False)
    return pd.concat([signals, *copies]).sort_values("entry", kind="stable", ignore_index=True)


def _cleared_at(signals: pd.DataFrame) -> np.ndarray:
    """When each signal was known to be over. A note gives way to any later news, and overrules no measured value.

    Against a chart row, a sentence dates from its first writing: "CT done", copied forward, ends no newer order.
    """
    is_note, clears = signals["is_note"], signals[~signals["raises"]]
    ends = signals[
        signals["raises"] & (signals["ended"] < NEVER) & ~(signals["window"] & ~signals["continuous"])
    ]
    ends = ends.assign(happened=ends["ended"], since=np.maximum(ends["since"], ends["ended"]))
    first_written = clears.assign(happened=clears["happened"].mask(clears["is_note"], clears["first"]))
    cleared = np.full(len(signals), NEVER)
    for which, by in (
        (is_note, pd.concat([clears, ends])),
        (~is_note & (signals["measure"] == NONE), first_written),
        (signals["measure"] != NONE, clears[~clears["is_note"]]),
    ):
        raising = signals[which & signals["raises"] & ~(signals["window"] & ~signals["continuous"])]
        cleared[raising.index] = _first_clear(raising, by)
    return cleared


def _first_clear(raising: pd.DataFrame, clears: pd.DataFrame) -> np.ndarray:
    """When the first all-clear that happened with or after each signal became known."""
    parts = ["stay", "column", "happened", "since"]
    both = pd.concat([clears[parts], raising[parts].assign(since=NEVER)], ignore_index=True)
    backwards = both.sort_values("happened", ascending=False, kind="stable")
    return backwards.groupby(["stay", "column"])["since"].cummin().sort_index().to_numpy()[len(clears) :]
