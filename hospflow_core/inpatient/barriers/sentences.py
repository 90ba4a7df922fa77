"""What the sentences of notes say of each barrier: by the classifier, and by a site's own patterns."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from hospflow_core.inpatient.barriers import matching
from hospflow_core.inpatient.barriers.catalogue import NOTE, Catalogue
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier, Reading
from hospflow_core.inpatient.barriers.language.corpus import OPEN
from hospflow_core.inpatient.barriers.language.features import Passage, passages

TEXTS_AT_ONCE = 20_000


class Said(NamedTuple):
    sentence: str
    rule: int  # its place among the catalogue's
    raises: bool


# One refresh reads the same notes for several tasks. They are known by their hashes, and go with the classifier.
_read: WeakKeyDictionary[BarrierClassifier, dict[tuple[Catalogue, int], list[Said]]] = WeakKeyDictionary()


def read_texts(catalogue: Catalogue, classifier: BarrierClassifier, texts: Iterable[str]) -> list[list[Said]]:
    texts, known = list(texts), _read.setdefault(classifier, {})
    new = [text for text in dict.fromkeys(texts) if (catalogue, hash(text)) not in known]
    for first in range(0, len(new), TEXTS_AT_ONCE):
        by_text = {text: passages(text) for text in new[first : first + TEXTS_AT_ONCE]}
        asked = list(dict.fromkeys(chain.from_iterable(by_text.values())))
        said = {
            one: said_in(catalogue, one, own) for one, own in zip(asked, classifier.read(asked), strict=True)
        }
        for text, own in by_text.items():
            known[catalogue, hash(text)] = _last_word(catalogue, [one for part in own for one in said[part]])
    return [known[catalogue, hash(text)] for text in texts]


def said_in(catalogue: Catalogue, passage: Passage, readings: list[Reading]) -> list[Said]:
    """A site's pattern comes after the classifier, and so overrules it."""
    learned = [
        (catalogue.learned_rules[one.barrier], one.state == OPEN)
        for one in readings
        if one.state and one.barrier in catalogue.learned_rules
    ]
    return [
        Said(passage.text, *one)
        for one in (*learned, *matching.verdicts(catalogue, NOTE, passage.text, "", ""))
    ]


def _last_word(catalogue: Catalogue, said: list[Said]) -> list[Said]:
    """A note tells its story in order, so only the sentences that agree with its last on a barrier count."""
    last = {catalogue.rules[one.rule][0]: one.raises for one in said}
    return [one for one in dict.fromkeys(said) if one.raises == last[catalogue.rules[one.rule][0]]]
