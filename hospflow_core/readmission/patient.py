"""One patient's notes, cut into plain and highlighted pieces, and the phrases that matter most."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import expit, logit
from hospflow_core.readmission import published, work
from hospflow_core.readmission.highlights import ROUTINE, SMALLEST_SHOWN
from hospflow_core.readmission.worklist import read
from hospflow_core.workspace.viewer import Viewer

Phrase = dict[str, Any]  # a Highlight's fields; a patient's also has `finding`, `mark` and `marked_by`


class Piece(NamedTuple):
    text: str
    phrase: Phrase | None = None


@dataclass(frozen=True)
class Chart:
    notes: list[dict[str, Any]]  # the latest first, each with its `pieces`
    phrases: list[Phrase]  # the strongest first
    corrected: float | None  # the chance without the phrases marked wrong, if there are any


def chart(viewer: Viewer, stay_id: str, chance: float) -> Chart:
    notes, highlights = (read(viewer, result) for result in (published.NOTE_TEXTS, published.HIGHLIGHTS))
    highlights = work.with_marks(viewer, highlights[highlights["stay_id"] == stay_id])
    phrases, wrong = worth_showing(highlights), highlights.loc[highlights["mark"] != "", "share"]
    latest_first = notes[notes["stay_id"] == stay_id].fillna({"note_type": "Note"})[::-1].to_dict("records")
    for note in latest_first:
        note["pieces"] = pieces(note["text"], [one for one in phrases if one["note_id"] == note["note_id"]])
    return Chart(
        latest_first, phrases, float(expit(logit(np.array(chance)) - wrong.sum())) if len(wrong) else None
    )


def worth_showing(highlights: pd.DataFrame) -> list[Phrase]:
    strong = highlights[(highlights["share"].abs() >= SMALLEST_SHOWN) & (highlights["stated"] != ROUTINE)]
    return strong.sort_values("share", key=abs, ascending=False).to_dict("records")


def pieces(text: str, phrases: list[Phrase]) -> list[Piece]:
    """The whole text, in order."""
    found, place = [], 0
    for phrase in sorted(phrases, key=lambda phrase: phrase["start"]):
        found += [Piece(text[place : phrase["start"]]), Piece(text[phrase["start"] : phrase["end"]], phrase)]
        place = phrase["end"]
    return [*found, Piece(text[place:])]
