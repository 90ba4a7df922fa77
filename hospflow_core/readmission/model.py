"""The readmission model: a classifier each for patients in a bed, at discharge, and after a late note."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset, grouped
from hospflow_core.learning.ensemble import Blend, Subset
from hospflow_core.learning.estimator import Estimator
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.readmission import planned
from hospflow_core.readmission.cases import (
    AT_DISCHARGE,
    IN_BED,
    MOST_CASES,
    UPDATED,
    labelled_discharges,
    labelled_midnights,
    labelled_updates,
)
from hospflow_core.readmission.combination import Combination
from hospflow_core.readmission.features import DAYS_SINCE, commonest_labs, readmission_features
from hospflow_core.readmission.lace import Lace, lace_parts
from hospflow_core.readmission.notes import NOTES
from hospflow_core.readmission.readers.filters import strong_filters
from hospflow_core.readmission.readers.forest import PhraseForest
from hospflow_core.readmission.readers.network import NoteNetwork
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in
from hospflow_core.readmission.readers.sparse import PhraseModel
from hospflow_core.workspace.facts import Facts

FEWEST_WITH_NOTES, FEWEST_FOR_NETWORK = 200, 1500  # cases
QUICK_CASES = 4000


class ReadmissionModel(Model):
    task = AT_DISCHARGE

    def fit(self, run: Run) -> Self:
        self.definition, self.labs = planned.definition(run.facts), commonest_labs(run.facts)
        discharged = labelled_discharges(run.facts, QUICK_CASES if run.quick else MOST_CASES)
        leaving = _dataset(run.facts, discharged, self.labs)
        default = _default(leaving, None if run.quick else NoteNetwork())
        main = ModelSelection(Lace(), default, _challengers(leaving) if run.compare else [], run.periods)
        self.selections = {AT_DISCHARGE: main.learn(leaving)}
        tried = main.validated(default.method)
        network = _network(self.parts(AT_DISCHARGE))
        self.filters = strong_filters(network or _network(getattr(tried, "estimators_", [])), leaving)
        self.network_in_use = network is not None

        if len(staying := _dataset(run.facts, labelled_midnights(run.facts, discharged), self.labs)):
            default = _default(staying, network and NoteNetwork(network.pretrained_))
            self.selections |= {IN_BED: ModelSelection(Lace(), default, periods=run.periods).learn(staying)}
        if len(late := labelled_updates(run.facts, discharged)):
            updated = _dataset(run.facts, late, self.labs)
            self.selections |= {
                UPDATED: ModelSelection(Lace(), _default(updated, None), periods=run.periods).learn(updated)
            }
        self.usual_rate = float(leaving.outcome.mean())
        structured = main.explain(leaving.sample(300).features).drop(columns=NOTES, errors="ignore")
        self.before_notes = float(structured.sum(axis=1).mean())  # the usual patient's log odds
        return self

    @property
    def signature(self) -> str:
        """Differs between any two that have learned differently."""
        return repr(
            (self.usual_rate, self.before_notes, [one.calibration_ for one in self.selections.values()])
        )

    def selection(self, stage: str) -> ModelSelection:
        """With too little history for a stage of its own, the one for discharge serves."""
        return self.selections.get(stage, self.selections[AT_DISCHARGE])

    def parts(self, stage: str) -> list[Estimator]:
        """The estimators that make up the score."""
        best = self.selection(stage).best_
        return [part for part, _ in best.in_use()] if isinstance(best, Combination) else [best]

    def reads_notes(self, stage: str) -> bool:
        return any(isinstance(part, Reader) for part in self.parts(stage))

    def chances(self, features: pd.DataFrame, stages: pd.Series) -> np.ndarray:
        chances = np.empty(len(features))
        for selection, rows in self._by_selection(stages):
            chances[rows] = selection.predict_mean(features.iloc[rows].reset_index(drop=True))
        return chances

    def attributions(self, features: pd.DataFrame, stages: pd.Series) -> pd.DataFrame:
        parts = [
            selection.explain(features.iloc[rows].reset_index(drop=True)).set_axis(rows)
            for selection, rows in self._by_selection(stages)
        ]
        return pd.concat(parts).sort_index().fillna(0) if parts else pd.DataFrame()

    def spans(self, notes: str, stage: str) -> list[Span]:
        """The words' attributions, in calibrated log odds."""
        selection = self.selection(stage)
        found = selection.best_.spans(notes) if isinstance(selection.best_, Reader) else []
        return [span._replace(attribution=span.attribution * selection.calibration_.slope) for span in found]

    def _by_selection(self, stages: pd.Series) -> Iterator[tuple[ModelSelection, np.ndarray]]:
        for stage in stages.unique():
            yield self.selection(stage), np.flatnonzero(stages == stage)


def _dataset(facts: Facts, labelled: pd.DataFrame, labs: list[str]) -> Dataset:
    cases = grouped(labelled.drop(columns="readmitted"), "stay_id")
    features = readmission_features(facts, cases, labs)
    return Dataset(
        cases,
        features if "updated" in cases else features.drop(columns=DAYS_SINCE),
        labelled["readmitted"].to_numpy(float),
    )


def _network(parts: list[Estimator]) -> NoteNetwork | None:
    return next((part for part in parts if isinstance(part, NoteNetwork)), None)


def _with_notes(dataset: Dataset) -> int:
    """How many of the training cases have notes to learn from."""
    return sum(map(bool, texts_in(dataset.split()[0].features))) if len(dataset) else 0


def _default(dataset: Dataset, network: NoteNetwork | None) -> Estimator:
    trees = BoostedTrees(params={"num_leaves": 4, "learning_rate": 0.05, "feature_fraction": 0.3})
    structured = Subset("Structured data", Blend("", [trees, Linear(alpha=20, knots=2)]), f"^(?!{NOTES}$)")
    with_notes = _with_notes(dataset)
    if with_notes < FEWEST_WITH_NOTES:
        return structured
    networks = [network] if network and with_notes >= FEWEST_FOR_NETWORK else []
    return Combination("Combined model", [structured, PhraseModel(), *networks])


def _challengers(dataset: Dataset) -> list[Estimator]:
    if _with_notes(dataset) < FEWEST_WITH_NOTES:
        return [lace_parts()]
    with_lace = Combination(f"{NoteNetwork.method} with LACE's parts", [lace_parts(), NoteNetwork()])
    return [lace_parts(), PhraseForest(), NoteNetwork(), with_lace]
