"""Training the classifier on the corpus, the examples in a site's barriers.toml, and the team's marks."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from functools import lru_cache

import pandas as pd
import sqlalchemy as sa

from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.barriers.entries import NOTE_TEXT, has_prose
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier, Reading, shipped_examples
from hospflow_core.inpatient.barriers.language.corpus import NOT_NOW, OPEN, Example, labelled
from hospflow_core.inpatient.barriers.language.features import Passage, passages
from hospflow_core.inpatient.barriers.language.words import split
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.facts import Facts

WRITTEN_WEIGHT = 5  # in sentences of the corpus
MARKED_WEIGHTS = {1: 0.1, 2: 1.0}  # by how many stays agree: one slip of the mouse overturns nothing
# Of the stays that have a sentence. Fewer marks against it mean only that it was out of date for those.
LEAST_DISOWNED = 1 / 3
MOST_MARKS = 2000  # the latest
ADDED_FROM = timedelta(hours=48)  # of notes before an Add, among which its sentence is looked for
FEWEST_SHARING, LEAST_SHARE = 3, 0.6  # stays, and their share, by which a local word is tied to a barrier

# The huddle's table, which imports this package.
_MARKS = sa.table(
    "huddle_marks",
    *map(sa.column, ("id", "stay_id", "barrier", "mark")),
    *(sa.column(name, sa.DateTime) for name in ("recorded_at", "evidence_known_at")),
)
# A sentence, a barrier, and its state, which is empty where the sentence is not about it
Taught = tuple[str, str, str]


def if_needed(workspace: Workspace, facts: Facts) -> BarrierClassifier | None:
    """Training takes seconds, so prefer the classifier that a stored model holds."""
    return trained(workspace, facts) if has_prose(facts) else None


def trained(workspace: Workspace, facts: Facts) -> BarrierClassifier:
    source = catalogue.source(workspace)
    taught = from_marks(untaught(source), facts, _standing_marks(workspace, facts))
    return _fitted(source, tuple(sorted(taught)))


def untaught(source: str) -> BarrierClassifier:
    """The classifier of this catalogue, before any marks."""
    return _fitted(source, ())


@lru_cache(maxsize=4)
def _fitted(source: str, taught: tuple[Taught, ...]) -> BarrierClassifier:
    written = [labelled(*one, WRITTEN_WEIGHT) for one in catalogue.parsed(source).examples.items()]
    marked = [
        Example(text, {key: state}, MARKED_WEIGHTS.get(stays, WRITTEN_WEIGHT), is_whole=False)
        for (text, key, state), stays in Counter(taught).items()
    ]
    return BarrierClassifier(source).fit([*shipped_examples(), *written, *marked])


def _standing_marks(workspace: Workspace, facts: Facts) -> pd.DataFrame:
    """The last mark on each stay's barrier, and any Add. A replay of the past knows only those made by then."""
    query = sa.select(_MARKS).order_by(_MARKS.c.id.desc()).limit(MOST_MARKS)
    if facts.moment < facts.exported - timedelta(days=1):
        query = query.where(_MARKS.c.recorded_at <= facts.moment)
    with work.engine(workspace).connect() as connection:
        marks = pd.DataFrame(connection.execute(query).all(), columns=list(_MARKS.c.keys()))
    is_last = ~marks.duplicated(["stay_id", "barrier"])
    taken_back = (marks["mark"] == "wrong").where(is_last).groupby([marks["stay_id"], marks["barrier"]])
    return marks[is_last | ((marks["mark"] == "added") & ~taken_back.transform("first").astype(bool))]


