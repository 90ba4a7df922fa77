"""Reading statements from plan events, delay codes, discharge orders and notes."""

import re
from datetime import date
from functools import partial

import pandas as pd

from hospflow_core import tables
from hospflow_core.inpatient.barriers import matching
from hospflow_core.inpatient.barriers.catalogue import DELAY, Catalogue
from hospflow_core.inpatient.barriers.entries import LONGEST_TEXT, NOTE_TEXT
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier
from hospflow_core.inpatient.barriers.sentences import Said, read_texts
from hospflow_core.inpatient.readiness.published import COLUMNS, NO, NOT_READY, YES, Source, Topic
from hospflow_core.inpatient.readiness.wording import is_decision, plain_decision, says_ready
from hospflow_core.workspace.facts import Facts

Reading = tuple[Topic, str, Source]

_ASSESSED = "ready|readiness|medically|fit for|for discharge|m[fo]fd|reside|delay|avoidable|dtoc"
_NOT_READ = (tables.EXPECTED_DISCHARGE, tables.COMFORT_CARE, tables.LEAVE)
_ANSWERS = dict.fromkeys(("", "yes", "y", "true", "1"), YES) | dict.fromkeys(("no", "n", "false", "0"), NO)


def in_events(
    facts: Facts, rules: Catalogue, classifier: BarrierClassifier | None, stays: pd.Series
) -> pd.DataFrame:
    """A flag that is ended says "no" from then. An order, destination or date that ends early is taken back."""
    events = facts.query(
        f"""SELECT stay_id, kind, left(name, {LONGEST_TEXT}) AS name,
                   trim(left(coalesce(value, ''), {LONGEST_TEXT})) AS answer,
                   occurred_at AS "at", occurred_at_has_clock AS has_clock,
                   if(ended_at >= discharged_at, NULL, ended_at) AS ended_at, ended_at_has_clock
            FROM events SEMI JOIN wanted USING (stay_id) JOIN (SELECT stay_id, discharged_at FROM stays) USING (stay_id)
            WHERE occurred_at <= $now AND (kind = 'plan' AND lower(name) NOT IN {_NOT_READ}
                OR kind = 'assessment' AND regexp_matches(name, $assessed, 'i')
                OR kind = 'order' AND lower(name) = $order)""",
        wanted=_wanted(stays),
        now=facts.moment,
        assessed=_ASSESSED,
        order=tables.DISCHARGE_ORDER,
    )
    forms = events[["kind", "name", "answer"]].drop_duplicates().itertuples(index=False)
    read = [(*form, *reading) for form in forms if (reading := _event(rules, classifier, *form))]
    rows = events.merge(
        pd.DataFrame(read, columns=["kind", "name", "answer", "topic", "value", "source"], dtype="str")
    )
    name, answer = rows["name"].astype("str"), rows["answer"].astype("str")
    rows["evidence"] = (
        name.str[:1].str.upper()
        + name.str[1:]
        + (": " + answer.str.replace("_", " ")).where(answer != "", "")
    )
    is_flag = (rows["topic"] == Topic.READY) & (rows["source"] == Source.FLAG)
    rows["since"] = pd.to_datetime(answer.where(is_flag).map(_day, na_action="ignore"))
    rows = rows[~(rows["since"] > rows["at"])].assign(is_flag=is_flag)  # a day still to come is a forecast
    ends = rows[rows["is_flag"] & (rows["value"] == YES) & rows["ended_at"].notna()]
    ends = ends.assign(
        value=NO,
        at=ends["ended_at"],
        has_clock=ends["ended_at_has_clock"],
        since=pd.NaT,
        evidence=ends["evidence"] + ", ended",
    )
    stands = rows["ended_at"].isna() | rows["is_flag"] | rows["source"].isin([Source.DELAY_CODE, Source.NOTE])
    return shaped(pd.concat([ends, rows[stands | (rows["topic"] == Topic.STEP)]]))


