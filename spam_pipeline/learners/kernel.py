"""Kernel ridge regression on columns of ranks, which run from -0.5 to 0.5."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from spam_pipeline.kernels import spans
from spam_pipeline.storage import Stored

LANDMARKS = 500
MOST_ROWS = 8000
RIDGE = 3.0
ROWS_A_BLOCK = 500


@dataclass
class KernelModel(Stored):
    """A weighted sum of Gaussian bumps around landmarks, which are training rows."""

    landmarks: np.ndarray
    weights: np.ndarray

    def score(self, ranks: np.ndarray) -> np.ndarray:
        points = _points(ranks)
        blocks = (_similarity(points[rows], self.landmarks) @ self.weights for rows in spans(len(points), ROWS_A_BLOCK))
        return np.concatenate(list(blocks))

    def contributions(self, ranks: np.ndarray) -> np.ndarray:
        """Each column's share of the climb from the median row: its distance times the slope half way."""
        points = _points(ranks)
        pulls = _similarity(points / 2, self.landmarks) * self.weights
        return points * 2 * (pulls @ self.landmarks - pulls.sum(axis=1, keepdims=True) * points / 2)


def fit_kernel(ranks: np.ndarray, positive: np.ndarray) -> tuple[KernelModel, np.ndarray]:
    """A model of the first rows, and each row's score from a fit without it. Both classes weigh the same."""
    points, positive = _points(ranks[:MOST_ROWS]), positive[:MOST_ROWS]
    targets, row_weights = 2.0 * positive - 1, 0.5 / np.where(positive, positive.mean(), 1 - positive.mean())

    similarity = _similarity(points, points[:LANDMARKS])
    weighted = similarity * np.sqrt(row_weights)[:, None]
    penalty = RIDGE * similarity[:LANDMARKS] + 1e-4 * np.eye(similarity.shape[1])
    factor = linalg.cholesky(weighted.T @ weighted + penalty, lower=True)
    model = KernelModel(points[:LANDMARKS], linalg.cho_solve((factor, True), similarity.T @ (row_weights * targets)))

    scores = model.score(ranks)
    leverage = np.square(linalg.solve_triangular(factor, weighted.T, lower=True)).sum(axis=0)
    scores[:MOST_ROWS] = (scores[:MOST_ROWS] - leverage * targets) / (1 - leverage)
    return model, scores


def _points(ranks: np.ndarray) -> np.ndarray:
    """Scaled so that a row's expected squared length is 1."""
    return ranks * np.sqrt(12 / ranks.shape[1])


def _similarity(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    exponents = points @ (2 * landmarks.T)
    exponents -= np.square(points).sum(axis=1)[:, None]
    exponents -= np.square(landmarks).sum(axis=1)
    return np.exp(exponents, out=exponents)
