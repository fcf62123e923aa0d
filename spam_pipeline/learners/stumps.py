"""AdaBoost on decision stumps (Freund and Schapire, 1997)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from spam_pipeline.kernels import kernel
from spam_pipeline.learners.base import SpamicityClassifier, presort
from spam_pipeline.learners.forest import LEAF, NODE, Forest


class StumpBoostClassifier(SpamicityClassifier):
    """Discrete AdaBoost on the stumps of least Gini impurity. Each column is sorted once, for all rounds.

    Missing values go to the side where they do best.

    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0]]
    >>> StumpBoostClassifier(n_stumps=10).fit(X, [0, 0, 1, 1, 0, 0]).predict(X)
    array([0, 0, 1, 1, 0, 0])
    """

    def __init__(self, *, n_stumps: int = 100) -> None:
        self.n_stumps = n_stumps

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, positive = self._validate_training(X, y)
        columns, order = presort(table)
        ascending = np.take_along_axis(columns, order, axis=1)
        stumps = np.zeros((self.n_stumps, 3), NODE)
        stumps["feature"], stumps["left"] = LEAF, 1
        rounds, total_alpha = _boost(columns, order.view(np.uint32), ascending, positive, stumps)
        # Votes are scaled to ±2 in all, as scikit-learn's are, so that spamicity never saturates.
        self.forest_ = Forest.of(list(stumps[:rounds]), 2 / (total_alpha or 1), log_odds=True)
        return self


@kernel
def _boost(
    columns: np.ndarray, order: np.ndarray, ascending: np.ndarray, positive: np.ndarray, stumps: np.ndarray
) -> tuple[int, float]:
    """Fill in `stumps`; give how many were used, and the sum of their weights."""
    n = len(positive)
    signed = np.empty(n)  # each row's weight, negative for the negative class
    for row in range(n):
        signed[row] = (1 if positive[row] else -1) / n
    goes_left = np.empty(n, np.bool_)
    total_alpha = 0.0
    for done, stump in enumerate(stumps):
        feature, threshold, missing_left = _best_split(order, ascending, signed)
        left = right = 0.0
        for row in range(n):
            value = columns[feature, row]
            goes_left[row] = missing_left if np.isnan(value) else value <= threshold
            left += signed[row] * goes_left[row]
            right += signed[row] * (not goes_left[row])
        error = 0.0
        for row in range(n):
            error += abs(signed[row]) * (((left if goes_left[row] else right) > 0) != positive[row])
        if error >= 0.5 - 1e-12:
            return done, total_alpha
        alpha = np.log((1 - error) / error) if error else 1.0
        total_alpha += alpha
        stump[0].feature, stump[0].threshold, stump[0].missing_left = feature, threshold, missing_left
        stump[1].value, stump[2].value = (alpha if left > 0 else -alpha), (alpha if right > 0 else -alpha)
        if error == 0:
            return done + 1, total_alpha
        for row in range(n):
            vote = stump[1 if goes_left[row] else 2].value
            stump[0].value += vote / n
            signed[row] /= 2 * (error if (vote > 0) != positive[row] else 1 - error)
    return len(stumps), total_alpha


@kernel
def _best_split(order: np.ndarray, ascending: np.ndarray, signed: np.ndarray) -> tuple[int, float, bool]:
    """For sides of weight W and signed weight S, the least Gini impurity is the greatest Σ S² / W."""
    total = 0.0
    for weight in signed:
        total += weight
    best, split = total**2, (0, np.inf, True)
    for feature in range(len(order)):
        rows, values = order[feature], ascending[feature]
        known, missing_s, missing_w = len(rows), 0.0, 0.0
        while known and np.isnan(values[known - 1]):
            known -= 1
            missing_s += signed[rows[known]]
            missing_w += abs(signed[rows[known]])
        for missing_left in range(1 + (known < len(rows))):
            s, w = missing_s * missing_left, missing_w * missing_left
            for at in range(np.uint64(min(known, len(rows) - 1 - missing_left * (len(rows) - known)))):
                s += signed[rows[at]]
                w += abs(signed[rows[at]])
                # Multiplied out, since a division for each row would take most of the time.
                purity, sides = s * s * (1 - w) + (total - s) ** 2 * w, w * (1 - w)
                if purity > best * sides + 1e-14 and values[at] != values[at + np.uint64(1)]:
                    best = purity / sides
                    low, high = np.float64(values[at]), np.float64(values[at + np.uint64(1)])
                    middle = np.float64(np.float32((low + high) / 2))
                    threshold = np.inf if np.isnan(high) else middle if middle < high else low
                    heavier_left = known == len(rows) and 2 * at >= len(rows)
                    split = (feature, threshold, missing_left == 1 or heavier_left)
    return split
