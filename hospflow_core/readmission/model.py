"""The readmission model: one contest for the moment of discharge, and one for patients still in a bed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.challengers.variants import Without
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.estimator import Blend, Estimator
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import Trees
from hospflow_core.readmission import planned
from hospflow_core.readmission.cases import MOST_CASES, labelled_discharges, labelled_midnights
from hospflow_core.readmission.combination import Combination
from hospflow_core.readmission.features import commonest_labs, readmission_features
from hospflow_core.readmission.lace import Lace, LaceParts
from hospflow_core.readmission.notes import NOTES
from hospflow_core.readmission.readers.filters import strong_filters
from hospflow_core.readmission.readers.forest import PhraseForest
from hospflow_core.readmission.readers.network import NoteNetwork
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in
from hospflow_core.readmission.readers.sparse import PhraseModel
from hospflow_core.workspace.facts import Facts

AT_DISCHARGE, IN_BED = "readmission", "readmission, scored in a bed"
FEWEST_WITH_NOTES, FEWEST_FOR_NETWORK = 200, 1500  # cases
QUICK_CASES = 4000


class ReadmissionModel(Model):
    def fit(self, run: Run) -> Self:
        self.definition, self.labs = planned.definition(run.facts), commonest_labs(run.facts)
        discharged = labelled_discharges(run.facts, QUICK_CASES if run.quick else MOST_CASES)
        leaving = examples(run.facts, discharged, self.labs)
        staying = examples(run.facts, labelled_midnights(run.facts, discharged), self.labs)
        network = NoteNetwork()
        default = _default(leaving, None if run.quick else network)
        challengers = _challengers(leaving, network) if run.compare else []
        self.contests = {AT_DISCHARGE: Contest(Lace(), default, challengers).fit(leaving)}
        if len(staying):
            second = NoteNetwork(network.pretrained) if network in self.parts(AT_DISCHARGE) else None
            self.contests[IN_BED] = Contest(Lace(), _default(staying, second)).fit(staying)

        self.usual_rate = float(leaving.outcome.mean())
        sample = leaving.at_most(300).inputs
        shares = self.contests[AT_DISCHARGE].explain(sample).drop(columns=NOTES, errors="ignore")
        self.before_notes = float(shares.sum(axis=1).mean())  # the usual patient's log odds
        self.filters = strong_filters(network, leaving)
        return self

    def contest_of(self, leaving: bool) -> str:
        return AT_DISCHARGE if leaving or IN_BED not in self.contests else IN_BED

    def parts(self, contest: str) -> list[Estimator]:
        """The models that make up the score."""
        winner = self.contests[contest].winner
        return [part for part, _ in winner.in_use()] if isinstance(winner, Combination) else [winner]

    def reads_notes(self, contest: str) -> bool:
        return any(isinstance(part, Reader) for part in self.parts(contest))

    def chances(self, inputs: pd.DataFrame, leaving: pd.Series) -> np.ndarray:
        chances = np.empty(len(inputs))
        for contest, rows in self._by_contest(leaving):
            chances[rows] = contest.predict(inputs.iloc[rows].reset_index(drop=True))
        return chances

    def shares(self, inputs: pd.DataFrame, leaving: pd.Series) -> pd.DataFrame:
        """Each input's share of each score's log odds."""
        parts = [
            contest.explain(inputs.iloc[rows].reset_index(drop=True)).set_axis(rows)
            for contest, rows in self._by_contest(leaving)
        ]
        return pd.concat(parts).sort_index().fillna(0) if parts else pd.DataFrame()

    def spans(self, notes: str, leaving: bool) -> list[Span]:
        """The words' shares of the calibrated log odds."""
        contest = self.contests[self.contest_of(leaving)]
        found = contest.winner.spans(notes) if isinstance(contest.winner, Reader) else []
        return [span._replace(attribution=span.attribution * contest.calibration.slope) for span in found]

    def _by_contest(self, leaving: pd.Series) -> Iterator[tuple[Contest, np.ndarray]]:
        for flag in leaving.unique():
            yield self.contests[self.contest_of(flag)], np.flatnonzero(leaving == flag)


def examples(facts: Facts, labelled: pd.DataFrame, labs: list[str]) -> Examples:
    cases = labelled.drop(columns="readmitted")
    return Examples(cases, readmission_features(facts, cases, labs), labelled["readmitted"].to_numpy(float))


def structured() -> Estimator:
    trees = Trees(num_leaves=4, learning_rate=0.05, feature_fraction=0.3)
    return Without("Structured data", Blend("", [trees, Linear(penalty=20, knots=2)]), NOTES)


def _with_notes(examples: Examples) -> int:
    """How many of the earlier cases have notes to learn from."""
    return sum(map(bool, texts_in(examples.split()[0].inputs))) if len(examples) else 0


def _default(examples: Examples, network: NoteNetwork | None) -> Estimator:
    with_notes = _with_notes(examples)
    if with_notes < FEWEST_WITH_NOTES:
        return structured()
    networks = [network] if network and with_notes >= FEWEST_FOR_NETWORK else []
    return Combination("Combined model", [structured(), PhraseModel(), *networks])


def _challengers(examples: Examples, network: NoteNetwork) -> list[Estimator]:
    if _with_notes(examples) < FEWEST_WITH_NOTES:
        return [LaceParts()]
    with_lace = Combination(f"{network.method} with LACE's parts", [LaceParts(), network])
    return [LaceParts(), PhraseForest(), network, with_lace]
