"""Kernel ridge regression on quantile-scaled columns: the smooth counterpart to trees."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from spam_pipeline.kernels import spans
from spam_pipeline.storage import Stored

LANDMARKS = 1000
MOST_ROWS = 8000
QUANTILES = np.linspace(0, 1, 33)
RIDGE = 3.0
ROWS_A_BLOCK = 2000


@dataclass
class KernelModel(Stored):
    """A weighted sum of Gaussian bumps around landmarks, which are training rows in quantile space."""

    knots: np.ndarray  # for each column, its quantiles
    landmarks: np.ndarray
    weights: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        points = _scale(X, self.knots)
        blocks = (_similarity(points[rows], self.landmarks) @ self.weights for rows in spans(len(X), ROWS_A_BLOCK))
        return np.concatenate(list(blocks))

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """Each column's share of the climb from the median row: its distance times the slope half way."""
        points = _scale(X, self.knots)
        pulls = _similarity(points / 2, self.landmarks) * self.weights
        return points * 2 * (pulls @ self.landmarks - pulls.sum(axis=1, keepdims=True) * points / 2)


def fit_kernel(X: np.ndarray, positive: np.ndarray, seed: int) -> tuple[KernelModel, np.ndarray]:
    """The model, and each row's score from a fit without it. Both classes weigh the same."""
    knots = np.array([np.quantile(known, QUANTILES) if len(known := c[~np.isnan(c)]) else QUANTILES * 0 for c in X.T])
    # The classes take turns, so that a sample from the front keeps the rare one.
    order = np.random.default_rng(seed).permutation(len(X))
    turns = np.where(positive[order], positive[order].cumsum(), (~positive[order]).cumsum())
    rows = order[np.argsort(turns, kind="stable")][:MOST_ROWS]
    points, targets = _scale(X[rows], knots), np.where(positive[rows], 1.0, -1.0)
    row_weights = 0.5 / np.where(positive[rows], positive[rows].mean(), 1 - positive[rows].mean())

    similarity = _similarity(points, points[:LANDMARKS])
    weighted = similarity * np.sqrt(row_weights)[:, None]
    penalty = RIDGE * similarity[:LANDMARKS] + 1e-4 * np.eye(similarity.shape[1])
    factor = linalg.cholesky(weighted.T @ weighted + penalty, lower=True)
    weights = linalg.cho_solve((factor, True), similarity.T @ (row_weights * targets))
    model = KernelModel(knots, points[:LANDMARKS], weights)

    scores = model.score(X)
    leverage = np.square(linalg.solve_triangular(factor, weighted.T, lower=True)).sum(axis=0)
    scores[rows] = (scores[rows] - leverage * targets) / (1 - leverage)
    return model, scores


def _scale(X: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Ranks about 0, such that a row's expected squared length is 1. A missing value is the median."""
    ranks = np.empty(X.shape[::-1])
    for rank, column, own in zip(ranks, X.T, knots):
        # Read from both ends, a value that spans several quantiles gets the middle one.
        rank[:] = (np.interp(column, own, QUANTILES) - np.interp(-column, -own[::-1], QUANTILES)) / 2
    return np.nan_to_num(ranks.T) * np.sqrt(12 / X.shape[1])


def _similarity(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    exponents = points @ (2 * landmarks.T)
    exponents -= np.square(points).sum(axis=1)[:, None]
    exponents -= np.square(landmarks).sum(axis=1)
    return np.exp(exponents, out=exponents)
