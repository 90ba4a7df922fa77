from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.learning import storage
from hospflow_core.learning.estimator import BASE
from hospflow_core.readmission.highlights import highlights
from hospflow_core.readmission.readers.filters import strong_filters
from hospflow_core.readmission.readers.forest import PhraseForest
from hospflow_core.readmission.readers.network import NoteNetwork, keras_network, padded
from hospflow_core.readmission.readers.reader import Span
from hospflow_core.readmission.readers.sparse import PhraseModel


def frame(*texts):
    return pd.DataFrame({"notes": texts})


@pytest.fixture(scope="module")
def network(noted):
    return NoteNetwork(pretrained=True).learn(*noted.split())


@pytest.fixture(scope="module")
def sparse(noted):
    return PhraseModel().learn(*noted.split())


@pytest.fixture(scope="module", params=["sparse", "network"])
def reader(request):
    return request.getfixturevalue(request.param)


def found(reader, text):
    return highlights(text, reader.spans(text))


WORDS = [
    "Has",
    "No",
    "fluid",
    "overload",
    "unstable",
    "housing",
    "é",
    "Dr.",
    "PLAN:",
    ".",
    "\r\n",
    "\x1e",
    "<b>",
    "7",
]


@given(st.lists(st.sampled_from(WORDS), max_size=40).map(" ".join))
def test_highlights_and_the_bias_add_up_to_the_score_and_never_overlap(reader, text):
    marked, bias = found(reader, text), reader.decision_function(frame(""))[0]
    assert bias + sum(one.share for one in marked) == pytest.approx(
        reader.decision_function(frame(text))[0], abs=1e-9
    )
    places = [(one.note, place) for one in marked for place in range(one.start, one.end)]
    assert len(places) == len(set(places))


@pytest.mark.parametrize(
    "before",
    [
        "",
        "Zoë’s café 🙂.\r\n\r\n",
        "Zoe\u0308 İ ß. ",
        "Lasix p.o. b.i.d., Dr. Lee. ",
        "no painHOSPITAL COURSE:,",
        "<b>**",
    ],
)
def test_a_span_falls_on_the_original_characters(sparse, before):
    top = found(sparse, f"Slept well.\x1e{before}Has Fluid\u00a0 OVERLOAD.")[0]
    assert (top.note, top.start, top.end, top.stated) == (1, len(before) + 4, len(before) + 19, "")


def test_only_the_patients_own_finding_raises_the_score(reader):
    others = [f"{cue} fluid overload." for cue in ("No", "Mother had", "Call if")]
    plain, own, *denied = reader.decision_function(frame("Slept well.", "Has fluid overload.", *others))
    assert own - plain > 1 and max(denied) - plain < 0.4
    for text, manner in zip(others, ("denied", "family", "hypothetical"), strict=True):
        assert all(one.stated == manner for one in found(reader, text) if "fluid" in one.phrase)


def test_the_top_highlights_are_the_planted_findings(reader, noted):
    tops = {
        one.phrase for text in noted.features["notes"][:200] for one in found(reader, text) if one.share > 0.5
    }
    assert tops == {"fluid overload", "unstable housing"}


@pytest.mark.parametrize(
    ("credited", "shown"),
    [
        ("leg", "left leg edema"),
        ("of breath", "shortness of breath"),
        ("edema over", "left leg edema"),
    ],
)
def test_a_highlight_in_a_long_clause_is_no_fragment(credited, shown):
    text = "Admitted for shortness of breath with left leg edema over recent months at home"
    first = 1 + len(text.partition(credited)[0].split())
    (only,) = highlights(text, [Span(first, first + len(credited.split()), 1.0)])
    assert only.phrase == shown


def test_a_long_note_is_read_whole(reader):
    text = "Slept well. " * 5000 + "Has unstable housing."
    assert found(reader, text)[0].start == len(text) - len("unstable housing.")


def test_a_saved_reader_scores_the_same(reader, noted, tmp_path):
    storage.save(reader, tmp_path)
    assert (
        storage.load(tmp_path).decision_function(noted.features[:50])
        == reader.decision_function(noted.features[:50])
    ).all()
    assert len(reader.decision_function(noted.features[:0])) == 0


def test_numpy_agrees_with_keras(network, noted):
    texts = ["", "unknown words", *noted.features["notes"][:60]]
    model = keras_network(network.weights_[0])
    model.set_weights(network.weights_)
    by_keras = np.ravel(model(padded([network.document(text)[0] for text in texts])))
    assert network.decision_function(frame(*texts)) == pytest.approx(by_keras, abs=1e-5)


def test_training_is_repeatable(network, noted):
    again = network.tuned()
    assert (
        again.learn(noted.split()[0]).decision_function(noted.features)
        == network.decision_function(noted.features)
    ).all()


def test_the_strongest_filter_shows_a_planted_finding_and_no_rare_phrase(network, noted):
    filters = strong_filters(network, noted)
    assert any(filters["phrase"].iloc[0] in finding for finding in ("fluid overload", "unstable housing"))
    assert strong_filters(network, noted[np.arange(10)]).empty


def test_the_forest_gives_phrases_too(noted):
    forest, text = PhraseForest().learn(noted), "Slept well. Has fluid overload."
    assert found(forest, text)[0].phrase == "fluid overload"
    shares = forest.explain(frame(text)).iloc[0]
    assert shares[BASE] + sum(one.share for one in found(forest, text)) == pytest.approx(
        forest.decision_function(frame(text))[0]
    )


@pytest.mark.parametrize("kind", [PhraseModel, PhraseForest, lambda: NoteNetwork(pretrained=True)])
def test_notes_with_no_words_teach_nothing(noted, kind):
    wordless = replace(noted, features=noted.features.assign(notes="12/3."))[np.arange(200)]
    assert (
        np.ptp(kind().learn(*wordless.split()).decision_function(frame("12/3.", "Has fluid overload."))) == 0
    )


def test_a_finding_on_a_form_is_quoted_with_its_answer():
    (only,) = highlights("any medication nonadherence? yes. Eats well.", [Span(2, 3, 1.0)])
    assert only.before + only.phrase + only.after == "any medication nonadherence? yes"
