"""Length of stay as five classes, one estimator for each, as Jain et al. (2024) also report it."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import accuracy_score, brier_score_loss, f1_score

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator

log = logging.getLogger(__name__)

CLASSES = ("1 day or less", "2 days", "3 days", "4 to 6 days", "More than 6 days")
MOST_CASES = 60_000


def class_of(nights: np.ndarray) -> np.ndarray:
    """Each stay's place in `CLASSES`."""
    return np.searchsorted((1, 2, 3, 6), nights)


def five_classes(dataset: Dataset, candidates: Sequence[Estimator]) -> pd.DataFrame:
    """Each candidate's accuracy, Brier score and F1 by class, on the cases that model selection holds out."""
    train, validation = dataset.sample(MOST_CASES).split()
    taught, actual = (class_of(part.outcome) for part in (train, validation))
    classes, lines = range(len(CLASSES)), []
    for candidate in candidates:
        log.info("Trying as five classes: %s", candidate.method)
        probabilities = np.full((len(validation), len(CLASSES)), 1e-6)
        for one in classes:
            if 0 < (is_one := taught == one).sum() < len(train):
                fitted = clone(candidate).fit(train.features, is_one * 1.0)
                probabilities[:, one] = fitted.predict_mean(validation.features).clip(1e-6, 1)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        chosen = probabilities.argmax(axis=1)
        f1 = f1_score(actual, chosen, labels=classes, average=None, zero_division=np.nan)
        lines.append(
            {
                "Method": candidate.method,
                "Accuracy": accuracy_score(actual, chosen),
                "Brier": brier_score_loss(actual, probabilities, labels=classes),
            }
            | {f"F1, {name}": value for name, value in zip(CLASSES, f1, strict=True)}
        )
    return pd.DataFrame(lines)
