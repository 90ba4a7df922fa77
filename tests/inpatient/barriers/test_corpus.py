"""The data that the classifier learns from."""

import re

from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.barriers.language import corpus
from hospflow_core.inpatient.barriers.language.mentions import vocabulary
from hospflow_core.inpatient.barriers.sentences import read_texts
from hospflow_core.simulate.draws import catalogue as simulator_data

EXAMPLES = [one for style in corpus.styles().values() for one in style]


def bare(text):
    return re.sub(r"\W", "", text.lower())


def test_every_barrier_is_shown_in_every_state_and_no_label_is_unknown(hospital):
    keys = set(catalogue.current(hospital()).barriers)
    shown = {pair for one in EXAMPLES for pair in one.labels.items()}
    assert shown == {(key, state) for key in keys for state in "+-0"}
    assert set(vocabulary()) == keys
    assert all(one.text.strip() for one in EXAMPLES)


def test_the_simulator_writes_no_sentence_of_the_corpus():
    wording = re.split(r"\{\w+\}|\\n|\. |', '|\['|'\]", repr(simulator_data("notes")))
    written = {bare(one) for one in wording if len(one.split()) > 2}
    assert len(written) > 100
    assert [one.text for one in EXAMPLES if bare(one.text) in written] == []


PIECES = [
    "K",
    "BP",
    "6.1",
    "²",
    "->",
    "no",
    "ride",
    "Foley",
    ":",
    "[x]",
    "\n- ",
    "?",
    ". ",
    "2019",
    "é",
    "x" * 700,
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_text_is_read_and_each_quote_is_short(classifier, text):
    rules = catalogue.parsed(catalogue.shipped())
    (said,) = read_texts(rules, classifier, [text])
    assert all(0 < len(one.sentence) <= 600 for one in said)
