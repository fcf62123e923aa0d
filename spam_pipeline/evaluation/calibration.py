"""From a model's scores to probabilities, and to thresholds with a known cost."""

import math

import numpy as np
from scipy.special import betaincinv, expit

CONFIDENCE = 0.95


def fit_logistic(X: np.ndarray, targets: np.ndarray, ridge: float = 1e-6) -> tuple[np.ndarray, float]:
    """Logistic regression on a few columns and targets between 0 and 1, by Newton's method with halving."""
    X = np.column_stack([X, np.ones(len(X))])
    penalty = np.append(np.full(X.shape[1] - 1, ridge), 1e-9)

    def loss(weights: np.ndarray) -> float:
        z = np.einsum("ij,j", X, weights)
        return float((np.logaddexp(0, z) - targets * z).sum() + (penalty * weights**2).sum() / 2)

    weights = np.zeros(X.shape[1])
    for _ in range(100):
        p = expit(np.einsum("ij,j", X, weights))
        gradient = np.einsum("ij,i", X, p - targets) + penalty * weights
        step = np.linalg.solve(np.einsum("ij,ik", X, X * (p * (1 - p))[:, None]) + np.diag(penalty), gradient)
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights -= step
        if abs(step).max() < 1e-7:
            break
    return weights[:-1], float(weights[-1])


def smoothed_targets(spam: np.ndarray) -> np.ndarray:
    """Platt's targets, which keep a fit finite where the classes separate."""
    return np.where(spam, 1 - 1 / (spam.sum() + 2), 1 / ((~spam).sum() + 2))


def fit_sigmoid(spam: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """Platt scaling: the slope and intercept that turn scores into log-odds. It never reverses the ranking."""
    spread = scores.std() or 1
    (slope,), intercept = fit_logistic(scores[:, None] / spread, smoothed_targets(spam))
    return max(slope, 1e-6) / spread, intercept


def upper_bound(errors: np.ndarray | int, n: int) -> np.ndarray:
    """The one-sided Clopper-Pearson bound on a rate seen `errors` times in `n`."""
    return np.where(np.less(errors, n), betaincinv(np.add(errors, 1), np.subtract(n, errors), CONFIDENCE), 1.0)


def threshold_for(legitimate_scores: np.ndarray, rate: float) -> float:
    """The lowest score above which the bound on the share of legitimate items is within `rate`; else infinity."""
    n = len(legitimate_scores)
    affordable = (upper_bound(np.arange(int(rate * n) + 1), n) <= rate).sum() - 1
    return float(np.sort(legitimate_scores)[n - 1 - affordable]) if affordable >= 0 else math.inf


def labels_needed(rate: float) -> int:
    """How many legitimate items, none of them flagged, show that the rate holds."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate)) if rate else 0
