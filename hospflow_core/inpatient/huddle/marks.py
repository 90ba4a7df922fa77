"""How a person's word on a barrier or a milestone weighs against the chart's."""

import pandas as pd

from hospflow_core.inpatient.huddle.records import Mark

_KEY = ["stay_id", "barrier"]
_LAST_MARK = ["mark", "author", "recorded_at", "evidence_known_at"]
_ON_MILESTONES = [Mark.NOT_REACHED, Mark.REACHED]
_EARLIER = "earlier_"  # the evidence for a barrier that a milestone cleared


def with_marks(findings: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """The chart's barriers and those added `by_hand`, each with whether it is still `open`.

    "Wrong" or "resolved" holds until the chart has newer evidence than the marker saw. Where that has happened,
    the barrier `is_back`. A sentence marked wrong is no newer for being copied into another note.
    `mark`, `author` and `recorded_at` are those of the last mark.
    """
    raised = _plain(pd.concat([findings[findings["raised"]], _reopened(findings, marks)]))
    marks = marks[~marks["mark"].isin(_ON_MILESTONES)]
    added = marks.loc[marks["mark"] == Mark.ADDED, _KEY].drop_duplicates()
    rows = raised.merge(added, how="outer").merge(_last(marks), how="left")
    dismissed = rows["mark"].isin([Mark.WRONG, Mark.RESOLVED])
    newest = _first_known(rows).where(rows["mark"] == Mark.WRONG, rows["known_at"])
    is_back = dismissed & newest.notna() & ~(newest <= rows["evidence_known_at"])
    return rows.assign(by_hand=rows["known_at"].isna(), is_back=is_back, open=~dismissed | is_back)


def milestones(findings: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """Those reached, each with whether it is `struck` as wrong, and if so by which `author`."""
    return _plain(_struck(findings[findings["reached"]], marks))


def _struck(clear: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    rows = clear.merge(_last(marks[marks["mark"].isin(_ON_MILESTONES)]), how="left")
    return rows.assign(
        struck=(rows["mark"] == Mark.NOT_REACHED) & (_first_known(rows) <= rows["evidence_known_at"])
    )


def _reopened(findings: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """The barriers that a wrong milestone had cleared, with their own evidence again."""
    if f"{_EARLIER}evidence" not in findings:  # published by the first release
        return findings[:0]
    rows = _struck(findings[findings[f"{_EARLIER}evidence"].notna()], marks)
    rows = rows.loc[rows["struck"], findings.columns]
    earlier = {name.removeprefix(_EARLIER): rows[name] for name in rows if name.startswith(_EARLIER)}
    return rows.assign(**earlier, raised=True, reached=False).astype(findings.dtypes)


def _last(marks: pd.DataFrame) -> pd.DataFrame:
    return marks.drop_duplicates(_KEY, keep="last")[[*_KEY, *_LAST_MARK]]


def _first_known(rows: pd.DataFrame) -> pd.Series:
    return rows.get("first_known_at", rows["known_at"])


def _plain(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.loc[:, ~rows.columns.str.startswith(_EARLIER)]
