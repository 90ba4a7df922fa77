"""The published evidence on one outcome, as a viewer may read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.evidence import published
from hospflow_core.evidence.evaluation import IN_USE
from hospflow_core.evidence.explanations import OTHERS
from hospflow_core.learning import versions
from hospflow_core.learning.estimator import BASE, expit
from hospflow_core.learning.task import Outcome, Task
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import results
from hospflow_core.workspace.manifest import Version
from hospflow_core.workspace.viewer import Viewer

NOISE = 0.05  # the p-value above which a difference is put down to chance


@dataclass(frozen=True)
class Report:
    viewer: Viewer
    task: Task
    outcome: Outcome
    version: Version

    def evaluated(self, table: str) -> pd.DataFrame:
        return _or_empty(self.viewer.read(published.evaluation(self.outcome, table)))

    def monitored(self, table: str) -> pd.DataFrame:
        return _or_empty(self.viewer.read(published.monitoring(self.outcome, table)))

    @property
    def about(self) -> dict[str, Any] | None:
        """None while there is too little history to judge the model."""
        return next(iter(self.evaluated("about").to_dict("records")), None)

    @property
    def is_classification(self) -> bool:
        return self.outcome.objective == "classification"

    @property
    def is_baseline(self) -> bool:
        """With no holdout, an outcome's own selection always falls back on its baseline."""
        if self.about:
            return self.about["is_baseline"]
        return "(baseline" in self.version["method"] or not self.outcome.made_from

    @property
    def alarms(self) -> list[str]:
        return list(self.monitored("alarms").get("alarm", ()))

    def extras(self) -> dict[str, pd.DataFrame]:
        """The task's own tables, by title."""
        titles = self.about["extras"] if self.about else ()
        return {title: self.evaluated(f"extra-{place}") for place, title in enumerate(titles)}

    def named(self, feature: str) -> str:
        return self.labels[feature]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each feature of the method in use, in the words of those who use it."""
        return {row["feature"]: row["label"] for row in self.evaluated("features").to_dict("records")}

    def league(self) -> pd.DataFrame:
        """A row for each method: each measure with its interval, and how it differs from the one in use."""
        measures = self.evaluated("measures")
        digits = 3 if self.is_classification else 2
        rows = measures[["method", "role", "cases"]].drop_duplicates().set_index("method")
        for measure, found in measures.set_index("method").groupby("measure", sort=False):
            rows[measure] = found["value"]
            low, high = (found[end].map(f"{{:.{digits}f}}".format) for end in ("low", "high"))
            rows[f"{measure} range"] = low + " to " + high
        in_use = rows.index[rows["role"] == IN_USE][0]
        against = (
            self.evaluated("differences").loc[lambda pairs: pairs["other"] == in_use].set_index("method")
        )
        better = against["difference"] > 0 if self.is_classification else against["difference"] < 0
        rows["against"] = better.map({True: "Better", False: "Worse"}).where(
            against["p"] < NOISE, "Within noise"
        )
        rows["p"] = against["p"].map(lambda p: "p < 0.001" if p < 0.001 else f"p = {p:.3f}")
        return rows.sort_values("role", key=lambda roles: roles != IN_USE, kind="stable").reset_index()

    def importance(self) -> pd.Series:
        """Each leading feature's mean absolute SHAP value, largest first."""
        attributions = self.evaluated("shap")
        if attributions.empty:
            return pd.Series(dtype=float)
        rows = _of_features(attributions)
        return rows["attribution"].abs().groupby(rows["feature"]).mean().sort_values(ascending=False)

    def spread(self) -> pd.DataFrame:
        """By feature, most important first: the size and the range of its SHAP values."""
        attributions = self.evaluated("shap").groupby("feature")["attribution"]
        ends = attributions.agg(Lowest="min", Median="median", Highest="max")
        return self.importance().to_frame("Mean size").join(ends)

    def attributions(self, name: str) -> pd.DataFrame:
        """One feature's SHAP value in each case, with its `value` in words, from the lowest value up."""
        rows = self.evaluated("shap").query("feature == @name").sort_values(["number", "text"])
        return rows.assign(value=_values(rows).fillna("not shown"))

    def dependence(self, name: str) -> pd.DataFrame:
        by_value = self.attributions(name).groupby("value", sort=False)["attribution"]
        return by_value.agg(Cases="size", **{"Mean SHAP value": "mean"}).reset_index(names="Value")

    def examples(self) -> pd.Series:
        """The prediction for each case that LIME has given an opinion on."""
        scores = (
            self.evaluated("shap")
            .groupby("case")["attribution"]
            .sum()[self.evaluated("lime")["case"].unique()]
        )
        return scores.map(expit) if self.is_classification else scores

    def steps(self, case: int, most: int) -> pd.DataFrame:
        """From the usual case to this one, by its `most` leading features, each with LIME's weight."""
        own = self.evaluated("shap").query("case == @case")
        base, score = own.loc[own["feature"] == BASE, "attribution"].sum(), own["attribution"].sum()
        leading = _of_features(own).sort_values("attribution", key=abs, ascending=False)[:most]
        weights = self.evaluated("lime").query("case == @case").set_index("feature")["weight"]
        labels = leading["feature"].map(self.named) + (": " + _values(leading)).fillna("")
        return pd.DataFrame(
            [
                (f"Usual case: {base:.2f}", base, np.nan),
                *zip(labels, leading["attribution"], leading["feature"].map(weights), strict=True),
                ("All other inputs", score - base - leading["attribution"].sum(), np.nan),
                ("This case", score, np.nan),
            ],
            columns=["Input", "SHAP", "LIME"],
        )


def reports(viewer: Viewer) -> dict[str, Report]:
    """By title, each outcome that has been evaluated."""
    workspace = viewer.workspace
    return {
        outcome.title: Report(viewer, task, outcome, version)
        for task in TASKS.values()
        for outcome in task.outcomes
        if (publication := results.current(workspace, published.evaluation(outcome).task))
        and (version := versions.named(workspace.manifest(), task.name, publication["model"]))
    }


def _of_features(attributions: pd.DataFrame) -> pd.DataFrame:
    return attributions[~attributions["feature"].isin([BASE, OTHERS])]


def _values(attributions: pd.DataFrame) -> pd.Series:
    numbers = attributions["number"].map(
        lambda number: f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}", na_action="ignore"
    )
    return attributions["text"].astype("str").fillna(numbers.astype("str"))


def _or_empty(rows: pd.DataFrame | None) -> pd.DataFrame:
    return pd.DataFrame() if rows is None else rows