def from_marks(classifier: BarrierClassifier, facts: Facts, marks: pd.DataFrame) -> list[Taught]:
    """Wrong disowns the sentence that was on show, and Resolved confirms it. An Add points to the likeliest one."""
    marks = marks[marks["barrier"].isin(catalogue.parsed(classifier.catalogue_source).barriers)]
    if marks.empty:
        return []
    notes = facts.query(
        f"SELECT stay_id, known_at, {NOTE_TEXT} AS text FROM notes SEMI JOIN marks USING (stay_id) ORDER BY ALL",
        marks=marks[["stay_id"]].astype("str"),
    )
    by_stay = dict(list(notes.groupby("stay_id")))
    taught: list[Taught] = []
    added: dict[str, dict[str, list[Passage]]] = defaultdict(dict)
    for mark in marks[marks["stay_id"].isin(by_stay)].itertuples():
        own = by_stay[mark.stay_id]
        if mark.mark == "added":
            recent = own["text"][own["known_at"].between(mark.recorded_at - ADDED_FROM, mark.recorded_at)]
            added[mark.barrier][mark.stay_id] = [one for text in recent for one in passages(text)]
        else:
            shown = [
                one
                for text in own["text"][own["known_at"] == mark.evidence_known_at]
                for one in passages(text)
            ]
            taught += _from_verdict(mark.barrier, mark.mark, _on_topic(classifier, shown, mark.barrier))
    stays_of = _stays_of_new_words(classifier, notes) if added else {}
    for barrier, by_added in added.items():
        local = {word for word, stays in stays_of.items() if _is_shared(stays, set(by_added))}
        for recent in by_added.values():
            taught += _from_add(barrier, _on_topic(classifier, recent, barrier), recent, local)
    return _agreed(facts, taught, marks["evidence_known_at"].min())


def _agreed(facts: Facts, taught: list[Taught], since: datetime) -> list[Taught]:
    """Without the marks against a sentence that the team mostly lets stand."""
    disowned = Counter(one for one in taught if one[2] != OPEN)
    if not (repeated := [one for one, stays in disowned.items() if stays > 1]):
        return taught
    written = facts.query(
        """SELECT count(DISTINCT stay_id) AS stays FROM asked
           LEFT JOIN (FROM notes WHERE known_at >= $since) ON contains(text, sentence) GROUP BY place ORDER BY place""",
        asked=pd.DataFrame({"place": range(len(repeated)), "sentence": [text for text, _, _ in repeated]}),
        since=since,
    )
    stays = dict(zip(repeated, written["stays"], strict=True))
    return [one for one in taught if disowned[one] >= LEAST_DISOWNED * stays.get(one, 0)]


def _on_topic(classifier: BarrierClassifier, asked: list[Passage], barrier: str) -> dict[str, Reading]:
    readings = zip(asked, classifier.read(asked), strict=True)
    return {passage.text: one for passage, own in readings for one in own if one.barrier == barrier}


def _from_verdict(barrier: str, mark: str, readings: dict[str, Reading]) -> list[Taught]:
    """Of several sentences in one note, nobody can say which the mark meant."""
    raising = [text for text, one in readings.items() if one.state == OPEN]
    clearing = [text for text, one in readings.items() if one.state not in (OPEN, None)]
    match mark, raising, clearing:
        case "wrong", [text], _:
            return [(text, barrier, "")]
        case "resolved", [text], _:
            return [(text, barrier, OPEN)]
        case "not reached", _, [text]:
            return [(text, barrier, NOT_NOW)]
    return []


def _from_add(
    barrier: str, readings: dict[str, Reading], recent: list[Passage], local: set[str]
) -> list[Taught]:
    in_local_words = [one.text for one in recent if local.intersection(split(one.text)[0])]
    undecided = sorted((one.open, text) for text, one in readings.items() if one.state is None)
    return [(text, barrier, OPEN) for text in in_local_words[-1:] or [text for _, text in undecided[-1:]]]


def _stays_of_new_words(classifier: BarrierClassifier, notes: pd.DataFrame) -> dict[str, set[str]]:
    known, stays_of = set(classifier.known_words), defaultdict(set)
    for stay, text in zip(notes["stay_id"], notes["text"], strict=True):
        for word in set(split(text)[0]) - known:
            stays_of[word].add(stay)
    return stays_of


def _is_shared(with_word: set[str], with_barrier: set[str]) -> bool:
    return len(with_word & with_barrier) >= max(FEWEST_SHARING, LEAST_SHARE * len(with_word))
