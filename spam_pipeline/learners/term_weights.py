"""A linear SVM on terms, each scaled by its rarity and by how unevenly the classes use it.

The second factor is the naive-Bayes ratio of Wang and Manning (2012).
"""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from spam_pipeline.kernels import parallel_map
from spam_pipeline.learners.shared_terms import shared_terms
from spam_pipeline.learners.svm import solve_svm
from spam_pipeline.products import column_users, row_products

TOLERANCE = 0.05


class TermLearner:
    """Fits one matrix many times, with different parts of its rows left out. A term of one row gets no weight."""

    def __init__(self, X: sparse.csr_array, positive: np.ndarray, part: np.ndarray, cost: float) -> None:
        self.positive, self.part, self.cost = positive, part, cost
        self.columns, self.X = shared_terms(X)
        cells = [(own, side) for own in np.unique(part).tolist() for side in (False, True)]
        counts = parallel_map(
            lambda cell: column_users(self.X, np.flatnonzero((part == cell[0]) & (positive == cell[1]))), cells
        )
        self.users = dict(zip(cells, counts))

    def fit(self, left_out: Collection[int]) -> tuple[np.ndarray, float]:
        """A weight for each of `columns`, and the bias."""
        training = ~np.isin(self.part, list(left_out))
        users = np.zeros((2, len(self.columns)), np.int32)
        for (part, side), counts in self.users.items():
            if part not in left_out:
                users[int(side)] += counts
        total = users.sum(axis=0)
        known = total > 1
        shares = (users[:, known] + 1) / (users[:, known] + 1).sum(axis=1, keepdims=True).clip(1)
        squares = np.log((1 + training.sum()) / (1 + total[known])) + 1
        squares *= abs(np.log(shares[1] / shares[0]))
        scale = np.zeros(len(total))  # such that rows keep their length
        scale[known] = np.sqrt(squares * total[known].sum() / max((squares * total[known]).sum(), 1e-9))
        weights, bias = solve_svm(self.X, self.positive, self.cost * training, TOLERANCE, scale)
        return weights.astype(np.float32), bias

    def score(self, weights: np.ndarray) -> np.ndarray:
        return row_products(self.X, weights)
