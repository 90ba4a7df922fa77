"""The published evidence on one subject, as a viewer may read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.evidence.subjects import SUBJECTS, Subject
from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.barriers.charting import BARRIER, MILESTONE
from hospflow_core.learning.estimator import BASE, expit
from hospflow_core.learning.reasons import plain_name
from hospflow_core.workspace import results
from hospflow_core.workspace.manifest import Version
from hospflow_core.workspace.viewer import Viewer

NOISE = 0.05
LARGE_MOVE = 0.15  # in the average log odds; a shift that moves them less is shown, but prompts nothing
_SPELLED_OUT = {
    "charlson": "Charlson index",
    "coci": "Continuity of care index",
    "days_past_median": "Days past the median stay",
    "drg": "DRG",
    "held_until_close": "Still booked close to the day",
    "lace": "LACE score",
    "lead_days": "Days from booking to visit",
    "mdc": "Major diagnostic category",
    "no_show_rate": "Past no-show rate",
    "no_show_rate_ahead": "Past no-show rate, booked ahead",
    "own_provider": "With their usual provider",
    "secoc": "Sequential continuity of care",
    "upc": "Share of visits with one provider",
}


@dataclass(frozen=True)
class Report:
    viewer: Viewer
    subject: Subject
    version: Version

    def studied(self, table: str) -> pd.DataFrame:
        return _or_empty(self.viewer.read(self.subject.study(table)))

    def watched(self, table: str) -> pd.DataFrame:
        return _or_empty(self.viewer.read(self.subject.watch(table)))

    @property
    def about(self) -> dict[str, Any] | None:
        """None while there is too little history to judge the model."""
        return next(iter(self.studied("about").to_dict("records")), None)

    def named(self, name: str) -> str:
        """An input in the words of those who use the model."""
        return self._names.get(name) or plain_name(name)

    @cached_property
    def _names(self) -> dict[str, str]:
        names = dict(_SPELLED_OUT)
        for key, barrier in catalogue.current(self.viewer.workspace).barriers.items():
            names[BARRIER + key] = f"Barrier: {barrier.name}"
            names[MILESTONE + key] = f"Milestone: {barrier.milestone}"
        return names

    def league(self) -> pd.DataFrame:
        """A row for each method: each measure with its interval, and how it differs from the one in use."""
        measures = self.studied("measures")
        digits = 3 if self.subject.target == "chance" else 2
        rows = measures[["method", "role", "cases"]].drop_duplicates().set_index("method")
        for measure, found in measures.set_index("method").groupby("measure", sort=False):
            rows[measure] = found["value"]
            low, high = (found[end].map(f"{{:.{digits}f}}".format) for end in ("low", "high"))
            rows[f"{measure} range"] = low + " to " + high
        in_use = rows.index[rows["role"] == "In use"][0]
        against = self.studied("differences").loc[lambda pairs: pairs["other"] == in_use].set_index("method")
        better = against["difference"] > 0 if self.subject.target == "chance" else against["difference"] < 0
        rows["against"] = better.map({True: "Better", False: "Worse"}).where(
            against["p"] < NOISE, "Within noise"
        )
        rows["p"] = against["p"].map(lambda p: "p < 0.001" if p < 0.001 else f"p = {p:.3f}")
        return rows.sort_values("role", key=lambda roles: roles != "In use", kind="stable").reset_index()

    def importance(self) -> pd.Series:
        """Each leading input's mean absolute SHAP value, largest first."""
        shares = self.studied("shap")
        if shares.empty:
            return pd.Series(dtype=float)
        shares = shares[~shares["input"].str.startswith("(")]
        return shares["share"].abs().groupby(shares["input"]).mean().sort_values(ascending=False)

    def spread(self) -> pd.DataFrame:
        """By input, most important first: the size and the range of its SHAP values."""
        shares = self.studied("shap").groupby("input")["share"]
        ends = shares.agg(Lowest="min", Median="median", Highest="max")
        return self.importance().to_frame("Mean size").join(ends)

    def shares(self, name: str) -> pd.DataFrame:
        """One input's SHAP value in each case, with its `value` in words, from the lowest value up."""
        rows = self.studied("shap").query("input == @name").sort_values(["number", "text"])
        return rows.assign(value=_values(rows).fillna("not shown"))

    def dependence(self, name: str) -> pd.DataFrame:
        by_value = self.shares(name).groupby("value", sort=False)["share"]
        return by_value.agg(Cases="size", **{"Mean SHAP value": "mean"}).reset_index(names="Value")

    def examples(self) -> pd.Series:
        """The prediction for each case that LIME has given an opinion on."""
        scores = self.studied("shap").groupby("case")["share"].sum()[self.studied("lime")["case"].unique()]
        return scores.map(expit) if self.subject.target == "chance" else scores

    def steps(self, case: int, most: int) -> pd.DataFrame:
        """From the usual case to this one, by its `most` leading inputs, each with LIME's weight."""
        own = self.studied("shap").query("case == @case")
        base, score = own.loc[own["input"] == BASE, "share"].sum(), own["share"].sum()
        leading = own[~own["input"].str.startswith("(")].sort_values("share", key=abs, ascending=False)[:most]
        weights = self.studied("lime").query("case == @case").set_index("input")["weight"]
        labels = leading["input"].map(self.named) + (": " + _values(leading)).fillna("")
        return pd.DataFrame(
            [
                (f"Usual case: {base:.2f}", base, np.nan),
                *zip(labels, leading["share"], leading["input"].map(weights), strict=True),
                ("All other inputs", score - base - leading["share"].sum(), np.nan),
                ("This case", score, np.nan),
            ],
            columns=["Input", "SHAP", "LIME"],
        )

    def reasons_to_retrain(self) -> list[str]:
        against = {"strayed": "the published predictions", "moved": "those of the months it was judged on"}
        reasons = [
            f"Recent outcomes ran {abs(ratio - 1):.0%} {'above' if ratio > 1 else 'below'} {against[alarm]}."
            for alarm, ratio in self.watched("alarms").to_numpy()
        ]
        shifts = self.watched("shifts")
        if len(shifts) and (matters := shifts["shifted"] & (shifts["moves"].abs() > LARGE_MOVE)).any():
            names = shifts.loc[matters, "input"].map(self.named)
            more = f" and {len(names) - 4} more" if len(names) > 4 else ""
            reasons.append(f"These inputs have shifted since training: {', '.join(names[:4])}{more}.")
        return reasons


def reports(viewer: Viewer) -> dict[str, Report]:
    """By title, each subject that has been studied."""
    versions = {one["folder"]: one for kept in viewer.workspace.manifest()["models"].values() for one in kept}
    return {
        subject.title: Report(viewer, subject, versions[publication["model"]])
        for subject in SUBJECTS.values()
        if (publication := results.current(viewer.workspace, subject.studies))
    }


def _values(shares: pd.DataFrame) -> pd.Series:
    numbers = shares["number"].map(
        lambda number: f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}", na_action="ignore"
    )
    is_answer = shares["input"].str.startswith((BARRIER, MILESTONE))
    answers = shares["number"].map({0: "no", 1: "yes"}).where(is_answer)
    return shares["text"].astype("str").fillna(answers.astype("str")).fillna(numbers.astype("str"))


def _or_empty(rows: pd.DataFrame | None) -> pd.DataFrame:
    return pd.DataFrame() if rows is None else rows
