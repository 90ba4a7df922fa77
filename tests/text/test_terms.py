from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.text.phrases import is_finding, whole_phrase
from hospflow_core.text.terms import places, terms


def read(text):
    return " ".join(filter(None, terms(text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. José O'Neil fell.", "fell"),
        ("Seen with Dr. A. B. Okafor today", "seen today"),
        ("Stable.\nMaria Lopez, MD", "stable md"),
        ("Patient: Ann Lee\nCough", "cough"),
        ("Ann Lee is a 70-year-old smoker", "smoker"),
        ("Electronically signed by Ann Lee", "electronically signed"),
        ("Fell on 03/04/2021, again March 5th; BP 120/80", "fell again bp"),
        ("Severe MR. Started Lasix", "severe mr started lasix"),
        ("HOSPITAL COURSE: Ménière's flared", "meniere's flared"),
        ("Me\u0301nie\u0300re's flared", "meniere's flared"),
        (
            "Denies fever; mother had gout; call if dizzy",
            "denied:fever mother family:gout call hypothetical:dizzy",
        ),
    ],
)
def test_a_model_reads_findings_but_no_names_numbers_dates_or_headings(text, expected):
    assert read(text) == expected


@given(st.text() | st.text("aBé:., \r\n/1(')[]x-?N"))
def test_every_term_has_its_own_characters(text):
    found = places(text)
    assert len(found) == len(terms(text))
    assert all(one.start <= one.end <= after.start for one, after in pairwise(found))


@pytest.mark.parametrize(
    ("text", "word", "whole"),
    [
        (
            "Admitted for shortness of breath at rest over recent months",
            "rest",
            "shortness of breath at rest",
        ),
        ("Admitted for shortness of breath with left leg edema", "leg", "left leg edema"),
        ("Comes in w/ black stools & lightheadedness", "stools", "black stools"),
        ("Troubled by pain in both legs", "legs", "pain in both legs"),
        ("This 80-year-old man presents with low blood pressure", "blood", "low blood pressure"),
    ],
)
def test_a_word_grows_into_its_whole_phrase(text, word, whole):
    found = terms(text)
    first, end = whole_phrase(found, found.index(word), found.index(word) + 1)
    assert " ".join(found[first:end]) == whole


def test_a_normal_examination_or_a_vague_word_is_no_finding():
    texts = ["Pulses equal on both sides", "rest", "Plan discussed with nurse", "dyspnea at rest"]
    assert [is_finding(read(text).split()) for text in texts] == [False, False, False, True]
