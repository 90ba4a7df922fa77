"""LIME's view of a patient's notes. It sees only how the score moves as sentences are left out.

Leaving out single words, as LIME usually does, would turn "denies fever" into "fever".
"""

from itertools import compress

import numpy as np

from hospflow_core.readmission.highlights import SMALLEST_SHOWN
from hospflow_core.readmission.notes import BETWEEN_NOTES
from hospflow_core.readmission.paste import reading_model
from hospflow_core.readmission.readers.vocabulary import reading_each_note_once
from hospflow_core.text.layout import statements
from hospflow_core.workspace.viewer import Viewer

SAMPLES, KEPT_SHARE = 300, 0.7
MOST_TRIED, MOST_SHOWN = 40, 5  # sentences


def second_opinion(viewer: Viewer, notes: list[str], stage: str) -> list[tuple[str, float]]:
    """The sentences that matter most, each with its heading and its weight in log odds."""
    from lime.lime_base import LimeBase

    model = reading_model(viewer, stage)

    def score(*sentences: str) -> float:
        return sum(span.attribution for span in model.spans(BETWEEN_NOTES.join(sentences), stage))

    with reading_each_note_once():
        # A few hundred samples cannot weigh a thousand sentences, so those that say little alone are set aside.
        tried = sorted(_sentences(notes), key=lambda sentence: -abs(score(sentence)))[:MOST_TRIED]
        if not tried:
            return []
        kept = np.random.default_rng(0).random((SAMPLES, len(tried))) < KEPT_SHARE
        kept[0] = True
        scores = np.array([[score(*compress(tried, row))] for row in kept])
    lime = LimeBase(lambda distances: np.exp(-(distances**2)), random_state=0)
    _, weights, *_ = lime.explain_instance_with_data(
        kept.astype(float), scores, 1 - kept.mean(axis=1), 0, MOST_SHOWN, "highest_weights"
    )
    return [(tried[place], float(weight)) for place, weight in weights if abs(weight) >= SMALLEST_SHOWN]


def _sentences(notes: list[str]) -> list[str]:
    return list(dict.fromkeys(one.on_its_own(note) for note in notes for one in statements(note)))
