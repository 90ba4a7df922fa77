"""Doctors' and case managers' notes, worded by data/notes.toml."""

from collections.abc import Iterator
from string import Formatter

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, HOUR, Clock, midnight
from hospflow_core.simulate.draws import catalogue, happens, labels, pick
from hospflow_core.simulate.recovery import Stays, tagged
from hospflow_core.simulate.typing_habits import untidy

LATE_SUMMARIES, COPIED_FORWARD = 0.4, 0.5
OTHER_MENTIONS = {"denied": 0.12, "hypothetical": 0.04, "relative": 0.04}  # of a finding that is absent


def note_rows(
    rng: Generator, clock: Clock, people: pd.DataFrame, stays: Stays, most: int | None
) -> pd.DataFrame:
    """With `most`, the morning's export has only the latest so many."""
    if most is not None:  # every stay has a note, so earlier stays than these would add none
        stays = stays.take(slice(-most - 1 - (stays["admitted_at"] > clock.morning - 2 * HOUR).sum(), None))
    writer = Writer(rng, people, stays)
    notes = pd.concat([*writer.doctors(), *writer.case_managers()])
    notes = notes[notes["written_at"] <= clock.horizon].sort_values("written_at", kind="stable")
    notes = notes if most is None else notes.tail(most + (notes["written_at"] > clock.morning).sum())
    texts = pd.array(untidy(rng, notes["text"].tolist()), "str")
    return notes.assign(text=texts, note_id=labels("N{:08}", np.arange(len(notes)) + 1))


