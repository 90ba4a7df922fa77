"""How notes come out of a keyboard and an export: shorthand, slips, odd case and hard line breaks."""

import re
import textwrap
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from hospflow_core.simulate.draws import catalogue

WIDTH = 72  # of the systems that wrap


def untidy(rng: Generator, texts: list[str]) -> list[str]:
    """Each habit touches its share of the notes."""
    shorthand = catalogue("notes")["shorthand"]
    written_out = re.compile(rf"\b(?:{'|'.join(shorthand)})\b")
    habits: list[tuple[float, Callable[[str], str]]] = [
        (0.35, lambda text: written_out.sub(lambda words: shorthand[words[0]], text)),
        (0.2, lambda text: _with_a_slip(rng, text)),
        (0.15, lambda text: text.replace(". ", ".  ")),
        (0.15, lambda text: "\n".join(textwrap.fill(line, WIDTH) for line in text.split("\n"))),
        (0.04, str.lower),
        (0.03, str.upper),
        (0.25, lambda text: text.replace("\n", "\r\n")),
    ]
    texts = list(texts)
    for share, habit in habits:
        for row in np.flatnonzero(rng.random(len(texts)) < share):
            texts[row] = habit(texts[row])
    return texts


def _with_a_slip(rng: Generator, text: str) -> str:
    """Two letters change places, or one goes missing, inside a word."""
    at = int(rng.integers(len(text)))
    if not (text[max(at - 3, 0) : at + 3].isalpha() and 3 <= at < len(text) - 3):
        return text
    return text[:at] + (text[at + 1] + text[at] if at % 2 else text[at + 1]) + text[at + 2 :]
