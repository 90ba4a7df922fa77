"""Logistic regression on a few columns, each with a prior of its own."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

FIXED = 0.01  # a spread that holds a coefficient at its mean, as for an offset
SCALE = 4  # over this distance from its mean, a prior is close to normal
Numbers = Sequence[float] | np.ndarray


def logistic_with_prior(X: np.ndarray, y: np.ndarray, means: Numbers, spreads: Numbers) -> np.ndarray:
    """The most probable coefficients. There is no intercept but a column of ones.

    scikit-learn shrinks only toward zero, so each prior enters as a weighted pair of made-up cases: the data
    augmentation of Greenland (2007).
    """
    prior_cases, p = np.eye(len(means)) / SCALE, expit(np.divide(means, SCALE))
    information = (SCALE / np.asarray(spreads)) ** 2
    regression = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-8)
    regression.fit(
        np.vstack([X, prior_cases, prior_cases]),
        np.concatenate([y, np.ones(len(p)), np.zeros(len(p))]),
        sample_weight=np.concatenate([np.ones(len(y)), information / (1 - p), information / p]),
    )
    return regression.coef_[0]