class Writer:
    def __init__(self, rng: Generator, people: pd.DataFrame, stays: Stays) -> None:
        self.rng, self.stays, self.wording = rng, stays, catalogue("notes")
        patients = people.iloc[stays["patient"]]
        self.facts = {
            "age": labels("{}", stays["age"]),
            "surname": patients["surname"].to_numpy(),
            "title": patients["sex"].map({"female": "Ms.", "male": "Mr."}).fillna("Mx.").to_numpy(),
            "person": patients["sex"].map({"female": "woman", "male": "man"}).fillna("patient").to_numpy(),
            "history": _histories(patients),
            "doctor": stays.rows["attending"].str.split().str[-1].to_numpy(),
            "facility": stays["facility"],
            "payer": stays["payer"],
            "reason": stays.about("name"),
            "destination": stays.rows["disposition"].map(self.wording["destinations"]).to_numpy(),
            **{name: stays.about(name) for name in ("service", "complaint", "diagnosis")},
        }
        surgical = tagged("surgery")[stays["condition"]]
        self.forks = {  # wording that depends on the stay: which stays, theirs, and the others'
            "treatment": (surgical, "{surgical_treatment}", "{medical_treatment}"),
            "treated": (surgical, "{surgical_treated}", "{medical_treated}"),
            "course": (np.isnan(stays["setback_at"]), "{smooth}", "{rough}"),
            "closing": (stays["disposition"] == "died", "{death_summary}", "{summary}"),
        }

    def doctors(self) -> Iterator[pd.DataFrame]:
        admitted, discharged, count = self.stays["admitted_at"], self.stays["discharged_at"], len(self.stays)
        yield self._notes("Admission note", ["{admission}"], admitted + self.rng.uniform(30, 2 * HOUR, count))
        rounds = midnight(admitted) + 3 * DAY + self.rng.uniform(8, 12, count) * HOUR
        yield self._notes("Progress note", ["{progress}"], np.where(rounds < discharged, rounds, np.nan))
        late = happens(self.rng, LATE_SUMMARIES, count) | (self.stays["disposition"] == "died")
        delay = np.where(late, self.rng.lognormal(np.log(DAY), 0.9, count), -self.rng.uniform(10, 120, count))
        yield self._notes("Discharge summary", ["{closing}"], discharged + delay)

    def case_managers(self) -> Iterator[pd.DataFrame]:
        count, well = len(self.stays), self.stays["well_at"]
        screened = midnight(self.stays["admitted_at"]) + DAY + self.rng.uniform(10, 16, count) * HOUR
        moments = [
            (["{screening}"], np.where(happens(self.rng, 0.4 * (screened < well)), screened, np.nan)),
            (["{medically_ready}"], np.where(self.stays["ready_at"] > well + DAY, well, np.nan)),
        ]
        moments += [(one["cleared"], self.stays.span(wait)[1]) for wait, one in self.wording["waits"].items()]
        for choices, at in moments:
            yield self._notes("Case management", choices, self._before(at, self.stays["discharged_at"]))
        for barrier, wording in self.wording["waits"].items():
            raised, cleared = self.stays.span(barrier)
            notes = self._notes(
                "Case management", wording["raised"], self._before(raised, self.stays["discharged_at"])
            )
            yield notes
            yield self._copied_forward(
                notes,
                self._before(raised + DAY, np.fmin(cleared, self.stays["discharged_at"]))[
                    raised < self.stays["discharged_at"]
                ],
            )

    def _copied_forward(self, notes: pd.DataFrame, at: np.ndarray) -> pd.DataFrame:
        """Where the wait goes on, the next day's note is often the last one with a line added."""
        added = pick(self.rng, self.wording["added_to_a_copy"], len(notes))
        copies = notes.assign(written_at=np.floor(at), text=notes["text"] + added)
        return copies[happens(self.rng, COPIED_FORWARD * ~np.isnan(at))]

    @staticmethod
    def _before(at: np.ndarray, end: np.ndarray) -> np.ndarray:
        return np.where(at < end, at, np.nan)

    def _notes(self, note_type: str, choices: list[str], at: np.ndarray) -> pd.DataFrame:
        stay = np.flatnonzero(~np.isnan(at))
        text = pd.Series(self._say(choices, stay), dtype="str").str.replace(r" +(\n| )", r"\1", regex=True)
        return pd.DataFrame(
            {
                "stay_id": self.stays["stay_id"][stay],
                "written_at": np.floor(at[stay]),
                "text": text,
                "note_type": note_type,
            }
        )

    def _say(self, choices: list[str], stay: np.ndarray) -> np.ndarray:
        """One of the choices for each stay, with its blanks filled in."""
        chosen = self.rng.integers(len(choices), size=len(stay))
        texts = np.empty(len(stay), dtype=object)
        for number, choice in enumerate(choices):
            rows = np.flatnonzero(chosen == number)
            text = np.full(len(rows), "", dtype=object)
            for words, blank, _, _ in Formatter().parse(choice):
                text += words + self._fill(blank, stay[rows]) if blank else words
            texts[rows] = text
        return texts

    def _fill(self, blank: str, stay: np.ndarray) -> np.ndarray:
        if blank == "story":
            return self._story(stay)
        if blank in self.facts:
            return self.facts[blank][stay]
        if blank not in self.forks:
            return self._say(self.wording[blank], stay)
        which, theirs, others = self.forks[blank]
        texts, first = np.empty(len(stay), dtype=object), which[stay]
        texts[first], texts[~first] = self._say([theirs], stay[first]), self._say([others], stay[~first])
        return texts

    def _story(self, stay: np.ndarray) -> np.ndarray:
        """Most of a patient's findings, among mentions of findings that are not theirs."""
        texts = np.full(len(stay), "", dtype=object)
        findings = catalogue("findings")
        for name in self.rng.permutation(list(findings)):
            has, luck = self.stays[name][stay], self.rng.random(len(stay))
            other = np.searchsorted(np.cumsum(list(OTHER_MENTIONS.values())), luck)
            mentions = {kind: ~has & (other == number) for number, kind in enumerate(OTHER_MENTIONS)}
            for kind, rows in (mentions | {"affirmed": has & (luck < 0.9)}).items():
                sentences = [
                    frame.format(phrase=phrase) + " "
                    for frame in self.wording[kind]
                    for phrase in findings[name]["phrases"]
                ]
                texts[rows] += pick(self.rng, sentences, rows.sum())
        return texts


def _histories(patients: pd.DataFrame) -> np.ndarray:
    listed = np.full(len(patients), "", dtype=object)
    for name in catalogue("conditions")["comorbidities"]:
        listed[patients[name].to_numpy()] += f", {name}"
    return np.array([text[2:] or "otherwise unremarkable" for text in listed], dtype=object)
