"""A linear SVM by dual coordinate descent (Hsieh and others, 2008).

It solves LinearSVC's problem. LinearSVC copies its input and shares one random state between
threads, so folds could not be fitted side by side and stay reproducible.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from spam_pipeline.kernels import kernel
from spam_pipeline.learners.base import PlaneClassifier
from spam_pipeline.products import arrays

MAX_SWEEPS = 1000


class LinearSvmClassifier(PlaneClassifier):
    """Minimises (|w|² + b²) / 2 + C Σ max(0, 1 - y (w · x + b))².

    >>> LinearSvmClassifier().fit([[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]).predict([[-3.0], [3.0]])
    array([0, 1])
    """

    def __init__(self, *, C: float = 1.0, tol: float = 0.01) -> None:
        self.C = C
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, positive = self._validate_training(X, y)
        costs = np.full(len(positive), float(self.C))
        self.coef_, self.intercept_ = solve_svm(sparse.csr_array(rows), positive, costs, self.tol)
        return self


def solve_svm(
    X: sparse.csr_array, positive: np.ndarray, costs: np.ndarray, tol: float, scale: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """The plane for rows with their own C; those with 0 are left out.

    It is learned as if the columns were multiplied by `scale`, and applies to X as it is.
    """
    # A column's weight and squared scale lie side by side, so that one cache miss fetches both.
    columns = np.zeros((X.shape[1], 2), X.dtype)
    columns[:, 1] = 1 if scale is None else scale**2
    rows, signs = np.flatnonzero(costs), np.where(positive, 1.0, -1.0)
    alphas, bias, generator = np.zeros(len(signs)), 0.0, np.random.default_rng(0)
    matrix = arrays(X)
    for _ in range(MAX_SWEEPS):
        bias, violation = _sweep(*matrix, generator.permutation(rows), signs, costs, alphas, columns, bias)
        if violation <= tol:
            break
    return columns[:, 0].astype(np.float64), bias


@kernel
def _sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    alphas: np.ndarray,
    columns: np.ndarray,
    bias: float,
) -> tuple[float, float]:
    """Optimise each row's dual variable once. Gives the bias and the root mean square gradient of those that moved."""
    squares, moved = 0.0, 0
    for row in rows:
        score, norm = bias, 1.0
        for at in range(indptr[row], indptr[row + 1]):
            score += data[at] * columns[indices[at], 0]
            norm += data[at] * data[at] * columns[indices[at], 1]
        ridge = 0.5 / costs[row]
        gradient = signs[row] * score - 1 + ridge * alphas[row]
        if alphas[row] == 0 and gradient >= 0:
            continue
        squares, moved = squares + gradient**2, moved + 1
        change = max(-gradient / (norm + ridge), -alphas[row])
        alphas[row] += change
        step = change * signs[row]
        for at in range(indptr[row], indptr[row + 1]):
            columns[indices[at], 0] += step * data[at] * columns[indices[at], 1]
        bias += step
    return bias, np.sqrt(squares / max(moved, 1))
