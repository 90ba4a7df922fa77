"""The chart as one table of entries: events, and the sentences of notes that speak of a barrier."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.catalogue import NOTE, Catalogue
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier
from hospflow_core.inpatient.barriers.sentences import read_texts
from hospflow_core.inpatient.barriers.timeline import NONE
from hospflow_core.tables import AUTHORISATION_ENDS, COMFORT_CARE, EXPECTED_DISCHARGE
from hospflow_core.workspace.facts import Facts, visible

# Entries of one form differ only in time and number. A sentence comes with the `rule` that read it.
FORM = ["kind", "name", "words", "value_unit", "route", "rule", "raises"]
LONGEST_TEXT = 600  # characters of an entry that rules read

# A value that starts with a number: 38.4, 38,4, 11,000, <0.5, 120/80 or "2 L".
_DIGITS = r"regexp_extract(value, '^[<>=~≤≥\s]*(-?\d[\d,]*\.?\d*|\.\d+)', 1)"
_NUMBER = rf"try_cast(replace(regexp_replace({_DIGITS}, '^([1-9]\d*),(\d\d\d)', '\1\2'), ',', '.') AS DOUBLE)"
_WANTED = "(SELECT stay_id, max(as_of) AS last FROM cases GROUP BY stay_id)"
_PLANS = f"('{EXPECTED_DISCHARGE}', '{COMFORT_CARE}', '{AUTHORISATION_ENDS}')"  # read elsewhere
# A therapist's note is headed by its type, which says whose advice it gives.
NOTE_TEXT = r"""CASE WHEN regexp_matches(note_type, '^(pt\b|physio|physical ther)', 'i') THEN 'PT note.' || chr(10)
    WHEN regexp_matches(note_type, '^(ot\b|occupational ther)', 'i') THEN 'OT note.' || chr(10) ELSE '' END || text"""
_SAID = {"note": int, "sentence": "string", "rule": int, "raises": bool}


def read_entries(
    facts: Facts, catalogue: Catalogue, classifier: BarrierClassifier | None, cases: pd.DataFrame
) -> pd.DataFrame:
    """What was charted for these cases' stays, in order of `stay_id` and of when it `happened`.

    An entry counts for a case from its `known_at`, and its end from `ended`, which is when that became known.
    A sentence that is copied from note to note was `first_known_at` its first writing.
    """
    cases = cases[["stay_id", "as_of"]].astype({"stay_id": "str"})
    notes = facts.query(
        f"""SELECT row_number() OVER () - 1 AS note, stay_id, known_at, written_at, written_at_has_clock,
                   {NOTE_TEXT} AS text
            FROM notes JOIN {_WANTED} USING (stay_id) WHERE known_at <= last AND $read""",
        cases=cases,
        read=classifier is not None,
    )
    by_note = read_texts(catalogue, classifier, notes["text"]) if classifier else []
    said = [(note, *one) for note, own in zip(notes["note"], by_note, strict=True) for one in own]
    entries = facts.query(
        rf"""SELECT stay_id, {visible("occurred_at")} AS happened, known_at, ended_at_known_at AS ended,
                    kind, left(name, {LONGEST_TEXT}) AS name, coalesce(left(value, {LONGEST_TEXT}), '') AS value,
                    {_NUMBER} AS number,
                    if(regexp_matches(value, '\pL') OR (kind = 'plan' AND value IS NOT NULL),
                       left(value, {LONGEST_TEXT}), '') AS words,
                    coalesce(value_unit, '') AS value_unit, coalesce(route, '') AS route,
                    occurred_at, occurred_at_has_clock, ended_at, ended_at_has_clock,
                    {NONE} AS rule, false AS raises, known_at AS first_known_at
             FROM events JOIN {_WANTED} USING (stay_id)
             WHERE known_at <= last AND NOT (kind = 'plan' AND lower(name) IN {_PLANS})
             UNION ALL
             SELECT stay_id, known_at, known_at, NULL, '{NOTE}', sentence, '', NULL, '', '', '',
                    written_at, written_at_has_clock, NULL, NULL, rule, raises,
                    min(known_at) OVER (PARTITION BY stay_id, rule, regexp_replace(lower(sentence), '\W', '', 'g'))
             FROM written JOIN said USING (note)
             ORDER BY ALL""",
        cases=cases,
        written=notes.drop(columns="text").astype({"stay_id": "string"}),
        said=pd.DataFrame(said, columns=list(_SAID)).astype(_SAID),
    )
    return entries.assign(form=entries.groupby(FORM).ngroup())


def forms_of(entries: pd.DataFrame) -> pd.DataFrame:
    """One row for each `form`, in order."""
    return entries[FORM].iloc[np.unique(entries["form"], return_index=True)[1]].reset_index(drop=True)


def has_prose(facts: Facts) -> bool:
    """Whether the hospital charts anything for a classifier to read."""
    return facts.has("notes") or bool(
        facts.has("events")
        and len(
            facts.query(
                rf"""SELECT 1 FROM events WHERE kind IN ('assessment', 'plan') AND lower(name) NOT IN {_PLANS}
                     AND (value IS NULL OR regexp_matches(value, '\pL')) LIMIT 1"""
            )
        )
    )
