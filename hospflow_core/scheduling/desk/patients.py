"""Finding the patient who is on the phone."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hospflow_core.scheduling.desk.records import published
from hospflow_core.scheduling.published import CLINIC_PATIENTS, PATIENTS
from hospflow_core.workspace.viewer import Viewer

MOST_MATCHES = 8
LONGEST_SEARCH = 100
FEWEST_PHONE_DIGITS = 4
FEWEST_NATIONAL_DIGITS, LONGEST_DIALLING_CODE = 7, 3
_PHONE_END = r"(?:\W*(?:x|ext)\D*\d+)?\D*$"  # past any extension


def search(viewer: Viewer, text: str) -> pd.DataFrame:
    """The first matches by record number, by phone, or by the starts of a name's words in any order."""
    patients, text = published(viewer, PATIENTS), text[:LONGEST_SEARCH].strip()
    words = re.findall(r"[^\W_]+", _unaccented(text))
    if not words:
        return patients[:0]
    numbered = _matching(patients["record_number"], f"^0*{re.escape(text.lstrip('0'))}$")
    numbered = numbered[are_mine(viewer, patients["patient_id"].loc[numbered.index])]
    if (exact := numbered.str.upper() == text.upper()).any():
        return patients.loc[numbered.index[exact].append(numbered.index[~exact])[:MOST_MATCHES]]
    found = numbered.index
    if (digits := "".join(words)).isdecimal() and len(digits) >= FEWEST_PHONE_DIGITS:
        found = found.append(_matching(patients["phone"], _phone(digits)).index)
    names = patients["name"]
    for word in sorted(words, key=len, reverse=True):
        names = _matching(names, _word_start(word))
    matches = found.append(names.index).unique()
    return patients.loc[matches[are_mine(viewer, patients["patient_id"].loc[matches])][:MOST_MATCHES]]


def patient(viewer: Viewer, patient_id: str | None) -> pd.DataFrame:
    """One row, or none for a patient who is new, or new to this viewer's clinics."""
    patients = published(viewer, PATIENTS)
    found = patients.iloc[(patients["patient_id"] == patient_id).to_numpy().nonzero()[0]]
    return found[are_mine(viewer, found["patient_id"])]


def are_mine(viewer: Viewer, patient_ids: pd.Series) -> np.ndarray:
    """Whether each has been booked, or is waiting, at one of the viewer's clinics."""
    if not viewer.clinics:
        return np.ones(len(patient_ids), bool)
    return pd.Index(published(viewer, CLINIC_PATIENTS)["patient_id"].unique()).get_indexer(patient_ids) >= 0


def _matching(texts: pd.Series, pattern: str) -> pd.Series:
    """Straight to Arrow, since pandas would take six times as long."""
    matches = pc.match_substring_regex(pa.array(texts.astype("str")), pattern, ignore_case=True)
    return texts[np.asarray(matches.fill_null(False))]


def _phone(digits: str) -> str:
    """A pattern for a number that ends in these digits, or that is all of them but a country's dialling code."""
    bare = digits.lstrip("0")  # a 0 at home, or 00 from abroad, is not part of the number
    if len(bare) < FEWEST_NATIONAL_DIGITS:
        return _spaced(digits) + _PHONE_END
    national = (bare[code:].lstrip("0") for code in range(1, LONGEST_DIALLING_CODE + 1))
    whole = [r"^[\D0]*" + _spaced(number) for number in national if len(number) >= FEWEST_NATIONAL_DIGITS]
    return f"(?:{'|'.join([_spaced(bare), *whole])}){_PHONE_END}"


def _spaced(digits: str) -> str:
    return r"(?:\D|\(0\))*".join(digits)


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
