"""From a score's attributions to the few reasons that a person would say."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.tables import EXTRA_PREFIX

Wording = Callable[[str, Any], str | None]


def top_reasons(
    attributions: pd.DataFrame, features: pd.DataFrame, say: Wording, most: int = 3, smallest: float = 0.05
) -> list[list[str]]:
    """For each row, the features that raise its score most, as `say(name, value)` words them.

    `say` returns None for a feature that should not be given as a reason. Negate `attributions` for the
    features that lower the score.
    """
    names = [name for name in attributions if name in features]
    sizes, values = attributions[names].to_numpy(), features[names].to_numpy(object)
    reasons = []
    for size, value, order in zip(sizes, values, np.argsort(-sizes, axis=1), strict=True):
        said = (say(names[place], value[place]) for place in order[size[order] >= smallest])
        reasons.append(list(dict.fromkeys(filter(None, said)))[:most])
    return reasons


def plain_name(name: str) -> str:
    """A feature's name as words: `extra_heart_failure` is "Heart failure"."""
    words = name.removeprefix(EXTRA_PREFIX).replace("_", " ").replace(":", ": ")
    return words[:1].upper() + words[1:]
