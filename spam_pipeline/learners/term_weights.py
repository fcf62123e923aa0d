"""A linear SVM on terms, each scaled by its rarity and by how unevenly the classes use it.

The second factor is the naive-Bayes ratio of Wang and Manning (2012).
"""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from spam_pipeline.kernels import kernel, parallel_map
from spam_pipeline.learners.svm import solve_svm
from spam_pipeline.products import arrays, column_users, row_products

TOLERANCE = 0.05


class TermLearner:
    """Fits one matrix many times, with different parts of its rows left out. A term of one row gets no weight."""

    def __init__(self, X: sparse.csr_array, positive: np.ndarray, part: np.ndarray, cost: float) -> None:
        self.positive, self.part, self.cost = positive, part, cost
        users = column_users(X, np.arange(len(part)))
        shared = np.flatnonzero(users > 1)
        # Common terms come first, so that their weights stay in the cache.
        commonness = users[shared].clip(max=2**14).astype(np.int16)
        self.columns = shared[np.argsort(-commonness, kind="stable")].astype(np.int32)
        numbers = np.full(X.shape[1], -1, np.int32)
        numbers[self.columns] = np.arange(len(shared))
        self.X = sparse.csr_array(_renumber(*arrays(X), numbers, users[shared].sum()), shape=(len(part), len(shared)))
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


@kernel
def _renumber(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, numbers: np.ndarray, entries: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix with new column numbers, without the columns numbered -1."""
    new_data, new_indices = np.empty(entries + 1, np.float32), np.empty(entries + 1, np.int32)
    new_indptr, done = np.zeros(len(indptr), np.int32), 0
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            new_data[done], new_indices[done] = data[at], numbers[indices[at]]
            done += new_indices[done] >= 0
        new_indptr[row + 1] = done
    return new_data[:entries], new_indices[:entries], new_indptr
