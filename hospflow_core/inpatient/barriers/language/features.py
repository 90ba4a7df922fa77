"""What the classifier sees of a sentence: its words, for the topic, and the words around that topic, for its state."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hospflow_core.inpatient.barriers.language.mentions import ABOUT, HINT, Mention, Mentions, vocabulary
from hospflow_core.inpatient.barriers.language.words import Speller, singular, split, word_classes
from hospflow_core.text.assertion import Assertion, flag_words
from hospflow_core.text.cues import spelled_out
from hospflow_core.text.layout import Statement, statements
from hospflow_core.text.tokens import STOP

LONGEST_SENTENCE = 600  # characters; a longer one is read in parts
TOPIC, OTHER = "_topic", "_other"  # stand for the barrier asked about, and for any other
REACH = 8  # words on each side of the topic

_CLAUSE_ENDS = {STOP, ",", "but", "however", "although", "so", "because", "(", ")"}
_SMALL_WORDS = frozenset(spelled_out("the|a|an|his|her|their|is|are|be|been|pt|patient|he|she"))
_SURE = 2.5  # the scale of what rules have worked out, which is penalised less than any one word
_PLAIN = Statement(0, 0, "", "", None)
_THERAPIST = re.compile(
    r"\W*(PT(?= ?:| (?i:eval|note|treat|progress))|OT\b|(?i:physio|physical ther|occupational ther))"
)
_ADVICE = re.compile(r"(?i)^(?:\w+ ){0,2}(?:recommend|recs?\b|advise|suggest|would benefit)")
_AWAITED = {"task", "arrangement"}
_FAMILY_OF_CATEGORY = {
    "medicines": "treatment",
    "devices": "device",
    "consults": "task",
    "procedures": "task",
    "transition": "arrangement",
}


class Passage(NamedTuple):
    """A statement with its lead-in and its tick, and the next, which may say how it ended: "Approved today."."""

    text: str
    following: str = ""


def passages(note: str) -> list[Passage]:
    texts = [part for one in statements(note) for part in _parts(one.on_its_own(note))]
    if therapist := _THERAPIST.match(note):  # whose advice it is, the note says only at its top
        who = "OT" if therapist[1][0] in "Oo" else "PT"
        texts[1:] = [f"{who}: {text}" if _ADVICE.search(text) else text for text in texts[1:]]
    return list(map(Passage, texts, [*texts[1:], ""]))


def _parts(text: str) -> Iterator[str]:
    while len(text) > LONGEST_SENTENCE:
        cut = max(text.rfind(", ", 0, LONGEST_SENTENCE), 0) or max(text.rfind(" ", 0, LONGEST_SENTENCE), 0)
        yield text[: cut or LONGEST_SENTENCE]
        text = text[cut or LONGEST_SENTENCE :].lstrip(", ")
    yield text


class Sentence(NamedTuple):
    words: list[str]
    mentions: list[Mention]
    values: list[str]  # for each mention: bad, good or empty

    @property
    def named(self) -> list[Mention]:
        return [one for one in self.mentions if one.kind != HINT]


class Featurizer:
    def __init__(self, mentions: Mentions, speller: Speller) -> None:
        self.mentions, self.speller = mentions, speller

    def sentence(self, text: str) -> Sentence:
        words, numbers = split(text)
        words = list(map(self.speller, words))
        found = self.mentions(words)
        return Sentence(words, found, [self.mentions.value(one, words, numbers) for one in found])

    def family(self, barrier: str) -> str:
        if barrier in vocabulary():
            return vocabulary()[barrier].family
        return _FAMILY_OF_CATEGORY.get(self.mentions.catalogue.barriers[barrier].category, "problem")

    def state(self, sentence: Sentence, sequel: Sequence[str], barrier: str, anchor: int) -> dict[str, float]:
        """`anchor` is the word that stands for the barrier where no phrase of the vocabulary does."""
        own = [one for one in sentence.named if one.barrier == barrier]
        own = own or [one for one in sentence.mentions if one.barrier == barrier][:1]
        own = own or [Mention(anchor, anchor + 1, barrier, "word")]
        kind = next((one.kind for one in reversed(own) if one.kind != ABOUT), ABOUT)
        masked, places = _masked(sentence, own)
        near = [
            feature for place in dict.fromkeys((places[0], places[-1])) for feature in _around(masked, place)
        ]
        stated = Assertion.of(flag_words(sentence.words, _PLAIN)[own[-1].first])
        sure = [f"value {value}" for one, value in zip(*sentence[1:], strict=True) if value and one in own]
        sure += ["always", *(f"stated {name}" for name, is_so in stated._asdict().items() if is_so)]
        near += _grams("next", sequel)
        family = self.family(barrier)
        groups = ("", f"{family in _AWAITED} {kind == 'clear'}", f"{family} {kind}")
        features = {f"{group}|{feature}": 1.0 for group in groups for feature in near}
        features |= {f"{group}|{feature}": _SURE for group in (*groups, barrier) for feature in sure}
        features |= {f"{barrier}|{word}": 1.0 for word in (*sentence.words, kind)}
        features |= {f"{barrier}|{one.barrier} {one.kind}": 1.0 for one in sentence.named}
        features |= {f"word|{word}": 1.0 for one in own for word in sentence.words[one.first : one.end]}
        return features


def sequel(following: Sentence, barrier: str) -> tuple[str, ...]:
    """The word classes that the next sentence starts with, unless it is about other barriers only."""
    named = {one.barrier for one in following.named}
    return tuple(_classes(following.words[:REACH])) if barrier in named or not named else ()


def word_features(word: str) -> list[str]:
    return [singular(word), f"{word[:5]}~"] if len(word) > 4 else [word]


def topic_features(sentence: Sentence) -> dict[str, float]:
    words, classes = [word for word in sentence.words if word not in _SMALL_WORDS], word_classes()
    features = dict.fromkeys([one for word in words for one in word_features(word)], 1.0)
    features |= dict.fromkeys(map(" ".join, pairwise(words)), 0.7)
    features |= dict.fromkeys([classes[word] for word in words if word in classes], 1.0)
    for one, value in zip(sentence.mentions, sentence.values, strict=True):
        features[f"{one.barrier}:{one.kind}:{value}"] = 1.5
        features[f"{one.barrier}:{one.kind == HINT}"] = 1.5 if one.kind == HINT else 3.0
    return features


def _masked(sentence: Sentence, own: list[Mention]) -> tuple[list[str], list[int]]:
    """The words with each mention as one placeholder, and where the barrier's own stand."""
    words: list[str | None] = [None if word in _SMALL_WORDS else word for word in sentence.words]
    for mentions, placeholder in ((sentence.named, OTHER), (own, TOPIC)):
        for one in mentions:
            words[one.first : one.end] = [placeholder, *[None] * (one.end - one.first - 1)]
    masked = [word for word in words if word]
    return masked, [place for place, word in enumerate(masked) if word == TOPIC]


