"""Finding the patient who is on the phone."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hospflow_core.scheduling.desk.records import desk_time, published, still_ahead
from hospflow_core.scheduling.published import CLINIC_PATIENTS, PATIENTS
from hospflow_core.workspace.results import COMING_VISITS
from hospflow_core.workspace.viewer import Viewer

MOST_MATCHES = 8
LONGEST_SEARCH = 100
FEWEST_PHONE_DIGITS = 4


def search(viewer: Viewer, text: str) -> pd.DataFrame:
    """The first matches by record number, by phone, or by the starts of a name's words in any order."""
    patients, text = published(viewer, PATIENTS), text[:LONGEST_SEARCH].strip()
    words = re.findall(r"[^\W_]+", _unaccented(text))
    if not words:
        return patients[:0]
    numbered = patients[patients["record_number"].isin([text, text.upper()])]
    if len(numbered := numbered[_mine(viewer, numbered["patient_id"])]):
        return numbered[:MOST_MATCHES]
    found = patients.index[:0]
    if (digits := "".join(words)).isdecimal() and len(digits) >= FEWEST_PHONE_DIGITS:
        found = _matching(patients["phone"], r"\D*".join(digits) + r"\D*$").index
    names = patients["name"]
    for word in sorted(words, key=len, reverse=True):
        names = _matching(names, _word_start(word))
    matches = found.append(names.index).unique()
    return patients.loc[matches[_mine(viewer, patients["patient_id"].loc[matches])][:MOST_MATCHES]]


def patient(viewer: Viewer, patient_id: str | None) -> pd.DataFrame:
    """One row, or none for a patient who is new, or new to this viewer's clinics."""
    patients = published(viewer, PATIENTS)
    found = patients.iloc[(patients["patient_id"] == patient_id).to_numpy().nonzero()[0]]
    return found[_mine(viewer, found["patient_id"])]


def coming_visits(viewer: Viewer, patient_id: str) -> pd.DataFrame:
    visits = published(viewer, COMING_VISITS)
    return still_ahead(visits[visits["patient_id"] == patient_id], desk_time(viewer))


def _mine(viewer: Viewer, patient_ids: pd.Series) -> np.ndarray | slice:
    if not viewer.clinics:
        return slice(None)
    return pd.Index(published(viewer, CLINIC_PATIENTS)["patient_id"].unique()).get_indexer(patient_ids) >= 0


def _matching(texts: pd.Series, pattern: str) -> pd.Series:
    """Straight to Arrow, since pandas would take six times as long."""
    matches = pc.match_substring_regex(pa.array(texts.astype("str")), pattern, ignore_case=True)
    return texts[np.asarray(matches.fill_null(False))]


def _word_start(word: str) -> str:
    """A pattern by which "obrien" finds "O'Brien", and "nunez" finds "Núñez"."""
    letters = (f"[{letter}{_accented().get(letter, '')}]" for letter in word.lower())
    return r"(?:^|[\s,.'’(-])" + "['’\u0300-\u036f-]?".join(letters)


def _unaccented(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", parts))


@cache
def _accented() -> dict[str, str]:
    forms: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(0xC0, 0x1F00)):
        if letter.islower() and (plain := _unaccented(letter)) != letter:
            forms[plain] += letter
    return dict(forms)