def in_notes(
    facts: Facts, rules: Catalogue, classifier: BarrierClassifier | None, stays: pd.Series, holding: str = ""
) -> pd.DataFrame:
    """Each note's word on being ready. `holding` is a pattern without which a note is not read."""
    if classifier is None:
        return shaped(pd.DataFrame())
    notes = facts.query(
        f"""SELECT stay_id, written_at AS "at", written_at_has_clock AS has_clock, {NOTE_TEXT} AS text
            FROM notes SEMI JOIN wanted USING (stay_id) WHERE regexp_matches(notes.text, $holding, 'i')""",
        wanted=_wanted(stays),
        holding=holding,
    )
    texts = notes["text"].tolist()
    words = map(partial(_of_note, rules), texts, read_texts(rules, classifier, texts))
    rows = notes.join(pd.DataFrame(words, columns=["value", "evidence"]))
    return shaped(rows.assign(topic=Topic.READY, source=Source.NOTE).dropna(subset="value"))


def shaped(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=list(COLUMNS)).astype(COLUMNS).reset_index(drop=True)


def _wanted(stays: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"stay_id": stays.astype("string")})


def _event(
    rules: Catalogue, classifier: BarrierClassifier | None, kind: str, name: str, answer: str
) -> Reading | None:
    word = answer.lower()
    match name.lower():
        case tables.DISCHARGE_ORDER:
            return None if _ANSWERS.get(word) == NO else (Topic.READY, YES, Source.ORDER)
        case tables.MEDICALLY_READY if word in _ANSWERS or _day(answer):
            return Topic.READY, _ANSWERS.get(word, YES), Source.FLAG
        case tables.DESTINATION:
            return (Topic.DESTINATION, answer, Source.FLAG) if answer else None
        case tables.PLACEMENT_STEP:
            step = word.replace("authorized", "authorised")
            return (Topic.STEP, step, Source.FLAG) if step in tables.PLACEMENT_STEPS else None
        case tables.AUTHORISATION_ENDS:  # a date that cannot be read is kept, to be shown as it was written
            return (Topic.AUTHORISATION, str(_day(answer) or answer), Source.FLAG) if answer else None
    return _in_other_words(rules, classifier, kind, name, answer)


def _in_other_words(
    rules: Catalogue, classifier: BarrierClassifier | None, kind: str, name: str, answer: str
) -> Reading | None:
    """By the catalogue's rules or, where none applies, as a sentence."""
    text = matching.text_of(name, answer)
    by_rule = [Said(text, *one) for one in matching.verdicts(rules, kind, name, answer, "")]
    prose = answer if answer and says_ready(name) else text  # "Medically ready: unknown" is no yes
    said = by_rule or (read_texts(rules, classifier, [prose])[0] if classifier else [])
    waits = _waits(rules, said)
    if rules.find(DELAY, text) and waits and NOT_READY not in waits:
        return Topic.READY, YES, Source.DELAY_CODE
    if on_field := [one for one in by_rule if rules.rules[one.rule][0] == NOT_READY]:
        return Topic.READY, NO if on_field[0].raises else YES, Source.FLAG
    if word := _last_word(rules, said):
        return Topic.READY, NO if word.raises else YES, Source.NOTE
    return None


def _of_note(rules: Catalogue, text: str, said: list[Said]) -> tuple[str, str] | tuple[None, None]:
    if word := _last_word(rules, said):
        return NO if word.raises else YES, f"“{word.sentence}”"
    return (YES, f"“{sentence}”") if (sentence := plain_decision(text)) else (None, None)


def _waits(rules: Catalogue, said: list[Said]) -> set[str]:
    """The barriers to the move out that are raised."""
    raised = {rules.rules[one.rule][0] for one in said if one.raises}
    return {key for key in raised if rules.barriers[key].category == "transition"}


def _last_word(rules: Catalogue, said: list[Said]) -> Said | None:
    """The classifier's or, failing that, plain words in a sentence in which it found only a wait."""
    waits = _waits(rules, said)
    read = [one for one in said if rules.rules[one.rule][0] == NOT_READY]
    if not read:
        on_waits = (one for one in said if rules.rules[one.rule][0] in waits)
        read = [one._replace(raises=False) for one in on_waits if says_ready(one.sentence)]
    decided = [one for one in read if one.raises or is_decision(one.sentence, names_a_wait=bool(waits))]
    return decided[-1] if decided else None


def _day(text: str) -> date | None:
    """Only with the year first, since any other order is ambiguous."""
    try:
        day = date.fromisoformat(re.split("[ T]", text)[0])
    except ValueError:
        return None
    return day if 1900 < day.year < 2200 else None