def _around(words: list[str], place: int) -> list[str]:
    first, end = place, place + 1
    while first > max(place - REACH, 0) and words[first - 1] not in _CLAUSE_ENDS:
        first -= 1
    while end < min(place + 1 + REACH, len(words)) and words[end] not in _CLAUSE_ENDS:
        end += 1
    left, right = words[first:place], words[place + 1 : end]
    before, after = ["^", "^", *words[:place]][-2:], [*words[place + 1 :], "$", "$"][:2]
    later = words[end:]
    later = later[: later.index(OTHER)] if OTHER in later else later
    return [
        *(
            f"before {before[1]}",
            f"before {before[0]} {before[1]}",
            f"after {after[0]}",
            f"after {after[0]} {after[1]}",
        ),
        *_grams("left", left),
        *_grams("right", right),
        *(f"clause {word}" for word in (*left, *right)),
        *_grams("parts", ["^", *_classes(left), TOPIC, *_classes(right), "$"], longest=3),
        *(f"part {one}" for one in _classes(left + right)),
        *_grams("later", later, longest=1),
        *_grams("later parts", _classes(later)),
        *_grams("earlier parts", _classes(words[:first]), longest=1),
        *(f"anywhere {one}" for one in _classes(words)),
        *_grams("label", words[: words.index(":")][-4:] if ":" in words[:place] else [], longest=1),
        *_grams(
            "label parts", _classes(words[: words.index(":")]) if ":" in words[:place] else [], longest=1
        ),
    ]


def _classes(words: list[str]) -> list[str]:
    classes = word_classes()
    found = (
        classes.get(word) or (word if word == OTHER else "PAST_TENSE" * word.endswith("ed")) for word in words
    )
    return list(filter(None, found))


def _grams(name: str, words: Sequence[str], longest: int = 2) -> list[str]:
    return [
        f"{name} {' '.join(words[first : first + length])}"
        for length in range(1, longest + 1)
        for first in range(len(words) - length + 1)
    ]
