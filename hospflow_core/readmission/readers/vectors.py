"""Word vectors learned from the site's own notes, with no outcomes."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

WINDOW = 3
CONTEXT_SMOOTHING = 0.75


def word_vectors(documents: list[np.ndarray], terms: int, width: int) -> np.ndarray:
    """Unit vectors that factorise the terms' positive mutual information, as word2vec does implicitly.

    See Levy and Goldberg (2014). Unlike word2vec this takes seconds, and gives the same answer every time.
    """
    numbers = np.concatenate(documents)
    together = sparse.csr_array((terms, terms), dtype=np.float32)
    for apart in range(1, WINDOW + 1):
        left, right = numbers[:-apart], numbers[apart:]
        known = (left > 0) & (right > 0)
        together += sparse.csr_array(
            (np.ones(known.sum(), np.float32), (left[known], right[known])), (terms, terms)
        )
    pairs = (together + together.T).tocoo()
    totals = pairs.sum(axis=1)
    contexts = totals**CONTEXT_SMOOTHING
    pairs.data = np.maximum(
        np.log(pairs.data * contexts.sum() / (totals[pairs.row] * contexts[pairs.col])), 0
    )
    directions, strengths, _ = randomized_svd(pairs.tocsr(), min(width, terms), random_state=0)
    vectors = normalize(directions * np.sqrt(strengths))
    return np.pad(vectors, ((0, 0), (0, width - vectors.shape[1]))).astype(np.float32)
