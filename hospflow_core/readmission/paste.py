"""Scoring a pasted note with the model in use. Nothing is stored."""

from dataclasses import dataclass

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.learning import versions
from hospflow_core.learning.estimator import expit
from hospflow_core.readmission.cases import AT_DISCHARGE
from hospflow_core.readmission.highlights import Highlight, highlights
from hospflow_core.readmission.model import ReadmissionModel
from hospflow_core.readmission.notes import BETWEEN_NOTES
from hospflow_core.readmission.patient import Phrase, Piece, pieces, worth_showing
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

MOST_CHARACTERS = 200_000


@dataclass(frozen=True)
class ScoredNote:
    chance: float  # for a patient who is otherwise usual
    usual: float
    phrases: list[Phrase]
    pieces: list[Piece]


def score_note(viewer: Viewer, text: str) -> ScoredNote:
    model, text = reading_model(viewer, AT_DISCHARGE), text.replace(BETWEEN_NOTES, " ")
    if len(text) > MOST_CHARACTERS:
        raise HospFlowError(f"A note may have {MOST_CHARACTERS:,} characters; this has {len(text):,}.")
    found = pd.DataFrame(highlights(text, model.spans(text, AT_DISCHARGE)), columns=Highlight._fields)
    phrases = worth_showing(found.astype({"share": float}))
    chance = float(expit(model.before_notes + found["share"].sum()))
    return ScoredNote(chance, model.usual_rate, phrases, pieces(text, phrases))


def reading_model(viewer: Viewer, stage: str) -> ReadmissionModel:
    viewer.require(Permission.READMISSION)
    model = versions.in_use(viewer.workspace, ReadmissionModel)
    if not model.reads_notes(stage):
        raise HospFlowError("The model in use does not read notes.")
    return model
