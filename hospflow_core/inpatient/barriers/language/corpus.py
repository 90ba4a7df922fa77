"""The sentences that the classifier learns from. Models wrote and labelled all those that ship."""

import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hospflow_core.inpatient.barriers.language.mentions import ABOUT, vocabulary
from hospflow_core.inpatient.barriers.language.words import data

OPEN, CLEARED, NOT_NOW = "+", "-", "0"  # the last is a mention that is not about this patient now
FILLS_OF_A_FRAME, FRAMES_OF_A_BARRIER, FILLS_OF_ROUTINE = 2, 8, 14

_STATES = {"open": OPEN, "clear": CLEARED, "past": NOT_NOW}


class Example(NamedTuple):
    text: str
    labels: dict[str, str]  # each barrier's state; empty where the sentence is known not to be about it
    weight: float = 1
    is_whole: bool = True  # whether a barrier with no label is known to be absent


def labelled(text: str, labels: str, weight: float = 1) -> Example:
    """`labels` as in the corpus: "+ride -placement"."""
    return Example(text, {label[1:]: label[0] for label in labels.split()}, weight)


@cache
def styles() -> dict[str, list[Example]]:
    """Each file is one writer's, and each line is `labels|sentence`, with \\n for a line break."""
    return {
        file.stem: [
            labelled(text.replace("\\n", "\n"), labels)
            for labels, _, text in (
                line.partition("|") for line in file.read_text(encoding="utf-8").splitlines()
            )
        ]
        for file in sorted(Path(__file__).with_name("corpus").glob("*.txt"))
    }


@cache
def from_frames() -> list[Example]:
    rng = random.Random(0)
    return [*_filled_frames(rng), *_routine(rng)]


def _filled_frames(rng: random.Random) -> Iterator[Example]:
    """Every frame is used a few times, and so is every barrier."""
    for families, kinds in data("frames").items():
        for kind, by_state in kinds.items():
            frames = [
                (frame, _STATES[state]) for state, all in by_state.items() for frame in all.split(" | ")
            ]
            fills = {
                key: phrases
                for key, entry in vocabulary().items()
                if entry.family in families.split()
                and (phrases := [one for one in entry.phrases.get(kind, []) if "<" not in one])
            }
            pairs = [(frame, rng.choice(list(fills))) for frame in frames for _ in range(FILLS_OF_A_FRAME)]
            count = FRAMES_OF_A_BARRIER if kind == ABOUT else FRAMES_OF_A_BARRIER // 2
            pairs += [(rng.choice(frames), key) for key in fills for _ in range(min(count, len(frames)))]
            for (frame, state), key in pairs:
                yield Example(frame.format(rng.choice(fills[key]).replace("#", "2")), {key: state}, 0.5)


def _routine(rng: random.Random) -> Iterator[Example]:
    """The corpus is nearly all about barriers, and a note is mostly not."""
    lists = {name: entries.split(", ") for name, entries in data("routine")["lists"].items()}
    frames = [frame.strip() for frame in data("routine")["frames"].split("|")] * FILLS_OF_ROUTINE
    filled = (re.sub(r"\{(\w+)\}", lambda blank: rng.choice(lists[blank[1]]), frame) for frame in frames)
    return (Example(text, {}) for text in dict.fromkeys(filled))
